"""`wfm completion`: the shell scripts, and the values that they offer.

Completion must be instant, so the value sources only list names, and write no cache.
"""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import click
from click import shell_completion
from click.shell_completion import CompletionItem

from wfm import user_dirs
from wfm.agents import AGENTS, headless_agents
from wfm.autonomy import AUTONOMY_LEVELS
from wfm.cli.help import descendants, examples
from wfm.cli.options import json_option
from wfm.cli.output import print_json, say
from wfm.errors import InputError
from wfm.files import load_state
from wfm.git.repo import Repo
from wfm.memory import score
from wfm.paths import MANAGER_PATH, META_PATH, SESSIONS_PATH, WORKFLOW_SUFFIX
from wfm.runs import index, locations
from wfm.text import UNSAFE_CHARACTERS, one_line
from wfm.workflows import plugins

_VARIABLE = "_WFM_COMPLETE"

# For `git wfm`. In bash and zsh, git's own completion looks for a function of this name.
_FOR_GIT = {
    "bash": """
_git_wfm() {
    local at=${__git_cmd_idx:-1}
    local COMP_WORDS=("${COMP_WORDS[@]:at}") COMP_CWORD=$((COMP_CWORD - at))
    compopt +o nospace
    _wfm_completion wfm
}""",
    "zsh": """
_git-wfm() { _wfm_completion }""",
    "fish": """
complete --no-files --command git --condition '__fish_seen_subcommand_from wfm' \\
    --arguments '(complete -C (commandline -cp | string replace -r "^.*? wfm " "wfm "))'
""",
}


_ValueSource = Callable[[], Iterable[str] | Mapping[str, str]]
"""Returns the values, optionally mapped to their descriptions."""
# A repository chooses these names, and bash puts them on the command line unquoted.
_SHELL_SAFE = re.compile(r"[\w./:@+-]+")
_RECENT_RUNS = 5


