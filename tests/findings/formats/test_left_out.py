"""What a report suppresses is skipped, and what wfm does not read is named."""

import json

import pytest

from wfm import InputError, Source
from wfm.findings import sources

from helpers.projects import change, sarif, sarif_result

RUFF = {"code": "F401", "message": "m", "filename": "a.py", "location": {"row": 1, "column": 1}}
POSITION = {"line": 1, "col": 1, "offset": 0}
SEMGREP = {"check_id": "c", "path": "a.py", "start": POSITION, "end": POSITION}
DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
REVIEW = json.dumps({"findings": [change(0)]})


def read(document):
    text = document if isinstance(document, str) else json.dumps(document)
    return sources.read(Source("r", text.encode()))


def result(**marks):
    return sarif(sarif_result("a.py", {"startLine": 1}, "x", **marks))


@pytest.mark.parametrize(
    "document",
    [
        [change(0, suppressed=True)],
        [change(0, isSuppressed="yes")],
        [change(0, suppressed="a test needs it")],
        [change(0, ignored=True)],
        [change(0, false_positive=True)],
        [change(0, suppression={"reason": "by design"})],
        [change(0, state="Suppressed")],
        [change(0, status="open", verdict="FALSE_POSITIVE")],
        [RUFF | {"suppressed": True}],
        {"results": [SEMGREP | {"extra": {"is_ignored": True}}]},
        {"results": [SEMGREP | {"extra": {"triage_state": "ignored"}}]},
        result(suppressions=[{"kind": "external", "status": "Accepted"}]),
        result(properties={"suppressed": True}),
    ],
)
def test_a_suppressed_finding_is_closed(document):
    assert read(document).findings[0].closed_as


@pytest.mark.parametrize(
    "document",
    [
        [change(0, suppressed=False)],
        [change(0, suppressed="false", ignored=None, status="open")],
        [change(0, fixed="v0 = 1")],
        result(suppressions=[]),
        result(suppressions=[{"kind": "external", "status": "rejected"}]),
    ],
)
def test_other_findings_stay_open(document):
    assert read(document).findings[0].closed_as is None


def test_a_suppressed_fix_is_not_applied(project):
    report = project.with_values().apply([change(0, suppressed=True)])
    assert (report.branch, report.findings[0].status) == (None, "skipped")


def notified(level, *results):
    notes = [{"level": level, "message": {"text": "out of memory"}}]
    return sarif(*results, invocations=[{"toolExecutionNotifications": notes}])


@pytest.mark.parametrize(
    ("document", "count", "said"),
    [
        ({"findings": [change(0)], "issues": [change(1), change(2)]}, 1, "read the 2 findings"),
        ({"findings": [change(0)], "by_file": {"a.py": [change(1)]}}, 1, '"by_file"'),
        ({"findings": [{"bugs": [change(0)], "refuted": [change(1)]}]}, 1, "skipped 1 finding"),
        ({"bugs": [change(0)], "unconfirmed": [change(1)]}, 1, '"unconfirmed"'),
        (f"// 20 more are left out\n{REVIEW}", 1, "comments"),
        ({"findings": [change(0)], "truncated": True}, 1, "may be incomplete"),
        ({"findings": [], "false_positives": [change(1)]}, 0, "skipped 1 finding"),
        ([{"filePath": "a", "messages": [], "suppressedMessages": [{}]}], 0, "skipped 1 finding"),
        ({"results": [], "errors": [{"level": "warn", "message": "Timeout"}]}, 0, "Timeout"),
        (notified("warning"), 0, "out of memory"),
        (notified("error", sarif_result("a.py", {"startLine": 1}, "x")), 1, "out of memory"),
        (f"```json\n{REVIEW}\n```\n```\n{REVIEW}\n```", 1, "other JSON"),
        (f"```json\n{REVIEW}\n```\nAlso, a.py:3 leaks.", 1, "text about lines of code"),
        (f"{DIFF}\n```json\n{REVIEW}\n```\n", 1, "other JSON"),
        (DIFF.rstrip(), 1, "may be cut off"),
    ],
)
def test_what_was_not_read_is_named(document, count, said):
    batch = read(document)
    [left_out] = batch.malformed
    assert len(batch.findings) == count
    assert said in left_out.describe()


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"findings": [], "bugs": [change(0)]}, '"bugs"'),
        ({"findings": [], "bugs": ["a.py leaks"]}, '"bugs"'),
        ({"findings": [], "error": "rate limit"}, "rate limit"),
        (notified("error"), "out of memory"),
        ({"reason": "build-finished", "success": False}, "the build failed"),
        ({"reason": "compiler-artifact"}, "may be cut off"),
        (f'{REVIEW}\n{{"summary": "Fine", "findings": []}}', "several reports"),
        (f"```json\n{REVIEW}\n```\nand\n```json\n{REVIEW[:-1]}\n```", "r:7:1: broken JSON"),
        (DIFF + "+c\n", "line 6 is in no hunk"),
        (DIFF + " c\n-d\n", "line 7 is in no hunk"),
        (DIFF + "@@ ... @@\n-c\n+d\n", "line 6 is in no hunk"),
    ],
)
def test_a_report_that_would_seem_empty_or_whole_is_refused(document, said):
    with pytest.raises(InputError, match=said):
        read(document)


@pytest.mark.parametrize(
    "document",
    [
        {"findings": [], "summary": {"errors": 0}, "errors": 0, "files_reviewed": ["a.py"]},
        f"Subject: x\n\n- a list\n---\n x | 2 +-\n\n{DIFF}-- \n2.39.0\n",
        f"{DIFF}\n- a remark\n",
    ],
)
def test_what_holds_no_finding_needs_no_warning(document):
    assert read(document).malformed == []


def test_a_fix_in_an_unknown_form_is_not_said_to_be_missing():
    [finding] = read([{"title": "t", "suggestions": [{"text": "is"}]}]).findings
    assert finding.why_manual == 'wfm cannot read a fix from its "suggestions"'


def test_a_ruff_rule_without_a_code_goes_by_its_name():
    entries = [RUFF | {"code": None, "name": "a-preview-rule"}, RUFF | {"code": None}]
    assert [f.category for f in read(entries).findings] == ["a-preview-rule", "invalid-syntax"]
