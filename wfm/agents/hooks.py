"""What every agent's protocol is turned into, and answered from."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from wfm.agents.policy.edits import Change, of_patch

Json = dict[str, Any]
Kind = Literal["start", "compacted", "prompt", "before", "after", "stop", "end"]

NOT_APPROVED = "wfm approved nothing"


class Tool(NamedTuple):
    """One call of a tool. A call of wfm's MCP server is given as the command that it equals."""

    cwd: str = ""
    scripts: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    prompt: str = ""
    """What it sends to another agent, or to this one later."""


class Event(NamedTuple):
    kind: Kind
    name: str
    """The host's own."""
    session: str
    cwd: str
    id: str = ""
    """Tells it from an earlier event with the same content."""
    text: str = ""
    """The prompt, or the tool's output."""
    tool: Tool = Tool()
    failed: bool | None = False
    """`None` if the host does not say."""
    is_forced: bool = False
    """A stop that must not be refused: it follows a refusal, or the person has asked for it."""
    is_heard: bool = True
    """Whether the host passes an answer's context on."""
    is_subagent: bool = False
    is_doubled: bool = False
    """The host is known to send it twice, and to pass both answers on."""


class Answer(NamedTuple):
    context: str = ""
    """For the model."""
    notice: str = ""
    """For the person."""
    refusal: str = ""
    """Why the tool is denied, or the agent must go on."""


class Usage(NamedTuple):
    """How full the context is, in tokens."""

    used: int
    window: int | None
    shrinks_unannounced: bool = False
    """The host compacts it without an event."""


class Host(NamedTuple):
    """An agent's hook protocol."""

    read: Callable[[Json], Event | None]
    """Gives `None` for an event that wfm does not want."""
    write: Callable[[Event, Answer], Json]
    usage: Callable[[Json], Usage | None]


# MERGED events.agents.hosts.tools: What a tool call is about to do. The agents' tools differ in
# name, but hardly in shape.


# pathlib is slow to import.
# ruff: noqa: PTH111, PTH118


_SHELLS = {"bash", "powershell", "monitor", "shell"}
_SHELLS |= {"run_shell_command", "execute_command", "run_commands"}
_EDITORS = r"write|edit|replace|insert|delete|move|create_file|new_rule"
_PATHS = ("file_path", "path", "notebook_path", "absolutePath", "source", "destination")


def read_tool_call(name: str, given: Any, cwd: str) -> Tool:
    name, given = name.lower(), unpacked(given)
    fields: Json = given if isinstance(given, dict) else {"command": given}
    if name == "use_mcp_tool":
        name = f"mcp__{fields.get('server_name')}__{fields.get('tool_name')}"
        return read_tool_call(name, fields.get("arguments"), cwd)
    if name in _SHELLS:
        cwd = os.path.join(cwd, first(fields, "working_directory", "dir_path", "workdir", "cwd"))
        commands = unpacked(fields.get("commands"))
        return Tool(cwd, tuple(_scripts(commands or fields)))
    if name in ("apply_patch", "applypatch"):
        return Tool(cwd, changes=tuple(of_patch(first(fields, "command", "input", "patch"), cwd)))
    if found := re.fullmatch(r"(?:mcp_+)?wfm_++(\w+)|mcp:(start|next|submit|resume)", name):
        return Tool(cwd, (_as_command(found[1] or found[2], fields),))
    changes = _changes(name, fields, cwd) if re.search(_EDITORS, name) else ()
    return Tool(cwd, changes=tuple(changes), prompt=first(fields, "prompt", "message"))


def first(fields: Json, *names: str) -> str:
    """The first of these fields that holds text."""
    return next((text for name in names if isinstance(text := fields.get(name), str) and text), "")


