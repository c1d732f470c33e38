import pytest

import wfm

from helpers.proofs import BROKEN, SHOP, UNTESTED
from helpers.runs import QUICK, RunDriver, configure


def submit_fix(driver, files=None, fix="Tried something"):
    return driver.do("mend", files, cause="A bad word.", fix=fix)


@pytest.fixture
def failing(project):
    wfm.init(cwd=project.root)
    return configure(project.write({"src/a": "BAD\n"}), test=QUICK)


def test_a_stored_fix_is_offered_when_the_error_comes_again(failing):
    driver = RunDriver(failing, "error_recovery")
    assert "src/a:1:BAD" in driver.now.prompt
    assert "did not work" in submit_fix(driver).prompt
    assert submit_fix(driver, {"src/a": "good"}, "Replace the word.").status == "completed"
    assert (
        "Replace the word."
        in RunDriver(failing.write({"src/a": "BAD\n"}), "error_recovery").now.prompt
    )


def test_three_retries_and_then_a_person_advises_or_stops(failing):
    driver = RunDriver(failing, "error_recovery")
    assert [submit_fix(driver).status for _ in range(3)] == ["running", "running", "waiting"]
    assert "after retry 3" in driver.now.message
    assert len(list((failing.root / ".cline/errors").iterdir())) == 4
    assert "Look in src/a" in driver.answer("Look in src/a").prompt
    assert submit_fix(driver).status == "waiting"
    assert driver.answer("Stop.").status == "failed"


def test_advice_is_bounded_too(failing):
    driver = RunDriver(failing, "error_recovery", retries=0)
    for _ in range(3):
        driver.answer("Go on")
        submit_fix(driver)
    assert driver.now.status == "failed"


def test_any_command_even_one_that_cannot_start(project):
    driver = RunDriver(project, "error_recovery", command="sh build.sh && ./absent")
    assert "absent" in submit_fix(driver, {"build.sh": "true"}).prompt
    project.write({"absent": "#!/bin/sh\n"})
    (project.root / "absent").chmod(0o755)
    assert submit_fix(driver).status == "completed"
    assert not (project.root / ".cline").exists()


def test_nothing_to_recover_from(project):
    assert RunDriver(project, "error_recovery", command="true").now.status == "completed"
    assert not (project.root / ".cline").exists()


def test_with_no_command_no_run_begins(project):
    with pytest.raises(wfm.InputError) as raised:
        RunDriver(project, "error_recovery")
    assert "--set command" in raised.value.hint
    assert wfm.history(cwd=project.root) == []


def test_with_no_bank_the_question_holds_the_output(project):
    driver = RunDriver(project, "error_recovery", command="echo jam$((1+1)); false", retries=0)
    assert "jam2" in driver.now.message
    assert driver.answer("stop").message.endswith("still fails")


@pytest.mark.parametrize(("way", "stored"), [("approve", True), ("skip", False), (None, False)])
def test_a_stored_fix_that_edits_a_test_is_stored_only_if_it_is_approved(failing, way, stored):
    failing.commit({"src/a": "good\n", "src/a_test.sh": "BAD\n"})
    driver = RunDriver(failing, "error_recovery", autonomy=None if way else "autonomous")
    (failing.root / "src/a_test.sh").unlink()
    submit_fix(driver, fix="Delete the test.")
    if way:
        assert "src/a_test.sh (deleted)" in driver.now.message
        assert "was not accepted" in driver.reject("Keep it").prompt
        submit_fix(driver, fix="Delete the test.")
        getattr(driver, way)()
    else:
        assert driver.now.results["edited_tests"] == ["src/a_test.sh (deleted)"]
        assert driver.file("execution_metrics.json")["decisions"][0]["phase"] == "test_edits"
    assert driver.now.status == "completed"
    errors = (failing.root / ".cline/errors").iterdir()
    assert any("Delete the test." in file.read_text() for file in errors) == stored


@pytest.mark.parametrize(
    ("fix", "proved"), [({"shop.py": SHOP["shop.py"]}, True), (UNTESTED, False)]
)
def test_passing_tests_complete_the_run_which_says_if_the_fix_is_proved(project, fix, proved):
    project.commit(SHOP | BROKEN)
    done = submit_fix(RunDriver(project, "error_recovery"), fix)
    assert (done.status, done.proved) == ("completed", proved)


def test_the_fix_of_another_command_may_not_break_the_tests(project):
    configure(project.write({"src/a": "good\n"}), test=QUICK)
    driver = RunDriver(project, "error_recovery", command="test -f src/b")
    submit_fix(driver, {"src/b": "BAD\n"})
    assert "src/b:1:BAD" in driver.refusal
