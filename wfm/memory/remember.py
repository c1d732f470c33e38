"""`wfm remember`: stores a note or a decision unless the bank has it, and finds similar ones."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from wfm import markdown
from wfm.errors import InputError
from wfm.memory import markers, summaries
from wfm.memory.bank import Bank
from wfm.memory.documents import (
    clean_line,
    clean_text,
    create_document,
    file_stem,
    render_sections,
    require_text,
    today,
)
from wfm.memory.notes import ACCEPTED, NOT_STATED, Note, notes_in_force, superseded
from wfm.memory.recall import is_log
from wfm.memory.scaffold import ensure_bank
from wfm.memory.similar import likeness, subject_words
from wfm.readers import decode
from wfm.redaction.redact import Redactor
from wfm.text import one_line

_SIMILAR = 0.5
_SAME_SUBJECT = 0.3
"""Lower, since two decisions on one subject differ in what they choose."""
_SHOWN, _EXCERPT = 3, 200


@dataclass(frozen=True)
class SimilarNote:
    path: str
    excerpt: str
    supersede: str | None = None
    """For an earlier decision on the same subject, the command that replaces it by the new one."""


@dataclass(frozen=True)
class Remembered:
    path: str
    id: str
    supersedes: str | None
    duplicate: bool = False
    """Whether `path` had the text already, so that nothing was stored."""
    similar: list[SimilarNote] = field(default_factory=list)


def remember(
    text: str,
    *,
    title: str = "",
    decision: bool = False,
    context: str = "",
    alternatives: str = "",
    consequences: str = "",
    status: str = "",
    supersedes: str | None = None,
    cwd: str | os.PathLike[str] = ".",
) -> Remembered:
    """Store a note. With `decision`, or any of a decision's parts, `text` is what was decided.

    If a note says it already, that one is returned. If this only adds to a note, it replaces it.
    """
    body = clean_text(require_text(text, "the text"))
    heading = clean_line(title, 200)
    title = heading or clean_line(body.splitlines()[0].lstrip("# "), 80)
    kind = "decision" if decision or context or alternatives or consequences or status else "note"
    if kind == "decision":
        parts = {
            "context": context,
            "decision": body,
            "alternatives": alternatives,
            "consequences": consequences,
        }
        stated = {name: clean_text(part) or NOT_STATED for name, part in parts.items()}
        body = render_sections(**stated, status=clean_line(status) or ACCEPTED)
        heading = f"Decision: {title}"
    with summaries.editing(cwd) as bank:
        old = _identify(bank, supersedes, cwd) if supersedes else None
        ensure_bank(bank)
        whole = f"# {heading}\n\n{body}" if heading else body
        new = Note("", {"kind": kind}, Redactor.for_checkout(bank.root).mask(whole))
        notes = notes_in_force(bank)
        same = next((note for note in notes if note.covers(new)), None)
        is_duplicate = bool(same and old in (None, same.path, *_predecessors(bank, same)))
        if same and is_duplicate:
            note = same
        elif same and old and _is_new(bank, same):
            note = _add_predecessor(bank, same, old)
        else:
            # A saved note is not edited, as two branches would then conflict. A copy replaces it.
            replaced = same or next((note for note in notes if new.covers(note)), None)
            note = _store(bank, same or new, title, old, replaced.path if replaced else None)
        outdated = {note.path, *superseded(bank)}
        similar = _similar(bank, note, [each for each in notes if each.path not in outdated])
    is_duplicate = is_duplicate and note.path not in bank.interrupted_writes
    return Remembered(note.path, note.id, note.fact("supersedes") or None, is_duplicate, similar)


def _store(bank: Bank, note: Note, title: str, old: str | None, replaced: str | None) -> Note:
    first, *more = [*dict.fromkeys(filter(None, (old, replaced)))] or [""]
    stored = create_document(
        bank,
        note.fact("kind") or "note",
        f"notes/{today()}_{file_stem(title)}-{{id}}.md",
        "",
        note.body + _mention(first),
        supersedes=first or None,
        **({"replaces": more[0]} if more else {}),
    )
    return Note(stored.path, stored.facts, stored.text)


def _is_new(bank: Bank, note: Note) -> bool:
    """Whether wfm made it, git does not have it yet, and it supersedes nothing."""
    return bool(note.facts) and bank.status.get(note.path) == "??" and not note.fact("supersedes")


def _add_predecessor(bank: Bank, note: Note, old: str) -> Note:
    facts = note.facts | {"supersedes": old}
    own = {name: value for name, value in facts.items() if name not in ("format", "kind")}
    text = f"{note.body}{_mention(old)}\n\n{markers.header_line(facts['kind'], **own)}\n"
    bank.write(note.path, text.encode(errors="replace"))
    return Note(note.path, facts, text)


def _mention(old: str) -> str:
    return f"\n\nSupersedes `{old}`." if old else ""


def _predecessors(bank: Bank, note: Note) -> Iterator[str]:
    successors, latest = superseded(bank), {note.path}
    while latest := {old for old, new in successors.items() if new in latest}:
        successors = {old: new for old, new in successors.items() if old not in latest}
        yield from latest


def _similar(bank: Bank, note: Note, others: list[Note]) -> list[SimilarNote]:
    """The most similar notes, and lines of the bank's other files. Rival decisions come first."""
    said, found = _subject(note), []
    for other in others:
        is_rival = _is_accepted_decision(note) and _is_accepted_decision(other)
        score = likeness(said, _subject(other))
        if score >= _SAME_SUBJECT if is_rival else _is_similar(said, _subject(other)):
            command = _supersede_command(note, other) if is_rival else None
            excerpt = one_line(other.parts["text"], _EXCERPT)
            found.append((is_rival + score, SimilarNote(other.path, excerpt, command)))
    for path, lines in _other_files(bank):
        if alike := [(likeness(said, line), line) for line in lines if _is_similar(said, line)]:
            score, line = max(alike)
            found.append((score, SimilarNote(path, one_line(line, _EXCERPT))))
    return [each for _, each in sorted(found, key=lambda pair: -pair[0])[:_SHOWN]]


