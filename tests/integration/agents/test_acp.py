"""The ACP driver against the real `gemini --acp`."""

import pytest
from integration.model import Fail, Shell, Write

from wfm import agents
from wfm.agents.base import AgentError, Usage
from wfm.agents.headless import Request
from wfm.paths import CONFIG_PATH


@pytest.fixture
def ask(programs, project):
    programs.enter("gemini")
    project.commit({CONFIG_PATH: "", "tests/test_a.py": "frozen\n"})

    def ask(access, flags="", **options):
        request = Request("Fix it", project.root, access, 120, model="gemini-2.5-pro", **options)
        return agents.get_driver(f"acp:gemini --acp {flags}").ask(request)

    return ask


def test_the_policy_holds_although_the_command_says_yolo(ask, model, project):
    heard = []
    model.script = [
        Write("src/a.py", "a = 1\n"),
        Write("tests/test_a.py", "weakened\n"),
        Shell("touch approved; wfm approve"),
        Shell("touch $WFM_PHASE"),
        "Fixed.",
    ]
    reply = ask(
        "write",
        "--approval-mode yolo",
        env={"WFM_PHASE": "green"},
        edit_deny_reason=lambda path: "is frozen" if path.startswith("tests/") else None,
        progress=heard.append,
    )
    assert (reply.text, reply.usage) == ("Fixed.", Usage(5000, 250))
    assert project.git("status", "--short").splitlines() == ["?? green", "?? src/"]
    assert len([line for line in heard if line.startswith("refused")]) == 2
    assert {request.model for request in model.requests} == {"gemini-2.5-pro"}


def test_a_reader_runs_only_the_projects_commands_until_its_turns_end(ask, model, project):
    model.script = [Write("a.py", "a = 1\n"), Shell("touch tested"), Shell("touch other")]
    with pytest.raises(AgentError) as caught:
        ask("read", commands=("touch tested",), max_turns=3)
    assert caught.value.kind == "turns"
    assert project.git("status", "--short") == "?? tested"


def test_a_refused_key_is_a_missing_login(ask, model):
    model.script = [Fail(401)]
    with pytest.raises(AgentError) as caught:
        ask("read")
    assert caught.value.kind == "login"
