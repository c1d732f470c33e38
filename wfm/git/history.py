"""Questions about history: how commits are related, what they say, and what they did to files.

Questions about files take at most a few processes, however many paths or commits they name. No
setting of the user's may alter the output that is read.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wfm.git.command import ask_git, git, split_paths, try_git
from wfm.git.repo import Repo

_REFLOG_COMMIT = re.compile(
    r"^(\w+) (?:[^:\n]*\((amend|pick|reword|edit|squash|fixup|continue)\)"
    r"|commit|cherry-pick|revert|am\b)",
    re.MULTILINE,
)
_WORDS_PER_PATTERN = 1000
_MAX_PATHSPECS = 100
# By default git keeps every pack that it has read mapped, and 96 MB of delta bases. On a long
# history these limits save three quarters of its memory, and cost a tenth more time. With less room
# for delta bases, large trees are rebuilt again and again.
_BOUNDED_MEMORY = (
    *("-c", "core.packedGitWindowSize=128k"),
    *("-c", "core.packedGitLimit=8m"),
    *("-c", "core.deltaBaseCacheLimit=32m"),
)


@dataclass(frozen=True)
class LogEntry:
    id: str
    is_merge: bool
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def trailers(self, key: str) -> list[str]:
        """The values of a trailer, also where a squash has indented it or added text after it."""
        lines = (line.strip() for line in self.message.splitlines())
        return [line.removeprefix(f"{key}: ") for line in lines if line.startswith(f"{key}: ")]


@dataclass(frozen=True)
class CommitSummary:
    id: str
    time: int
    subject: str
    files: list[str]
    key: str
    """A hash of its date, subject and resulting files."""
    loose_key: str
    """A hash of its date and paths, which survives a rebase or a rewording."""


class FileChange(NamedTuple):
    commit: str
    path: str
    """The name before the commit."""
    new_path: str | None
    """`None` if the file was deleted."""
    old_blobs: list[str]
    """One for each parent that had the file."""
    new_blob: str


def common_ancestor(root: Path, commits: Iterable[str]) -> str | None:
    return ask_git(root, "merge-base", "--octopus", *commits)


def is_ancestor(root: Path, older: str, newer: str) -> bool:
    return older == newer or try_git(root, "merge-base", "--is-ancestor", older, newer).succeeded


def fork_point(repo: Repo, branch: str) -> str | None:
    return ask_git(repo.root, "merge-base", "HEAD", f"refs/heads/{branch}")


def pathspecs(paths: Collection[str]) -> list[str]:
    """A few pathspecs that match these paths, and perhaps others. An empty list matches all.

    git tries each on each entry of each tree, so with many it is quicker to list more changes.
    """
    tops = {path.partition("/")[0] for path in paths}
    return next((sorted(each) for each in (paths, tops) if len(each) <= _MAX_PATHSPECS), [])


def commits_between(
    root: Path, since: str | None, until: str, paths: Sequence[str] = ()
) -> list[str]:
    """The commits after `since` up to `until`, children before their parents."""
    span = f"{since}..{until}" if since else until
    return git(root, *_BOUNDED_MEMORY, "rev-list", "--topo-order", span, "--", *paths).split()


def author_times(root: Path, tip: str) -> dict[str, int]:
    """When each commit of `tip` was written, in seconds. The last to be committed is first."""
    walk = ("rev-list", "--date-order", "--format=%at", tip, "--")
    listing = git(root, *_BOUNDED_MEMORY, *walk).split()
    return dict(zip(listing[1::3], map(int, listing[2::3]), strict=True))


def count_since(root: Path, commit: str, limit: int) -> int:
    """How many commits HEAD has that `commit` lacks, up to `limit`."""
    return int(git(root, "rev-list", "--count", f"--max-count={limit}", f"{commit}..HEAD", "--"))


def last_commits(root: Path, tip: str, path: str, limit: int) -> list[str]:
    """The newest commits that changed `path`."""
    return git(root, "rev-list", f"--max-count={limit}", tip, "--", path).split()


def unmerged_commits(repo: Repo, prefix: str) -> list[str]:
    """The commits that HEAD lacks of the branches under `prefix`, children first."""
    merged = ("--not", repo.head) if repo.head else ()
    return git(repo.root, "rev-list", "--topo-order", f"--branches={prefix}", *merged).split()


def is_changed_on_a_branch(repo: Repo, path: str) -> bool:
    """Whether an unmerged local branch has changed the version of `path` that HEAD has."""
    if not (repo.head and (last := last_commits(repo.root, repo.head, path, 1))):
        return False
    unmerged = (f"--contains={last[0]}", f"--no-merged={repo.head}", "refs/heads")
    tips = git(repo.root, "for-each-ref", "--format=%(objectname)", *unmerged).split()
    files = b"".join(os.fsencode(f"{commit}:{path}\n") for commit in (repo.head, *tips))
    check = ("cat-file", "--batch-check=%(objectname)")
    return bool(tips) and len(set(git(repo.root, *check, stdin=files).splitlines())) > 1


def trees_since(root: Path, base: str, tip: str) -> list[str]:
    """The trees that a branch has had since `base`."""
    walk = ("rev-list", "--first-parent", "--no-commit-header", "--format=%T", f"{base}..{tip}")
    return git(root, *walk, "--").split()


def is_shallow(root: Path) -> bool:
    """Whether history is cut off, so that older commits cannot be seen."""
    return git(root, "rev-parse", "--is-shallow-repository") == "true"


def log(
    root: Path, tip: str, *, without: Iterable[str] = (), containing: str = ""
) -> list[LogEntry]:
    """The commits of `tip` that `without` does not reach, oldest first.

    `containing` is text that their messages must have. Unknown commits in `without` are ignored.
    """
    options = ("-z", "--reverse", "--topo-order", "--ignore-missing")
    wanted = ("--fixed-strings", f"--grep={containing}", tip, *(f"^{id}" for id in without))
    rows = split_paths(git(root, "log", *options, "--format=%H %P%n%B", *wanted, "--"))
    parts = (row.partition("\n") for row in rows)
    return [LogEntry(ids.split()[0], len(ids.split()) > 2, message) for ids, _, message in parts]


def oneline_log(root: Path, span: str) -> list[str]:
    """Each commit's short id and subject, newest first."""
    return split_paths(git(root, "log", "-z", "--format=%h %s", "--end-of-options", span, "--"))


