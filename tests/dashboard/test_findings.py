"""Findings by outcome."""

import shutil
from pathlib import Path

from dashboard.reading import Page

import wfm
from wfm.dashboard import findings

from helpers.projects import VERIFY, change
from helpers.runs import RunDriver, define


def test_each_is_under_its_outcome_with_its_diff_and_what_rejected_it(project):
    manual = {"id": "M", "file_path": "src/m0.py", "title": "Think again"}
    project.with_values().implement([change(1, "BAD"), change(2), manual])
    page = Page(project)
    assert '-v1 = 1 +v1 = "BAD"' in page["findings-failed"]
    assert 'src/m0.py:2:v1 = "BAD"' in page["findings-failed"]
    assert 'src/m0.py -v2 = 2 +v2 = "ok"' in page["findings-resolved"]
    assert "Think again" in page["findings-manual"]
    assert "Fixes landed 1 of 2" in page["overview"]


def test_one_that_is_met_again_counts_once_with_its_latest_outcome(project):
    project.with_values().implement([change(1, "BAD")])
    project.implement([change(1)])
    page = Page(project)
    assert "findings-failed" not in page
    assert page["findings-resolved"].startswith("Resolved 1 landed")


def test_the_branch_alone_has_all_that_is_shown(project):
    wfm.init(cwd=project.with_values().root)
    project.commit()
    project.implement([change(1, "BAD"), change(2)])
    shutil.rmtree(Path.home() / ".local/state")
    assert '+v1 = "BAD"' in Page(project)["findings-failed"]


def test_an_audits_finding_is_reported_until_it_is_implemented(project):
    front = "kind: analysis\nphases: [{id: look, output: {findings: findings}}]"
    run = RunDriver(define(project.with_values(), front))
    run.do("look", findings=[change(2, severity="HIGH")])
    assert '-v2 = 2 +v2 = "ok"' in Page(project)["findings-reported"]
    assert Page(project)["needs"].endswith(f"1 reported finding Change v2 wfm implement {run.id}")
    wfm.implement(run.id, verify=VERIFY, yes=True, cwd=project.root)
    page = Page(project)
    assert "findings-reported" not in page
    assert "Change v2" in page["findings-resolved"]


def test_of_many_the_most_severe_come_first_and_all_are_on_the_page(project, monkeypatch):
    monkeypatch.setattr(findings, "MAX_IN_MARKUP", 100)
    many = [{"file_path": "src/m0.py", "title": f"Item {n}."} for n in range(130)]
    project.with_values().implement([*many, many[0] | {"title": "Grave", "severity": "HIGH"}])
    shown = Page(project)["findings-manual"]
    assert shown.startswith("Manual 131 no fix was suggested High Other Grave")
    assert [each["title"] for each in many if each["title"] not in shown] == []
    assert "Left out: 31 more findings. The page needs JavaScript" in shown


def test_a_fix_stays_when_a_later_run_meets_a_like_finding_in_its_file(project):
    project.with_values().implement([change(0, title="Rename")])
    project.implement([change(1, "BAD", title="Rename")])
    page = Page(project)
    assert ("F0" in page["findings-resolved"], "F1" in page["findings-failed"]) == (True, True)


def test_paths_and_routes_in_code_are_shown_as_they_are(project):
    old = 'DB = "/tmp/shop/cache.db"; token = request.token; password = "opensesame"'
    new = f'DB = "/var/cache/shop/cache.db"; ROUTES = "/home/feed/", "{project.root}/a"'
    project.with_values().commit({"src/m0.py": f"{old}\n"})
    project.implement([change(0, current_code=old, suggested_fix=new, title="GET /media/a/b")])
    shown = Page(project)["findings-resolved"]
    assert f"-{old.replace('opensesame', '[masked]')} +{new}" in shown
    assert "GET /media/a/b" in shown


def test_a_risky_fix_is_marked_and_comes_first_with_a_revert_that_works(project):
    harmless = change(1, suggested_fix="v1 = (1)", severity="HIGH")
    report = project.with_values().implement([harmless, change(2, id="-x", severity="LOW")])
    page = Page(project)
    shown, command = page["findings-resolved"], f"wfm revert --run {report.run} -- -x"
    assert shown.index("src/m0.py:3 -x to review loaded") < shown.index("src/m0.py:2 F1 equivalent")
    assert (shown.count("to review"), command in shown) == (1, True)
    assert "To review: 1 fix." in page["needs"]
    assert project.wfm(*command.replace("revert", "revert --yes").split()[1:]).returncode == 0
    assert "wfm revert" not in Page(project)["findings-reverted"]


def test_the_fixes_of_a_deleted_branch_have_landed_only_if_head_has_them(project):
    project.with_values(2, files=2)
    squashed, dropped = (project.implement([change(n, files=2)]) for n in (0, 1))
    project.git("merge", "-q", "--squash", squashed.branch)
    project.commit()
    assert squashed.branch not in Page(project)["needs"].replace(dropped.branch, "")
    project.git("branch", "-D", squashed.branch, dropped.branch)
    page = Page(project)
    assert ("F0" in page["findings-resolved"], "F1" in page["findings-discarded"]) == (True, True)
    assert page["overview"].startswith("Nothing needs you")
    assert "Fixes landed 1 of 2" in page["overview"]


def test_a_fix_that_a_later_one_rewrote_has_its_diff_and_is_squashed_with_it(project):
    project.commit({"a.py": 'def f(x: str):\n    return "got %r" % (x,)\n'})
    scan = "ruff check --isolated --no-cache --select UP031,UP032 --output-format json"
    report = project.apply(scan=scan)
    project.git("merge", "-q", "--squash", report.branch)
    project.commit()
    project.git("branch", "-D", report.branch)
    shown = Page(project)["findings-resolved"]
    assert shown.startswith("Resolved 2 landed")
    assert '- return "got %r" % (x,) + return "got {!r}".format(x) A later fix' in shown


def test_damaged_failures_cost_only_their_diffs(project):
    report = project.with_values().implement([change(1, "BAD")])
    Path(report.record, ".failures.json").unlink()  # As in another clone.
    Path(report.record, "implementation_failures.json").write_text("{")
    page = Page(project)
    assert "implementation_failures.json: damaged record" in page["damage"]
    assert "Change v1" in page["findings-failed"]


def test_a_fix_that_was_taken_out_is_no_longer_resolved(project):
    report = project.with_values(3, files=3).implement(
        [change(n, files=3) for n in range(3)], group="finding"
    )
    wfm.revert("F0", cwd=project.root)
    assert "Change v0" in Page(project)["findings-reverted"]
    project.git("merge", "-q", report.branch)
    project.git("branch", "-d", report.branch)
    project.git("revert", "--no-edit", next(c.id for c in report.commits if c.findings == ["F1"]))
    page = Page(project)
    assert page["findings-reverted"].startswith("Reverted 2 landed, and later undone")
    assert "Fixes landed 1 of 3" in page["overview"]
