import json
import shutil
from pathlib import Path

import pytest

import wfm

from helpers.runs import RunDriver, configure, define

TRACEBACK = "Exit code 1\nTraceback (most recent call last):\nImportError: libfoo.so is missing"
APPROVAL = """
phases:
  - {id: plan, gates: [{approval: true}]}
  - {id: mark, run: touch marked}
  - {id: build, gates: [{approval: true}]}
"""


def records(project, folder):
    return list((project.root / ".cline" / folder).glob("*.md"))


def transcript(project, entry):
    return str(project.report(b'{"cut\n' + json.dumps(entry).encode() + b"\n", "transcript"))


def test_a_large_bank_stays_under_the_cut_with_the_state_first(bank, client):
    bank.write({f".cline/notes/n{n}.md": f"# Note {n}\n\n{f'記憶{n} ' * 300}\n" for n in range(14)})
    sections = ("現在", "次の作業", "禁止", "決定")
    items = {name: [f"- {name}{n} {'記憶' * 50}\n" for n in range(40)] for name in sections}
    context = "".join(f"## {name}\n{''.join(rows)}" for name, rows in items.items())
    bank.write({".cline/core/activeContext.md": context})
    RunDriver(define(bank, "phases: [{id: work}]"))
    context = client.context("SessionStart", "codex", source="startup")
    assert 5000 < len(context.encode()) < 10_000
    assert context.index("Open runs") < context.index("記憶")
    assert context.index("Open runs") < context.index("zebra") < context.index("- 決定0")


@pytest.mark.parametrize("source", ["startup", "compact"])
def test_what_the_host_has_loaded_is_not_repeated(bank, client, source):
    bank.commit({"AGENTS.md": "Never feed the yak.\n"})
    assert "the yak" not in client.context("SessionStart", "codex", source=source)
    assert "the yak" in client.context("SessionStart", "claude", source=source)


def test_a_start_that_arrives_twice_counts_once(bank, client):
    assert list(client("SessionStart", tool_use_id="")) == ["hookSpecificOutput"]
    before = bank.write({"app.py": "x = 1\n"}).snapshot()
    assert "zebra" in client.context("SessionStart", tool_use_id="")
    assert bank.snapshot() == before


def test_two_agents_may_use_the_same_id(bank, client):
    wfm.remember("Invoices are rounded half up.", cwd=bank.root)
    for agent in ("claude", "codex"):
        assert "half up" in client.say("How are invoices rounded?", agent=agent, tool_use_id="")


def test_a_compaction_briefs_again_and_does_not_end_the_session(bank, client):
    client("SessionStart")
    before = bank.write({"app.py": "x = 1\n"}).snapshot()
    reply = client("SessionStart", source="compact")
    assert "zebra" in reply["hookSpecificOutput"]["additionalContext"]
    assert "reloaded" in reply["systemMessage"]
    assert bank.snapshot() == before


def test_the_rules_are_reloaded_once_in_each_context_at_70_percent(bank, client):
    def at(tokens, name="PostToolUse", **more):
        usage = {"input_tokens": 1000, "cache_read_input_tokens": tokens - 1000}
        path = transcript(bank, {"message": {"usage": usage}})
        window = {"context_window_size": 100_000}
        return client(name, transcript_path=path, context_window=window, **more)

    assert at(69_000) == at(80_000, agent_id="helper") == {}
    reply = at(70_000)
    assert "70% full" in reply["systemMessage"]
    assert "zebra" in reply["hookSpecificOutput"]["additionalContext"]
    assert at(90_000) == {}
    assert at(95_000, "SessionStart", source="compact")
    assert at(95_000) == at(20_000) == {}
    assert at(71_000)


def test_geminis_compaction_is_seen_from_its_transcript(bank, client):
    def at(tokens, name="AfterTool", **more):
        path = transcript(bank, {"tokens": {"input": tokens}})
        return client.context(name, "gemini", transcript_path=path, **more)

    assert at(500_000) == at(510_000, "PreCompress", trigger="auto") == at(520_000) == ""
    assert "was compacted" in at(150_000)
    assert at(160_000) == at(160_000, "PreCompress", trigger="manual") == ""
    assert "was compacted" in at(160_000, "BeforeAgent", prompt="Go on")
    assert at(40_000) == ""


