"""Decides what an ACP agent may do. Its hooks may not fire, so this is where the guards are."""

import os
import shlex
from pathlib import Path

from acp.schema import FileEditToolCallContent, ToolCallUpdate

from wfm.agents.protocol import Request
from wfm.screening.screen import script_objection

_EDITS = ("edit", "delete", "move")
_HARMLESS = ("read", "search", "think")
_PATH_KEYS = ("path", "file_path", "filePath", "abs_path", "notebook_path")
_READ_ONLY = "this step may only read"


def objection(call: ToolCallUpdate, request: Request) -> str | None:
    """Why the call is refused. Whatever cannot be understood is."""
    diffs = [part.path for part in call.content or () if isinstance(part, FileEditToolCallContent)]
    given = call.raw_input if isinstance(call.raw_input, dict) else {}
    paths = [*diffs, *(location.path for location in call.locations or ())]
    paths += [given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)]
    if call.kind == "execute":
        # The protocol has no field for it. Gemini CLI sends only a title, which is the command.
        return _to_command(_script(given.get("command") or call.title), request)
    if call.kind in _EDITS or diffs:
        if request.access == "read":
            return _READ_ONLY
        reasons = (_to_edit(path, request) for path in paths)
        return next(filter(None, reasons), None) if paths else "it names no file"
    if call.kind in _HARMLESS:
        outside = (path for path in paths if _inside(path, request.cwd) is None)
        return next((f"{path} is outside the work tree" for path in outside), None)
    return "wfm allows only reading, edits and commands"


def _to_command(script: str, request: Request) -> str | None:
    if not script:
        return "it names no command"
    if why := script_objection(script, str(request.cwd)):
        return why
    if request.access == "write" or script in map(str.strip, request.commands):
        return None
    return f"{_READ_ONLY}, and run the project's own commands"


def _script(command: object) -> str:
    match command:
        case str():
            return command.strip()
        case [str(shell), "-c" | "-lc", str(script)] if Path(shell).name in ("sh", "bash", "zsh"):
            return script.strip()
        case list():
            return shlex.join(map(str, command))
    return ""


def _to_edit(path: str, request: Request) -> str | None:
    if (inside := _inside(path, request.cwd)) is None:
        return f"{path} is outside the work tree"
    if ".git" in inside.lower().split("/"):
        return f"{inside} is git's own"
    return request.objection(inside)


def _inside(path: str, cwd: Path) -> str | None:
    """The path from `cwd` of the file that would really be touched, past any symlink."""
    if "\0" in path:
        return None
    real, root = Path(os.path.realpath(cwd / path)), cwd.resolve()
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else None
