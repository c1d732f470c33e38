"""`wfm revert`."""

from typing import Any

import click

import wfm
from wfm.cli.guide import examples
from wfm.cli.options import flag, json_option, verification_options
from wfm.cli.text import is_interactive, print_json


@click.command("revert", epilog=examples("wfm revert UP045-3fa9c1"))
@click.argument("finding")
@click.option("--run", metavar="RUN", help="The run that landed it. Default: the newest.")
@verification_options
@click.option("--branch", metavar="NAME", help="Put the commit on this new branch.")
@flag("-y", "--yes", help="Do not ask first at a terminal.")
@flag("--dry-run", help="Print the patch; check and commit nothing.")
@json_option
def revert(finding: str, yes: bool, as_json: bool, **options: Any) -> int:
    """Take one finding's fix out again, even from a grouped or squashed commit.

    The checks are those of the run that landed it, unless you name others. If HEAD has the fix,
    the commit goes on a new branch; otherwise it goes on the run's branch.
    """
    from wfm.cli.progress import Progress
    from wfm.cli.prompts import confirm_revert
    from wfm.cli.summary import print_revert

    if is_interactive() and not yes:
        options["confirm"] = confirm_revert
    with Progress() as progress:
        report = wfm.revert(finding, progress=progress, **options)
    if as_json:
        print_json(report.model_dump())
    else:
        print_revert(report)
    return report.exit_code
