"""The user's checkout, through the git command alone: libgit2 takes too long to import for a
briefing or a hook. Nothing here writes to `.git`, which an agent's sandbox may forbid.
"""

import enum
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wfm.errors import GitError, InputError
from wfm.files import temporary_directory
from wfm.git.command import ask_git, git, join_paths, scratch_index, split_paths, try_git
from wfm.git.objects import commit_id, list_tree

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


_MAX_FILE_BYTES = 128 * 2**20


class Mode(enum.StrEnum):
    FILE = "100644"
    EXECUTABLE = "100755"
    SYMLINK = "120000"
    SUBMODULE = "160000"


@dataclass(frozen=True)
class Repo:
    root: Path
    git_dir: Path
    """This work tree's own."""
    common_dir: Path
    head: str | None
    """`None` before the first commit."""
    stated_default: str | None = None
    """The default branch, as the project's settings name it."""

    @classmethod
    def discover(cls, start: str | os.PathLike[str] = ".") -> Self:
        here = Path(start).resolve()
        places = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        # A branch can hold a folder that git would take for a repository, with its own settings.
        asking = ("-c", "safe.bareRepository=explicit", "rev-parse", *places, "--verify", "-q")
        found = try_git(here, *asking, "HEAD") if here.is_dir() else None
        lines = os.fsdecode(found.stdout).splitlines() if found else []
        if len(lines) < len(places):
            raise InputError(
                f"{here} is not a git repository with a work tree",
                "run wfm inside a checkout, or make one with `git init` and a first commit",
                detail=found.output.strip() if found else None,
            )
        root, git_dir, common_dir = ((here / line).resolve() for line in lines[:3])
        return cls(root, git_dir, common_dir, lines[3] if lines[3:] else None)

    def git(self, *args: str) -> str:
        return git(self.root, *args)

    def ask(self, *args: str) -> str | None:
        return ask_git(self.root, *args)

    def show(self, revision: str, path: str) -> bytes | None:
        """A file as `revision` would check it out; with an empty revision, as it is staged."""
        done = try_git(self.root, "cat-file", "--filters", f"{revision}:{path}")
        return done.stdout if done.succeeded else None

    @cached_property
    def branch(self) -> str | None:
        """`None` if HEAD is detached."""
        ref = self.ask("symbolic-ref", "-q", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    @cached_property
    def default_branch(self) -> str | None:
        """The stated one, the remote's, one with a usual name, or else the only one there is."""
        listing = ("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
        refs = dict(line.split(" ") for line in self.git(*listing).splitlines())
        local = {
            name.removeprefix("refs/heads/") for name in refs if name.startswith("refs/heads/")
        }
        remote = {name.split("/", 3)[-1] for name in refs if name.startswith("refs/remotes/")}
        origins = refs.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
        for name in (self.stated_default, origins, *_USUAL_DEFAULTS):
            if name in local | remote:
                return name
        # A clone of one branch does not make it the default.
        return None if remote or len(local) > 1 else next(iter(local), self.branch)

    @property
    def on_default_branch(self) -> bool:
        return self.branch is not None and self.branch == self.default_branch

    @property
    def merging(self) -> str | None:
        """The other side of a merge that is under way."""
        return self.ask("rev-parse", "--verify", "-q", "MERGE_HEAD")

    @property
    def user_name(self) -> str | None:
        return self.ask("config", "user.name")

    def status(self) -> dict[str, str]:
        """Each uncommitted file, with its two letters from `git status --short`."""
        listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return {row[3:]: row[:2] for row in split_paths(self.git(*listing))}

    def files(self) -> list[str]:
        """Tracked or not, but not ignored."""
        return split_paths(self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def tracked(self, *under: str) -> list[str]:
        return split_paths(self.git("ls-files", "-z", "--", *under))

    def hidden(self, *under: str) -> list[str]:
        """The tracked files that a sparse checkout leaves out."""
        if not (self.git_dir / "info/sparse-checkout").exists():
            return []
        rows = split_paths(self.git("ls-files", "-tz", "--", *under))
        return [row[2:] for row in rows if row[0] == "S" and not (self.root / row[2:]).exists()]

    def ignored(self, *under: str) -> list[str]:
        """The files there that are neither tracked nor would be added."""
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
        found = split_paths(self.git(*listing, "--", *under))
        # Of a repository inside this one, git names only the folder.
        nested = (file for path in found if path[-1] == "/" for file in self._files_within(path))
        return [*(path for path in found if path[-1] != "/"), *nested]

    def _files_within(self, top: str) -> Iterator[str]:
        for folder, folders, names in os.walk(self.root / top):
            folders[:] = sorted(set(folders) - {".git"})
            yield from (Path(folder, name).relative_to(self.root).as_posix() for name in names)

    def ignore_rules(self, ignored: Collection[str]) -> dict[str, str]:
        """The rule that keeps each of these files out, as in "`*.md` at .gitignore:3"."""
        if not ignored:
            return {}
        asking = ("--no-literal-pathspecs", "check-ignore", "--no-index", "-v", "-z", "--stdin")
        done = try_git(self.root, *asking, stdin=join_paths(f"./{path}" for path in ignored))
        cells = split_paths(os.fsdecode(done.stdout))
        rows = (cells[at : at + 4] for at in range(0, len(cells), 4))
        return {path[2:]: f"`{pattern}` at {file}:{line}" for file, line, pattern, path in rows}

    def ignores(self, path: str) -> bool:
        """The file need not exist. One that is tracked is never ignored."""
        return bool(self.ask("--no-literal-pathspecs", "check-ignore", "--", f"./{path}"))

    def require_commit(self) -> Self:
        if self.head is None:
            raise InputError(f"{self.root} has no commit yet", "commit the project first")
        return self

    @cached_property
    def objects(self) -> Any:
        import pygit2

        if not os.access(os.path.expanduser("~"), os.X_OK):  # noqa: PTH111
            for level in (pygit2.enums.ConfigLevel.GLOBAL, pygit2.enums.ConfigLevel.XDG):
                pygit2.settings.search_path[level] = ""
        return pygit2.Repository(str(self.root))

    @cached_property
    def _listings(self) -> dict[str, dict[str, Mode]]:
        return {}

    def resolve(self, revision: str) -> str | None:
        return commit_id(self.root, revision)

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def commit_id(self, revision: str) -> str:
        if (commit := self.resolve(revision)) is None:
            raise InputError(f'"{revision}" names no commit here', "check the name, or fetch it")
        return commit

    def tree_id(self, commit: str) -> str:
        return str(self.objects[commit].peel(2).id)

    def subject(self, commit: str) -> str:
        return self.message(commit).partition("\n")[0]

    def message(self, commit: str) -> str:
        return str(self.objects[commit].peel(1).message)

    def files_at(self, commit: str) -> dict[str, Mode]:
        if commit not in self._listings:
            self._listings[commit] = {
                path: Mode(mode) for path, mode, _ in list_tree(self.root, commit)
            }
        return self._listings[commit]

    def read(self, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of `paths` that are files, as a checkout has them: filtered, with its line ends."""
        modes = self.files_at(commit)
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
        return self.show("", path) if self.hidden(path) else None

    def blob_id(self, revision: str, path: str) -> str | None:
        try:
            return str(self.objects.revparse_single(revision).peel(2)[path].id)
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

    @cached_property
    def hooks_directory(self) -> Path:
        """Absolute, since Husky's relative path leads nowhere from another work tree."""
        from wfm.git import hooks
        from wfm.git.branch_tree import BranchTree

        tree = BranchTree.at(self.root)
        return hooks.hooks_directory(Repo.discover(tree.source) if tree else self)

    @cached_property
    def personal_ignores(self) -> bytes:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))  # noqa: PTH111
        named = self.ask("config", "--type=path", "core.excludesFile")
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
        log = self.git_dir / "logs/HEAD"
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


# MERGED git.glance: The uncommitted files, without a look into folders that the caller watches more
# cheaply.
#
# `git status` cannot do that: it searches a folder for new files even if a pathspec excludes it.


def edited(checkout: Repo, *, outside: Sequence[str]) -> list[str]:
    """Tracked files, each after the two letters and the space of `git status --short`."""
    listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    spared = (f":(exclude,literal){folder}" for folder in outside)
    return split_paths(checkout.git("--no-literal-pathspecs", *listing, "--", *spared))


def untracked(checkout: Repo, *, outside: str) -> list[str]:
    listing = ("ls-files", "-z", "--others", "--exclude-standard", f"--exclude=/{outside}/")
    return split_paths(checkout.git(*listing))


# MERGED git.operations: Finds the merge, rebase or other operation that git has begun in a work
# tree and not finished.


_STATE_FILES = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
}
# A reftable repository does not store these as files.
_STATE_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_UNMERGED = {"DD", "AU", "UD", "UA", "DU", "AA", "UU"}


@dataclass(frozen=True)
class Operation:
    name: str
    next_step: str


def in_progress(checkout: Repo, status: Mapping[str, str]) -> Operation | None:
    """`status` is the checkout's."""
    if command := _resumable_command(checkout):
        return Operation(f"`git {command}`", f"run `git {command} --continue` or `--abort`")
    if (checkout.git_dir / "BISECT_LOG").exists():
        return Operation("`git bisect`", "end it with `git bisect reset`")
    # These leave only a message, which any commit deletes. With nothing staged, they were given up.
    for file, command in (("SQUASH_MSG", "merge --squash"), ("MERGE_MSG", "cherry-pick -n")):
        if (checkout.git_dir / file).exists() and any(s[0] not in " ?" for s in status.values()):
            return Operation(f"`git {command}`", "commit what is staged, or run `git reset`")
    if not _UNMERGED.isdisjoint(status.values()):
        return Operation("a conflict", "resolve the files that `git status` lists, and add them")
    return None


def _resumable_command(checkout: Repo) -> str | None:
    """By the signs that git's own wt-status.c reads."""
    for file, command in _STATE_FILES.items():
        if (checkout.git_dir / file).exists():
            return command
    # Between two commits of a series, only the list of those to come is left.
    if (todo := checkout.git_dir / "sequencer/todo").exists():
        return "revert" if todo.read_bytes().startswith(b"revert") else "cherry-pick"
    found = (
        c for ref, c in _STATE_REFS.items() if checkout.ask("rev-parse", "--verify", "-q", ref)
    )
    return next(found, None)
