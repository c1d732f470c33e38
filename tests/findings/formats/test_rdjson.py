import json

import pytest

from helpers.projects import tick

TEXT = 'a = "𐐀"; b = 1\r\nc = 2\r\nd = 3\r\n'


def span(*start, end=None):
    keys = ("line", "column")
    ends = {"start": start} | ({"end": end} if end else {})
    return {name: dict(zip(keys, at, strict=False)) for name, at in ends.items()}


def diagnostic(*suggestions):
    return {
        "message": "Wrong",
        "severity": 1,
        "location": {"path": "a.txt", "range": suggestions[0][0]},
        "suggestions": [{"range": at, "text": text} for at, text in suggestions],
    }


@pytest.mark.parametrize(
    ("suggestions", "old", "new"),
    [
        ([(span(1, 13, end=(1, 14)), "x")], "b =", "x ="),
        ([(span(2, 1), "# ")], "c =", "# c ="),
        ([(span(2), "x\ny")], "c = 2", "x\r\ny"),
        ([(span(2, end=(3,)), "x")], "c = 2\r\nd = 3", "x"),
        ([(span(2, end=(3, 1)), "x")], "c = 2\r\n", "x"),
        ([(span(2), "")], "c = 2\r\n", ""),
        ([(span(2, 5), "("), (span(2, 6), ")")], "2", "(2)"),
    ],
)
def test_ranges_are_as_the_specification_says(project, suggestions, old, new):
    project.commit({"a.txt": TEXT.encode()})
    report = project.apply({"diagnostics": [diagnostic(*suggestions)]}, found_at="HEAD")
    assert project.show(report.branch, "a.txt").decode() == TEXT.replace(old, new)
    assert report.findings[0].severity == "HIGH"


def test_overlapping_suggestions_are_alternatives(project):
    project.commit({"a.txt": TEXT.encode()})
    report = project.apply(diagnostic((span(2), "x"), (span(2), "y")), found_at="HEAD")
    assert (report.branch, report.findings[0].confidence) == (None, "LOW")


def test_a_swapped_operator_shows_that_the_report_fits(project):
    project.commit({"m.py": "def first(xs):\n    if xs == None:\n        return None\n"})
    tick()
    found = diagnostic((span(2, 11, end=(2, 13)), "is"))
    found["location"] = {"path": "m.py", "range": span(2, 11)}
    assert b"xs is None" in project.show(project.apply(found).branch, "m.py")


@pytest.mark.parametrize("as_lines", [False, True])
def test_ruff_counts_code_points(project, as_lines):
    project.commit(
        {"a.py": '\ufeffprint("é😀", f"a")\r\nimport os\r\nprint("é😀", f"b")\r\n'.encode()}
    )
    ruff = ("ruff", "check", "--isolated", "--no-cache", "--select", "F401,F541")
    printed = project.run(*ruff, "--output-format", "rdjson").stdout
    if as_lines:
        printed = "\n".join(map(json.dumps, json.loads(printed)["diagnostics"])).encode()
    report = project.apply(printed)
    project.run(*ruff, "--fix")
    assert project.show(report.branch, "a.py") == (project.root / "a.py").read_bytes()
