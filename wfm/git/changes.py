"""What became of files, asked in bulk: no question costs more than two processes, however many
paths or commits it names. No setting of the user's may alter the output that is read."""

import fnmatch
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wfm.git.command import git, split_paths, try_git
from wfm.git.history import commits_between

_PATCH_HEADER = re.compile(r"^--- a/(.*?)\t?\n\+\+\+ .*\n", re.MULTILINE)
_REMOVED_LINE = re.compile(r"^-(.*)", re.MULTILINE)
_WORDS_PER_PATTERN = 1000


class Change(NamedTuple):
    commit: str
    path: str
    """The name before the commit."""
    new_path: str | None
    """`None` if the file was deleted."""
    old_blobs: list[str]
    """One for each parent that had the file."""
    new_blob: str


def edits(root: Path, since: str | None, until: str, paths: Sequence[str]) -> list[Change]:
    """Every change under `paths`, newest first. A merge counts where it matches no parent."""
    commits = commits_between(root, since, until, paths)
    return list(_changes(_diff(root, commits, "-z", "-M", "-c", "--root", "--", *paths)))


def made_by(root: Path, commits: Sequence[str], paths: Sequence[str]) -> list[Change]:
    """What these commits did under `paths`, in their order. A rename is a deletion and a file."""
    return list(_changes(_diff(root, commits, "-z", "--no-renames", "--root", "--", *paths)))


def removals(root: Path, since: str | None, until: str) -> list[Change]:
    """Every rename and deletion, newest first."""
    commits = commits_between(root, since, until)
    return list(_changes(_diff(root, commits, "-z", "-M", "--diff-filter=RD")))


def removed_lines(
    root: Path, since: str | None, until: str, globs: Sequence[str]
) -> dict[str, set[str]]:
    """For each file, the lines that some commit took out of it."""
    commits, changed = commits_between(root, since, until), ("--no-renames", "--diff-filter=MD")
    # git tries each glob on each entry of each tree, which for all of them is most of its time.
    names = set(split_paths(_diff(root, commits, "-z", "--name-only", "--no-commit-id", *changed)))
    if not (used := [glob for glob in globs if fnmatch.filter(names, glob)]):
        return {}
    patches = _diff(root, commits, "-p", "-U0", *changed, "--", *used, globs=True)
    _, *parts = _PATCH_HEADER.split(patches)
    removed: dict[str, set[str]] = {}
    for path, patch in zip(parts[::2], parts[1::2], strict=True):
        removed.setdefault(path, set()).update(_REMOVED_LINE.findall(patch))
    return removed


def lines_with(
    root: Path, commit: str, words: Collection[str], globs: Sequence[str]
) -> dict[str, set[str]]:
    """For each file, the lines that hold one of these identifiers."""
    if not words:
        return {}
    listed = sorted(words)
    patterns = "".join(
        "|".join(listed[start : start + _WORDS_PER_PATTERN]) + "\n"
        for start in range(0, len(listed), _WORDS_PER_PATTERN)
    )
    done = try_git(
        root, "--no-literal-pathspecs", "grep", "-IEwz", "--no-color", "--no-line-number",
        "--no-column", "--no-recurse-submodules", "-f", "-", commit, "--", *globs,
        stdin=patterns.encode(), env={"LC_ALL": "C"},
    )  # fmt: skip
    found: dict[str, set[str]] = {}
    for row in os.fsdecode(done.stdout).split("\n")[:-1]:
        place, _, line = row.partition("\0")
        found.setdefault(place.removeprefix(f"{commit}:"), set()).add(line)
    return found


def touched(root: Path, *commits: str) -> set[str]:
    """The files that one commit changes, or in which two differ."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-commit-id")
    return set(split_paths(git(root, *listing, *commits, "--")))


def ever_removed(root: Path, commit: str) -> set[str]:
    """The paths that recent history has deleted or renamed."""
    return _paths_in_log(root, commit, "--diff-filter=D", "--no-renames", "-1000")


def touched_in(root: Path, span: str) -> set[str]:
    """The files that any of these commits changes."""
    return _paths_in_log(root, span, "--no-renames", "--root")


def _paths_in_log(root: Path, span: str, *options: str) -> set[str]:
    listing = ("log", "-z", "--name-only", "--format=")
    return set(split_paths(git(root, *listing, *options, "--end-of-options", span, "--")))


def _diff(root: Path, commits: Sequence[str], *options: str, globs: bool = False) -> str:
    if not commits:
        return ""
    settings = ("-c", "core.quotePath=false", "--no-literal-pathspecs") if globs else ()
    names = "".join(f"{commit}\n" for commit in commits).encode()
    return git(root, *settings, "diff-tree", "--stdin", "-r", *options, stdin=names)


def _changes(raw: str) -> Iterator[Change]:
    fields, commit = iter(split_paths(raw)), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        parents = field.count(":")
        *old, new, status = field.split()[parents + 1 :]
        path = next(fields)
        new_path = next(fields) if parents == 1 and status.startswith("R") else path
        old_blobs = [blob for blob in old if blob.strip("0")]
        yield Change(commit, path, new_path if new.strip("0") else None, old_blobs, new)
