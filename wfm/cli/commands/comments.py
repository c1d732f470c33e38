"""`wfm comments`, which runs the commands in issue comments."""

import dataclasses
from typing import Any

import click

from wfm.cli.help import examples
from wfm.cli.options import flag, json_option, model_option
from wfm.cli.output import print_json, safe, say, styled
from wfm.cli.run_output import print_progress

_COLOURS = {"obeyed": "green", "refused": "yellow", "failed": "red"}
_COMMANDS = """\b
On an issue, people with write access can write:
  /wfm run [LEVEL]    /wfm status         /wfm cancel [WHY]
  /wfm approve        /wfm reject WHY     /wfm answer TEXT
  /wfm retry [PHASE]  /wfm skip [WHY]     /wfm resume
"""


@click.command(
    "comments",
    epilog=examples("wfm comments --dry-run", "wfm comments 42 --agent claude", after=_COMMANDS),
)
@click.argument("issues", metavar="[ISSUE]...", nargs=-1, type=click.IntRange(1, 10**9))
@click.option("--agent", metavar="AGENT", help="The agent for new runs. Default: from settings.")
@model_option
@click.option(
    "--days", type=float, default=7, metavar="N", help="Ignore older comments. Default: 7."
)
@flag("--own-account", help="Also accept commands from the token's own account.")
@flag("--dry-run", help="List the pending commands, and run none.")
@json_option
def comments(as_json: bool, **options: Any) -> int:
    """Run and answer the commands in issue comments, which start and control faber runs."""
    from wfm.extras.issue_comments.answer import answer_comments

    report = answer_comments(progress=print_progress, **options)
    if as_json:
        print_json(dataclasses.asdict(report) | {"exit_code": report.exit_code})
        return report.exit_code
    for each in report.comments:
        where = f" at {each.phase}" if each.phase else ""
        result = f"run {each.run} is {each.status}{where}" if each.run else each.reason
        what = safe(f"#{each.issue} {each.command}, from {each.author}")
        outcome = styled(each.outcome, _COLOURS.get(each.outcome))
        say(f"{what}: {outcome}" + (safe(f"; {result}") if result else ""))
    if not report.comments:
        say("No commands are pending.")
    return report.exit_code
