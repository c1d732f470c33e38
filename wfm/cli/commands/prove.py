"""`wfm prove`."""

from typing import Any

import click

from wfm.cli.help import examples
from wfm.cli.options import cluster_option, flag, json_option, scratch_options, verify_option
from wfm.cli.output import print_json


@click.command(
    "prove",
    epilog=examples(
        "wfm prove",
        "wfm prove --require pinned",
        'wfm prove --base HEAD~1 --verify "make test"',
        "wfm prove --pr --sarif proof.sarif",
    ),
)
@click.option(
    "--base", metavar="REV", help="What the change began from. Default: the default branch."
)
@verify_option
@click.option(
    "--require",
    type=click.Choice(["executed", "pinned"], case_sensitive=False),
    default="executed",
    metavar="LEVEL",
    help="The evidence that changed code needs: executed (the default) or pinned.",
)
@click.option(
    "--budget",
    type=float,
    metavar="SECONDS",
    help="The time for undoing and mutants. Default: about one run of the tests, and at least 30.",
)
@click.option("--jobs", type=int, metavar="N", help="How many checks run at once. Default: 1.")
@cluster_option
@flag("--pr", help="Keep the result in one comment on the pull request, and compare with its base.")
@click.option("--sarif", metavar="FILE", help="Also write SARIF, for code scanning. - is stdout.")
@click.option("--html", metavar="FILE", help="Also write a page with the evidence on the diff.")
@scratch_options
@json_option
def prove(as_json: bool, sarif: str | None, html: str | None, **options: Any) -> int:
    """Show which parts of your change the tests hold.

    The change is everything since the merge base with the default branch, with uncommitted and
    untracked work. The exit code is 0 if the tests pass, none is weakened and no changed code is
    untested. Nothing is written to the repository.
    """
    from wfm.cli.output import Progress, is_stdout_open
    from wfm.cli.prove_output import check_html_target, print_proof, print_sarif, write_html
    from wfm.jobs import Caller
    from wfm.proof.job import prove_as_job

    if (is_piped := sarif == "-") and as_json:
        raise click.UsageError("--json and `--sarif -` would both print to stdout")
    if html is not None:
        check_html_target(html, sarif)
    with Progress() as progress:
        caller = Caller(progress, is_stdout_open)
        proof = prove_as_job(caller, sarif=None if is_piped else sarif, **options)
    if html is not None:
        write_html(proof, html)
    if as_json:
        print_json(proof.model_dump())
    else:
        print_proof(proof, err=is_piped)
    if is_piped:
        print_sarif(proof)
    return proof.exit_code
