"""Choosing the passage of a note that shows why it was found."""

import math
import sqlite3
from collections import defaultdict

from wfm.memory.ranking.database import in_memory
from wfm.memory.ranking.keywords import TOKENIZER
from wfm.memory.ranking.note import Note
from wfm.memory.ranking.words import any_of, searchable

WIDTH = 240

_SCHEMA = f"CREATE VIRTUAL TABLE sentences USING fts5(text, content='', tokenize='{TOKENIZER}')"


def excerpt(note: Note, words: list[str]) -> str:
    """The run of sentences with the most of `words`, rare ones first; or else the opening."""
    title = Note(note.name, "", "", [note.title]).passages(WIDTH)
    sentences = list(note.sentences(WIDTH))
    if title and title[0] not in sentences[:1]:
        sentences.insert(0, f"{title[0]}:" if sentences and title[0][-1].isalnum() else title[0])
    if not sentences:
        return note.fields[:WIDTH]
    found = in_memory(_SCHEMA, lambda table: _words_by_sentence(table, sentences, words))

    def worth(start: int) -> float:
        run = _run_from(start, sentences)
        return math.fsum(
            {word: weight for row in run for word, weight in found.get(row, [])}.values()
        )

    best = max(sorted(found), key=worth, default=0)
    return " ".join(sentences[row] for row in _run_from(best, sentences))[:WIDTH]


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
