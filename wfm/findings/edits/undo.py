"""Records the edits of a fix, and finds them again in order to reverse them.

A line-based patch cannot separate two fixes on one line, and text alone cannot tell a fix from code
that reads the same. So an edit is followed through a diff from the published file, by line and then
by token. If that file is lost, as after a squash, the edit is found by a window of text that
occurred nowhere else.
"""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_serializer

from wfm.findings.edits.positions import carry, counterpart, index_lines, to_bytes, to_text
from wfm.findings.edits.splices import Splice
from wfm.git.modes import mode_of
from wfm.git.repo import Mode
from wfm.text import with_lf

_CONTEXT_LINES = (0, 1, 2, 4, 8, 16)
_BYTES_PER_LINE = 200
_MAX_TOKENS = 4000
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[ \t]+|.", re.DOTALL)

Range = tuple[int, int]

_REFERENCE_TOKEN = re.compile(rb"[\w\x80-\xff]+|[^\w\x80-\xff]+")

Piece = tuple[NonNegativeInt, NonNegativeInt] | str
"""A start and a length; or text that an earlier fix of the same run wrote."""


class RecordedEdit(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    blob: str | None = None
    """The blob id of the published file."""
    line: int
    """Where `before` starts, from 1."""
    before: str
    old: str | None
    """`None` if the fix created the file."""
    new: str | None
    """`None` if the fix deleted the file."""
    after: str
    distinct: bool
    """Whether the window was in the fixed file once, and not in the unfixed one."""
    mode: Mode | None = None
    """The file's new mode, if the edit sets that and nothing else."""
    start: int = Field(default=0, exclude=True)
    """The offset of `before` in the fixed file."""
    old_start: int = Field(default=0, exclude=True)
    """The offset of `old` in the unfixed file."""
    step: int | None = Field(default=None, exclude=True)
    """The pass that made it, from 0."""
    written: str | None = Field(default=None, exclude=True)
    """What the fix wrote, if a later fix or a formatter has changed that."""


class Removed(BaseModel):
    model_config = ConfigDict(frozen=True)

    blob: str | None
    """The blob id of the file before the run."""
    pieces: tuple[Piece, ...]
    hash: str

    @property
    def size(self) -> int:
        return sum(len(to_bytes(p)) if isinstance(p, str) else p[1] for p in self.pieces)

    @property
    def short_hash(self) -> str:
        return self.hash[:10]

    def matches(self, text: bytes) -> bool:
        return _has_hash(text, self.hash)

    def read(self, versions: Iterable[bytes], *, search: bool = True) -> bytes | None:
        """Recover the removed text from the first of these versions of the file that has it."""
        for data in _in_each_style(itertools.chain([b""], versions)):
            text = b"".join(
                to_bytes(p) if isinstance(p, str) else data[p[0] : p[0] + p[1]] for p in self.pieces
            )
            if _has_hash(text, self.hash):
                return text
            if search and (found := _search(data, self.size, self.hash)) is not None:
                return found
        return None


class Origin(BaseModel):
    """Where an edit was made, so that the run's passes can be replayed."""

    model_config = ConfigDict(frozen=True)

    step: NonNegativeInt
    offset: NonNegativeInt
    """Of the removed text, in the file as that pass found it."""
    written: Removed | None = None
    """The new text, if the published file does not have it."""


def record(
    splice: Splice,
    unfixed: bytes | None,
    fixed: bytes | None,
    place: Range,
    *,
    blob: str | None = None,
    step: int | None = None,
) -> RecordedEdit:
    """What `splice` did to `unfixed`. Its result is at `place` in `fixed`."""
    data, (start, end) = fixed or b"", place
    lines = index_lines(data)
    own = lines.covering(start, end)
    # A deletion is known only by both its neighbours.
    for size in _CONTEXT_LINES[0 if data[start:end].strip() else 1 :]:
        reach = _BYTES_PER_LINE * (size + 1)
        first = max(lines.start(own.start - size), start - reach)
        last = min(lines.start(own.stop + size), end + reach)
        window = data[first:last]
        if distinct := data.count(window) == 1 and window not in (unfixed or b""):
            break
    return RecordedEdit(
        path=splice.path,
        blob=blob,
        line=lines.line_at(first) + 1,
        before=to_text(data[first:start]),
        old=None if unfixed is None else to_text(unfixed[splice.start : splice.end]),
        new=None if fixed is None else to_text(data[start:end]),
        after=to_text(data[end:last]),
        distinct=distinct,
        mode=mode_of(splice.new) if splice.only_sets_mode and unfixed is not None else None,
        start=first,
        old_start=splice.start,
        step=step,
    )


def reverse(edit: RecordedEdit, data: bytes | None, published: bytes | None) -> Splice | None:
    """The splice that takes `edit` out of `data`, or `None` if it is not there as it was made."""
    if edit.new is None:
        return Splice(edit.path, 0, 0, to_bytes(edit.old or "")) if data is None else None
    if data is None:
        return None
    if edit.old is None:
        untouched = with_lf(data) == with_lf(to_bytes(edit.new))
        return Splice(edit.path, 0, len(data), None) if untouched else None
    if (place := _find(edit, with_lf(data), with_lf(published or b""))) is None:
        return None
    start, end = carry(with_lf(data), data, *place) or place
    old, window = to_bytes(edit.old), edit.before + edit.new + edit.after
    if "\n" in window and ("\r\n" in window) != (b"\r\n" in data):
        old = index_lines(data).in_local_style(old, start)
    return Splice(edit.path, start, end, old)


def follow(old: bytes, new: bytes, place: Range, *, reformatted: bool = False) -> Range | None:
    """Find a range of `old` unchanged in `new`, or with `reformatted`, its new form."""
    if old == new:
        return place
    if carried := carry(old, new, *place):
        return carried
    (first, last), (start, end) = counterpart(old, new, *place)
    alignment = _Alignment(old[first:last], new[start:end], place[0] - first, place[1] - first)
    found = alignment.exact() or (alignment.between_neighbours() if reformatted else None)
    return (start + found[0], start + found[1]) if found else None


class EditReference(BaseModel):
    """A `RecordedEdit` as records store it: by position and hash, with none of the file's text.

    A fix may remove a password, and git has the text anyway. Removed text is named by ranges of the
    file before the run, and new text by a range of the published file. If a squash has lost that
    version, the text is found in another by its hash.
    """

    model_config = ConfigDict(frozen=True)

    path: str
    blob: str | None
    line: int
    start: NonNegativeInt
    lengths: tuple[NonNegativeInt, NonNegativeInt | None, NonNegativeInt]
    """The lengths of `before`, `new` and `after`, which form the window at `start`."""
    hash: str
    """The hash of the window."""
    removed: Removed | None
    distinct: bool
    mode: Mode | None = None
    origin: Origin | None = None
    """`None` in older records, and if the edit creates or deletes a file or sets its mode."""

    @model_serializer(mode="wrap")
    def _omit_unset(self, dump: Callable[["EditReference"], dict[str, Any]]) -> dict[str, Any]:
        fields = dump(self)
        for name in ("mode", "origin"):
            if not fields.get(name):
                fields.pop(name, None)
        return fields

    @classmethod
    def to(cls, edit: RecordedEdit, original: bytes, blob: str | None) -> "EditReference":
        """`original` is the file before the run, and `blob` its id."""
        before, new, after = (to_bytes(text or "") for text in (edit.before, edit.new, edit.after))
        old = to_bytes(edit.old or "")
        pieces = tuple(_pieces(old, original, edit.old_start))
        origin = None
        if edit.step is not None and None not in (edit.old, edit.new) and not edit.mode:
            written = None if edit.written is None else _written(to_bytes(edit.written), original)
            origin = Origin(step=edit.step, offset=edit.old_start, written=written)
        return cls(
            path=edit.path,
            blob=edit.blob,
            line=edit.line,
            start=edit.start,
            lengths=(len(before), None if edit.new is None else len(new), len(after)),
            hash=_hash(before + new + after),
            removed=None
            if edit.old is None
            else Removed(blob=blob, pieces=pieces, hash=_hash(old)),
            distinct=edit.distinct,
            mode=edit.mode,
            origin=origin,
        )

    @property
    def short_hash(self) -> str:
        return self.hash[:8]

    def abbreviated(self) -> "EditReference":
        """A form without the offset, and with shorter hashes: enough to search a file by."""
        old = self.removed and self.removed.model_copy(update={"hash": self.removed.short_hash})
        return self.model_copy(update={"start": 0, "hash": self.short_hash, "removed": old})

    def window(self, published: bytes | None, current: bytes | None) -> bytes | None:
        size = sum(length or 0 for length in self.lengths)
        versions = list(_in_each_style([published or b"", current or b""]))
        in_place = (
            data[start : start + size]
            for data in versions
            for start in [self.start or index_lines(data).start(self.line - 1)]
        )
        moved = (_search(data, size, self.hash) for data in versions)
        found = (text for text in itertools.chain(in_place, moved) if text is not None)
        return next((text for text in found if _has_hash(text, self.hash)), None)

    def with_text(self, window: bytes, old: bytes | None) -> RecordedEdit:
        before, new, _ = self.lengths
        return RecordedEdit(
            path=self.path,
            blob=self.blob,
            line=self.line,
            before=to_text(window[:before]),
            old=None if old is None else to_text(old),
            new=None if new is None else to_text(window[before : before + new]),
            after=to_text(window[before + (new or 0) :]),
            distinct=self.distinct,
        )


class _Alignment:
    """Two versions of a few lines, matched token by token, and a range of the first."""

    def __init__(self, old: bytes, new: bytes, start: int, end: int) -> None:
        self._start, self._end, self._size = start, end, len(new)
        ours, theirs = _TOKEN.findall(old), _TOKEN.findall(new)
        blocks = []
        if len(ours) + len(theirs) <= _MAX_TOKENS:  # Matching is quadratic.
            blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        a, b = (list(accumulate(map(len, side), initial=0)) for side in (ours, theirs))
        self._tokens = [
            (a[i + n], a[i + n + 1], b[j + n], b[j + n + 1])
            for i, j, size in blocks
            for n in range(size)
        ]
        """For each token that both have: its range in the old text, then in the new."""

    def exact(self) -> Range | None:
        start, end = self._start, self._end
        if start == end:  # Either neighbour marks the spot of a deletion.
            spots = [b + start - a for a, stop, b, _ in self._tokens if a <= start < stop]
            spots += [stop for _, own, _, stop in self._tokens if own == start]
            return (spots[0], spots[0]) if spots else None
        own = [token for token in self._tokens if token[0] < end and token[1] > start]
        whole = own and own[0][0] <= start and own[-1][1] >= end
        if not whole or any((a[1], a[3]) != (b[0], b[2]) for a, b in pairwise(own)):
            return None
        return own[0][2] + start - own[0][0], own[-1][3] - (own[-1][1] - end)

    def between_neighbours(self) -> Range | None:
        left = [token[3] for token in self._tokens if token[1] <= self._start]
        right = [token[2] for token in self._tokens if token[0] >= self._end]
        return (max(left, default=0), min(right, default=self._size)) if self._tokens else None


def _find(edit: RecordedEdit, data: bytes, published: bytes) -> Range | None:
    texts = (edit.before, edit.old, edit.new, edit.after)
    before, old, new, after = (with_lf(to_bytes(text or "")) for text in texts)
    window, unfixed = before + new + after, before + old + after
    at = published.find(window, index_lines(published).start(edit.line - 1))
    if at >= 0 and (published or not data):
        start = at + len(before)
        if place := follow(published, data, (start, start + len(new))):
            more_unfixed = bool(unfixed) and data.count(unfixed) > published.count(unfixed)
            is_gone = _trace(old, new, data, place[0]) != _trace(old, new, published, start)
            return None if more_unfixed or is_gone else place
    if edit.distinct and data.count(window) == 1 and (unfixed in window or unfixed not in data):
        start = data.index(window) + len(before)
        return start, start + len(new)
    return None


def _trace(old: bytes, new: bytes, data: bytes, start: int) -> object:
    """A value that changes if the edit is undone, even though `new` is still found at `start`."""
    if not (old + new).strip():  # Only spacing changed, so measure it.
        left, right = (
            data[max(start - _BYTES_PER_LINE, 0) : start],
            data[start : start + _BYTES_PER_LINE],
        )
        return len(left) - len(left.rstrip()) + len(right) - len(right.lstrip())
    offsets = {old.find(new), old.rfind(new)} - {-1}
    return any(start >= offset and data.startswith(old, start - offset) for offset in offsets)


def _pieces(old: bytes, original: bytes, start: int) -> Iterator[Piece]:
    """Express `old` as ranges of `original`. Earlier fixes may have moved or written parts."""
    if not old:
        return
    if (at := start if original.startswith(old, start) else original.find(old)) >= 0:
        yield at, len(old)
    elif len(lines := old.splitlines(keepends=True)) > 1:
        yield from (piece for line in lines for piece in _pieces(line, original, 0))
    elif len(tokens := _REFERENCE_TOKEN.findall(old)) > 1:
        yield from (piece for token in tokens for piece in _pieces(token, original, 0))
    else:
        yield to_text(old)


def _written(text: bytes, original: bytes) -> Removed:
    """Words that `original` has are never copied: a later fix may have removed a password."""
    pieces: list[Piece] = []
    for token in _REFERENCE_TOKEN.findall(text):
        last = pieces[-1] if pieces else ""
        if not isinstance(last, str) and original.startswith(token, sum(last)):
            pieces[-1] = last[0], last[1] + len(token)
        elif re.match(rb"[\w\x80-\xff]", token) and (at := original.find(token)) >= 0:
            pieces.append((at, len(token)))
        elif last and isinstance(last, str):
            pieces[-1] = last + to_text(token)
        else:
            pieces.append(to_text(token))
    return Removed(blob=None, pieces=tuple(pieces), hash=_hash(text)[:6])


def _in_each_style(versions: Iterable[bytes]) -> Iterator[bytes]:
    """Each version with LF and with CRLF, since another clone may use other line ends."""
    for data in versions:
        yield from dict.fromkeys([data, with_lf(data), with_lf(data).replace(b"\n", b"\r\n")])


def _search(data: bytes, size: int, digest: str) -> bytes | None:
    """Find the text with this hash. The starts of lines are the likeliest, and come first."""
    line_starts = (found.end() for found in re.finditer(b"\n", data))
    starts = itertools.chain(line_starts, range(len(data) - size + 1))
    return next(
        (data[at : at + size] for at in starts if _has_hash(data[at : at + size], digest)), None
    )


def _has_hash(text: bytes, digest: str) -> bool:
    """`digest` may be abbreviated."""
    return bool(digest) and _hash(text).startswith(digest)


def _hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
