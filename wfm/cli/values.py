"""What the shell offers as the value of an option or an argument.

A person waits on each, so they read names rather than load what is named, and write no cache.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.layout import MANAGER_PATH, META_PATH, SESSIONS_PATH, WORKFLOW_SUFFIX
from wfm.memory import score
from wfm.screening.autonomy import LEVELS
from wfm.store import homes, places, standings
from wfm.store.files import load_cached
from wfm.wording import UNSAFE, one_line
from wfm.workflows import plugins

Source = Callable[[], Iterable[str] | Mapping[str, str]]
"""The values, perhaps each with a description."""

# A repository chooses these names, and bash puts them on the command line unquoted.
_PLAIN = re.compile(r"[\w./:@+-]+")
_DRIVEN = ("claude", "codex", "gemini")
_RECENT_RUNS = 5


def _files() -> Iterable[str]:
    """The shell lists them itself."""
    return ()


def _root() -> Path:
    return Checkout.discover().root


def _workflows() -> Iterable[str]:
    folders = [places.packaged("workflows")]
    folders += [folder / "workflows" for folder in plugins.installed().values()]
    with contextlib.suppress(InputError):
        folders.append(_root() / META_PATH)
    names = (file.name.lower() for folder in folders for file in folder.glob("*"))
    return sorted({n.removesuffix(WORKFLOW_SUFFIX) for n in names if n.endswith(WORKFLOW_SUFFIX)})


def _runs() -> dict[str, str]:
    checkout = Checkout.discover()
    own = [*standings.open_runs(checkout.root), *standings.latest(checkout.root)]
    led = {run: branch for _, branch, run in homes.branches(checkout)}
    return led | {run.run: f"{run.workflow}, {run.status}: {run.request}" for run in own}


def _phases() -> Iterable[str]:
    return {run.phase for run in standings.open_runs(_root()) if run.phase}


def _tasks() -> dict[str, str]:
    from wfm.memory import tasks
    from wfm.memory.bank import Bank

    return {task.id: task.title for task in tasks.open_tasks(Bank.open())}


def _patterns() -> dict[str, str]:
    """As `wfm learn` last listed them."""
    files = (_root() / MANAGER_PATH).glob("patterns/*.json")
    rows = (row for file in files for row in load_cached(file).get("patterns", ()))
    return {row["id"]: row["description"] for row in rows}


def _proposals() -> dict[str, str]:
    files = sorted((_root() / MANAGER_PATH).glob("proposals/WA-*.json"))
    return {row["id"]: row["case"]["observation"] for row in map(load_cached, files) if row}


def _implementations() -> list[Path]:
    """The outcomes of the latest runs of `wfm implement`."""
    checkout = Checkout.discover()
    folders = *places.runs_directories(checkout.common_dir), checkout.root / SESSIONS_PATH
    files = (f for folder in folders for f in folder.glob("implement/*/*_outcomes.json"))
    return sorted(files, key=lambda file: file.stat().st_mtime)[-_RECENT_RUNS:]


def _landed() -> dict[str, str]:
    rows = (row for file in _implementations() for row in json.loads(file.read_bytes())["outcomes"])
    return {row["finding_id"]: row["title"] for row in rows if row["succeeded"]}


def _subjects() -> dict[str, str]:
    found = dict.fromkeys([*_workflows(), "gates", "actions"], "")
    with contextlib.suppress(InputError):
        found |= _runs() | _patterns() | _proposals()
    return found


def _revisions() -> Iterable[str]:
    return Checkout.discover().git("for-each-ref", "--format=%(refname:short)").split()


def _hosts() -> Iterable[str]:
    from wfm.events.agents.hook import AGENTS

    return AGENTS


# By the first of these that is listed: the command with the value's name, or the name alone.
_SOURCES: dict[str, Source] = {
    **dict.fromkeys(("FILE", "PATH", "PATTERN", "SOURCE", "NOTE"), _files),
    **dict.fromkeys(("WORKFLOW", "--workflow", "--only"), _workflows),
    **dict.fromkeys(("connect AGENT", "hook AGENT"), _hosts),
    **dict.fromkeys(
        ("run --agent", "resume --agent", "implement --agent"), lambda: (*_DRIVEN, "self")
    ),
    **dict.fromkeys(("task ID", "--task"), _tasks),
    "--agent": lambda: _DRIVEN,
    "--autonomy": lambda: LEVELS,
    "--run": _runs,
    "--phase": _phases,
    "--reward": lambda: list(score.REWARDS),
    "--penalty": lambda: list(score.PENALTIES),
    "REV": _revisions,
    "explain NAME": _subjects,
    "patterns ID": _patterns,
    "proposals ID": _proposals,
    "revert FINDING": _landed,
    "revert --run": lambda: [file.parent.name for file in _implementations()],
}


def source_for(path: str, parameter: click.Parameter) -> Source | None:
    """A value is known by its option, or else by what the help calls it."""
    shown = re.findall(r"[A-Z]+", parameter.metavar or parameter.human_readable_name)[:1]
    command = path.partition(" ")[0]
    keys = (key for name in (*parameter.opts, *shown) for key in (f"{command} {name}", name))
    return next((_SOURCES[key] for key in keys if key in _SOURCES), None)


def offer(source: Source, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    if source is _files:
        return [CompletionItem(incomplete, type="file")]
    found = source()
    described = found if isinstance(found, Mapping) else dict.fromkeys(found, "")
    return [
        CompletionItem(value, help=UNSAFE.sub("", one_line(about, 70)))
        for value, about in described.items()
        if value.startswith(incomplete) and _PLAIN.fullmatch(value)
    ]
