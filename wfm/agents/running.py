"""Runs an agent's program within a request's limits of time and output."""

import os
from collections.abc import Callable, Mapping, Sequence

from wfm import process
from wfm.agents.protocol import HINTS, AgentError, Request
from wfm.wording import without_colour

MAX_ANSWER_BYTES = 4 * 2**20
_DETAIL_CHARACTERS = 4000


def run(
    name: str,
    argv: Sequence[str],
    request: Request,
    on_line: Callable[[bytes], None],
    on_error_line: Callable[[bytes], None],
    env: Mapping[str, str] | None = None,
) -> process.Completed:
    """Returns only if the program has ended by itself, with whatever exit code."""
    if request.stop.is_set():
        raise stopped(name)
    try:
        done = process.stream(
            argv,
            cwd=request.cwd,
            env=environment(request) | dict(env or {}),
            stdin=request.prompt.encode(errors="replace"),
            timeout=request.timeout,
            stop=request.stop,
            on_line=on_line,
            on_error_line=on_error_line,
        )
    except OSError as error:
        raise AgentError("crash", f"{name} could not be run: {error}") from error
    if done.exceeded == "stop":
        raise stopped(name)
    if done.exceeded == "time":
        message = f"{name} did not finish within {request.timeout:g} s"
        raise AgentError("hang", message, HINTS["hang"], detail=detail(done.stderr))
    if done.exceeded == "output":
        raise flooded(name)
    return done


def environment(request: Request) -> dict[str, str]:
    return {**os.environ, "PWD": str(request.cwd.absolute()), **request.env}


def stopped(name: str) -> AgentError:
    return AgentError("stopped", f"{name} was stopped")


def flooded(name: str) -> AgentError:
    hint = "an answer may have 4 MiB, a line 32 and a stream 128; run it by hand to see its output"
    return AgentError("crash", f"{name} printed more than wfm can take, and was ended", hint)


def detail(output: bytes) -> str | None:
    return without_colour(output.decode(errors="replace")).strip()[-_DETAIL_CHARACTERS:] or None
