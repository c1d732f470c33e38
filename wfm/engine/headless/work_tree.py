"""The work tree and branch of a headless run: creating, setting up, committing and removing."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from wfm import languages
from wfm.checks.artifacts import artifact_patterns
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.workspace import Workspace, WorkspaceSetup
from wfm.config import Config
from wfm.engine.headless import final_checks, installed_packages, tree_files
from wfm.engine.subworkflows import run_tree
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import GitError, InputError, WfmError
from wfm.files import load_state, save_state, write_atomically
from wfm.git.branch_tree import BranchTree
from wfm.git.environment import clean_environment
from wfm.git.repo import Repo
from wfm.git.rescue import SavedRefs
from wfm.git.worktree import Worktree
from wfm.locks import lock_directory
from wfm.paths import SESSIONS_PATH, STATUS_FILE, is_run_record
from wfm.runs import locations
from wfm.runs.locations import RunLocation
from wfm.runs.log import is_segment, segment_paths
from wfm.text import join_first
from wfm.user_dirs import RUN_GIT_DIR


class LogBackup:
    """The logs as they were before an agent's turn, since `git clean` or `git stash` removes
    them.
    """

    def __init__(self, runs: Iterable[WorkflowRun]) -> None:
        self._folders = [run.folder for run in runs]
        files = (file for folder in self._folders for file in folder.rglob("*") if file.is_file())
        self._files = {file: file.read_bytes() for file in files}

    def restore(self, checkout: Repo) -> None:
        """Restore damaged logs. Events that wfm itself has added meanwhile are kept."""
        for folder in self._folders:
            kept = {file: data for file, data in self._files.items() if folder in file.parents}
            if not _is_intact(checkout, folder, kept):
                for file in set(segment_paths(folder)) - kept.keys():
                    file.unlink()
                for file, data in kept.items():
                    write_atomically(file, data)


def remove(source: Repo, location: RunLocation, run: WorkflowRun | None = None) -> list[str]:
    """Delete the work tree, after saving all that exists only there. Returns where that went.

    `run` is given if it has ended and all its work is committed.
    """
    tree, archive = (
        BranchTree(location.root, location.branch),
        locations.archive_folder(source.common_dir, location.run),
    )
    try:
        if location.is_work_tree:
            tree.convert_if_linked(source)
            _archive_files(tree, run, archive)
        saved = tree.save_commits(source, location.run, archive, artifact_patterns())
    except (GitError, OSError) as error:
        raise GitError(
            f"{location.root} stays, since files that exist only there could not be saved: {error}",
            f"`wfm resume --run {location.run}` tries again",
            detail=error.detail if isinstance(error, GitError) else None,
        ) from None
    locations.keep_full_data(location)
    discard(location)
    saved_to = list(map(_describe, saved))
    if location.root.exists():
        saved_to.append(f"{location.root} could not be deleted completely; nothing in it is needed")
    files = sorted(
        str(file.relative_to(folder))
        for folder in archive.glob("files-*")
        for file in folder.rglob("*")
        if not file.is_dir() and ".git" not in file.parts
    )
    if files:
        saved_to.append(
            f"files that are not on the branch are kept in {archive}: {join_first(files, 5)}"
        )
    return saved_to


def discard(location: RunLocation) -> None:
    """Delete the work tree with its notes, caches and packages. Nothing is saved."""
    locations.environment_file(location.root).unlink(missing_ok=True)
    BranchTree(location.root, location.branch).remove()
    output = locations.kept_folder(location, location.run).parent
    for entry in list(location.root.parent.glob("*")):
        if entry.name not in (
            locations.IGNORED_FOLDER,
            output.name,
            location.root.name,
            RUN_GIT_DIR,
        ):
            tree_files.delete(entry)


def create(source: Repo, location: RunLocation, start: str | None) -> list[str]:
    """Create the work tree. Returns where the files of an earlier one were saved."""
    location.root.parent.mkdir(parents=True, exist_ok=True)
    with lock_directory(location.root.parent):
        saved = remove(source, location)
        BranchTree(location.root, location.branch).create(source, start)
    return saved


def set_up(
    source: Repo, location: RunLocation, run: WorkflowRun, watch: CheckoutWatch | None = None
) -> None:
    """Make the project's commands work in the work tree, unless that is done."""
    if locations.environment_file(location.root).exists() and was_set_up(location):
        return
    config, branch = run.state.config, BranchTree(location.root, location.branch)
    earlier = tree_files.setup_files(run)
    for link in (location.root / path for path in earlier):
        if link.is_symlink() and not link.resolve().is_relative_to(location.root):
            link.unlink()  # It leads to an environment, which is about to be recreated.
    branch.stage_submodules()
    present = {*branch.untracked(), *branch.ignored()}
    repo, copy = Repo.discover(source.root).require_commit(), Config.load(source.root).copy_files
    setup = [config.commands["setup"]] if "setup" in config.commands else []
    tree = Worktree(repo, branch.export(branch.tip), location.root)
    tree.isolated = branch.isolated
    workspace = Workspace(
        tree, WorkspaceSetup(config.timeout, setup, copy), list(config.commands.values())
    )
    try:
        with watch.watching() if watch and setup else contextlib.nullcontext():
            workspace.set_up(daemons="end with cwd")  # A database must serve later gates too.
        installed_packages.restore_declared(location.root)
    except WfmError:
        if was_set_up(location):  # The run continues, and must not take these files for its work.
            _record_setup_files(run, branch, present, earlier)
        raise
    _record_setup_files(run, branch, present, earlier)
    added = dict(workspace.env.items() - clean_environment().items())
    for name in languages.collect(lambda language: language.scratch_only_variables):
        added.pop(name, None)
    save_state(locations.environment_file(location.root), added, needs_room=True)


