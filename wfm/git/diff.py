"""Diffs of bytes in memory.

pygit2 takes 25 ms to import, and most commands that load this module make no diff.
"""

import functools
import re
from collections.abc import Iterator

_BYTES_SNIFFED = 8000
_LARGE_DIFF = 40


def unquoted_path(name: str) -> str:
    """git writes an unusual name as a C string."""
    if not name.startswith('"'):
        return name
    escaped = name[1:-1].encode(errors="surrogateescape")
    return escaped.decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")


def is_binary(data: bytes) -> bool:
    """By git's own rule."""
    return b"\0" in data[:_BYTES_SNIFFED]


def patch(
    path: str,
    old: bytes | None,
    new: bytes | None,
    *,
    modes: tuple[str, str] = ("100644", "100644"),
    with_binary: bool = False,
) -> bytes:
    """A patch that `git apply` takes. `None` stands for a file that does not exist.

    Without `with_binary`, it says of a binary file only that it differs.
    """
    old, new = (None if data is None else data[:] for data in (old, new))  # As plain bytes.
    if old == new and (old is None or modes[0] == modes[1]):
        return b""
    import pygit2

    options = pygit2.enums.DiffOption
    binary = is_binary(old or b"") or is_binary(new or b"")
    shown = options.SHOW_BINARY if with_binary else options.NORMAL
    flag = options.FORCE_BINARY | shown if binary else options.FORCE_TEXT
    # Two equal sides would give no header.
    sides = (None, b"") if old == new else (old, new)
    made = pygit2.Patch.create_from(*sides, path, path, flag).data
    header, body = re.split(rb"\n(?:\w+ file mode \d+\n)?", made, maxsplit=1)
    if old is None or new is None:
        kind, mode = ("new", modes[1]) if old is None else ("deleted", modes[0])
        header += f"\n{kind} file mode {mode}".encode()
    elif modes[0] != modes[1]:
        header += f"\nold mode {modes[0]}\nnew mode {modes[1]}".encode()
    # The `index` line claims a mode of its own. Only a binary patch needs its ids.
    body = re.sub(rb"\A(index \S+).*\n", rb"\1\n" if binary else b"", body)
    if not (old or new) or old == new:
        body = b""
    return header + b"\n" + body


def changed_lines(old: bytes, new: bytes) -> Iterator[tuple[range, range]]:
    """Each run of lines of `old`, counted from 0, with the run of `new` that replaces it."""
    import pygit2

    options = pygit2.enums.DiffOption
    diff = functools.partial(pygit2.Patch.create_from, old, new, context_lines=0)
    made = diff(flag=options.FORCE_TEXT | options.PATIENCE)
    # Patience keeps functions whole. Where code has moved, it may rewrite all that lies between.
    if (size := sum(made.line_stats)) > _LARGE_DIFF:
        plain = diff(flag=options.FORCE_TEXT)
        made = plain if sum(plain.line_stats) < 0.8 * size else made
    for hunk in made.hunks:
        yield _lines(hunk.old_start, hunk.old_lines), _lines(hunk.new_start, hunk.new_lines)


def _lines(start: int, count: int) -> range:
    # An empty side of a hunk names the line before it.
    first = start - 1 if count else start
    return range(first, first + count)
