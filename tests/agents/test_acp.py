import json
import shlex
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from wfm import agents
from wfm.agents.base import AgentError, Usage
from wfm.agents.headless import Request

from helpers.projects import is_running, wait_until

PROGRAM = shlex.join([sys.executable, str(Path(__file__).with_name("acp_agent.py"))])
TOKENS = {"_meta": {"quota": {"token_count": {"input_tokens": 140, "output_tokens": 5}}}}
LIST = {"title": "ls", "kind": "execute"}


@pytest.fixture
def ask(project):
    def ask(*moves, command=PROGRAM, **options):
        request = Request(json.dumps(moves), project.root, "write", **{"timeout": 60} | options)
        return agents.get_driver(f"acp:{command}").ask(request)

    return ask


def failing(ask, *moves, **options):
    with pytest.raises(AgentError) as caught:
        ask(*moves, **options)
    return caught.value


def survivors(project):
    return list(filter(is_running, (project.root / "pids").read_text().split()))


def replies(*results):
    """A command that answers each request in turn. It starts much sooner than Python does."""
    lines = (
        json.dumps({"jsonrpc": "2.0", "id": id, **result}) for id, result in enumerate(results)
    )
    return "".join(f"read -r _; echo {shlex.quote(line)}; " for line in lines) + "read -r _"


OPENING = ({"result": {"protocolVersion": 1}}, {"result": {"sessionId": "s"}})


def test_a_session_from_its_settings_to_its_last_message(ask, project, capfd):
    heard, unknown = [], {"sessionId": "s", "update": {"sessionUpdate": "novelty"}}
    novelty = json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": unknown})
    reply = ask(
        ["spawn"],
        ["write", 1, f"A banner\n[1]\n{novelty}\n"],
        ["say", "I shall look."],
        ["use", LIST],
        ["use", {"title": "Edit", "kind": "edit", "locations": [{"path": "/elsewhere"}]}],
        ["use", LIST, ["allow_always", "reject_once"]],
        ["use", LIST, ["allow_always", "reject_always"]],
        ["tell"],
        ["say", " " * 200_000],
        ["spend", 0.25],
        ["end", TOKENS],
        model="large",
        env={"WFM_PHASE": "plan"},
        progress=heard.append,
    )
    assert json.loads(reply.text) == {
        "mode": "default",
        "model": "large",
        "cwd": str(project.root),
        "phase": "plan",
        "outcomes": ["allow_once", "reject_once", "reject_once", "cancelled"],
    }
    assert reply.usage == Usage(140, 5, 0.25)
    assert heard[:3] == ["ls", "Edit", "refused Edit: /elsewhere is outside the work tree"]
    assert survivors(project) == []
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("access", "mode"), [("read", "read-only"), ("write", "agent")])
def test_config_options_set_the_mode_and_the_model(project, access, mode):
    request = Request(json.dumps([["tell"]]), project.root, access, 60, model="large")
    state = json.loads(agents.get_driver(f"acp:{PROGRAM} options").ask(request).text)
    assert (state["mode"], state["model"], state.get("provider")) == (mode, "large", None)


def test_stop_ends_an_unresponsive_agent_and_its_children_but_no_other_agent(ask, project):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        stopped = pool.submit(failing, ask, ["spawn"], ["hang"], stop=stop)
        neighbour = pool.submit(ask, ["say", "Hel"], ["say", "lo"])
        wait_until((project.root / "pids").exists)
        stop.set()
    assert (stopped.result().kind, neighbour.result().text) == ("stopped", "Hello")
    assert survivors(project) == []


