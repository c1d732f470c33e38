"""What a tool call is about to do. The agents' tools differ in name, but hardly in shape."""

# pathlib is slow to import.
# ruff: noqa: PTH111, PTH118

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from wfm.events.agents.event import Json, Tool
from wfm.screening.changes import Change, of_patch

_SHELLS = {"bash", "powershell", "monitor", "shell"}
_SHELLS |= {"run_shell_command", "execute_command", "run_commands"}
_EDITORS = r"write|edit|replace|insert|delete|move|create_file|new_rule"
_PATHS = ("file_path", "path", "notebook_path", "absolutePath", "source", "destination")


def read(name: str, given: Any, cwd: str) -> Tool:
    name, given = name.lower(), unpacked(given)
    fields: Json = given if isinstance(given, dict) else {"command": given}
    if name == "use_mcp_tool":
        name = f"mcp__{fields.get('server_name')}__{fields.get('tool_name')}"
        return read(name, fields.get("arguments"), cwd)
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
