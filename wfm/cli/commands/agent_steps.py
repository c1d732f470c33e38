"""The commands that an agent uses in a run: start, next, submit, ask, checkpoint, resume."""

from collections.abc import Callable
from typing import Any

import click

import wfm
from wfm.cli.help import examples
from wfm.cli.options import (
    autonomy_option,
    flag,
    json_option,
    limit_options,
    model_option,
    phase_option,
    run_option,
    set_option,
    text_or_stdin,
)
from wfm.cli.output import is_interactive, is_stdout_open
from wfm.cli.run_output import continue_and_print, print_position, print_progress


@click.command("start", epilog=examples('wfm start tdd "Let tokens expire after an hour"'))
@click.argument("workflow")
@click.argument("request")
@set_option
@autonomy_option
@json_option
def start(request: str, as_json: bool, **options: Any) -> int:
    """Start a run of a workflow, and print its first prompt. REQUEST may be - for stdin."""
    return print_position(
        wfm.start(request=text_or_stdin(request), progress=print_progress, **options), as_json
    )


@click.command("next", epilog=examples("wfm next"))
@run_option
@phase_option
@json_option
def next_(as_json: bool, **options: Any) -> int:
    """Print the prompt of the open phase, or what the run is waiting for."""
    return print_position(_as_job(wfm.next_step, **options), as_json)


@click.command(
    "submit",
    epilog=examples(
        'wfm submit "The new test fails, as it should"', "wfm submit --output findings.json"
    ),
)
@click.argument("answer", default="")
@click.option("--output", metavar="FILE", help="Take the answer from this file, or - for stdin.")
@click.option(
    "--tokens", type=click.IntRange(min=0), metavar="N", help="The tokens that the phase used."
)
@run_option
@phase_option
@json_option
def submit(answer: str, output: str | None, as_json: bool, **options: Any) -> int:
    """Submit the open phase. wfm checks its gates, then prints the next prompt or a refusal."""
    if answer and output:
        raise click.UsageError("give ANSWER or --output, not both")
    if output == "-":
        answer, output = output, None
    position = _as_job(wfm.submit, text_or_stdin(answer), output=output, **options)
    return (
        continue_and_print(position, as_json)
        if position.status != "running"
        else print_position(position, as_json)
    )


@click.command("ask", epilog=examples('wfm ask "How long should a token last?"'))
@click.argument("question")
@run_option
@json_option
def ask(question: str, run: str | None, as_json: bool) -> int:
    """Ask the user a question. The run waits for `wfm answer`."""
    return print_position(wfm.ask(question, run=run), as_json)


@click.command("checkpoint", epilog=examples("wfm checkpoint && wfm save"))
@run_option
@json_option
def checkpoint(run: str | None, as_json: bool) -> int:
    """Pause a run, to continue it in a fresh context or another clone."""
    return print_position(wfm.checkpoint(run=run), as_json)


@click.command(
    "resume", epilog=examples("wfm resume", "wfm resume --run 2026-03-14_3fa9c1d2 --agent codex")
)
@flag("-y", "--yes", help="Accept the commands of a run that was started elsewhere.")
@click.option(
    "--agent",
    metavar="AGENT",
    help="Continue headless with this agent, or `self` to do the work yourself.",
)
@model_option
@limit_options
@click.option(
    "--web/--no-web", default=None, help="Allow the web in research phases. Default: as before."
)
@autonomy_option
@run_option
@json_option
def resume(yes: bool, as_json: bool, **options: Any) -> int:
    """Continue a paused or interrupted run, here or in another clone."""
    position = wfm.resume(yes=yes, progress=print_progress, **options)
    if position.commands and is_interactive() and not as_json:
        position.choices = []
        print_position(position, as_json)
        if not click.confirm("Resume it?", err=True):
            return position.exit_code
        position = wfm.resume(yes=True, progress=print_progress, **options)
    return print_position(position, as_json)


def _as_job(command: Callable[..., "wfm.Position"], *args: Any, **options: Any) -> "wfm.Position":
    from wfm.engine.submit import as_job
    from wfm.jobs import Caller

    return as_job(command, Caller(print_progress, is_stdout_open), *args, **options)
