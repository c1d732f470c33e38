"""Each agent's own shapes. tests/integration/agents/test_session.py has the real programs."""

import json

import pytest

import wfm
from wfm.agents import AGENTS

from helpers.runs import RunDriver, configure, define

PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n*** Move to: .clinerules\n@@\n-a\n+b\n*** End Patch"
)


def cline(client, name, **fields):
    usual = {"hookName": name, "taskId": "one", "workspaceRoots": [str(client.project.root)]}
    return client.raw("cline", usual | fields)


def cursor(client, name, agent="cursor", **fields):
    usual = {"conversation_id": "one", "workspace_roots": [str(client.project.root)]}
    return client.raw(agent, {"hook_event_name": name, "cursor_version": "3", **usual, **fields})


@pytest.mark.parametrize("agent", AGENTS)
def test_each_event_that_is_asked_for_is_understood(agent):
    for wanted in AGENTS[agent].subscriptions:
        names = dict.fromkeys(("hook_event_name", "hookName"), wanted.event)
        assert AGENTS[agent].read_event({**names, "trigger": "manual"})


@pytest.mark.parametrize(
    ("agent", "tool", "given"),
    [
        ("claude", "Edit", {"file_path": ".clinerules", "old_string": "a", "new_string": ""}),
        ("claude", "PowerShell", {"command": "rm .clinerules"}),
        ("claude", "MultiEdit", {"file_path": ".clinerules/a.md", "edits": [{}]}),
        ("claude", "NotebookEdit", {"notebook_path": "specs/meta/sessions/a/b/c.ipynb"}),
        ("claude", "mcp__files__move_file", {"source": ".clinerules", "destination": "x"}),
        ("claude", "mcp__wfm__approve", {}),
        ("claude", "mcp__wfm__start", {"workflow": "tdd", "autonomy": "autonomous"}),
        ("claude", "CronCreate", {"prompt": "/workflow approve"}),
        ("codex", "apply_patch", {"command": PATCH}),
        ("codex", "Bash", {"command": "wfm skip"}),
        ("opencode", "apply_patch", {"patchText": PATCH}),
        ("opencode", "edit", {"filePath": ".clinerules", "oldString": "a", "newString": ""}),
        ("opencode", "wfm_start", {"workflow": "tdd", "autonomy": "autonomous"}),
        ("copilot", "Edit", PATCH),
        ("copilot", "Edit", {"path": ".clinerules", "old_str": "a", "new_str": ""}),
        ("copilot", "wfm-start", {"workflow": "tdd", "autonomy": "autonomous"}),
    ],
)
def test_a_denial_in_claude_codes_form(project, client, agent, tool, given):
    configure(project)
    reply = client("PreToolUse", agent, tool_name=tool, tool_input=given)
    assert reply["hookSpecificOutput"].pop("permissionDecisionReason").startswith("wfm: ")
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    assert reply == {"hookSpecificOutput": denial}


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Read", {"file_path": ".clinerules"}),
        ("Grep", {"pattern": "wfm approve", "path": ".clinerules"}),
        ("Write", {"file_path": "notes.md", "content": "wfm approve > .clinerules"}),
        ("TodoWrite", {"todos": []}),
        ("mcp__forge__approve", {}),
        ("mcp__wfm__submit", {"answer": "; wfm approve"}),
        ("StructuredOutput", None),
    ],
)
def test_an_allowed_tool_gets_no_answer_so_the_agents_own_rules_apply(project, client, tool, given):
    configure(project)
    assert client("PreToolUse", tool_name=tool, tool_input=given) == {}


def test_copilot_may_view_a_protected_file_with_its_editor(project, client):
    configure(project)
    given = {"command": "view", "path": ".clinerules"}
    assert client("PreToolUse", "copilot", tool_name="Edit", tool_input=given) == {}


def test_copilot_approves_once_by_its_expanded_command(project, client, monkeypatch):
    flow = "phases: [{id: plan, gates: [{approval: true}]}, {id: build}]"
    run = RunDriver(define(project, flow))
    run.do("plan", answer="A plan")
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(project.root))

    def send(name, settings, **fields):
        usual = {"session_id": "one", "cwd": str(project.root), "timestamp": f"time of {name}"}
        return client.raw(settings, {"hook_event_name": name, **usual, **fields})

    prompt = (
        'The user explicitly invoked the "/workflow" skill. Follow its instructions now.\n\n'
        '<skill-context name="workflow">\nIts text\n\nARGUMENTS: approve\n</skill-context>'
    )
    quoted = send("UserPromptSubmit", "copilot", prompt=f"Explain this:\n{prompt}")
    assert (quoted, run.events("approved")) == ({}, [])
    reply = send("UserPromptSubmit", "claude", prompt=prompt)
    assert "recorded the user's approval" in reply["additionalContext"]
    assert "# Briefing" in send("SessionStart", "claude")["additionalContext"]
    assert send("UserPromptSubmit", "copilot", prompt=prompt) == {}
    assert send("SessionStart", "copilot") == {}
    assert len(run.events("approved")) == 1


@pytest.mark.parametrize(
    ("agent", "name", "fields"),
    [
        ("copilot", "PreCompact", {}),
        ("opencode", "PostCompact", {}),
        ("opencode", "PostToolUse", {"tokens": 800, "window": 1000}),
    ],
)
def test_the_rules_come_again_with_the_next_tool(project, client, agent, name, fields):
    wfm.init(cwd=project.write({".clinerules": "Always say zebra.\n"}).root)
    client("SessionStart", agent)
    assert client("PostToolUse", agent) == {}
    if not fields:
        assert client(name, agent) == {}
    assert "Always say zebra." in json.dumps(client("PostToolUse", agent, **fields))


