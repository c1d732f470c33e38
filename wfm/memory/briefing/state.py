"""The briefing's pieces that come from wfm's own records and from git."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.memory import errors, ignored
from wfm.memory.bank import Bank
from wfm.memory.briefing.layout import LISTED, Piece, bullet_list
from wfm.memory.briefing.sources import Sources
from wfm.memory.documents import bullets, clean_line
from wfm.memory.open_steps import open_steps
from wfm.memory.staleness.stale import Stale
from wfm.memory.task_log import Task, open_tasks
from wfm.memory.verify import MemoryProblem
from wfm.memory.work import recorded_heads, uncommitted_work, unsaved_files, work_since
from wfm.memory.working_memory import TASKS_BEFORE_BEHIND, WorkingMemory
from wfm.paths import CONFIG_PATH, SESSIONS_PATH, STATUS_FILE, is_run_record
from wfm.runs import index
from wfm.runs.pending import pending_work
from wfm.text import count, join_first

_FEW = 3
_RUN_FOLDER = re.compile(f"{SESSIONS_PATH}/[^/]+/[^/]+/")
_SYMLINK_NOTICE = (
    "Rules are left out: the symlink {} leads to what git does not track here. "
    "Put them there as files, or keep the link out of git."
)


@dataclass
class State:
    sources: Sources
    memory: WorkingMemory

    @property
    def bank(self) -> Bank:
        return self.sources.bank

    def failed_task(self) -> Iterator[Piece]:
        if task := self.memory.failed_task:
            score = task.field("Score")[:6].strip()
            yield Piece(f"{clean_line(task.title, 60)}, scored {score}", urgency=6)
            yield Piece(f"Its log: {task.path}", urgency=3)
            if advice := task.field("Areas for Improvement"):
                yield Piece(f"To improve: {clean_line(advice, 400)}")

    def attention(
        self, problems: Sequence[MemoryProblem], repairs: Sequence[str]
    ) -> Iterator[Piece]:
        warnings = [f"Warning: {danger}." for danger in ignored.unused_memory_warnings(self.bank)]
        damage = [f"Fix this: {problem.describe()}." for problem in problems]
        links = map(_SYMLINK_NOTICE.format, sorted(self.sources.instructions.refused_links))
        return bullet_list([*warnings, *damage, *repairs, *links], urgency=2)

    def open_runs(self) -> Iterator[Piece]:
        rows = [
            f"{run.describe()} ({clean_line(run.request, 80)}): `wfm {run.next_command}`"
            for run in index.open_runs_in(self.bank.root)
        ]
        return bullet_list(rows, urgency=5)

    def test_command(self) -> Iterator[Piece]:
        if (self.bank.root / CONFIG_PATH).is_file():
            from wfm.yamlfile import lowercase_keys, read_top_level  # Slow to import.

            settings = read_top_level(f"{self.bank.root}/{CONFIG_PATH}")
            if isinstance(command := lowercase_keys(settings.get("commands")).get("test"), str):
                yield Piece(f"- Test: `{clean_line(command, 400)}`")

    def in_progress(self, task: Task | None) -> Iterator[Piece]:
        if task:
            yield from self._open_task(task)
        if record := self.memory.focus_record:
            yield Piece(f"Focus{self.sources.age_warning(record.path)}: {self.memory.focus}")
        if (behind := self.memory.tasks_since_focus()) >= TASKS_BEFORE_BEHIND:
            context = self.sources.core["activeContext.md"]
            yield Piece(f"{context} is behind: {behind} tasks have ended since it was written.")
        if last := self.memory.last_session:
            yield Piece(clean_line(last, 400))
        rows = [
            f"{other.title}, on {other.fact('branch') or 'no branch'}: `wfm task resume {other.id}`"
            for other in open_tasks(self.bank)
            if other != task
        ]
        yield from bullet_list(rows, "Other open tasks:", limit=_FEW)

    def next_steps(self) -> Iterator[Piece]:
        rows = [f"{clean_line(s.text, 300)} [{s.id}]" for s in open_steps(self.memory.records)]
        label = "Open steps; close one with `wfm steps --close ID`:"
        return bullet_list(rows, label, limit=2 * LISTED, rest=", which `wfm steps` lists")

    def pending(self) -> Iterator[Piece]:
        branches, findings = pending_work(self.bank.checkout)
        rows = [
            f"{b.name}: {clean_line(b.request or join_first(b.subjects, 2), 120)}" for b in branches
        ]
        yield from bullet_list(rows, "Unmerged branches, to review:", limit=_FEW)
        rows = [
            f"{f.severity} {f.path}{f':{f.line}' if f.line else ''}: {clean_line(f.title, 100)}"
            for f in findings
        ]
        yield from bullet_list(rows, "Open findings:", limit=_FEW, rest="; `wfm recall` finds them")

    def stale(self, stale: Sequence[Stale]) -> Iterator[Piece]:
        """One row for each file, with those that the briefing draws on first."""
        sources = self.sources
        by_note: dict[str, list[str]] = {}
        for found in sorted(
            stale, key=lambda s: (s.path in sources.records, s.path not in sources.split)
        ):
            if found.path not in sources.outdated:
                by_note.setdefault(found.path, []).append(found.describe())
        rows = [f"{path}: {join_first(changes, _FEW)}" for path, changes in by_note.items()]
        return bullet_list(rows, limit=5, rest=", which `wfm doctor` lists")

    def recent_work(self) -> Iterator[Piece]:
        bank, latest = self.bank, self.sources.commits_to_bank[:1]
        known = [*recorded_heads(self.memory.records), *(commit.id for commit in latest)]
        if edited := uncommitted_work(bank):
            yield Piece(f"Uncommitted: {clean_line(join_first(edited, LISTED))}")
        if unsaved := [path for path in unsaved_files(bank) if not self._is_finished_record(path)]:
            yield Piece(f"Unsaved, for `wfm save`: {clean_line(join_first(unsaved, LISTED))}")
        if any(known) and (work := work_since(bank, known)).commits:
            label = f"{count(len(work.commits), 'commit')} since memory was last updated:"
            yield Piece(work.commit_list(5), (label,))
        tasks = [task for task in self.memory.finished if task.fact("by") != "init"][:_FEW]
        rows = [f"{task.fact('at')[:10]} {task.title}: {task.fact('status')}" for task in tasks]
        yield from bullet_list(rows, "Recent tasks:")

    def where_to_write(self) -> Iterator[Piece]:
        context = self.sources.core["activeContext.md"]
        if self.bank.files and self.bank.checkout.on_default_branch:
            yield Piece(f"Keep your focus in {context}.")
        elif self.bank.files:
            yield Piece(
                f'On this branch, set your focus with `wfm focus "TEXT"`. '
                f"Editing {context} here can cause merge conflicts."
            )

    def _open_task(self, task: Task) -> Iterator[Piece]:
        title, step = clean_line(task.title, 160), task.next_step or "none is written down"
        title = f"Open task{self.sources.age_warning(task.path)}: {title}"
        yield Piece(f"{title}\nNext step: {clean_line(step, 240)}", urgency=4)
        closing = "its run closes it" if task.fact("run") else "close it with `wfm task done`"
        yield Piece(f"Resume it from {task.path}; {closing}.", urgency=1)
        for error in errors.unresolved(self.bank, task.id, limit=_FEW):
            attempt = error.facts.get("attempt")
            yield Piece(f"Unresolved, attempt {attempt}: {error.title} ({error.path})")
        if (goal := task.field("Goal")) != task.title:
            yield Piece(f"Goal: {clean_line(goal, 600)}")
        if criteria := task.to_do("Success Criteria")[:LISTED]:
            yield Piece(f"Done when:\n{bullets(criteria)}")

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
