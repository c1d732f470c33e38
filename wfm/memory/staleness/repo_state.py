"""The repository's files at one moment, and which of them have a word."""

import contextlib
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from wfm import cache, languages
from wfm.errors import GitError
from wfm.git import history, objects
from wfm.links import PathIndex
from wfm.memory.bank import MAX_FILE_BYTES, Bank
from wfm.memory.staleness.caches import Memo, cache_version
from wfm.memory.staleness.definitions import Fit, Presence, Usage, read_usage
from wfm.paths import META_PATH

_PROSE = (".md", ".mdx", ".mdc", ".rst", ".adoc", "rules", ".log", ".lock", ".map", ".svg")
_MOST_FILES_REREAD = 300


class Contents:
    """The content of files by their blobs, whether or not git has those."""

    def __init__(self, bank: Bank, head: str) -> None:
        self._bank, self.root, self.head = bank, bank.root, head
        self.committed = objects.files_at(bank.root, head)
        self.usages = Memo(bank, "usages")
        self._data: dict[str, bytes] = {}
        self._not_code = tuple(f"{folder}/" for folder in (*bank.directories, META_PATH))

    def blob_of(self, data: bytes) -> str:
        self._data[blob := objects.blob_hash(data, objects.hash_name(self.head))] = data
        return blob

    def blob_on_disk(self, path: str) -> str:
        with contextlib.suppress(OSError):
            file = self.root / path
            if not file.is_symlink() and file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                return self.blob_of(file.read_bytes())
        return self.committed.get(path, "")

    def load(self, blobs: Iterable[str]) -> None:
        """Fetch at once all that `data` will be asked for."""
        wanted = set(blobs) - self._data.keys() - {""}
        self._data |= objects.read_blobs(self.root, wanted)
        if missing := wanted - self._data.keys():  # Taking it for empty would hide what is stale.
            raise GitError(f"git cannot read the object {min(missing)}", "fetch the history")

    def data(self, blob: str) -> bytes:
        self.load([blob])
        return self._data.get(blob, b"")

    def load_usages(self, questions: Iterable[tuple[str, str, str]]) -> None:
        """Answer at once all that `usage` will be asked, so that each file is parsed once."""
        new = sorted(q for q in set(questions) if " ".join(q) not in self.usages)
        self.load(blob for _, blob, _ in new)
        for question in new:
            self.usage(*question)

    def usage(self, path: str, blob: str, symbol: str) -> Usage:
        key = f"{path} {blob} {symbol}"
        presence, fit, bases = self.usages.get(
            key, lambda: read_usage(path, self.data(blob), symbol)
        )
        return Usage(Presence(presence), Fit(fit), bases)

    def search(
        self, commits: Collection[str], names: Collection[str]
    ) -> dict[tuple[str, str], set[str]]:
        """For each commit and name, the files that have it, other than prose."""
        globs = [*(f"*{end}" for end in _PROSE), *self._not_code]
        return history.files_with_words(self.root, commits, names, without=globs)

    def files_with(self, names: set[str], files: Mapping[str, str]) -> dict[str, list[str]]:
        """Like `search`, among `files`. It reads only what differs from an index of HEAD."""
        differing = self.committed.keys() - files.keys()
        differing |= {path for path, blob in files.items() if self.committed.get(path) != blob}
        return self._updated(self._index(names), {path: files.get(path, "") for path in differing})

    def _index(self, names: set[str]) -> dict[str, list[str]]:
        file, version = self._bank.cache / "stale-words.json", cache_version(self._bank)
        last: tuple[str, dict[str, list[str]]] = cache.load(file, version) or (self.head, {})
        commit, saved = last
        index = {name: saved[name] for name in names & saved.keys()}
        if commit != self.head:
            changed = history.changed_blobs(self.root, commit, self.head)
            # Nothing seems to have changed if git has pruned that commit.
            index = self._updated(index, changed) if 0 < len(changed) < _MOST_FILES_REREAD else {}
        found = self.search([self.head], new := names - index.keys())
        index |= {name: sorted(found.get((self.head, name), ())) for name in new}
        if new or commit != self.head:
            cache.save(file, version, [self.head, index])
        return index

    def _updated(self, index: dict[str, list[str]], blobs: dict[str, str]) -> dict[str, list[str]]:
        code = {
            path: blob
            for path, blob in blobs.items()
            if index and not (path.endswith(_PROSE) or path.startswith(self._not_code))
        }
        self.load(code.values())
        result = {name: [p for p in paths if p not in code] for name, paths in index.items()}
        for path, blob in code.items():
            data = b"" if b"\0" in self.data(blob)[:8000] else self.data(blob)
            for name in result.keys() & map(bytes.decode, set(re.findall(rb"\w+", data))):
                result[name].append(path)
        return result


class RepoState:
    """The files of a commit, of git's index or of the work tree."""

    def __init__(self, files: Mapping[str, str], status: Mapping[str, str] | None = None) -> None:
        """`files` has each file's blob. Only the work tree has a `status`."""
        self.files, self.status = files, status

    @classmethod
    def of_work_tree(cls, contents: Contents, status: Mapping[str, str]) -> "RepoState":
        files = {path: id for path, id in contents.committed.items() if path not in status}
        there = (path for path in status if os.path.lexists(contents.root / path))
        on_disk = {path.removesuffix("/"): contents.blob_on_disk(path) for path in there}
        return cls(files | on_disk, status)

    @cached_property
    def directories(self) -> set[str]:
        return directories_of(self.files)

    @cached_property
    def index(self) -> PathIndex:
        return PathIndex([*self.files, *self.directories])

    @cached_property
    def stems(self) -> set[str]:
        """The names of files and directories, up to the first dot."""
        paths = (*self.files, *self.directories)
        return {path.rpartition("/")[2].partition(".")[0] for path in paths}

    @cached_property
    def suffixes(self) -> set[str]:
        return {path.rpartition(".")[2] for path in self.files if "." in path}

    def has(self, path: str) -> bool:
        return path in self.files or path in self.directories

    def may_run_in(self, folder: str) -> bool:
        """Whether a command that changes to `folder` is still in this repository."""
        folder = posixpath.normpath(folder)
        return folder == "." or bool(self.index.ending_in(folder))

    def is_source(self, path: str) -> bool:
        """Whether `path`, which need not exist, is code in one of the project's languages."""
        return languages.is_code(path) and path.rpartition(".")[2] in self.suffixes


def directories_of(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found
