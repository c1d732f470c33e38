import json
import re

import wfm
from wfm.cli import run_output

from helpers.projects import CHECKOUT
from helpers.runs import RunDriver, configure, define

KEYS = {"run", "workflow", "phase", "prompt", "status"}


def test_the_manuals_workflow_runs_from_a_subdirectory(project):
    page = (CHECKOUT / "docs/reference/workflow-format.md").read_text()
    workflow = re.search(r"```markdown\n(.*?)```", page, re.S)[1]
    project.write({"specs/meta/hotfix_workflow.md": workflow, "src/a": "fine"})
    configure(project, test="! grep -rn BAD src")

    def step(*args, **options):
        done = project.wfm(*args, "--json", cwd="src", **options)
        said = json.loads(done.stdout)
        assert said.keys() >= KEYS
        return done.returncode, said["status"], said["phase"]

    assert step("status") == (0, None, None)
    assert step("start", "hotfix", "It crashes") == (0, "running", "reproduce")
    project.write({"src/b": "BAD"})
    assert step("submit", "--output", "-", input=b'{"cause": "b"}') == (0, "running", "repair")
    assert step("submit") == (1, "running", "repair")
    assert step("checkpoint") == (0, "paused", "repair")
    assert step("next") == (3, "paused", "repair")
    assert step("resume") == (0, "running", "repair")
    assert step("ask", "May I?") == (3, "waiting", "repair")
    assert step("answer", "Yes") == (0, "running", "repair")
    project.write({"src/b": "good"})
    assert step("submit", "Done") == (3, "waiting", "repair")
    assert step("reject", "--why", "No") == (0, "running", "repair")
    assert step("submit") == (3, "waiting", "repair")
    assert step("approve") == (0, "completed", None)
    (run,) = json.loads(project.wfm("history", "--json").stdout)["runs"]
    assert (run["workflow"], run["status"]) == ("hotfix", "completed")
    assert "repair: the agent [passed]" in project.wfm("explain", run["run"]).stdout


def test_agent_and_command_output_cannot_inject_terminal_escapes(project):
    define(project, "phases: [{id: a, gates: [passes: 'printf \"\\033]0;x\\007\"; false']}]")
    said = [project.wfm("start", "flow", "\x1b[2J"), project.wfm("submit"), project.wfm("history")]
    assert "refused: " in said[1].stdout
    assert not any("\x1b" in done.stdout + done.stderr for done in said)


def test_the_first_and_the_last_message_say_what_comes_next(project, capsys):
    define(project, "phases: [{id: a, output: {file: path}}]")
    assert wfm.status(cwd=project.root).choices[0] == "wfm init"
    driver = RunDriver(project)
    driver.do("a", {"a.py": ""}, file="a.py:3")
    assert "give the path without a line" in driver.refusal
    run_output.print_position(driver.do("a", file="a.py"), as_json=False)
    assert capsys.readouterr().out.endswith("or separately with `wfm save`.\n")


def test_explain_draws_text_and_mermaid(project):
    text = project.wfm("explain", "tdd").stdout
    assert "gate fails: {{ commands.test }}" in text
    assert "coverage=80" in text
    chart = project.wfm("explain", "tdd", "--mermaid").stdout
    assert chart.startswith("flowchart TD\n")
    assert '-.->|"if rejected"|' in chart
    assert "`approval: true` waits" in project.wfm("explain", "gates").stdout
    assert project.wfm("explain", "tdd", "--source").stdout.startswith("---\nname: tdd")
    assert 'did you mean "tdd"' in project.wfm("explain", "td").stderr


def test_bad_usage_changes_nothing(project):
    before = define(project, "inputs: {depth: 1}\nphases: [id: a]").snapshot()
    attempts = [
        ("start", "flow", " "),
        ("start", "flow", "x", "--set", "dept=2"),
        ("start", "flow", "x", "--set", "depth=deep"),
        ("start", "flow", "x", "--autonomy", "yolo"),
        ("submit",),
        ("next", "--run", "../x"),
    ]
    assert [project.wfm(*args).returncode for args in attempts] == [2] * len(attempts)
    assert project.snapshot() == before
