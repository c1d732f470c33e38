"""A terminal emulator: pyte's screen, fixed where it differs from xterm, with its own parser."""

import codecs
import contextlib
import copy
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyte
from pyte.screens import Char, Margins, wcwidth

from wfm.text import UNSAFE_CHARACTERS

_MAX_CELL_LENGTH = 8
_MAX_SEQUENCE = 4096

_TOKEN = re.compile(
    r"""(?P<text>[^\x00-\x1f]+)
      | \x1b\[ (?P<prefix>[<-?]?) (?P<numbers>[0-?]*) (?P<final>[ -/]*[@-~])
      | \x1b (?P<string>[]PX^_] [^\x07\x1b]*) (?:\x07|\x1b\\|(?=\x1b[^\\]))
      | (?P<unfinished>\x1b (?:\[[0-?]*[ -/]* | []PX^_][^\x07\x1b]*\x1b? | [ -/]*) \Z)
      | \x1b (?P<escape>[ -/]*[0-~])
      | (?P<control>[\x00-\x1f])""",
    re.VERBOSE,
)
_ESCAPES = {**pyte.Stream.escape, "E": "next_line"}
_COMMANDS = {**pyte.Stream.csi, "S": "scroll_up", "T": "scroll_down", "b": "repeat"}
_COMMANDS |= {"Z": "back_tab", "`": "cursor_to_column"}
_CURSOR_SLOT = {"s": "save_cursor", "u": "restore_cursor"}
_ALTERNATE_MODES = {47, 1047, 1049}
_APPLICATION_CURSOR_KEYS = 1 << 5  # pyte shifts private modes, to keep them apart from the others.
_COLOURS = {"]10;?": "]10;rgb:ffff/ffff/ffff", "]11;?": "]11;rgb:0000/0000/0000"}


@dataclass(frozen=True)
class ScreenSnapshot:
    rows: tuple[str, ...]
    """Each is padded with spaces to the full width."""
    highlights: tuple[tuple[str, ...], ...]
    """For each row, its stretches of highlighted text."""
    cursor_row: int
    cursor_column: int
    cursor_visible: bool

    @property
    def text(self) -> str:
        return "\n".join(row.rstrip() for row in self.rows).rstrip()


