"""The memory commands: session, focus, task, error, remember, recall, save and memory."""

import dataclasses
import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import wfm
from wfm.cli.help import Group, examples
from wfm.cli.options import flag, json_option, repeated, text_option, text_or_stdin
from wfm.cli.output import (
    how_to_merge,
    memory_lines,
    print_json,
    print_patch,
    print_result,
    safe,
    say,
    warn,
)
from wfm.memory.score import MAXIMUM, PASS_MARK, PENALTIES, REWARDS
from wfm.text import count

if TYPE_CHECKING:
    from wfm.memory.errors import RecordedError
    from wfm.memory.remember import Remembered
    from wfm.memory.seal import Sealed
    from wfm.memory.tasks import StartedTask
    from wfm.memory.tidy import Tidied
    from wfm.memory.verify import Health


_next_option = repeated("--next", "next_steps", metavar="STEP", help="What to do next.")


def _format_points(points: dict[str, int]) -> str:
    return ", ".join(f"{name} {value:+}" for name, value in points.items())


@click.group("session", cls=Group, epilog=examples("wfm session start"))
def session() -> None:
    """Start a session with a briefing, or end it with a record."""


@session.command("start", epilog=examples("wfm session start --budget 4000"))
@click.option(
    "--budget", type=int, default=9000, metavar="BYTES", help="The maximum size. Default: 9000."
)
@click.option("--agent", metavar="NAME", help="Leave out what this agent loads by itself.")
@json_option
def session_start(budget: int, agent: str | None, as_json: bool) -> None:
    """Repair the memory bank if necessary, and print the briefing."""
    briefing = wfm.session_start(budget=budget, agent=agent)
    print_result(briefing, as_json, [briefing.context.removesuffix("\n")])


@session.command("end", epilog=examples('wfm session end "Tokens expire" --next "Refresh them"'))
@click.argument("summary", default="")
@_next_option
@click.option("--focus", default="", metavar="TEXT", help="What the work is now about.")
@json_option
def session_end(as_json: bool, **options: Any) -> None:
    """Record what was done, and what comes next.

    Work done with no task open gets a task log, from git.
    """
    ended = wfm.session_end(**options)
    logged = [f"Logged the work in {ended.task_log}"] if ended.task_log else []
    print_result(
        ended, as_json, [*logged, f"Recorded {ended.path}" if ended.path else "Nothing to record."]
    )


@click.command("focus", epilog=examples('wfm focus "Token expiry" --next "Write the test"'))
@click.argument("text")
@_next_option
@json_option
def focus(text: str, next_steps: tuple[str, ...], as_json: bool) -> None:
    """Record what this branch is about."""
    recorded = wfm.set_focus(text, next_steps=next_steps)
    print_result(recorded, as_json, [f"Recorded {recorded.path}"])


@click.command("steps", epilog=examples("wfm steps", 'wfm steps --close "rotate the keys"'))
@repeated("--close", "close", metavar="STEP", help="Its id, or words that only it contains.")
@json_option
def steps(close: tuple[str, ...], as_json: bool) -> None:
    """List the open next steps, or close some.

    A step that was given with --next stays open, across merges, until it is closed.
    """
    found = wfm.next_steps(close=close)
    listed = [f"{step.id}  {step.text}" for step in found.open] or ["No next step is open."]
    print_result(found, as_json, [*(f"Closed: {step.text}" for step in found.closed), *listed])


@click.group("task", cls=Group, epilog=examples('wfm task start "Expire tokens"'))
def task() -> None:
    """Keep a log of one piece of work."""


@task.command("start", epilog=examples('wfm task start "Expire tokens" --step "Write the test"'))
@click.argument("title")
@text_option("--goal", help="What it is to achieve. Default: the title.")
@repeated("--criterion", "criteria", metavar="TEXT", help="What must hold when it is done.")
@repeated("--step", "plan", metavar="TEXT", help="A step of the plan.")
@json_option
def task_start(as_json: bool, **options: Any) -> None:
    """Open a task log, and show related memories."""
    started = wfm.task_start(**options)
    print_result(started, as_json, _started_lines("Opened", started))


@task.command("resume", epilog=examples("wfm task resume"))
@click.argument("id", required=False)
@json_option
def task_resume(id: str | None, as_json: bool) -> None:
    """Continue an open task on this branch."""
    resumed = wfm.task_resume(id)
    print_result(resumed, as_json, _started_lines("Resumed", resumed))


