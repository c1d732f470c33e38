"""Links through files that are created, deleted or renamed, other than by imports."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from wfm.findings.dependencies.edits import Edit, History, Link, mutual

_PATH = re.compile(rb"[\w@.\x80-\xff/-]*[./][\w\x80-\xff-]+")
_MAX_NAMESAKES = 3
"""A path or a line that fits more files than this says nothing."""


def links(history: History) -> Iterator[Link]:
    deleted = [edit for edit in history.edits if edit.splice.new is None]
    created = [
        edit
        for edit in history.edits
        if edit.splice.new is not None and history.steps[edit.step][0][edit.splice.path] is None
    ]
    if created or deleted:
        yield from _by_path(history, created, deleted)
        yield from _renames(created, deleted)
        yield from _in_the_way(history, created, deleted)


def _by_path(history: History, created: list[Edit], deleted: list[Edit]) -> Iterator[Link]:
    """The fixes that start or stop naming such a file."""
    new_files, old_files = _by_spelling(created), _by_spelling(deleted)
    for edit in history.edits:
        old, new = set(_PATH.findall(edit.old)), set(_PATH.findall(edit.new))
        for spelling in new - old:
            for other in _named(history, new_files, spelling, edit):
                yield edit.fix, other.fix
        for spelling in old - new:
            for other in _named(history, old_files, spelling, edit):
                yield other.fix, edit.fix


def _by_spelling(edits: list[Edit]) -> dict[str, list[Edit]]:
    """By each ending of the path and, as `mock.patch` or an entry point has it, of the module."""
    found = defaultdict(list)
    for edit in edits:
        parts = edit.splice.path.split("/")
        for n in range(len(parts)):
            found["/".join(parts[n:])].append(edit)
            if parts[-1].endswith(".py") and n < len(parts) - 1:
                found[".".join(parts[n:]).removesuffix(".py")].append(edit)
    return found


def _named(history: History, files: dict[str, list[Edit]], text: bytes, user: Edit) -> list[Edit]:
    spelling, before = text.decode(errors="surrogateescape"), history.steps[user.step][0]
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(user.splice.path), spelling))
    for path in (beside, posixpath.normpath(spelling)):
        if exact := [edit for edit in files.get(path, ())[-50:] if edit.splice.path == path]:
            return exact[:1]
        if path in before:
            return []
    if spelling.startswith("."):
        return []
    found = files.get(spelling.lstrip("/")) or files.get(spelling.rpartition(".")[0], [])
    return found if len(found) <= _MAX_NAMESAKES else []


def _renames(created: list[Edit], deleted: list[Edit]) -> Iterator[Link]:
    """A deleted file and a created one that share most of their lines."""
    had: defaultdict[bytes, list[Edit]] = defaultdict(list)
    sizes = {}
    for edit in deleted:
        sizes[edit] = len(lines := _lines(edit.old))
        for line in lines:
            had[line].append(edit)
    for edit in created if deleted else ():
        lines = _lines(edit.new)
        telling = (had[line] for line in lines & had.keys() if len(had[line]) <= _MAX_NAMESAKES)
        for other, _ in Counter(each for edits in telling for each in edits).most_common(1):
            if 2 * len(lines & _lines(other.old)) >= max(len(lines), sizes[other]):
                yield from mutual((edit.fix, other.fix))


def _in_the_way(history: History, created: list[Edit], deleted: list[Edit]) -> Iterator[Link]:
    """A file and a folder cannot have one path, and a later edit needs its file."""
    gone = {edit.splice.path: edit for edit in deleted}
    new = {edit.splice.path: edit for edit in created}
    for edit in created:
        yield from ((edit.fix, gone[f].fix) for f in _folders(edit.splice.path) if f in gone)
    for edit in deleted:
        yield from ((new[f].fix, edit.fix) for f in _folders(edit.splice.path) if f in new)
    for edit in history.edits:
        if (creation := new.get(edit.splice.path)) and creation.step < edit.step:
            yield edit.fix, creation.fix


def _folders(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _lines(text: bytes) -> set[bytes]:
    return {line.strip() for line in text.splitlines()} - {b""}
