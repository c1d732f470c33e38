"""Lessons: the notes, decisions and resolved failures that cite a file, in a few lines each.

An agent gets them when it reads or edits that file, and when a run's request or plan names it.
"""

import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from wfm import cache, markdown
from wfm.agents import AGENTS
from wfm.memory import decision_records, markers
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument
from wfm.memory.lesson_index import Lesson, LessonIndex
from wfm.memory.loaded_docs import loaded_docs
from wfm.memory.notes import superseded
from wfm.memory.project_docs import is_decision_record, is_project_doc
from wfm.memory.recall import is_log
from wfm.memory.rules import is_rule
from wfm.memory.staleness.passages import Tense, header_of, passages
from wfm.memory.staleness.stale import Citation, citations, find_stale
from wfm.paths import core_name
from wfm.text import one_line

BUDGET_BYTES = 1500
WIDTH = 400

_Kind = Literal["decision", "note", "failure", "description", "status"]
_BY_IMPORTANCE: tuple[_Kind, ...] = ("decision", "note", "failure", "description", "status")
_STATUS_FILES = ("activeContext.md", "progress.md")
_LESSONS_FILE = re.compile(r"^(?:notes|errors)/|lesson|learning|gotcha|pitfall|troubleshoot")
_MIN_LETTERS = 20
"""A passage with fewer outside its paths and code only points at the file."""

_STARTS_A_BLOCK = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|#{1,6}\s|\||```|~~~|<!--|$)")
_CODE_OR_PATH = re.compile(r"`[^`]*`|\]\([^()]*\)|[!-~]*[./]\w[!-~]*")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])")


class Shown(NamedTuple):
    text: str
    lessons: list[Lesson]
    """Those that had room in it."""


class _Passage(NamedTuple):
    text: str
    first_line: int
    last_line: int


class _Candidate(NamedTuple):
    document: MemoryDocument
    kind: _Kind
    passage: _Passage
    path: str

    def importance(self) -> tuple[bool, bool, int]:
        """Lower for what cites the file and not its folder, and then for a rule."""
        rank = _BY_IMPORTANCE.index(self.kind)
        return self.path.endswith("/"), not is_rule(self.passage.text), rank


def current_index(bank: Bank, git_dir: Path) -> LessonIndex:
    """The saved index, or a new one.

    `git_dir` only says where it is saved: a hook cannot afford to ask git for the true one.
    """
    if (index := LessonIndex.load(git_dir)) is None:
        taken_ns, watched = time.time_ns(), _watched(bank)
        # Opened again, as HEAD may have moved before its files were looked at.
        index = _build(Bank.open(bank.root))
        index.save(git_dir, watched, taken_ns)
    return index


def show(bank: Bank, lessons: Sequence[Lesson]) -> Shown:
    """A list of as many lessons as fit in the budget. Stale ones are marked, and come last."""
    stale = find_stale(bank, {lesson.note for lesson in lessons})
    rows = []
    for lesson in lessons:
        lines = range(lesson.first_line, lesson.last_line + 1)
        broken = next((s for s in stale if s.path == lesson.note and s.line in lines), None)
        mark = f"; stale, as {one_line(broken.describe(), 120)}" if broken else ""
        rows.append((bool(broken), lesson, f"- {lesson.text} ({one_line(lesson.note, 200)}{mark})"))
    kept, room = list[tuple[Lesson, str]](), BUDGET_BYTES
    for _, lesson, row in sorted(rows, key=lambda each: each[0]):
        if (room := room - len(row.encode(errors="replace")) - 1) < 0 and kept:
            break
        kept.append((lesson, row))
    left = len(rows) - len(kept)
    more = [f"And {left} more, which `wfm recall FILE` finds."] if left else []
    return Shown("\n".join([*(row for _, row in kept), *more]), [lesson for lesson, _ in kept])


