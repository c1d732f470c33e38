"""Findings for small projects that a real pytest checks."""

PYTEST = "pytest -q -p no:cacheprovider -p no:pytest_cov.plugin --assert=plain"
CALC = "def add(a, b):\n    return a + b\n\n\ndef unused():\n    return 'old'\n"
TEST_CALC = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
FILES = {"calc.py": CALC, "test_calc.py": TEST_CALC}


def edit(id, path, old, new, **fields):
    return {
        "id": id,
        "title": id,
        "file": path,
        "confidence": "HIGH",
        "current_code": old,
        "suggested_fix": new,
        **fields,
    }


GOOD = edit("good", "calc.py", "return a + b", "return b + a")
BUG = edit("bug", "calc.py", "return a + b", "return a - b")
UNTESTED = edit("untested", "calc.py", "return 'old'", "return 'new'")


def evidence(report):
    return {finding.id: finding.evidence for finding in report.findings}


def held(report):
    return {finding.id for finding in report.findings if finding.held_back}
