"""The work tree and the branch of a run that wfm leads."""

from collections.abc import Iterable
from pathlib import Path

from wfm.checks.workspace import Furnishing, Workspace
from wfm.config import Config
from wfm.engine.outcome.closing import METRICS_FILE
from wfm.engine.run import Run
from wfm.engine.subworkflows import family
from wfm.errors import InputError
from wfm.git.branch_tree import BranchTree
from wfm.git.checkout import Checkout
from wfm.git.command import unbound_environment
from wfm.git.repository import Repository
from wfm.git.worktree import Worktree
from wfm.store import homes
from wfm.store.files import save_cached, write_atomically
from wfm.store.homes import Home
from wfm.store.standings import STATUS_FILE
from wfm.wording import one_line

_SUBJECT = 72


def make(source: Checkout, home: Home, start: str | None) -> None:
    for note in home.root.parent.glob("*.json"):  # Of a work tree that is gone.
        note.unlink()
    BranchTree(home.root, home.branch).create(source, start)


def furnish(source: Checkout, home: Home, run: Run) -> None:
    """Make the project's commands work there, unless that is done."""
    if homes.environment_file(home.root).exists():
        return
    pin, branch = run.state.pin, BranchTree(home.root, home.branch)
    present = {*run.checkout.status(), *branch.ignored()}
    repo, copy = Repository.discover(source.root), Config.load(source.root).copy_files
    setup = [pin.commands["setup"]] if "setup" in pin.commands else []
    tree = Worktree(repo, branch.tip, home.root)
    workspace = Workspace(tree, Furnishing(pin.timeout, setup, copy), list(pin.commands.values()))
    try:
        workspace.furnish()
    finally:
        workspace.close()
    added = dict(workspace.env.items() - unbound_environment().items())
    added.pop("PYTHONPYCACHEPREFIX", None)  # Gates write no bytecode, so it would stay empty.
    untracked = (path for path, state in run.checkout.status().items() if state == "??")
    made = {*(path for path in untracked if not run.is_litter(path)), *branch.ignored()} - present
    for member in family.members(run) if made else ():
        member.record("littered", paths=sorted(made))
    save_cached(homes.environment_file(home.root), added)


def uncommitted(run: Run, *, work_only: bool = False) -> list[str]:
    records = tuple(f"{directory}/" for directory in run.state.pin.unwatched)
    members = list(family.touched(run))
    paths = [
        path
        for path in run.checkout.status()
        if not (path.endswith("/") or any(member.is_litter(path) for member in members))
        if not (work_only and path.startswith(records))
    ]
    if run.state.outcome != "failed":
        return paths
    # A record never changes once committed, and a person may yet retry.
    closing = {f"{run.writer.tracked_directory}/{name}" for name in (STATUS_FILE, METRICS_FILE)}
    return [path for path in paths if path not in closing]


def save(run: Run, tree: BranchTree, step: str, summary: str = "") -> None:
    """Commit the work and the records."""
    if paths := uncommitted(run):
        name, request = run.state.workflow.name, run.state.pin.request.partition("\n\n")[0]
        subject = one_line(f"{name}, {step}: {request}", _SUBJECT)
        # Indented, so that nothing an agent says can be read as a trailer.
        body = f"  {one_line(summary, 500)}\n\n" if summary.strip() else ""
        tree.commit(paths, f"{subject}\n\n{body}Wfm-Run: {run.id}\n")


class Records:
    """The logs as they were before an agent's turn. `git clean` or `git stash` would take them."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._folders = [run.folder for run in runs]
        files = (file for folder in self._folders for file in folder.rglob("*") if file.is_file())
        self._files = {file: file.read_bytes() for file in files}

    def mend(self, checkout: Checkout) -> None:
        """What wfm itself has added meanwhile, such as a question, stays."""
        for folder in self._folders:
            kept = {file: data for file, data in self._files.items() if folder in file.parents}
            if not _is_intact(checkout, folder, kept):
                for file in set(folder.glob("events-*")) - kept.keys():
                    file.unlink()
                for file, data in kept.items():
                    write_atomically(file, data)


def _is_intact(checkout: Checkout, folder: Path, kept: dict[Path, bytes]) -> bool:
    segments = ((file, data) for file, data in kept.items() if file.name.startswith("events-"))
    if not all(file.is_file() and file.read_bytes().startswith(data) for file, data in segments):
        return False
    try:
        return Run.open(checkout, folder).is_ours
    except InputError:
        return False
