"""Fixes and contents in memory, for the decisions that need no repository."""

from wfm.findings.contents import Contents
from wfm.findings.edits.splices import Splice, consolidate
from wfm.findings.model import Finding
from wfm.findings.plan import Fix, splices_of


class _Files:
    """What `Contents` asks of a repository."""

    def __init__(self, files):
        self.files = files

    def files_at(self, commit):
        return self.files

    def read(self, commit, paths):
        return {path: self.files[path] for path in paths if path in self.files}


def contents(files):
    encoded = {
        path: text.encode() if isinstance(text, str) else text for path, text in files.items()
    }
    return Contents(_Files(encoded), "base")


def fix_of(id, *splices, blockers=()):
    return Fix([Finding(id=id, title=id)], consolidate(splices), frozenset(blockers))


def splice(before, path, old, new):
    """Replaces the only `old`. A `¦` in it marks a point to insert at; `None` is no file."""
    data = before[path] or b""
    if old is None or new is None:
        return Splice(path, 0, len(data), None if new is None else new.encode())
    head, point, tail = old.encode().partition("¦".encode())
    assert data.count(head + tail) == 1, old
    start = data.index(head + tail)
    span = (start + len(head),) * 2 if point else (start, start + len(head))
    return Splice(path, *span, new.encode())


def history(files, *passes):
    """Steps from `{id: (path, old, new) or a list of them}` for each pass."""
    before, steps = contents(files), []
    for edits in passes:
        fixes = [
            fix_of(
                id, *(splice(before, *each) for each in (own if isinstance(own, list) else [own]))
            )
            for id, own in edits.items()
        ]
        steps.append((before, fixes))
        before = before.with_splices(splices_of(fixes))
    return steps
