"""The health of the memory bank."""

from collections import Counter
from dataclasses import dataclass

from wfm.memory import integrity, tasks
from wfm.memory.bank import Bank
from wfm.memory.briefing.compose import TASKS_BEFORE_BEHIND
from wfm.memory.documents import Document, documents
from wfm.memory.handover import Handover
from wfm.memory.integrity import Problem
from wfm.memory.staleness.stale import Stale, find_stale


@dataclass(frozen=True)
class Memory:
    files: int
    size: int
    kinds: Counter[str]
    """How many notes, decisions, tasks and errors wfm has written."""
    problems: list[Problem]
    stale: list[Stale]
    focus: str
    next_steps: list[str]
    open_tasks: list[tasks.Task]
    failed_task: Document | None
    tasks_since_focus: int

    @property
    def is_behind(self) -> bool:
        return self.tasks_since_focus >= TASKS_BEFORE_BEHIND

    @property
    def unsound(self) -> int:
        """How many files are damaged or stale."""
        return len({p.path for p in self.problems} | {stale.path for stale in self.stale})


def read(bank: Bank) -> Memory | None:
    """`None` if there is no bank, and none has been lost."""
    problems = integrity.problems(bank)
    if not (bank.files or problems):
        return None
    handover = Handover.of(bank)
    written = documents(bank, "note", "decision", "task", "error")
    return Memory(
        files=len(bank.files),
        size=sum(len(bank.read(path)) for path in bank.files),
        kinds=Counter(document.fact("kind") for document in written),
        problems=problems,
        stale=find_stale(bank),
        focus=handover.focus,
        next_steps=handover.next_steps,
        open_tasks=tasks.open_tasks(bank),
        failed_task=handover.failed_task,
        tasks_since_focus=handover.unreflected_tasks(),
    )
