"""Deletes a run's work tree, once all that is only there has been saved somewhere lasting."""

from pathlib import Path

from wfm.checks.litter import LITTER
from wfm.engine import leftovers
from wfm.engine.run import Run
from wfm.errors import GitError
from wfm.git.branch_tree import BranchTree
from wfm.git.checkout import Checkout
from wfm.git.rescue import Saved
from wfm.git.run_layout import RUN_GIT_DIR
from wfm.layout import SESSIONS_PATH
from wfm.store import homes, local_events
from wfm.store.files import load_cached
from wfm.store.homes import Home
from wfm.wording import some


def remove(source: Checkout, home: Home, run: Run | None = None) -> list[str]:
    """Returns where things were saved. `run` has ended, and all its work is committed."""
    tree, archive = BranchTree(home.root, home.branch), homes.archive(source.common_dir, home.run)
    try:
        if home.is_work_tree:
            tree.convert_if_linked(source)
            _keep_files(tree, run, archive)
        saved = tree.save_commits(source, home.run, archive, LITTER)
    except (GitError, OSError) as error:
        raise GitError(
            f"{home.root} stays, since what it alone holds could not be saved: {error}",
            f"`wfm resume --run {home.run}` tries again",
            detail=error.detail if isinstance(error, GitError) else None,
        ) from None
    local_events.copy_out(home)
    discard(home)
    saved_to = list(map(_describe, saved))
    if home.root.exists():
        saved_to.append(f"{home.root} could not be deleted whole; nothing in it is needed")
    files = sorted(
        str(file.relative_to(folder))
        for folder in archive.glob("files-*")
        for file in folder.rglob("*")
        if not file.is_dir() and ".git" not in file.parts
    )
    if files:
        saved_to.append(f"files that are not on the branch are kept in {archive}: {some(files, 5)}")
    return saved_to


def discard(home: Home) -> None:
    """With its notes, caches and throwaway packages. Nothing is saved."""
    homes.environment_file(home.root).unlink(missing_ok=True)
    BranchTree(home.root, home.branch).remove()
    output = local_events.folder_beside(home, home.run).parent
    for entry in list(home.root.parent.glob("*")):
        if entry.name not in (homes.IGNORED, output.name, home.root.name, RUN_GIT_DIR):
            leftovers.delete(entry)


def _keep_files(tree: BranchTree, run: Run | None, archive: Path) -> None:
    if run is None:
        paths = Checkout.discover(tree.root).status()
        work = (p for p in paths if not (p[-1] == "/" or p.startswith(f"{SESSIONS_PATH}/")))
        tree.keep_uncommitted([path for path in work if not leftovers.is_cache(tree.root, path)])
        ignored = leftovers.files_in(tree.root, tree.ignored(), [SESSIONS_PATH])
        prepared = set(load_cached(homes.setup_file(tree.root)).get("paths", ()))
        others = [path for path in ignored if not leftovers.is_within(path, prepared)]
    else:
        by_checks = set(load_cached(homes.delivery_file(tree.root)).get("remade", ()))
        others = [path for path in leftovers.off_branch(run, tree) if path not in by_checks]
        if run.state.outcome == "aborted":
            others += leftovers.edited_since(
                run, leftovers.from_setup(run), homes.setup_file(tree.root)
            )
    leftovers.move(others, tree.root, leftovers.new_folder(archive))


def _describe(saved: Saved) -> str:
    if not saved.path:
        return f"commits that are not on the branch are kept as {some(saved.refs, 5)}"
    return (
        f"the commits made in {saved.path} are kept in {saved.git_dir}, as {some(saved.refs, 5)}; "
        "push any that the branch points at"
    )
