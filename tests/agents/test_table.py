import pytest

from wfm import agents
from wfm.agents.base import AgentError
from wfm.errors import InputError


@pytest.mark.parametrize("spec", ["claude", "codex", "gemini", "cmd:echo a:b", "acp:gemini --acp"])
def test_an_agent_keeps_the_name_that_it_was_given(spec):
    assert agents.get_driver(spec).name == spec


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("cluade", '"claude"'),
        ("claude-code", '"claude"'),
        ("gemini:pro", '"gemini"'),
        ("cdm:./agent.sh", '"cmd:COMMAND"'),
        ("cmd: ", '"cmd:COMMAND"'),
        ("acp", '"acp:COMMAND"'),
        ("", "choose from claude"),
    ],
)
def test_an_unknown_agent_gets_the_nearest_name(spec, hint):
    with pytest.raises(InputError) as raised:
        agents.get_driver(spec)
    assert hint in raised.value.hint


@pytest.mark.parametrize(
    ("spec", "hint"),
    [("codex", "@openai/codex"), ("acp:gemini --acp", "@google"), ("cmd:/no/such -x", "PATH")],
)
def test_a_missing_program_is_reported_early(spec, hint, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(AgentError) as raised:
        agents.require_driver(spec)
    assert raised.value.kind == "missing"
    assert hint in raised.value.hint


@pytest.mark.parametrize(
    "command", ["cat", "./later.sh", "A=1 x", "cd a && b", "$X", "(a)", "'a b'"]
)
def test_a_command_that_needs_a_shell_to_resolve_is_accepted(command):
    assert agents.require_driver(f"cmd:{command}").name == f"cmd:{command}"
