"""Text for a page that may be shared: redacted, truncated, and with read errors as notes."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wfm.engine.state import replay
from wfm.errors import WfmError
from wfm.redaction.redact import Redactor
from wfm.text import UNSAFE_CHARACTERS

_LINE_WIDTH = 300
# Every machine has these, so they say nothing about this one.
_COMMON = {"bin", "dev", "etc", "proc", "sys"}
_FILE_HEADER = re.compile(
    r"(?m)^(?:diff .*\n(?:[a-z].*\n)*)?--- (?:a/)?(.*)\n\+\+\+ (?:b/)?(.*)(?=\n@@)"
)
_KINDS = {"\0": "file", "+": "add", "-": "del", "@": "hunk", "[": "hunk"}


def cleaner(redact: Redactor) -> Callable[[str], str]:
    """Return a function that masks secrets, shortens paths and escapes control characters."""
    names = {*os.listdir("/"), "home", "Users", "dev/shm"} - _COMMON  # noqa: PTH208
    tops = "|".join(map(re.escape, sorted(names)))
    folders = re.compile(rf"(?<![\w.~!*}}>)…-])/(?:{tops})/(?:[\w.@+-]+/)*")

    @functools.lru_cache(maxsize=4096)
    def clean(text: str) -> str:
        if not (core := text.strip()):
            return text
        before, _, after = text.partition(core)  # The redactor strips, and code needs its indent.
        whole = before + folders.sub("…/", redact(core)) + after
        return UNSAFE_CHARACTERS.sub(
            lambda match: ascii(match[0])[1:-1], whole.replace("\r\n", "\n")
        )

    return clean


def tail(output: str, lines: int) -> str:
    """Return the last lines, where test runners print their summary."""
    rows = output.strip("\n").split("\n")
    cut = [f"[{len(rows) - lines:,} earlier lines left out]"] if len(rows) > lines else []
    return "\n".join([*cut, *map(_truncate_line, rows[-lines:])])


def head(message: str, lines: int) -> str:
    rows = message.split("\n")
    return "\n".join([*map(_truncate_line, rows[:lines]), *(["…"] if rows[lines:] else [])])


def diff_lines(patch: str, limit: int) -> Iterator[tuple[str, str]]:
    """Each line with its kind: `file`, `hunk`, `add`, `del` or `same`."""
    # git adds a guessed function name to a hunk's header, which is only noise in prose.
    patch = re.sub(r"(?m)^(@@ .*? @@).*", r"\1", _FILE_HEADER.sub(_file_line, patch))
    rows = patch.rstrip("\n").split("\n")
    for row in rows[:limit]:
        yield _KINDS.get(row[:1], "same"), _truncate_line(row.removeprefix("\0"))
    if rows[limit:]:
        yield "hunk", "[the rest is left out]"


def compact(number: float) -> str:
    """Format a number in about four characters, such as `1.2k`."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= 0.9995 * size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


@dataclass
class ReadErrors:
    """What could not be read. Each becomes a note, and the rest of the page is still shown."""

    notes: list[str] = field(default_factory=list)

    def add(self, *notes: str) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    @contextlib.contextmanager
    def capture(self, place: str) -> Iterator[None]:
        try:
            yield
        except WfmError as error:
            self.add(error.message + (f" ({error.hint})" if error.hint else ""))
        except OSError as error:
            self.add(f"{place} cannot be read: {error.strerror}")
        except replay.CORRUPT_LOG_ERRORS as error:
            self.add(f"{place} is corrupt ({type(error).__name__}); restore it from git")


def _file_line(header: re.Match[str]) -> str:
    """One line in place of a file's header. Cleaned text has no NUL of its own."""
    return f"\0{header[1] if header[2] == '/dev/null' else header[2]}"


def _truncate_line(line: str) -> str:
    return line if len(line) <= _LINE_WIDTH else f"{line[:_LINE_WIDTH]}…"
