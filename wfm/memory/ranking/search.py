"""The notes that best answer a query."""

from dataclasses import dataclass

from wfm.memory.bank import Bank
from wfm.memory.ranking import keywords
from wfm.memory.ranking.embeddings import usable_model
from wfm.memory.ranking.excerpts import excerpt
from wfm.memory.ranking.note import Note
from wfm.memory.ranking.words import query_words


@dataclass(frozen=True)
class Hit:
    path: str
    excerpt: str


def search(bank: Bank, query: str, limit: int, *, embeddings: bool = True) -> list[Hit]:
    """At most `limit` hits, the best first. Any text is a valid query."""
    words = query_words(query)
    if limit <= 0 or not words or not (notes := keywords.versions(bank)):
        return []
    scores = keywords.scores(bank, notes, words)
    nearest: dict[str, str] = {}
    if embeddings and (model := usable_model()):
        from wfm.memory.ranking.meaning import fused

        matches = fused(bank, list(notes.values()), query, scores, model)
        scores = {path: match.score for path, match in matches.items()}
        nearest = {path: match.passage for path, match in matches.items()}
    best = sorted(scores, key=lambda path: (-scores[path], path))[:limit]
    return [
        Hit(path, excerpt(Note.parse(path, bank.text(path)), words, nearest.get(path, "")))
        for path in best
    ]
