"""Turns the paths in a report into files of the repository, or refuses them."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wfm.findings.contents import Contents
from wfm.findings.editing.quotes import StaleError
from wfm.git.changes import ever_removed
from wfm.git.renames import follow_renames
from wfm.git.repository import Mode

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_NO_FILE_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class RefusedError(Exception):
    """A fix that wfm will not or cannot apply. The message says why."""


@dataclass(frozen=True)
class Target:
    path: str
    reported_as: str
    """Its name in the repository when it was scanned."""
    edited_since_rename: bool = False


class Paths:
    def __init__(
        self,
        contents: Contents,
        root: Path,
        cwd: Path,
        named: Iterable[str],
        *,
        may_be_local: bool = False,
    ) -> None:
        """`named` are all of one report's paths. Relative ones start at `root`, or else `cwd`.

        `may_be_local` is for tools whose paths start wherever they were run.
        """
        self._may_be_local = may_be_local
        self._contents = contents
        self._modes = contents.repo.files(contents.base)
        self._root = root
        self._cwd = cwd
        self._cwd_is_known = root != contents.repo.root  # wfm ran the scanner, in a scratch tree.
        self._created: set[str] = set()
        self._targets: dict[str, Target | Exception] = {}
        self._foreign_root = self._elect_foreign_root({self._clean(path) for path in named})

    def existing(self, reported: str) -> Target:
        if reported not in self._targets:
            try:
                self._targets[reported] = self._find(reported)
            except (RefusedError, StaleError) as error:
                self._targets[reported] = error
        if isinstance(target := self._targets[reported], Exception):
            raise target.with_traceback(None)
        return target

    def fresh(self, reported: str) -> str:
        """The path for a file that a fix creates."""
        path = self._relative(reported)
        if path in self._contents:
            raise StaleError(f"{path} already exists")
        if any(name.startswith(f"{path}/") for name in (*self._modes, *self._created)):
            raise RefusedError(f"{path} is a directory")
        for parent in map(str, PurePosixPath(path).parents[:-1]):
            # The scratch tree links to the checkout's virtual environment.
            theirs = self._contents.repo.root / parent
            is_file = parent in self._contents or parent in self._created
            if is_file or theirs.is_symlink() or (theirs / "pyvenv.cfg").exists():
                raise RefusedError(f"{parent} is in the way of {path}")
        self._created.add(path)
        return path

    def for_display(self, reported: str) -> str:
        try:
            return self.existing(reported).path
        except (RefusedError, StaleError):
            return self._inside_root(self._clean(reported)) or reported

    def _find(self, reported: str) -> Target:
        path = self._relative(reported)
        if path in self._contents:
            return Target(path, path)
        # On macOS a tool may see an accent as a sign of its own, which git joins to its letter.
        if (composed := unicodedata.normalize("NFC", path)) in self._contents:
            self._guard(composed)
            return Target(composed, composed)
        if rename := follow_renames(self._contents.repo, self._contents.base, path):
            self._guard(rename.path)
            return Target(rename.path, path, edited_since_rename=not rename.unchanged)
        if os.path.isfile(self._root / path):  # noqa: PTH113 - false, not an error, for any name.
            raise StaleError(f"{path} is not committed")
        raise StaleError(f"{path} is not in the repository")

    def _relative(self, reported: str) -> str:
        clean = self._clean(reported)
        if _NO_FILE_NAME.search(clean) or any(len(os.fsencode(p)) > 255 for p in clean.split("/")):
            raise RefusedError("its path is not a file name")
        path = self._from_absolute(clean) if _ABSOLUTE.match(clean) else self._from_relative(clean)
        if path is None or path.partition("/")[0] in ("..", "."):
            raise RefusedError(f"{reported} is outside the repository")
        self._guard(path)
        return path

    def _from_relative(self, clean: str) -> str | None:
        nearby = self._inside_root(posixpath.normpath(self._cwd / clean))
        if nearby in (None, clean) or nearby not in self._contents:
            return clean
        if clean in self._contents and not self._cwd_is_known:
            if not self._may_be_local:
                return clean
            raise StaleError(f"it could mean {clean} or {nearby}; scan and run wfm at the root")
        return nearby

    def _from_absolute(self, clean: str) -> str | None:
        if inside := self._inside_root(clean):
            return inside
        if not self._foreign_root or not clean.startswith(self._foreign_root):
            return None
        path = clean.removeprefix(self._foreign_root)
        # A file that is really there is some other file, unless it is a copy of ours.
        there = Path(clean)
        is_copy = "/" in path or Path(self._foreign_root, ".git").exists()
        is_copy = is_copy and there.is_file() and there.read_bytes() == self._contents[path]
        return path if is_copy or not os.path.lexists(there) else None

    def _inside_root(self, clean: str) -> str | None:
        if clean.startswith(f"{self._root}/"):
            return clean.removeprefix(f"{self._root}/")
        if clean.startswith("/") and not _NO_FILE_NAME.search(clean):
            # The way to the root may lead through a symlink, as /tmp does on macOS.
            for parent in reversed(PurePosixPath(clean).parents):
                if os.path.realpath(parent) == str(self._root):
                    return posixpath.relpath(clean, parent)
        return None

    def _elect_foreign_root(self, paths: set[str]) -> str | None:
        """A report made elsewhere has that checkout's root: the prefix that explains most paths."""
        absolute = [path for path in paths if _ABSOLUTE.match(path)]
        if any(map(self._inside_root, absolute)):
            return None
        repo, base = self._contents.repo, self._contents.base
        former = ever_removed(repo.root, base) if absolute else set()
        votes = Counter(
            path[: slash.end()]
            for path in absolute
            for slash in re.finditer("/", path)
            if path[slash.end() :] in self._contents or path[slash.end() :] in former
        )
        return min(votes, key=lambda prefix: (-votes[prefix], len(prefix), prefix), default=None)

    def _guard(self, path: str) -> None:
        if ".git" in path.casefold().split("/"):
            raise RefusedError(f"{path} is inside .git")
        for place in map(str, (path, *PurePosixPath(path).parents)):
            if self._modes.get(place) is Mode.SYMLINK:
                raise RefusedError(f"{place} is a symlink")
            if self._modes.get(place) is Mode.SUBMODULE:
                raise RefusedError(f"{place} is a submodule; run wfm inside it")

    def _clean(self, reported: str) -> str:
        return (
            reported
            if reported in self._contents
            else posixpath.normpath(reported.replace("\\", "/"))
        )
