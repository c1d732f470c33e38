"""What `wfm status` says: where a run stands, and what is worth running next.

To work that out takes pydantic, Jinja and every finished run, which is three times what all the
rest of the command takes. So it is kept, and this module imports none of them until it must.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import wfm
from wfm import user_dirs
from wfm.cache import OutputCache, Signatures, signatures, tree_signatures
from wfm.cli.help import examples
from wfm.cli.options import json_option, run_option
from wfm.cli.output import print_json, safe, say
from wfm.cli.run_output import render_status
from wfm.git.repo import Repo
from wfm.paths import META_PATH, SESSIONS_PATH
from wfm.routing import journal
from wfm.runs import index, locations
from wfm.text import one_line

if TYPE_CHECKING:
    from wfm.engine.status import Position
    from wfm.learning.suggestions import Suggestion


@click.command("status", epilog=examples("wfm status"))
@run_option
@json_option
def status(run: str | None, as_json: bool) -> None:
    """Show where a run stands, and what is worth running next. It changes nothing."""
    say(
        cached_status(
            functools.partial(render_status, as_json=as_json), run=run, with_prompt=as_json
        )
    )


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


def cached_status(
    tell: Callable[["Position", list["Suggestion"]], str], *, run: str | None, with_prompt: bool
) -> str:
    """What `tell` makes of it, which must depend on nothing else."""
    checkout = Repo.discover()
    shelf = OutputCache(checkout, "status-in-full" if with_prompt else "status")
    shelf.depend_on([run], _input_signatures(checkout))
    if (kept := shelf.load()) is not None:
        return str(kept)
    from wfm.engine.status import status as read_status

    now = read_status(run=run, with_prompt=with_prompt)
    # An agent at work is not to be led astray.
    suggestions = [] if run or now.status == "running" else _suggestions(now)
    told = tell(now, suggestions)
    if not _depends_on_lock(now):
        shelf.save(told, _extra_dependencies(checkout, now, suggestions))
    return told


def _suggestions(now: "Position") -> list["Suggestion"]:
    from wfm.learning.suggestions import suggest

    under_way = now.workflow if now.status not in index.FINAL_STATUSES else None
    return [each for each in suggest() if not under_way or each.workflow != under_way]


def _depends_on_lock(now: "Position") -> bool:
    """Only a lock tells whether wfm, or an agent that it leads, is still at work."""
    return (
        not now.choices if now.status == "running" else bool(now.branch) and now.status == "paused"
    )


def _input_signatures(checkout: Repo) -> Signatures:
    cache = user_dirs.cache_directory(checkout.common_dir)
    meta = [p for p in (checkout.root / META_PATH).glob("*") if p != checkout.root / SESSIONS_PATH]
    caches = (cache / "proposal-pulls.json", journal.file(checkout.root))
    runs = user_dirs.runs_directories(checkout.common_dir)
    return [
        *signatures([*caches, *map(Path.resolve, meta)]),
        *(found for folder in meta for found in tree_signatures(folder)),
        *(found for folder in runs for found in tree_signatures(folder, depth=2)),
    ]


def _extra_dependencies(
    checkout: Repo, now: "Position", suggestions: list["Suggestion"]
) -> Iterator[Path]:
    if any(each.command == "wfm learn" for each in suggestions):  # It may count the unread runs.
        yield user_dirs.cache_directory(checkout.common_dir) / "history.json"
    yield from [checkout.root / now.folder] if now.folder else []
    for home in locations.headless_runs(checkout):
        yield home.root / ".git"
        yield from map(Path, index.unfinished_folders(home.root))
        yield from index.folders_named(home.root, home.run)
