"""`wfm recall`: finds what answers a query, and says which notes are stale or superseded.

It searches the bank, the project's instruction files and decision records, and the work that runs
have left. Lessons rank above logs, which repeat the words of every request and would win.
"""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, cast

from wfm.errors import InputError
from wfm.memory import decision_records
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, clean_line, require_text
from wfm.memory.notes import superseded
from wfm.memory.project_docs import is_archive, is_decision_record, is_instruction_file
from wfm.memory.search import EXCERPT_WIDTH, Matches, match
from wfm.memory.staleness.stale import Stale, find_stale
from wfm.runs.pending import PendingWork, pending_work
from wfm.text import join_first

LOG_WEIGHT = 0.5
"""The share of its score that a log or an archive keeps."""

_LOG_FOLDERS = ("task-logs", "sessions")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]{2,}(?:\.[\w-]+)*\.[A-Za-z]\w*")

Kind = Literal["file", "branch", "findings"]


@dataclass(frozen=True)
class Memory:
    path: str
    excerpt: str
    stale: list[Stale]
    superseded_by: str | None
    kind: Kind = "file"
    """`path` is the `file` that was found, an unmerged `branch`, or a file with open `findings`."""


def recall(query: str, *, limit: int = 5, cwd: str | os.PathLike[str] = ".") -> list[Memory]:
    """What best answers `query`, best first. It needs no bank, and never uses the network."""
    require_text(query, "the query")
    if limit < 1:
        raise InputError("the limit must be at least 1", "the default is 5")
    bank = Bank.open(cwd)
    pending = dict(_pending_texts(pending_work(bank.checkout)))
    return _best(bank, match(bank, query, embeddings=True, others=pending), limit)


def find_related(
    bank: Bank,
    query: str,
    limit: int,
    *,
    embeddings: bool = False,
    without: Container[str] | None = None,
) -> list[Memory]:
    """What to tell an agent unasked, which is no withdrawn record.

    By default it is `without` the instruction files, which the agent's host has probably loaded.
    """
    without = set(filter(is_instruction_file, bank.project_docs)) if without is None else without
    matches = match(bank, query, embeddings=embeddings)
    for path in list(matches.scores):
        if path in without or _is_withdrawn_record(bank, path):
            del matches.scores[path]
    return _best(bank, matches, max(limit, 0))


def file_names(text: str) -> list[str]:
    """The words that look like a file's name, without any folder."""
    return _FILE_NAME.findall(text)


def is_log(bank: Bank, path: str) -> bool:
    """Whether the file tells what was done, and not what is known."""
    folders = tuple(f"{bank.home}/{name}/".lower() for name in _LOG_FOLDERS)
    # wfm's own files and decision records are named after their subject, which may be "history".
    folder = path.rpartition("/")[0]
    is_titled = folder in (f"{bank.home}/notes", f"{bank.home}/errors") or is_decision_record(path)
    place = f"{folder}/" if is_titled else path
    return path.lower().startswith(folders) or is_archive(place)


def _best(bank: Bank, matches: Matches, limit: int) -> list[Memory]:
    successors = superseded(bank) | _superseded_records(bank, matches)
    excerpts: dict[str, str] = {}
    for name in _ranked(bank, matches, limit):
        # The successor of a decision ranks above it, even if it has none of the query's words.
        if (latest := _latest(name, successors)) != name:
            successor = MemoryDocument(latest, {}, bank.text(latest))
            decided = successor.section("Decision") or successor.title
            excerpts.setdefault(latest, clean_line(decided, EXCERPT_WIDTH))
        excerpts.setdefault(name, matches.excerpt(name))
    stale = find_stale(bank, [name for name in excerpts if name not in matches.others])
    found = []
    for name, excerpt in list(excerpts.items())[:limit]:
        if name in matches.others:
            kind, _, path = name.partition(":")
            found.append(Memory(path, excerpt, [], None, cast(Kind, kind)))
        else:
            own = [each for each in stale if each.path == name]
            found.append(Memory(name, excerpt, own, successors.get(name)))
    return found


def _ranked(bank: Bank, matches: Matches, limit: int) -> list[str]:
    """The best `limit`. A lesson that names a file of the query comes before every log."""
    scores = matches.scores
    logs = {name for name in scores if name not in matches.others and is_log(bank, name)}
    order = sorted(scores, key=lambda n: (-scores[n] * (LOG_WEIGHT if n in logs else 1), n))
    if logs and (files := file_names(matches.query)):
        names_a_file = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, files))})\b").search
        first_log = next(at for at, name in enumerate(order) if name in logs)
        order[first_log:] = sorted(
            order[first_log:], key=lambda n: n in logs or not names_a_file(matches.text(n))
        )
    # Someone who asks about earlier work must still find its log, so half the places go by score.
    # A log gets any other place only if nothing else matches.
    listed = set(matches.best((limit + 1) // 2 if limit > 1 else 0))
    rest = sorted((name for name in order if name not in listed), key=logs.__contains__)
    listed.update(rest[: limit - len(listed)])
    return [name for name in order if name in listed]


def _superseded_records(bank: Bank, matches: Matches) -> dict[str, str]:
    """Map each superseded decision record to its successor, if any was found."""
    records = [n for n in matches.names if n not in matches.others and is_decision_record(n)]
    if matches.scores.keys().isdisjoint(records):
        return {}
    named = {path: decision_records.successor(path, bank.text(path), records) for path in records}
    return {path: successor for path, successor in named.items() if successor}


def _is_withdrawn_record(bank: Bank, path: str) -> bool:
    return is_decision_record(path) and decision_records.is_withdrawn(bank.text(path))


def _latest(path: str, successors: Mapping[str, str]) -> str:
    for _ in successors:  # Bounded, in case edits have made a loop.
        if path not in successors:
            break
        path = successors[path]
    return path


def _pending_texts(pending: PendingWork) -> Iterator[tuple[str, str]]:
    """A Markdown text for each branch, and for each file with findings, named `KIND:PATH`."""
    for branch in pending.branches:
        changes = f"It changes {join_first(branch.paths, len(branch.paths))}."
        lines = filter(None, [branch.request, *branch.subjects])
        body = "".join(f"{line.rstrip('.')}.\n" for line in lines)
        yield f"branch:{branch.name}", f"# Unmerged fix branch {branch.name}\n{body}{changes}"
    by_file = defaultdict(list)
    for found in pending.findings:
        where = f", line {found.line}" if found.line else ""
        facts = f"{found.id}{where}, {found.severity.lower()}, {found.status} in run {found.run}"
        why = f": {found.reason}" if found.reason else ""
        by_file[found.path].append(f"{found.title} ({facts}){why.rstrip('.')}.")
    for path, rows in by_file.items():
        yield f"findings:{path}", "\n".join([f"# Open findings in {path}", *rows])
