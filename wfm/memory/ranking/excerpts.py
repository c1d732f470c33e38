"""Choosing the passage of a note that shows why it was found."""

import math
import sqlite3
from collections import defaultdict

from wfm.memory.ranking.database import in_memory
from wfm.memory.ranking.keywords import TOKENIZER
from wfm.memory.ranking.note import Note, pieces
from wfm.memory.ranking.words import any_of, searchable

WIDTH = 240

_SCHEMA = f"CREATE VIRTUAL TABLE sentences USING fts5(text, content='', tokenize='{TOKENIZER}')"


def excerpt(note: Note, words: list[str], nearest: str = "") -> str:
    """The run of sentences with the most of `words`, rare ones first.

    If there is none, it is the start of `nearest`, or else of the note.
    """
    sentences = list(note.sentences(WIDTH))
    if note.title:
        title = f"{note.title}:" if sentences and note.title[-1].isalnum() else note.title
        sentences[:0] = pieces(title, WIDTH)
    if not sentences:
        return next(pieces(note.fields, WIDTH))
    found = in_memory(_SCHEMA, lambda table: _words_by_sentence(table, sentences, words))
    if nearest and not found:
        return next(pieces(nearest, WIDTH))

    def worth(start: int) -> float:
        weights = dict(pair for row in _run_from(start, sentences) for pair in found.get(row, []))
        return math.fsum(weights.values())

    run = _run_from(max(sorted(found), key=worth, default=0), sentences)
    text = " ".join(sentences[run.start : run.stop + 1])
    whole = " ".join(sentences[run.start : run.stop])
    # A title or heading alone says little, so it gets as much of a long sentence as fits.
    return whole if 2 * len(whole) > WIDTH or text == whole else f"{next(pieces(text, WIDTH - 1))}…"


def _words_by_sentence(
    table: sqlite3.Connection, sentences: list[str], words: list[str]
) -> dict[int, list[tuple[str, float]]]:
    """FTS5 does the matching, so that words are stemmed as they were for the ranking."""
    table.execute("BEGIN")
    rows = enumerate(map(searchable, sentences))
    table.executemany("INSERT INTO sentences (rowid, text) VALUES (?, ?)", rows)
    found = defaultdict(list)
    for word in words:
        holders = table.execute("SELECT rowid FROM sentences(?)", [any_of([word])]).fetchall()
        for (row,) in holders:
            found[row].append((word, math.log(1 + len(sentences) / len(holders))))
    return found


def _run_from(start: int, sentences: list[str]) -> range:
    end, length = start + 1, len(sentences[start])
    while end < len(sentences) and (length := length + 1 + len(sentences[end])) <= WIDTH:
        end += 1
    return range(start, end)