def recent_subjects(root: Path, tip: str, limit: int) -> list[str]:
    """The subjects that people wrote, newest first: not those of merges, bots or wfm's runs."""
    others = ("--no-merges", "--invert-grep", "--basic-regexp", "--grep=^Wfm-Finding: ")
    rows = git(root, "log", "-z", f"--max-count={limit}", *others, "--format=%an%n%s", tip, "--")
    parts = (row.partition("\n") for row in split_paths(rows))
    return [subject for author, _, subject in parts if not author.endswith("[bot]")]


def is_mentioned(root: Path, commit: str, text: str) -> bool:
    """Whether a message in the history of `commit` contains `text`."""
    search = ("rev-list", "-1", "--fixed-strings", f"--grep={text}", commit, "--")
    return bool(git(root, *search))


def is_plain_merge(root: Path, commit: LogEntry) -> bool:
    """Whether the commit is a merge with no edits of its own."""
    return commit.is_merge and not git(root, "diff-tree", "--cc", "--no-commit-id", commit.id)


def is_release(root: Path, commit: str, base: str, run: str) -> bool:
    """Whether `commit` descends from `base` through commits of `run` alone."""
    facts = "--format=%P%x00%(trailers:key=Wfm-Run,valueonly,separator=%x00)"
    walk = ("rev-list", "--first-parent", "--no-commit-header", facts, f"{base}..{commit}", "--")
    rows = [row.split("\0") for row in git(root, *walk).splitlines()]
    return bool(rows) and rows[-1][0] == base and all(run in row[1:] for row in rows)


def recent_commits(
    repo: Repo, *, limit: int, after: Iterable[str] = (), paths: Sequence[str] = ()
) -> list[CommitSummary]:
    """The newest commits of HEAD that are not in `after`, whose commits need not exist."""
    if repo.head is None:
        return []
    which = (f"-{limit}", "--no-merges", "--ignore-missing", *(f"^{known}" for known in after))
    shown = ("-z", "--raw", "--root", "--no-renames", "--no-abbrev", "--format=%x00%x01%H %at %s")
    output = git(repo.root, "log", *which, *shown, repo.head, "--", *paths)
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
        found.append(CommitSummary(id, int(time), subject, files, key, loose))
    return found


def file_versions(repo: Repo, path: str) -> Iterator[tuple[str, bytes]]:
    """The versions of a file, newest first: as staged, then in the last commits that wrote it."""
    for revision in (
        "",
        *(commit.id for commit in recent_commits(repo, limit=20, paths=[path])),
    ):
        if (data := repo.show(revision, path)) is not None:
            yield revision, data


def local_commits(repo: Repo) -> dict[str, bool] | None:
    """The commits that this work tree made rather than pulled, and whether each is a rewrite.

    `None` if there is no reflog to tell.
    """
    log = ask_git(repo.root, "log", "-g", "-2000", "--format=%H %gs", "HEAD", "--")
    return {id: bool(rewrite) for id, rewrite in _REFLOG_COMMIT.findall(log)} if log else None


