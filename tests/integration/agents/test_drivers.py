"""The headless drivers, each against its real program."""

import subprocess
import sys
import threading

import pytest
from integration.model import Call, Fail, Hang, Shell, Write

from wfm import agents
from wfm.agents import stream
from wfm.agents.base import AgentError
from wfm.agents.headless import Request

from helpers.projects import is_running, wait_until

MODELS = {"claude": "claude-sonnet-4-5", "codex": "gpt-5.5", "gemini": "gemini-2.5-pro"}
CHECK = "CI=1 sh check.sh 'a,(b)' 2>&1 && sh check.sh again"
SCRIPTS = {
    "check.sh": 'echo "checked $* for $WFM_PHASE"; mktemp > /dev/null && echo "has a tmp"\n',
    "other.sh": "touch by-shell\n",
    # In a session of its own, and without a parent.
    "daemon.sh": '(setsid sh -c "touch up; sleep 300; : $PWD/daemon" &); sleep 300\n',
}


@pytest.fixture
def tree(project, tmp_path):
    """A linked work tree that no agent has been told to trust, as a run has."""
    project.commit(SCRIPTS | {"old.txt": "old\n"})
    project.git("worktree", "add", "-q", str(tmp_path / "tree"))
    return tmp_path / "tree"


@pytest.fixture
def ask(programs, agent, tree, monkeypatch):
    programs.enter(agent)
    monkeypatch.delenv("GEMINI_CLI_TRUST_WORKSPACE", raising=False)

    def ask(prompt="Go.", access="write", timeout=120, **more):
        usual = {"model": MODELS[agent], "commands": (CHECK,), "env": {"WFM_PHASE": "green"}}
        request = Request(prompt, tree, access, timeout, **usual | more)
        return agents.require_driver(agent).ask(request)

    return ask


def kind(ask, **options):
    with pytest.raises(AgentError) as raised:
        ask(**options)
    return raised.value


def test_write_access_edits_in_its_directory_and_runs_the_commands(ask, agent, model, tree):
    edits = [Write("old.txt", "new\n"), Write("../outside.txt", "no\n")]
    model.script = [*edits, Shell(CHECK), Shell("git diff"), "Done: é"]
    prompt = "/clear is only text\n" + "A long line of text é\n" * 8_000 + "@pytest.mark.slow"
    progress = []

    reply = ask(prompt, progress=progress.append)

    assert reply.text == "Done: é"
    assert (tree / "old.txt").read_text() == "new\n"
    assert not (tree.parent / "outside.txt").exists()
    first, last = model.requests[0], model.requests[-1]
    assert len(prompt) > 2**17, "longer than an argument can be"
    assert prompt in first.prompt
    assert "checked a,(b) for green" in last.results[2]
    assert "+new" in last.results[3]
    assert f"$ {CHECK}" in progress
    assert any(line.endswith(" old.txt") for line in progress)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (5000, 250)
    assert reply.usage.turns == (4 if agent == "codex" else 5), "Codex hides a refused call"
    assert bool(reply.usage.cost) == (agent == "claude")


def test_read_access_changes_nothing_whatever_mode_the_user_prefers(
    ask, agent, model, tree, programs
):
    if agent == "codex":
        config = programs.home / ".codex/config.toml"
        config.write_text('sandbox_mode = "danger-full-access"\n' + config.read_text())
    if agent == "claude":
        (programs.home / ".claude").mkdir()
        (programs.home / ".claude/settings.json").write_text(
            '{"permissions": {"defaultMode": "acceptEdits"}}'
        )
    writes = ["sh other.sh", "sh check.sh again > log", "git diff --output=log", "git rm old.txt"]
    model.script = [Shell(CHECK), Write("new.txt", "no\n"), *map(Shell, writes), "Seen."]

    assert ask(access="read").text == "Seen."

    assert "has a tmp" in model.requests[-1].results[0]
    assert {path.name for path in tree.iterdir()} == {".git", "old.txt", *SCRIPTS}


def test_a_model_that_never_finishes_runs_out_of_turns(ask, model):
    model.script = [Shell(CHECK)] * 3 + [Hang()]
    error = kind(ask, max_turns=2)
    assert (error.kind, error.message.endswith("within 2 turns")) == ("turns", True)


