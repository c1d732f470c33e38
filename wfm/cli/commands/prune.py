"""`wfm prune`: its options and its output."""

from collections import Counter
from dataclasses import asdict

import click

from wfm.cli.help import examples
from wfm.cli.options import flag, json_option
from wfm.cli.output import print_json, say, warn
from wfm.text import count


@click.command("prune", epilog=examples("wfm prune --older-than 30 --dry-run"))
@click.option(
    "--older-than",
    type=click.IntRange(0, 100_000),
    default=90,
    metavar="DAYS",
    help="The minimum age. Default: 90.",
)
@flag("--dry-run", help="Only report what would be deleted.")
@json_option
def prune(older_than: int, dry_run: bool, as_json: bool) -> None:
    """Delete old runs, abandoned scratch trees and old caches.

    A digest of each run stays, so `wfm learn` finds the same patterns. Open runs, uncommitted
    ones, branches and what `wfm revert` needs are kept.
    """
    from wfm.maintenance import prune as pruning

    result = pruning.prune(older_than, dry_run=dry_run)
    if as_json:
        print_json(asdict(result) | {"dry_run": dry_run})
        return
    warn(*result.warnings)
    amounts = {
        "run": len(result.runs),
        "scratch tree": result.scratch_trees,
        "cache file": result.cache_files,
    }
    if cleared := ", ".join(count(number, noun) for noun, number in amounts.items() if number):
        say(f"{'Would delete' if dry_run else 'Deleted'} {cleared}.")
    else:
        say("Nothing to delete.")
    for reason, number in Counter(result.kept.values()).items():
        say(f"Kept {count(number, 'old run')}: {reason}.")
    if result.runs and not dry_run:
        say("`wfm save` commits this, with the digests. The full records stay in git's history.")
