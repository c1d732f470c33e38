"""Describes an edit that no test notices, as a diff of one line."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

from wfm.git.diff import changed_lines, is_binary
from wfm.proof.mutants import Mutant
from wfm.proof.report import Survivor
from wfm.text import count, one_line

_LINE_WIDTH = 200
_COMMENT = re.compile(r"//|#(?: |$)|/\*|\*(?:/| |$)")
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[<>=!]=*|&&|\|\||\S""")
_OPERATOR_OR_CONSTANT = re.compile(
    r"""[-+*/%<>!&|?]+=*|==+|\d+|["'].+|and|or|not|if|[Tt]rue|[Ff]alse"""
)


def of_mutant(mutant: Mutant) -> Survivor:
    return _survivor("mutant", mutant.line, mutant.before, mutant.after)


def of_undoing(
    now: bytes | None, undone: bytes | None, *, has_mutants: bool, other_hunks: int = 0
) -> list[Survivor]:
    """Nothing if the hunk may be a refactoring, which rightly passes, and its mutants judge it."""
    now, undone = now or b"", undone or b""
    if is_binary(now) or is_binary(undone):
        return []
    ours, theirs = _lines(now), _lines(undone)
    for here, there in changed_lines(now, undone):
        new, old = (
            list(filter(None, side)) for side in (ours[_as_slice(here)], theirs[_as_slice(there)])
        )
        if not new and set(old) <= set(ours):
            continue  # The lines have only moved.
        if not (has_mutants and new and old) or _is_no_refactoring(new, old):
            line = next((n for n in here if ours[n]), here.start) + 1
            sides = [_shortened(new), _shortened(old)]
            sides[not new] += f" (with {count(other_hunks, 'other hunk')})" * bool(other_hunks)
            return [_survivor("undo", line, *sides)]
    return []


def masked(survivor: Survivor, redact: Callable[[str], str]) -> Survivor:
    return _survivor(survivor.kind, survivor.line, redact(survivor.before), redact(survivor.after))


def _is_no_refactoring(new: list[str], old: list[str]) -> bool:
    """Whether one operator or constant is replaced, or some are added to what was there."""
    ours, theirs = (_TOKEN.findall(" ".join(lines).replace("'", '"')) for lines in (new, old))
    if len(ours) == len(theirs):
        pairs = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
        return len(pairs) == 1 and all(map(_OPERATOR_OR_CONSTANT.fullmatch, pairs[0]))
    rest = iter(ours)
    has_only_grown = all(token in rest for token in theirs)
    return has_only_grown and any(
        map(_OPERATOR_OR_CONSTANT.fullmatch, Counter(ours) - Counter(theirs))
    )


def _shortened(lines: list[str]) -> str:
    return "".join(lines[:1]) + " …" * (len(lines) > 1)


def _as_slice(lines: range) -> slice:
    return slice(lines.start, lines.stop)


def _lines(data: bytes) -> list[str]:
    """Stripped. A comment is left empty."""
    lines = (line.strip() for line in data.decode(errors="replace").split("\n"))
    return ["" if _COMMENT.match(line) else line for line in lines]


def _survivor(kind: Literal["mutant", "undo"], line: int, before: str, after: str) -> Survivor:
    before, after = (one_line(text, _LINE_WIDTH) for text in (before, after))
    diff = "\n".join(f"{sign} {text}" for sign, text in (("-", before), ("+", after)) if text)
    return Survivor(kind=kind, line=line, before=before, after=after, diff=diff)
