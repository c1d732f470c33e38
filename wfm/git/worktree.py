"""Temporary work trees: scratch trees for checks, clones of one commit, and linked work trees.

Scratch trees lie outside `.git`, where some test runners refuse to look.
"""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wfm import process
from wfm.errors import GitError
from wfm.files import remove_tree, temporary_directory
from wfm.git import untracked
from wfm.git.command import ask_git, git, init, join_paths, split_paths, try_git
from wfm.git.commits import commit_tree, signs_commits, temporary_commit
from wfm.git.isolated import IsolatedRepository
from wfm.git.modes import mode_of, with_mode
from wfm.git.objects import CommitObject, hash_name, read_commit
from wfm.git.repo import Mode, Repo

Overlay = Mapping[str, bytes | None]
"""The files that differ from a commit. `None` marks a deleted one, and `WithMode` a new mode."""

_LIST_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
_LOW_LEVEL_HOOKS = ("post-index-change", "reference-transaction")
"""`git commit` runs these too."""
_COVERAGE_SCRIPTS = ("coverage/prettify.js", "coverage/lcov-report/prettify.js")
"""Istanbul's HTML report has one of these."""


class Worktree:
    """A scratch work tree that shows one commit with some files replaced."""

    def __init__(self, repo: Repo, base: str, path: Path, earlier: Overlay | None = None) -> None:
        self.repo = repo
        self.base = base
        self.earlier = earlier or {}
        """Uncommitted files that count as part of the base."""
        self.path = path
        self.isolated = IsolatedRepository(repo.root, repo.common_dir, path)
        self.tree = repo.tree_id(base)
        """The id of the tree last staged."""
        self.head = base
        """A commit of that tree, so that a check sees a clean checkout."""
        self.hooks_override: Path | None = None
        """A folder of hooks that `commit` runs in place of the repository's."""
        self._written: dict[str, bytes | None] = {}
        self._modified: set[str] = set()
        self._kept: set[str] = set()
        self._staged_index = b""
        """A hash of the index file as it last was when it held `tree`."""

    def create(self) -> None:
        """Check the base out. `path` must be absent or empty."""
        self.isolated.create(self.base)
        self._staged_index = self._hash_index()

    def read_base(self, path: str) -> bytes | None:
        if path in self.earlier:
            return self.earlier[path]
        return self.repo.read(self.base, [path]).get(path)

    def stage(self, overlay: Overlay) -> set[str]:
        """Make the files and the index show `overlay`. Returns the paths that it rewrote."""
        modes, overlay = self.repo.files_at(self.base), self._with_earlier(overlay)
        outdated = self._modified | (self._written.keys() ^ overlay.keys())
        outdated |= {path for path in overlay if overlay[path] != self._written.get(path)}
        # A check or a hook may have staged or committed something.
        if not outdated and self._is_index_current():
            self.isolated.detach(self.head)
            return outdated
        source_git = self.isolated.source_git
        reset = self._reset_index(outdated, overlay)
        for folder, path in {path.rpartition("/")[0]: path for path in outdated}.items():
            if not (self.path / folder).resolve().is_relative_to(self.path):
                raise GitError(f"a symlink leads {path} out of the scratch work tree")
        # All removals come first, since a folder may take a file's place, or the reverse.
        for path in outdated:
            self._remove(path)
        self._remove_empty_parents(path for path in outdated if overlay.get(path, b"") is None)
        for path in outdated:
            if (data := overlay.get(path)) is not None:
                mode = mode_of(data) or modes.get(path)
                self._write(path, data, executable=mode is Mode.EXECUTABLE)
        if restored := [path for path in outdated - overlay.keys() if path in modes]:
            source_git("checkout-index", "-fuz", "--stdin", stdin=join_paths(restored))
        if overlay:
            self._update_index(reset)
            self.tree = source_git("write-tree", keeps_objects=True)
            self.head = temporary_commit(self.path, self.tree, self.base)
        else:
            self.tree, self.head = self.repo.tree_id(self.base), self.base
        self._written, self._modified = dict(overlay), set()
        self._staged_index = self._hash_index()
        self.isolated.detach(self.head)
        return outdated

    def collect_edits(self) -> dict[str, bytes | None]:
        """The tracked files that a command has changed since they were staged."""
        listing = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules")
        paths = split_paths(git(self.path, *listing, self.tree, "--"))
        paths = [path for path in paths if not self._is_kept(path)]
        self._modified.update(paths)
        files = {path: self.path / path for path in paths}
        now = {path: file.read_bytes() if file.is_file() else None for path, file in files.items()}
        # git also lists a file whose committed line ends go against its attributes.
        staged = {**self.repo.read(self.base, paths), **self._written}
        now |= {p: with_mode(d, mode_of(staged.get(p))) for p, d in now.items() if d is not None}
        return {path: data for path, data in now.items() if data != staged.get(path)}

    def untracked(self, *suffixes: str) -> list[Path]:
        """The files with these endings that git does not track, ignored ones too."""
        return untracked.ending_with(self.path, *suffixes)

    def new_files(self) -> list[str]:
        """The files that a command has created, except those that git ignores."""
        paths = split_paths(git(self.path, "ls-files", "-z", "--others", "--exclude-standard"))
        return [path for path in paths if not self._is_kept(path)]

    def keep_untracked(self, *also: str) -> None:
        """Keep `clean_up` from removing the files that are untracked now."""
        self._kept.update(split_paths(git(self.path, *_LIST_UNTRACKED)), also)

    def remove_untracked(self, keep: Collection[str]) -> None:
        """Remove all that git does not track, ignored and kept files too, except for `keep`."""
        for path in split_paths(git(self.path, "ls-files", "-z", "--others", "--directory")):
            if path not in keep:
                self._remove(path)
        self._kept.clear()

    def clean_up(self) -> dict[str, bytes | None]:
        """Remove what a command left behind, and return its edits to tracked files.

        Ignored files stay: they are build caches. A coverage report is none, and a linter in the
        next run may trip over its scripts.
        """
        if any((self.path / script).is_file() for script in _COVERAGE_SCRIPTS):
            for path in untracked.untracked_under(self.path, "coverage"):
                if not self._is_kept(path):
                    self._remove(path)
        rows = split_paths(git(self.path, *_LIST_UNTRACKED, "--modified", "-t"))
        left = {row[2:] for row in rows if row[0] == "?"} - self._kept
        # `--modified` compares with the index, which holds `tree` unless the command changed it.
        if not left and all(row[0] == "?" for row in rows) and self._is_index_untouched():
            return {}
        edits = self.collect_edits()
        for path in left:
            self._remove(path)
        return edits

    @property
    def commit_runs_programs(self) -> bool:
        """Whether a commit starts a hook or a signing program."""
        others = (os.access(self.repo.hooks_directory / name, os.X_OK) for name in _LOW_LEVEL_HOOKS)
        has_hooks = bool(self.hooks_override or self.repo.commit_hooks()) or any(others)
        return has_hooks or self._is_commit_program_configured

    def commit_plainly(self, parent: str, message: str, *, env: Mapping[str, str]) -> CommitObject:
        """What `commit` makes if that runs no program. This looks at none of the files."""
        tidy = git(self.path, "stripspace", stdin=message.encode(errors="replace"))
        with self.isolated.original_configuration():
            made = commit_tree(self.path, self.tree, [parent], f"{tidy}\n", env)
        return read_commit(self.path, made)

    def commit(
        self, parent: str, message: str, *, env: Mapping[str, str], timeout: float
    ) -> tuple[CommitObject | None, process.Completed]:
        """Commit the index on top of `parent`, with the team's hooks and signing.

        The commit stays in the isolated repository until it is exported.
        """
        self.isolated.detach(parent)
        with temporary_directory() as directory, self.isolated.original_configuration():
            file, ignore = directory / "message", directory / "ignore"
            file.write_bytes(message.encode(errors="replace"))
            # A hook's `git add -A` must not pick up what was copied or linked in.
            kept = (re.sub(r"[][*?\\ ]", r"\\\g<0>", f"\n/{path}") for path in sorted(self._kept))
            ignore.write_bytes(self.repo.personal_ignores + os.fsencode("".join(kept)))
            argv = [
                *(
                    "git",
                    "-c",
                    f"core.hooksPath={self.hooks_override or self.repo.hooks_directory}",
                ),
                *("-c", f"core.excludesFile={ignore}"),
                *("-c", "core.sparseCheckout=false"),
                *("commit", "-q", "--allow-empty", "--cleanup=whitespace", "-F", str(file)),
            ]
            done = process.supervise(argv, cwd=self.path, env=env, timeout=timeout)
        return read_commit(self.path, "HEAD") if done.succeeded else None, done

    @functools.cached_property
    def _is_commit_program_configured(self) -> bool:
        has_hooks = ask_git(self.repo.root, "config", "--get-regexp", r"^hook\.") is not None
        return has_hooks or signs_commits(self.repo.root)

    def _with_earlier(self, overlay: Overlay) -> Overlay:
        merged = {**self.earlier, **overlay}
        for path, old in self.earlier.items():
            if (data := merged[path]) is not None:
                merged[path] = with_mode(data, mode_of(old, data))
        return merged

    def _reset_index(self, outdated: set[str], overlay: Overlay) -> Overlay:
        """Put the base's entries back, as git converts line ends by them. Returns what to add."""
        is_converted_alike = not any(path.endswith(".gitattributes") for path in outdated)
        if not (is_converted_alike and self._is_index_untouched()):
            self.isolated.source_git("read-tree", "--reset", self.base)
            return overlay
        modes, absent = self.repo.files_at(self.base), "0" * len(self.base)
        rows = [
            f"{modes.get(path, 0)} {self.repo.blob_id(self.base, path) or absent}\t{path}"
            for path in outdated & self._written.keys()
        ]
        if rows:
            self.isolated.source_git("update-index", "-z", "--index-info", stdin=join_paths(rows))
        return {path: data for path, data in overlay.items() if path in outdated}

    def _update_index(self, overlay: Overlay) -> None:
        # Without core.fileMode, git does not take a mode from the file.
        chmod = {Mode.EXECUTABLE: ("--chmod=+x",), Mode.FILE: ("--chmod=-x",), None: ()}
        batches: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for path, data in overlay.items():
            batches[("--force-remove",) if data is None else chmod[mode_of(data)]].append(path)
        for options, paths in batches.items():
            update = ("update-index", "--add", "--replace", *options, "-z", "--stdin")
            self.isolated.source_git(*update, stdin=join_paths(paths), keeps_objects=True)

    def _is_index_untouched(self) -> bool:
        return bool(self._staged_index) and self._hash_index() == self._staged_index

    def _is_index_current(self) -> bool:
        """Whether the index holds `tree`."""
        if self._is_index_untouched():
            return True
        if try_git(self.path, "write-tree").output.strip() != self.tree:
            return False
        self._staged_index = self._hash_index()
        return True

    def _hash_index(self) -> bytes:
        try:
            return hashlib.sha256((self.isolated.git_dir / "index").read_bytes()).digest()
        except OSError:
            return b""

    def _write(self, path: str, data: bytes, *, executable: bool) -> None:
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        with os.fdopen(os.open(file, flags, 0o777 if executable else 0o666), "wb") as opened:
            opened.write(data)

    def _remove(self, path: str) -> None:
        """Delete a file or a folder, even if a command has made a parent folder read-only."""
        for parent in reversed(PurePosixPath(path).parents):
            folder = self.path / parent
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and folder.is_dir():
                with contextlib.suppress(PermissionError):  # It is another user's.
                    folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
        if (target := self.path / path).is_dir() and not target.is_symlink():
            remove_tree(target)
        else:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                target.unlink()

    def _remove_empty_parents(self, deleted: Iterable[str]) -> None:
        """As git does. Python would import an empty folder as a package."""
        for path in deleted:
            with contextlib.suppress(OSError):
                for parent in PurePosixPath(path).parents[:-1]:
                    (self.path / parent).rmdir()

    def _is_kept(self, path: str) -> bool:
        inside = any(f"{parent}/" in self._kept for parent in PurePosixPath(path).parents)
        is_ours = path in self._written or path in self.repo.files_at(self.base)
        return (inside or path in self._kept) and not is_ours


