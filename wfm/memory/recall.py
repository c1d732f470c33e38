"""`wfm recall`: finds the notes that answer a query, and says which are stale or superseded."""

import os
from dataclasses import dataclass

from wfm.errors import InputError
from wfm.memory.bank import Bank
from wfm.memory.documents import (
    clean_line,
    read_documents,
    require_text,
)
from wfm.memory.remember import superseded
from wfm.memory.search import Hit, search
from wfm.memory.staleness.stale import Stale, find_stale


@dataclass(frozen=True)
class Memory:
    path: str
    excerpt: str
    stale: list[Stale]
    superseded_by: str | None


def recall(query: str, *, limit: int = 5, cwd: str | os.PathLike[str] = ".") -> list[Memory]:
    """The bank's files that best answer `query`, best first. It never uses the network."""
    require_text(query, "the query")
    if limit < 1:
        raise InputError("the limit must be at least 1", "the default is 5")
    return find_related(Bank.open(cwd), query, limit, embeddings=True)


def find_related(bank: Bank, query: str, limit: int, *, embeddings: bool = False) -> list[Memory]:
    successors, hits = superseded(bank), dict[str, Hit]()
    for hit in search(bank, query, limit, embeddings=embeddings):
        # The successor of a decision ranks above it, even if it has none of the query's words.
        if (latest := _latest(hit.path, successors)) != hit.path:
            successor = next(
                d for d in read_documents(bank, "note", "decision") if d.path == latest
            )
            hits.setdefault(
                latest,
                Hit(latest, clean_line(successor.section("Decision") or successor.title, 240)),
            )
        hits.setdefault(hit.path, hit)
    stale = find_stale(bank, list(hits))
    return [
        Memory(path, hit.excerpt, [s for s in stale if s.path == path], successors.get(path))
        for path, hit in list(hits.items())[:limit]
    ]


def _latest(path: str, successors: dict[str, str]) -> str:
    for _ in successors:  # Bounded, in case edits have made a loop.
        if path not in successors:
            break
        path = successors[path]
    return path
