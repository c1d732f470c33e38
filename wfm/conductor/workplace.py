"""The work tree and the branch of a run that wfm leads."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.workspace import Furnishing, Workspace
from wfm.conductor import packages, removal
from wfm.config import Config
from wfm.engine import leftovers
from wfm.engine.checking import delivery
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
from wfm.store.locks import lock_directory
from wfm.store.standings import STATUS_FILE


def make(source: Checkout, home: Home, start: str | None) -> list[str]:
    """Returns where the leftovers of an earlier work tree were saved."""
    home.root.parent.mkdir(parents=True, exist_ok=True)
    with lock_directory(home.root.parent):
        saved = removal.remove(source, home)
        BranchTree(home.root, home.branch).create(source, start)
    return saved


def furnish(source: Checkout, home: Home, run: Run, watch: CheckoutWatch | None = None) -> None:
    """Make the project's commands work there, unless that is done."""
    setup_file = homes.setup_file(home.root)
    if homes.environment_file(home.root).exists() and setup_file.exists():
        return
    pin, branch = run.state.pin, BranchTree(home.root, home.branch)
    earlier = leftovers.from_setup(run)
    for link in (home.root / path for path in earlier):
        if link.is_symlink() and not link.resolve().is_relative_to(home.root):
            link.unlink()  # It leads to an environment, which is about to be made anew.
    branch.stage_submodules()
    present = {*branch.untracked(), *branch.ignored()}
    repo, copy = Repository.discover(source.root), Config.load(source.root).copy_files
    setup = [pin.commands["setup"]] if "setup" in pin.commands else []
    tree = Worktree(repo, branch.export(branch.tip), home.root)
    tree.isolated = branch.isolated
    workspace = Workspace(tree, Furnishing(pin.timeout, setup, copy), list(pin.commands.values()))
    with watch.watching() if watch and setup else contextlib.nullcontext():
        workspace.furnish(daemons="end with cwd")  # A database must serve later gates too.
    packages.put_back(home.root)
    added = dict(workspace.env.items() - unbound_environment().items())
    added.pop("PYTHONPYCACHEPREFIX", None)  # Gates write no bytecode, so it would stay empty.
    made = {*branch.untracked(), *branch.ignored()} - present
    if new := sorted(path for path in made if not run.is_litter(path)):
        for member in family.members(run):
            member.record("littered", paths=new)
    save_cached(setup_file, {"paths": sorted(earlier | made)}, needs_room=True)
    save_cached(homes.environment_file(home.root), added, needs_room=True)


def save(run: Run, tree: BranchTree, step: str, summary: str = "") -> None:
    """Commit the work and the records, and give the user's repository the commit."""
    if run.state.outcome != "completed":  # No check would see what it brings.
        tree.catch_up()
    tree.reveal(run.state.changed)
    paths = leftovers.uncommitted(run)
    if run.state.outcome == "completed" and STATUS_FILE in run.tracked:
        late = leftovers.uncommitted(run, work_only=True)  # No check has seen these.
        tree.keep_uncommitted(late)
        paths = sorted(set(paths).difference(late))
    tree.commit(paths, leftovers.commit_message(run, step, summary))
    if delivery.is_accepted_by_hooks(run):
        delivery.drop_rejected(run, tree, leftovers.commit_message(run, step, summary))
    tree.save_submodules(run.id, homes.archive(tree.isolated.source_dir, run.id))
    tree.publish(tree.branch)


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
