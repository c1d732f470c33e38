"""Splits a hunk into parts that can land alone, so that a bad statement does not fail the rest.

Each splice is cut between statements, and the old statements are aligned with the new. The pieces
that cannot do without each other are then joined again.
"""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from tree_sitter import Node

from wfm import languages
from wfm.checks.syntax_errors import new_error
from wfm.findings.contents import Contents
from wfm.findings.dependencies import needs
from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice
from wfm.findings.plan import Fix

MAX_PARTS = 30

T = TypeVar("T")
_Part = tuple[Splice, ...]
_BLOCK = re.compile(
    r"^(?:module|program|source_file|statement_list|(?:statement_)?block|(?:class|interface)_body"
    r"|(?:field_)?declaration_list|import_spec_list|match_block|switch_body)$"
)
_PREFIX = re.compile(r"comment|^attribute_item$|^decorator$")
"""Nodes that belong to the statement below them."""
_COMMENT_LINE = re.compile(rb"\s*(?:#|//|--|;|/?\*)")
_TOKEN = re.compile(rb"\w+")
_MAX_COMPARISONS = 40_000
_SIMILAR = 0.45
"""The share of their words that a statement and its new version have in common."""


def split(before: Contents, fix: Fix) -> list[_Part]:
    """Parts that together give the fix's result, and of which any subset is compatible."""
    pieces: list[Splice] = []
    together: list[Sequence[Splice]] = []
    for path, own in splices.by_path(fix.splices):
        old = before[path]
        new = splices.apply(old, own)
        if old is None or new is None or b"\0" in old or b"\0" in new:
            pieces += own
            together.append(own)
            continue
        cut = _cut(_Text(path, old), _Text(path, new), own)
        pieces += cut
        together += [*_in_one_statement(path, old, cut), *_moves(old, cut)]
    if len(pieces) > 1:
        alone = [Fix(fix.findings, (piece,)) for piece in pieces]
        needed = needs([(before, alone)])
        together += [(*a.splices, *b.splices) for a, others in needed.items() for b in others]
    parts = _joined([(piece,) for piece in pieces], together)
    parts = [tuple(sorted(itertools.chain(*run))) for run in _runs(parts, MAX_PARTS)]
    parts = _parsable(before, parts)
    return parts if len(parts) > 1 else [fix.splices]


class _Text:
    """One version of a file."""

    def __init__(self, path: str, data: bytes) -> None:
        self.data = data
        language = languages.parsable_language(path, data)
        self.root = language.parse(data) if language else None

    def chunks(self, start: int, end: int) -> list[bytes]:
        """The text of a range, cut where a statement starts that no new statement contains."""
        cuts = self._statements(self.root, start, end) if self.root else self._lines(start, end)
        bounds = sorted({start, end, *(at for at in cuts if self.data[start:at].strip())})
        return [self.data[a:b] for a, b in itertools.pairwise(bounds)]

    def _lines(self, start: int, end: int) -> Iterator[int]:
        is_below_comment = False
        for line in self.data[start:end].splitlines(keepends=True):
            if line.strip() and not is_below_comment:
                yield start
            is_below_comment = bool(_COMMENT_LINE.match(line))
            start += len(line)

    def _statements(self, root: Node, start: int, end: int) -> Iterator[int]:
        pending = [root]
        while pending:
            node, is_attached = pending.pop(), False
            for child in node.named_children:
                top = self.data.rfind(b"\n", 0, child.start_byte) + 1
                starts_line = not self.data[top : child.start_byte].strip()
                is_statement = _BLOCK.match(node.type) or (child.is_extra and _has_block(node))
                # A comment above a block's first statement is outside the block, in Python.
                is_attached |= (
                    node.type == "block"
                    and child == node.named_children[0]
                    and bool(node.prev_sibling and node.prev_sibling.is_extra)
                )
                if is_statement and starts_line and not is_attached and start < top < end:
                    yield top
                is_attached = starts_line and bool(_PREFIX.search(child.type))
                is_inside = start <= child.start_byte and _end(child) <= end
                is_cut_open = not is_inside or _BLOCK.match(child.type)
                if is_cut_open and child.start_byte < end and start < child.end_byte:
                    pending.append(child)


def _has_block(node: Node) -> bool:
    return any(child.type == "block" for child in node.children)


def _end(node: Node) -> int:
    """Where its last word ends. A diff may take a closing bracket for another statement's."""
    return node.start_byte + len((node.text or b"").rstrip(b" \t\r\n)]};,"))


