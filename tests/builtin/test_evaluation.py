import pytest

import wfm

from helpers.proofs import SHOP, UNTESTED
from helpers.runs import QUICK, RunDriver, configure

SUFFICIENT = ["elegant", "idiomatic", "minimal", "edge-cases", "portable"]


def begin(project, text="fine", **inputs):
    configure(project.write({"src/a": text}), test=QUICK, lint="! grep -rn UGLY src")
    driver = RunDriver(project, "evaluation", **inputs)
    answer = {"objective": "Parse dates", "criteria": ["ISO dates parse"], "files": ["src/a"]}
    driver.do("objective", answer=answer)
    return driver


def assess(driver, rewards, penalties=()):
    named = {"rewards": rewards, "penalties": penalties}
    rows = {
        key: [{"name": n, "evidence": "src/a:1"} for n in names] for key, names in named.items()
    }
    return driver.do("assess", **rows)


def learn(driver):
    return driver.do("learn", lessons="Test first", patterns=["One table"])


def test_failing_checks_cost_points_whatever_the_evaluator_says(project):
    wfm.init(cwd=project.root)
    driver = begin(project, "BAD UGLY")
    assert "5/23" in assess(driver, SUFFICIENT).prompt
    assert driver.do("optimise", {"src/a": "BAD"}, summary="Half").phase == "optimise"
    driver.do("optimise", {"src/a": "good"}, summary="Fixed")
    assess(driver, SUFFICIENT)
    now = learn(driver)
    assert now.status == "completed"
    note = (project.root / now.results["note"]).read_text()
    assert all(said in note for said in ("18/23", "Test first", "One table"))


@pytest.mark.parametrize(
    ("rewards", "penalties", "target", "phase"),
    [
        (SUFFICIENT, [], 18, "learn"),
        (SUFFICIENT, [], 21, "optimise"),
        ([*SUFFICIENT, "parallel"], ["placeholders"], 18, "optimise"),
        ([], [], 0, "optimise"),
    ],
)
def test_the_score_is_compared_with_the_target(project, rewards, penalties, target, phase):
    assert assess(begin(project, target=target), rewards, penalties).phase == phase


def test_a_missed_target_fails_the_run_and_its_lessons_are_kept(project):
    wfm.init(cwd=project.root)
    driver = begin(project, cycles=1)
    assess(driver, ["minimal"])
    driver.do("optimise", {"src/a": "finer"}, summary="Tried")
    assess(driver, ["minimal"])
    assert learn(driver).status == "failed"
    (note,) = (project.root / ".cline/notes").iterdir()
    assert "Test first" in note.read_text()
    assert "One table" not in note.read_text()


def test_it_stops_when_nothing_is_optimised_and_makes_no_bank(project):
    driver = begin(project, "BAD")
    assess(driver, SUFFICIENT)
    assert driver.do("optimise", summary="I see no way").phase == "learn"
    assert "It scored 8/23" in learn(driver).message
    assert not (project.root / ".cline").exists()


def test_an_optimisation_that_no_test_runs_is_refused(project):
    project.commit(SHOP)
    driver = RunDriver(project, "evaluation")
    driver.do(
        "objective", answer={"objective": "Price", "criteria": ["Adds"], "files": ["shop.py"]}
    )
    assess(driver, ["minimal"])
    driver.do("optimise", UNTESTED, summary="Refunds too")
    assert "no test runs shop.py" in driver.refusal