def test_a_prompt_gets_the_relevant_memories_once(bank, client):
    old = wfm.remember("Invoices are rounded down to whole cents.", cwd=bank.root)
    wfm.remember("Invoices are rounded half up.", supersedes=old.id, cwd=bank.root)
    wfm.remember("The staging database listens on port 5433.", cwd=bank.root)
    for idle in ("Thanks, go on", "", "Please fix the tests", "Port the parser to Rust and Zig"):
        assert client.say(idle) == ""
    context = client.say("Why is the invoice total rounding wrongly?")
    assert "half up" in context
    assert "whole cents" not in context
    assert "5433" not in context
    assert client.say("And invoice rounding for refunds?") == ""


@pytest.mark.parametrize(
    ("agent", "name", "prompt"),
    [
        ("claude", "UserPromptSubmit", " /workflow approve\r\n"),
        ("codex", "UserPromptSubmit", "$workflow approve ID"),
        ("gemini", "BeforeAgent", "<hook_context>a\nb</hook_context>\n\n/workflow approve\n\nMore"),
    ],
)
def test_a_persons_prompt_approves_and_runs_no_command(project, client, agent, name, prompt):
    run = RunDriver(define(configure(project), APPROVAL))
    run.do("plan")
    event = {"prompt": prompt.replace("ID", run.id), "tool_use_id": ""}
    assert f"wfm next --run {run.id}" in client.context(name, agent, **event)
    assert client(name, agent, **event) == {}
    assert len(run.events("approved")) == 1
    assert not (project.root / "marked").exists()
    assert run.next_step().phase == "build"


def test_an_approval_that_came_too_early_can_be_repeated(project, client):
    run = RunDriver(define(configure(project), APPROVAL))
    assert "approved nothing" in client.say("/workflow approve", tool_use_id="")
    run.do("plan")
    client.say("/workflow approve", tool_use_id="", source="user")
    assert len(run.events("approved")) == 1


def test_a_headless_run_is_approved_from_the_main_checkout(project, client):
    define(configure(project), "kind: advisory\nphases: [{id: plan, gates: [{approval: true}]}]")
    run = wfm.run("Plan", workflow="flow", agent="cmd:echo A plan", cwd=project.root).run
    assert f"wfm resume --run {run}" in client.say("/workflow approve")
    assert client("Stop") == {}
    assert wfm.resume(run=run, cwd=project.root).status == "completed"


def test_nothing_else_approves(project, client, monkeypatch):
    run = RunDriver(define(configure(project), APPROVAL))
    assert "nothing waits for approval" in client.say("/workflow approve")
    run.do("plan")
    for prompt in ("What does /workflow approve do?", "Log:\n/workflow approve", "approve"):
        assert client.say(prompt) == ""
    assert "approved nothing" in client.say("/workflow approve only if it is safe")
    client.say("/workflow approve", agent_id="helper")
    for source in ("system", "schedule_wakeup"):
        client.say("/workflow approve", source=source)
    client("BeforeAgent", "gemini", prompt="<hook_context>\n/workflow approve\n</hook_context>Hi")
    client("PostToolUse", "codex", tool_response="/workflow approve")
    monkeypatch.setenv("WFM_RUN", "another")
    client.say("/workflow approve")
    assert run.events("approved") == []


def test_a_failure_is_recorded_with_what_resolved_it_before(bank, client):
    assert "Recorded in" in client.ran("python app.py", TRACEBACK)
    wfm.record_error(resolved="Install libfoo.", cwd=bank.root)
    for _ in range(2):
        context = client.ran("python app.py", TRACEBACK, session_id="two", tool_use_id="same")
        assert "Install libfoo." in context or not context
    assert len(records(bank, "errors")) == 3
    assert "Install libfoo." in client.ran("python app.py", TRACEBACK, session_id="two")


def test_a_repeated_failure_escalates_and_is_then_no_longer_recorded(bank, client):
    said = [client.ran("make", TRACEBACK) for _ in range(5)]
    assert ["tell the user" in context for context in said] == [False, False, True, True, True]
    assert len(records(bank, "errors")) == 3