def _cut(old: _Text, new: _Text, own: list[Splice]) -> list[Splice]:
    pieces = []
    for splice, place in splices.applied_ranges(own).items():
        at, pairs = splice.start, _aligned(old.chunks(*splice[1:3]), new.chunks(*place))
        for removed, added in pairs:
            if removed != added:
                piece = Splice(splice.path, at, at + len(removed), added)
                pieces.append(_trimmed(piece, removed) if len(pairs) > 1 else piece)
            at += len(removed)
    return _with_insertions_apart(old.data, pieces)


def _aligned(old: list[bytes], new: list[bytes]) -> list[tuple[bytes, bytes]]:
    """Each old chunk with the new one that replaces it. Either may be empty."""
    if len(old) * len(new) > _MAX_COMPARISONS:
        return list(zip(old, new, strict=True)) if len(old) == len(new) else [_whole(old, new)]
    moved = {chunk.strip() for chunk in old} & {chunk.strip() for chunk in new}
    pairs = []
    for _, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pairs += _by_similarity(old[a:b], new[c:d], moved)
    return pairs


def _by_similarity(
    old: list[bytes], new: list[bytes], moved: set[bytes]
) -> list[tuple[bytes, bytes]]:
    if old == new:
        return list(zip(old, new, strict=True))
    if not (old and new):
        return [*((chunk, b"") for chunk in old), *((b"", chunk) for chunk in new)]
    left, right = ([set(_TOKEN.findall(chunk)) for chunk in side] for side in (old, new))
    score, _, i, j = max(
        (2 * len(a & b) / (len(a) + len(b) or 1), -abs(i - j), i, j)
        for i, a in enumerate(left)
        for j, b in enumerate(right)
    )
    if score < _SIMILAR:
        is_parallel = len(old) == len(new) and moved.isdisjoint(c.strip() for c in (*old, *new))
        return list(zip(old, new, strict=True)) if is_parallel else [_whole(old, new)]
    above = _by_similarity(old[:i], new[:j], moved)
    return [*above, (old[i], new[j]), *_by_similarity(old[i + 1 :], new[j + 1 :], moved)]


def _whole(old: list[bytes], new: list[bytes]) -> tuple[bytes, bytes]:
    return b"".join(old), b"".join(new)


def _trimmed(piece: Splice, old: bytes) -> Splice:
    """A replacement without the space that it leaves as it is, where insertions can then go."""
    new = piece.new or b""
    if not (old.strip() and new.strip()):
        return piece
    head, tail = len(_indent([old, new])), len(_indent([old[::-1], new[::-1]]))
    return Splice(piece.path, piece.start + head, piece.end - tail, new[head : len(new) - tail])


def _indent(texts: list[bytes]) -> bytes:
    """The white space that all of these start with."""
    indent = texts[0][: len(texts[0]) - len(texts[0].lstrip())]
    while not all(text.startswith(indent) for text in texts):
        indent = indent[:-1]
    return indent


def _with_insertions_apart(data: bytes, pieces: list[Splice]) -> list[Splice]:
    groups = [list(group) for _, group in itertools.groupby(pieces, key=lambda p: p[1:3])]
    placed: list[Splice] = []
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        low = placed[-1].end + (placed[-1].start == placed[-1].end) if placed else 0
        high = (
            following[0].start - (following[0].start == following[0].end)
            if following
            else len(data)
        )
        placed += _spread(data, group, low, high) if len(group) > 1 else group
    return placed


def _spread(data: bytes, insertions: list[Splice], low: int, high: int) -> Iterator[Splice]:
    """Insertions at one point, which are not compatible, as splices that are.

    Lines that start with the indentation of the next, or end as the one above, can as well be
    inserted a few bytes later or earlier. Between two such points, a splice can replace the byte.
    """
    path, at = insertions[0].path, insertions[0].start
    texts = [insertion.new or b"" for insertion in insertions]
    later = len(_indent([*texts, data[at : max(min(high, at + MAX_PARTS), at)]]))
    above = data[min(max(low, at - MAX_PARTS), at) : at]
    earlier = len(_indent([text[::-1] for text in (*texts, above)]))
    slots = range(2 * (at - earlier), 2 * (at + later) + 1)  # An odd one replaces a byte.
    runs = _runs(texts, len(slots))
    first = min(max(2 * at - len(runs) + 1, slots.start), slots.stop - len(runs))
    for slot, run in enumerate(runs, first):
        start, end, text = slot // 2, (slot + 1) // 2, b"".join(run)
        if start < at:
            rotated = (data[start:at] + text)[: len(text)]
        else:
            rotated = (text + data[at:start])[start - at :]
        yield Splice(path, start, end, rotated + data[start:end])


