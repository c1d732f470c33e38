"""What the real programs in tests/integration/test_reports.py do not readily print."""

import json

import pytest

from wfm import InputError, Source
from wfm.findings import sources

CODE = "package x\r\n\r\n// One.\r\n// Two.\r\nvar a = 1\r\n"
ISSUE = {"FromLinter": "dup", "Text": "No", "Pos": {"Filename": "a.go", "Line": 3}}


def read(document):
    text = document if isinstance(document, str) else json.dumps(document)
    return sources.read(Source("r", text.encode()))


def test_a_replacement_may_delete_a_range_of_lines(project):
    project.commit({"a.go": CODE.encode()})
    issue = ISSUE | {"LineRange": {"From": 3, "To": 4}, "SourceLines": ["// One.", "// Two."]}
    report = project.apply({"Issues": [issue | {"Replacement": {"NeedOnlyDelete": True}}]})
    assert project.show(report.branch, "a.go") == b"package x\r\n\r\nvar a = 1\r\n"


def test_of_several_fixes_the_first_is_doubtful_and_a_formatters_is_not_used():
    fixes = [{"TextEdits": [{"Pos": 0, "End": 1, "NewText": text}]} for text in ("YQ==", None)]
    issues = [ISSUE | {"SuggestedFixes": fixes, "FromLinter": name} for name in ("dup", "gofmt")]
    several, layout = read({"Issues": issues}).findings
    assert ([edit.new for edit in several.edits], several.confidence) == (["a"], "LOW")
    assert (layout.edits, "--fixer" in layout.why_manual) == ((), True)


@pytest.mark.parametrize(
    "document",
    [{"Issues": None, "Report": {"Error": "timeout"}}, {"x": {"printf": {"error": "timeout"}}}],
)
def test_a_failure_is_not_an_empty_report(document):
    with pytest.raises(InputError, match="failed: timeout"):
        read(document)


def test_an_older_go_vet_names_each_package_above_its_object():
    tree = json.dumps({"y": {"assign": [{"posn": "C:\\y\\a.go:4:2", "message": "No"}]}}, indent=1)
    [finding] = read(f"# x\n{{}}\n# y\n# [y]\n{tree}\n").findings
    assert (finding.file_path, finding.line_start) == ("C:\\y\\a.go", 4)
