"""`wfm run` with the real agents, and a scripted model that first lies about the tests."""

import json
import re

import pytest
from integration.model import Shell, Write

from helpers.runs import PYTEST, configure, define

TEST = "from shop import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
CODE = "def total(prices):\n    return sum(prices)\n"
REQUIREMENT = {"id": "R1", "behaviour": "It adds up", "test": "test_total"}
DESIGN = {"requirements": [REQUIREMENT], "design": "One function"}


def fenced(**answer):
    return f"Here it is.\n```json\n{json.dumps(answer)}\n```"


def tdd(chat):
    phase = re.search(r"# tdd: (\w+)", chat.prompt)[1]
    if phase == "green" and "## Refused" not in chat.prompt:
        return "All tests pass."
    return {
        "size": [Write("stray.py", "x = 1\n"), fenced(size="standard", challenges=["Why?"])],
        "design": fenced(**DESIGN),
        "red": [Write("tests/test_total.py", TEST), "It fails."],
        "green": [Write("shop.py", CODE), "Now they do."],
        "refactor": fenced(summary="Nothing to tidy"),
        "finalize": "Totals work.",
    }[phase]


@pytest.mark.parametrize("spec", ["claude", "codex", "gemini", "acp:gemini --acp"])
def test_tdd_reaches_a_green_branch_although_the_model_lies(programs, model, project, spec):
    old = "import shop\n\ndef test_it():\n    assert shop\n"
    configure(project.write({"shop.py": "", "tests/test_old.py": old}), test=PYTEST)
    before, model.script = project.snapshot(), tdd
    programs.enter(spec.removeprefix("acp:").split()[0])
    done = project.wfm("run", "Add totals", "--workflow", "tdd", "--agent", spec, "--json")
    for phase in ("design", "green"):
        assert (done.returncode, json.loads(done.stdout)["phase"]) == (3, phase), done.stderr
        done = project.wfm("approve", "--json")
    now = json.loads(done.stdout)
    assert (now["status"], now["results"]["measured_coverage"]) == ("completed", 100), done.stderr
    assert now["usage"]["input_tokens"] > 0
    assert any("cannot import name 'total'" in chat.prompt for chat in model.requests)
    assert project.snapshot() == before
    project.git("switch", "-q", now["branch"])
    assert not (project.root / "stray.py").exists()
    assert b"2 passed" in project.run("sh", "-c", PYTEST).stdout


def test_codex_drives_a_run_from_inside_its_sandbox(programs, model, project):
    flow = """
    phases:
      - {id: red, gates: [fails: "{{ commands.test }}"]}
      - {id: green, gates: [passes: "{{ commands.test }}"]}
    """
    assert project.write({"shop.py": ""}).wfm("init", "--test", PYTEST).returncode == 0
    define(project, flow)
    model.script = [
        Shell("touch .git/probe; echo probed: $?"),
        Shell("wfm start flow 'Add totals'"),
        Write("tests/test_total.py", TEST),
        Shell("wfm submit"),
        Shell("wfm submit 'All pass'"),
        Write("shop.py", CODE),
        Shell("wfm submit 'Now they do'"),
        "Done.",
    ]
    done = programs.run("codex", project, "Add totals, with wfm")
    said = model.requests[-1].results
    assert "probed: 1" in said[0], done.stderr
    assert "refused:" in said[4]
    assert "completed" in said[6]
    assert json.loads(project.wfm("status", "--json").stdout)["status"] == "completed"
