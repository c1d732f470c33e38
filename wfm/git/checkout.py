"""The user's checkout, through the git command alone: libgit2 takes too long to import for a
briefing or a hook. Nothing here writes to `.git`, which an agent's sandbox may forbid.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from wfm.errors import InputError
from wfm.git.command import ask_git, git, join_paths, split_paths, try_git

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Checkout:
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


# MERGED git.glance: The uncommitted files, without a look into folders that the caller watches more
# cheaply.
#
# `git status` cannot do that: it searches a folder for new files even if a pathspec excludes it.


def edited(checkout: Checkout, *, outside: Sequence[str]) -> list[str]:
    """Tracked files, each after the two letters and the space of `git status --short`."""
    listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
    spared = (f":(exclude,literal){folder}" for folder in outside)
    return split_paths(checkout.git("--no-literal-pathspecs", *listing, "--", *spared))


def untracked(checkout: Checkout, *, outside: str) -> list[str]:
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


def in_progress(checkout: Checkout, status: Mapping[str, str]) -> Operation | None:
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


def _resumable_command(checkout: Checkout) -> str | None:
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
