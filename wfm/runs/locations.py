"""Where headless runs live: each has a branch of its own, and a folder in the cache.

The branch is the source of truth. The folder is a work tree while the run is open on this machine.
Otherwise it is a copy of the run's records, which is made again whenever it is missing.
"""

import contextlib
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm import user_dirs
from wfm.files import load_state, remove_tree, save_state, write_disposable
from wfm.git import objects, refs
from wfm.git.repo import Repo
from wfm.locks import is_locked
from wfm.paths import LOCAL, SESSIONS_PATH, STATUS_FILE
from wfm.runs import log
from wfm.user_dirs import RUN_GIT_DIR, is_run_git_dir
from wfm.version import NewerFormatError

IGNORED_FOLDER = "ignored"
"""The folder beside a run's work tree to which an agent's ignored files are moved."""

_BRANCH = re.compile(r"wfm/\w+-(\d{4}-\d\d-\d\d_[0-9a-f]{8})")


@dataclass(frozen=True)
class RunLocation:
    run: str
    branch: str
    root: Path
    """The run's work tree, or the copy of its records."""

    @property
    def is_work_tree(self) -> bool:
        return (self.root / ".git").exists()


def locate(repo: Repo, run: str, branch: str) -> RunLocation:
    return _locator(repo)(run, branch)


def branch_for(workflow: str, run: str) -> str:
    return f"wfm/{workflow}-{run}"


def run_branches(repo: Repo) -> list[tuple[str, str, str]]:
    """The tip, the name and the run id of each run's own branch."""
    listed = refs.list_refs(repo.root, "refs/heads/wfm")
    matches = ((ref, _BRANCH.fullmatch(ref.branch)) for ref in listed)
    return [(ref.id, ref.branch, match[1]) for ref, match in matches if match]


def headless_runs(repo: Repo) -> list[RunLocation]:
    """The locations of the headless runs whose latest records the checkout does not have."""
    if is_run_git_dir(repo.git_dir):
        return []  # Inside a run's work tree, commands see only that tree's runs.
    branches, location_of = run_branches(repo), _locator(repo)
    found = list(_without_a_branch(repo, {run for _, _, run in branches}))
    for tip, branch, run in branches:
        location = location_of(run, branch)
        if location.root == repo.root:
            return []  # This is a linked work tree, which the next command on its run converts.
        is_here = branch == repo.branch or _is_merged(repo, location)
        if location.is_work_tree or (not is_here and _copy_records(repo, location, tip)):
            found.append(location)
    return found


def environment_file(root: Path) -> Path:
    """Holds the variables that a run's work tree adds to the environment of its commands."""
    return root.parent / "environment.json"


def setup_file(root: Path) -> Path:
    """Lists the files that workspace setup has put in a run's work tree."""
    return root.parent / "setup.json"


def delivery_file(root: Path) -> Path:
    """Records what was last verified about the tree that goes onto the run's branch."""
    return root.parent / "delivery.json"


def archive_folder(common_dir: Path, run: str) -> Path:
    """A permanent place for files that a run's work tree had and its branch does not."""
    return user_dirs.runs_directory(common_dir).with_name("kept") / run


def keep_full_data(location: RunLocation) -> None:
    """Before a work tree is removed, copy its runs' full events and proofs for the dashboard."""
    for local in location.root.glob(f"{SESSIONS_PATH}/*/*/{LOCAL}"):
        target = kept_folder(location, local.parent.name) / LOCAL
        with contextlib.suppress(OSError):  # The data is disposable.
            shutil.copytree(local / log.FULL_DATA, target / log.FULL_DATA, dirs_exist_ok=True)
        with contextlib.suppress(OSError):
            write_disposable(target / log.PROOF_FILE, (local / log.PROOF_FILE).read_bytes())


def kept_folder(location: RunLocation, run: str) -> Path:
    """Where `keep_full_data` puts one run's data. It is laid out like the run's folder."""
    return location.root.parent / "kept" / run


def _locator(repo: Repo) -> Callable[[str, str], RunLocation]:
    """A work tree stays where it was made, even if this process cannot write to that cache."""
    git_dir = repo.common_dir
    name, writable = git_dir.parent.name or "work", user_dirs.cache_directory(git_dir) / "runs"
    roots = _work_trees(repo)
    if user_dirs.is_in_cache(repo.root, git_dir):
        roots[repo.root.parent.name] = repo.root
    return lambda run, branch: RunLocation(run, branch, roots.get(run) or writable / run / name)


def _work_trees(repo: Repo) -> dict[str, Path]:
    caches = user_dirs.cache_directories(repo.common_dir)
    links = (link for cache in caches for link in cache.glob("runs/*/*/.git"))
    return {link.parent.parent.name: link.parent for link in links}


def _without_a_branch(repo: Repo, with_branch: set[str]) -> Iterator[RunLocation]:
    """git lets the user delete the branch of an open run. The run's next commit restores it."""
    for run, root in _work_trees(repo).items():
        if run not in with_branch:
            from wfm.git.branch_tree import BranchTree  # Hooks seldom need it.

            if tree := BranchTree.at(root):
                yield RunLocation(run, tree.branch, root)


def _is_merged(repo: Repo, location: RunLocation) -> bool:
    """Whether the checkout has the finished run. People keep thousands of merged branches."""
    workflow = location.branch.removeprefix("wfm/").removesuffix(f"-{location.run}")
    return (repo.root / SESSIONS_PATH / workflow / location.run / STATUS_FILE).exists()


def _copy_records(repo: Repo, location: RunLocation, tip: str) -> bool:
    """Copy the records of a run and its children from `tip`. Returns whether they are there."""
    root, marker = location.root, location.root.parent / "copied.json"
    if load_state(marker).get("tip") == tip and root.is_dir():
        return True
    if root.is_dir() and not marker.exists():
        if is_locked(root.parent):
            return False  # A work tree is being made or removed.
        if environment_file(root).exists() and (root.parent / RUN_GIT_DIR).exists():
            from wfm.git.branch_tree import BranchTree  # Hooks seldom need it.

            BranchTree(root, location.branch).link()  # A command has deleted its `.git`.
            return True
    listing = objects.list_tree(repo.root, tip, [SESSIONS_PATH])
    blobs = {path: blob for path, _, blob in listing if ".." not in path.split("/")}
    pending, copied = [location.run], set()
    try:
        remove_tree(root)
        while pending:
            copied.add(run := pending.pop())
            own = {path: blob for path, blob in blobs.items() if path.split("/")[-2] == run}
            contents = objects.read_blobs(repo.root, own.values())
            files = {path: contents.get(blob, b"") for path, blob in own.items()}
            for path, data in files.items():
                write_disposable(root / path, data)
            pending += _children(files) - copied
    except OSError:  # An agent's sandbox may forbid writing the cache.
        return False
    save_state(marker, {"tip": tip})
    return True


def _children(files: dict[str, bytes]) -> set[str]:
    try:
        return {str(event.data.get("child")) for event in log.scan_events(files, "delegated")}
    except NewerFormatError:  # The run is listed as such.
        return set()
