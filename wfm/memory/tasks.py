"""`wfm task start`, `resume` and `done`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wfm.errors import WfmError
from wfm.git.repo import Repo
from wfm.memory import failures, summaries, task_log
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, clean_line, read_documents, require_text
from wfm.memory.open_steps import closing_keys, find_steps
from wfm.memory.recall import Memory, find_related
from wfm.memory.scaffold import ensure_bank
from wfm.memory.score import MAXIMUM, UNSCORED, Score
from wfm.memory.work import SESSION, Checkpoint, default_branch_refs, work_since
from wfm.memory.working_memory import WorkingMemory
from wfm.text import Strings, as_tuple

_RELATED = 3


@dataclass(frozen=True)
class StartedTask:
    path: str
    id: str
    title: str
    next_step: str | None
    related: list[Memory]
    also_open: list[str]
    """The logs of this branch's other open tasks."""


@dataclass(frozen=True)
class FinishedTask:
    path: str
    id: str
    status: str
    """`done` or `failed`."""
    score: int | None
    files: list[str]
    commits: list[str]


def task_start(
    title: str,
    *,
    goal: str = "",
    criteria: Strings = (),
    plan: Strings = (),
    cwd: str | os.PathLike[str] = ".",
) -> StartedTask:
    """Open a task log, and look up what the bank knows about the subject."""
    return begin_task(require_text(title, "the title"), goal, criteria, plan, cwd)


def begin_task(
    title: str,
    goal: str,
    criteria: Strings,
    plan: Strings,
    cwd: str | os.PathLike[str],
    **facts: Any,
) -> StartedTask:
    with summaries.editing(cwd) as bank:
        memories = find_related(bank, f"{title} {goal}", _RELATED)
        ensure_bank(bank)
        here = bank.checkout.branch or ""
        others = [task for task in task_log.open_tasks(bank) if task.fact("branch") == here]
        facts |= {"goal": goal, "criteria": as_tuple(criteria), "plan": as_tuple(plan)}
        begun = (log for log in others if _is_same_task(bank, log, title, facts.get("run", "")))
        task = next(begun, None) or task_log.begin(bank, title, **facts)
        Checkpoint.take(bank, is_open=True).save(bank, task.id)
        if not Checkpoint.load(bank, SESSION):
            Checkpoint.advance(bank, None, is_open=False)
        summaries.postpone(bank)  # The next step is often to make a branch.
    also_open = [log.path for log in others if log.path != task.path]
    memories = [memory for memory in memories if memory.path != task.path]
    return StartedTask(task.path, task.id, task.title, task.next_step, memories, also_open)


def task_resume(task: str | None = None, *, cwd: str | os.PathLike[str] = ".") -> StartedTask:
    """Move an open task, given by its id, to the current branch."""
    with summaries.editing(cwd) as bank:
        log = task_log.find_open(bank, task)
        if log != task_log.open_task(bank):
            task_log.move_to_current_branch(bank, log)
        memories = [m for m in find_related(bank, log.title, _RELATED + 1) if m.path != log.path]
    return StartedTask(log.path, log.id, log.title, log.next_step, memories[:_RELATED], [])


def task_done(
    summary: str = "",
    *,
    next_steps: Strings = (),
    closes: Strings = (),
    rewards: Strings = (),
    penalties: Strings = (),
    challenges: str = "",
    decisions: str = "",
    strengths: str = "",
    improvements: str = "",
    task: str | None = None,
    cwd: str | os.PathLike[str] = ".",
) -> FinishedTask:
    """Close the open task's log. Its files and commits come from git.

    `closes` names the open next steps that it has done, as does a title that is a step's text.
    Raises `WfmError` for a passing score if a check has failed on the files as they are.
    """
    score = Score.from_names(as_tuple(rewards), as_tuple(penalties))
    if score.named and not score.failed:
        _require_no_failure(score, cwd)
    fields = {
        "Implementation": summary,
        "Challenges": challenges,
        "Decisions": decisions,
        "Score": f"{score}: failed" if score.failed else str(score),
        "Strengths": strengths,
        "Areas for Improvement": improvements,
    }
    closed = close_task(
        task, fields, failed=score.failed, next_steps=next_steps, closes=closes, cwd=cwd
    )
    return replace(closed, score=score.points)


def close_task(
    task: str | None,
    fields: Mapping[str, str],
    *,
    failed: bool,
    next_steps: Strings = (),
    closes: Strings = (),
    cwd: str | os.PathLike[str],
) -> FinishedTask:
    with summaries.editing(cwd) as bank:
        closed = _closed_by_a_killed_command(bank, task)
        log = closed or task_log.find_open(bank, task)
        # In another clone, the reflog cannot tell which commits are the task's.
        start = Checkpoint.load(bank, log.id)
        head = start.head if closed and start and start.head else log.head
        work = work_since(
            bank,
            [head, *default_branch_refs(bank)],
            start,
            only_own=start is not None,
            or_merged=True,
        )
        steps = as_tuple(next_steps)
        if closed:
            failed = failed or (
                closed.fact("status") == "failed" and fields.get("Score") == UNSCORED
            )
            task_log.amend(bank, log, failed=failed, fields=fields, next_steps=steps)
        else:
            facts = _closing_facts(bank, as_tuple(closes))
            task_log.close(
                bank,
                log,
                work,
                failed=failed,
                fields=fields,
                next_steps=steps,
                facts={} if failed else facts,
            )
        if not closed or (start and start.is_open):
            Checkpoint.mark_logged(bank, work)
        Checkpoint().save(bank, log.id)
        if log.fact("run"):  # The summaries would be four more files in the run's change.
            summaries.postpone(bank)
    status, commits = "failed" if failed else "done", [commit.id for commit in work.commits]
    return FinishedTask(log.path, log.id, status, None, work.files, commits)


def _closing_facts(bank: Bank, names: Sequence[str]) -> dict[str, str]:
    if not names:
        return {}
    records = WorkingMemory.load(bank).records
    return {"closes": closing_keys(records, find_steps(records, names))}


def _require_no_failure(score: Score, cwd: str | os.PathLike[str]) -> None:
    if failed := failures.current(Repo.discover(cwd)):
        again = "`wfm prove`" if failed[0].is_test else "that check"
        raise WfmError(
            f"{score.points}/{MAXIMUM} is refused, and the task stays open: "
            f"on the files as they are now, {failed[0].what}",
            f"fix that and run {again}; or close the task with the penalty `broken`, or no score",
        )


def _is_same_task(bank: Bank, log: MemoryDocument, title: str, run: str) -> bool:
    """Whether `log` is this task, opened already by a killed command or by the same run."""
    if run or log.fact("run"):
        return log.fact("run") == run
    return log.path in bank.interrupted_writes and log.title == clean_line(title, 200)


def _closed_by_a_killed_command(bank: Bank, name: str | None) -> task_log.Task | None:
    """The task that a killed `task done` closed. Repeating the command must not close another."""
    for log in read_documents(bank, "task") if bank.interrupted_writes else ():
        is_meant = name == log.id or log.path.endswith(name) if name else not log.fact("run")
        is_closed = log.fact("status") != "open" and not log.fact("by")
        if log.path in bank.interrupted_writes and is_closed and is_meant:
            return task_log.Task(log.path, log.facts, log.text)
    return None
