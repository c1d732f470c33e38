"""The notes that best answer a query."""

import contextlib
import functools
import hashlib
import math
import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar

from wfm import markdown
from wfm.errors import WfmError
from wfm.extras.embeddings.download import usable_model
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.text import replace_surrogates
from wfm.user_dirs import data_directory

# MERGED memory.ranking.database: Disposable SQLite files. Whatever is wrong with one only costs
# time.


BUSY_SECONDS = 5.0

_Result = TypeVar("_Result")
_Work = Callable[[sqlite3.Connection], _Result]

_OUT_OF_REACH = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
}


def with_database(path: Path, schema: str, work: _Work[_Result]) -> _Result:
    """Run `work` on the file, on a new one if that is damaged, or else in memory."""
    for _ in range(2):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return _run(path, schema, work)
        except OSError:
            break
        # Damage can also show as a value of the wrong shape, or a message that is not UTF-8.
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUT_OF_REACH:
                break
            with contextlib.suppress(OSError):
                path.unlink()
    return in_memory(schema, work)


def in_memory(schema: str, work: _Work[_Result]) -> _Result:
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


# MERGED memory.ranking.note: A Markdown file as a reader sees it: a title and lines of text,
# without markup.


_FIELD = re.compile(r"^([\w-]+):(?:[ \t]*[>|][-+]?$)?(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_WFM_MARK = re.compile(r"<!-- wfm:(?:begin|seal|end)[^\n>]*>?")
# Tools' markers, such as `<!-- toc:end -->`. A comment of several words is somebody's text.
_MARKER = re.compile(r"<!-- ?[^\s<>]* ?-->")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])")


@dataclass(frozen=True)
class NoteText:
    name: str
    """The file's own, without folder or suffix."""
    title: str
    fields: str
    """The other values of its front matter."""
    lines: list[str]

    @classmethod
    def parse(cls, path: str, text: str) -> Self:
        text = _MARKER.sub("", _WFM_MARK.sub("", markers.HEADER.sub("", text)))
        text = _CONTROL.sub(" ", _template_questions().sub("", text))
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
        """Any that is longer than `width` comes in pieces."""
        for line in self.lines:
            for sentence in filter(None, _SENTENCE_END.split(line)):
                yield from _wrap(sentence.strip(), width)

    def passages(self, width: int) -> list[str]:
        """The text in runs of whole sentences, none longer than `width`."""
        return list(_packed(self.sentences(width), width))


@functools.cache
def _template_questions() -> re.Pattern[str]:
    """What a new bank asks of its reader is nothing that it knows."""
    templates = (
        file.read_text("utf-8") for file in data_directory(".cline-template").rglob("*.md")
    )
    asked = (comment for text in templates for comment in re.findall(r"<!--.*?-->", text))
    return re.compile("|".join(map(re.escape, asked)))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _wrap(text: str, width: int) -> Iterator[str]:
    """`text` cut to `width`, at spaces where it has any. There is at least one piece."""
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


# MERGED memory.ranking.words: Turning notes and queries alike into the words that FTS5 stems and
# compares.


