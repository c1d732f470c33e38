"""An edit as a record holds it: by place and hash, with none of the file's text.

What a fix removes may be a password, and git has it anyway. The removed text is named by ranges of
the file as it was before the run, and the text that the fix left by a range of the published file.
Where a squash has lost such a version, the text is found again in another one by its hash.
"""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from wfm.findings.editing.positions import to_bytes, to_text
from wfm.findings.editing.undo import RecordedEdit
from wfm.wording import with_lf

_TOKEN = re.compile(rb"[\w\x80-\xff]+|[^\w\x80-\xff]+")

Piece = tuple[NonNegativeInt, NonNegativeInt] | str
"""A start and a length; or text that an earlier fix of the same run wrote."""


class Removed(BaseModel):
    model_config = ConfigDict(frozen=True)

    blob: str | None
    """The file before the run."""
    pieces: tuple[Piece, ...]
    hash: str

    def read(self, versions: Iterable[bytes], *, search: bool = True) -> bytes | None:
        """From the first of these versions of the file that has the text."""
        size = sum(len(to_bytes(p)) if isinstance(p, str) else p[1] for p in self.pieces)
        for data in _in_each_style(itertools.chain([b""], versions)):
            text = b"".join(
                to_bytes(p) if isinstance(p, str) else data[p[0] : p[0] + p[1]] for p in self.pieces
            )
            if _hash(text) == self.hash:
                return text
            if search and (found := _search(data, size, self.hash)) is not None:
                return found
        return None


class EditReference(BaseModel):
    """The fields that it shares with `RecordedEdit` mean the same."""

    model_config = ConfigDict(frozen=True)

    path: str
    blob: str | None
    line: int
    start: NonNegativeInt
    lengths: tuple[NonNegativeInt, NonNegativeInt | None, NonNegativeInt]
    """Of `before`, `new` and `after`, which make up the window that begins at `start`."""
    hash: str
    """Of the window."""
    removed: Removed | None
    distinct: bool

    @classmethod
    def to(cls, edit: RecordedEdit, original: bytes, blob: str | None) -> "EditReference":
        """`original` is the file before the run, and `blob` its id."""
        before, new, after = (to_bytes(text or "") for text in (edit.before, edit.new, edit.after))
        old = to_bytes(edit.old or "")
        pieces = tuple(_pieces(old, original, edit.old_start))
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
        )

    def window(self, published: bytes | None, current: bytes | None) -> bytes | None:
        size = sum(length or 0 for length in self.lengths)
        versions = list(_in_each_style([published or b"", current or b""]))
        in_place = (data[self.start : self.start + size] for data in versions)
        moved = (_search(data, size, self.hash) for data in _in_each_style([current or b""]))
        found = (text for text in itertools.chain(in_place, moved) if text is not None)
        return next((text for text in found if _hash(text) == self.hash), None)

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


def _pieces(old: bytes, original: bytes, start: int) -> Iterator[Piece]:
    """After the first pass, some of `old` may have moved, and some be the work of other fixes."""
    if not old:
        return
    if (at := start if original.startswith(old, start) else original.find(old)) >= 0:
        yield at, len(old)
    elif len(lines := old.splitlines(keepends=True)) > 1:
        yield from (piece for line in lines for piece in _pieces(line, original, 0))
    elif len(tokens := _TOKEN.findall(old)) > 1:
        yield from (piece for token in tokens for piece in _pieces(token, original, 0))
    else:
        yield to_text(old)


def _in_each_style(versions: Iterable[bytes]) -> Iterator[bytes]:
    """Another clone may check the file out with other line ends."""
    for data in versions:
        yield from dict.fromkeys([data, with_lf(data), with_lf(data).replace(b"\n", b"\r\n")])


def _search(data: bytes, size: int, digest: str) -> bytes | None:
    """Most texts begin a line, so those places are tried first."""
    line_starts = (found.end() for found in re.finditer(b"\n", data))
    starts = itertools.chain(line_starts, range(len(data) - size + 1))
    return next(
        (data[at : at + size] for at in starts if _hash(data[at : at + size]) == digest), None
    )


def _hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
