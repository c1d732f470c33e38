from helpers.proofs import DISCOUNT, SHOP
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


def test_new_work_needs_a_test_that_fails_without_it(project):
    project.commit(SHOP)
    driver = RunDriver(project, "self_critique", "Charge less for many")
    driver.do("create", DISCOUNT, solution="A branch")
    assert "no test fails on the old code" in driver.refusal


def test_a_defence_of_older_work_only_needs_its_lines_run(project):
    project.commit(SHOP)
    driver = RunDriver(project, "self_critique", "Charge for each item", files="shop.py")
    gap = criticise(driver)
    defend(driver, gap, {"shop.py": SHOP["shop.py"].replace("count * 3", "3 * count")})
    done = judge(driver, gap, "accept", "better")
    assert (done.status, done.proved) == ("completed", True)