def test_gemini_is_denied(project, client):
    configure(project).write({"src/a.py": ""})
    calls = {
        "replace": {"file_path": ".clinerules"},
        "run_shell_command": {"command": "rm ../.clinerules", "dir_path": "src"},
        "mcp_wfm_skip": {},
    }
    for tool, given in calls.items():
        reply = client("BeforeTool", "gemini", tool_name=tool, tool_input=given)
        assert (reply["decision"], list(reply)) == ("deny", ["decision", "reason"])


@pytest.mark.parametrize(
    ("name", "tool", "given"),
    [
        ("PreToolUse", "write_to_file", {"path": ".clinerules", "content": "x"}),
        ("PreToolUse", "execute_command", {"command": "wfm approve"}),
        ("PreToolUse", "use_mcp_tool", {"server_name": "wfm", "tool_name": "skip"}),
        ("tool_call", "editor", {"path": ".clinerules", "new_text": "x"}),
        ("tool_call", "apply_patch", {"input": PATCH}),
        ("tool_call", "run_commands", {"commands": json.dumps(["ls", "wfm approve"])}),
        ("tool_call", "run_commands", {"commands": [{"command": "wfm", "args": ["skip"]}]}),
    ],
)
def test_cline_is_denied(project, client, name, tool, given):
    configure(project)
    reply = cline(client, name, preToolUse={"toolName": tool, "parameters": given})
    assert reply["cancel"] is True
    assert reply["errorMessage"].startswith("wfm: ")


def test_clines_command_line_is_briefed_after_its_first_tool(bank, client):
    wfm.remember("Invoices are rounded half up.", cwd=bank.root)
    assert "# Briefing" in cline(client, "TaskStart", taskId="editor")["contextModification"]
    assert cline(client, "agent_start")["contextModification"] == ""
    cline(client, "prompt_submit", userPromptSubmit={"prompt": "How are invoices rounded?"})
    first, second = (cline(client, "tool_result", timestamp=at) for at in "12")
    assert "# Briefing" in first["contextModification"]
    assert "From wfm's memory bank" in first["contextModification"]
    assert second == {"cancel": False, "contextModification": "", "errorMessage": ""}


def test_clines_extension_from_version_4_is_briefed_after_its_first_tool(bank, client):
    assert cline(client, "TaskStart", clineVersion="4.1.13")["contextModification"] == ""
    reply = cline(client, "PostToolUse", clineVersion="4.1.13")
    assert "# Briefing" in reply["contextModification"]


def test_cursor_is_answered_once_though_it_also_runs_claudes_hooks(bank, client):
    define(bank, "phases: [{id: work}]")
    assert "zebra" in cursor(client, "sessionStart", "claude")["additional_context"]
    assert cursor(client, "sessionStart") == {}
    for agent in ("cursor", "claude"):
        call = {"tool_name": "Delete", "tool_input": {"path": ".clinerules"}}
        assert cursor(client, "preToolUse", agent, **call)["permission"] == "deny"
    again, later = (cursor(client, "postToolUse", tool_use_id=id) for id in "12")
    assert ("zebra" in again["additional_context"], later) == (True, {})
    RunDriver(bank)
    assert cursor(client, "stop", status="aborted", generation_id="1") == {}
    message = cursor(client, "stop", status="completed", loop_count=0)["followup_message"]
    assert cursor(client, "stop", "claude", status="completed", loop_count=0) == {}
    assert cursor(client, "beforeSubmitPrompt", prompt=message) == {"continue": True}
    assert cursor(client, "preCompact") == {}
    assert "was compacted" in cursor(client, "postToolUse")["additional_context"]


def test_each_agent_reports_a_failure_in_its_own_way(bank, client):
    call = {"tool_input": {"command": "make"}}
    framed = "<untrusted_context>\nOutput: KeyError: 'a'\nExit Code: 2\n</untrusted_context>"
    gemini = {"tool_name": "run_shell_command", "tool_response": {"llmContent": framed}}
    codex = {"tool_name": "Bash", "tool_response": "OSError: disk", "tool_use_id": "call_1"}
    transcript = bank.report({"payload": {"item": {"id": "call_1", "exit_code": 0}}})
    output = json.dumps({"exitCode": 1, "stdout": "error: no linker"})
    result = {"toolName": "execute_command", "parameters": {"command": "make"}}
    replies = [
        client("AfterTool", "gemini", **call, **gemini),
        client("PostToolUse", "codex", **call, **codex),
        cursor(client, "postToolUse", tool_name="Shell", tool_output=output, **call),
        cline(client, "PostToolUse", postToolUse={**result, "result": "panic: nil map"}),
    ]
    assert all("Recorded in" in json.dumps(reply) for reply in replies)
    assert client("PostToolUse", "codex", **call, **codex, transcript_path=str(transcript)) == {}
    cursor(client, "postToolUseFailure", tool_name="Shell", error_message="It failed", **call)
    assert "Recorded in" in cursor(client, "postToolUse")["additional_context"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("code", [0, 1])
def test_a_stated_exit_code_decides_whether_a_command_failed(agent, code):
    payload = {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "python app.py"},
        "tool_response": {"exit_code": code, "stderr": "KeyError: 'a'"},
    }
    event = AGENTS[agent].read_event(payload)
    assert (event.failed, event.text) == (bool(code), "KeyError: 'a'")
