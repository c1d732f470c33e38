"""What wfm does at each git event. Each imports only what it needs, as someone is waiting."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wfm.files import write_disposable
from wfm.memory.bank import Bank

_NAMED_NOTES = 3


@dataclass(frozen=True)
class Answer:
    lines: Sequence[str] = ()
    refused: bool = False


def check_staged() -> Answer:
    from wfm.maintenance.check import check

    # `pre-commit run --from-ref`, as CI has it, stages nothing.
    base = os.environ.get("PRE_COMMIT_FROM_REF") or None
    found = [violation.describe() for violation in check(Bank.open(), staged=True, base=base)]
    if not found:
        return Answer()
    advice = "mend this and stage it, or skip the check once with `git commit --no-verify`"
    return Answer([*found, advice], refused=True)


def prepare_message(file: str, source: str = "", _commit: str = "") -> Answer:
    from wfm.events import commit_trailer

    if source == "template":
        commit_trailer.remember_template(Bank.open(), Path(file))
    elif source:
        commit_trailer.add(Bank.open(), Path(file), edited=False)
    return Answer()


def finish_message(file: str) -> Answer:
    from wfm.events import commit_trailer

    commit_trailer.add(Bank.open(), Path(file), edited=True)
    return Answer()


def name_stale_notes() -> Answer:
    from wfm.events.cited_paths import cache_cited_paths
    from wfm.memory.staleness.stale import made_stale_by

    cache_cited_paths(Bank.open())
    by_note: dict[str, list[str]] = {}
    for stale in made_stale_by(Bank.open(), "HEAD"):
        by_note.setdefault(stale.path, []).append(stale.describe())
    named = [f"{note} ({reasons[0]})" for note, reasons in by_note.items()][:_NAMED_NOTES]
    if unnamed := len(by_note) - len(named):
        named.append(f"and {unnamed} more that `wfm doctor` lists")
    return Answer([f"this commit made stale: {', '.join(named)}"] if named else [])


def name_open_task(*_: str) -> Answer:
    from wfm.memory.task_log import open_task
    from wfm.runs import index

    bank = Bank.open()
    if not bank.checkout.branch:
        return Answer()
    runs = index.open_runs_on_branch(bank.checkout)[:_NAMED_NOTES]
    lines = [f"open run: {run.describe()}; `wfm {run.next_command}`" for run in runs]
    if (task := open_task(bank)) and not (lines and task.fact("run")):
        step = f"; next: {task.next_step}" if task.next_step else ""
        lines.append(f"open task: {task.title}{step}")
    return Answer(lines)


def merge(ancestor: str, ours: str, theirs: str) -> bool:
    """Leave the result in `ours`, and say whether it is free of conflicts."""
    from wfm import paths
    from wfm.memory import summaries

    sides = [Path(side).read_bytes() for side in (ancestor, ours, theirs)]
    if all(map(paths.is_summary, sides[1:])):
        return True  # Either will do, until it is next rewritten.
    merged, clean = summaries.merge(*sides)
    write_disposable(Path(ours), merged)
    return clean


BY_EVENT: dict[str, Callable[..., Answer]] = {
    "pre-commit": check_staged,
    "prepare-commit-msg": prepare_message,
    "commit-msg": finish_message,
    "post-commit": name_stale_notes,
    "post-checkout": name_open_task,
    "post-merge": name_open_task,
}
