"""Reads commits, trees and blobs by the git command, one process for any number of them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wfm.git.command import ask_git, git, split_paths, try_git


class TreeEntry(NamedTuple):
    id: str
    is_directory: bool


def commit_id(root: Path, revision: str) -> str | None:
    return ask_git(
        root, "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    )


def list_tree(root: Path, commit: str, under: Sequence[str] = ()) -> Iterator[tuple[str, str, str]]:
    """The path, mode and object id of each file."""
    for row in split_paths(git(root, "ls-tree", "-r", "-z", commit, "--", *under)):
        facts, _, path = row.partition("\t")
        yield path, facts[:6], facts.rpartition(" ")[2]


def files_at(root: Path, commit: str) -> dict[str, str]:
    """The object id of each file."""
    return {path: id for path, _, id in list_tree(root, commit)}


def paths_at(root: Path, revision: str, under: Sequence[str]) -> list[str]:
    """There are none in a revision that does not exist."""
    return split_paths(
        ask_git(root, "ls-tree", "-r", "-z", "--name-only", revision, "--", *under) or ""
    )


def look_up(root: Path, places: Iterable[tuple[str, str]]) -> dict[tuple[str, str], TreeEntry]:
    """Those pairs of a commit and a path that exist. The empty path is the commit's root."""
    asked = sorted({place for place in places if not re.search(r"[\n\r\0]", "".join(place))})
    if not asked:
        return {}
    names = os.fsencode("".join(f"{commit}:{path}\n" for commit, path in asked))
    answers = git(root, "cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=names)
    rows = zip(asked, (answer.rpartition(" ") for answer in answers.split("\n")), strict=True)
    return {
        at: TreeEntry(id, kind == "tree") for at, (id, _, kind) in rows if kind in ("blob", "tree")
    }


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
