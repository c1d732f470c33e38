"""`wfm session start`, `wfm session end`, `wfm focus` and `wfm steps`."""

import os
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from wfm.errors import InputError
from wfm.git import history
from wfm.memory import restore, summaries, task_log, verify
from wfm.memory.bank import Bank
from wfm.memory.briefing.cache import briefing_cache, watched_paths
from wfm.memory.documents import (
    MemoryDocument,
    bullets,
    clean_line,
    create_document,
    now,
    read_documents,
    render_sections,
    require_text,
    today,
)
from wfm.memory.open_steps import KEPT_OPEN, NextStep, closing_keys, find_steps, open_steps
from wfm.memory.scaffold import ensure_bank
from wfm.memory.staleness.stale import Stale, find_stale
from wfm.memory.verify import MemoryProblem
from wfm.memory.work import (
    SESSION,
    Checkpoint,
    Work,
    default_branch_refs,
    recorded_heads,
    work_since,
)
from wfm.memory.working_memory import WorkingMemory, context_checksum
from wfm.text import Strings, as_tuple, count, did_you_mean

DEFAULT_BUDGET = 9000
MIN_BUDGET = 200


@dataclass(frozen=True)
class Briefing:
    context: str
    stale: list[Stale]
    repairs: list[str]
    problems: list[MemoryProblem]
    """The problems that wfm could not repair."""
    omitted: list[str]
    """The files that the briefing omits wholly or partly."""
    task: str | None
    """The open task's log."""


@dataclass(frozen=True)
class Recorded:
    path: str | None
    """The session's record, or `None` if there was nothing to record."""
    task_log: str | None = None
    """A log that wfm wrote itself, for work done with no task open."""


@dataclass(frozen=True)
class Steps:
    open: list[NextStep]
    closed: list[NextStep]
    """Those that this call closed."""


def session_start(
    *, budget: int = DEFAULT_BUDGET, agent: str | None = None, cwd: str | os.PathLike[str] = "."
) -> Briefing:
    """Repair the bank if needed, and summarise it in at most `budget` bytes.

    `agent` names the reader, such as `claude`. What its host loads by itself is not repeated.
    """
    if agent:
        _require_known(agent)
    if budget < MIN_BUDGET:
        raise InputError(
            f"a budget of {budget} bytes is too small for a briefing", f"give at least {MIN_BUDGET}"
        )
    with summaries.editing(cwd) as bank:
        output_cache, last = briefing_cache(bank, budget, agent), Checkpoint.load(bank, SESSION)
        if last and last.head == bank.checkout.head and (saved := output_cache.load()):
            replace(last, at=now(), is_open=True).save(bank, SESSION)
            stale = [Stale(**each) for each in saved.pop("stale")]
            problems = [MemoryProblem(**each) for each in saved.pop("problems")]
            return Briefing(stale=stale, problems=problems, **saved)
        briefing, consulted = _build_briefing(bank, last, budget, agent)
        if not briefing.repairs:
            output_cache.save(asdict(briefing), watched_paths(bank, consulted))
    return briefing


def session_end(
    summary: str = "",
    *,
    next_steps: Strings = (),
    focus: str = "",
    cwd: str | os.PathLike[str] = ".",
) -> Recorded:
    """Record what was done and what comes next, unless there is nothing to record."""
    with summaries.editing(cwd) as bank:
        start = Checkpoint.load(bank, SESSION)
        # From the origin: commits left on another branch, or made between sessions, count too.
        since, steps = start and replace(start, head=start.origin), bullets(as_tuple(next_steps))
        recorded = _recorded_by_a_killed_command(
            bank, clean_line(summary), steps, clean_line(focus)
        )
        recorded = recorded or _record_session(bank, since, summary, steps, focus)
        edited = [
            problem.path for problem in verify.find_problems(bank) if problem.kind == "changed"
        ]
        bank.written.update(edited)
        Checkpoint.advance(bank, start, is_open=False)
    return recorded


def set_focus(
    focus: str, *, next_steps: Strings = (), cwd: str | os.PathLike[str] = "."
) -> Recorded:
    """Record this branch's focus in a new file, which cannot conflict in a merge."""
    require_text(focus, "the focus")
    with summaries.editing(cwd) as bank:
        ensure_bank(bank)
        body = render_sections(focus=clean_line(focus), next_steps=bullets(as_tuple(next_steps)))
        # It has no head, so that no commit counts as logged by it.
        return Recorded(_record(bank, "focus", body, head=None).path)


def next_steps(*, close: Strings = (), cwd: str | os.PathLike[str] = ".") -> Steps:
    """List the open next steps, after closing those in `close`, given by id or by their words."""
    if not as_tuple(close):
        return Steps(open_steps(WorkingMemory.load(Bank.open(cwd)).records), [])
    with summaries.editing(cwd) as bank:
        records = WorkingMemory.load(bank).records
        if closed := find_steps(records, as_tuple(close)):
            body = render_sections(closed_steps=bullets(step.text for step in closed))
            _record(bank, "steps", body, head=None, closes=closing_keys(records, closed))
    return Steps([step for step in open_steps(records) if step not in closed], closed)


