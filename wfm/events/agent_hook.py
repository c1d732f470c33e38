"""`wfm hook AGENT`: reads one event and answers it. Whatever goes wrong, the agent goes on."""

import json
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn, cast

from wfm.agents import policy
from wfm.agents.hooks import Answer, Event, Host, Json
from wfm.agents.policy import commands
from wfm.agents.policy.checkout import wfm_root

HOSTS = {
    "claude": "wfm.agents.claude_hooks:CLAUDE_HOST",
    "codex": "wfm.agents.codex_hooks:CODEX_HOST",
    "gemini": "wfm.agents.gemini_hooks:GEMINI_HOST",
    "cline": "wfm.agents.cline:CLINE_HOST",
    "cursor": "wfm.agents.cursor:CURSOR_HOST",
}
AGENTS = tuple(HOSTS)

_MAX_STDIN_BYTES = 2**26
# Seconds, each a little under the host's limit. What a session's end leaves undone, the next
# session's start makes up for.
_TO_READ, _TO_END, _TO_ANSWER = 5, 2.5, 25


class _Late(BaseException):
    """No `Exception`, so that nothing on its way takes it for a damaged cache."""


def main(arguments: Sequence[str]) -> int:
    """Never 2 or 3, with which hosts block the agent."""
    if len(arguments) != 1 or arguments[0] not in AGENTS:
        return _complain(f"give one agent: {', '.join(AGENTS)}; see `wfm hook --help`", 1)
    if not sys.stdin or sys.stdin.isatty():
        return _complain("an agent calls this, with an event on stdin; see `wfm connect`", 1)
    if sys.platform == "win32":  # A teammate there gets the settings that call this.
        return _complain("it does not work on Windows; run the agent under WSL")
    signal.signal(signal.SIGALRM, _give_up)
    try:
        signal.setitimer(signal.ITIMER_REAL, _TO_READ)
        if reply := _reply(arguments[0], sys.stdin.buffer.read(_MAX_STDIN_BYTES)):
            sys.stdout.write(f"{json.dumps(reply)}\n")
    except _Late:
        return _complain("skipped an event that took too long")
    except Exception as error:
        return _complain(f"skipped an event ({type(error).__name__}: {error}); run `wfm doctor`")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return 0


def _reply(agent: str, data: bytes) -> Json:
    if len(data) == _MAX_STDIN_BYTES:
        raise ValueError("it is larger than 64 MiB")
    payload = json.loads(data.decode("utf-8-sig", "replace").strip() or "{}")
    # Cursor also runs the hooks in Claude Code's settings, with its own events.
    agent = "cursor" if "cursor_version" in payload else agent
    host = cast(Host, pkgutil.resolve_name(HOSTS[agent]))
    if not (event := host.read(payload)):
        return {}
    if event.kind == "before":
        return host.write(event, Answer(refusal=_denial(event)))
    # While wfm drives the agent, it writes the prompt, judges the answer and keeps the records.
    if os.environ.get("WFM_RUN") or not (root := wfm_root(event.cwd)):
        return host.write(event, Answer())
    signal.setitimer(signal.ITIMER_REAL, _TO_END if event.kind == "end" else _TO_ANSWER)
    from wfm.events import agent_handlers

    event = event._replace(session=f"{agent} {event.session}")
    answer = agent_handlers.answer(event, root, host.usage(payload))
    # A file's name may hold bytes that are no text, and Codex rejects the JSON for them.
    return host.write(event, Answer(*(part.encode(errors="replace").decode() for part in answer)))


def _denial(event: Event) -> str:
    tool = event.tool
    objections = [
        *(policy.script_deny_reason(script, tool.cwd) for script in tool.scripts),
        *(policy.change_deny_reason(change) for change in tool.changes),
    ]
    if commands.is_decision(tool.prompt) and wfm_root(event.cwd):
        objections.append(commands.ONLY_A_PERSON.format("approve"))
    why = next(filter(None, objections), "")
    return why and f"wfm: {why.encode(errors='replace').decode()}"


def _give_up(*_: object) -> NoReturn:
    raise _Late


def _complain(message: str, exit_code: int = 0) -> int:
    sys.stderr.write(f"wfm hook: {ascii(message[:500])[1:-1]}\n")
    return exit_code
