"""Text for a page that may be shared: redacted, truncated, and with read errors as notes."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wfm.engine.state import replay
from wfm.errors import WfmError
from wfm.redaction.redact import Redactor
from wfm.text import UNSAFE_CHARACTERS

_LINE_WIDTH, _CODE_WIDTH = 300, 2000


class Code(str):
    """Source text that is masked already. The page shows it as it is, with its paths."""

    __slots__ = ()


def cleaner(redact: Redactor) -> Callable[[str], str]:
    """Return a function that masks secrets and the user's paths, and escapes control characters."""

    @functools.lru_cache(maxsize=4096)
    def clean(text: str) -> str:
        if not (core := text.strip()):
            return text
        before, _, after = text.partition(core)  # The redactor strips, and output needs its indent.
        return printable(before + redact(core) + after)

    return clean


def printable(text: str) -> str:
    return UNSAFE_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def code_line(line: str) -> Code:
    return Code(_truncate_line(line, _CODE_WIDTH))


def tail(output: str, lines: int) -> str:
    """Return the last lines, where test runners print their summary."""
    rows = output.strip("\n").split("\n")
    cut = [f"[{len(rows) - lines:,} earlier lines left out]"] if len(rows) > lines else []
    return "\n".join([*cut, *map(_truncate_line, rows[-lines:])])


def head(message: str, lines: int) -> str:
    rows = message.split("\n")
    return "\n".join([*map(_truncate_line, rows[:lines]), *(["…"] if rows[lines:] else [])])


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


def _truncate_line(line: str, width: int = _LINE_WIDTH) -> str:
    return line if len(line) <= width else f"{line[:width]}…"
