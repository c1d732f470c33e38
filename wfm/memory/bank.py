"""The files of a repository's memory bank."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from wfm import user_dirs
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.local_state import LocalState
from wfm.memory import markers
from wfm.memory.project_docs import find_project_docs
from wfm.paths import (
    CLINE_FOLDERS,
    CONFIG_PATH,
    META_PATH,
    BankLocation,
    affects_grading,
    core_files,
    is_under,
    locate_bank,
)
from wfm.readers import decode, read_prefix

MAX_FILE_BYTES = 8 * 2**20
MAX_LINES = 200_000


@dataclass
class Bank:
    """The bank's files, read once and cached.

    Paths are relative to the repository's root, with forward slashes.
    """

    checkout: Repo
    location: BankLocation
    written: set[str] = field(default_factory=set)
    """The files written since the summaries were last refreshed."""
    before_writing: Callable[[str, bytes], None] = field(default=lambda *_: None, repr=False)
    interrupted_writes: frozenset[str] = frozenset()
    """The files that a killed command wrote. Repeating that command must not write them again."""
    _contents: dict[str, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, cwd: str | os.PathLike[str] = ".") -> Self:
        """The bank of the repository around `cwd`. It need not exist yet."""
        return cls.in_checkout(Repo.discover(cwd))

    @classmethod
    def in_checkout(cls, checkout: Repo) -> Self:
        """Like `open`, for a repository that is open already."""
        checkout = replace(checkout, stated_default=_configured_default_branch(checkout.root))
        return cls(checkout, locate_bank(checkout))

    @property
    def root(self) -> Path:
        return self.checkout.root

    @property
    def home(self) -> str:
        return self.location.home

    @property
    def core(self) -> str:
        return self.location.core

    @property
    def directories(self) -> list[str]:
        return self.location.directories

    def require_checked_out(self) -> None:
        """Refuse a sparse checkout that hides wfm's files, which would then look absent."""
        for path in self.checkout.hidden(*self.directories, META_PATH):
            if self.owns(path) or affects_grading(path):
                raise InputError(
                    f"{path} is outside this sparse checkout",
                    f"run `git sparse-checkout add {' '.join(self.directories)} {META_PATH}`",
                )

    def owns(self, path: str) -> bool:
        """Whether `path`, which need not exist, would be a memory file."""
        inside = path.startswith((f"{self.home}/", f"{self.core}/"))
        lower = path.lower()
        return inside and lower.endswith(".md") and not is_under(lower, *CLINE_FOLDERS)

    @cached_property
    def cache(self) -> Path:
        """This work tree's directory for disposable files. It may be absent or read-only."""
        return user_dirs.memory_directory(self.checkout.git_dir)

    @cached_property
    def state(self) -> LocalState:
        return LocalState(self.checkout.git_dir, "memory")

    @cached_property
    def files(self) -> list[str]:
        """Every Markdown file of the bank, except symlinks, which could lead anywhere."""
        found = (path for folder in self.directories for path in self._walk(folder))
        return sorted(filter(self.owns, found))

    @cached_property
    def project_docs(self) -> list[str]:
        """The project's instruction files and decision records, outside the bank."""
        return [path for path in find_project_docs(self.checkout) if not self.owns(path)]

    @cached_property
    def status(self) -> dict[str, str]:
        """`git status` of the whole work tree."""
        return self.checkout.status()

    @cached_property
    def ignored(self) -> set[str]:
        """The memory files that git neither tracks nor would add."""
        return set(filter(self.owns, self.checkout.ignored(*self.directories)))

    @cached_property
    def index(self) -> str:
        named = (path for path in self.files if path.lower().endswith("/memory-index.md"))
        return min(named, key=len, default=f"{self.home}/memory-index.md")

    def core_file(self, name: str) -> str:
        """The path of one of `CORE_FILES`, under the name that this bank has for it."""
        for directory in (self.core, f"{self.home}/core"):
            if found := core_files(self.root / directory).get(name):
                return f"{directory}/{found}"
        return f"{self.core}/{name}"

    def locate(self, typed: str | os.PathLike[str], cwd: str | os.PathLike[str]) -> str:
        """Resolve a path that a user typed, relative to `cwd`, the root or the bank."""
        starts = (Path(cwd).resolve(), self.root, self.root / self.home, self.root / self.core)
        options = [Path(os.path.relpath(start / typed, self.root)).as_posix() for start in starts]
        if not (owned := list(filter(self.owns, options))):
            raise InputError(
                f"{typed} is not a file of the memory bank", f"its files are in {self.home}/"
            )
        return next((path for path in owned if path in self.files or path in self.status), owned[0])

    def folder(self, name: str) -> list[str]:
        inside = f"{self.home}/{name}/".lower()
        return [path for path in self.files if path.lower().startswith(inside)]

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            with open(f"{self.root}/{path}", "rb") as file:  # noqa: PTH123 - Path doubles the time.
                data = read_prefix(file, MAX_FILE_BYTES)
            if limit := exceeded_limit(data):
                raise InputError(f"{path}: {limit}", "split it, or move it out of the bank")
            markers.require_readable(data, path)
            self._contents[path] = data
        return self._contents[path]

    def text(self, path: str) -> str:
        return decode(self.read(path))

    def write(self, path: str, data: bytes) -> None:
        """Write a file atomically. The caller holds the bank's lock."""
        target = self.root / path
        if target.resolve() != target:
            raise InputError(
                f"{path} is reached through a symlink", "make it a real file or folder"
            )
        self.before_writing(path, data)
        write_atomically(target, data)
        self._contents[path] = data
        self.written.add(path)
        vars(self).pop("status", None)
        if self.owns(path) and path not in self.files:
            self.files = sorted([*self.files, path])
            vars(self).pop("ignored", None)

    def _walk(self, directory: str) -> Iterator[str]:
        if (self.root / directory).is_symlink() or not (self.root / directory).is_dir():
            return
        for entry in os.scandir(self.root / directory):
            if entry.is_dir(follow_symlinks=False):
                yield from self._walk(f"{directory}/{entry.name}")
            elif entry.name.lower().endswith(".md") and entry.is_file(follow_symlinks=False):
                yield f"{directory}/{entry.name}"


def exceeded_limit(data: bytes) -> str | None:
    """The size limit for a memory file that `data` exceeds, in words."""
    if len(data) > MAX_FILE_BYTES:
        return "larger than 8 MiB"
    return f"longer than {MAX_LINES:,} lines" if data.count(b"\n") > MAX_LINES else None


def _configured_default_branch(root: Path) -> str | None:
    """Read the setting without `Config`, which is slow to import.

    `wfm check` reports a broken file.
    """
    if not (root / CONFIG_PATH).is_file():
        return None
    from wfm.yamlfile import read_top_level

    stated = read_top_level(f"{root}/{CONFIG_PATH}").get("default_branch")
    return str(stated).strip() if isinstance(stated, str | int) else None