def was_set_up(location: RunLocation) -> bool:
    """Whether the set-up has ever succeeded in this work tree."""
    return locations.setup_file(location.root).exists()


def save(run: WorkflowRun, tree: BranchTree, step: str, summary: str = "") -> None:
    """Commit the work and the records, and give the user's repository the commit."""
    if run.state.outcome != "completed":  # After completion, new commits would go unchecked.
        tree.catch_up()
    tree.clear_index_flags(run.state.changed)
    paths = tree_files.uncommitted_files(run)
    if run.state.outcome == "completed" and STATUS_FILE in run.tracked:
        late = tree_files.uncommitted_files(run, work_only=True)  # No check has seen these.
        tree.keep_uncommitted(late)
        paths = sorted(set(paths).difference(late))
    commit = tree.commit(paths, tree_files.commit_message(run, step, summary))
    if final_checks.is_accepted_by_hooks(run):
        final_checks.squash_rejected(run, tree, tree_files.commit_message(run, step, summary))
    tree.save_submodules(run.id, locations.archive_folder(tree.isolated.source_dir, run.id))
    tree.publish(tree.branch, exported=commit)


def _record_setup_files(
    run: WorkflowRun, tree: BranchTree, present: set[str], earlier: set[str]
) -> None:
    """Mark the files that were not `present` before the set-up as its artifacts."""
    made = {*tree.untracked(), *tree.ignored()} - present
    if new := sorted(path for path in made if not run.is_artifact(path)):
        for member in run_tree.active_runs(run):
            member.record("littered", paths=new)
    save_state(locations.setup_file(tree.root), {"paths": sorted(earlier | made)}, needs_room=True)


def _archive_files(tree: BranchTree, run: WorkflowRun | None, archive: Path) -> None:
    if run is None:
        paths = Repo.discover(tree.root).status()
        work = (p for p in paths if not (p[-1] == "/" or is_run_record(p)))
        tree.keep_uncommitted([path for path in work if not tree_files.is_cache(tree.root, path)])
        ignored = tree_files.files_in(tree.root, tree.ignored(), [SESSIONS_PATH])
        prepared = set(load_state(locations.setup_file(tree.root)).get("paths", ()))
        others = [path for path in ignored if not tree_files.is_within(path, prepared)]
    else:
        by_checks = set(load_state(locations.delivery_file(tree.root)).get("remade", ()))
        others = [path for path in tree_files.off_branch_files(run, tree) if path not in by_checks]
        if run.state.outcome == "aborted":
            others += tree_files.edited_since(
                run, tree_files.setup_files(run), locations.setup_file(tree.root)
            )
    tree_files.move(others, tree.root, tree_files.new_folder(archive))


def _describe(saved: SavedRefs) -> str:
    if not saved.path:
        return f"commits that are not on the branch are kept as {join_first(saved.refs, 5)}"
    return (
        f"the commits made in {saved.path} are kept in {saved.git_dir}, "
        f"as {join_first(saved.refs, 5)}; push any that the branch points at"
    )


def _is_intact(checkout: Repo, folder: Path, kept: dict[Path, bytes]) -> bool:
    segments = ((file, data) for file, data in kept.items() if is_segment(file.name))
    if not all(file.is_file() and file.read_bytes().startswith(data) for file, data in segments):
        return False
    try:
        return WorkflowRun.open(checkout, folder).is_trusted
    except InputError:
        return False
