"""`prove_before_stop`."""

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.proofs import BROKEN, HOLLOW, SHOP, UNTESTED
from helpers.runs import RunDriver, define


@pytest.fixture
def shop(project, client):
    project.commit(SHOP | {CONFIG_PATH: f"{SHOP[CONFIG_PATH]}prove_before_stop: true\n"})
    client("SessionStart")
    return project


def test_a_stop_without_a_proof_is_refused_once_for_each_prompt(shop, client):
    shop.write(UNTESTED)
    assert client("Stop", agent_id="helper") == {}
    reason = client("Stop")["reason"]
    assert "have no proof" in reason
    client.say(reason)  # As Gemini and Cursor do.
    shop.write(HOLLOW)
    assert client("Stop") == {}

    client.say("Go on")
    shop.write(BROKEN)
    client.say("And hurry")
    assert client("Stop")["decision"] == "block"


def test_the_stored_proof_of_this_tree_decides(shop, client):
    wfm.prove(cwd=shop.write(UNTESTED).root)
    assert "Not proved: 1 untested" in client("Stop")["reason"]

    client.say("Again")
    comment = {"shop.py": f"# Prices.\n{SHOP['shop.py']}"}
    wfm.prove(cwd=shop.write(comment).root, sarif="proof.sarif")
    wfm.remember("Prices are in cents.", cwd=shop.root)
    assert client("Stop") == {}

    client.say("Once more")
    shop.write({"more.py": "x = 1\n"})
    assert "have no proof" in client("Stop")["reason"]


def test_a_turn_that_changed_nothing_may_end(shop, client):
    assert client("Stop") == {}
    shop.write(UNTESTED)  # By the user.
    client.say("What does this do?")
    assert client("Stop") == {}
    client.say("Undo it")
    shop.write({"shop.py": SHOP["shop.py"]})
    assert client("Stop") == {}


def test_committed_work_counts_and_no_command_runs(shop, client, tmp_path):
    shop.git("checkout", "-q", "-b", "topic")
    settings = f"commands: {{test: touch {tmp_path}/ran}}\nprove_before_stop: true\n"
    shop.commit({CONFIG_PATH: settings, **UNTESTED})
    assert "have no proof" in client("Stop")["reason"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("line", ["", "prove_before_stop: false", "prove_before_stop: [broken"])
def test_it_is_off_unless_the_settings_turn_it_on(shop, client, line):
    shop.write({CONFIG_PATH: line, **UNTESTED})
    assert client("Stop") == {}


def test_an_open_run_decides_alone(shop, client):
    run = RunDriver(define(shop, "phases: [{id: work, gates: [approval: true]}]"))
    shop.write(UNTESTED)
    assert "the phase work" in client("Stop")["reason"]
    client.say("Go on")
    shop.write(HOLLOW)
    run.do("work")
    assert client("Stop") == {}


@pytest.mark.parametrize(
    ("agent", "event", "key"),
    [
        ("codex", {"hook_event_name": "Stop"}, "reason"),
        ("gemini", {"hook_event_name": "AfterAgent"}, "reason"),
        ("cursor", {"hook_event_name": "stop", "status": "completed"}, "followup_message"),
    ],
)
def test_each_agent_that_can_be_refused_is(shop, client, agent, event, key):
    event = event | {"session_id": "one", "cwd": str(shop.write(UNTESTED).root)}
    assert client.raw(agent, event | {"stop_hook_active": True, "loop_count": 1}) == {}
    assert "`wfm prove`" in client.raw(agent, event)[key]
    assert client.raw(agent, event) == {}
