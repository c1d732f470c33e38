"""The briefing: the most important parts of the bank that fit in a budget of bytes.

Everything that it could say is collected as pieces with priorities. From 200 up, a piece needs
action. From 100, it gives the rules or the state of the work. Lower pieces are sections of the
bank's files, ranked by kind and recency.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wfm import cache, markdown, symlinks
from wfm.cache import OutputCache
from wfm.git import history
from wfm.memory import errors, ignored, markers
from wfm.memory.bank import MAX_FILE_BYTES, Bank
from wfm.memory.documents import bullets, clean_line, read_documents
from wfm.memory.remember import superseded
from wfm.memory.scaffold import rules_file
from wfm.memory.staleness.repo_state import cache_version
from wfm.memory.staleness.stale import Stale, consulted_paths
from wfm.memory.task_log import Task, open_tasks
from wfm.memory.verify import MemoryProblem
from wfm.memory.work import recorded_heads, uncommitted_work, unsaved_files, work_since
from wfm.memory.working_memory import RECENT_TASKS, WorkingMemory
from wfm.paths import CORE_FILES, SESSIONS_PATH, STATUS_FILE, USER_RULES_PATH, is_run_record
from wfm.readers import decode
from wfm.runs import index
from wfm.text import UNSAFE_CHARACTERS, count, join_first

_LEFT_OUT = "## Left out\n\nRead these, or ask `wfm recall QUERY`: "

_IMPORTANT_HEADING = re.compile(
    r"\A[^\n]*\b(?:focus|current|next|purpose|overview|goal|command|constraint|issue|block|known|gotcha)",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"\b(?:correction|corrected|actually|no longer|now uses?|instead of|superse"
    r"|was wrong|update:|not any ?more)",
    re.IGNORECASE,
)
# Where to split a section that is too long, in order: paragraphs, lines, sentences.
_SPLIT_POINTS = (r"(?<=\n\n)(?=\S)", r"(?<=\n)(?=\S)", r"(?<=[.!?] )")

_CORE_PRIORITIES = dict(zip(CORE_FILES, (56, 36, 44, 46, 66, 46), strict=True))
_RECENT_FILES = 12
_LISTED = 8
_COMMITS = 20
_RUN_FOLDER = re.compile(f"{SESSIONS_PATH}/[^/]+/[^/]+/")
_SYMLINK_NOTICE = (
    "Rules are left out: the symlink {} leads to what git does not track here. "
    "Put them there as files, or keep the link out of git."
)
TASKS_BEFORE_BEHIND = 2


@dataclass(frozen=True)
class Piece:
    """A part of the briefing that is shown whole or not at all."""

    part: str
    text: str
    priority: float
    source: str = ""
    """The file that the text comes from, if any."""


@dataclass
class _Builder:
    """Collects the pieces for each part of the briefing."""

    bank: Bank
    budget: int
    memory: WorkingMemory
    damaged: set[str]

    def __post_init__(self) -> None:
        self.read: set[str] = set()
        self.outdated = superseded(self.bank).keys()
        self.history = {
            d.path for d in read_documents(self.bank, "task", "session", "error", "repair")
        }

    @cached_property
    def commits_to_bank(self) -> list[history.CommitSummary]:
        """The latest commits that touch the bank.

        In a new bank git would search the whole history for more, so the bank's first commit is
        cached as a lower bound.
        """
        bank, file = self.bank, self.bank.cache / "before-the-bank.json"
        floor = cache.load(file, key := cache_version(bank)) or []
        found = history.recent_commits(
            bank.checkout, limit=_COMMITS, after=floor, paths=bank.directories
        )
        if len(found) == _COMMITS and floor:
            cache.save(file, key, [])
        elif 0 < len(found) < _COMMITS and not floor:
            cache.save(file, key, [f"{found[-1].id}^"])
        return found

    @cached_property
    def by_recency(self) -> list[str]:
        """The bank's files: uncommitted ones first, then by commit, time of writing and name."""
        age = {path: n for n, c in reversed([*enumerate(self.commits_to_bank)]) for path in c.files}
        age |= dict.fromkeys(self.bank.status, -1)
        written = {
            note.path: note.fact("at") for note in read_documents(self.bank, "note", "decision")
        }
        newest_first = sorted(self.bank.files, key=lambda p: (written.get(p, ""), p), reverse=True)
        return sorted(newest_first, key=lambda path: age.get(path, len(self.commits_to_bank)))

    def failed_task(self) -> Iterator[Piece]:
        if task := self.memory.failed_task:
            part = "The last task failed: fix it first"
            yield Piece(
                part, f"{clean_line(task.title, 60)}, scored {task.field('Score')[:6].strip()}", 300
            )
            yield Piece(part, f"Its log: {task.path}", 235)
            if advice := task.field("Areas for Improvement"):
                yield Piece(part, f"To improve: {clean_line(advice, 400)}", 205)

    def open_runs(self) -> Iterator[Piece]:
        rows = [
            f"{run.describe()} ({clean_line(run.request, 80)}): `wfm {run.next_command}`"
            for run in index.open_runs_in(self.bank.root)
        ]
        yield from _list("Open runs", rows, 255)

    def open_task(self, task: Task | None) -> Iterator[Piece]:
        part = "Open task"
        if task:
            step = task.next_step or "none is written down"
            yield Piece(
                part, f"{clean_line(task.title, 160)}\nNext step: {clean_line(step, 240)}", 250
            )
            closing = "its run closes it" if task.fact("run") else "close it with `wfm task done`"
            yield Piece(part, f"Resume it from {task.path}; {closing}.", 220)
            if (goal := task.field("Goal")) != task.title:
                yield Piece(part, f"Goal: {clean_line(goal, 600)}", 140)
            if criteria := task.to_do("Success Criteria")[:_LISTED]:
                yield Piece(part, f"Done when:\n{bullets(criteria)}", 135)
            for error in errors.unresolved(self.bank, task.id, limit=3):
                attempt = error.facts.get("attempt")
                yield Piece(
                    part, f"Unresolved, attempt {attempt}: {error.title} ({error.path})", 145
                )
        others = [other for other in open_tasks(self.bank) if other != task]
        rows = [
            f"{t.title}, on {t.fact('branch') or 'no branch'}: `wfm task resume {t.id}`"
            for t in others
        ]
        yield from _list("Other open tasks", rows, 95)

    def rules(self) -> Iterator[Piece]:
        """`.clinerules` outranks wfm's own rules, but only for a third of the budget."""
        part, spent = "Rules; on a conflict, .clinerules wins", 0
        for source, text in _clinerules(self.bank):
            for piece in split_file(text, source, part, 0, self.budget):
                spent += len(piece.text)
                yield Piece(part, piece.text, 170 if spent < self.budget // 3 else 45, source)
        yield from self._file(rules_file(self.bank), part if spent else "Rules", 100)

    def working_memory(self) -> Iterator[Piece]:
        part, checkout = "Working memory", self.bank.checkout
        context = self.bank.core_file("activeContext.md")
        for paragraph in filter(None, self.memory.render().split("\n\n")):
            yield Piece(part, paragraph, 125 if paragraph.startswith("Last session") else 180)
        if (behind := self.memory.tasks_since_focus()) >= TASKS_BEFORE_BEHIND:
            yield Piece(
                part, f"{context} is behind: {behind} tasks have ended since it was written.", 160
            )
        where = f"Keep your focus in {context}."
        if not checkout.on_default_branch:
            where = (
                f'On this branch, set your focus with `wfm focus "TEXT"`, which writes a file in '
                f"{self.bank.home}/sessions/. Editing {context} here can cause merge conflicts."
            )
        yield Piece(part, where, 120)
        yield from self._file(context, part, _CORE_PRIORITIES["activeContext.md"])

    def short_term_memory(self) -> Iterator[Piece]:
        part = "Short-term memory"
        if recent := self.memory.task_list(RECENT_TASKS):
            yield Piece(part, f"Recent tasks:\n{recent}", 90)
        excluded = {self.bank.index, rules_file(self.bank), *self.outdated, *self.history}
        notes = [p for p in self.by_recency if p not in excluded and not self._is_core(p)]
        for age, path in enumerate(notes[:_RECENT_FILES]):
            yield from self._file(path, part, (30 if "/plans/" in path else 50) - 3 * age)

    def long_term_memory(self) -> Iterator[Piece]:
        priorities = {self.bank.core_file(name): value for name, value in _CORE_PRIORITIES.items()}
        others = [
            path for path in self.bank.files if self._is_core(path) and path not in priorities
        ]
        for path, priority in (priorities | dict.fromkeys(others[:_RECENT_FILES], 30)).items():
            if path not in (*self.read, self.bank.index):
                yield from self._file(path, "Long-term memory", priority)

    def changes_since_update(self) -> Iterator[Piece]:
        part = "Since memory was last updated"
        known = [*recorded_heads(self.memory.records), *(c.id for c in self.commits_to_bank[:1])]
        if any(known) and (work := work_since(self.bank, known)).commits:
            heading = f"{count(len(work.commits), 'commit')}:"
            yield Piece(part, f"{heading}\n{work.commit_list(_LISTED)}", 130)
            files = sorted({path for commit in work.commits for path in commit.files})
            yield Piece(part, f"They changed: {clean_line(join_first(files, _LISTED))}", 85)
        if edited := uncommitted_work(self.bank):
            yield Piece(part, f"Uncommitted: {clean_line(join_first(edited, _LISTED))}", 115)
        if unsaved := [
            path for path in unsaved_files(self.bank) if not self._is_finished_record(path)
        ]:
            yield Piece(
                part,
                f"Unsaved, for `wfm save`: {clean_line(join_first(unsaved, 2 * _LISTED))}",
                110,
            )

    def _is_finished_record(self, path: str) -> bool:
        """Whether `path` is a committed record, which must not change. `wfm check` reports it."""
        if not is_run_record(path):
            return False
        if not (folder := _RUN_FOLDER.match(path)):
            return True
        end = folder[0] + STATUS_FILE
        return not {"?", "A", "D"} & set(self.bank.status.get(end, "")) and (
            (self.bank.root / end).exists()
        )

    def _is_core(self, path: str) -> bool:
        return path.rpartition("/")[0] == self.bank.core

    def _file(self, path: str, part: str, priority: float) -> list[Piece]:
        self.read.add(path)
        if path not in self.bank.files or path in self.damaged:
            return []
        text = decode(markers.without_block(self.bank.read(path)))
        recency = 10 / (1 + self.by_recency.index(path))
        return split_file(text, path, part, priority + recency, self.budget)


def fit(
    title: str, pieces: Sequence[Piece], unread: Sequence[str], budget: int
) -> tuple[str, list[str]]:
    """Lay out the pieces that fit. Returns the text, and the files that it omits wholly or partly.

    `pieces` are in reading order.
    """
    title = title if _size(title) < budget // 4 else "# Briefing"
    chosen = _choose(pieces, budget - _size(title) - 1)
    if unread or len(chosen) < len(pieces):
        chosen = _choose(
            pieces, budget - _size(title) - 1 - max(_size(_LEFT_OUT) + 40, budget // 12)
        )
    blocks = [title]
    for part, in_part in itertools.groupby((pieces[n] for n in sorted(chosen)), lambda p: p.part):
        blocks.append(f"## {part}")
        for source, own in itertools.groupby(in_part, lambda p: p.source):
            blocks += [*([_source_label(source)] if source else []), *(piece.text for piece in own)]
    dropped = sorted(
        (p for n, p in enumerate(pieces) if n not in chosen), key=lambda p: -p.priority
    )
    omitted = list(dict.fromkeys([*(piece.source for piece in dropped if piece.source), *unread]))
    text = "\n\n".join(blocks)
    if omitted:
        text += f"\n\n{_LEFT_OUT}"
        text += _list_paths(omitted, budget - _size(text) - 1)
    return UNSAFE_CHARACTERS.sub("?", text) + "\n", omitted


def split_file(text: str, source: str, part: str, priority: float, budget: int) -> list[Piece]:
    """Split a Markdown file into ranked pieces.

    The end ranks highest, since people add corrections there.
    """
    chunks = [chunk for section in _sections(text) for chunk in _cut(section, budget)]
    scores = []
    for number, chunk in enumerate(chunks):
        is_last, corrects = number == len(chunks) - 1, bool(_CORRECTION.search(chunk))
        score = 12 * bool(_IMPORTANT_HEADING.match(chunk)) + 8 * (number == 0) + 8 * corrects
        scores.append(score + is_last * (50 if corrects else 22) + number / len(chunks))
    # Each further section of a file is worth less, so that every file is represented.
    ranks = {n: rank for rank, n in enumerate(sorted(range(len(chunks)), key=lambda n: -scores[n]))}
    return [
        Piece(part, chunk, priority + scores[n] - 3 * ranks[n], source)
        for n, chunk in enumerate(chunks)
    ]


def compose(
    bank: Bank,
    budget: int,
    task: Task | None,
    repairs: Sequence[str],
    problems: Sequence[MemoryProblem],
    stale: Sequence[Stale],
) -> tuple[str, list[str]]:
    """Return the briefing, and the files that it omits wholly or partly."""
    builder = _Builder(
        bank, budget, WorkingMemory.load(bank), {problem.path for problem in problems}
    )
    warnings = [f"Warning: {danger}." for danger in ignored.unused_memory_warnings(bank)]
    damage = [f"Fix this: {problem.describe()}." for problem in problems]
    pieces = [
        *builder.failed_task(),
        *_list("Attention", [*warnings, *damage, *repairs], 230),
        *builder.open_runs(),
        *builder.open_task(task),
        *builder.rules(),
        *builder.working_memory(),
        *builder.short_term_memory(),
        *builder.long_term_memory(),
        *_list("Stale: check these before you trust them", _stale_lines(builder, stale), 150),
        *builder.changes_since_update(),
    ]
    covered = {*builder.read, bank.index, *builder.outdated, *builder.history}
    branch = clean_line(bank.checkout.branch or "a detached HEAD")
    title = f"# Briefing: {clean_line(bank.root.name)}, on {branch}"
    return fit(title, pieces, [path for path in builder.by_recency if path not in covered], budget)


def background(bank: Bank, budget: int) -> str:
    """Only the user's rules and the lasting facts, for an agent that does one step of a run."""
    builder = _Builder(bank, budget, WorkingMemory.load(bank), set())
    builder.read.update(bank.core_file(name) for name in ("activeContext.md", "progress.md"))
    own_rules = (piece for piece in builder.rules() if piece.source != rules_file(bank))
    pieces = [*own_rules, *builder.long_term_memory()]
    return fit("# About this project", pieces, [], budget)[0] if pieces else ""


def briefing_cache(bank: Bank, budget: int) -> OutputCache:
    """The cache of the last briefing.

    Checking it reads no note and no finished run, so it stays fast in a large bank.
    """
    checkout, root = bank.checkout, bank.root
    with ThreadPoolExecutor(2) as pool:
        edited = pool.submit(checkout.edited, outside=[*bank.directories, SESSIONS_PATH])
        untracked = pool.submit(checkout.new_files, outside=SESSIONS_PATH)
        output_cache = OutputCache(checkout, "briefing")
        # git may be ignoring the rules.
        rules = [top.resolve() for top in root.iterdir() if top.name.lower() == USER_RULES_PATH]
        signatures = cache.signatures([*rules, *bank.state.paths("accepted.json")])
        for folder in (*rules, *(root / directory for directory in bank.directories)):
            signatures += cache.tree_signatures(folder)
    uncommitted = [*(row[3:] for row in edited.result()), *untracked.result()]
    seen = bank.location.prefixes
    signatures += cache.signatures(
        f"{root}/{path}" for path in uncommitted if not path.startswith(seen)
    )
    facts = [
        budget,
        checkout.default_branch,
        edited.result(),
        uncommitted,
        ignored.unused_memory_warnings(bank),
    ]
    output_cache.depend_on(facts, signatures)
    return output_cache


def watched_paths(bank: Bank) -> Iterator[Path]:
    """Further files that the cached briefing depends on.

    Untracked records are left out: only their names are shown, and their folder's signature covers
    those.
    """
    records = (
        p for p, state in bank.status.items() if p.startswith(SESSIONS_PATH) and state != "??"
    )
    return (bank.root / path for path in (*consulted_paths(bank), *records))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _choose(pieces: Sequence[Piece], room: int) -> set[int]:
    chosen: set[int] = set()
    labels: set[tuple[str, str]] = set()
    for n, piece in sorted(enumerate(pieces), key=lambda item: -item[1].priority):
        needed = {(piece.part, f"## {piece.part}")}
        needed |= {(piece.part, _source_label(piece.source))} if piece.source else set()
        cost = sum(
            _size(text) + 2 for text in (piece.text, *(label for _, label in needed - labels))
        )
        if cost <= room:
            room -= cost
            chosen.add(n)
            labels |= needed
    return chosen


def _source_label(source: str) -> str:
    return f"From {source}:"


def _list_paths(paths: Sequence[str], room: int) -> str:
    shown, room = [], room - len(f", and {len(paths):,} more files")
    for path in paths:
        if (room := room - _size(path) - 2) < 0:
            break
        shown.append(path)
    rest = len(paths) - len(shown)
    return ", ".join(
        [*shown, *([f"and {rest:,} more files" if shown else f"{rest:,} files"] if rest else [])]
    )


def _sections(text: str) -> Iterator[str]:
    """The text of each section. An empty heading is kept only as the parent of a deeper one."""
    headings: list[tuple[int, str]] = []
    for (title, level, start, end), body in markdown.split_at_headings(text):
        content = re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, body))).strip("\n")
        headings = [*(above for above in headings if 1 < above[0] < level), (level, title)]
        if not re.search(r"\w", content):
            # A line above `---` with nothing below it is more likely a last remark than a heading.
            content = title if level == 2 and end - start == 2 else ""
        if content:
            titles = (name for _, name in headings[-2:] if not content.startswith(name.rstrip(".")))
            yield "\n".join([*(f"### {name}" for name in titles), content])
            headings = []


