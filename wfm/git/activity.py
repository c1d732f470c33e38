"""What has happened in a checkout, and saving some of its files without disturbing the rest."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wfm import process
from wfm.errors import GitError
from wfm.git.checkout import Checkout
from wfm.git.command import git, join_paths, split_paths, try_git, unbound_environment
from wfm.scratch import temporary_directory

_LOG = ("log", "--no-show-signature", "--no-follow", "--no-renames")
_MADE = re.compile(
    r"^(\w+) (?:[^:\n]*\((amend|pick|reword|edit|squash|fixup|continue)\)"
    r"|commit|cherry-pick|revert|am\b)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Commit:
    id: str
    time: int
    subject: str
    files: list[str]
    key: str
    """Of its date, subject and resulting files."""
    loose_key: str
    """Of its date and paths, which outlast a rebase or a rewording."""


def commits(
    checkout: Checkout, *, limit: int, after: Iterable[str] = (), paths: Sequence[str] = ()
) -> list[Commit]:
    """The newest commits of HEAD that none of `after` has. Those need not exist any more."""
    if checkout.head is None:
        return []
    output = checkout.git(
        *(*_LOG, f"-{limit}", "--no-merges", "--ignore-missing", "--root", "-z", "--raw"),
        *(
            "--no-abbrev",
            "--format=%x00%x01%H %at %s",
            checkout.head,
            *(f"^{known}" for known in after),
        ),
        *("--", *paths),
    )
    found = []
    for entry in output.split("\0\x01")[1:]:
        head, *rows = entry.split("\0")
        id, time, subject = head.split(" ", 2)
        files, blobs = rows[1::2], [row.split(" ")[3] for row in rows[::2] if row.strip()]
        files = [path for path in files if path]
        key, loose = (
            hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]
            for parts in ((time, subject, files, blobs), (time, files))
        )
        found.append(Commit(id, int(time), subject, files, key, loose))
    return found


def made_here(checkout: Checkout) -> dict[str, bool] | None:
    """The commits that this work tree made rather than pulled, and whether each is a rewrite.

    `None` if there is no reflog to tell.
    """
    log = checkout.ask("log", "-g", "-2000", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    return {id: bool(rewrite) for id, rewrite in _MADE.findall(log)} if log else None


def unpushed(checkout: Checkout, limit: int) -> list[str]:
    return (checkout.ask("rev-list", f"-{limit}", "HEAD", "--not", "--remotes", "--") or "").split()


def is_ignored(checkout: Checkout, path: str) -> bool:
    return bool(checkout.git("ls-files", "--others", "--ignored", "--exclude-standard", "--", path))


def fork_point(checkout: Checkout, branch: str) -> str | None:
    return checkout.ask("merge-base", "HEAD", f"refs/heads/{branch}")


def files_in(checkout: Checkout, revision: str, directories: Sequence[str] = ()) -> list[str]:
    listing = checkout.ask("ls-tree", "-r", "-z", "--name-only", revision, "--", *directories)
    return split_paths(listing or "")


def project_files(checkout: Checkout) -> list[str]:
    """Tracked or not, but not ignored."""
    return split_paths(checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))


def versions(checkout: Checkout, path: str, limit: int = 20) -> Iterable[tuple[str, bytes]]:
    """What git has of a file, newest first: as staged, then in each commit that wrote it."""
    for revision in ("", *(commit.id for commit in commits(checkout, limit=limit, paths=[path]))):
        if (data := checkout.show(revision, path)) is not None:
            yield revision, data


def merge_text(ancestor: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """git's own three-way merge, and whether it was clean."""
    with temporary_directory() as directory:
        sides = {"ours": ours, "base": ancestor, "theirs": theirs}
        for name, data in sides.items():
            Path(directory, name).write_bytes(data)
        done = try_git(Path(directory), "merge-file", "--stdout", *sides)
    return done.stdout or (b"" if done.succeeded else ours), done.succeeded


def commit_only(checkout: Checkout, paths: Sequence[str], message: str) -> str:
    """Commit these files as they are on disk, with the team's hooks. What else is staged stays."""
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    new = [path for path, state in checkout.status().items() if state == "??" and path in paths]
    if new:
        git(checkout.root, "add", "--intent-to-add", *listed, stdin=join_paths(new))
    # Not --literal-pathspecs, which hooks would inherit.
    literal = join_paths(f":(literal){path}" for path in paths)
    # With a sparse index, git 2.39 fails without a word on a new file outside the cone.
    argv = ["git", "-c", "index.sparse=false", "commit", "-q", "--only", "-m", message, *listed]
    done = process.call(argv, cwd=checkout.root, env=unbound_environment(), stdin=literal)
    if not done.succeeded:
        if new:
            git(checkout.root, "rm", "-q", "--cached", *listed, stdin=join_paths(new))
        detail = os.fsdecode(done.stdout + done.stderr).strip()
        raise GitError("git did not make the commit", "the files are as they were", detail=detail)
    return checkout.git("rev-parse", "HEAD")
