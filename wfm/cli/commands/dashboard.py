"""`wfm dashboard`. The page itself is built by `wfm.dashboard`."""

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

    The page works offline. No browser is opened.
    """
    from wfm.dashboard import page

    result = page.write_dashboard(out=out)
    if result.warnings:
        first, more = result.warnings[0], len(result.warnings) - 1
        others = f"; the page has {count(more, 'more note')}" if more else ""
        warn(first + others)
    print_result(result, as_json, [f"Wrote {result.path}", f"Open {result.url}"])
