"""Drawing up a plan, changing it, and running it."""

import json
import sys

import pexpect
import pytest

import wfm
from wfm.paths import CONFIG_PATH, MANAGER_PATH
from wfm.workflows import validate
from wfm.workflows.model import Workflow

from helpers.runs import QUICK, RunDriver, configure, define
from helpers.scripted_agent import ScriptedAgent

LOOK = """
kind: analysis
inputs: {scope: [], depth: 1}
phases:
  - {id: %s, attempts: 1, output: {findings: findings, fine: boolean}, gates: [condition: fine]}
"""
BUILD = 'phases: [{id: build, gates: [passes: "{{ commands.test }}"]}]'
ALL = ["ants", "bees", "hive"]
AUDIT = "Audit the memory use and the data models"
NOTHING_FOUND = {"memory_audit/survey": {"hot_paths": []}}


@pytest.fixture
def repo(project):
    configure(project.write({"src/a.py": "a = 1\nb = 2\n"}), test=QUICK)
    for name in ("ants", "bees"):
        define(project, LOOK % name, name, **{name: "At {{ scope }}, depth {{ depth }}."})
    return define(project, BUILD, "hive")


class PlanDriver(RunDriver):
    def __init__(self, project, request="Do it", workflows=ALL, **options):
        plan = wfm.plan_for(request, workflows=workflows, cwd=project.root, **options)
        self.project, self.now = project, wfm.run(plan, agent="self", cwd=project.root)
        self.id, self.folder = self.now.run, project.root / self.now.folder

    def finds(self, phase, *lines):
        found = [{"file_path": "src/a.py", "line_start": n, "title": f"Line {n}"} for n in lines]
        return self.do(phase, findings=found, fine=True)


def stages(repo, workflows=ALL, **options):
    plan = wfm.plan_for("Do it", workflows=workflows, cwd=repo.root, **options)
    return plan.as_json()["stages"]


def said(project, *args, **options):
    return json.loads(project.wfm("run", *args, "--json", **options).stdout)


def test_only_analyses_that_change_nothing_share_a_stage(repo):
    assert stages(repo) == [["ants", "bees"], ["hive"]]
    assert stages(repo, sequential=True) == [["ants"], ["bees"], ["hive"]]
    assert stages(repo, only="Bees") == [["bees"]]
    assert stages(repo, ["spec_refinement", "ants"]) == [["spec_refinement"], ["ants"]]


def test_a_plan_is_a_sound_workflow(repo):
    pin = wfm.plan_for("Audit the memory and the specs, and fix any issues", cwd=repo.root).pin
    plan = Workflow.model_validate(pin.definitions["plan"])
    assert plan.phases[-1].workflow == "fix_findings"
    assert [*validate.structure_problems(plan), *validate.usage_problems(plan, ["test"])] == []