@task.command(
    "done",
    epilog=examples(
        'wfm task done "Tokens expire after an hour" --reward minimal',
        after=f"Rewards: {_format_points(REWARDS)}.\n\nPenalties: {_format_points(PENALTIES)}.",
    ),
)
@click.argument("summary", default="")
@_next_option
@repeated("--closes", "closes", metavar="STEP", help="An open next step that this task has done.")
@repeated("--reward", "rewards", metavar="NAME", help="A reward that was earned.")
@repeated("--penalty", "penalties", metavar="NAME", help="A penalty that was incurred.")
@text_option("--challenges", help="What made the work difficult.")
@text_option("--decisions", help="What was decided.")
@text_option("--strengths", help="What went well.")
@text_option("--improvements", help="What could be better.")
@click.option("--task", metavar="ID", help="Which task, if several are open.")
@json_option
def task_done(as_json: bool, **options: Any) -> int:
    """Close the task log. Its files and commits come from git.

    If you name rewards or penalties, the task is scored out of 23. Under 18, or with a penalty of
    5 or more, it fails, and comes first in the next briefing. A passing score is refused if a
    check has failed on the files as they are now.
    """
    ended = wfm.task_done(**options)
    score = "not scored" if ended.score is None else f"{ended.score}/{MAXIMUM}"
    lines = [
        f"Closed {ended.path}",
        ", ".join([count(len(ended.files), "file"), count(len(ended.commits), "commit"), score]),
    ]
    if ended.status == "failed":
        lines.append(f"The task failed: it needs {PASS_MARK} points and no penalty of 5 or more.")
    print_result(ended, as_json, lines)
    return int(ended.status == "failed")


@click.command(
    "error", epilog=examples("pytest 2>&1 | wfm error -", 'wfm error --resolved "Start Redis"')
)
@click.argument("text", default="")
@text_option("--resolved", help="What fixed it. Without TEXT, applies to the latest error.")
@json_option
def error(text: str, resolved: str, as_json: bool) -> None:
    """Record an error, and show similar ones with their resolutions.

    TEXT may be - for stdin. At the third attempt wfm says to stop and ask a person.
    """
    recorded = wfm.record_error(text_or_stdin(text), resolved=resolved)
    print_result(recorded, as_json, _error_lines(recorded))


@click.command(
    "remember",
    epilog=examples(
        "wfm remember 'Tokens are checked in `src/auth.py`, never in the views'",
        'wfm remember "Use SQLite" --context "One writer" --alternatives Postgres',
    ),
)
@click.argument("text")
@text_option("--title", help="Default: the first line.")
@flag("--decision", help="Store it as a decision. The next four options imply this.")
@text_option("--context", help="The problem that it solves.")
@text_option("--alternatives", help="What else was considered.")
@text_option("--consequences", help="The trade-offs that were accepted.")
@text_option("--status", help="Default: accepted.")
@click.option("--supersedes", metavar="NOTE", help="The path or id of the note that it replaces.")
@json_option
def remember(text: str, as_json: bool, **options: Any) -> None:
    """Store a note or a decision, and show similar ones.

    TEXT may be - for stdin. A duplicate is not stored.
    """
    note = wfm.remember(text_or_stdin(text), **options)
    print_result(note, as_json, _remembered_lines(note))


@click.command("recall", epilog=examples("wfm recall token expiry --limit 3"))
@click.argument("query", nargs=-1)
@click.option("--limit", type=int, default=5, metavar="N", help="Default: 5.")
@flag("--download-model", help="Fetch MiniLM for the embeddings extra.")
@json_option
def recall(query: tuple[str, ...], limit: int, download_model: bool, as_json: bool) -> None:
    """Search the memory bank."""
    if download_model:
        download = pkgutil.resolve_name("wfm.extras.embeddings.download:download_model")

        say(f"The model is in {safe(str(download()))}", err=True)
    found = wfm.recall(" ".join(query), limit=limit) if query or not download_model else []
    if as_json:
        print_json({"results": [dataclasses.asdict(memory) for memory in found]})
    elif query:
        say(safe("\n".join(memory_lines(found))) or "Nothing in the memory bank matches.")


@click.command("save", epilog=examples('wfm save -m "Record the audit"'))
@click.option(
    "-m", "--message", default="chore(wfm): save memory", metavar="TEXT", help="The commit message."
)
@json_option
def save(message: str, as_json: bool) -> None:
    """Commit wfm's unsaved files, and nothing else."""
    saved = wfm.save(message=message)
    outcome = f"Saved {count(len(saved.files), 'file')} in {(saved.commit or '')[:8]}"
    print_result(saved, as_json, [outcome if saved.commit else "Nothing to save."])
    warn(*saved.warnings)


@click.group("memory", cls=Group, epilog=examples("wfm memory verify"))
def memory() -> None:
    """Verify, seal, restore and tidy the memory bank's files."""


@memory.command("verify", epilog=examples("wfm memory verify"))
@json_option
def verify(as_json: bool) -> int:
    """List the files that are missing, empty, conflicted, or changed without a commit or seal."""
    health = wfm.verify_memory()
    advice = (
        "`wfm session start` repairs what it can."
        if health.problems
        else "The memory bank is in order."
    )
    return _report_health(health, as_json, advice)


