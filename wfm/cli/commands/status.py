"""`wfm status` and `wfm history`.

Computing the status needs pydantic, Jinja and every finished run, which takes three times as long
as the rest of the command. So the output is cached, and those imports wait for a cache miss.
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
    """Show a run's status, and suggest what to run next. It changes nothing."""
    say(
        cached_status(
            functools.partial(render_status, as_json=as_json), run=run, with_prompt=as_json
        )
    )


@click.command("history", epilog=examples("wfm history --limit 10"))
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the latest N runs.")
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
        say("No runs yet. `wfm workflows` lists what can be started.")


def cached_status(
    render: Callable[["Position", list["Suggestion"]], str], *, run: str | None, with_prompt: bool
) -> str:
    """Return the rendered status, cached. `render` must be a pure function of its arguments."""
    repo = Repo.discover()
    cache = OutputCache(repo, "status-in-full" if with_prompt else "status")
    cache.depend_on([run], _input_signatures(repo))
    if (cached := cache.load()) is not None:
        return str(cached)
    from wfm.engine.status import status as read_status

    position = read_status(run=run, with_prompt=with_prompt)
    # Suggestions would distract an agent that is in the middle of a run.
    suggestions = [] if run or position.status == "running" else _suggestions(position)
    text = render(position, suggestions)
    if not (position.diff or _depends_on_lock(position)):
        cache.save(text, _extra_dependencies(repo, position, suggestions))
    return text


def _suggestions(position: "Position") -> list["Suggestion"]:
    from wfm.learning.suggestions import suggest

    active = position.workflow if position.status not in index.FINAL_STATUSES else None
    return [each for each in suggest() if not active or each.workflow != active]


def _depends_on_lock(position: "Position") -> bool:
    """Whether the status depends on a live process holding a lock, which no cache key covers."""
    return (
        not position.choices
        if position.status == "running"
        else bool(position.branch) and position.status == "paused"
    )


def _input_signatures(repo: Repo) -> Signatures:
    cache = user_dirs.cache_directory(repo.common_dir)
    meta = [p for p in (repo.root / META_PATH).glob("*") if p != repo.root / SESSIONS_PATH]
    caches = (cache / "proposal-pulls.json", journal.file(repo.root))
    runs = user_dirs.runs_directories(repo.common_dir)
    return [
        *signatures([*caches, *map(Path.resolve, meta)]),
        *(found for folder in meta for found in tree_signatures(folder)),
        *(found for folder in runs for found in tree_signatures(folder, depth=2)),
    ]


def _extra_dependencies(
    repo: Repo, position: "Position", suggestions: list["Suggestion"]
) -> Iterator[Path]:
    if any(each.command == "wfm learn" for each in suggestions):  # It may count the unread runs.
        yield user_dirs.cache_directory(repo.common_dir) / "history.json"
    yield from [repo.root / position.folder] if position.folder else []
    for location in locations.headless_runs(repo):
        yield location.root / ".git"
        yield from map(Path, index.unfinished_folders(location.root))
        yield from index.folders_named(location.root, location.run)
