"""What wfm does at each git event. Each handler imports only what it needs, as git is waiting."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wfm.files import partial_file, write_disposable
from wfm.memory.bank import Bank

_MAX_LISTED = 3


@dataclass(frozen=True)
class HookResult:
    lines: Sequence[str] = ()
    refused: bool = False


def check_staged() -> HookResult:
    from wfm.maintenance.check import check

    # `pre-commit run --from-ref`, which CI uses, stages nothing.
    base = os.environ.get("PRE_COMMIT_FROM_REF") or None
    found = [violation.describe() for violation in check(Bank.open(), staged=True, base=base)]
    if not found:
        return HookResult()
    advice = "fix this and stage it, or skip the check once with `git commit --no-verify`"
    return HookResult([*found, advice], refused=True)


def prepare_message(file: str, source: str = "", _commit: str = "") -> HookResult:
    from wfm.events import commit_trailer

    if source == "template":
        commit_trailer.remember_template(Bank.open(), Path(file))
    elif source:
        commit_trailer.add_trailers(Bank.open(), Path(file), edited=False)
    return HookResult()


def finish_message(file: str) -> HookResult:
    from wfm.events import commit_trailer

    commit_trailer.add_trailers(Bank.open(), Path(file), edited=True)
    return HookResult()


def report_stale_notes() -> HookResult:
    from wfm.memory.staleness.stale import made_stale_by

    _cache_cited_paths(Bank.open())
    by_note: dict[str, list[str]] = {}
    for stale in made_stale_by(Bank.open(), "HEAD"):
        by_note.setdefault(stale.path, []).append(stale.describe())
    named = [f"{note} ({reasons[0]})" for note, reasons in by_note.items()][:_MAX_LISTED]
    if unnamed := len(by_note) - len(named):
        named.append(f"and {unnamed} more that `wfm doctor` lists")
    return HookResult([f"this commit made stale: {', '.join(named)}"] if named else [])


def report_open_work(*_: str) -> HookResult:
    from wfm.memory.task_log import open_task
    from wfm.runs import index

    bank = Bank.open()
    if not bank.checkout.branch:
        return HookResult()
    runs = index.open_runs_on_branch(bank.checkout)[:_MAX_LISTED]
    lines = [f"open run: {run.describe()}; `wfm {run.next_command}`" for run in runs]
    if (task := open_task(bank)) and not (lines and task.fact("run")):
        step = f"; next: {task.next_step}" if task.next_step else ""
        lines.append(f"open task: {task.title}{step}")
    return HookResult(lines)


def merge(ancestor: str, ours: str, theirs: str) -> bool:
    """The merge driver. Leaves the result in `ours`, and returns whether it has no conflicts."""
    from wfm import paths
    from wfm.memory import summaries

    sides = [Path(side).read_bytes() for side in (ancestor, ours, theirs)]
    if all(map(paths.is_summary, sides[1:])):
        return True  # Keep our side: a summary is derived, and is rewritten later.
    merged, clean = summaries.merge(*sides)
    write_disposable(Path(ours), merged)
    return clean


def _cache_cited_paths(bank: Bank) -> None:
    """Write the list with which the hook's shell decides whether a commit concerns any note.

    The list is shell code, because `read` takes a system call for each byte. The shell trusts it
    only while nothing in the bank is newer. `bank` must not have read any file yet.
    """
    from wfm.memory.staleness.stale import cited_paths

    file = bank.checkout.git_dir / "wfm/cited"
    file.parent.mkdir(exist_ok=True)
    with partial_file(file.parent) as partial:
        # Dated before the notes are read, by the file system's own clock, so that an edit made
        # meanwhile, or within the same tick, counts as newer.
        before = partial.stat().st_mtime_ns - 1
        paths = "".join(f"\n{path}\n" for path in cited_paths(bank))
        folders = [folder for folder in bank.directories if (bank.root / folder).is_dir()]
        script = f"wfm_cited={shlex.quote(paths)}\nset -- {shlex.join(folders)}\n"
        partial.write_bytes(os.fsencode(script))
        os.utime(partial, ns=(before, before))
        partial.replace(file)


HANDLERS: dict[str, Callable[..., HookResult]] = {
    "pre-commit": check_staged,
    "prepare-commit-msg": prepare_message,
    "commit-msg": finish_message,
    "post-commit": report_stale_notes,
    "post-checkout": report_open_work,
    "post-merge": report_open_work,
}
