"""`wfm implement` and `wfm revert`."""

import gc
import sys
from typing import Any

import click

import wfm
from wfm.agents import driver_choices
from wfm.cli.help import examples
from wfm.cli.options import (
    cluster_option,
    flag,
    json_option,
    model_option,
    repeated,
    verification_options,
)
from wfm.cli.output import is_interactive, print_json


@click.command(
    "implement",
    epilog=examples(
        "wfm implement",
        'wfm implement --scan "ruff check --output-format json" --verify pytest',
        'wfm implement --fixer "pre-commit run --all-files"',
        "wfm implement audit.json results.sarif --severity high --group file",
        "npx eslint -f json . | wfm implement - --dry-run",
        "wfm implement --uncommitted --verify pytest",
        "wfm implement audit.json --agent claude",
        "wfm implement --review 12 --agent claude",
        'wfm implement --scan "ruff check --output-format json" --pr --yes',
    ),
)
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@repeated("--scan", metavar="CMD", help="A scanner that prints a report; run up to four times.")
@repeated("--fixer", metavar="CMD", help="A tool that rewrites files; run until nothing changes.")
@flag("--uncommitted", help="Take each hunk of your uncommitted work as a finding.")
@click.option(
    "--from-branch",
    metavar="NAME",
    help="The same for a branch or revision, since its merge base.",
)
@click.option(
    "--review",
    metavar="PR",
    help="Try a pull request's unresolved comments. PR is a number, an address or a JSON file.",
)
@flag("--no-reply", help="With --review, post nothing.")
@click.option("--found-at", metavar="REV", help="The commit that the reports were made from.")
@click.option(
    "--severity",
    type=click.Choice(["critical", "high", "medium", "low"], case_sensitive=False),
    default="low",
    metavar="LEVEL",
    help="The minimum severity: critical, high, medium or low.",
)
@repeated("--category", "categories", metavar="GLOB", help="Only this category or rule.")
@repeated("--path", "paths", metavar="PATTERN", help="Only this file, directory or glob.")
@repeated("--id", "ids", metavar="ID", help="Only this finding.")
@flag("--include-low", help="Also try LOW-confidence fixes.")
@flag("--include-untested", help="Put the fixes that no test runs on the same branch, marked.")
@click.option(
    "--agent",
    metavar="AGENT",
    help="Who writes missing fixes and retries failed ones: "
    f"{', '.join(driver_choices())}, or self for the calling agent.",
)
@model_option
@click.option(
    "--jobs",
    type=int,
    metavar="N",
    help="How many checks and agents run at once. Default: 1 check, 4 agents.",
)
@cluster_option
@verification_options
@repeated("--no-worse", metavar="CMD", help="A linter that must have no new warning.")
@flag("--verify-commits", help="Check every commit, not only the last.")
@click.option(
    "--group",
    type=click.Choice(["category", "file", "single", "finding"], case_sensitive=False),
    default="category",
    metavar="BY",
    help="One commit for each category (the default), file or finding, or a single one.",
)
@click.option("--branch", metavar="NAME", help="The branch to create. Default: wfm/RUN.")
@flag("--pr", help="Push the branch, by default wfm/fixes, and open or update its pull request.")
@flag("-y", "--yes", help="Accept the fix plan.")
@flag("--dry-run", help="Print the patch; check and commit nothing, and start no agent.")
@json_option
def implement(sources: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Commit the fixes that pass your checks to a new branch, and list those that do not.

    A SOURCE is a linter's report, SARIF, an audit, a diff, an analysis run's id, or - for stdin.
    Without one, wfm uses the project's linters and fixers.
    Fixes that no test runs are held back on a second branch. Your checkout is never touched.
    """
    from wfm.cli.implement_output import TerminalReviewer, print_report
    from wfm.cli.output import Progress

    has_findings = sources or any(
        options[name] for name in ("scan", "fixer", "uncommitted", "from_branch")
    )
    has_findings = has_findings or options["review"] is not None
    reports = _read_sources(sources, read_pipe=not has_findings)
    gc.set_threshold(1_000_000)  # Each finding is a few dozen objects that live until exit.
    with Progress() as progress:
        reviewer = TerminalReviewer(progress) if is_interactive() else None
        report = wfm.implement(
            *reports, reviewer=reviewer, progress=progress, announce=progress.announce, **options
        )
    if report.outcome == "accepted":
        return _start_fix_run(report, as_json)
    if as_json:
        print_json(report.model_dump())
    else:
        print_report(report)
    return report.exit_code


@click.command("revert", epilog=examples("wfm revert UP045-3fa9c1", "wfm revert SIM102 RET505"))
@click.argument("finding", nargs=-1, required=True)
@click.option("--run", metavar="RUN", help="The run that landed it. Default: the newest.")
@flag("--alone", help="Take no later fix along; name those that are in the way.")
@verification_options
@click.option("--branch", metavar="NAME", help="Put the commit on this new branch.")
@flag("-y", "--yes", help="Do not ask for confirmation.")
@flag("--dry-run", help="Print the patch; check and commit nothing.")
@json_option
def revert(finding: tuple[str, ...], yes: bool, as_json: bool, **options: Any) -> int:
    """Undo some fixes, even from a grouped or squashed commit.

    Each FINDING is an id or a whole rule. By default, the checks are those of the run that
    landed it. The commit goes on the run's branch, or on a new one if HEAD has the fix.
    """
    from wfm.cli.implement_output import confirm_revert, print_revert
    from wfm.cli.output import Progress

    if is_interactive() and not yes:
        options["confirm"] = confirm_revert
    with Progress() as progress:
        report = wfm.revert(finding, progress=progress, **options)
    if as_json:
        print_json(report.model_dump())
    else:
        print_revert(report)
    return report.exit_code


def _start_fix_run(report: "wfm.Report", as_json: bool) -> int:
    from wfm.cli import run_output
    from wfm.routing.run import write_fixes

    return run_output.print_position(
        write_fixes(report, progress=run_output.print_progress), as_json
    )


def _read_sources(sources: tuple[str, ...], *, read_pipe: bool) -> list["str | wfm.Source"]:
    if sys.stdin is None:
        return [source for source in sources if source != "-"]
    if read_pipe and not sys.stdin.isatty():
        piped = wfm.Source.from_stream("stdin", sys.stdin.buffer)
        return [piped] if piped.data else []
    return [
        wfm.Source.from_stream("stdin", sys.stdin.buffer) if source == "-" else source
        for source in dict.fromkeys(sources)
    ]
