"""Scores notes for a query, by BM25 over an FTS5 index, and picks an excerpt of each."""

import contextlib
import functools
import hashlib
import math
import pkgutil
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from wfm import markdown
from wfm.errors import InputError, WfmError
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.memory.embedding_model import usable_model
from wfm.text import replace_surrogates, without_colour
from wfm.user_dirs import data_directory
from wfm.words import query_words, searchable

BUSY_SECONDS = 5.0
_RANK_BY_MEANING = "wfm.extras.embeddings.ranking:rank_by_meaning"

_Result = TypeVar("_Result")
_Work = Callable[[sqlite3.Connection], _Result]

_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
}

_FIELD = re.compile(r"^([\w-]+):(?:[ \t]*[>|][-+]?$)?(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_WFM_MARK = re.compile(r"<!-- wfm:(?:begin|seal|end)[^\n>]*>?")
# Tools' markers, such as `<!-- toc:end -->`. A comment of several words is somebody's text.
_MARKER = re.compile(r"<!-- ?[^\s<>]* ?-->")
# Existing banks still hold the prompts of the templates that they were made from.
_EARLIER_PROMPTS = (
    "<!-- And what is left to build, and what is known to be broken? -->",
    "<!-- How do the parts fit together? Cite files in backticks, "
    "and wfm says when they change. -->",
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])")

# The number goes up with any change to the schema, or to the words that a note gives.
INDEX_FILE = "words-4.sqlite"
TOKENIZER = "porter ascii"
# A note says what it is about in its title, and then in its first lines.
TITLE_WEIGHT, OPENING_WEIGHT = 5, 3
OPENING_WIDTH = 500

