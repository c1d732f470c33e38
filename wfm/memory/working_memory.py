"""Working memory: the focus, next steps and recent tasks, from task logs and session records."""

from dataclasses import dataclass

from wfm.memory import checksums, markers
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, bullets, read_documents
from wfm.memory.open_steps import open_steps

RECENT_TASKS = 5
TASKS_BEFORE_BEHIND = 2


@dataclass(frozen=True)
class WorkingMemory:
    finished: list[MemoryDocument]
    """Closed tasks, newest first."""
    records: list[MemoryDocument]
    """Closed tasks and session records, newest first, with the current branch's before others."""
    branch: str
    default_branch: str
    context: str

    @classmethod
    def load(cls, bank: Bank) -> "WorkingMemory":
        everything = read_documents(bank, "task", "session")
        closed = [d for d in reversed(everything) if d.fact("status") != "open"]
        own = None if bank.checkout.on_default_branch else bank.checkout.branch
        return cls(
            finished=[d for d in closed if d.fact("kind") == "task"],
            records=sorted(closed, key=lambda d: own is not None and d.fact("branch") != own),
            branch=bank.checkout.branch or "",
            default_branch=bank.checkout.default_branch or "",
            context=context_checksum(bank),
        )

    @property
    def focus(self) -> str:
        return record.section("Focus") if (record := self.focus_record) else ""

    @property
    def focus_record(self) -> MemoryDocument | None:
        """The latest focus. An edit of `activeContext.md` replaces it, except on its own branch."""
        latest = next((record for record in self.records if record.section("Focus")), None)
        if latest is None:
            return None
        is_own = latest.fact("branch") == self.branch != self.default_branch
        return latest if is_own or latest.fact("context") == self.context else None

    @property
    def next_steps(self) -> list[str]:
        return [step.text for step in open_steps(self.records)]

    @property
    def failed_task(self) -> MemoryDocument | None:
        """The last failed task, until another ends on its branch, this one or the default."""
        moved_on: set[str] = set()
        for task in (task for task in self.finished if not task.fact("by")):
            cleared = moved_on & {task.fact("branch"), self.branch, self.default_branch}
            if task.fact("status") == "failed" and not cleared:
                return task
            moved_on.add(task.fact("branch"))
        return None

    @property
    def last_session(self) -> str:
        last = next((record for record in self.records if record.section("Summary")), None)
        return f"Last session, {last.fact('at')[:10]}: {last.section('Summary')}" if last else ""

    def render(self) -> str:
        steps = bullets(self.next_steps)
        parts = {"Focus: ": self.focus, "Next steps:\n": steps, "": self.last_session}
        return "\n\n".join(label + text for label, text in parts.items() if text)

    def task_list(self, limit: int) -> str:
        return "\n".join(
            f"- {task.fact('at')[:10]} {task.title}: {task.fact('status')} ({task.path})"
            for task in self.finished[:limit]
        )

    def tasks_since_focus(self) -> int:
        """How many tasks have ended since the focus was last written."""
        context, count = self.context, 0
        for record in sorted(self.records, key=lambda d: d.fact("at"), reverse=True):
            if record.section("Focus") or record.fact("context") not in ("", context):
                break
            count += record.fact("context") == context
        return count


def context_checksum(bank: Bank) -> str:
    """A checksum of `activeContext.md` without wfm's block, so that only others' edits count."""
    path = bank.core_file("activeContext.md")
    authored = markers.without_block(bank.read(path)) if path in bank.files else b""
    return checksums.checksum(authored.strip())[:8]
