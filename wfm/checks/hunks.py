"""Splits the change to a file into hunks, each of which can be applied or left out alone.

A hunk is a run of changed lines, with no context. Neighbouring runs are joined if they are in one
statement, or if the file would not parse with only some of them.
"""

import bisect
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from wfm import languages
from wfm.checks.packages.locks import is_lock_file
from wfm.checks.syntax_errors import can_parse, new_error
from wfm.git.diff import changed_lines, is_binary

if TYPE_CHECKING:
    from tree_sitter import Node

_STATEMENT_LIST = re.compile(
    r"(?:block|_body|declaration_list|statement_list|_case)$|^(?:module|program|source_file)$"
)
_MAX_CODE_BYTES, _MAX_DATA_BYTES = 20_000_000, 2_000_000
"""Limits on a text's size times its runs, each of which costs a parse. Above, it is one hunk."""


class Run(NamedTuple):
    """Lines of the old file, from 0, and the lines of the new file that replace them."""

    old: range
    new: range


class Hunk(NamedTuple):
    runs: tuple[Run, ...]
    symbol: str = ""
    """The function or class that it begins in, such as `Stack.push`."""


class Text:
    """One version of a file. Only LF ends a line, as in git."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self.starts = list(itertools.accumulate(map(len, io.BytesIO(data)), initial=0))
        """The offset of each line, and then of the end."""

    def span(self, lines: range) -> tuple[int, int]:
        return self.starts[lines.start], self.starts[lines.stop]

    def __getitem__(self, lines: range) -> bytes:
        return self.data[slice(*self.span(lines))]

    @property
    def lines(self) -> range:
        return range(len(self.starts) - 1)

    @functools.cached_property
    def tree(self) -> "Node | None":
        language = languages.parsable_language(self.path, self.data)
        return language.parse(self.data) if language else None


def split(old: Text, new: Text) -> list[Hunk]:
    """The hunks, in order. A binary file or a lock file has one."""
    if old.data == new.data:
        return []
    if is_binary(old.data) or is_binary(new.data):
        return [Hunk((Run(old.lines, new.lines),))]
    runs = [Run(*lines) for lines in changed_lines(old.data, new.data)]
    if is_lock_file(new.path):
        return [Hunk(tuple(runs))]
    groups = (
        group
        for part, inside in _top_level_parts(old, new, runs)
        for group in _parsable_groups(old, new, part, _by_statement(old, new, inside))
    )
    return [Hunk(tuple(group), _symbol(old, new, group[0])) for group in groups]


def apply(old: Text, new: Text, runs: Iterable[Run], within: range | None = None) -> bytes:
    """The old file, or these lines of it, with the given runs, which must be in order."""
    lines = old.lines if within is None else within
    pieces, at = [], lines.start
    for run in runs:
        pieces += [old[range(at, run.old.start)], new[run.new]]
        at = run.old.stop
    return b"".join([*pieces, old[range(at, lines.stop)]])


def _top_level_parts(old: Text, new: Text, runs: list[Run]) -> Iterator[tuple[range, list[Run]]]:
    """Lines of `old` that parse alone, each with its runs, so that less has to be parsed.

    The file is cut before each unchanged line that begins a top-level statement in both versions.
    """
    if not (old.tree and new.tree and languages.parsable_language(new.path)):
        yield old.lines, runs
        return
    ours, theirs = (
        {node.start_point[0] for node in tree.named_children if node.start_point[1] == 0}
        for tree in (old.tree, new.tree)
    )
    cuts = [0]
    stops = [*(run.old.start for run in runs), old.lines.stop]
    for before, stop in zip([Run(range(0), range(0)), *runs], stops, strict=True):
        shift = before.new.stop - before.old.stop
        cuts += [n for n in range(before.old.stop, stop) if n in ours and n + shift in theirs]
    # Lines that are inserted at a cut belong to the part before it.
    for n, inside in itertools.groupby(
        runs, lambda run: bisect.bisect_left(cuts, run.old.start, 1)
    ):
        yield range(cuts[n - 1], cuts[n] if n < len(cuts) else old.lines.stop), list(inside)


def _by_statement(old: Text, new: Text, runs: list[Run]) -> list[list[Run]]:
    groups = [[runs[0]]]
    for first, second in itertools.pairwise(runs):
        if _is_one_statement(old, first.old, second.old) or _is_one_statement(
            new, first.new, second.new
        ):
            groups[-1].append(second)
        else:
            groups.append([second])
    return groups


def _is_one_statement(text: Text, first: range, second: range) -> bool:
    """Whether the end of `first` and the start of `second` meet without passing through a block."""
    if text.tree is None or text.tree.has_error:
        return False
    # Where a side has no code, the line end before it stands for its place.
    end = max(text.span(first)[0] + len(text[first].rstrip()) - 1, 0)
    start = _first_code(text, second) if text[second].strip() else text.span(second)[0] - 1
    for offset in (end, start):
        for node in _enclosing(text.tree, offset):
            if _STATEMENT_LIST.search(node.type):
                return False
            if node.start_byte <= end and start < node.end_byte:
                break
    return True


def _parsable_groups(old: Text, new: Text, part: range, groups: list[list[Run]]) -> list[list[Run]]:
    if len(groups) == 1 or not can_parse(new.path, old.data):
        return groups
    before, every = old[part], _joined(groups)
    if len(before) * len(groups) > (_MAX_CODE_BYTES if old.tree else _MAX_DATA_BYTES):
        return [every]

    def parses(runs: Sequence[Run]) -> bool:
        return not new_error(new.path, before, apply(old, new, runs, part))

    is_valid = parses(every)

    def stands_alone(start: int, stop: int) -> bool:
        rest = [*groups[:start], *groups[stop:]]
        return parses(_joined(groups[start:stop])) and (not is_valid or parses(_joined(rest)))

    cuts = [0]
    while (start := cuts[-1]) < len(groups):
        stops = range(start + 1, len(groups) + 1)
        if stop := next((stop for stop in stops if stands_alone(start, stop)), None):
            cuts.append(stop)
        elif is_valid and start:
            cuts.pop()
            while cuts[-1] and not stands_alone(cuts[-1], len(groups)):
                cuts.pop()
            cuts.append(len(groups))
        else:  # The change itself has a syntax error, which should not take its neighbours along.
            cuts.append(start + 1)
    return [_joined(groups[start:stop]) for start, stop in itertools.pairwise(cuts)]


def _joined(groups: Iterable[list[Run]]) -> list[Run]:
    return [run for group in groups for run in group]


def _symbol(old: Text, new: Text, run: Run) -> str:
    text, lines = (new, run.new) if new[run.new].strip() else (old, run.old)
    if text.tree is None:
        return ""
    names = (
        node.child_by_field_name("name")
        for node in _enclosing(text.tree, _first_code(text, lines))
        if node.child_by_field_name("body")
    )
    return b".".join(reversed([name.text or b"" for name in names if name])).decode(
        errors="replace"
    )


def _first_code(text: Text, lines: range) -> int:
    return text.span(lines)[1] - len(text[lines].lstrip())


def _enclosing(root: "Node", offset: int) -> Iterator["Node"]:
    """The nodes that hold a byte, the innermost first."""
    node = root.descendant_for_byte_range(offset, offset + 1)
    while node:
        yield node
        node = node.parent
