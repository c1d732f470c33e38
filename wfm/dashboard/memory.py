"""The dashboard's view of the memory bank: its health, and how to restore that."""

import shlex
from collections import Counter
from dataclasses import dataclass

from wfm.memory import task_log, verify
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, read_documents
from wfm.memory.staleness.stale import Stale, can_fix, find_stale
from wfm.memory.verify import MemoryProblem
from wfm.memory.working_memory import TASKS_BEFORE_BEHIND, WorkingMemory


@dataclass(frozen=True)
class MemorySection:
    """The health of the memory bank."""

    files: int
    size: int
    kinds: Counter[str]
    """How many notes, decisions, tasks and errors wfm has written."""
    problems: list[MemoryProblem]
    stale: list[Stale]
    can_fix: bool
    """Whether `wfm doctor --fix` would rewrite moved paths."""
    focus: str
    next_steps: list[str]
    open_tasks: list[task_log.Task]
    failed_task: MemoryDocument | None
    tasks_since_focus: int

    @property
    def is_behind(self) -> bool:
        return self.tasks_since_focus >= TASKS_BEFORE_BEHIND

    @property
    def unhealthy_files(self) -> int:
        """How many files are damaged or stale."""
        return len({p.path for p in self.problems} | {stale.path for stale in self.stale})

    def repair_command(self, problem: MemoryProblem) -> str:
        if problem.kind == "changed":
            return "wfm memory seal"
        if problem.kind in ("conflict", "binary"):
            return _edit_command(problem.path)
        return shlex.join(["wfm", "memory", "restore", problem.path])

    def update_command(self, stale: Stale) -> str:
        is_fixable = stale.kind == "moved" and self.can_fix
        return "wfm doctor --fix" if is_fixable else _edit_command(stale.path)


def read_memory(bank: Bank) -> MemorySection | None:
    """Return `None` if there is no bank and no lost file."""
    problems = verify.find_problems(bank)
    if not (bank.files or problems):
        return None
    working = WorkingMemory.load(bank)
    documents = read_documents(bank, "note", "decision", "task", "error")
    return MemorySection(
        files=len(bank.files),
        size=sum(len(bank.read(path)) for path in bank.files),
        kinds=Counter(document.fact("kind") for document in documents),
        problems=problems,
        stale=find_stale(bank),
        can_fix=can_fix(bank),
        focus=working.focus,
        next_steps=working.next_steps,
        open_tasks=task_log.open_tasks(bank),
        failed_task=working.failed_task,
        tasks_since_focus=working.tasks_since_focus(),
    )


def _edit_command(path: str) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(path)}"
