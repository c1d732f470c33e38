"""`wfm init`, `wfm save` and `wfm memory`."""

import dataclasses
import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import wfm
from wfm.cli.help import Group, examples
from wfm.cli.options import flag, json_option, text_option, text_or_stdin
from wfm.cli.output import memory_lines, print_json, report, safe, say, warn
from wfm.paths import CONFIG_PATH
from wfm.text import count

if TYPE_CHECKING:
    from wfm.memory.init import Initialised
    from wfm.memory.seal import Sealed
    from wfm.memory.verify import Health


@click.command(
    "init", epilog=examples("wfm init", 'wfm init --test "npm test" --lint "npx eslint ."')
)
@click.option("--test", metavar="CMD", help="The test command. Default: detected.")
@click.option("--lint", metavar="CMD", help="The lint command. Default: detected.")
@json_option
def init(as_json: bool, **options: Any) -> None:
    """Set up the memory bank and the settings, or adopt an existing bank.

    It overwrites nothing and commits nothing, and is safe to run again.
    """
    done = wfm.init(**options)
    report(done, as_json, _init_lines(done))


@click.command("save", epilog=examples('wfm save -m "Record the audit"'))
@click.option(
    "-m", "--message", default="chore(wfm): save memory", metavar="TEXT", help="The commit message."
)
@json_option
def save(message: str, as_json: bool) -> None:
    """Commit wfm's unsaved files, and nothing else."""
    saved = wfm.save(message=message)
    outcome = f"Saved {count(len(saved.files), 'file')} in {(saved.commit or '')[:8]}"
    report(saved, as_json, [outcome if saved.commit else "Nothing to save."])
    warn(*saved.warnings)


@click.group("memory", cls=Group, epilog=examples("wfm memory verify"))
def memory() -> None:
    """Verify, seal and restore the memory bank's files."""


@memory.command("verify", epilog=examples("wfm memory verify"))
@json_option
def verify(as_json: bool) -> int:
    """Name each file that is changed without a commit or a seal, missing, emptied or conflicted."""
    health = wfm.verify_memory()
    advice = (
        "`wfm session start` repairs what it can."
        if health.problems
        else "The memory bank is in order."
    )
    return _report_health(health, as_json, advice)


@memory.command("seal", epilog=examples("wfm memory seal && wfm save"))
@flag("--pr", help="Seal the default branch aside, and open or update a pull request.")
@json_option
def seal(pr: bool, as_json: bool) -> int:
    """Accept every edit and removal, and rewrite the index and the summaries.

    It belongs on the default branch: anywhere else the result may conflict.
    """
    from wfm.git.repo import Repo
    from wfm.learning.summaries import rewrite

    if pr:
        from wfm.memory.seal import propose_seal

        sealed = propose_seal(also=rewrite)
        report(sealed, as_json, _seal_lines(sealed))
        return int(bool(sealed.problems))
    health = wfm.seal_memory()
    rewrite(Repo.discover())
    return _report_health(
        health, as_json, f"Sealed {health.path}" + (", less those." if health.problems else "")
    )


@memory.command("restore", epilog=examples("wfm memory restore .cline/core/progress.md"))
@click.argument("path")
@json_option
def restore(path: str, as_json: bool) -> None:
    """Put back git's newest sound version of a file. What it replaces is kept."""
    health = wfm.restore_memory(path)
    kept = [f"What it replaced is in {health.backup}"] if health.backup else []
    report(health, as_json, [f"Restored {health.path}", *kept])


def _report_health(health: "Health", as_json: bool, last_line: str) -> int:
    report(health, as_json, [*(problem.describe() for problem in health.problems), last_line])
    return int(bool(health.problems))


def _seal_lines(sealed: "Sealed") -> Iterator[str]:
    yield from (problem.describe() for problem in sealed.problems)
    yield from (f"warning: {warning}" for warning in sealed.warnings)
    if sealed.branch:
        yield f"Refreshed {count(len(sealed.files), 'file')} of {sealed.base} on {sealed.branch}."
    else:
        yield f"The summaries of {sealed.base} are up to date."
    if sealed.pull_request:
        yield sealed.pull_request.describe()
    elif sealed.branch:
        yield "There is no forge, so merge that branch yourself."


def _init_lines(done: "Initialised") -> Iterator[str]:
    if done.adopted:
        yield f"Adopted {count(len(done.adopted), 'file')} where they lie."
    yield from (f"Created {path}" for path in done.created)
    yield from (f"{name.title()} command: {command}" for name, command in done.commands.items())
    if "test" not in done.commands:
        yield f"No test command was found: set commands.test in {CONFIG_PATH}"
    yield from (f"warning: {warning}" for warning in done.warnings)
    if done.created:
        yield "\nNext: `wfm save` to commit this, `wfm hooks install`, and `wfm session start`."
    else:
        yield "wfm is already set up here."


# MERGED cli.notes: `wfm remember` and `wfm recall`.


@click.command(
    "remember",
    epilog=examples(
        "wfm remember 'Tokens are checked in `src/auth.py`, never in the views'",
        'wfm remember "Use SQLite" --context "One writer" --alternatives Postgres',
    ),
)
@click.argument("text")
@text_option("--title", help="Default: the first line.")
@flag("--decision", help="Store it as a decision. The next four options imply this.")
@text_option("--context", help="The problem that it solves.")
@text_option("--alternatives", help="What else was considered.")
@text_option("--consequences", help="What was accepted with it.")
@text_option("--status", help="Default: accepted.")
@click.option("--supersedes", metavar="NOTE", help="The path or id of the one that it replaces.")
@json_option
def remember(text: str, as_json: bool, **options: Any) -> None:
    """Store a note or a decision. TEXT may be - for stdin."""
    note = wfm.remember(text_or_stdin(text), **options)
    report(note, as_json, [f"Remembered in {note.path}"])


@click.command("recall", epilog=examples("wfm recall token expiry --limit 3"))
@click.argument("query", nargs=-1)
@click.option("--limit", type=int, default=5, metavar="N", help="Default: 5.")
@flag(
    "--download-model", help="Fetch MiniLM for the embeddings extra. Nothing else uses the network."
)
@json_option
def recall(query: tuple[str, ...], limit: int, download_model: bool, as_json: bool) -> None:
    """Find what the memory bank knows about something."""
    if download_model:
        download = pkgutil.resolve_name("wfm.extras.embeddings.download:download_model")

        say(f"The model is in {safe(str(download()))}", err=True)
    found = wfm.recall(" ".join(query), limit=limit) if query or not download_model else []
    if as_json:
        print_json({"results": [dataclasses.asdict(memory) for memory in found]})
    elif query:
        say(safe("\n".join(memory_lines(found))) or "Nothing in the memory bank matches.")
