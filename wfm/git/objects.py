"""Reads commits, trees and blobs, with one git process for any number of them."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wfm.errors import GitError
from wfm.git.command import ask_git, git, split_paths, try_git


class TreeEntry(NamedTuple):
    id: str
    is_directory: bool


class CommitObject(NamedTuple):
    id: str
    tree: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def is_id(text: str) -> bool:
    """Whether `text` is a whole object id, in SHA-1 or SHA-256."""
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def hash_name(id: str) -> str:
    """The algorithm that gave this whole id, by the name that git and hashlib have for it."""
    return "sha256" if len(id) == 64 else "sha1"


def blob_hash(data: bytes, algorithm: str = "sha1") -> str:
    """The id that git gives a blob with this content."""
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()


def commit_id(root: Path, revision: str) -> str | None:
    return ask_git(
        root, "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    )


def read_commit(root: Path, commit: str) -> CommitObject:
    for id, data in read_blobs(root, [f"{commit}^{{commit}}"]).items():
        header, _, message = data.partition(b"\n\n")
        return CommitObject(id, header.split(None, 2)[1].decode(), message.decode(errors="replace"))
    raise GitError(f"git cannot read the commit {commit} in {root}", "fetch it, or run `git fsck`")


def list_tree(
    root: Path, commit: str, under: Sequence[str] = (), *, recursive: bool = True
) -> Iterator[tuple[str, str, str]]:
    """The path, mode and object id of each file. Without `recursive`, folders are listed too."""
    options = "-rz" if recursive else "-z"
    for row in split_paths(git(root, "ls-tree", options, commit, "--", *under)):
        facts, _, path = row.partition("\t")
        yield path, facts[:6], facts.rpartition(" ")[2]


def files_at(root: Path, commit: str) -> dict[str, str]:
    """The object id of each file."""
    return {path: id for path, _, id in list_tree(root, commit)}


def files_in(root: Path, commit: str, folder: str, *, recursive: bool = False) -> dict[str, str]:
    """The blob of each regular file in `folder`, and with `recursive` in its subfolders too."""
    rows = list_tree(root, commit, [f"{folder}/"], recursive=recursive)
    return {path: id for path, mode, id in rows if mode.startswith("100")}


def paths_at(root: Path, revision: str, under: Sequence[str]) -> list[str]:
    """The files in these folders. A revision that does not exist has none."""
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
    """The content of those objects that the repository has, by id."""
    if not ids:
        return {}
    output = try_git(root, "cat-file", "--batch", "--buffer", stdin=_lines(ids)).stdout
    blobs, position = {}, 0
    while (end := output.find(b"\n", position)) >= 0:
        id, *facts = output[position:end].decode().split()
        position = end + 1
        if facts[-1].isdigit():
            blobs[id] = output[position : position + int(facts[-1])]
            position += int(facts[-1]) + 1
    return blobs


def sizes(root: Path, ids: Collection[str]) -> dict[str, int]:
    """The size of each of these objects that the repository has."""
    rows = git(root, "cat-file", "--batch-check", stdin=_lines(ids)).splitlines() if ids else []
    return {row[0]: int(row[-1]) for row in map(str.split, rows) if row[-1].isdigit()}


def local_blobs(root: Path, ids: Collection[str]) -> list[str]:
    """Those blobs that a partial clone has already. Nothing is fetched."""
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
    return git(root, *listing, "--ignore-missing", "--stdin", stdin=_lines(ids)).split()


def staged_text(file: Path) -> str | None:
    """What is staged for `file` in whichever repository contains it. It need not be on disk."""
    folder = next(parent for parent in file.parents if parent.is_dir())
    return ask_git(folder, "cat-file", "blob", f":./{file.relative_to(folder).as_posix()}")


def _lines(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\n" for name in names))
