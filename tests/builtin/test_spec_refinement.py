"""Engineer, Reviewer and Mediator refine one file."""

import pytest

from helpers.runs import QUICK, RunDriver, configure

SPEC = "specs/export.md"
MISSING = {
    "file_path": "src/export.py",
    "category": "MissingErrorHandler",
    "title": "A full disk is not reported",
    "current_code": "write(rows)",
    "suggested_fix": "write_or_report(rows)",
}


@pytest.fixture
def repo(project):
    project.write({SPEC: "# Export\n", "src/export.py": "write(rows)\n"})
    return configure(project, test=QUICK)


def surveyed(repo, *severities, **options):
    """The gaps are GAP-GEN-001 and so on."""
    driver = RunDriver(repo, "spec_refinement", "Refine the export spec", spec=SPEC, **options)
    driver.do("survey", gaps=[{"title": f"A {s} hole", "severity": s} for s in severities])
    return driver


def propose(driver, number=1):
    text = (driver.project.root / SPEC).read_text() + "More.\n"
    gaps = [{"id": f"GAP-GEN-00{number}", "state": "PROPOSED", "note": "At the end"}]
    return driver.do("propose", {SPEC: text}, gaps=gaps)


def play_round(driver, verdict, number=1, new=()):
    propose(driver, number)
    verdicts = [{"id": f"GAP-GEN-00{number}", "verdict": verdict, "reason": "Which encoding?"}]
    gaps = [{"title": "A new hole", "severity": severity} for severity in new]
    return driver.do("review", verdicts=verdicts, gaps=gaps)


def test_rounds_close_the_gaps_and_only_the_spec_changes(repo):
    driver = surveyed(repo, "HIGH")
    play_round(driver, "revise")
    prompt = driver.do("mediate", guidance="Name the encoding", good_enough=False).prompt
    assert "Which encoding?" in prompt
    assert "Name the encoding" in prompt
    now = play_round(driver, "accept")
    assert (now.results["result"], now.results["rounds"]) == ("COMPLETE", 2)
    assert repo.git("diff", "--name-only") == SPEC


def test_a_valid_spec_takes_one_prompt(repo):
    driver = surveyed(repo)
    assert driver.now.status == "completed"
    assert driver.findings == []


def test_what_the_code_lacks_becomes_a_finding_once_reviewed(repo):
    driver = RunDriver(repo, "spec_refinement", spec=SPEC)
    driver.do("survey", findings=[MISSING, MISSING | {"category": "MissingTest"}])
    year = driver.now.prompt.split("IMPL-")[1][:4]
    verdicts = [
        {"id": f"IMPL-{year}-001", "verdict": "accept"},
        {"id": f"IMPL-{year}-002", "verdict": "reject", "reason": "There is one"},
    ]
    assert driver.do("review", verdicts=verdicts).status == "completed"
    (finding,) = driver.findings
    assert (finding["severity"], finding["verify_command"]) == ("HIGH", QUICK)


def test_a_missing_spec_is_chosen_and_drafted(repo):
    driver = RunDriver(repo, "spec_refinement", "Specify imports")
    driver.do("choose", spec="src/export.py")
    assert "one text document" in driver.refusal
    driver.do("choose", spec="./import.md")
    driver.do("draft", {"import.md": "# Import\n", "src/import.md": ""})
    assert "may not change src/import.md" in driver.refusal
    (repo.root / "src/import.md").unlink()
    driver.do("draft")
    assert driver.do("survey", gaps=[]).status == "completed"


@pytest.mark.parametrize("spec", ["../other.md", "specs/", "specs/*.md"])
def test_the_spec_is_one_file_of_the_repository(repo, spec):
    now = RunDriver(repo, "spec_refinement", spec=spec).now
    assert now.status == "failed"
    assert "must be one file" in now.message


def test_the_engineer_must_edit_the_spec_and_nothing_else(repo):
    driver = surveyed(repo, "HIGH")
    driver.do("propose", gaps=[{"id": "GAP-GEN-001", "state": "PROPOSED"}])
    assert "answered in the spec file itself" in driver.refusal
    driver.do("propose", gaps=[])
    assert "at least one gap" in driver.refusal
    repo.write({"src/export.py": "changed\n"})
    assert propose(driver).status == "failed"
    assert "may not change src/export.py" in driver.now.message


def test_only_minor_gaps_are_good_enough(repo):
    driver = surveyed(repo, "HIGH", "LOW")
    play_round(driver, "revise")
    driver.do("mediate", good_enough=True)
    assert "while a HIGH or CRITICAL gap is open" in driver.refusal
    driver.do("mediate", good_enough=False)
    play_round(driver, "accept")
    results = driver.do("mediate", good_enough=True).results
    assert results["result"] == "GOOD_ENOUGH"
    assert [gap["id"] for gap in results["known_gaps"]] == ["GAP-GEN-002"]


def test_blocking_gaps_at_the_end_go_to_a_person_even_in_an_autonomous_run(repo):
    driver = surveyed(repo, "CRITICAL", max_rounds=1, autonomy="autonomous")
    play_round(driver, "revise")
    now = driver.do("mediate", good_enough=False)
    assert driver.at == ("waiting", "accept")
    assert "GAP-GEN-001 (CRITICAL)" in " ".join(now.notices)
    assert "Use UTF-8" in driver.reject("Use UTF-8").prompt
    play_round(driver, "revise")
    driver.do("mediate", good_enough=False)
    assert driver.approve().results["result"] == "USER_APPROVED"


def test_a_conflict_with_the_code_and_a_blocked_gap_go_to_a_person(repo):
    driver = RunDriver(repo, "spec_refinement", spec=SPEC)
    conflicts = ["It says CSV; the code writes TSV."]
    driver.do("survey", conflicts=conflicts)
    assert "each conflict is also in `gaps`" in driver.refusal
    gaps = [{"title": "The format", "severity": "HIGH"}]
    assert "It says CSV" in driver.do("survey", conflicts=conflicts, gaps=gaps).message
    assert "Keep tabs" in driver.answer("Keep tabs").prompt
    driver.do("propose", gaps=[{"id": "GAP-GEN-001", "state": "BLOCKED", "note": "Quoting?"}])
    now = driver.do("mediate", questions=["Quote tabs, or escape them?"], good_enough=False)
    assert (now.status, now.message) == ("waiting", "Quote tabs, or escape them?")
    assert "Escape" in driver.answer("Escape").prompt
    assert play_round(driver, "accept").status == "completed"


@pytest.mark.parametrize(
    ("answer", "then"), [("continue", ("running", "propose")), ("Stop.", ("waiting", "accept"))]
)
def test_divergence_goes_to_a_person(repo, answer, then):
    driver = surveyed(repo, "HIGH", "HIGH")
    play_round(driver, "accept")
    driver.do("mediate", good_enough=False)
    play_round(driver, "accept", 2, new=["CRITICAL"])
    assert "is diverging" in driver.do("mediate", good_enough=False).message
    driver.answer(answer)
    assert driver.at == then


def test_the_monitor_stops_three_rounds_that_close_nothing(repo):
    driver = surveyed(repo, "HIGH")
    for _ in range(3):
        play_round(driver, "revise")
        driver.do("mediate", good_enough=False)
    assert driver.now.status == "waiting"
    driver.modify("Later", defer=["GAP-GEN-001"])
    assert driver.now.results["result"] == "USER_APPROVED"
