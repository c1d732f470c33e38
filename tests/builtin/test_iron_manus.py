"""The completion figure comes from files and tests, and decides how far the run rolls back."""

import pytest

from wfm.engine.actions.tasks import meta_prompt, role_for

from helpers.proofs import DISCOUNT, DISCOUNT_TEST, FAILING_BEFORE, SHOP, TESTS
from helpers.runs import QUICK, RunDriver, configure


def todo(name, priority="medium"):
    return {"content": f"Write {name}", "priority": priority, "file": f"src/{name}"}


def plan(driver, *todos):
    return driver.do("plan", plan_created=True, todos_with_metaprompts=todos)


def planned(project, *todos, test=QUICK, request="Implement a login", wanted=(), **inputs):
    configure(project.write({"src/old": "fine\n"}), **({"test": test} if test else {}))
    driver = RunDriver(project, "iron_manus", request, **inputs)
    driver.do("query", interpreted_goal="A login", size="standard", requirements=wanted)
    driver.do("enhance", enhanced_goal="A login with a lockout")
    driver.do("knowledge", knowledge_gathered="None", synthesized_knowledge="None")
    plan(driver, *todos)
    return driver


def execute(driver, *names, text="work", success=True):
    """One step for each name; `None` claims success and does nothing."""
    for name in names:
        files = {f"src/{name}": text} if name else {}
        driver.do("execute", files, execution_success=success, task_results="100% done")
    return driver.now


@pytest.mark.parametrize(
    ("objective", "role"),
    [
        ("Implement JWT auth", "coder"),
        ("Review the code for security holes", "critic"),
        ("Research how others build queues", "researcher"),
        ("Analyse the latency trend", "analyzer"),
        ("Consolidate the three reports", "synthesizer"),
        ("Design the dashboard", "ui_architect"),
        ("Build the UI", "ui_implementer"),
        ("Polish the landing page", "ui_refiner"),
        ("Build a guide to addresses", "coder"),
        ("Something else", "planner"),
    ],
)
def test_each_task_gets_a_role(objective, role):
    assert role_for(objective) == role


def test_a_meta_prompt_may_hold_parentheses_and_lines():
    parts = meta_prompt("(role: coder) (PROMPT: Call f(x),\nthen g()) (OUTPUT: a.py)")
    assert parts == {"role": "coder", "prompt": "Call f(x),\nthen g()", "output": "a.py"}
    assert meta_prompt("Call f(x)") == {}


def test_a_whole_run_with_a_corrected_role_and_a_meta_prompt(project):
    driver = RunDriver(project, "iron_manus", "Implement a login")
    assert "`coder`" in driver.now.prompt
    assert "claude_response" not in driver.now.prompt
    driver.do("query", role="critic")
    assert "interpreted_goal" in driver.refusal
    assert "as the critic" in driver.do("query", interpreted_goal="G", role="critic").prompt
    driver.do("enhance", enhanced_goal="A login with a lockout")
    driver.do("knowledge", knowledge_gathered="None", synthesized_knowledge="None")
    assert plan(driver).phase == "plan"
    content = "(ROLE: coder) (CONTEXT: user_auth) (PROMPT: Check tokens) (OUTPUT: src/auth.py)"
    assert "file" in plan(driver, {"content": content, "priority": "high"}).refusals[0].message
    prompt = plan(driver, todo("auth.py", "high") | {"content": content}, todo("b")).prompt
    assert "Act as the coder: build" in prompt
    assert "Task 1: Check tokens\nContext: user_auth" in prompt
    assert "as the critic" in execute(driver, "auth.py").prompt
    execute(driver, "b")
    driver.do("verify", verification_passed=True)
    assert driver.do("done", summary="Built").status == "completed"
    assert driver.now.results["completion"] == "100%, by the files that changed; no test proves it"


def test_a_task_that_could_never_be_proved_goes_back_to_the_plan(project):
    project.write({".gitignore": "*.log\n"})
    files = ["/x", "../x", "src", ".cline/x.md", "a.log"]
    todos = [{"content": "Do", "priority": "low", "file": file} for file in files]
    driver = planned(project, *todos, todo("a") | {"content": "(ROLE: coder) Do it"})
    assert driver.now.phase == "plan"
    assert all(f"Task {number}: " in driver.now.prompt for number in range(1, 7))


def test_completion_under_50_percent_is_planned_again_up_to_the_limit(project):
    driver = planned(project, todo("a"), todo("old"), todo("empty"), rollbacks=1)
    execute(driver, None, None)
    now = execute(driver, "empty", text="")
    assert now.phase == "plan"
    for said in ("0% complete", "a is not there", "old is as it was", "empty is empty"):
        assert said in now.prompt
    plan(driver, todo("a"))
    assert execute(driver, "a", success=False).status == "failed"


def test_under_80_percent_repeats_unfinished_tasks_and_one_edit_proves_one_task(project):
    driver = planned(project, todo("a"), todo("a"))
    prompt = execute(driver, "a", None).prompt
    assert "1 of 1" in prompt
    assert "Task 2:" in prompt
    assert execute(driver, "a", text="more").phase == "verify"


def test_from_80_percent_the_previous_task_is_repeated_too(project):
    driver = planned(project, *map(todo, "abcde"), test=None)
    assert "Task 3:" in execute(driver, "a", "b", "c", None, "e").prompt
    assert "Task 4:" in execute(driver, None).prompt
    assert execute(driver, "d").phase == "verify"


@pytest.mark.parametrize(("priority", "phase"), [("low", "verify"), ("high", "execute")])
def test_95_percent_passes_unless_a_critical_task_is_left(project, priority, phase):
    names = [f"n{number}" for number in range(19)]
    driver = planned(project, *map(todo, names), todo("last", priority), test=None)
    assert execute(driver, *names, None).phase == phase


