"""`wfm memory tidy`: proposes to archive duplicate notes and old logs.

Files are only moved, byte for byte, and wfm knows its own by their headers wherever they are. The
summaries are left alone, so that the proposal does not conflict with the default branch's.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from wfm import readers, symlinks
from wfm.errors import InputError
from wfm.forges import find_forge, text
from wfm.forges.pull_requests import Published
from wfm.git import history
from wfm.git.repo import Repo
from wfm.memory.bank import Bank
from wfm.memory.cures import note_repeated_cures
from wfm.memory.default_branch import BankChange
from wfm.memory.documents import read_documents
from wfm.memory.notes import Note, notes_in_force
from wfm.memory.open_steps import open_steps
from wfm.memory.working_memory import WorkingMemory
from wfm.paths import SESSIONS_PATH
from wfm.text import count

BRANCH = "wfm/tidy"
_SUBJECT = "chore(wfm): archive duplicate notes and old logs"
_LOG_FOLDERS = ("task-logs", "sessions", "errors")
_MAX_DAYS, _LISTED = 100_000, 50
_DATE = re.compile(r"(?<!\d)(20\d\d)[-_]?([01]\d)[-_]?([0-3]\d)")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.md\b")
_UNTICKED = re.compile(r"(?m)^[ \t]*(?:[-*+]|\d+[.)]) \[ \]")
_RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:|[#/])")


@dataclass(frozen=True)
class Archived:
    path: str
    to: str
    duplicate_of: str | None
    """The note that stays in its place. `None` for an old log."""


@dataclass
class Tidied:
    base: str
    """The default branch."""
    archived: list[Archived]
    notes: list[str]
    """New notes, for the resolutions that have worked twice."""
    patch: str = ""
    branch: str | None = None
    pull_request: Published | None = None
    warnings: list[str] = field(default_factory=list)

    def describe(self) -> list[str]:
        logs = sum(not each.duplicate_of for each in self.archived)
        return [
            *([f"Archive {count(logs, 'old log')}."] if logs else []),
            *(
                f"Archive {a.path}: {a.duplicate_of} says it."
                for a in self.archived
                if a.duplicate_of
            ),
            *(f"Add {path}: this fix has worked twice." for path in self.notes),
        ]


def tidy_memory(
    *, older_than: int = 90, pr: bool = False, cwd: str | os.PathLike[str] = "."
) -> Tidied:
    """Make a patch for the default branch. With `pr`, put it on a branch, with a pull request."""
    if not 0 <= older_than <= _MAX_DAYS:
        raise InputError(f"{older_than} is not an age in days", f"give 0 to {_MAX_DAYS}")
    repo = Repo.discover(cwd).require_commit()
    change = BankChange.begin(repo, find_forge(repo.root) if pr else None, BRANCH, _SUBJECT)
    with change.editing() as bank:
        archived = _to_archive(bank, f"{datetime.now(UTC) - timedelta(days=older_than):%Y-%m-%d}")
        tidied = Tidied(change.base, archived, note_repeated_cures(bank), warnings=change.warnings)
        for each in archived:
            (target := symlinks.writable(bank.root, each.to)).parent.mkdir(
                parents=True, exist_ok=True
            )
            (bank.root / each.path).rename(target)
    # The commit leaves out what git ignores, which would delete it.
    committed = repo.files_at(change.commit or change.start)
    if lost := [p for p in (*(each.to for each in archived), *tidied.notes) if p not in committed]:
        raise InputError(f"git would ignore {lost[0]}", "change that rule, and commit it")
    if change.commit:
        tidied.patch = history.patch_between(repo.root, change.start, change.commit)
    if pr:
        tidied.branch = BRANCH if change.commit else None
        listed = "\n".join(f"- {text.plain(line)}" for line in tidied.describe()[:_LISTED])
        tidied.pull_request = change.publish(
            f"{listed}\n\nNo file is changed, and `wfm recall` searches the archive too. "
            "`wfm memory tidy --pr` rebuilds this branch."
        )
    return tidied


def _to_archive(bank: Bank, last_day: str) -> list[Archived]:
    chosen: dict[str, str | None] = dict.fromkeys(_old_logs(bank, last_day))
    mentioned, notes = _mentioned_names(bank, chosen.keys()), notes_in_force(bank)
    chosen |= dict(_duplicates(notes, mentioned))
    found = []
    for path, original in sorted(chosen.items()):
        to = f"{bank.home}/archive/{path.removeprefix(f'{bank.home}/')}"
        breaks_a_link = posixpath.basename(path) in mentioned or _RELATIVE_LINK.search(
            bank.text(path)
        )
        if not (breaks_a_link or os.path.lexists(bank.root / to)):
            found.append(Archived(path, to, original))
    return _leaving_one_in_each_folder(bank, found)


def _leaving_one_in_each_folder(bank: Bank, moves: list[Archived]) -> list[Archived]:
    """git takes an emptied folder for renamed, and a branch that adds to it then conflicts."""
    staying = set(map(posixpath.dirname, set(bank.files) - {each.path for each in moves}))
    last = {posixpath.dirname(each.path): each for each in moves}
    kept = {each for folder, each in last.items() if folder not in staying}
    return [each for each in moves if each not in kept]


def _old_logs(bank: Bank, last_day: str) -> Iterator[str]:
    """The logs that hold nothing open and no lesson. Another tool's are dated by their names."""
    memory = WorkingMemory.load(bank)
    current = {step.path for step in open_steps(memory.records)}
    current |= {each.path for each in (memory.focus_record, memory.failed_task) if each}
    ours = {d.path: d for d in read_documents(bank, "task", "session", "repair", "error")}
    for folder in _LOG_FOLDERS:
        for path in bank.folder(folder):
            if log := ours.get(path):
                day = log.fact("at")[:10]
                is_open = path in current or log.fact("status") == "open"
                stays = is_open or bool(log.section("Resolution"))
            else:
                day = "-".join(date.groups()) if (date := _DATE.search(path)) else ""
                stays = folder == "errors" or bool(_UNTICKED.search(bank.text(path)))
            if day and day <= last_day and not stays:
                yield path


def _duplicates(notes: list[Note], mentioned: set[str]) -> Iterator[tuple[str, str]]:
    """Each note that adds nothing to another, with that one. Of equal notes, the oldest stays."""

    def is_needed(note: Note) -> bool:
        return bool(note.fact("supersedes")) or posixpath.basename(note.path) in mentioned

    kept: defaultdict[str, list[Note]] = defaultdict(list)
    for note in sorted(notes, key=lambda n: (-len(n.parts), not n.is_decision, not is_needed(n))):
        alike = kept[note.wordings["text"]]
        if not is_needed(note) and (original := next((o for o in alike if o.covers(note)), None)):
            yield note.path, original.path
        else:
            alike.append(note)


def _mentioned_names(bank: Bank, old_logs: Collection[str]) -> set[str]:
    """The names of Markdown files that the project's pages and current memory refer to."""
    past = (f"{SESSIONS_PATH}/", f"{bank.home}/archive/")
    names = set()
    for path in bank.checkout.tracked():
        is_current = not (path in old_logs or path == bank.index or path.startswith(past))
        if path.endswith((".md", ".mdc")) and is_current and symlinks.is_link_free(bank.root, path):
            data = readers.read_file_prefix(bank.root / path, readers.MAX_BYTES)
            names |= set(_FILE_NAME.findall(readers.decode(data))) - {posixpath.basename(path)}
    return names