class Screen(pyte.Screen):
    def __init__(self, columns: int, lines: int) -> None:
        self.drawn = False
        self._last = " "
        self._main: tuple[dict[int, Any], Any] | None = None
        super().__init__(columns, lines)

    def snapshot(self) -> ScreenSnapshot:
        # pyte's own `display` raises once half of a wide character has been overwritten.
        grid = [[self.buffer[y][x] for x in range(self.columns)] for y in range(self.lines)]
        background = Counter(cell.bg for row in grid for cell in row).most_common(1)[0][0]
        rows, highlights = [], []
        for cells in grid:
            shown = list(_visible_cells(cells))
            marked = "".join(t if c.reverse or c.bg != background else "\n" for t, c in shown)
            rows.append("".join(text for text, _ in shown))
            highlights.append(tuple(run for run in marked.split("\n") if run.strip()))
        row, column = self.position
        return ScreenSnapshot(tuple(rows), tuple(highlights), row, column, not self.cursor.hidden)

    @property
    def position(self) -> tuple[int, int]:
        return self.cursor.y + 1, min(self.cursor.x + 1, self.columns)

    def draw(self, data: str) -> None:
        """Draw by character, as pyte drops everything after a joiner or an emoji's mark."""
        for character in UNSAFE_CHARACTERS.sub("", data):
            width = wcwidth(character)
            if width == 0:
                self._combine(character)
            elif width > 0:
                if width == 2 and self.cursor.x == self.columns - 1:
                    self.cursor.x = self.columns  # It does not fit, so it wraps.
                super().draw(character)
                self._last = character
                self.drawn = self.drawn or character != " "

    def _combine(self, mark: str) -> None:
        line, x = self.buffer[self.cursor.y], self.cursor.x - 1
        if x > 0 and not line[x].data:
            x -= 1
        if x >= 0 and 0 < len(line[x].data) < _MAX_CELL_LENGTH:
            line[x] = line[x]._replace(data=unicodedata.normalize("NFC", line[x].data + mark))

    def repeat(self, count: int = 1) -> None:
        self.draw(self._last * min(count or 1, self.columns))

    def next_line(self) -> None:
        self.index()
        self.carriage_return()

    def back_tab(self, count: int = 1) -> None:
        stops = [0, *sorted(stop for stop in self.tabstops if stop < self.cursor.x)]
        self.cursor.x = stops[max(0, len(stops) - (count or 1))]

    def use_alternate(self, wanted: bool) -> None:
        if wanted and self._main is None:
            self._main = dict(self.buffer), copy.copy(self.cursor)
            self.buffer.clear()
        elif not wanted and self._main is not None:
            (lines, self.cursor), hidden, self._main = self._main, self.cursor.hidden, None
            self.cursor.hidden = hidden
            self.buffer.clear()
            self.buffer.update(lines)
            self.ensure_hbounds()
            self.ensure_vbounds()

    def save_cursor(self) -> None:
        """A terminal has one slot, where pyte has a stack that grows without limit."""
        self.savepoints.clear()
        super().save_cursor()

    def restore_cursor(self) -> None:
        saved, hidden = list(self.savepoints), self.cursor.hidden
        super().restore_cursor()
        self.savepoints, self.cursor = saved, copy.copy(self.cursor)
        self.cursor.hidden = hidden

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        super().set_margins(top or 1, bottom or self.lines)

    def scroll_up(self, count: int = 1) -> None:
        self._shift(self._region.top, count or 1)

    def scroll_down(self, count: int = 1) -> None:
        self._shift(self._region.top, -(count or 1))

    def delete_lines(self, count: int | None = None) -> None:
        """pyte leaves a line in place if the one that should replace it was never written."""
        if self._region.top <= self.cursor.y <= self._region.bottom:
            self._shift(self.cursor.y, count or 1)
            self.carriage_return()

    @property
    def _region(self) -> Margins:
        return self.margins or Margins(0, self.lines - 1)

    def _shift(self, top: int, up: int) -> None:
        span = range(top, self._region.bottom + 1)
        lines = {y - up: self.buffer.pop(y) for y in span if y in self.buffer}
        self.buffer.update({y: line for y, line in lines.items() if y in span})

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        """Keep the cursor's row in view. pyte drops the top rows even of a near-empty screen."""
        lines, columns, self.margins = lines or self.lines, columns or self.columns, None
        excess = max(0, self.cursor.y + 1 - lines)
        self._shift(0, excess)
        self.cursor.y -= excess
        for y in range(lines, self.lines):
            self.buffer.pop(y, None)
        self.lines = lines
        self.tabstops.update(range((self.columns + 7) // 8 * 8, columns, 8))
        self.tabstops = {stop for stop in self.tabstops if stop < columns}
        super().resize(lines, columns)
        self.ensure_hbounds()

    def erase_characters(self, count: int | None = None) -> None:
        with self._erasing():
            super().erase_characters(count)

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        with self._erasing():
            super().erase_in_line(how)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        """Mode 3 erases the scrollback, which this screen lacks."""
        y = self.cursor.y
        for row in {0: range(y + 1, self.lines), 1: range(y), 2: range(self.lines)}.get(how, ()):
            self.buffer[row].clear()
            self.buffer[row].default = Char(" ", bg=self.cursor.attrs.bg)
        if how in (0, 1):
            self.erase_in_line(how)

    @contextlib.contextmanager
    def _erasing(self) -> Iterator[None]:
        """An erased cell takes the background colour, but not reverse video."""
        pen, self.cursor.attrs = self.cursor.attrs, Char(" ", bg=self.cursor.attrs.bg)
        try:
            yield
        finally:
            self.cursor.attrs = pen


class Emulator:
    """Turns a program's output into a screen, and answers its queries to the terminal.

    pyte's own parser is not used. It prints the contents of sequences that it does not know, takes
    `CSI > 4;2 m` for a colour, raises on `CSI ? 4 m`, and drops line drawing in UTF-8.
    """

    def __init__(self, columns: int, rows: int) -> None:
        self.screen = Screen(columns, rows)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""

    @property
    def application_keys(self) -> bool:
        return _APPLICATION_CURSOR_KEYS in self.screen.mode

    def feed(self, data: bytes) -> bytes:
        """Draw `data`, and return the terminal's replies."""
        text, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        return "".join(self._handle(token) or "" for token in _TOKEN.finditer(text)).encode()

    def _handle(self, token: re.Match[str]) -> str | None:
        if token["text"]:
            self.screen.draw(token["text"])
        elif token["final"]:
            numbers = _numbers(token["numbers"][:_MAX_SEQUENCE])
            if answer := self._reply(token["prefix"] + token["final"], numbers[0]):
                return f"\x1b[{answer}"
            self._command(token["prefix"], token["final"], numbers)
        elif token["string"] in _COLOURS:
            return f"\x1b{_COLOURS[token['string']]}\x1b\\"
        elif rest := token["unfinished"]:
            # Only the ends of a long one matter: it is an image or a clipboard, and is dropped.
            self._unfinished = rest if len(rest) <= _MAX_SEQUENCE else rest[:8] + rest[-1]
        elif escape := token["escape"]:
            if escape[0] in "()":
                self.screen.define_charset(escape[1:], escape[0])
            else:
                self._call(_ESCAPES.get(escape))
        elif token["control"]:
            self._call(pyte.Stream.basic.get(token["control"]))
        return None

    def _reply(self, query: str, number: int) -> str | None:
        row, column = self.screen.position
        return {
            ("c", 0): "?62;22c",
            (">c", 0): ">1;10;0c",
            ("n", 5): "0n",
            ("n", 6): f"{row};{column}R",
            ("?n", 6): f"?{row};{column}R",
            ("t", 18): f"8;{self.screen.lines};{self.screen.columns}t",
        }.get((query, number))

    def _command(self, prefix: str, final: str, numbers: list[int]) -> None:
        if prefix == "?" and final in ("h", "l"):
            if _ALTERNATE_MODES.intersection(numbers):
                self.screen.use_alternate(final == "h")
            change = self.screen.set_mode if final == "h" else self.screen.reset_mode
            # Mode 3 would make pyte 132 columns wide without telling the program.
            change(*(mode for mode in numbers if mode != 3), private=True)
        elif not prefix and final in _CURSOR_SLOT:
            self._call(_CURSOR_SLOT[final])
        elif not prefix:
            self._call(_COMMANDS.get(final), *numbers)

    def _call(self, method: str | None, *numbers: int) -> None:
        # A terminal ignores a command with invalid parameters. pyte raises one of these.
        with contextlib.suppress(TypeError, UnboundLocalError, AssertionError):
            if method:
                getattr(self.screen, method)(*numbers)


def _visible_cells(cells: list[Char]) -> Iterator[tuple[str, Char]]:
    """A wide character fills its cell and an empty one. An empty one by itself is a blank."""
    wide = False
    for cell in cells:
        if cell.data or not wide:
            yield cell.data or " ", cell
        wide = bool(cell.data) and wcwidth(cell.data[0]) == 2


def _numbers(text: str) -> list[int]:
    # Of the forms with colons only colours matter. pyte has no underline colour, which is 58.
    text = re.sub(r"\b([34]8):2:\d*:(\d+):(\d+):(\d+)", r"\1;2;\2;\3;\4", text)
    text = re.sub(r"\b[34]8:[\d:]+", lambda colour: colour[0].replace(":", ";"), text)
    text = re.sub(r"\b58;(?=5;\d|2;\d+;\d+;\d)", "38;", text)
    parts = (part.partition(":")[0].lstrip("0") for part in text.split(";"))
    return [min(int(part[:5]), 9999) if part.isdigit() else 0 for part in parts]