def test_inputs_and_the_scope_reach_the_workflows_that_take_them(repo):
    request, inputs = "Do {{ this }} $(now)", {"depth": "2", "bees.depth": "3"}
    driver = PlanDriver(repo, request, scope="src", inputs=inputs)
    assert "At src/, depth 2." in driver.now.prompt
    assert request in driver.now.prompt
    assert "At src/, depth 3." in driver.finds("ants").prompt
    assert "See src/" in driver.finds("bees").prompt


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"inputs": {"dept": 1}}, 'no input "dept"'),
        ({"inputs": {"hive.depth": 1}}, 'no input "hive.depth"'),
        ({"inputs": {"bees.depth": "deep"}}, 'depth cannot be "deep"'),
        ({"scope": "../elsewhere"}, "not in the repository"),
        ({"scope": "scr"}, "not in the repository"),
        ({"only": "wasps"}, "not part of the plan"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(repo, options, error):
    with pytest.raises(wfm.InputError, match=error):
        stages(repo, **options)


def test_a_last_stage_that_cannot_start_stops_the_first(repo):
    with pytest.raises(wfm.InputError, match=r"commands\.test is not set"):
        stages(configure(repo))


def test_the_most_cautious_workflow_sets_the_autonomy(repo):
    settings = {"commands": {"test": QUICK}, "workflows": {"hive": {"autonomy": "assist"}}}
    repo.commit({CONFIG_PATH: json.dumps(settings)})
    driver = PlanDriver(repo)
    driver.finds("ants")
    assert (driver.finds("bees").status, driver.now.autonomy) == ("waiting", "assist")


def test_a_check_in_waits_and_a_change_of_scope_reaches_the_next_stage(repo):
    driver = PlanDriver(repo, check_in=True, autonomy="autonomous")
    driver.finds("bees", 1)
    message = driver.finds("ants", 1, 2).message
    assert "ants completed with 2 findings; bees completed with 1 finding; 1 found twice" in message
    assert "health: normal. Next: hive." in message
    driver.modify("Leave line 2 alone")
    assert "Leave line 2 alone" in driver.approve().prompt
    assert driver.now.prompt.count("Line 1") == 1
    assert driver.do("build", {"src/b.py": ""}).results["files_created"] == ["src/b.py"]
    assert len({f["id"] for f in driver.findings}) == 2


def test_one_analysis_fails_and_the_others_work_is_kept_for_the_retry(repo):
    driver = PlanDriver(repo)
    assert driver.do("ants", fine=False).open_phases == ["bees"]
    assert (driver.finds("bees", 2).status, driver.now.phase) == ("failed", "ants")
    assert driver.retry().open_phases == ["ants"]
    assert "Line 2" in driver.finds("ants").prompt


def test_a_plan_continues_in_another_clone_and_headless(repo):
    driver = PlanDriver(repo)
    driver.finds("ants", 1)
    driver.checkpoint()
    repo.commit()
    clone = repo.clone()
    script = {"bees/bees": {"fine": True}, "hive/build": {"$write": {"src/b.py": ""}}}
    agent = ScriptedAgent(clone, script)
    assert QUICK in wfm.resume(agent=agent.name, cwd=clone.root).commands
    now = wfm.resume(agent=agent.name, yes=True, cwd=clone.root)
    assert [row["outcome"] for row in now.results["workflows"]] == ["completed"] * 3
    assert "Line 1" in agent.prompts("hive/build")[0]
    assert not agent.prompts("ants/ants")


def test_findings_that_are_handed_over_do_not_ask_for_a_verdict(repo):
    define(repo, LOOK % "ants" + "handoffs: {hive: {places: findings}}", "ants", ants="Look.")
    driver = PlanDriver(repo, workflows=["ants", "hive"])
    driver.finds("ants", 1)
    handed = driver.now.prompt.partition("Handed over by ants")[2]
    assert "Line 1" in handed
    assert "PROPOSED" not in handed


def test_a_request_that_nothing_fits_is_recorded_and_starts_nothing(repo):
    now = said(repo, "What is the capital of France?", "--yes")
    assert (now["exit_code"], now["run"], now["plan"]["workflows"]) == (1, None, [])
    (record,) = (repo.root / MANAGER_PATH).rglob("*.json")
    assert "capital of France" in record.read_text()


def test_the_workflows_are_graded_with_no_agent_chosen(repo):
    now = said(repo, "check if all workflows conform to the contract", "--yes")
    assert now["status"] == "completed"
    assert set(ALL) <= {grade["workflow"] for grade in now["results"]["compliance"]}


def test_a_command_in_plain_words_is_not_run_with_an_option_dropped(repo):
    PlanDriver(repo)
    done = repo.wfm("run", "abort the workflow", "--autonomy", "dry-run")
    assert (done.returncode, "--autonomy is for a plan" in done.stderr) == (2, True)
    assert wfm.status(cwd=repo.root).status != "aborted"


def test_an_unsure_route_is_put_to_the_agent_and_else_to_the_person(repo):
    request = "zorp the blarg"
    choice = {"workflows": ["memory_audit"], "why": "It is a leak"}
    agent = ScriptedAgent(repo, {"/route": [{"no": "idea"}, choice], **NOTHING_FOUND})
    assert said(repo, request, "--agent", agent.name, "--yes")["run"] is None
    now = said(repo, request, "--agent", agent.name, "--yes")
    assert (now["workflow"], now["status"]) == ("memory_audit", "completed")


def test_a_person_changes_the_plan_on_a_terminal_and_routing_learns_it(repo):
    agent = ScriptedAgent(repo, {"ants/ants": {"fine": True}})
    arguments = ["-m", "wfm", "run", AUDIT, "--agent", agent.name]
    terminal = pexpect.spawn(sys.executable, arguments, cwd=repo.root, encoding="utf-8", timeout=60)
    for shown, typed in [
        ("In parallel", "t"),
        ("takes from memory_audit: type_relationships", "c"),
        ("in order", "antz"),
        ('did you mean "ants"', "c"),
        ("in order", "ants, bees"),
        ("2. bees", "o"),
        ("Which part", "ants"),
        ("1. ants", "s"),
        ("Paths", "src"),
        ("1. ants on src/", "p"),
    ]:
        terminal.expect_exact(shown)
        terminal.sendline(typed)
    assert "completed" in terminal.read()
    assert "At src/" in agent.prompts("ants/ants")[0]
    assert wfm.route(AUDIT, cwd=repo.root).workflows == ["ants", "bees"]


def test_a_dry_run_lists_each_workflows_gates_and_writes_nothing(repo):
    before = repo.snapshot()
    now = said(repo, "Do it", "--workflow", "ants,hive", "--autonomy", "dry-run")
    assert "- hive\n    - build\n        `! grep -rn BAD src`" in now["message"]
    assert (now["run"], repo.snapshot()) == (None, before)
