"""Patches as lines for the page, with the evidence for each change as a note under its lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wfm import languages
from wfm.checks.evidence import Evidence
from wfm.dashboard import text
from wfm.git.diff import unquoted_path
from wfm.proof.report import Survivor
from wfm.redaction.redact import Redactor
from wfm.text import count

LEVELS = {
    Evidence.UNTESTED: ("bad", "no test runs all of it"),
    Evidence.LOADED: ("wait", "the tests load its file, but may not run the change"),
    Evidence.EXECUTED: ("sure", "passing tests run every changed statement"),
    Evidence.PINNED: ("good", "tests fail if it is undone or mutated"),
    Evidence.EQUIVALENT: ("plain", "it is the same program as before"),
}
"""The tone and the meaning of each level, in the order in which to review them."""

_FILE_HEADER = re.compile(r"(?m)^(?:diff .*\n(?:[a-z].*\n)*)?--- (.*?)\t?\n\+\+\+ (.*?)\t?\n(?=@@)")
_HUNK_START = re.compile(r"@@ (?:-\S+ )?(?:\+(\d+))?")
_KINDS = {"+": "add", "-": "del", " ": "same", "": "same"}


@dataclass(frozen=True)
class Note:
    tone: str
    label: str
    text: str
    line: int | None = None
    """The line of the new file that it follows. `None` puts it at the end."""
    marked: Collection[int] = ()
    """The lines that get its tone in the margin."""
    survivors: Sequence[Survivor] = ()


class Line(NamedTuple):
    kind: str
    """`add`, `del`, `same`, or `gap` for what stands between hunks."""
    text: text.Code
    number: int | None = None
    """In the new file."""
    tone: str = ""
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class FileDiff:
    path: str
    patch: str
    notes: list[Note] = field(default_factory=list)

    def lines(self, redact: Redactor, limit: int) -> list[Line]:
        """The masked lines. Notes on lines that are not among the first `limit` come last."""
        patch = redact.mask_patch(self.patch, is_code=languages.is_code(self.path))
        lines = list(_parse(text.printable(patch)))
        if lines[limit:]:
            lines[limit:] = [_gap(f"Left out: {count(len(lines) - limit, 'more line')}")]
        tones = {number: note.tone for note in self.notes for number in note.marked}
        numbers = {line.number for line in lines}
        after: defaultdict[int | None, list[Note]] = defaultdict(list)
        for note in self.notes:
            after[note.line if note.line in numbers else None].append(note)
        lines = [
            line._replace(tone=tones.get(n, ""), notes=after[n]) if (n := line.number) else line
            for line in lines
        ]
        if after[None]:
            last = lines.pop() if lines else _gap("The diff is not on this page")
            lines.append(last._replace(notes=[*last.notes, *after[None]]))
        return lines


def split(patch: str) -> list[FileDiff]:
    """One for each file. Consecutive patches of one file are joined."""
    before, *parts = _FILE_HEADER.split(patch)
    files = [FileDiff("", before)] if before.strip() else []
    for old, new, hunks in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name, prefix = (old, "a/") if new == "/dev/null" else (new, "b/")
        path = unquoted_path(name).removeprefix(prefix)
        earlier = files.pop().patch if files and files[-1].path == path else ""
        files.append(FileDiff(path, earlier + hunks))
    return files


def _parse(patch: str) -> Iterator[Line]:
    """A hunk's header may lack a line number, and its lines then have none."""
    number, is_in_hunk = 0, False
    for row in patch.rstrip("\n").split("\n") if patch else ():
        if start := _HUNK_START.match(row):
            yield from [_gap("⋯")] * is_in_hunk
            number, is_in_hunk = int(start[1] or 0), True
        elif row.startswith("\\"):  # git's remark on a missing newline.
            continue
        elif not (is_in_hunk and (kind := _KINDS.get(row[:1]))):
            yield _gap(row)
        elif number and kind != "del":
            yield Line(kind, text.code_line(row), number)
            number += 1
        else:
            yield Line(kind, text.code_line(row))


def _gap(remark: str) -> Line:
    return Line("gap", text.code_line(remark))
