"""Findings, gaps and verdicts: what is taken in, and what a run ends with."""

import pytest

import wfm
from wfm.engine import answers
from wfm.engine.findings import Ledger, Round, convergence

from helpers.runs import QUICK, RunDriver, define

AUDIT = """
kind: analysis
findings:
  prefix: AUD
  verify: "{{ commands.test }}"
  categories: {SlowLoop: HIGH, Typo: LOW}
phases:
  - {id: find, output: {findings: findings}}
  - {id: judge, sees: [unjudged], output: {verdicts: verdicts}}
  - {id: more, output: {findings: findings}}
"""
REFINE = """
kind: advisory
report: [gaps, convergence]
phases:
  - {id: work, sees: [gaps, convergence], output: {gaps: gaps}}
  - id: judge
    sees: [unjudged, convergence]
    output: {verdicts: verdicts}
    rounds: {from: work, until: "convergence.state == 'COMPLETE'", max: 5}
"""
CODE = "one = 1\ntwo = 2\nsame()\nsame()\n"


@pytest.fixture
def audit(quick):
    return RunDriver(define(quick.write({"src/a.py": CODE}), AUDIT))


@pytest.fixture
def refine(quick):
    return RunDriver(define(quick, REFINE))


def finding(**fields):
    usual = {"file_path": "src/a.py", "category": "Typo", "title": "Two", "confidence": "HIGH"}
    return usual | {"current_code": "two = 2", "suggested_fix": "two = 22"} | fields


def id_of(driver, number=1):
    return f"AUD-{driver.id[:4]}-{number:03}"


def verdict(id, word="accept", **fields):
    return {"id": id, "verdict": word, "reason": "Because"} | fields


def judged(driver, *findings, word="accept"):
    driver.do("find", findings=list(findings))
    ids = [id_of(driver, number + 1) for number in range(len(findings))]
    driver.do("judge", verdicts=[verdict(id, word) for id in ids])
    return driver


def final(driver, *findings, files=None):
    assert driver.do("more", files, findings=list(findings)).status == "completed", driver.refusal
    return driver.findings


def refused(driver, phase, **fields):
    """The monitor stops a run at every third refusal in a row, and then words it itself."""
    driver.do(phase, **fields)
    said = driver.refusal or driver.now.message
    if driver.now.status != "running":
        driver.approve()
    return said


def gap(severity, category="flow"):
    return {"title": f"A {severity} gap", "severity": severity, "category": category}


# Findings


def test_wfm_sets_the_id_the_lines_the_usual_severity_and_the_command(audit):
    slow = finding(id="MINE", category="slow_loop", line_start=4, current_code="one = 1\ntwo = 2")
    first, second = final(judged(audit, finding(file_path="./src/a.py"), slow))
    assert (first["id"], first["category"]) == (id_of(audit, 2), "SlowLoop")
    assert (first["severity"], first["line_start"], first["line_end"]) == ("HIGH", 1, 2)
    assert (second["id"], second["severity"]) == (id_of(audit), "LOW")
    assert (second["file_path"], second["verify_command"]) == ("src/a.py", QUICK)
    assert (second["source_workflow"], second["source_round"]) == ("flow_workflow", "round_1")


def test_a_finding_keeps_its_own_severity_and_command(audit):
    own = finding(severity="critical", verify_command="true")
    remark = finding(current_code=None, suggested_fix=None, line_start=3)
    first, second = final(judged(audit, own, remark))
    assert (first["severity"], first["verify_command"]) == ("CRITICAL", "true")
    assert (second["line_start"], second.get("verify_command")) == (3, None)


def test_a_finding_that_does_not_match_the_code_is_refused(audit):
    (audit.project.root.parent / "outside.py").write_text(CODE)
    for fields, said in [
        ({"current_code": "six = 6", "line_start": 2}, "not in src/a.py; line 2 is `two = 2`"),
        ({"current_code": "same()"}, "quote more of it"),
        ({"current_code": None, "line_start": 99}, "line_start is 99"),
        ({"file_path": "src/b.py"}, "not a file of the repository"),
        ({"file_path": "src"}, "not a file of the repository"),
        ({"file_path": "../outside.py"}, "not a file of the repository"),
        ({"file_path": None}, "needs a file_path"),
        ({"category": "Typos"}, 'did you mean "Typo"'),
    ]:
        refusal = refused(audit, "find", findings=[finding(), finding(**fields)])
        assert "findings[1]: " in refusal
        assert said in refusal
    assert len(final(judged(audit, finding()))) == 1