def _require_known(agent: str) -> None:
    from wfm.agents import AGENTS

    if agent not in AGENTS:
        raise InputError(f'unknown agent "{agent}"', did_you_mean(agent, AGENTS))


def _build_briefing(
    bank: Bank, last: Checkpoint | None, budget: int, agent: str | None
) -> tuple[Briefing, set[str]]:
    from wfm.memory.briefing.compose import compose  # A cached briefing does without it.

    repairs, remaining = restore.reconcile(bank)
    if bank.written:
        summaries.refresh(bank, written=bank.written)
    if last and last.is_open and bank.files and (record := _record_session(bank, last).path):
        repairs.append(f"The last session was not ended; its work is now in {record}.")
    summaries.postpone(bank)  # Only a repair may change a tracked file.
    Checkpoint.advance(bank, last, is_open=True)
    stale, task = find_stale(bank), task_log.open_task(bank)
    context, omitted, consulted = compose(bank, budget, task, repairs, remaining, stale, agent)
    return Briefing(
        context, stale, repairs, remaining, omitted, task.path if task else None
    ), consulted


def _recorded_by_a_killed_command(bank: Bank, *said: str) -> Recorded | None:
    for record in read_documents(bank, "session") if bank.interrupted_writes else ():
        is_an_end = record.path in bank.interrupted_writes and record.section("Summary")
        if is_an_end and all(text in record.text for text in said):
            return Recorded(record.path)
    return None


def _record_session(
    bank: Bank, start: Checkpoint | None, summary: str = "", next_steps: str = "", focus: str = ""
) -> Recorded:
    memory = WorkingMemory.load(bank)
    here = bank.checkout.branch or ""
    ended = (record.fact("at") for record in memory.records if record.section("Summary"))
    since = max(start.at if start else "", *ended, "")
    finished = [
        t
        for t in memory.finished
        if t.fact("at") > since and t.fact("branch") == here and not t.fact("by")
    ]
    work = _unlogged_work(bank, memory, start)
    if not (work or finished or clean_line(summary) or next_steps or clean_line(focus)):
        return Recorded(None)
    ensure_bank(bank)
    task = task_log.open_task(bank)
    log = _log(bank, work, summary) if work and not task else None
    facts = [f"{t.fact('status').title()}: {t.title}." for t in reversed(finished)]
    if work:
        done = f"{count(len(work.commits), 'commit')}, {count(len(work.files), 'file')}"
        facts.append(
            f"{'Still open' if task else 'Done'}: {task.title if task else _title(work)} ({done})."
        )
    body = render_sections(
        summary=clean_line(" ".join([summary, *facts])) or "No code was changed.",
        focus=clean_line(focus),
        next_steps=next_steps,
        commits=work.commit_list() if task else "",
    )
    return Recorded(_record(bank, "session", body, commits=work.keys if task else "").path, log)


def _unlogged_work(bank: Bank, memory: WorkingMemory, start: Checkpoint | None) -> Work:
    known: list[str | None] = [
        *default_branch_refs(bank),
        *((start.head, start.origin) if start else ()),
    ]
    if start is None:
        saved = history.recent_commits(bank.checkout, limit=1, paths=[f"{bank.home}/task-logs"])
        known += [*recorded_heads(memory.records), *(commit.id for commit in saved)]
        known += [] if memory.records else [bank.checkout.head]
    keys = {key for record in memory.records for key in record.fact("commits").split()}
    # A squash merge brings another branch's work together with its task logs.
    foreign = {t.path for t in memory.finished if t.fact("branch") != (bank.checkout.branch or "")}
    work = work_since(bank, known, start, only_own=True, logged_keys=keys, unless_with=foreign)
    is_squashing = any(bank.status.get(path) == "A " for path in foreign)
    return Work([], []) if is_squashing and not work.commits else work


def _log(bank: Bank, work: Work, summary: str) -> str:
    times = [datetime.fromtimestamp(commit.time) for commit in work.commits]
    task = task_log.begin(bank, _title(work), started=min(times, default=None), by="wfm")
    fields = {"Implementation": summary or "wfm wrote this log from git, as no task was open."}
    task_log.close(bank, task, work, fields=fields, completed=max(times, default=None))
    return task.path


def _title(work: Work) -> str:
    if not work.commits:
        return clean_line(f"Edit {', '.join(work.files[:3])}", 100)
    more = f", and {len(work.commits) - 1} more" if work.commits[1:] else ""
    return clean_line(work.commits[-1].subject, 80) + more


def _record(bank: Bank, what: str, body: str, **facts: str | None) -> MemoryDocument:
    title = f"{what.title()}, {today()}, on {clean_line(bank.checkout.branch or 'a detached HEAD')}"
    context = context_checksum(bank) if "## Focus" in body else ""
    return create_document(
        bank,
        "session",
        f"sessions/{what}_{today()}_{{id}}.md",
        title,
        body,
        context=context,
        **(KEPT_OPEN if "## Next Steps" in body else {}) | facts,
    )