def _runs(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """The items in at most so many runs, of about equal length."""
    count = min(len(items), most)
    bounds = (len(items) * n // count for n in range(count + 1)) if count else ()
    return [items[a:b] for a, b in itertools.pairwise(bounds)]


def _in_one_statement(path: str, old: bytes, pieces: list[Splice]) -> Iterator[list[Splice]]:
    """The pieces of a wholly new or removed statement that the diff has cut at a blank line."""
    sides = (
        (old, {piece: (piece.start, piece.end) for piece in pieces}),
        (splices.apply(old, pieces) or b"", splices.applied_ranges(pieces)),
    )
    for data, places in sides:
        root = _Text(path, data).root
        for left, right in itertools.pairwise(pieces) if root else ():
            (start, gap), (next_start, end) = places[left], places[right]
            if not (root and start < gap and next_start < end):
                continue
            if not _TOKEN.search(data, gap, next_start):
                last = start + max(len(data[start:gap].rstrip()) - 1, 0)
                first = end - len(data[next_start:end].lstrip())
                node = root.descendant_for_byte_range(last, min(first + 1, end))
                while node and _BLOCK.match(node.type):
                    node = node.parent
                if node and _is_covered(node, data, places.values()):
                    yield [left, right]


def _is_covered(node: Node, data: bytes, places: Iterable[tuple[int, int]]) -> bool:
    """Whether all of the node's words are in these ranges, which are in order."""
    at = node.start_byte
    for start, end in places:
        if _TOKEN.search(data, at, max(min(start, node.end_byte), at)):
            return False
        at = max(at, end)
    return not _TOKEN.search(data, at, max(node.end_byte, at))


def _moves(old: bytes, pieces: list[Splice]) -> Iterator[list[Splice]]:
    """The piece that removes a line, with the one that inserts it elsewhere."""
    removing: defaultdict[bytes, list[Splice]] = defaultdict(list)
    inserting: defaultdict[bytes, list[Splice]] = defaultdict(list)
    for piece in pieces:
        sides = old[piece.start : piece.end], piece.new or b""
        was, now = ({line.strip() for line in text.splitlines()} for text in sides)
        for line in filter(_TOKEN.search, was ^ now):
            (removing if line in was else inserting)[line].append(piece)
    return ([*removing[line], *inserting[line]] for line in removing.keys() & inserting.keys())


def _joined(parts: list[_Part], together: Iterable[Sequence[Splice]]) -> list[_Part]:
    """The parts in order, with those merged that hold the splices of one of `together`."""
    groups = {splice: group for group in map(list, parts) for splice in group}
    for own in together:
        for splice in own:
            small, large = sorted((groups[own[0]], groups[splice]), key=len)
            if small is not large:
                large += small
                groups |= dict.fromkeys(small, large)
    return [tuple(sorted(group)) for group in {id(g): g for g in groups.values()}.values()]


def _parsable(before: Contents, parts: list[_Part]) -> list[_Part]:
    """Join parts until each parses alone and, if the whole does, the rest without it."""
    every = set(itertools.chain(*parts))

    def breaks(chosen: Iterable[Splice], paths: set[str]) -> bool:
        files = before.spliced(splice for splice in chosen if splice.path in paths)
        return any(new_error(path, before[path], data) for path, data in files.items())

    def fails(part: _Part) -> bool:
        paths = {splice.path for splice in part}
        return breaks(part, paths) or breaks(every.difference(part), paths)

    if len(parts) < 2:
        return parts
    if breaks(every, {splice.path for splice in every}):
        broken = [part for part in parts if breaks(part, {splice.path for splice in part})]
        return _joined(parts, [list(itertools.chain(*broken))])
    failing = [part for part in parts if fails(part)]
    while failing and len(parts) > 1:
        part = failing.pop(0)
        nearest = sorted(parts, key=lambda other: abs(parts.index(other) - parts.index(part)))[1:]
        options = [other for other in nearest if other in failing] or nearest
        other = next((o for o in options[:4] if not fails((*part, *o))), options[0])
        parts = _joined(parts, [(*part, *other)])
        merged = next(each for each in parts if part[0] in each)
        failing = [*([merged] if fails(merged) else []), *(f for f in failing if f != other)]
    return parts