def test_failing_tests_are_a_task_and_the_verifier_can_only_refuse(project):
    driver = planned(project, todo("a"))
    prompt = execute(driver, "a", text="BAD").prompt
    assert all(
        said in prompt for said in ("Make the checks pass", f"`{QUICK}` failed", "src/a:1:BAD")
    )
    assert "task 2" not in prompt.lower()
    execute(driver, "a")
    now = driver.do("verify", verification_passed=False, unmet=["No lockout"])
    assert now.phase == "plan"
    assert "No lockout" in now.prompt


def test_a_task_that_a_new_plan_drops_reaches_the_verifier_and_the_result(project):
    driver = planned(project, *map(todo, "abc"))
    execute(driver, None, None, None)
    plan(driver, todo("a"), todo("b"))
    execute(driver, None, None)
    plan(driver, todo("a"), todo("c"))
    prompt = execute(driver, "a", "c").prompt
    assert ("Write b (src/b)" in prompt, "Write c" in prompt) == (True, False)
    driver.do("verify", verification_passed=True)
    results = driver.do("done", summary="Built").results
    assert results["dropped"] == ["Write b (src/b)"]
    assert results["completion"].startswith("100% of the last plan")


def test_a_deleted_test_needs_approval(project):
    driver = planned(project.write({"tests/a": "1\n"}), todo("a"), test=None)
    (project.root / "tests/a").unlink()
    execute(driver, "a")
    assert "tests/a (deleted)" in driver.do("verify", verification_passed=True).message
    assert driver.approve().phase == "done"


def test_a_sentence_is_not_a_file(project):
    task = {"content": "Add", "priority": "high", "file": "add returns the sum"}
    assert "reads as a sentence" in planned(project, task).now.prompt


def test_code_is_complete_only_once_it_is_proved(project):
    task = {"content": "Discount", "priority": "high", "file": "shop.py"}
    wanted = [{"behaviour": "Cheaper", "test": "test_many"}]
    driver = planned(project.write(SHOP | FAILING_BEFORE), task, test=TESTS, wanted=wanted)
    prompt = driver.do("execute", DISCOUNT, execution_success=True, task_results="Done").prompt
    for said in ("50% complete", "no test fails on the old code", 'is called "test_many"'):
        assert said in prompt
    driver.do("execute", DISCOUNT_TEST, execution_success=True, task_results="Tested")
    driver.do("verify", verification_passed=True)
    done = driver.do("done", summary="Built")
    assert (done.proved, done.results["completion"]) == (True, "100%")


@pytest.mark.parametrize("text", ["# TODO: the login\n", "TODO\n"])
def test_a_placeholder_alone_completes_no_task(project, text):
    driver = planned(project, todo("a"), test=None)
    answer = {"execution_success": True, "task_results": "Done", "placeholders_intended": True}
    now = driver.do("execute", {"src/a": text}, **answer)
    assert (now.phase, "0% complete: task 1: src/a has gained only" in now.prompt) == ("plan", True)


def test_a_placeholder_beside_work_must_be_intended(project):
    driver = planned(project, todo("a"), todo("b"), test=None)
    execute(driver, "a")
    assert "src/b:2 is a placeholder" in execute(driver, "b", text="work\n# TODO\n").prompt
    answer = {"execution_success": True, "task_results": "Data", "placeholders_intended": True}
    assert driver.do("execute", **answer).phase == "verify"


def test_a_report_with_a_chart_needs_no_test_and_no_approval(project):
    todos = todo("report.md"), todo("chart.svg")
    driver = planned(project.write(SHOP), *todos, request="Analyse the incidents")
    execute(driver, "report.md", "chart.svg")
    driver.do("verify", verification_passed=True)
    done = driver.do("done", summary="Written")
    assert (done.status, done.proved) == ("completed", False)
    assert done.message == "Not proved: no test is known to hold the change."


def test_a_quick_task_takes_two_submits(project):
    project.commit(SHOP)
    driver = RunDriver(project, "iron_manus", "Charge 2 each for ten or more")
    now = driver.do("query", interpreted_goal="A discount", claude_response="critic")
    assert "as the critic" in now.prompt
    chart = {"prices.svg": "<svg/>"}
    done = driver.do("quick_task", DISCOUNT | DISCOUNT_TEST | chart, summary="Cheaper")
    assert (done.status, done.proved, done.results["summary"]) == ("completed", True, "Cheaper")


@pytest.mark.parametrize(
    ("request_", "size", "path", "phase"),
    [
        ("Implement a login", "quick", "auto", "quick_task"),
        ("Implement a login", "standard", "light", "quick_task"),
        ("Implement a login", "", "auto", "enhance"),
        ("Fix the crash", "standard", "auto", "enhance"),
        ("Fix the crash", "quick", "full", "enhance"),
    ],
)
def test_the_path_follows_the_user_then_the_agent(project, request_, size, path, phase):
    driver = RunDriver(project, "iron_manus", request_, path=path)
    assert driver.do("query", interpreted_goal="G", size=size).phase == phase


def test_a_quick_task_is_sent_back_for_a_placeholder_and_planned_if_it_grows(project):
    driver = RunDriver(project, "iron_manus", "Summarise the notes", light_files=1)
    driver.do("query", interpreted_goal="G")
    driver.do("quick_task", summary="Done")
    assert "the result is in a file" in driver.refusal
    assert "a.md:1: TODO" in driver.do("quick_task", {"a.md": "TODO\n"}, summary="Done").prompt
    assert driver.do("quick_task", {"a.md": "A", "b.md": "B"}, summary="Done").phase == "enhance"
