"""Against the real ruff, whose own `--fix` is the reference."""

import json

import pytest

SOURCE = "\ufeffs = '😀'; t = u'é'\r\nimport os, sys\r\nif s == None: print(f'x')\r\nlast = 1"
RULES = ("--isolated", "--no-cache", "--select", "UP025,F401,F541,W292,E711")


def ruff(project, *args):
    return project.run("ruff", "check", *args).stdout


@pytest.mark.parametrize("format", ["json", "json-lines", "sarif"])
def test_a_report_gives_the_bytes_that_ruff_itself_writes(project, format):
    project.commit({"my dir/é.py": SOURCE})
    report = project.apply(ruff(project, *RULES, "--output-format", format))
    ruff(project, *RULES, "--fix", "--unsafe-fixes")
    assert {finding.status for finding in report.findings} == {"resolved"}
    assert project.show(report.branch, "my dir/é.py") == (project.root / "my dir/é.py").read_bytes()


def test_ruffs_diff_is_a_report_too(project):
    project.commit({"a.py": SOURCE})
    report = project.apply(ruff(project, *RULES, "--diff"))
    ruff(project, *RULES, "--fix")
    assert project.show(report.branch, "a.py") == (project.root / "a.py").read_bytes()


@pytest.mark.parametrize("formats", [["json"], ["json", "sarif"], ["sarif", "json"]])
def test_safety_labels_become_confidence_and_survive_a_merge(project, formats):
    project.commit({"a.py": "import os\nx = id == None\n# print(x)\nundefined\n"})
    rules = ("--isolated", "--no-cache", "--select", "F401,E711,ERA001,F821")
    report = project.apply(
        *(ruff(project, *rules, "--output-format", format) for format in formats)
    )
    assert [(f.category, f.confidence, f.status) for f in report.findings] == [
        ("F401", "HIGH", "resolved"),
        ("E711", "MEDIUM", "resolved"),
        ("ERA001", "LOW", "skipped"),
        ("F821", "MEDIUM", "manual"),
    ]


@pytest.mark.parametrize("format", ["json", "sarif"])
def test_positions_within_a_notebook_cell_are_not_applied_to_the_file(project, format):
    cell = {
        "cell_type": "code",
        "source": ["import os\n"],
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    project.commit(
        {
            "a.ipynb": json.dumps(
                {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
            )
        }
    )
    [finding] = project.apply(ruff(project, *RULES, "--output-format", format)).findings
    assert finding.status == "manual"