def _watched(bank: Bank) -> cache.Signatures:
    """The files whose change outdates the index. Each folder comes before a listing of it."""
    repo, root = bank.checkout, bank.root
    tables = (folder / "reftable/tables.list" for folder in (repo.git_dir, repo.common_dir))
    refs = [f"refs/heads/{repo.branch}", "packed-refs"]
    watched = cache.signatures(
        [repo.git_dir / "HEAD", *tables, *(repo.common_dir / r for r in refs)]
    )
    for directory in bank.directories:
        watched += _folder_signatures(bank, directory)
    # An instruction file's folder may be one of source code, which changes with every new file.
    folders = {posixpath.dirname(doc) for doc in bank.project_docs if is_decision_record(doc)}
    return watched + cache.signatures(root / path for path in (*folders, *bank.project_docs))


def _folder_signatures(bank: Bank, folder: str) -> cache.Signatures:
    """Those of a folder of the bank and of all in it. Logs, which are many, hold no lessons."""
    if is_log(bank, f"{folder}/"):
        return []
    found = cache.signatures([directory := bank.root / folder])
    for entry in os.scandir(directory) if directory.is_dir() else ():
        path = f"{folder}/{entry.name}"
        if entry.is_dir(follow_symlinks=False):
            found += _folder_signatures(bank, path)
        elif bank.owns(path):
            found += cache.signatures([entry.path])
    return found


def _build(bank: Bank) -> LessonIndex:
    by_note: defaultdict[str, list[Citation]] = defaultdict(list)
    for citation in citations(bank):
        # Decision records and instruction files link to each other all the time.
        if not (is_project_doc(citation.note) and is_project_doc(citation.path)):
            by_note[citation.note].append(citation)
    outdated, found = superseded(bank), list[_Candidate]()
    for note, cited in by_note.items():
        document = MemoryDocument(note, header_of(note, bank.text(note)), bank.text(note))
        if note not in outdated and (kind := _kind(bank, document)):
            found += (
                _Candidate(document, kind, *each) for each in _passages(document, kind, cited)
            )
    found.sort(key=lambda each: (each.document.fact("at"), each.document.path), reverse=True)
    found.sort(key=_Candidate.importance)
    hosts = _hosts_by_text(bank, found)
    index, rows = LessonIndex([], {}), dict[tuple[str, _Passage, bool], int]()
    for document, _, passage, path in found:
        row = rows.setdefault((document.path, passage, path.endswith("/")), len(rows))
        if row == len(index.lessons):
            text, first, last = passage
            index.lessons.append([*Lesson(text, document.path, first, last, row, hosts[text])])
        index.cited.setdefault(path, []).append(row)
    return index


def _hosts_by_text(bank: Bank, found: Sequence[_Candidate]) -> dict[str, list[str]]:
    """The agents whose host loads each text. `CLAUDE.md` is often a copy of `AGENTS.md`."""
    hosts: dict[str, list[str]] = {each.passage.text: [] for each in found}
    for name, agent in AGENTS.items() if found else ():
        loaded = loaded_docs(bank, agent)
        for text in {each.passage.text for each in found if each.document.path in loaded}:
            hosts[text].append(name)
    return hosts


def _kind(bank: Bank, document: MemoryDocument) -> _Kind | None:
    """What sort of lessons the file holds, if any. The bank's rules are in every briefing."""
    path, stated = document.path, document.fact("kind")
    inside = path.lower().removeprefix(f"{bank.home.lower()}/")
    if is_log(bank, path) or inside.startswith("plans/") or inside == "rules.md":
        return None
    if stated == "decision" or is_decision_record(path):
        return "decision" if decision_records.is_in_force(document.text) else None
    if stated == "error":
        return "failure" if document.section("Resolution") else None
    if name := core_name(path):
        return "status" if name in _STATUS_FILES else "description"
    return "note" if stated or _LESSONS_FILE.search(inside) else "description"


def _passages(
    document: MemoryDocument, kind: _Kind, cited: Sequence[Citation]
) -> Iterator[tuple[_Passage, str]]:
    """What the file says about each path that it cites."""
    lines = _blank_comments(document.text).split("\n")
    summary = _summary(document, kind, lines)
    is_whole = kind == "failure" or (summary and kind == "note")
    parts = () if is_whole else passages(document.path, document.text)
    prose = [each for each in parts if each.language is None]
    in_prose = {line.number for each in prose for line in each.lines}
    # "Updated the README" teaches nothing, but a note on what went wrong does.
    current = {line.number for each in prose if each.tense < Tense.PAST for line in each.lines}
    for _, number, path in cited:
        found = [_Passage(summary, 1, len(lines))] if summary else []
        if number in in_prose and not (summary and lines[number - 1].startswith("#")):
            own, holds = _passage_at(lines, number, path), kind == "note" or number in current
            if is_rule(own.text):
                found += [own] * (own.text not in summary and (holds or kind != "decision"))
            elif holds and not summary and kind != "status" and _letters(own.text) >= _MIN_LETTERS:
                found.append(own)
        for passage in found:
            # Many texts mention a folder in passing, and it has many files.
            if not path.endswith("/") or kind == "decision" or is_rule(passage.text):
                yield passage, path


