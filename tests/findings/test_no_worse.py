import json

import pytest

from helpers.projects import change, statuses

SOURCE = "import os\nv0 = 0\nv1 = 1\nv2 = 2\n"


@pytest.mark.parametrize("format", ["full", "concise", "json", "grouped", "github"])
def test_old_warnings_may_stay_and_move_but_none_may_be_added(project, format):
    project.with_values().commit({"src/m0.py": SOURCE})
    findings = [
        change(0, current_code="import os", suggested_fix="\n\nimport os"),
        change(1, suggested_fix="v1 = f'text'"),
        change(2),
    ]
    report = project.implement(
        findings, no_worse=f"ruff check --isolated --select F --output-format {format}"
    )
    assert statuses(report) == {"F0": "resolved", "F1": "failed", "F2": "resolved"}
    assert "has a new warning" in report.findings[1].reason


def test_trading_one_warning_for_another_is_worse_and_lint_is_the_default(project):
    settings = json.dumps({"commands": {"lint": "ruff check --isolated --select F"}})
    project.with_values().commit({"src/m0.py": SOURCE, "specs/meta/wfm.yaml": settings})
    report = project.implement([change(0, current_code="import os", suggested_fix="a = f'b'")])
    assert report.findings[0].reason.endswith("has a new warning: src/m0.py: F541")


@pytest.mark.parametrize("lint", ["python -m no_such_linter", "ruff check --bogus", "false"])
def test_a_linter_that_cannot_run_is_no_baseline(project, lint):
    report = project.with_values().implement([change(0)], no_worse=lint)
    assert (report.outcome, statuses(report)) == ("unverifiable", {"F0": "skipped"})


@pytest.mark.parametrize("lint", ["grep -rn todo src; true", "grep -rl todo src; true"])
def test_a_home_made_linter_counts_too(project, lint):
    report = project.with_values().implement([change(0, "todo"), change(1)], no_worse=lint)
    assert statuses(report) == {"F0": "failed", "F1": "resolved"}