def test_a_line_tells_equal_snippets_apart(audit):
    twins = [finding(current_code="same()", line_start=line) for line in (3, 4)]
    assert [found["line_start"] for found in final(judged(audit, *twins))] == [3, 4]


def test_too_many_findings_are_refused(audit, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ENTRIES", 1)
    audit.do("find", findings=[finding(), finding()])
    assert "keep those that matter most" in audit.refusal


def test_a_repeat_is_dropped_whatever_its_title(audit):
    audit.do("find", findings=[finding(), finding()])
    audit.do("judge", verdicts=[verdict(id_of(audit))])
    found = final(audit, finding(title="Again"), finding(category="SlowLoop", title="Other"))
    assert [each["title"] for each in found] == ["Other", "Two"]


def test_a_repeat_is_known_after_its_code_has_moved(audit):
    moved = {"src/a.py": f"zero = 0\n{CODE}"}
    assert len(final(judged(audit, finding()), finding(), files=moved)) == 1


def test_a_rejected_finding_does_not_come_back_by_being_repeated(audit):
    assert final(judged(audit, finding(), word="reject"), finding()) == []
    assert "REJECTED" in (audit.folder / "status.md").read_text()


@pytest.mark.parametrize("by_id", [True, False])
def test_a_revision_replaces_the_finding(audit, by_id):
    revised = finding(suggested_fix="two = 222", id=id_of(audit) if by_id else None)
    (found,) = final(judged(audit, finding(), word="revise"), revised)
    assert (found["id"], found["suggested_fix"]) == (id_of(audit), "two = 222")


def test_a_finding_that_is_never_revised_has_low_confidence(audit):
    assert final(judged(audit, finding(), word="revise"))[0]["confidence"] == "LOW"


def test_findings_of_one_answer_can_wait_for_each_other(audit):
    first = finding(id="a", current_code="one = 1", suggested_fix="one = 11")
    found = final(judged(audit, first, finding(id="b", blocked_by=["a"])))
    assert found[1]["blocked_by"] == [id_of(audit)]


# Code that changes under a finding


def test_lines_follow_the_code(audit):
    (found,) = final(judged(audit, finding()), files={"src/a.py": f"\n\n{CODE}"})
    assert (found["line_start"], found["suggested_fix"]) == (4, "two = 22")


def test_a_finding_whose_code_has_changed_loses_its_fix(audit):
    (found,) = final(judged(audit, finding()), files={"src/a.py": "two = 3\n"})
    assert (found.get("current_code"), found.get("suggested_fix")) == (None, None)
    assert (found["confidence"], found.get("verify_command")) == ("LOW", None)
    assert "changed during the run" in found["description"]


def test_a_finding_whose_file_is_deleted_is_dropped(audit):
    judged(audit, finding())
    (audit.project.root / "src/a.py").unlink()
    assert final(audit) == []


@pytest.mark.parametrize("committed", [True, False])
def test_a_finding_follows_its_file(audit, committed):
    judged(audit, finding())
    audit.project.git("mv", "src/a.py", "src/b.py")
    if committed:
        audit.project.commit()
    (found,) = final(audit, finding(file_path="src/b.py"))
    assert (found["file_path"], found["suggested_fix"]) == ("src/b.py", "two = 22")


def test_a_quote_with_plain_line_ends_fits_a_crlf_file_and_its_fix_keeps_them(quick):
    driver = RunDriver(define(quick.write({"src/a.py": CODE.replace("\n", "\r\n")}), AUDIT))
    both = finding(current_code="two = 2\nsame()", suggested_fix="two = 22\nprint()")
    (found,) = final(judged(driver, both))
    assert (found["line_start"], found["line_end"]) == (2, 3)
    wfm.implement(driver.id, cwd=quick.root, yes=True)
    (branch,) = set(quick.branches()) - {"main"}
    assert quick.show(branch, "src/a.py") == b"one = 1\r\ntwo = 22\r\nprint()\r\nsame()\r\n"


# Verdicts


def test_every_new_finding_needs_a_verdict_that_makes_sense(audit):
    audit.do("find", findings=[finding(), finding(current_code="one = 1")])
    first, second = id_of(audit), id_of(audit, 2)
    for given, said in [
        (verdict(first), f"a verdict is missing for {second}"),
        (verdict("AUD-9"), 'unknown entry "AUD-9"'),
        (verdict(first, "maybe"), "must be accept, revise or reject"),
        (verdict(first, "reject", reason=""), 'needs a "reason"'),
        (verdict(first, severity="huge"), "severity must be one of"),
    ]:
        assert said in refused(audit, "judge", verdicts=[given])
    loose = [verdict(first.lower(), "APPROVED", severity="high"), verdict(second, "Rejected")]
    audit.do("judge", verdicts=loose)
    assert [(found["id"], found["severity"]) for found in final(audit)] == [(first, "HIGH")]


# Gaps


def test_gaps_get_ids_and_weights_and_the_heaviest_comes_first(refine):
    gaps = [gap("low"), gap("MEDIUM", ""), gap("HIGH", "error handling"), gap("CRITICAL", "UX")]
    refine.do("work", gaps=gaps)
    assert "state: STARTING\n  weight: 23" in refine.now.prompt
    assert "open: 4\n  blocking: 2" in refine.now.prompt
    prompt = refine.do("judge", verdicts=[]).prompt
    ids = ["GAP-UX-004", "GAP-ERRORHANDL-003", "GAP-GEN-002", "GAP-FLOW-001"]
    assert sorted(ids, key=prompt.index) == ids


def test_only_a_verdict_closes_a_gap(refine):
    id = "GAP-FLOW-001"
    refine.do("work", gaps=[gap("HIGH")])
    refine.do("judge", verdicts=[verdict(id)])
    assert "no proposal to accept" in refine.refusal
    refine.do("judge", verdicts=[])
    for state in ("RESOLVED", "ACCEPTED"):
        refine.do("work", gaps=[{"id": id, "state": state}])
        assert "closed only by a verdict" in refine.refusal
    refine.do("work", gaps=[{"id": id, "state": "proposed"}])
    assert f"{id},NEEDS_REVISION" in refine.do("judge", verdicts=[verdict(id, "reject")]).prompt
    refine.do("work", gaps=[{"id": id, "state": "PROPOSED"}])
    assert refine.do("judge", verdicts=[verdict(id)]).status == "completed"


def test_only_a_person_sets_a_serious_gap_aside_and_it_keeps_half_its_weight(refine):
    refine.do("work", gaps=[gap("HIGH"), gap("MEDIUM")])
    refine.do("judge", verdicts=[])
    for id, state in (("GAP-FLOW-001", "WONT_FIX"), ("GAP-FLOW-002", "USER_DEFERRED")):
        refine.do("work", gaps=[{"id": id, "state": state}])
        assert f"only the user can set {id} aside" in refine.refusal
    refine.do("work", gaps=[{"id": "GAP-FLOW-002", "state": "won't fix"}])
    refine.modify("Later", defer=["gap-flow-001"])
    ended = refine.do("judge", verdicts=[]).results["convergence"]
    assert (ended["state"], ended["weight"], ended["open"]) == ("COMPLETE", 2, 0)


def test_a_gap_that_makes_no_sense_is_refused(refine):
    refine.do("work", gaps=[gap("LOW")])
    refine.do("judge", verdicts=[])
    wrong = [{}, {"id": "GAP-FLOW-002"}, gap("huge"), {"id": "GAP-FLOW-001", "state": "DONE"}]
    refine.do("work", gaps=wrong)
    for said in ("no title", 'unknown gap "GAP-FLOW-002"', "severity must be", "unknown state"):
        assert said in refine.refusal


@pytest.mark.parametrize(
    ("later_rounds", "state", "net"),
    [
        ([], "STARTING", -8),
        ([([], [1])], "CONVERGING", 4),
        ([(["HIGH"], [1])], "FLAT", 0),
        ([(["HIGH", "HIGH"], [])], "FLAT", -8),
        ([(["HIGH", "HIGH", "LOW"], [])], "DIVERGING", -9),
        ([(["CRITICAL"], [1, 2])], "DIVERGING", -8),
        ([([], []), (["LOW"], [])], "STALLED", -1),
        ([([], [1]), ([], [])], "FLAT", 0),
        ([([], []), ([], [1])], "CONVERGING", 4),
        ([([], [1, 2])], "COMPLETE", 8),
    ],
)
def test_convergence_is_computed_from_the_gaps(later_rounds, state, net):
    """Each round is the severities that it opens, and the numbers of the gaps that it closes."""
    ledger, rounds = Ledger("F"), []
    for opened, closed in [(["HIGH", "HIGH"], []), *later_rounds]:
        verdicts = [verdict(f"GAP-FLOW-{number:03}") for number in closed]
        after = ledger.with_answer({"gaps": list(map(gap, opened)), "verdicts": verdicts}, "")
        rounds.append(Round.between(ledger, after, edited=False))
        ledger = after
    measured = convergence(ledger, rounds)
    assert (measured["state"], measured["net"]) == (state, net)