def _summary(document: MemoryDocument, kind: _Kind, lines: list[str]) -> str:
    """The text that stands for the whole file, or an empty string if its passages stand alone."""
    title = one_line(document.title, WIDTH // 2)
    if kind == "failure":
        return one_line(f"Failed before: {title}. Fix: {document.section('Resolution')}", WIDTH)
    if kind == "decision":
        decided = _flatten(document.section("Decision(?: Outcome)?").split("\n"))
        # wfm makes a title of the decision's first words.
        is_repeated = decided.startswith(title.removesuffix("..."))
        said = decided if is_repeated else f"{title}: {decided}" if decided else title
        return one_line(f"Decided: {said}", WIDTH)
    if kind != "note":
        return ""
    whole = _flatten(markdown.without_front_matter("\n".join(lines)).split("\n"))
    return whole if len(whole) <= WIDTH else ""


def _passage_at(lines: list[str], number: int, path: str) -> _Passage:
    """The paragraph or list item at a line, with the list or text that it introduces."""
    start, end = number - 1, number
    while start and not _STARTS_A_BLOCK.match(lines[start]) and _continues(lines[start - 1]):
        start -= 1
    while end < len(lines) and not _STARTS_A_BLOCK.match(lines[end]):
        end += 1
    is_heading, indent = lines[start].startswith("#"), _indent(lines[start])
    is_label = is_heading or (
        lines[end - 1].rstrip("* ").endswith(":") and not _STARTS_A_BLOCK.match(lines[start])
    )
    length = 0
    for after in range(end, len(lines)):
        line = lines[after]
        is_inside = _indent(line) > indent or (is_label and _STARTS_A_BLOCK.match(line))
        if (
            line.startswith("#")
            or length > WIDTH
            or (line.strip() and not (is_heading or is_inside))
        ):
            break
        end, length = after + 1, length + len(line)
    text = _flatten(lines[start:end])
    if len(text) > WIDTH:
        sentences, name = _SENTENCE_END.split(text), posixpath.basename(path.rstrip("/"))
        naming = (at for mark in (name, "`") for at, each in enumerate(sentences) if mark in each)
        text = " ".join(sentences[next(naming, 0) :])
    return _Passage(one_line(text, WIDTH), start + 1, end)


def _continues(line: str) -> bool:
    """Whether the next line can belong to the same paragraph or list item."""
    return bool(line.strip()) and not line.lstrip().startswith(("#", "|", "```", "~~~", "---"))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _flatten(lines: Sequence[str]) -> str:
    """The lines as one, without markup. A semicolon ends a list item, and a colon a heading."""
    text, is_after_heading = "", False
    for line in lines:
        if plain := "".join(markdown.plain_lines(line)):
            is_open = text[-1:].isalnum() or text.endswith(("`", ")"))
            joint = ":" if is_after_heading else ";" if _STARTS_A_BLOCK.match(line) else ""
            text += f"{joint if is_open else ''} {plain}"
            is_after_heading = line.startswith("#")
    return one_line(text, len(text) + 1)


def _blank_comments(text: str) -> str:
    """The text without comments or wfm's block, and with its line numbers unchanged."""
    block = markers.find_block(text.encode(errors="replace"))
    text = text.replace(block.decode(), "\n" * block.count(b"\n")) if block else text
    return re.sub(r"(?s)<!--(?:(?!<!--).)*?-->", lambda found: "\n" * found[0].count("\n"), text)


def _letters(text: str) -> int:
    """The size of the prose in a passage. A character of a wide script is worth several."""
    return len("".join(re.findall(r"[^\W\d_]", _CODE_OR_PATH.sub("", text))).encode())