@memory.command("seal", epilog=examples("wfm memory seal && wfm save"))
@flag("--pr", help="Seal on a separate branch, and open or update a pull request.")
@json_option
def seal(pr: bool, as_json: bool) -> int:
    """Accept every edit and removal, and rewrite the index and the summaries.

    Run it on the default branch: anywhere else it may cause merge conflicts.
    """
    from wfm.git.repo import Repo
    from wfm.learning.summaries import rewrite

    if pr:
        from wfm.memory.seal import propose_seal

        sealed = propose_seal(also=rewrite)
        print_result(sealed, as_json, _seal_lines(sealed))
        return int(bool(sealed.problems))
    health = wfm.seal_memory()
    rewrite(Repo.discover())
    return _report_health(
        health,
        as_json,
        f"Sealed {health.path}" + (", except for those files." if health.problems else ""),
    )


@memory.command("restore", epilog=examples("wfm memory restore .cline/core/progress.md"))
@click.argument("path")
@json_option
def restore(path: str, as_json: bool) -> None:
    """Restore a file's newest undamaged version from git, and back up the current one."""
    health = wfm.restore_memory(path)
    kept = [f"The previous content is in {health.backup}"] if health.backup else []
    print_result(health, as_json, [f"Restored {health.path}", *kept])


@memory.command(
    "tidy",
    epilog=examples("wfm memory tidy | git apply --index && wfm save", "wfm memory tidy --pr"),
)
@click.option(
    "--older-than", type=int, default=90, metavar="DAYS", help="The age of an old log. Default: 90."
)
@flag("--pr", help="Put it on a separate branch, and open or update a pull request.")
@json_option
def tidy(as_json: bool, **options: Any) -> None:
    """Print a patch that moves duplicate notes and old logs to the archive.

    It reads the default branch, and changes nothing in your checkout. Recall still finds what is
    archived.
    """
    tidied = wfm.tidy_memory(**options)
    if as_json or options["pr"]:
        print_result(tidied, as_json, _tidy_lines(tidied))
    else:
        if tidied.patch:
            print_patch(tidied.patch)
        say(safe("\n".join(_tidy_lines(tidied))), err=True)
    warn(*tidied.warnings)


def _remembered_lines(note: "Remembered") -> Iterator[str]:
    yield f"Already remembered in {note.path}" if note.duplicate else f"Remembered in {note.path}"
    for similar in note.similar:
        yield f"Similar: {similar.excerpt} ({similar.path})"
        if similar.supersede:
            yield f"  If this decision replaces that one: {similar.supersede}"


def _tidy_lines(tidied: "Tidied") -> Iterator[str]:
    yield from tidied.describe() or [f"The memory bank of {tidied.base} has nothing to tidy."]
    if tidied.pull_request:
        yield tidied.pull_request.describe()
    elif tidied.branch:
        yield how_to_merge(tidied.branch)
    elif tidied.patch:
        yield f"Next, on {tidied.base}: `wfm memory tidy | git apply --index && wfm save`."


def _started_lines(verb: str, started: "StartedTask") -> Iterator[str]:
    yield f"{verb} {started.path}"
    yield (
        f"Next step: {started.next_step}"
        if started.next_step
        else "Write its success criteria and plan there."
    )
    yield from (f"Also open on this branch: {path}" for path in started.also_open)
    if started.related:
        yield "\nRelated memories:"
        yield from memory_lines(started.related)


def _error_lines(recorded: "RecordedError") -> Iterator[str]:
    yield f"Recorded {recorded.path}" + (
        f" (attempt {recorded.attempts})" if recorded.attempts else ""
    )
    for similar in recorded.similar if recorded.attempts else ():
        yield f"Seen before: {similar.title} ({similar.path})"
        if similar.resolution:
            yield f"  resolved by: {similar.resolution}"
    if recorded.note:
        yield f"This fix has worked twice, and is now a note: {recorded.note}"
    if recorded.escalate:
        yield "Escalate: stop retrying, and tell the user what you have tried."


def _report_health(health: "Health", as_json: bool, last_line: str) -> int:
    print_result(health, as_json, [*(problem.describe() for problem in health.problems), last_line])
    return int(bool(health.problems))


def _seal_lines(sealed: "Sealed") -> Iterator[str]:
    yield from (problem.describe() for problem in sealed.problems)
    yield from (f"warning: {warning}" for warning in sealed.warnings)
    if sealed.branch:
        yield f"Refreshed {count(len(sealed.files), 'file')} of {sealed.base} on {sealed.branch}."
    else:
        yield f"The summaries of {sealed.base} are up to date."
    if sealed.pull_request:
        yield sealed.pull_request.describe()
    elif sealed.branch:
        yield "There is no forge, so merge that branch yourself."
