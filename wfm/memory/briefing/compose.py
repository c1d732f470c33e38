"""Puts the briefing together: its parts, their order, and their shares of the budget."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wfm import markdown
from wfm.agents import AGENTS
from wfm.memory.bank import Bank
from wfm.memory.briefing.instructions import Instructions, is_user_rules
from wfm.memory.briefing.layout import Part, Piece, fit, gist, size
from wfm.memory.briefing.passages import Passage
from wfm.memory.briefing.questions import Questions
from wfm.memory.briefing.sources import Sources, is_log_or_sample
from wfm.memory.briefing.state import State
from wfm.memory.documents import MemoryDocument, clean_line
from wfm.memory.project_docs import is_decision_record
from wfm.memory.rules import strictness
from wfm.memory.staleness.stale import Stale
from wfm.memory.task_log import Task
from wfm.memory.verify import MemoryProblem
from wfm.memory.working_memory import WorkingMemory
from wfm.text import join_first

_FAILED = Part("The last task failed: fix it first", 0.1, 0.2)
_ATTENTION = Part("Attention", 0.1, 0.3)
_RUNS = Part("Open runs", 0.1, 0.15)
_PURPOSE = Part("What this is", 0.08, 0.08)
_TESTING = Part("How to test", 0.06, 0.06)
_IN_PROGRESS = Part("In progress", 0.13, 0.13)
_NEXT = Part("Next", 0.13, 0.13)
_PENDING = Part("Left by runs", 0.06, 0.12)
_RULES = Part("Rules", 0.16, 0.16)
_DECISIONS = Part("Decisions", 0.06, 0.06)
_STALE = Part("Stale: check these before you trust them", 0.04, 0.08)
_RECENT = Part("Recent work", 0.04, 0.12)
_FACTS = Part("Also worth knowing", 0, 0.08)
_USAGE = Part("How to work here", 0.11, 0.2)

_MAX_EXTRA = 0.2
_MAX_PIECES = 200
_MAX_RECORDS = 40
_NOT_IN_FORCE = re.compile(r"(?i)\b(?:superseded|deprecated|rejected|withdrawn|proposed|draft)\b")
_STATUS = re.compile(r"(?im)^[\W\d]{0,8}status\b\W*(\w+)")


class Composed(NamedTuple):
    text: str
    omitted: list[str]
    """The files that it omits wholly or partly."""
    consulted: set[str]
    """The files outside the bank that it depends on."""


def compose(
    bank: Bank,
    budget: int,
    task: Task | None,
    repairs: Sequence[str],
    problems: Sequence[MemoryProblem],
    stale: Sequence[Stale],
    agent: str | None = None,
) -> Composed:
    """The briefing. What the host of `agent` loads by itself is not repeated."""
    writer = _Writer(bank, budget, agent, {problem.path for problem in problems})
    sources, questions = writer.sources, writer.questions
    state = State(sources, WorkingMemory.load(bank))
    current = writer.pieces(questions.in_progress(), dated=True)
    planned = writer.pieces(questions.next_steps(), dated=True)
    usage = filter(sources.is_from_template, sources.passages(sources.own_rules))
    parts = [
        (_FAILED, [*state.failed_task()]),
        (_ATTENTION, [*state.attention(problems, repairs)]),
        (_RUNS, [*state.open_runs()]),
        (_PURPOSE, writer.pieces(questions.purpose())),
        (_TESTING, [*state.test_command(), *writer.pieces(questions.testing())]),
        writer.joined(_IN_PROGRESS, [*state.in_progress(task)], current),
        writer.joined(_NEXT, [*state.next_steps()], planned),
        writer.rules(),
        (_PENDING, [*state.pending()]),
        writer.decisions(),
        (_FACTS, writer.pieces(questions.other_facts())),
        (_STALE, [*state.stale(stale)]),
        (_RECENT, [*state.recent_work()]),
        (_USAGE, [*writer.host_notice(), *state.where_to_write(), *writer.pieces(usage)]),
    ]
    branch = clean_line(bank.checkout.branch or "a detached HEAD")
    title = f"# Briefing: {clean_line(bank.root.name)}, on {branch}"
    return Composed(*fit(title, parts, writer.unread(), budget), sources.instructions.consulted)


def background(bank: Bank, budget: int, agent: str | None = None) -> str:
    """Only the user's rules and the lasting facts, for an agent that does one step of a run."""
    writer = _Writer(bank, budget, agent, set())
    questions = writer.questions
    parts = [
        (_PURPOSE, writer.pieces(questions.purpose())),
        (_TESTING, writer.pieces(questions.testing())),
        writer.rules(),
        writer.decisions(),
        (_FACTS, writer.pieces(questions.lasting_facts())),
    ]
    parts = [(part._replace(limit=2 * part.limit), pieces) for part, pieces in parts if pieces]
    return fit("# About this project", parts, [], budget)[0] if parts else ""