def _cut(section: str, budget: int) -> Iterator[str]:
    """Keep a section whole, unless it takes half the budget or ends in a correction."""
    head, _, last = section.rpartition("\n")
    if _size(section) > budget // 2:
        yield from _split(section, max(budget // 10, 100), 0)
    elif _size(section) > budget // 8 and head and _CORRECTION.search(last):
        yield from (head.rstrip(), last)
    else:
        yield section


def _split(text: str, limit: int, depth: int) -> Iterator[str]:
    if _size(text) <= limit or depth == len(_SPLIT_POINTS):
        yield text.strip("\n ")
        return
    *parts, last = re.split(_SPLIT_POINTS[depth], text)
    gathered = ""
    for part in parts:
        if gathered and _size(gathered + part) > limit:
            yield from _split(gathered, limit, depth + 1)
            gathered = ""
        gathered += part
    for rest in filter(None, (gathered, last)):
        yield from _split(rest, limit, depth + 1)


def _list(part: str, rows: Sequence[str], priority: float) -> Iterator[Piece]:
    """A bullet list. The first row is its own piece, so that a small budget still shows it."""
    more = [f"and {len(rows) - _LISTED:,} more"] if len(rows) > _LISTED else []
    for penalty, group in ((0, rows[:1]), (40, [*rows[1:_LISTED], *more])):
        if group:
            yield Piece(part, bullets(clean_line(row, 400) for row in group), priority - penalty)


def _stale_lines(builder: _Builder, stale: Sequence[Stale]) -> list[str]:
    by_note: dict[str, list[str]] = {}
    for found in sorted(
        stale, key=lambda s: (s.path in builder.history, s.path not in builder.read)
    ):
        if found.path not in builder.outdated:
            by_note.setdefault(found.path, []).append(found.describe())
    return [f"{path}: {join_first(changes, 3)}" for path, changes in by_note.items()]


def _clinerules(bank: Bank) -> Iterator[tuple[str, str]]:
    """Each rule file's name and text. The `workflows` and `hooks` folders hold no rules."""
    for top in (entry for entry in bank.root.iterdir() if entry.name.lower() == USER_RULES_PATH):
        refused = set()
        for file in [top, *sorted(top.rglob("*"))]:
            name = file.relative_to(bank.root)
            is_rule = (
                name.parts[1:2] not in (("workflows",), ("hooks",)) and file.name != ".DS_Store"
            )
            if not (is_rule and file.is_file()):
                continue
            if symlinks.may_read(bank.root, name):
                with file.open(encoding="utf-8-sig", errors="replace") as opened:
                    yield name.as_posix(), opened.read(MAX_FILE_BYTES)
            else:  # The names behind a link are as private as the files.
                refused.add(top.name if top.is_symlink() else name.as_posix())
        yield from ((link, _SYMLINK_NOTICE.format(clean_line(link))) for link in sorted(refused))
