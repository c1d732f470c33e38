"""`wfm dashboard`."""

import click

from wfm.cli.help import examples
from wfm.cli.options import json_option
from wfm.cli.output import print_result, warn
from wfm.text import count


@click.command("dashboard", epilog=examples("wfm dashboard --out dashboard.html"))
@click.option(
    "--out", metavar="FILE", help="A new file, or an earlier dashboard. Default: in your cache."
)
@json_option
def dashboard(out: str | None, as_json: bool) -> None:
    """Write one HTML page of the runs, findings, memory, patterns and proposals.

    The page needs no network and no server. Nothing in the repository changes, unless --out says
    so, and no browser is started.
    """
    from wfm.dashboard import page

    done = page.write_dashboard(out=out)
    if done.warnings:
        first, more = done.warnings[0], len(done.warnings) - 1
        others = f"; the page has {count(more, 'more note')}" if more else ""
        warn(first + others)
    print_result(done, as_json, [f"Wrote {done.path}", f"Open {done.url}"])
