"""`wfm task` and `wfm error`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import wfm
from wfm.cli.help import Group, examples
from wfm.cli.options import json_option, repeated, text_option, text_or_stdin
from wfm.cli.output import memory_lines, report
from wfm.cli.session import next_option
from wfm.memory.score import MAXIMUM, PASS_MARK, PENALTIES, REWARDS
from wfm.text import count

if TYPE_CHECKING:
    from wfm.memory.errors import RecordedError
    from wfm.memory.tasks import StartedTask


def _table(points: dict[str, int]) -> str:
    return ", ".join(f"{name} {value:+}" for name, value in points.items())


@click.group("task", cls=Group, epilog=examples('wfm task start "Expire tokens"'))
def task() -> None:
    """Keep a log of one piece of work."""


@task.command("start", epilog=examples('wfm task start "Expire tokens" --step "Write the test"'))
@click.argument("title")
@text_option("--goal", help="What it is to achieve. Default: the title.")
@repeated("--criterion", "criteria", metavar="TEXT", help="What must hold when it is done.")
@repeated("--step", "plan", metavar="TEXT", help="A step of the plan.")
@json_option
def start(as_json: bool, **options: Any) -> None:
    """Open a task log, and show related memories."""
    started = wfm.task_start(**options)
    report(started, as_json, _started_lines("Opened", started))


@task.command("resume", epilog=examples("wfm task resume"))
@click.argument("id", required=False)
@json_option
def resume(id: str | None, as_json: bool) -> None:
    """Make an open task this branch's."""
    resumed = wfm.task_resume(id)
    report(resumed, as_json, _started_lines("Resumed", resumed))


@task.command(
    "done",
    epilog=examples(
        'wfm task done "Tokens expire after an hour" --reward minimal',
        after=f"Rewards: {_table(REWARDS)}.\n\nPenalties: {_table(PENALTIES)}.",
    ),
)
@click.argument("summary", default="")
@next_option
@repeated("--reward", "rewards", metavar="NAME", help="A reward that the work has earned.")
@repeated("--penalty", "penalties", metavar="NAME", help="A penalty that it has incurred.")
@text_option("--challenges", help="What was in the way.")
@text_option("--decisions", help="What was decided.")
@text_option("--strengths", help="What went well.")
@text_option("--improvements", help="What could be better.")
@click.option("--task", metavar="ID", help="Which task, if several are open.")
@json_option
def done(as_json: bool, **options: Any) -> int:
    """Close the task log. Its files and commits come from git.

    If you name rewards or penalties, the task is scored out of 23. Under 18, or with a penalty of
    5 or more, it fails, and leads the next briefing.
    """
    ended = wfm.task_done(**options)
    score = "not scored" if ended.score is None else f"{ended.score}/{MAXIMUM}"
    lines = [
        f"Closed {ended.path}",
        ", ".join([count(len(ended.files), "file"), count(len(ended.commits), "commit"), score]),
    ]
    if ended.status == "failed":
        lines.append(f"The task failed: it needs {PASS_MARK} points and no penalty of 5 or more.")
    report(ended, as_json, lines)
    return int(ended.status == "failed")


@click.command(
    "error", epilog=examples("pytest 2>&1 | wfm error -", 'wfm error --resolved "Start Redis"')
)
@click.argument("text", default="")
@text_option("--resolved", help="What cured it. Without TEXT, it is about the latest error.")
@json_option
def error(text: str, resolved: str, as_json: bool) -> None:
    """Record a failure, and show like ones with what resolved them.

    TEXT may be - for stdin. At the third attempt wfm says to stop and ask a person.
    """
    recorded = wfm.record_error(text_or_stdin(text), resolved=resolved)
    report(recorded, as_json, _error_lines(recorded))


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
    for like in recorded.similar if recorded.attempts else ():
        yield f"Seen before: {like.title} ({like.path})"
        if like.resolution:
            yield f"  resolved by: {like.resolution}"
    if recorded.escalate:
        yield "Escalate: stop retrying, and tell the user what you have tried."
