import wfm

from helpers.proofs import DISCOUNT, DISCOUNT_TEST, FAILING_BEFORE, SHOP
from helpers.runs import QUICK, RunDriver, configure

PLAN = {"approach": "Sign the tokens", "steps": ["Sign"], "criteria": ["Forged ones fail"]}


def build(driver, files=None):
    return driver.do("build", files, summary="Built")


def test_a_task_is_planned_built_to_standard_and_critiqued(project):
    project.write({"src/a": "# TODO: someone else's\n"})
    configure(project, test=QUICK, lint="! grep -rn UGLY src")
    wfm.remember("Tokens are signed with Ed25519", cwd=project.root)
    driver = RunDriver(project, "implementation", "Protect tokens")
    assert driver.do("plan", approach="Sign the tokens").phase == "plan"
    assert "Ed25519" in driver.do("plan", **PLAN, documents=["README.md"]).prompt
    (plan,) = (project.root / ".cline/plans").glob("protect-tokens-*")
    assert "- [ ] Forged ones fail" in plan.read_text()
    for files, complaint in [
        ({"src/b": "signed"}, "the plan names README.md"),
        ({"src/b": "BAD", "README.md": "Signed"}, "BAD"),
        ({"src/b": "UGLY"}, "UGLY"),
    ]:
        build(driver, files)
        assert complaint in driver.refusal
    prompt = build(driver, {"src/a": "# TODO: someone else's\nx\n", "src/b": "// TODO"}).prompt
    assert "src/b:1" in prompt
    assert "src/a:1" not in prompt
    assert "Forged ones fail" in build(driver, {"src/b": "signed"}).prompt
    assert "src/b" in driver.now.prompt
    now = driver.do("criticise", gaps=[])
    assert now.status == "completed"
    assert "- [ ]" not in plan.read_text()
    assert (
        "## Decision\n\nSign the tokens"
        in (project.root / now.results["decision_record"]).read_text()
    )


def test_an_intended_marker_stays_and_a_failed_critique_fails_the_task(project):
    wfm.init(cwd=project.root)
    driver = RunDriver(project, "implementation")
    driver.do("plan", **PLAN)
    assert [build(driver, {"a": "# TODO"}).phase for _ in range(2)] == ["build"] * 2
    build(driver)
    driver.do("criticise", gaps=[{"title": "Slow", "severity": "LOW"}])
    gap = driver.now.prompt.partition("note}:")[2].split(",")[0].strip()
    for _ in range(3):
        driver.do("defend", solution="As it was", gaps=[{"id": gap, "state": "WONT_FIX"}])
        driver.do("judge", comparison="worse", reason="Slower")
    assert driver.at == ("failed", "critique")
    (plan,) = (project.root / ".cline/plans").glob("do-it-*")
    assert "- [x]" not in plan.read_text()


def test_a_changed_test_needs_approval_and_no_bank_is_made(project):
    project.commit({"tests/a": "1\n"})
    driver = RunDriver(project, "implementation")
    driver.do("plan", **PLAN)
    build(driver, {"tests/a": "2\n"})
    assert "tests/a (changed)" in driver.do("criticise", gaps=[]).message
    assert driver.approve().status == "completed"
    assert not (project.root / ".cline").exists()


def test_the_work_is_proved_and_each_criterion_has_a_test(project):
    project.commit(SHOP | FAILING_BEFORE)
    driver = RunDriver(project, "implementation")
    driver.do("plan", answer=PLAN | {"files": ["shop.py"]})
    build(driver, DISCOUNT | DISCOUNT_TEST)
    assert "1 (Forged ones fail): it names no test" in driver.refusal
    driver.do("build", summary="Built", tested_by=[{"requirement": "1", "test": "test_many"}])
    done = driver.do("criticise", gaps=[])
    assert (done.status, done.proved) == ("completed", True)
