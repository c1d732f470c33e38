"""The repository's files at one moment: a commit, or a commit with the uncommitted work on it."""

import contextlib
import os
import posixpath
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from wfm.git import changes, objects
from wfm.memory.bank import MAX_FILE_BYTES
from wfm.memory.staleness import definitions, likeness
from wfm.store import inputs

_ON_DISK = "disk:"
_RENAME_SIMILARITY = 0.5  # As git's.
_MOST_RENAME_CANDIDATES = 500


class Snapshot:
    def __init__(
        self, root: Path, commit: str, uncommitted: Collection[str] = (), later: Iterable[str] = ()
    ) -> None:
        self.root, self.commit, self.uncommitted = root, commit, uncommitted
        self.later = frozenset(later)
        """The commits of HEAD's history that had not been made yet."""
        self.committed = objects.files_at(root, commit)
        self._edited = {path for path in uncommitted if os.path.lexists(root / path)}
        self.files = (self.committed.keys() - set(uncommitted)) | self._edited
        self._texts: dict[str, str] = {}
        self._substance: dict[str, Counter[str]] = {}

    @cached_property
    def directories(self) -> set[str]:
        found: set[str] = set()
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in found:
                found.add(path)
        return found

    def version(self, path: str) -> str:
        """A name for a file's content, to be given to `text`."""
        if path not in self._edited:
            return self.committed[path]
        data = b""
        with contextlib.suppress(OSError):
            if (file := self.root / path).is_symlink():
                data = os.fsencode(file.readlink())
            elif file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                data = file.read_bytes()
            else:  # A submodule, or a file too large to compare.
                return self.committed.get(path, _ON_DISK)
        version = f"{_ON_DISK}{len(data)}:{zlib.crc32(data)}"
        self._texts[version] = inputs.decode(data)
        return version

    def load(self, versions: Iterable[str]) -> None:
        """Fetch at once all that `text` will be asked for."""
        for id, data in objects.read_blobs(self.root, set(versions) - self._texts.keys()).items():
            self._texts[id] = inputs.decode(data)

    def text(self, version: str) -> str:
        return self._texts.get(version, "")

    def definers(self, names: Collection[str]) -> dict[str, set[str]]:
        """The files that seem to define each name, or did until an uncommitted edit."""
        lines = changes.lines_with(self.root, self.commit, names, definitions.SOURCE_GLOBS)
        for path in filter(definitions.is_source, self._edited if names else ()):
            lines.setdefault(path, set()).update(self.text(self.version(path)).split("\n"))
        found: dict[str, set[str]] = {name: set() for name in names}
        for path, held in lines.items():
            for name in definitions.names_defined(held) & found.keys():
                found[name].add(path)
        return found

    def uncommitted_renames(self, paths: Iterable[str]) -> dict[str, str]:
        """git pairs only what is staged, and staging the rest would write to `.git`."""
        added = sorted(self._edited - self.committed.keys())
        deleted = [p for p in paths if added and p in self.committed and p not in self.files]
        self.load(self.committed[path] for path in deleted)
        return {path: new for path in deleted if (new := self._successor(path, added))}

    def _successor(self, path: str, added: list[str]) -> str | None:
        old = likeness.substance(self.text(self.committed[path]))
        name, extension = posixpath.basename(path), posixpath.splitext(path)[1]
        namesakes = [new for new in added if posixpath.basename(new) == name]
        others = sorted(added, key=lambda new: not new.endswith(extension))
        for candidates in (namesakes, others):
            scores = {
                new: likeness.similarity(old, self._substance_of(new))
                for new in candidates[:_MOST_RENAME_CANDIDATES]
            }
            if scores and scores[best := max(scores, key=scores.__getitem__)] >= _RENAME_SIMILARITY:
                return best
        return None

    def _substance_of(self, path: str) -> Counter[str]:
        if path not in self._substance:
            self._substance[path] = likeness.substance(self.text(self.version(path)))
        return self._substance[path]