@click.command(
    "completion",
    epilog=examples(
        "wfm completion bash > ~/.wfm.bash && echo '. ~/.wfm.bash' >> ~/.bashrc",
        "wfm completion zsh > ~/.wfm.zsh && echo '. ~/.wfm.zsh' >> ~/.zshrc",
        "wfm completion fish > ~/.config/fish/conf.d/wfm.fish",
    ),
)
@click.argument("shell", type=click.Choice(list(_FOR_GIT), case_sensitive=False))
@json_option
@click.pass_context
def completion(context: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that completes commands, options, workflows and ids in a shell.

    It needs bash 4.4 or newer; in zsh, `compinit` must come first.
    """
    kind = shell_completion.get_completion_class(shell)
    assert kind
    script = kind(context.find_root().command, {}, "wfm", _VARIABLE).source() + _FOR_GIT[shell]
    # fish would end a description at its first comma.
    script = script.replace('string split ","', 'string split --max 1 ","')
    if as_json:
        print_json({"shell": shell, "script": script})
    else:
        say(script)


def complete(root: click.Group, instruction: str) -> None:
    """Answer a completion request from the shell."""
    for path, command in descendants(root):
        for parameter in command.params:
            if source := _source_for(path, parameter):
                # Set here, so that other commands do not pay for it.
                parameter.shell_complete = functools.partial(_completions, source)  # type: ignore[method-assign]
    # An error message would appear in the middle of the line that is being typed.
    with contextlib.suppress(Exception):
        shell_completion.shell_complete(root, {}, "wfm", _VARIABLE, instruction)


def _files() -> Iterable[str]:
    """A marker for arguments that the shell completes as file names."""
    return ()


def _root() -> Path:
    return Repo.discover().root


def _workflows() -> Iterable[str]:
    folders = [user_dirs.data_directory("workflows")]
    folders += [folder / "workflows" for folder in plugins.installed().values()]
    with contextlib.suppress(InputError):
        folders.append(_root() / META_PATH)
    names = (file.name.lower() for folder in folders for file in folder.glob("*"))
    return sorted({n.removesuffix(WORKFLOW_SUFFIX) for n in names if n.endswith(WORKFLOW_SUFFIX)})


def _runs() -> dict[str, str]:
    repo = Repo.discover()
    own = [*index.open_runs_in(repo.root), *index.latest_in(repo.root)]
    headless = {run: branch for _, branch, run in locations.run_branches(repo)}
    return headless | {run.run: f"{run.workflow}, {run.status}: {run.request}" for run in own}


def _phases() -> Iterable[str]:
    return {run.phase for run in index.open_runs_in(_root()) if run.phase}


def _tasks() -> dict[str, str]:
    from wfm.memory import task_log
    from wfm.memory.bank import Bank

    return {task.id: task.title for task in task_log.open_tasks(Bank.open())}


def _patterns() -> dict[str, str]:
    """The patterns that `wfm learn` last wrote."""
    files = (_root() / MANAGER_PATH).glob("patterns/*.json")
    rows = (row for file in files for row in load_state(file).get("patterns", ()))
    return {row["id"]: row["description"] for row in rows}


def _proposals() -> dict[str, str]:
    files = sorted((_root() / MANAGER_PATH).glob("proposals/WA-*.json"))
    return {row["id"]: row["case"]["observation"] for row in map(load_state, files) if row}


def _outcome_files() -> list[Path]:
    """The outcome files of the latest runs of `wfm implement`."""
    repo = Repo.discover()
    folders = *user_dirs.runs_directories(repo.common_dir), repo.root / SESSIONS_PATH
    files = (f for folder in folders for f in folder.glob("implement/*/*_outcomes.json"))
    return sorted(files, key=lambda file: file.stat().st_mtime)[-_RECENT_RUNS:]


def _landed_findings() -> dict[str, str]:
    rows = (row for file in _outcome_files() for row in json.loads(file.read_bytes())["outcomes"])
    return {row["finding_id"]: row["title"] for row in rows if row["succeeded"]}


def _explain_subjects() -> dict[str, str]:
    found = dict.fromkeys([*_workflows(), "gates", "actions"], "")
    with contextlib.suppress(InputError):
        found |= _runs() | _patterns() | _proposals()
    return found


def _revisions() -> Iterable[str]:
    from wfm.git.refs import short_names

    return short_names(Repo.discover().root)


# Keyed by "COMMAND NAME", or by NAME alone for every command. The first form wins.
_SOURCES: dict[str, _ValueSource] = {
    **dict.fromkeys(("FILE", "PATH", "PATTERN", "SOURCE", "NOTE"), _files),
    **dict.fromkeys(("WORKFLOW", "--workflow", "--only"), _workflows),
    **dict.fromkeys(("connect AGENT", "hook AGENT"), lambda: list(AGENTS)),
    **dict.fromkeys(
        ("run --agent", "resume --agent", "implement --agent"), lambda: (*headless_agents(), "self")
    ),
    **dict.fromkeys(("task ID", "--task"), _tasks),
    "--agent": headless_agents,
    "--autonomy": lambda: AUTONOMY_LEVELS,
    "--run": _runs,
    "--phase": _phases,
    "--reward": lambda: list(score.REWARDS),
    "--penalty": lambda: list(score.PENALTIES),
    "REV": _revisions,
    "explain NAME": _explain_subjects,
    "patterns ID": _patterns,
    "proposals ID": _proposals,
    "revert FINDING": _landed_findings,
    "revert --run": lambda: [file.parent.name for file in _outcome_files()],
}


def _source_for(path: str, parameter: click.Parameter) -> _ValueSource | None:
    """Look a parameter up by its option name, or else by its metavar."""
    shown = re.findall(r"[A-Z]+", parameter.metavar or parameter.human_readable_name)[:1]
    command = path.partition(" ")[0]
    keys = (key for name in (*parameter.opts, *shown) for key in (f"{command} {name}", name))
    return next((_SOURCES[key] for key in keys if key in _SOURCES), None)


def _completions(source: _ValueSource, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    if source is _files:
        return [CompletionItem(incomplete, type="file")]
    found = source()
    described = found if isinstance(found, Mapping) else dict.fromkeys(found, "")
    return [
        CompletionItem(value, help=UNSAFE_CHARACTERS.sub("", one_line(description, 70)))
        for value, description in described.items()
        if value.startswith(incomplete) and _SHELL_SAFE.fullmatch(value)
    ]
