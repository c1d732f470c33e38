"""Terminal output. Text from reports, agents and commands cannot inject control sequences."""

import dataclasses
import io
import json
import locale
import os
import shlex
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, Self

import click

from wfm.text import UNSAFE_CHARACTERS

if TYPE_CHECKING:
    from rich.status import Status

    from wfm.memory.recall import Memory


class _Problem(Protocol):
    message: str
    hint: str | None
    detail: str | None


def safe(text: str) -> str:
    """Escape control characters."""
    return UNSAFE_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def prepare_streams() -> None:
    """Write UTF-8 to pipes and files. At a terminal, escape what its locale cannot encode."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed, so the next open() would reuse its descriptor.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            has_locale = stream.isatty() and sys.platform != "win32"
            encoding = locale.getencoding() if has_locale else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def say(text: str | bytes = "", *, err: bool = False, nl: bool = True) -> None:
    """Print `text`. Its untrusted parts must have passed through `safe` or `styled`."""
    stream = sys.stderr if err else sys.stdout
    try:
        click.echo(text, stream, nl, color=False if _is_plain() else None)
    except BrokenPipeError:  # As with `| head`. The command continues, and keeps its exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    return click.style(safe(text), fg=colour, bold=bold or None, dim=dim or None)


def quoted_output(output: str, lines: int, indent: str = "  ") -> str:
    """Quote the last lines of a command's output, where test runners print their summary."""
    tail = "\n".join(output.strip("\n").splitlines()[-lines:])
    return styled(textwrap.indent(tail, f"{indent}| ", lambda _: True), dim=True)


def warn(*warnings: str) -> None:
    for warning in warnings:
        say(f"{styled('warning:', 'yellow')} {safe(warning)}", err=True)


def print_problem(problem: _Problem) -> None:
    say(f"{styled('error:', 'red', bold=True)} {safe(problem.message)}", err=True)
    if problem.detail:
        say(quoted_output(problem.detail, lines=25), err=True)
    if problem.hint:
        say(f"{styled('hint:', 'cyan')} {safe(problem.hint)}", err=True)


def print_json(document: dict[str, Any]) -> None:
    say(json.dumps(document, indent=2))


def print_patch(patch: str, *, err: bool = False) -> None:
    """Print exact bytes to a pipe, for `git apply`, and escaped, coloured text to a terminal."""
    if not (err or sys.stdout.isatty()):
        say(patch.encode(errors="surrogateescape"), nl=False)
        return
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in patch.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        say(styled(line, colours.get(line[:1])), err=err)


def is_stdout_open() -> bool:
    """False once the reader of a pipe has closed it."""
    import select

    poll = select.poll()
    poll.register(1, 0)
    return not any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def how_to_merge(branch: str) -> str:
    name = safe(shlex.quote(branch))
    return f"Next: read `git diff ...{name}`, then `git merge {name}`."


def print_result(result: Any, as_json: bool, lines: Iterable[str]) -> None:
    """Print the dataclass `result` as JSON, or else print `lines`."""
    if as_json:
        print_json(dataclasses.asdict(result))
    else:
        for line in lines:
            say(safe(line))


def memory_lines(memories: Iterable["Memory"]) -> Iterator[str]:
    labels = {"file": "", "branch": " (an unmerged branch)", "findings": " (open findings)"}
    for memory in memories:
        yield memory.path + labels[memory.kind]
        yield f"  {memory.excerpt}"
        if memory.superseded_by:
            yield f"  superseded by {memory.superseded_by}"
        yield from (f"  stale: {stale.describe()}" for stale in memory.stale[:3])


class Progress:
    """Progress on stderr: a spinner at a terminal, or else one line for each step."""

    def __init__(self) -> None:
        self._status: Status | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def __call__(self, message: str) -> None:
        if _is_plain() or not sys.stderr.isatty():
            say(f"wfm: {safe(message)}", err=True)
            return
        from rich.console import Console
        from rich.text import Text

        self._status = self._status or Console(stderr=True).status("", spinner="line")
        self._status.update(Text(safe(message), no_wrap=True, overflow="ellipsis"))
        self._status.start()

    def announce(self, message: str) -> None:
        """Print a line that stays, also at a terminal."""
        self.pause()
        say(f"wfm: {safe(message)}".replace("\n", "\n       "), err=True)

    def pause(self) -> None:
        """Hide the spinner until the next message, so that a question can be asked."""
        if self._status:
            self._status.stop()


def _is_plain() -> bool:
    return bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