_KEYWORD_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS versions (id INTEGER PRIMARY KEY, digest BLOB NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS notes
        USING fts5(title, opening, rest, tokenize='{TOKENIZER}');
"""
_INSERTION = "INSERT INTO notes (rowid, title, opening, rest) VALUES (?, ?, ?, ?)"
_RANKING = f"""
    SELECT digest, -bm25(notes, {TITLE_WEIGHT}, {OPENING_WEIGHT}, 1) FROM notes
    JOIN versions ON versions.id = notes.rowid WHERE notes MATCH ?
"""

EXCERPT_WIDTH = 240

_EXCERPT_SCHEMA = (
    f"CREATE VIRTUAL TABLE sentences USING fts5(text, content='', tokenize='{TOKENIZER}')"
)


@dataclass(frozen=True)
class NoteText:
    """A note's title and lines of text, without markup."""

    name: str
    """The file name, without folder or suffix."""
    title: str
    fields: str
    """The other values of its front matter."""
    lines: list[str]

    @classmethod
    def parse(cls, path: str, text: str) -> Self:
        text = _MARKER.sub("", _WFM_MARK.sub("", markers.HEADER.sub("", text)))
        text = _CONTROL.sub(" ", _template_prompts().sub("", without_colour(text)))
        fields = {}
        if front := markdown.front_matter(text):
            found = _FIELD.findall(front.source)
            fields = {key: _one_line(value).strip("'\"") for key, value in found}
            text = text[front.body_start :]
        title, lines = fields.pop("title", ""), text.lstrip().splitlines()
        for heading in [] if title else markdown.headings(lines[:2]):
            if heading.start == 0:
                title, lines = _one_line(heading.title), lines[heading.end :]
        name = replace_surrogates(path.rpartition("/")[2].rpartition(".")[0])
        values = " ".join(filter(None, fields.values()))
        return cls(name, title, values, markdown.plain_lines("\n".join(lines)))

    def sentences(self, width: int) -> Iterator[str]:
        """The sentences. One that is longer than `width` is split."""
        for line in self.lines:
            for sentence in filter(None, _SENTENCE_END.split(line)):
                yield from _wrap(sentence.strip(), width)

    def passages(self, width: int) -> list[str]:
        """The text in runs of whole sentences, none longer than `width`."""
        return list(_packed(self.sentences(width), width))


@dataclass
class Matches:
    """The texts that match a query. A file's name is its path."""

    bank: Bank
    query: str
    others: Mapping[str, str]
    """The texts that are no files."""
    names: list[str] = field(default_factory=list)
    """Of all that was searched."""
    scores: dict[str, float] = field(default_factory=dict)
    nearest: dict[str, str] = field(default_factory=dict)
    """The passage of each that is closest to the query in meaning."""

    def best(self, limit: int) -> list[str]:
        return sorted(self.scores, key=lambda name: (-self.scores[name], name))[: max(limit, 0)]

    def text(self, name: str) -> str:
        return self.others[name] if name in self.others else self.bank.text(name)

    def note(self, name: str) -> NoteText:
        return NoteText.parse(name, self.text(name))

    def excerpt(self, name: str) -> str:
        return excerpt(self.note(name), query_words(self.query), self.nearest.get(name, ""))


def with_database(path: Path, schema: str, work: _Work[_Result]) -> _Result:
    """Run `work` on a disposable SQLite file.

    A damaged file is replaced. If the file is locked or not writable, `work` runs in memory.
    """
    for _ in range(2):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return _run(path, schema, work)
        except OSError:
            break
        # Damage can also show as a value of the wrong shape, or a message that is not UTF-8.
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNAVAILABLE:
                break
            with contextlib.suppress(OSError):
                path.unlink()
    return _in_memory(schema, work)


def excerpt(note: NoteText, words: list[str], nearest: str = "") -> str:
    """The run of sentences with the most of `words`, rare ones first.

    If there is none, it is the start of `nearest`, or else of the note.
    """
    sentences = list(note.sentences(EXCERPT_WIDTH))
    if note.title:
        title = f"{note.title}:" if sentences and note.title[-1].isalnum() else note.title
        sentences[:0] = _wrap(title, EXCERPT_WIDTH)
    if not sentences:
        return next(_wrap(note.fields, EXCERPT_WIDTH))
    found = _in_memory(_EXCERPT_SCHEMA, lambda table: _words_by_sentence(table, sentences, words))
    if nearest and not found:
        return next(_wrap(nearest, EXCERPT_WIDTH))

    def weight(start: int) -> float:
        weights = dict(pair for row in _run_from(start, sentences) for pair in found.get(row, []))
        return math.fsum(weights.values())

    run = _run_from(max(sorted(found), key=weight, default=0), sentences)
    text = " ".join(sentences[run.start : run.stop + 1])
    whole = " ".join(sentences[run.start : run.stop])
    # A title or heading alone says little, so it gets as much of a long sentence as fits.
    return (
        whole
        if 2 * len(whole) > EXCERPT_WIDTH or text == whole
        else f"{next(_wrap(text, EXCERPT_WIDTH - 1))}…"
    )


def match(
    bank: Bank, query: str, *, embeddings: bool, others: Mapping[str, str] | None = None
) -> Matches:
    """Score the bank, the project's docs, and `others` by name. Any text is a valid query."""
    matches = Matches(bank, query, others or {})
    if not (words := query_words(query)) or not (notes := _notes_by_digest(matches)):
        return matches
    matches.names = list(notes.values())
    matches.scores = _keyword_scores(matches, notes, words)
    if embeddings and (model := usable_model()):
        rank_by_meaning = pkgutil.resolve_name(_RANK_BY_MEANING)
        parsed = {name: matches.note(name) for name in matches.names}
        near = rank_by_meaning(bank, parsed, query, matches.scores, model)
        matches.scores = {name: found.score for name, found in near.items()}
        matches.nearest = {name: found.passage for name, found in near.items()}
    return matches


def _in_memory(schema: str, work: _Work[_Result]) -> _Result:
    try:
        return _run(":memory:", schema, work)
    except sqlite3.OperationalError as error:
        if "no such module: fts5" not in str(error):
            raise
        raise WfmError(
            "this Python's SQLite was built without FTS5",
            "install wfm under another Python, such as one from python.org or uv",
        ) from None


def _run(path: Path | str, schema: str, work: _Work[_Result]) -> _Result:
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    with contextlib.closing(connection):
        connection.executescript(schema)
        return work(connection)


@functools.cache
def _template_prompts() -> re.Pattern[str]:
    """Matches the prompts in a new bank's files, which are not knowledge and are not indexed."""
    templates = (
        file.read_text("utf-8") for file in data_directory(".cline-template").rglob("*.md")
    )
    prompts = [comment for text in templates for comment in re.findall(r"<!--.*?-->", text)]
    return re.compile("|".join(map(re.escape, [*prompts, *_EARLIER_PROMPTS])))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _wrap(text: str, width: int) -> Iterator[str]:
    """Split `text` into one or more parts of at most `width`, at spaces where it has any."""
    start = 0
    while len(text) - start > width:
        space = text.rfind(" ", start + 1, start + width + 1)
        yield text[start : space if space > 0 else start + width]
        start = space + 1 if space > 0 else start + width
    yield text[start:]


def _packed(sentences: Iterable[str], width: int) -> Iterator[str]:
    passage = ""
    for sentence in sentences:
        if passage and len(passage) + len(sentence) >= width:
            yield passage
            passage = ""
        passage = f"{passage} {sentence}" if passage else sentence
    if passage:
        yield passage


def _any_of(phrases: list[str]) -> str:
    """An FTS5 OR expression. Words contain no quotes, and nothing inside quotes is an operator."""
    return " OR ".join(f'"{phrase}"' for phrase in phrases)


def _notes_by_digest(matches: Matches) -> dict[bytes, str]:
    """Each text's name by a digest of that and its content. Sizes and times miss some edits."""
    bank = matches.bank
    contents = {name: text.encode(errors="replace") for name, text in matches.others.items()}
    for path in bank.files:
        if path != bank.index:
            with contextlib.suppress(FileNotFoundError):  # A checkout is under way.
                contents[path] = bank.read(path)
    for path in bank.project_docs:
        with contextlib.suppress(OSError, InputError):  # It is not wfm's to refuse.
            contents[path] = bank.read(path)
    return {
        hashlib.sha256(name.encode(errors="surrogateescape") + b"\0" + content).digest(): name
        for name, content in contents.items()
    }


def _keyword_scores(
    matches: Matches, notes: dict[bytes, str], words: list[str]
) -> dict[str, float]:
    """A positive score for each of `notes` that holds any of `words`."""

    def rank(index: sqlite3.Connection) -> dict[str, float]:
        # One transaction, so that nobody changes the index between the check and the query.
        index.execute("BEGIN")
        if _indexed(index).keys() != notes.keys():
            # SQLite does not wait for a reader to become a writer, as that could deadlock.
            index.execute("ROLLBACK")
            index.execute("BEGIN IMMEDIATE")
            _update(index, matches, notes)
        found = {
            notes[digest]: score for digest, score in index.execute(_RANKING, [_any_of(words)])
        }
        index.execute("COMMIT")
        return found

    return with_database(matches.bank.cache / INDEX_FILE, _KEYWORD_SCHEMA, rank)


def _indexed(index: sqlite3.Connection) -> dict[bytes, int]:
    return dict(index.execute("SELECT digest, id FROM versions"))


def _update(index: sqlite3.Connection, matches: Matches, notes: dict[bytes, str]) -> None:
    indexed = _indexed(index)
    gone = [[row] for digest, row in indexed.items() if digest not in notes]
    index.executemany("DELETE FROM versions WHERE id = ?", gone)
    index.executemany("DELETE FROM notes WHERE rowid = ?", gone)
    for digest, path in notes.items():
        if digest not in indexed:
            row = index.execute("INSERT INTO versions (digest) VALUES (?)", [digest]).lastrowid
            index.execute(_INSERTION, [row, *_columns(matches.note(path))])


def _columns(note: NoteText) -> tuple[str, str, str]:
    opening, *rest = note.passages(OPENING_WIDTH) or [""]
    return (
        searchable(f"{note.title} {note.name}"),
        searchable(opening),
        " ".join(map(searchable, [note.fields, *rest])),
    )


def _words_by_sentence(
    table: sqlite3.Connection, sentences: list[str], words: list[str]
) -> dict[int, list[tuple[str, float]]]:
    """FTS5 does the matching, so that words are stemmed as they were for the ranking."""
    table.execute("BEGIN")
    rows = enumerate(map(searchable, sentences))
    table.executemany("INSERT INTO sentences (rowid, text) VALUES (?, ?)", rows)
    found = defaultdict(list)
    for word in words:
        holders = table.execute("SELECT rowid FROM sentences(?)", [_any_of([word])]).fetchall()
        for (row,) in holders:
            found[row].append((word, math.log(1 + len(sentences) / len(holders))))
    return found


def _run_from(start: int, sentences: list[str]) -> range:
    end, length = start + 1, len(sentences[start])
    while end < len(sentences) and (length := length + 1 + len(sentences[end])) <= EXCERPT_WIDTH:
        end += 1
    return range(start, end)