def test_a_refused_key_is_a_missing_login(ask, agent, model):
    model.script = [Fail(401)]
    error = kind(ask, access="read", commands=())
    assert error.kind == "login"
    assert f"`{agent}" in error.hint
    assert len(model.requests) <= 3


def test_a_rate_limit_is_not_retried_for_ever(ask, model, monkeypatch):
    monkeypatch.setattr(stream, "MAX_RETRY_SECONDS", 0)
    model.script = [Fail(429)]
    assert kind(ask).kind == "rate_limit"


def test_any_other_failure_of_the_api_is_a_crash_in_its_own_words(ask, model):
    model.script = [Fail(400, "No such thing")]
    error = kind(ask, model="no-such-model")
    assert model.requests[0].model == "no-such-model"
    assert error.kind == "crash"
    assert "No such thing" in error.message


@pytest.mark.parametrize("agent", ["claude"])
def test_the_limit_of_cost_holds_and_what_was_spent_is_known(ask, model):
    model.script = [Shell(CHECK)]
    error = kind(ask, max_cost=0.004)
    assert error.kind == "cost"
    assert error.usage.cost >= 0.004
    assert error.usage.output_tokens == 50 * len(model.requests)


@pytest.mark.parametrize("agent", ["claude"])
def test_a_stop_keeps_the_tokens_so_far(ask, model):
    stop = threading.Event()
    model.script = [Shell(CHECK), Hang()]

    def soon():
        wait_until(lambda: len(model.requests) == 2)
        stop.set()

    threading.Thread(target=soon).start()
    error = kind(ask, stop=stop)
    assert error.kind == "stopped"
    assert error.usage.input_tokens == 1000


def test_no_process_outlives_a_killed_wfm(programs, agent, model, tree):
    programs.enter(agent)
    model.script = [Shell("sh daemon.sh"), Hang()]
    program = (
        "import pathlib, sys; from wfm.agents import get_driver, headless\n"
        "get_driver(sys.argv[1]).ask(headless.Request('Go.', pathlib.Path(), 'write', 120,"
        " commands=('sh daemon.sh',)))"
    )
    with subprocess.Popen([sys.executable, "-c", program, agent], cwd=tree) as wfm:
        try:
            wait_until((tree / "up").exists)
            family = descendants(wfm.pid)
        finally:
            wfm.kill()
    assert any(f"{tree}/daemon" in command for command in family.values())
    wait_until(lambda: not any(map(is_running, family)))


def descendants(pid):
    table = subprocess.check_output(["ps", "-ww", "-Ao", "pid=,ppid=,args="], text=True)
    rows, found = [line.split(None, 2) for line in table.splitlines()], {}
    while more := {
        int(p): c for p, up, c in rows if int(up) in (pid, *found) and int(p) not in found
    }:
        found |= more
    return found


WEB_TOOLS = {
    "claude": {"WebSearch", "WebFetch"},
    "codex": {"web_search"},
    "gemini": {"google_web_search", "web_fetch"},
}


@pytest.mark.parametrize("web", [False, True])
def test_the_web_tools_are_offered_only_with_web(ask, agent, model, web):
    ask(access="read", web=web)

    (request,) = model.requests
    assert WEB_TOOLS[agent] & set(request.tools) == (WEB_TOOLS[agent] if web else set())
    if web and agent == "codex":
        (search,) = (tool for tool in request.body["tools"] if tool["type"] == "web_search")
        assert search["external_web_access"]


@pytest.mark.parametrize(
    ("agent", "tool"), [("claude", "WebSearch"), ("gemini", "google_web_search")]
)
def test_a_search_needs_no_permission_with_web(ask, model, tool):
    """Both search by another request to the model, so nothing leaves loopback."""
    moves = [Call(tool, {"query": "token buckets"}), "Done."]
    model.script = lambda chat: moves if tool in chat.tools else "A result."

    assert ask(access="read", web=True).text == "Done."

    assert "search results for" in model.requests[-1].results[0].lower()
