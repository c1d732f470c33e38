"""`wfm session` and `wfm focus`."""

from typing import Any

import click

import wfm
from wfm.cli.help import Group, examples
from wfm.cli.options import json_option, repeated
from wfm.cli.output import report

next_option = repeated("--next", "next_steps", metavar="STEP", help="What to do next.")


@click.group("session", cls=Group, epilog=examples("wfm session start"))
def session() -> None:
    """Begin with a briefing, and end with a record."""


@session.command("start", epilog=examples("wfm session start --budget 4000"))
@click.option(
    "--budget", type=int, default=9000, metavar="BYTES", help="The briefing's limit. Default: 9000."
)
@json_option
def start(budget: int, as_json: bool) -> None:
    """Repair the memory bank if need be, and print the briefing."""
    briefing = wfm.session_start(budget=budget)
    report(briefing, as_json, [briefing.context.removesuffix("\n")])


@session.command("end", epilog=examples('wfm session end "Tokens expire" --next "Refresh them"'))
@click.argument("summary", default="")
@next_option
@click.option("--focus", default="", metavar="TEXT", help="What the work is now about.")
@json_option
def end(as_json: bool, **options: Any) -> None:
    """Record what was done, and what comes next.

    Work done with no task open gets a task log, from git. If nothing was done, nothing is written.
    """
    ended = wfm.session_end(**options)
    logged = [f"Logged the work in {ended.task_log}"] if ended.task_log else []
    report(
        ended, as_json, [*logged, f"Recorded {ended.path}" if ended.path else "Nothing to record."]
    )


@click.command("focus", epilog=examples('wfm focus "Token expiry" --next "Write the test"'))
@click.argument("text")
@next_option
@json_option
def focus(text: str, next_steps: tuple[str, ...], as_json: bool) -> None:
    """Say what this branch is about, in a file of its own."""
    recorded = wfm.set_focus(text, next_steps=next_steps)
    report(recorded, as_json, [f"Recorded {recorded.path}"])