def amended_commits(root: Path, branch: str) -> set[str]:
    done = try_git(root, "log", "-g", "--format=%H %gs", branch, "--")
    entries = (line.partition(" ") for line in done.output.splitlines())
    return {id for id, _, how in entries if how.startswith("commit (amend)")}


def unpushed_commits(repo: Repo, limit: int) -> list[str]:
    return (
        ask_git(repo.root, "rev-list", f"-{limit}", "HEAD", "--not", "--remotes", "--") or ""
    ).split()


def changes_between(
    root: Path, since: str | None, until: str, paths: Sequence[str]
) -> list[FileChange]:
    """Every change under `paths`, newest first. A merge counts where it matches no parent."""
    commits = commits_between(root, since, until, paths)
    return list(_changes(_diff(root, commits, "-z", "-M", "-c", "--root", "--", *paths)))


def changes_in(
    root: Path, commits: Sequence[str], paths: Sequence[str], *, with_merges: bool = False
) -> list[FileChange]:
    """What these commits did under `paths`, in their order. A rename is a deletion and a file."""
    options = ("-z", "--no-renames", "--root", *["-c"] * with_merges)
    return list(_changes(_diff(root, commits, *options, "--", *paths)))


def renames_and_deletions(root: Path, since: str | None, until: str) -> list[FileChange]:
    """Every rename and deletion, newest first."""
    commits = commits_between(root, since, until)
    return list(_changes(_diff(root, commits, "-z", "-M", "--diff-filter=RD")))


def deletions(root: Path, since: str | None, until: str) -> list[FileChange]:
    """Every loss of a path, by a rename too, newest first. No file's content is read."""
    commits = commits_between(root, since, until)
    return list(_changes(_diff(root, commits, "-z", "--no-renames", "--diff-filter=D")))


def files_with_words(
    root: Path, commits: Collection[str], words: Collection[str], *, without: Iterable[str]
) -> dict[tuple[str, str], set[str]]:
    """For each commit and identifier, the text files that have it, except the globs `without`."""
    if not (words and commits):
        return {}
    listed = sorted(words)
    patterns = "".join(
        "|".join(listed[start : start + _WORDS_PER_PATTERN]) + "\n"
        for start in range(0, len(listed), _WORDS_PER_PATTERN)
    )
    done = try_git(
        root, "--no-literal-pathspecs", "grep", "-IEwzo", "--no-color", "--no-line-number",
        "--no-column", "--no-recurse-submodules", "-f", "-", *commits,
        "--", *(f":(exclude){glob}" for glob in without),
        stdin=patterns.encode(), env={"LC_ALL": "C"},
    )  # fmt: skip
    found: dict[tuple[str, str], set[str]] = {}
    for commit, path, word in set(re.findall(r"(\w+):([^\0]*)\0(.*)\n", os.fsdecode(done.stdout))):
        found.setdefault((commit, word), set()).add(path)
    return found


def changed_files(root: Path, *commits: str) -> set[str]:
    """The files that one commit changes, or in which two differ."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-commit-id")
    return set(split_paths(git(root, *listing, *commits, "--")))


def patch_between(root: Path, old: str, new: str) -> str:
    """A patch for `git apply`, in which a file that only moves takes four lines."""
    return git(root, "diff-tree", "-p", "-M100%", "--no-ext-diff", old, new) + "\n"


def changed_blobs(root: Path, old: str, new: str) -> dict[str, str]:
    """The blob in `new` of each file that differs from `old`, which is empty for a deleted one.

    Nothing differs if this clone lacks either commit.
    """
    raw = ask_git(root, "diff-tree", "-r", "-z", "--end-of-options", old, new) or ""
    return {change.path: change.new_blob if change.new_path else "" for change in _changes(raw)}


def recently_removed(root: Path, commit: str) -> set[str]:
    """The paths that recent history has deleted or renamed."""
    return _paths_in_log(root, commit, "--diff-filter=D", "--no-renames", "-1000")


def files_changed_in(root: Path, span: str) -> set[str]:
    """The files that any of these commits changes."""
    return _paths_in_log(root, span, "--no-renames", "--root")


def _paths_in_log(root: Path, span: str, *options: str) -> set[str]:
    listing = ("log", "-z", "--name-only", "--format=")
    return set(split_paths(git(root, *listing, *options, "--end-of-options", span, "--")))


def _diff(root: Path, commits: Sequence[str], *options: str) -> str:
    if not commits:
        return ""
    names = "".join(f"{commit}\n" for commit in commits).encode()
    buffered = {"GIT_FLUSH": "0"}  # Otherwise each commit is a write, and a read for Python.
    command = (*_BOUNDED_MEMORY, "diff-tree", "--stdin", "-r", *options)
    return git(root, *command, stdin=names, env=buffered)


def _changes(raw: str) -> Iterator[FileChange]:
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
        yield FileChange(commit, path, new_path if new.strip("0") else None, old_blobs, new)
