"""The user's repository: read freely, and changed only in the branches that wfm publishes."""

import enum
import functools
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Self

import pygit2

from wfm.errors import GitError, InputError
from wfm.git import hooks
from wfm.git.branch_tree import BranchTree
from wfm.git.checkout import Checkout
from wfm.git.command import git, join_paths, scratch_index, split_paths, try_git
from wfm.git.objects import commit_id, listing
from wfm.tempfiles import temporary_directory

_MAX_FILE_BYTES = 128 * 2**20


class Mode(enum.StrEnum):
    FILE = "100644"
    EXECUTABLE = "100755"
    SYMLINK = "120000"
    SUBMODULE = "160000"


class Repository:
    def __init__(self, checkout: Checkout, objects: pygit2.Repository) -> None:
        self.root = checkout.root
        self.common_dir = checkout.common_dir
        self.objects = objects
        self._checkout = checkout
        self._listings: dict[str, dict[str, Mode]] = {}

    @classmethod
    def discover(cls, start: str | os.PathLike[str]) -> Self:
        """The repository around `start`, which must have a work tree and a commit."""
        checkout = Checkout.discover(start)
        root = checkout.root
        if not os.access(os.path.expanduser("~"), os.X_OK):  # noqa: PTH111
            # git goes on without settings that it cannot reach, and libgit2 would fail.
            for level in (pygit2.enums.ConfigLevel.GLOBAL, pygit2.enums.ConfigLevel.XDG):
                pygit2.settings.search_path[level] = ""
        try:
            repository = cls(checkout, pygit2.Repository(str(root)))
        except (pygit2.GitError, ValueError) as error:
            raise InputError(
                f"libgit2 cannot open {root}: {error}",
                "use a clone with SHA-1 objects and refs stored as files",
            ) from None
        if checkout.head is None:
            raise InputError(f"{root} has no commit yet", "commit the project first")
        return repository

    def resolve(self, revision: str) -> str | None:
        return commit_id(self.root, revision)

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def commit_id(self, revision: str) -> str:
        if (commit := self.resolve(revision)) is None:
            raise InputError(f'"{revision}" names no commit here', "check the name, or fetch it")
        return commit

    def tree_id(self, commit: str) -> str:
        return str(self.objects[commit].peel(pygit2.Tree).id)

    def subject(self, commit: str) -> str:
        return self.message(commit).partition("\n")[0]

    def message(self, commit: str) -> str:
        return self.objects[commit].peel(pygit2.Commit).message

    def files(self, commit: str) -> dict[str, Mode]:
        if commit not in self._listings:
            self._listings[commit] = {
                path: Mode(mode) for path, mode, _ in listing(self.root, commit)
            }
        return self._listings[commit]

    def read(self, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of `paths` that are files, as a checkout has them: filtered, with its line ends."""
        modes = self.files(commit)
        wanted = {path for path in paths if modes.get(path) in (Mode.FILE, Mode.EXECUTABLE)}
        if not wanted:
            return {}
        with temporary_directory() as scratch, scratch_index(self.root, commit) as index:
            export = ("checkout-index", f"--prefix={scratch}/", "-z", "--stdin")
            git(self.root, *export, stdin=join_paths(wanted), env=index)
            for path in wanted:
                if (scratch / path).stat().st_size > _MAX_FILE_BYTES:
                    raise InputError(f"{path}: larger than 128 MiB", "leave its findings out")
            return {path: (scratch / path).read_bytes() for path in wanted}

    def read_hidden(self, path: str) -> bytes | None:
        """A tracked file, if a sparse checkout leaves it out."""
        return self._checkout.show("", path) if self._checkout.hidden(path) else None

    def blob_id(self, revision: str, path: str) -> str | None:
        try:
            return str(self.objects.revparse_single(revision).peel(pygit2.Tree)[path].id)
        except KeyError:
            return None

    def read_blob(self, id: str, path: str) -> bytes | None:
        """As it would be checked out at `path`, if this clone has it."""
        if not re.fullmatch(r"[0-9a-f]{40}", id):
            return None
        done = try_git(self.root, "cat-file", "--filters", f"--path={path}", id)
        return done.stdout if done.succeeded else None

    def merged_tree(self, ours: str, theirs: str) -> tuple[str | None, list[str]]:
        """The tree that merging the two gives, or else the files that conflict."""
        index = self.objects.merge_commits(ours, theirs)
        if index.conflicts:
            return None, sorted({side.path for sides in index.conflicts for side in sides if side})
        return str(index.write_tree(self.objects)), []

    def has_uncommitted_edits(self) -> bool:
        return bool(git(self.root, "status", "--porcelain", "--untracked-files=no"))

    def untracked(self, patterns: Collection[str]) -> list[str]:
        """Files, ignored or not, that git does not track and that `.gitignore` patterns match."""
        excludes = [f"--exclude={pattern.removeprefix('./')}" for pattern in patterns]
        return split_paths(git(self.root, "ls-files", "-z", "--others", "--ignored", *excludes))

    @functools.cached_property
    def hooks_directory(self) -> Path:
        """Absolute, since Husky's relative path leads nowhere from another work tree."""
        tree = BranchTree.at(self.root)
        return hooks.hooks_directory(Checkout.discover(tree.source) if tree else self._checkout)

    @functools.cached_property
    def personal_ignores(self) -> bytes:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))  # noqa: PTH111
        named = self._checkout.ask("config", "--type=path", "core.excludesFile")
        file = settings / "git/ignore" if named is None else self.root / named
        try:
            return file.read_bytes()
        except OSError:  # git too goes on without one that it cannot read.
            return b""

    def commit_hooks(self) -> list[Path]:
        names = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
        return [hook for name in names if os.access(hook := self.hooks_directory / name, os.X_OK)]

    def made_at_ns(self) -> int:
        """When this checkout came to be, as `os.stat` counts."""
        log = self._checkout.git_dir / "logs/HEAD"
        if log.is_file() and log.read_bytes().count(b"\n") == 1:  # HEAD has never moved.
            return log.stat().st_mtime_ns
        return min(entry.lstat().st_mtime_ns for entry in self.common_dir.iterdir())

    def require_identity(self) -> None:
        for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            if not try_git(self.root, "var", role).succeeded:
                raise InputError(
                    "git does not know who is committing",
                    "set user.name and user.email with `git config`",
                )

    def free_branch(self, name: str | None, *, default: str) -> str:
        """A name under which a branch can be created: the one given, or else the default."""
        if name is None:
            return default.replace("/", "-") if self._branch_in_the_way(default) else default
        checked = try_git(self.root, "check-ref-format", "--branch", name)
        if not checked.succeeded or os.fsdecode(checked.stdout).strip() != name:
            raise InputError(f'"{name}" is not a valid branch name', "try one like wfm/lint")
        if other := self._branch_in_the_way(name):
            clash = "" if other == name else f', and git cannot also hold "{name}"'
            raise InputError(f'branch "{other}" already exists{clash}', "choose another --branch")
        return name

    def is_checked_out(self, branch: str) -> bool:
        ref = f"refs/heads/{branch}"
        return bool(git(self.root, "for-each-ref", "--format=%(worktreepath)", ref))

    def publish(self, branch: str, commit: str, *, replaces: str = "") -> None:
        """Point `branch` at `commit`, provided that it is still at `replaces`, or absent."""
        ref = f"refs/heads/{branch}"
        done = try_git(self.root, "update-ref", "-m", "wfm", ref, commit, replaces)
        if not done.succeeded:
            raise GitError(
                f'could not publish branch "{branch}"',
                f"the work is safe: `git branch NAME {commit}`",
                detail=done.output.strip(),
            )

    def drop_branch(self, branch: str, commit: str) -> None:
        """Unless it has moved on from `commit`, or is checked out."""
        if not self.is_checked_out(branch):
            try_git(self.root, "update-ref", "-d", f"refs/heads/{branch}", commit)

    def _branch_in_the_way(self, name: str) -> str | None:
        """git cannot hold both `a` and `a/b`."""
        branches = git(self.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        for other in branches.splitlines():
            if f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/"):
                return other
        return None
