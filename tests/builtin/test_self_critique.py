from helpers.runs import QUICK, RunDriver, configure


def criticise(driver, severity="HIGH"):
    driver.do("criticise", gaps=[{"title": "Empty input", "severity": severity}])
    return driver.now.prompt.partition("note}:")[2].split(",")[0].strip()


def defend(driver, gap, files=None):
    gaps = [{"id": gap, "state": "PROPOSED", "note": "Handled"}] if gap else []
    return driver.do("defend", files, solution="Second", gaps=gaps)


def judge(driver, gap, verdict, comparison):
    verdicts = [{"id": gap, "verdict": verdict, "reason": "I looked"}] if gap else []
    return driver.do("judge", verdicts=verdicts, comparison=comparison, reason="Because")


def test_a_worse_version_goes_back_and_the_judge_sees_what_changed(project):
    configure(project.write({"src/old": "old\n"}), test=QUICK)
    driver = RunDriver(project, "self_critique")
    assert driver.do("create", {"src/a": "BAD\n"}, solution="First").phase == "create"
    driver.do("create", {"src/a": "first\n"}, solution="First")
    gap = criticise(driver)
    defend(driver, None)
    assert "every gap is answered" in driver.refusal
    defend(driver, gap, {"src/a": "second\n", "src/old": "new\n"})
    diff = (driver.folder / ".local/defence.diff").read_text()
    assert "-first\n+second" in diff
    assert "-old\n+new" in diff
    assert "worse than the original" in judge(driver, gap, "accept", "worse").prompt
    defend(driver, None, {"src/old": "old\n"})
    assert "src/old" not in (driver.folder / ".local/defence.diff").read_text()
    assert judge(driver, None, "", "better").status == "completed"


def test_an_upheld_serious_criticism_fails_the_run_at_the_round_limit(project):
    driver = RunDriver(project.write({"a": "uncommitted"}), "self_critique", files="a", returns=1)
    gap = criticise(driver)
    for status in ("running", "failed"):
        assert "changed no file" in defend(driver, gap).prompt
        assert judge(driver, gap, "reject", "same").status == status


def test_valid_work_needs_no_defence(project):
    driver = RunDriver(project, "self_critique")
    driver.do("create", solution="Use a heap")
    now = driver.do("criticise", gaps=[])
    assert (now.status, now.results["solution"]) == ("completed", "Use a heap")
