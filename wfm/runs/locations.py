"""Finds runs from any checkout: its own, and those that wfm leads on branches of their own.

The branch is the truth. Its folder in the cache is a work tree while the run is open here, and
otherwise only a copy of its records, which is made again whenever it is missing.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm import user_dirs
from wfm.files import load_state, remove_tree, save_state, write_disposable
from wfm.git import objects, refs
from wfm.git.repo import Repo
from wfm.locks import is_locked
from wfm.paths import SESSIONS_PATH
from wfm.runs import index
from wfm.runs.index import RunSummary
from wfm.user_dirs import RUN_GIT_DIR, is_run_git_dir

IGNORED_FOLDER = "ignored"
"""The folder beside a run's work tree to which an agent's ignored files are moved."""

_BRANCH = re.compile(r"wfm/\w+-(\d{4}-\d\d-\d\d_[0-9a-f]{8})")
_CHILD = re.compile(rb'"kind": "delegated".*"child": "([\w-]+)"')


@dataclass(frozen=True)
class RunLocation:
    run: str
    branch: str
    root: Path

    @classmethod
    def of(cls, checkout: Repo, run: str, branch: str) -> "RunLocation":
        return _homes(checkout)(run, branch)

    @property
    def is_work_tree(self) -> bool:
        return (self.root / ".git").exists()


@dataclass(frozen=True)
class FoundRun:
    folder: Path
    home: RunLocation | None
    """`None` for a run of the checkout itself."""


def _homes(checkout: Repo) -> Callable[[str, str], RunLocation]:
    """A work tree stays where it was made, even if this process cannot write to that cache."""
    git_dir = checkout.common_dir
    name, writable = git_dir.parent.name or "work", user_dirs.cache_directory(git_dir) / "runs"
    roots = _work_trees(checkout)
    if user_dirs.is_in_cache(checkout.root, git_dir):
        roots[checkout.root.parent.name] = checkout.root
    return lambda run, branch: RunLocation(run, branch, roots.get(run) or writable / run / name)


def _work_trees(checkout: Repo) -> dict[str, Path]:
    caches = user_dirs.cache_directories(checkout.common_dir)
    links = (link for cache in caches for link in cache.glob("runs/*/*/.git"))
    return {link.parent.parent.name: link.parent for link in links}


def branch_for(workflow: str, run: str) -> str:
    return f"wfm/{workflow}-{run}"


def environment_file(root: Path) -> Path:
    """What a run's work tree adds to the environment of its commands."""
    return root.parent / "environment.json"


def setup_file(root: Path) -> Path:
    """Names the files that preparing a run's work tree has put there."""
    return root.parent / "setup.json"


def delivery_file(root: Path) -> Path:
    """What was last shown to hold of the tree that the run's branch gets."""
    return root.parent / "delivery.json"


def archive_folder(common_dir: Path, run: str) -> Path:
    """A lasting place, for what a run's work tree held and its branch does not."""
    return user_dirs.runs_directory(common_dir).with_name("kept") / run


def run_branches(checkout: Repo) -> list[tuple[str, str, str]]:
    """The tip, the name and the run of each run's own branch."""
    found = (
        (ref, _BRANCH.fullmatch(ref.branch))
        for ref in refs.list_refs(checkout.root, "refs/heads/wfm")
    )
    return [(ref.id, ref.branch, match[1]) for ref, match in found if match]


def headless_runs(checkout: Repo) -> list[RunLocation]:
    if is_run_git_dir(checkout.git_dir):
        return []  # There, no other run is meant.
    listed, home_of = run_branches(checkout), _homes(checkout)
    homes = list(_without_a_branch(checkout, {run for _, _, run in listed}))
    for tip, branch, run in listed:
        home = home_of(run, branch)
        if home.root == checkout.root:
            return []  # It is a linked work tree, which the next act on its run converts.
        is_here = branch == checkout.branch or _is_merged(checkout, home)
        if home.is_work_tree or (not is_here and _copy_records(checkout, home, tip)):
            homes.append(home)
    return homes


def find(checkout: Repo, name: str) -> FoundRun | None:
    own = [FoundRun(folder, None) for folder in index.folders_named(checkout.root, name)]
    others = [
        FoundRun(f, h) for h in headless_runs(checkout) for f in index.folders_named(h.root, name)
    ]
    # A branch also has the runs that were committed before it began.
    leading = [found for found in others if found.home and found.home.run == found.folder.name]
    is_over = own and (own[0].folder / index.STATUS_FILE).exists()
    return next(iter(own if is_over else [*leading, *own, *others]), None)


def open_runs(checkout: Repo) -> list[RunSummary]:
    return _gathered(checkout, index.open_runs_in)


def all_runs(checkout: Repo, limit: int | None = None) -> list[RunSummary]:
    return _gathered(checkout, lambda root: index.runs_in(root, limit))[:limit]


def latest(checkout: Repo) -> list[RunSummary]:
    """The first is the newest run that no other started."""
    return _gathered(checkout, index.latest_in)


def _gathered(checkout: Repo, read: Callable[[Path], list[RunSummary]]) -> list[RunSummary]:
    runs = {standing.run: standing for standing in read(checkout.root)}
    for home in headless_runs(checkout):
        if (own := runs.get(home.run)) and own.is_over:
            continue
        runs.pop(home.run, None)
        family = {home.run}
        for standing in reversed(read(home.root)):
            if standing.run in family or standing.parent in family:
                family.add(standing.run)
                runs[standing.run] = standing
    return sorted(runs.values(), key=lambda standing: standing.began, reverse=True)


def _without_a_branch(checkout: Repo, with_one: set[str]) -> Iterator[RunLocation]:
    """git lets the user delete the branch of an open run. Its next commit makes it again."""
    for run, root in _work_trees(checkout).items():
        if run not in with_one:
            from wfm.git.branch_tree import BranchTree  # Hooks need not import it.

            if tree := BranchTree.at(root):
                yield RunLocation(run, tree.branch, root)


def _is_merged(checkout: Repo, home: RunLocation) -> bool:
    """People keep thousands of such branches, and the checkout has all that they hold."""
    workflow = home.branch.removeprefix("wfm/").removesuffix(f"-{home.run}")
    return (checkout.root / SESSIONS_PATH / workflow / home.run / index.STATUS_FILE).exists()


def _copy_records(checkout: Repo, home: RunLocation, tip: str) -> bool:
    stamp = home.root.parent / "copied.json"
    if load_state(stamp).get("tip") == tip and home.root.is_dir():
        return True
    if home.root.is_dir() and not stamp.exists():
        if is_locked(home.root.parent):
            return False  # A work tree is being made or removed.
        if environment_file(home.root).exists() and (home.root.parent / RUN_GIT_DIR).exists():
            from wfm.git.branch_tree import BranchTree

            BranchTree(home.root, home.branch).link()  # A command has deleted its `.git`.
            return True
    listing = objects.list_tree(checkout.root, tip, [SESSIONS_PATH])
    blobs = {path: blob for path, _, blob in listing if ".." not in path.split("/")}
    pending, copied = [home.run], set()
    try:
        remove_tree(home.root)
        while pending:
            copied.add(run := pending.pop())
            files = {path: blob for path, blob in blobs.items() if path.split("/")[-2] == run}
            contents = objects.read_blobs(checkout.root, files.values())
            for path, blob in files.items():
                write_disposable(home.root / path, data := contents.get(blob, b""))
                pending += {child.decode() for child in _CHILD.findall(data)} - copied
    except OSError:  # An agent's sandbox may forbid the cache.
        return False
    save_state(stamp, {"tip": tip})
    return True