def test_ctrl_c_leaves_nothing(ask, project, request):
    def interrupt(message):
        signal.raise_signal(signal.SIGINT)

    # A suite that was started in the background has inherited an ignored SIGINT.
    request.addfinalizer(
        partial(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
    )
    with pytest.raises(KeyboardInterrupt):
        ask(["spawn"], ["use", LIST], ["hang"], progress=interrupt)
    assert survivors(project) == []


@pytest.mark.parametrize(
    "extra",
    [
        {"usage": {"inputTokens": 100, "outputTokens": 5, "totalTokens": 105}},
        {"usage": "plenty"},
        {"_meta": {"quota": {"token_count": {"input_tokens": "many", "output_tokens": 5}}}},
        {"_meta": {"quota": None}},
    ],
)
def test_unstable_fields_and_unknown_metadata_are_ignored(ask, extra):
    ending = {"stopReason": "end_turn"} | extra
    assert ask(command=replies(*OPENING, {"result": ending})).usage == Usage()


def test_the_limit_of_turns_holds_even_if_the_agent_then_ends_well(ask):
    assert failing(ask, *[["use", LIST]] * 3, max_turns=2).kind == "turns"


def test_an_agent_that_costs_too_much_is_cancelled_and_its_usage_is_kept(ask):
    error = failing(ask, ["spend", 2], ["wait"], ["end", TOKENS], max_cost=1)
    assert (error.kind, error.usage) == ("cost", Usage(140, 5, 2))


def test_a_crash_keeps_the_last_output_and_leaves_no_process(ask, project):
    error = failing(ask, ["spawn"], ["write", 2, "Authenticated.\nOut of memory"], ["die"])
    assert (error.kind, survivors(project)) == ("crash", [])
    assert "code 3" in error.message
    assert error.detail.endswith("Out of memory")


def test_a_missing_login_and_an_unknown_model(ask):
    assert failing(ask, command=f"{PROGRAM} logged-out").kind == "login"
    assert 'the model "huge"' in failing(ask, model="huge").message


def test_an_agent_with_no_choice_of_model_says_so(ask):
    heard, ending = [], {"result": {"stopReason": "end_turn"}}
    reply = ask(command=replies(*OPENING, ending), model="large", progress=heard.append)
    assert (reply.text, reply.usage) == ("", Usage())
    assert heard == ["it offers no choice of model, so large is not used"]


@pytest.mark.parametrize(
    ("ending", "kind", "said"),
    [
        ({"error": {"code": 429, "message": "Later"}}, "rate_limit", "Later"),
        ({"error": {"code": -32603, "message": "", "data": "Usage limit"}}, "rate_limit", "limit"),
        ({"error": {"code": 400, "message": "API key not valid"}}, "login", "not valid"),
        ({"error": {"code": 500, "message": "Broken"}}, "crash", "Broken"),
        ({"error": "Broken"}, "crash", "Broken"),
        ({"result": {"stopReason": "max_turn_requests"}}, "turns", "turns"),
        ({"result": {"stopReason": "refusal"}}, "crash", "refused"),
        ({"result": None}, "crash", "broke the protocol"),
    ],
)
def test_each_way_a_session_fails_has_its_error_kind(ask, ending, kind, said):
    error = failing(ask, command=replies(*OPENING, ending))
    assert (error.kind, said in error.message) == (kind, True)


@pytest.mark.parametrize(
    ("command", "timeout", "kind", "said"),
    [
        ("no-such-agent --acp", 60, "missing", "could not be started"),
        ("echo Usage: agent", 60, "crash", "other than ACP, and exited with code 0"),
        ("echo Please log in >&2; exit 1", 60, "login", "code 1"),
        ("yes garbage garbage garbage garbage", 60, "crash", "more than wfm can take"),
        ("cat /dev/zero", 60, "crash", "more than wfm can take"),
        (replies({"result": {"protocolVersion": 9}}), 60, "crash", "version 9"),
        ("echo Welcome; sleep 300", 2, "crash", "other than ACP"),
        ("sleep 300", 0.1, "hang", "did not answer"),
        (f"{replies(*OPENING)}; sleep 300", 2, "hang", "did not finish"),
    ],
)
def test_each_bad_program_has_its_error_kind(ask, command, timeout, kind, said):
    error = failing(ask, command=command, timeout=timeout)
    assert (error.kind, said in error.message) == (kind, True), error.message
