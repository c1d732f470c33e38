"""Diffs of bytes in memory.

pygit2 takes 25 ms to import, and most commands that load this module make no diff.
"""

import re
from collections.abc import Iterator


def patch(path: str, old: bytes | None, new: bytes | None) -> bytes:
    """A patch that `git apply` takes. `None` stands for a file that does not exist."""
    if old == new:
        return b""
    import pygit2

    made = pygit2.Patch.create_from(old, new, path, path, pygit2.enums.DiffOption.FORCE_TEXT)
    # Its `index` line would claim a file mode that is not known here.
    return re.sub(rb"\nindex .*", b"", made.data, count=1)


def changed_lines(old: bytes, new: bytes) -> Iterator[tuple[range, range]]:
    """Each run of lines of `old`, counted from 0, with the run of `new` that replaces it."""
    import pygit2

    options = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.PATIENCE
    for hunk in pygit2.Patch.create_from(old, new, flag=options, context_lines=0).hunks:
        yield _lines(hunk.old_start, hunk.old_lines), _lines(hunk.new_start, hunk.new_lines)


def _lines(start: int, count: int) -> range:
    # An empty side of a hunk names the line before it.
    first = start - 1 if count else start
    return range(first, first + count)