def _subject(note: Note) -> str:
    return f"{note.parts.get('title', '')} {note.parts.get('text', '')}"


def _is_similar(ours: str, theirs: str) -> bool:
    return (
        len(subject_words(ours) & subject_words(theirs)) > 1 and likeness(ours, theirs) >= _SIMILAR
    )


def _is_accepted_decision(note: Note) -> bool:
    return note.is_decision and note.wordings.get("status") == ACCEPTED


def _supersede_command(note: Note, old: Note) -> str:
    text = note.parts["text"]
    operands = ["--", text] if text.startswith("-") else [text]
    return shlex.join(
        ["wfm", "remember", "--decision", "--supersedes", old.id or old.path, *operands]
    )


def _other_files(bank: Bank) -> Iterator[tuple[str, list[str]]]:
    """The lines of the files that people write, other than notes and logs."""
    notes = set(bank.folder("notes"))
    for path in bank.files:
        data = bank.read(path)
        if not (path in notes or path == bank.index or is_log(bank, path) or b"<!-- wfm {" in data):
            text = markdown.without_comments(decode(markers.without_block(data)))
            yield path, markdown.plain_lines(text)


def _identify(bank: Bank, name: str, cwd: str | os.PathLike[str]) -> str:
    by_name = [p for p in bank.files if p.endswith((f"/{name}", f"/{name}.md", f"-{name}.md"))]
    path = by_name[0] if len(by_name) == 1 else bank.locate(name, cwd)
    if path not in bank.files:
        raise InputError(
            f'no note is called "{name}"', "give its path or id; `wfm recall` finds it"
        )
    return path
