"""A version of the project's files: a commit, and what has been changed on top of it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from wfm.findings.edits import splices
from wfm.findings.edits.splices import Splice
from wfm.git import diff
from wfm.git.modes import mode_of
from wfm.git.repo import Mode, Repo
from wfm.git.worktree import Overlay


@dataclass(frozen=True)
class Contents:
    repo: Repo
    base: str
    overlay: Overlay = field(default_factory=dict)
    earlier: Overlay = field(default_factory=dict)
    """Uncommitted files that count as part of the base."""
    _originals: dict[str, bytes | None] = field(default_factory=dict, repr=False)

    def __contains__(self, path: str) -> bool:
        for files in (self.overlay, self.earlier):
            if path in files:
                return files[path] is not None
        return path in self.repo.files_at(self.base)

    def __getitem__(self, path: str) -> bytes | None:
        return self.overlay[path] if path in self.overlay else self.original(path)

    @property
    def version(self) -> object:
        """A key that is equal for the same files on the same base."""
        return frozenset(self.overlay.items())

    def original(self, path: str) -> bytes | None:
        if path not in self._originals:
            self.prefetch([path])
        return self._originals[path]

    def originals(self, paths: Collection[str]) -> dict[str, bytes | None]:
        self.prefetch(paths)
        return {path: self._originals[path] for path in paths}

    def prefetch(self, paths: Iterable[str]) -> None:
        """Read files in one batch, which costs git little more than reading one."""
        if missing := {path for path in paths if path not in self._originals}:
            committed = self.repo.read(self.base, missing - self.earlier.keys())
            for path in missing:
                data = self.earlier.get(path, committed.get(path))
                self._originals[path] = None if data is None else data[:]  # Without its mode.

    def with_files(self, files: Overlay) -> "Contents":
        self.prefetch(files)
        merged = {**self.overlay, **files}
        changed = {path: data for path, data in merged.items() if data != self._originals[path]}
        return replace(self, overlay=changed)

    def with_splices(self, compatible: Iterable[Splice]) -> "Contents":
        return self.with_files(self.spliced(compatible))

    def spliced(self, compatible: Iterable[Splice]) -> dict[str, bytes | None]:
        """The new content of the files that the splices touch."""
        return {path: splices.apply(self[path], own) for path, own in splices.by_path(compatible)}

    def patch(self) -> bytes:
        return b"".join(
            self._patch(path, self.original(path), self[path], with_binary=True)
            for path in sorted(self.overlay)
        )

    def patch_for(self, compatible: Iterable[Splice]) -> bytes:
        files = self.spliced(compatible)
        return b"".join(self._patch(path, self[path], data) for path, data in files.items())

    def mode(self, path: str) -> Mode:
        return mode_of(self.overlay.get(path)) or self._original_mode(path)

    def _original_mode(self, path: str) -> Mode:
        return mode_of(self.earlier.get(path)) or self.repo.files_at(self.base).get(path, Mode.FILE)

    def _patch(
        self, path: str, old: bytes | None, new: bytes | None, *, with_binary: bool = False
    ) -> bytes:
        before, after = (mode_of(data) or self._original_mode(path) for data in (old, new))
        return diff.patch(path, old, new, modes=(before, after), with_binary=with_binary)
