from helpers.projects import VERIFY, by_id, change, statuses


def test_order_is_by_dependency_severity_file_and_confidence(project):
    findings = [
        change(0, files=2, confidence="MEDIUM"),
        change(1, files=2),
        change(2, files=2),
        change(3, files=2, severity="CRITICAL"),
        change(4, files=2, severity="LOW", blocks=["F5"]),
        change(5, files=2, severity="CRITICAL"),
    ]
    report = project.with_values(6, files=2).implement(findings, yes=False)
    assert report.plan.findings == ["F3", "F2", "F0", "F1", "F4", "F5"]


def test_a_finding_whose_blocker_did_not_land_is_skipped(project):
    findings = [
        change(0, "BAD"),
        change(1, blocked_by=["F0"]),
        change(2, blocked_by="F1"),
        change(3, suggested_fix=None, blocks=["F4"]),
        change(4),
        change(5, blocked_by=["nobody"]),
        change(6, status="FIXED"),
        change(7, blocked_by=["F6"]),
    ]
    report = project.with_values(8).implement(findings)
    assert [by_id(report, id).reason for id in ("F1", "F2", "F4", "F5")] == [
        "its blocker F0 did not land",
        "its blocker F1 did not land",
        "its blocker F3 did not land",
        "its blocker nobody is not among the findings",
    ]
    assert [finding.id for finding in report.having("resolved")] == ["F7"]


def test_a_cycle_is_reported_and_the_rest_land(project):
    report = project.with_values().implement(
        [change(0, blocked_by=["F1"]), change(1, blocked_by=["F0"]), change(2)]
    )
    assert statuses(report) == {"F0": "skipped", "F1": "skipped", "F2": "resolved"}
    assert report.warnings == ["dependency cycle: F0 -> F1 -> F0"]


def test_a_blocker_that_needs_its_follower_lands_with_it(project):
    needs_both = f"{VERIFY} && test $(grep -c pair src/m0.py) -ne 1"
    findings = [change(0, "pair", blocks=["F1"]), change(1, "pair"), change(2, "BAD")]
    report = project.with_values().implement(findings, verify=needs_both)
    assert statuses(report) == {"F0": "resolved", "F1": "resolved", "F2": "failed"}


def test_a_blocker_is_the_finding_of_that_name_in_the_same_report(project):
    first = [change(0, "BAD"), change(1), change(2, blocked_by=["F0"])]
    report = project.with_values().implement(
        first, [change(1, id="F0"), change(3, blocked_by=["F0"])]
    )
    assert statuses(report) == {"F0": "failed", "F1": "resolved", "F2": "skipped", "F3": "resolved"}


def test_a_follower_may_quote_what_its_blocker_leaves(project):
    follower = change(0, "later", id="next", current_code='v0 = "ok"', blocked_by=["F0"])
    report = project.with_values().implement([follower, change(0)])
    assert project.show(report.branch, "src/m0.py").startswith(b'v0 = "later"')
