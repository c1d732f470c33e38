"""`wfm hook AGENT`: reads one event and answers it. No error here blocks the agent."""

import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from wfm.agents import AGENTS, policy
from wfm.agents.base import Agent
from wfm.agents.hooks import Answer, HookEvent
from wfm.agents.policy.checkout import find_wfm_root
from wfm.agents.tool_calls import Json
from wfm.text import replace_surrogates

_MAX_STDIN_BYTES = 2**26
# Each is a little under the agents' timeout. The next session's start finishes what a session's
# end leaves undone.
_READ_SECONDS, _END_SECONDS, _ANSWER_SECONDS = 5, 2.5, 25


class _Timeout(BaseException):
    """The hook took too long. Not an `Exception`, which handlers take for a damaged cache."""


def main(arguments: Sequence[str]) -> int:
    """Returns the exit code, which is never 2 or 3, as those would block the agent."""
    if len(arguments) != 1 or arguments[0] not in AGENTS:
        return _print_error(f"give one agent: {', '.join(AGENTS)}; see `wfm hook --help`", 1)
    if not sys.stdin or sys.stdin.isatty():
        return _print_error("an agent calls this, with an event on stdin; see `wfm connect`", 1)
    if sys.platform == "win32":  # A teammate on Windows gets the shared settings that call this.
        return _print_error("it does not work on Windows; run the agent under WSL")
    signal.signal(signal.SIGALRM, _raise_timeout)
    try:
        signal.setitimer(signal.ITIMER_REAL, _READ_SECONDS)
        if reply := _reply(AGENTS[arguments[0]], sys.stdin.buffer.read(_MAX_STDIN_BYTES)):
            sys.stdout.write(f"{json.dumps(reply)}\n")
    except _Timeout:
        return _print_error("skipped an event that took too long")
    except Exception as error:
        return _print_error(f"skipped an event ({type(error).__name__}: {error}); run `wfm doctor`")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return 0


def _reply(agent: Agent, data: bytes) -> Json:
    if len(data) == _MAX_STDIN_BYTES:
        raise ValueError("it is larger than 64 MiB")
    payload = json.loads(data.decode("utf-8-sig", "replace").strip() or "{}")
    # An agent may run the hooks in another agent's settings, with its own events.
    senders = (
        each
        for each in AGENTS.values()
        if each.event_marker in payload or each.hook_variable in os.environ
    )
    agent = next(senders, agent)
    if not (event := agent.read_event(payload)):
        return {}
    if agent.read_unsent_prompt:
        _answer_unsent_prompt(agent, agent.read_unsent_prompt, payload)
    return agent.write_answer(event, _valid_utf8(_answer(agent, event, payload)))


def _answer_unsent_prompt(
    agent: Agent, read: Callable[[Json], HookEvent | None], payload: Json
) -> None:
    """The answer waits for an event that accepts context. No fault here may cost a denial."""
    try:
        if prompt := read(payload):
            _answer(agent, prompt, payload)
    except (Exception, _Timeout) as error:
        _print_error(f"skipped a prompt ({type(error).__name__}: {error}); run `wfm doctor`")
    signal.setitimer(signal.ITIMER_REAL, _READ_SECONDS)


def _answer(agent: Agent, event: HookEvent, payload: Json) -> Answer:
    if event.kind == "before":
        reason = policy.tool_deny_reason(event.tool, event.cwd)
        return Answer(block_reason=f"wfm: {reason}" if reason else "")
    # In a headless run, wfm itself writes the prompt, judges the answer and keeps the records.
    if os.environ.get("WFM_RUN") or not (root := find_wfm_root(event.cwd)):
        return Answer()
    signal.setitimer(signal.ITIMER_REAL, _END_SECONDS if event.kind == "end" else _ANSWER_SECONDS)
    from wfm import hook_mode
    from wfm.events import agent_handlers  # Too slow to import before every tool call.

    usage = agent.read_context_usage(payload) if agent.read_context_usage else None
    event = event._replace(session=f"{agent.name} {event.session}", agent=agent.name)
    with hook_mode.activate():
        return agent_handlers.answer(event, root, usage)


def _valid_utf8(answer: Answer) -> Answer:
    """A file name may hold bytes that are not UTF-8, and Codex rejects the JSON for them."""
    return Answer(*map(replace_surrogates, answer))


def _raise_timeout(*_: object) -> NoReturn:
    raise _Timeout


def _print_error(message: str, exit_code: int = 0) -> int:
    sys.stderr.write(f"wfm hook: {ascii(message[:500])[1:-1]}\n")
    return exit_code
