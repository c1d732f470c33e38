"""The commands with which an agent leads a run."""

import functools
from dataclasses import asdict
from typing import Any

import click

import wfm
from wfm.cli.help import examples
from wfm.cli.options import (
    autonomy_option,
    flag,
    json_option,
    limit_options,
    phase_option,
    run_option,
    set_option,
    text_or_stdin,
)
from wfm.cli.output import is_interactive, print_json, safe, say
from wfm.cli.run_output import go_on, progress, show, status_text
from wfm.text import one_line


@click.command("start", epilog=examples('wfm start tdd "Let tokens expire after an hour"'))
@click.argument("workflow")
@click.argument("request")
@set_option
@autonomy_option
@json_option
def start(request: str, as_json: bool, **options: Any) -> int:
    """Begin a run of a workflow, and print its first prompt. REQUEST may be - for stdin."""
    return show(wfm.start(request=text_or_stdin(request), progress=progress, **options), as_json)


@click.command("next", epilog=examples("wfm next"))
@run_option
@phase_option
@json_option
def next_(as_json: bool, **options: Any) -> int:
    """Print the prompt of the open phase, or what the run is waiting for."""
    return show(wfm.next_step(progress=progress, **options), as_json)


@click.command(
    "submit",
    epilog=examples(
        'wfm submit "The new test fails, as it should"', "wfm submit --output findings.json"
    ),
)
@click.argument("answer", default="")
@click.option("--output", metavar="FILE", help="Take the answer from this file, or - for stdin.")
@click.option("--tokens", type=click.IntRange(min=0), metavar="N", help="What it really took.")
@run_option
@phase_option
@json_option
def submit(answer: str, output: str | None, as_json: bool, **options: Any) -> int:
    """Hand the open phase in. wfm checks its gates, then prints the next prompt or a refusal."""
    if answer and output:
        raise click.UsageError("give ANSWER or --output, not both")
    if output == "-":
        answer, output = output, None
    done = wfm.submit(text_or_stdin(answer), output=output, progress=progress, **options)
    return go_on(done, as_json) if done.status != "running" else show(done, as_json)


@click.command("ask", epilog=examples('wfm ask "How long should a token last?"'))
@click.argument("question")
@run_option
@json_option
def ask(question: str, run: str | None, as_json: bool) -> int:
    """Put a question to the person. The run waits for `wfm answer`."""
    return show(wfm.ask(question, run=run), as_json)


@click.command("checkpoint", epilog=examples("wfm checkpoint && wfm save"))
@run_option
@json_option
def checkpoint(run: str | None, as_json: bool) -> int:
    """Pause a run, to go on in a fresh context or another clone."""
    return show(wfm.checkpoint(run=run), as_json)


@click.command(
    "resume", epilog=examples("wfm resume", "wfm resume --run 2026-03-14_3fa9c1d2 --agent codex")
)
@flag("-y", "--yes", help="Accept the commands of a run that comes from elsewhere.")
@click.option(
    "--agent", metavar="AGENT", help="Have wfm lead the run with this agent; self to lead it."
)
@click.option("--model", metavar="NAME", help="With this model.")
@limit_options
@autonomy_option
@run_option
@json_option
def resume(yes: bool, as_json: bool, **options: Any) -> int:
    """Go on after a checkpoint or a kill, here or in another clone."""
    now = wfm.resume(yes=yes, progress=progress, **options)
    if now.commands and is_interactive() and not as_json:
        now.choices = []
        show(now, as_json)
        if not click.confirm("Take it up?", err=True):
            return now.exit_code
        now = wfm.resume(yes=True, progress=progress, **options)
    return show(now, as_json)


@click.command("status", epilog=examples("wfm status"))
@run_option
@json_option
def status(run: str | None, as_json: bool) -> None:
    """Show where a run stands, and what is worth running next. It changes nothing."""
    from wfm.cli.status import overview

    say(overview(functools.partial(status_text, as_json=as_json), run=run, with_prompt=as_json))


@click.command("history", epilog=examples("wfm history --limit 10"))
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the latest.")
@json_option
def history(limit: int | None, as_json: bool) -> None:
    """List the runs of workflows, newest first."""
    runs = wfm.history(limit=limit)
    if as_json:
        print_json({"runs": list(map(asdict, runs))})
        return
    width = max((len(run.workflow) for run in runs), default=0)
    for run in runs:
        request = f"(part of {run.parent})" if run.parent else one_line(run.request, 50)
        say(safe(f"{run.run}  {run.workflow:{width}}  {run.status:9}  {request}"))
    if not runs:
        say("No run yet. `wfm workflows` lists what can be started.")