MAX_QUERY_WORDS = 256

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not tell where their words end.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003134f"
)
# Indic vowel signs are no letters to `re`, though they are parts of words.
_WORD = rf"([{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
_JOINT = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-rt-z]|[A-Z]s[a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")

_STOP_WORDS = """
    a about am an and any are as at be because been being but by can could d did do does doesn
    doing don for from had has have having he her here his how i if in into is isn it its just ll m
    me my no nor not of on onto or our re s she should so some such t than that the their them then
    there these they this those though to too us ve very was we were what when where whether which
    while who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def searchable(text: str) -> str:
    """The words of `text`, with spaces between them."""
    return " ".join(_words(text, characters=True))


def query_words(query: str) -> list[str]:
    """The distinct words worth looking for. Stop words count only where there is nothing else."""
    words = list(dict.fromkeys(" ".join(_words(query, characters=False)).split()))
    return ([word for word in words if word not in STOP_WORDS] or words)[:MAX_QUERY_WORDS]


def any_of(phrases: list[str]) -> str:
    """An FTS5 expression. Words hold no quotes, and nothing inside quotes is an operator."""
    return " OR ".join(f'"{phrase}"' for phrase in phrases)


def _words(text: str, *, characters: bool) -> Iterator[str]:
    """Unspaced scripts give pairs. Single `characters` too let a query of one find the text."""
    if text.isascii():  # Spares most queries the time that it takes to compile `_WORD`.
        yield from map(_with_parts, _ASCII_WORD.findall(text))
        return
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    for match in re.finditer(_WORD, plain):
        if run := match[1]:
            yield from run if characters or len(run) == 1 else ()
            yield from (run[start : start + 2] for start in range(len(run) - 1))
        else:
            yield _with_parts(match[0])


@lru_cache(maxsize=2**14)
def _with_parts(word: str) -> str:
    """`parseURL` and `parse_url` both give `parse url parseurl`."""
    parts = [part.casefold() for part in _JOINT.split(word) if part]
    return " ".join([*parts, "".join(parts)] if len(parts) > 1 else parts)


# MERGED memory.ranking.keywords: Ranking by words: BM25 over an FTS5 index that follows the bank.


# The number goes up with any change to the schema, or to the words that a note gives.
INDEX_FILE = "words-3.sqlite"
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


def keyword_scores(bank: Bank, notes: dict[bytes, str], words: list[str]) -> dict[str, float]:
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

    return with_database(bank.cache / INDEX_FILE, _KEYWORD_SCHEMA, rank)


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
            index.execute(_INSERTION, [row, *_columns(NoteText.parse(path, bank.text(path)))])


def _columns(note: NoteText) -> tuple[str, str, str]:
    opening, *rest = note.passages(OPENING_WIDTH) or [""]
    return (
        searchable(f"{note.title} {note.name}"),
        searchable(opening),
        " ".join(map(searchable, [note.fields, *rest])),
    )


# MERGED memory.ranking.excerpts: Choosing the passage of a note that shows why it was found.


WIDTH = 240

_EXCERPT_SCHEMA = (
    f"CREATE VIRTUAL TABLE sentences USING fts5(text, content='', tokenize='{TOKENIZER}')"
)


def excerpt(note: NoteText, words: list[str], nearest: str = "") -> str:
    """The run of sentences with the most of `words`, rare ones first.

    If there is none, it is the start of `nearest`, or else of the note.
    """
    sentences = list(note.sentences(WIDTH))
    if note.title:
        title = f"{note.title}:" if sentences and note.title[-1].isalnum() else note.title
        sentences[:0] = _wrap(title, WIDTH)
    if not sentences:
        return next(_wrap(note.fields, WIDTH))
    found = in_memory(_EXCERPT_SCHEMA, lambda table: _words_by_sentence(table, sentences, words))
    if nearest and not found:
        return next(_wrap(nearest, WIDTH))

    def worth(start: int) -> float:
        weights = dict(pair for row in _run_from(start, sentences) for pair in found.get(row, []))
        return math.fsum(weights.values())

    run = _run_from(max(sorted(found), key=worth, default=0), sentences)
    text = " ".join(sentences[run.start : run.stop + 1])
    whole = " ".join(sentences[run.start : run.stop])
    # A title or heading alone says little, so it gets as much of a long sentence as fits.
    return whole if 2 * len(whole) > WIDTH or text == whole else f"{next(_wrap(text, WIDTH - 1))}…"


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


@dataclass(frozen=True)
class Hit:
    path: str
    excerpt: str


def search(bank: Bank, query: str, limit: int, *, embeddings: bool = True) -> list[Hit]:
    """At most `limit` hits, the best first. Any text is a valid query."""
    words = query_words(query)
    if limit <= 0 or not words or not (notes := versions(bank)):
        return []
    scores = keyword_scores(bank, notes, words)
    nearest: dict[str, str] = {}
    if embeddings and (model := usable_model()):
        from wfm.extras.embeddings.ranking import rank_by_meaning

        matches = rank_by_meaning(bank, list(notes.values()), query, scores, model)
        scores = {path: match.score for path, match in matches.items()}
        nearest = {path: match.passage for path, match in matches.items()}
    best = sorted(scores, key=lambda path: (-scores[path], path))[:limit]
    return [
        Hit(path, excerpt(NoteText.parse(path, bank.text(path)), words, nearest.get(path, "")))
        for path in best
    ]