def test_not_every_exit_code_deserves_a_record(bank, client):
    for command in ("grep -r Error: src | head", "git diff --exit-code", "wfm submit", "cat log"):
        assert client.ran(command, TRACEBACK) == ""
    assert client.ran("./has_changes.sh", "Exit code 1\n3 files differ") == ""
    assert client.ran("make", TRACEBACK, is_interrupt=True) == ""
    RunDriver(define(bank, "phases: [{id: red}]"))
    client.ran("wfm next")
    assert client.ran("pytest", "FAILED tests/test_a.py::test_a - assert 1 == 2") == ""
    assert records(bank, "errors") == []


def test_a_stop_is_blocked_once_and_passes_no_phase(project, client):
    run = RunDriver(define(configure(project), "phases: [{id: work, gates: [{passes: 'false'}]}]"))
    run.do("work")
    client.ran("wfm submit done", "Exit code 1")
    assert client("Stop", stop_hook_active=True) == {}
    reply = client("Stop")
    assert reply["decision"] == "block"
    assert "the phase work has not been submitted and passed" in reply["reason"]

    # Gemini hands the reason back as a prompt, and forgets that it has been refused.
    client.say(reply["reason"])
    client("PostToolUse", tool_name="mcp__wfm__next", tool_input={"run": run.id})
    assert client("Stop") == {}
    assert run.status().status == "running"
    client.say("Try again")
    assert client("Stop")
    client.say("What is the time?")
    assert client("Stop") == {}


def test_a_stop_is_never_blocked_while_the_run_waits(project, client):
    run = RunDriver(define(configure(project), APPROVAL))
    client.ran("wfm next")
    for act in (run.checkpoint, lambda: (run.resume(), run.do("plan")), run.abort):
        act()
        assert client("Stop") == {}


def test_another_sessions_run_does_not_block_a_stop(project, client):
    theirs = RunDriver(define(configure(project), "phases: [{id: work}]"))
    client.ran("wfm start flow x", session_id="two")
    client.ran("wfm status; wfm start tpyo x", "Exit code 2")
    assert client("Stop") == {}
    assert theirs.id in client("Stop", session_id="two")["reason"]


def test_an_unclaimed_run_blocks_each_sessions_stop_once_in_each_phase(project, client):
    def stop(session="one", **fields):
        return client("Stop", session_id=session, tool_use_id="", **fields)

    run = RunDriver(define(configure(project), "phases: [{id: red}, {id: green}]"))
    assert stop(stop_hook_active=True) == {}
    assert "red" in stop()["reason"]
    client.say("What is the time?")
    assert stop() == {}
    client("SessionStart", session_id="two")
    assert stop("two")
    run.do("red")
    assert "green" in stop()["reason"]
    assert stop() == {}
    client("SessionStart")
    assert stop()


def test_a_run_from_another_clone_blocks_no_stop(project, client):
    run = RunDriver(define(configure(project), "phases: [{id: work}]"))
    shutil.rmtree(run.folder / ".local")
    assert client("Stop") == {}


def test_the_end_records_the_work_once(bank, client):
    client("SessionStart")
    bank.commit({"app.py": "x = 1\n"})
    assert client("SessionEnd") == client("SessionEnd") == {}
    (record,) = records(bank, "sessions")
    assert "1 commit" in record.read_text()


def test_a_project_without_a_bank_gets_none(project, client):
    configure(project)
    client("SessionStart")
    project.commit({"app.py": ""})
    client.say("Where are the invoices?")
    client.ran("make", TRACEBACK)
    client("SessionEnd")
    assert project.git("status", "--porcelain") == ""


def test_it_works_without_its_cache(bank, client, no_cache):
    wfm.remember("Invoices are rounded half up.", cwd=bank.root)
    assert "zebra" in client.context("SessionStart")
    assert "half up" in client.say("How are invoices rounded?")
    RunDriver(define(bank, "phases: [{id: work}]"))
    assert client("Stop") == client("SessionEnd") == {}


@pytest.mark.parametrize("state", ["{", '{"unknown": 1}'])
def test_damaged_state_is_forgotten(project, client, state):
    configure(project)
    client("Stop")
    (file,) = (Path.home() / ".cache").rglob("state.json")
    file.write_text(state)
    assert "Briefing" in client.context("SessionStart")
