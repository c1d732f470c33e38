"""The work done in a task or session, according to git: its commits and files."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import asdict, dataclass, field, replace

from wfm.checks.artifacts import is_in_artifact_folder
from wfm.checks.untracked import likely_work
from wfm.files import PARTIAL
from wfm.git import history
from wfm.git.history import CommitSummary
from wfm.languages import is_code
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, clean_line, now
from wfm.paths import ATTRIBUTES, META_PATH
from wfm.text import join_first

SESSION = "session"
"""The name of the work tree's own checkpoint. A session may cross branches."""
MAX_COMMITS = 200
_LISTED = 40
_RECENT_RECORDS = 30
_REMEMBERED_FILES = 2000
_LARGE_FILE_BYTES = 2**20
_META_FILE = re.compile(
    rf"{META_PATH}/(wfm\.yaml|[^/]+_workflow\.md|(overrides|sessions|workflow_manager)/.+)"
)
_OWN = (f"{META_PATH}/", ATTRIBUTES)


@dataclass(frozen=True)
class Work:
    commits: list[CommitSummary]
    """Newest first."""
    files: list[str]

    def __bool__(self) -> bool:
        return bool(self.files)

    @property
    def keys(self) -> str:
        """Keys that identify the commits in a log, so that none is logged twice."""
        return " ".join(f"{commit.key} {commit.loose_key}" for commit in self.commits)

    def file_list(self) -> str:
        return join_first([f"`{clean_line(path)}`" for path in self.files], _LISTED) or "none"

    def commit_list(self, limit: int = _LISTED) -> str:
        rows = [
            f"- {commit.id[:8]} {clean_line(commit.subject, 100)}"
            for commit in self.commits[:limit]
        ]
        more = [f"- and {len(self.commits) - limit} earlier"] if len(self.commits) > limit else []
        return "\n".join(rows + more)


@dataclass(frozen=True)
class Checkpoint:
    """The state of the checkout when a task or a session began. It is local."""

    head: str | None = None
    at: str = ""
    uncommitted: dict[str, str] = field(default_factory=dict)
    """Content hashes of the files that were already edited, and so are not new work."""
    is_open: bool = False
    origin: str | None = None
    """HEAD when wfm first looked at this work tree. Nothing older is a session's work."""

    @classmethod
    def take(cls, bank: Bank, *, is_open: bool) -> "Checkpoint":
        hashes = {path: _content_hash(bank, path) for path in uncommitted_work(bank)}
        return cls(bank.checkout.head, now(), hashes, is_open)

    @classmethod
    def advance(cls, bank: Bank, last: "Checkpoint | None", *, is_open: bool) -> None:
        """Move the session's checkpoint to now. Files that were logged already stay logged."""
        new = cls.take(bank, is_open=is_open)
        hashes = [*(last.uncommitted.items() if last else ()), *new.uncommitted.items()]
        kept = dict(hashes[-max(_REMEMBERED_FILES, len(new.uncommitted)) :])
        replace(new, uncommitted=kept, origin=last.origin if last else new.head).save(bank, SESSION)

    @classmethod
    def load(cls, bank: Bank, name: str) -> "Checkpoint | None":
        saved = bank.state.load(_file_name(name))
        return cls(**saved) if saved.keys() == cls.__dataclass_fields__.keys() else None

    @classmethod
    def mark_logged(cls, bank: Bank, work: Work) -> None:
        """Note that a task has logged these files, so that committing them is not new work."""
        old = cls.load(bank, SESSION) or cls(bank.checkout.head, origin=bank.checkout.head)
        logged = {path: _content_hash(bank, path) for path in work.files}
        replace(old, uncommitted=old.uncommitted | logged).save(bank, SESSION)

    def save(self, bank: Bank, name: str) -> None:
        bank.state.save(_file_name(name), asdict(self))


def is_work(bank: Bank, path: str) -> bool:
    own = (*_OWN, *bank.location.prefixes)
    return not (path.startswith(own) or is_in_artifact_folder(path))


def uncommitted_work(bank: Bank) -> list[str]:
    return [path for path in bank.status if is_work(bank, path)]


def unsaved_files(bank: Bank) -> list[str]:
    """wfm's own files that differ from HEAD."""
    changed = (p for p, state in bank.status.items() if state != "AD" and PARTIAL not in p)
    return [path for path in changed if is_saved_by_wfm(bank, path)]


def is_saved_by_wfm(bank: Bank, path: str) -> bool:
    return bank.owns(path) or bool(_META_FILE.fullmatch(path))


def work_since(
    bank: Bank,
    known: Iterable[str | None],
    start: Checkpoint | None = None,
    *,
    only_own: bool = False,
    or_merged: bool = False,
    logged_keys: Set[str] = frozenset(),
    unless_with: Set[str] = frozenset(),
) -> Work:
    """The commits that are not reachable from `known`, and the files changed since `start`.

    `only_own` leaves out commits that this work tree did not make, but with `or_merged` it keeps
    those of local branches, such as one that `wfm implement` made.
    """
    after = set(filter(None, known))
    found: list[CommitSummary] = []
    if bank.checkout.head not in after:
        found = history.recent_commits(bank.checkout, limit=MAX_COMMITS, after=sorted(after))
    own = history.local_commits(bank.checkout) if found and only_own else None
    if own is not None and or_merged:
        own = dict.fromkeys(history.unpushed_commits(bank.checkout, MAX_COMMITS), False) | own
    found = [
        commit
        for commit in found
        if (own is None or commit.id in own) and unless_with.isdisjoint(commit.files)
        if (commit.loose_key if own and own[commit.id] else commit.key) not in logged_keys
    ]
    touched = {path for commit in found for path in commit.files if is_work(bank, path)}
    earlier = start.uncommitted if start else {}
    uncommitted = set(uncommitted_work(bank))
    # The work goes into a log, which names no untracked file of the user's.
    untracked = {path for path in uncommitted if bank.status[path] == "??"}
    own_files = likely_work(untracked - earlier.keys())
    own_files |= set(filter(is_code, untracked & earlier.keys()))
    files = {
        path
        for path in touched.union(uncommitted - untracked, own_files)
        if path not in earlier or earlier[path] != _content_hash(bank, path)
    }
    return Work([commit for commit in found if files.intersection(commit.files)], sorted(files))


def recorded_heads(records: Sequence[MemoryDocument]) -> list[str | None]:
    """The commits up to which these records cover the work."""
    return [record.head for record in records[:_RECENT_RECORDS]]


def default_branch_refs(bank: Bank) -> list[str]:
    """The default branch's refs if this is another branch: their commits are not its work."""
    name = None if bank.checkout.on_default_branch else bank.checkout.default_branch
    return [f"refs/heads/{name}", f"refs/remotes/origin/{name}"] if name else []


def _file_name(name: str) -> str:
    return f"checkpoint-{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}.json"


def _content_hash(bank: Bank, path: str) -> str:
    file = bank.root / path
    with contextlib.suppress(OSError):  # It may be gone by now, or be another user's.
        if file.is_file() and not file.is_symlink():
            status = file.stat()
            if status.st_size > _LARGE_FILE_BYTES or not os.access(file, os.R_OK):
                return f"{status.st_size} {status.st_mtime_ns}"
            return hashlib.sha256(file.read_bytes()).hexdigest()
    return "no file"
