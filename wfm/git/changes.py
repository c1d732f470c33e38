"""What became of files, asked in bulk: no question costs more than two processes, however many
paths or commits it names. Only plumbing is used, whose output no setting of the user's alters."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wfm.git.command import git, split_paths, try_git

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


class Entry(NamedTuple):
    id: str
    is_directory: bool


def commit_id(root: Path, revision: str) -> str | None:
    done = try_git(
        root, "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    )
    return done.stdout.decode().strip() if done.succeeded else None


def common_ancestor(root: Path, commits: Iterable[str]) -> str | None:
    done = try_git(root, "merge-base", "--octopus", *commits)
    return done.stdout.decode().strip() if done.succeeded else None


def is_ancestor(root: Path, older: str, newer: str) -> bool:
    return older == newer or try_git(root, "merge-base", "--is-ancestor", older, newer).succeeded


def commits_between(
    root: Path, since: str | None, until: str, paths: Sequence[str] = ()
) -> list[str]:
    """Children come before their parents."""
    span = f"{since}..{until}" if since else until
    return git(root, "rev-list", "--topo-order", span, "--", *paths).split()


def files_at(root: Path, commit: str) -> dict[str, str]:
    """The object id of each file."""
    rows = (row.partition("\t") for row in split_paths(git(root, "ls-tree", "-r", "-z", commit)))
    return {path: facts.rpartition(" ")[2] for facts, _, path in rows}


def look_up(root: Path, places: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Entry]:
    """Those pairs of a commit and a path that exist. The empty path is the commit's root."""
    asked = sorted({place for place in places if not re.search(r"[\n\r\0]", "".join(place))})
    if not asked:
        return {}
    names = os.fsencode("".join(f"{commit}:{path}\n" for commit, path in asked))
    answers = git(root, "cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=names)
    rows = zip(asked, (answer.rpartition(" ") for answer in answers.split("\n")), strict=True)
    return {at: Entry(id, kind == "tree") for at, (id, _, kind) in rows if kind in ("blob", "tree")}


def read_blobs(root: Path, ids: Collection[str]) -> dict[str, bytes]:
    """Those that the repository has."""
    if not ids:
        return {}
    names = "".join(f"{id}\n" for id in ids).encode()
    output = try_git(root, "cat-file", "--batch", "--buffer", stdin=names).stdout
    blobs, position = {}, 0
    while (end := output.find(b"\n", position)) >= 0:
        id, *facts = output[position:end].decode().split()
        position = end + 1
        if facts[-1].isdigit():
            blobs[id] = output[position : position + int(facts[-1])]
            position += int(facts[-1]) + 1
    return blobs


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
    options = ("-p", "-U0", "--no-renames", "--diff-filter=MD", "--", *globs)
    _, *parts = _PATCH_HEADER.split(
        _diff(root, commits_between(root, since, until), *options, globs=True)
    )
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
