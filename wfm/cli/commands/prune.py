"""`wfm prune`."""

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
    help="Clear what ended this long ago. The default is 90.",
)
@flag("--dry-run", help="Say what would be cleared, and clear nothing.")
@json_option
def prune(older_than: int, dry_run: bool, as_json: bool) -> None:
    """Clear old runs, dead scratch trees and old caches.

    A digest of each run stays, so `wfm learn` finds what it found before. Open runs, uncommitted
    ones, branches and what `wfm revert` needs are left alone.
    """
    from wfm.maintenance import prune as pruning

    done = pruning.prune(older_than, dry_run=dry_run)
    if as_json:
        print_json(asdict(done) | {"dry_run": dry_run})
        return
    warn(*done.warnings)
    amounts = {
        "run": len(done.runs),
        "scratch tree": done.scratch_trees,
        "cache file": done.cache_files,
    }
    if cleared := ", ".join(count(number, noun) for noun, number in amounts.items() if number):
        say(f"{'Would clear' if dry_run else 'Cleared'} {cleared}.")
    else:
        say("Nothing to clear.")
    for reason, number in Counter(done.kept.values()).items():
        say(f"Kept {count(number, 'old run')}: {reason}.")
    if done.runs and not dry_run:
        say("`wfm save` commits this, with the digests. The whole records stay in git's history.")
