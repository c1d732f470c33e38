"""Ranking by words: BM25 over an FTS5 index that follows the bank."""

import hashlib
import sqlite3

from wfm.memory.bank import Bank
from wfm.memory.ranking.database import with_cached
from wfm.memory.ranking.note import Note
from wfm.memory.ranking.words import any_of, searchable

# The number goes up with any change to the schema, or to the words that a note gives.
INDEX_FILE = "words-2.sqlite"
TOKENIZER = "porter ascii"
# A note says what it is about in its title, and then in its first lines.
TITLE_WEIGHT, OPENING_WEIGHT = 5, 3
OPENING_WIDTH = 500

_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS versions (id INTEGER PRIMARY KEY, digest BLOB NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS notes
        USING fts5(title, opening, rest, tokenize='{TOKENIZER}');
"""
_INSERTION = "INSERT INTO notes (rowid, title, opening, rest) VALUES (?, ?, ?, ?)"
_RANKING = f"""
    SELECT digest, -bm25(notes, {TITLE_WEIGHT}, {OPENING_WEIGHT}, 1) FROM notes
    JOIN versions ON versions.id = notes.rowid WHERE notes MATCH ?
"""


def versions(bank: Bank) -> dict[bytes, str]:
    """Each note's path, by a digest of its name and content: sizes and times miss some edits."""
    found = {}
    for path in bank.files:
        if path != bank.index:
            try:
                content = bank.read(path)
            except FileNotFoundError:  # A checkout is under way.
                continue
            name = path.encode(errors="surrogateescape")
            found[hashlib.sha256(name + b"\0" + content).digest()] = path
    return found


def scores(bank: Bank, notes: dict[bytes, str], words: list[str]) -> dict[str, float]:
    """A positive score for each of `notes` that holds any of `words`."""

    def rank(index: sqlite3.Connection) -> dict[str, float]:
        # One transaction, so that nobody changes the index between the check and the query.
        index.execute("BEGIN")
        if _indexed(index).keys() != notes.keys():
            # SQLite does not wait for a reader to become a writer, as that could deadlock.
            index.execute("ROLLBACK")
            index.execute("BEGIN IMMEDIATE")
            _update(index, bank, notes)
        found = {notes[digest]: score for digest, score in index.execute(_RANKING, [any_of(words)])}
        index.execute("COMMIT")
        return found

    return with_cached(bank.cache / INDEX_FILE, _SCHEMA, rank)


def _indexed(index: sqlite3.Connection) -> dict[bytes, int]:
    return dict(index.execute("SELECT digest, id FROM versions"))


def _update(index: sqlite3.Connection, bank: Bank, notes: dict[bytes, str]) -> None:
    indexed = _indexed(index)
    gone = [[row] for digest, row in indexed.items() if digest not in notes]
    index.executemany("DELETE FROM versions WHERE id = ?", gone)
    index.executemany("DELETE FROM notes WHERE rowid = ?", gone)
    for digest, path in notes.items():
        if digest not in indexed:
            row = index.execute("INSERT INTO versions (digest) VALUES (?)", [digest]).lastrowid
            index.execute(_INSERTION, [row, *_columns(Note.parse(path, bank.text(path)))])


def _columns(note: Note) -> tuple[str, str, str]:
    opening, *rest = note.passages(OPENING_WIDTH) or [""]
    return (
        searchable(f"{note.title} {note.name}"),
        searchable(opening),
        " ".join(map(searchable, [note.fields, *rest])),
    )