@dataclass(frozen=True)
class TemporaryClone:
    """One commit, checked out as in a fresh clone: with no other branch, and no past runs."""

    source: Repo
    start: str
    root: Path

    def commit(self, message: str) -> str | None:
        """Commit any changes to the source, signed if the user signs. No hook runs."""
        self._from_source("add", "--all")
        if (tree := self._from_source("write-tree")) == self.source.tree_id(self.start):
            return None
        return commit_tree(self.source.root, tree, [self.start], f"{message}\n")

    def _from_source(self, *args: str) -> str:
        """Run git with the source's filters, so that a partial clone can also fetch blobs."""
        env = {
            "GIT_DIR": str(self.source.common_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.root / ".git/index"),
        }
        return git(self.root, *args, env=env)


@dataclass(frozen=True)
class LinkedTree:
    """A linked work tree on a branch that wfm owns, for wfm's own edits.

    It shares the user's refs, stash and configuration, so no check and no agent runs there.
    """

    root: Path
    branch: str

    @property
    def tip(self) -> str:
        return git(self.root, "rev-parse", f"refs/heads/{self.branch}")

    def create(self, source: Repo, start: str | None) -> None:
        """Check the branch out. With `start`, create it there first."""
        self.remove(source)
        where = (
            ("-b", self.branch, str(self.root), start) if start else (str(self.root), self.branch)
        )
        git(source.root, "worktree", "add", "--no-checkout", *where)
        git(self.root, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")

    def take_over(self, branch: str) -> None:
        """Move this tree's branch and files to `branch`, and delete that."""
        git(self.root, "reset", "-q", "--hard", f"refs/heads/{branch}")
        git(self.root, "branch", "-D", branch)

    def remove(self, source: Repo) -> None:
        # git first, as it finishes even if wfm is killed. It refuses a damaged tree.
        removal = ("worktree", "remove", "-ff", str(self.root))
        if not try_git(source.common_dir, *removal).succeeded:
            remove_tree(self.root)
            try_git(source.common_dir, *removal)


def forget_linked_worktree(root: Path, path: Path) -> None:
    """Unregister one work tree. `git worktree prune` would also drop the user's unmounted ones."""
    try_git(root, "worktree", "remove", "-ff", str(path))


@contextlib.contextmanager
def temporary_clone(source: Repo, branch: str, commit: str) -> Iterator[TemporaryClone]:
    with temporary_directory() as folder:
        clone = TemporaryClone(source, commit, folder)
        init(clone.root, hash_name(commit), f"--initial-branch={branch}")
        objects = bytes(source.common_dir / "objects")
        (clone.root / ".git/objects/info/alternates").write_bytes(objects + b"\n")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(source.common_dir / "shallow", clone.root / ".git")
        git(clone.root, "update-ref", "HEAD", commit)
        clone._from_source("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        yield clone
