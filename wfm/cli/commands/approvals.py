"""A person's decisions about a run: approve, reject, modify, answer, retry, skip and others."""

from typing import Any

import click

import wfm
from wfm.cli.help import examples
from wfm.cli.options import (
    json_option,
    phase_option,
    repeated,
    run_option,
    set_option,
    text_or_stdin,
    why_option,
)
from wfm.cli.run_output import continue_and_print, print_progress


@click.command("approve", epilog=examples("wfm approve"))
@run_option
@phase_option
@json_option
def approve(as_json: bool, **options: Any) -> int:
    """Approve the waiting phase, or continue a run that the monitor has stopped.

    If the code has changed since the phase's checks, they run again first.
    """
    return continue_and_print(wfm.approve(progress=print_progress, **options), as_json)


@click.command("reject", epilog=examples('wfm reject --why "The test never reaches the expiry"'))
@click.option("--why", metavar="TEXT", required=True, help="What is wrong with it.")
@run_option
@phase_option
@json_option
def reject(as_json: bool, **options: Any) -> int:
    """Send the waiting phase back to the agent."""
    return continue_and_print(wfm.reject(progress=print_progress, **options), as_json)


@click.command("modify", epilog=examples('wfm modify "Leave refresh tokens as they are"'))
@click.argument("text")
@repeated("--allow", metavar="PATH", help="Allow changes to this protected path.")
@repeated("--defer", metavar="GAP", help="Defer this gap.")
@run_option
@json_option
def modify(as_json: bool, **options: Any) -> int:
    """Change a run's scope. TEXT is added to every later prompt, and a waiting phase is redone."""
    return continue_and_print(wfm.modify(progress=print_progress, **options), as_json)


@click.command("answer", epilog=examples('wfm answer "One hour"'))
@click.argument("text")
@run_option
@json_option
def answer(text: str, run: str | None, as_json: bool) -> int:
    """Answer the question that a run is waiting on. TEXT may be - for stdin."""
    return continue_and_print(
        wfm.answer(text_or_stdin(text), run=run, progress=print_progress), as_json
    )


@click.command("retry", epilog=examples("wfm retry"))
@click.option("--phase", metavar="ID", help="Go back to this phase.")
@run_option
@json_option
def retry(as_json: bool, **options: Any) -> int:
    """Give a run more attempts, even after it has failed."""
    return continue_and_print(wfm.retry(progress=print_progress, **options), as_json)


@click.command("skip", epilog=examples('wfm skip --why "Nothing here needs a migration"'))
@why_option
@run_option
@phase_option
@json_option
def skip(as_json: bool, **options: Any) -> int:
    """Skip the open phase and its gates. The skip is recorded under your name."""
    return continue_and_print(wfm.skip(progress=print_progress, **options), as_json)


@click.command("switch", epilog=examples("wfm switch feature"))
@click.argument("workflow")
@set_option
@run_option
@json_option
def switch(as_json: bool, **options: Any) -> int:
    """Abort a run, and start another workflow on the same request."""
    return continue_and_print(wfm.switch(progress=print_progress, **options), as_json)


@click.command("abort", epilog=examples('wfm abort --why "Fixed upstream"'))
@why_option
@run_option
@json_option
def abort(as_json: bool, **options: Any) -> int:
    """End a run. Its work stays in your checkout."""
    return continue_and_print(wfm.abort(**options), as_json)