def unpacked(value: Any) -> Any:
    """Cline and Cursor give some objects and lists as JSON inside a string."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] in "{[" else value
    except ValueError:
        return value


def _scripts(commands: Any) -> Iterator[str]:
    if isinstance(commands, str):
        yield commands
    elif isinstance(commands, list):
        yield from (script for command in commands for script in _scripts(command))
    elif isinstance(commands, dict):
        command, more = commands.get("command") or commands.get("cmd"), commands.get("args")
        yield from _scripts(shlex.join(map(str, [command, *more])) if more else command)


def _as_command(tool: str, fields: Json) -> str:
    options = [f"--{name}={fields[name]}" for name in ("run", "autonomy") if fields.get(name)]
    consent = ["--yes"] if fields.get("yes") else []
    return shlex.join(["wfm", tool, first(fields, "workflow"), *options, *consent])


def _changes(name: str, fields: Json, cwd: str) -> Iterator[Change]:
    for key in (key for key in _PATHS if first(fields, key)):
        path = os.path.join(cwd, os.path.expanduser(fields[key]))
        if "delete" in name or key == "source":
            yield Change(path, "remove")
        elif whole := first(fields, "content", "contents"):
            yield Change(path, "replace", whole)
        else:
            yield from (Change(path, "edit", new, old) for old, new in _replacements(fields))


def _replacements(fields: Json) -> list[tuple[str, str]]:
    blocks = r"(?s)SEARCH\n(.*?)\n=======\n(.*?)[+>]{7} REPLACE"
    if diff := first(fields, "diff"):
        return re.findall(blocks, diff) or [("", diff)]
    edits = [edit for edit in fields.get("edits") or () if isinstance(edit, dict)] or [fields]
    old, new = ("old_string", "old_text", "oldText"), ("new_string", "new_text", "newText")
    return [(first(edit, *old), first(edit, *new)) for edit in edits]


# MERGED events.agents.hosts.common: The protocol that Claude Code began, and that Codex and Gemini
# CLI follow for the most part.


# pathlib is slow to import.
# ruff: noqa: PTH100, PTH113, PTH123, PTH202


_TAIL_BYTES = 2**20


def read_event(payload: Json, kinds: Mapping[str, Kind]) -> Event | None:
    if not (kind := kinds.get(name := first(payload, "hook_event_name"))):
        return None
    cwd = os.path.abspath(first(payload, "cwd"))
    return Event(
        "compacted" if kind == "start" and payload.get("source") == "compact" else kind,
        name,
        first(payload, "session_id"),
        cwd,
        id=first(payload, "tool_use_id", "timestamp", "prompt_id", "turn_id", "source"),
        text=first(payload, "prompt"),
        tool=read_tool_call(first(payload, "tool_name"), payload.get("tool_input"), cwd),
        is_forced=bool(payload.get("stop_hook_active")),
        is_subagent=bool(payload.get("agent_id")),
    )


def write(event: Event, answer: Answer) -> Json:
    """With no key to spare, as Codex drops an answer that has one."""
    own = {"hookEventName": event.name}
    if answer.refusal and event.kind == "stop":
        return {"decision": "block", "reason": answer.refusal}
    if answer.refusal:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
        return {"hookSpecificOutput": own | denial}
    reply: Json = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.context:
        reply["hookSpecificOutput"] = own | {"additionalContext": answer.context}
    return reply


def transcript(payload: Json, mark: str) -> Iterator[Json]:
    """Its latest entries that hold `mark`, newest first. No host promises their format."""
    path = first(payload, "transcript_path")
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
        lines = file.read().split(b"\n")
    for line in (line for line in reversed(lines) if mark.encode() in line):
        try:
            yield json.loads(line)
        except ValueError:  # The first may be cut, and the last half written.
            continue


def number(entry: object, *keys: str) -> int | None:
    """The whole number at the end of these keys, if there is one."""
    for key in keys:
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry if isinstance(entry, int) else None


def with_outcome(event: Event, payload: Json) -> Event | None:
    """If the tool's response states an exit code, as some shells and wrappers have it do."""
    response = payload.get("tool_response")
    code = number(payload, "tool_response", "exit_code")
    if code is None or not isinstance(response, dict):
        return None
    said = (response.get(stream) for stream in ("stdout", "stderr", "output"))
    return event._replace(failed=code != 0, text="\n".join(s for s in said if isinstance(s, str)))


# MERGED events.agents.subscriptions: The events that wfm wants from each agent. Each of them runs
# `wfm hook AGENT`.


@dataclass(frozen=True)
class Subscription:
    event: str
    """As the agent's settings spell it. For Cline, the name of the hook's file."""
    timeout: int
    """In seconds, whatever the agent's own unit."""
    matcher: str | None = None
    """A regular expression for the tool's name or the trigger, or `None` for every call."""


# A briefing can take seconds in a large repository with a cold cache.
_BRIEFING, _USUAL = 30, 10

SUBSCRIPTIONS: dict[str, tuple[Subscription, ...]] = {
    "claude": (
        Subscription("SessionStart", _BRIEFING),
        Subscription("UserPromptSubmit", _BRIEFING),
        Subscription("PreToolUse", _USUAL),
        Subscription("PostToolUse", _BRIEFING),
        Subscription("PostToolUseFailure", _USUAL, "Bash"),
        Subscription("Stop", _USUAL),
        Subscription("SessionEnd", _USUAL),
    ),
    "codex": (
        Subscription("SessionStart", _BRIEFING),
        Subscription("UserPromptSubmit", _BRIEFING),
        Subscription("PreToolUse", _USUAL),
        Subscription("PostToolUse", _BRIEFING),
        Subscription("Stop", _USUAL),
        Subscription("SessionEnd", 3),  # The most that Codex allows.
    ),
    "gemini": (
        Subscription("SessionStart", _BRIEFING),
        Subscription("BeforeAgent", _BRIEFING),
        Subscription("BeforeTool", _USUAL),
        Subscription("AfterTool", _BRIEFING),
        Subscription("PreCompress", _USUAL, "manual"),  # With `auto`, it comes on every turn.
        Subscription("AfterAgent", _USUAL),
        Subscription("SessionEnd", _USUAL),
    ),
    "cline": (
        Subscription("TaskStart", _BRIEFING),
        Subscription("TaskResume", _BRIEFING),
        Subscription("UserPromptSubmit", _BRIEFING),
        Subscription("PreToolUse", _USUAL),
        Subscription("PostToolUse", _BRIEFING),
        Subscription("PreCompact", _USUAL),
        Subscription("TaskComplete", _USUAL),
        Subscription("SessionShutdown", _USUAL),
    ),
    "cursor": (
        Subscription("sessionStart", _BRIEFING),
        Subscription("beforeSubmitPrompt", _BRIEFING),
        Subscription("preToolUse", _USUAL),
        Subscription("postToolUse", _BRIEFING),
        Subscription("postToolUseFailure", _USUAL, "Shell"),
        Subscription("preCompact", _USUAL),
        Subscription("stop", _USUAL),
        Subscription("sessionEnd", _USUAL),
    ),
}