class _Writer:
    """Turns passages into pieces, except those that the agent's host has loaded."""

    def __init__(self, bank: Bank, budget: int, agent: str | None, damaged: set[str]) -> None:
        self._budget, self._instructions = budget, Instructions(bank, AGENTS.get(agent or ""))
        self.sources = Sources(bank, self._instructions, max(budget // 20, 200), damaged)
        self.questions = Questions(self.sources)
        self._offered: set[tuple[str, int]] = set()
        self._summarised: set[str] = set()
        """The decisions, for each of which one line is enough."""
        self._age_warning = functools.cache(self.sources.age_warning)
        # By text too, since one instruction file is often a copy of another, or a link to it.
        loaded = self._instructions.loaded
        passages = (p for path, text in loaded.items() for p in self.sources.split_text(text, path))
        self._loaded_lines = {gist(line) for p in passages for line in p.text.split("\n")}

    def pieces(self, passages: Iterable[Passage], *, dated: bool = False) -> list[Piece]:
        """With `dated`, a file's label says if it is old."""
        offered = list(itertools.islice(filter(self._is_new, passages), _MAX_PIECES))
        self._offered.update((passage.source, passage.position) for passage in offered)
        return [self._piece(passage, dated) for passage in offered]

    def joined(self, part: Part, own: list[Piece], quoted: list[Piece]) -> tuple[Part, list[Piece]]:
        """The part with the pieces from wfm's records first, and with more room for them."""
        return self._widened(part, own), [*own, *quoted]

    def rules(self) -> tuple[Part, list[Piece]]:
        """Prohibitions, and rules that were stored as notes, get more room."""
        pieces, part = self.pieces(self.questions.rules()), _RULES
        if any(map(is_user_rules, self._instructions.general)):
            part = part._replace(title="Rules; on a conflict, .clinerules wins")
        hard = [p for p in pieces if p.source in self.sources.notes or strictness(p.text) > 1]
        return self._widened(part, hard), pieces

    def decisions(self) -> tuple[Part, list[Piece]]:
        sources = self.sources
        notes = (sources.notes[path] for path in sources.current if path in sources.notes)
        made = [note for note in notes if note.fact("kind") == "decision"][:_MAX_PIECES]
        made = [note for note in made if not _NOT_IN_FORCE.match(note.section("Status"))]
        own = [*(_note(note, _decided(note)) for note in made), *self._decision_records()]
        self._summarised.update(piece.source for piece in own)
        return self.joined(_DECISIONS, own, self.pieces(self.questions.decisions()))

    def host_notice(self) -> Iterator[Piece]:
        if loaded := list(self._instructions.loaded):
            yield Piece(
                f"You have these already, so they are not repeated: {join_first(loaded, 4)}."
            )

    def unread(self) -> list[str]:
        """The files that have more to say than was offered. Archives and logs come last."""
        sources, covered = self.sources, {*self._instructions.loaded, *self._summarised}
        paths = [*sources.core.values(), *self._instructions.general, *sources.current]
        paths += [*sources.bank.project_docs, *sources.further]
        return [
            path for path in dict.fromkeys(paths) if path not in covered and self._has_more(path)
        ]

    def _has_more(self, path: str) -> bool:
        split = self.sources.split
        rest = (p for p in split.get(path, ()) if (path, p.position) not in self._offered)
        return path not in split or any(
            self._is_new(p) and not self.sources.is_from_template(p) for p in rest
        )

    def _is_new(self, passage: Passage) -> bool:
        return not all(gist(line) in self._loaded_lines for line in passage.text.split("\n"))

    def _widened(self, part: Part, pieces: Sequence[Piece]) -> Part:
        extra = min(sum(size(piece.text) for piece in pieces) / self._budget, _MAX_EXTRA)
        return part._replace(share=part.share + extra / 2, limit=part.limit + extra)

    def _piece(self, passage: Passage, dated: bool) -> Piece:
        path, text = passage.source, passage.text
        if note := self.sources.notes.get(path):
            if text == note.section("Decision"):
                return _note(note, _decided(note))
            if len(self.sources.passages(path)) == 1:
                title = note.title if note.text.startswith("# ") else ""
                return _note(
                    note, "\n".join(filter(None, (title, *passage.headings, passage.lead, text)))
                )
        heading = " > ".join(clean_line(name, 100) for name in passage.headings[-2:])
        source = f"From {path}{self._age_warning(path) if dated else ''}:"
        labels = filter(None, (source, heading and f"### {heading}", passage.lead))
        return Piece(text, tuple(labels), path, passage.position)

    def _decision_records(self) -> Iterator[Piece]:
        """The titles of the latest records in force, by the number or date in their names."""
        paths = filter(is_decision_record, self.sources.bank.project_docs)
        numbered = [p for p in paths if re.search(r"\d[^/]*$", p) and not is_log_or_sample(f"/{p}")]
        for path in sorted(numbered, reverse=True)[:_MAX_RECORDS]:
            record = MemoryDocument(path, {}, self.sources.text(path))
            if not ((status := _STATUS.search(record.text)) and _NOT_IN_FORCE.match(status[1])):
                yield Piece(f"- {clean_line(record.title, 160)} ({path})", source=path)


def _note(note: MemoryDocument, text: str) -> Piece:
    """A note that is shown whole needs only its id, which `--supersedes` takes."""
    return Piece(f"{text} [{note.fact('kind')} {note.id}]", source=note.path)


def _decided(note: MemoryDocument) -> str:
    decided = clean_line(note.section("Decision") or note.title, 450)
    why = clean_line(markdown.without_comments(note.section("Context")), 120)
    return f"{decided} (Context: {why})" if why else decided
