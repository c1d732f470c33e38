"""What an agent's tool call is about to do. The agents' tools differ in name, hardly in shape."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
ChangeKind = Literal["edit", "replace", "remove", "revert", "clean", "restore"]
"""`revert` goes back to git's version, `clean` removes untracked files, and `restore` is a command
of the form that wfm suggests when it refuses a phase."""

_SHELL_TOOLS = {"bash", "powershell", "monitor", "shell"}
_SHELL_TOOLS |= {"run_shell_command", "execute_command", "run_commands"}
_READ_TOOLS = ("read", "read_file", "read_files", "read_many_files")
_EDIT_TOOL = r"write|edit|replace|insert|delete|move|create_file|new_rule"
_PATH_KEYS: tuple[str, ...] = ("file_path", "path", "notebook_path", "source", "destination")
_PATH_KEYS += ("filePath", "absolutePath", "abs_path")
_PATH_LIST_KEYS = ("file_paths", "files", "paths", "include")
_PATCH_HEADER = (
    r"(?m)^(?:\*\*\* (Add File|Update File|Delete File|Move to):|\+\+\+ b/|--- a/) ?([^\t\n]+)"
)


class Change(NamedTuple):
    """A change to one file or directory."""

    path: str
    """Absolute."""
    kind: ChangeKind
    new: str | None = None
    """The text that it adds, if that is known."""
    old: str = ""
    """The text that an `edit` removes."""
    is_answer: bool = False
    """The same script passes the file to `wfm submit`."""


class ToolCall(NamedTuple):
    """One call of a tool. A call of wfm's MCP server is given as the equivalent command."""

    cwd: str = ""
    scripts: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    prompt: str = ""
    """What it sends to another agent, or to this one later."""
    reads: tuple[str, ...] = ()
    """The absolute paths that a tool for reading files is given."""


def read_tool_call(name: str, arguments: Any, cwd: str) -> ToolCall:
    name, arguments = name.lower(), decode_nested(arguments)
    fields: Json = arguments if isinstance(arguments, dict) else {"command": arguments}
    if name == "use_mcp_tool":
        name = f"mcp__{fields.get('server_name')}__{fields.get('tool_name')}"
        return read_tool_call(name, fields.get("arguments"), cwd)
    if name in _SHELL_TOOLS:
        folder = get_text(fields, "working_directory", "dir_path", "workdir", "cwd")
        commands = decode_nested(fields.get("commands"))
        return ToolCall(os.path.join(cwd, folder), tuple(_scripts(commands or fields)))
    if name in _READ_TOOLS:
        paths = (os.path.expanduser(path) for path in _read_paths(arguments))
        return ToolCall(cwd, reads=tuple(os.path.join(cwd, path) for path in paths))
    if name in ("apply_patch", "applypatch"):
        patch = get_text(fields, "command", "input", "patch", "patchText")
        return ToolCall(cwd, changes=tuple(patch_changes(patch, cwd)))
    name = name.replace("mcp__plugin_wfm_", "mcp__")  # As Claude Code names a plugin's server.
    if found := re.fullmatch(r"(?:mcp_+)?wfm[_-]++(\w+)|mcp:(start|next|submit|resume)", name):
        return ToolCall(cwd, (_as_command(found[1] or found[2], fields),))
    changes = _edit_changes(name, fields, cwd) if re.search(_EDIT_TOOL, name) else ()
    return ToolCall(cwd, changes=tuple(changes), prompt=get_text(fields, "prompt", "message"))


def patch_changes(patch: str, cwd: str) -> Iterator[Change]:
    """The changes in a unified diff, or in a patch of Codex's format."""
    parts = re.split(_PATCH_HEADER, patch)[1:]
    for action, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        new, old = ("\n".join(re.findall(rf"(?m)^[{sign}](.*)", body)) for sign in "+-")
        kind: ChangeKind = "replace" if action in ("Add File", "Move to") else "edit"
        kind = "remove" if action == "Delete File" else kind
        yield Change(os.path.join(cwd, path.strip()), kind, new, old)


def get_text(fields: Json, *keys: str) -> str:
    """The first non-empty string under one of these keys."""
    return next((text for key in keys if isinstance(text := fields.get(key), str) and text), "")


def decode_nested(value: Any) -> Any:
    """Decode an object or a list that comes as JSON inside a string, as Cline and Cursor send."""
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


def _read_paths(given: Any) -> Iterator[str]:
    if isinstance(given, str):
        yield given
    elif isinstance(given, list):
        yield from (path for each in given for path in _read_paths(each))
    elif isinstance(given, dict):
        yield from _read_paths([decode_nested(given.get(k)) for k in _PATH_KEYS + _PATH_LIST_KEYS])


def _as_command(tool: str, fields: Json) -> str:
    options = [f"--{name}={fields[name]}" for name in ("run", "autonomy") if fields.get(name)]
    consent = ["--yes"] if fields.get("yes") else []
    return shlex.join(["wfm", tool, get_text(fields, "workflow"), *options, *consent])


def _edit_changes(tool: str, fields: Json, cwd: str) -> Iterator[Change]:
    for key in (key for key in _PATH_KEYS if get_text(fields, key)):
        path = os.path.join(cwd, os.path.expanduser(fields[key]))
        if "delete" in tool or key == "source":
            yield Change(path, "remove")
        elif content := get_text(fields, "content", "contents", "file_text"):
            yield Change(path, "replace", content)
        else:
            yield from (Change(path, "edit", new, old) for old, new in _replacements(fields))


def _replacements(fields: Json) -> list[tuple[str, str]]:
    blocks = r"(?s)SEARCH\n(.*?)\n=======\n(.*?)[+>]{7} REPLACE"
    if diff := get_text(fields, "diff"):
        return re.findall(blocks, diff) or [("", diff)]
    edits = [edit for edit in fields.get("edits") or () if isinstance(edit, dict)] or [fields]
    old = "old_string", "old_str", "old_text", "oldText", "oldString"
    new = "new_string", "new_str", "new_text", "newText", "newString"
    return [(get_text(edit, *old), get_text(edit, *new)) for edit in edits]
