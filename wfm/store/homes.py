"""Finds runs from any checkout: its own, and those that wfm leads on branches of their own.

The branch is the truth. Its folder in the cache is a work tree while the run is open here, and
otherwise only a copy of its records, which is made again whenever it is missing.
"""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wfm.git import objects
from wfm.git.checkout import Checkout
from wfm.layout import SESSIONS_PATH
from wfm.store import places, standings
from wfm.store.files import load_cached, save_cached, write_atomically
from wfm.store.standings import Standing

_BRANCH = re.compile(r"(?m)^(\w+) (wfm/\w+-(\d{4}-\d\d-\d\d_[0-9a-f]{8}))$")
_CHILD = re.compile(rb'"kind": "delegated".*"child": "([\w-]+)"')


@dataclass(frozen=True)
class Home:
    run: str
    branch: str
    root: Path

    @classmethod
    def of(cls, checkout: Checkout, run: str, branch: str) -> "Home":
        folder = places.cache_directory(checkout.common_dir) / "runs" / run
        return cls(run, branch, folder / (checkout.common_dir.parent.name or "work"))

    @property
    def is_work_tree(self) -> bool:
        return (self.root / ".git").exists()


@dataclass(frozen=True)
class Found:
    folder: Path
    home: Home | None
    """`None` for a run of the checkout itself."""


def branch_for(workflow: str, run: str) -> str:
    return f"wfm/{workflow}-{run}"


def environment_file(root: Path) -> Path:
    """What a run's work tree adds to the environment of its commands."""
    return root.parent / "environment.json"


def branches(checkout: Checkout) -> list[tuple[str, str, str]]:
    """The tip, the name and the run of each run's own branch."""
    listing = ("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads/wfm")
    return _BRANCH.findall(checkout.git(*listing))


def led(checkout: Checkout) -> list[Home]:
    homes = []
    for tip, branch, run in branches(checkout):
        home = Home.of(checkout, run, branch)
        if home.root == checkout.root:
            return []  # Within a run's own work tree, no other is meant.
        is_here = branch == checkout.branch or _is_merged(checkout, home)
        if home.is_work_tree or (not is_here and _copy_records(checkout, home, tip)):
            homes.append(home)
    return homes


def find(checkout: Checkout, name: str) -> Found | None:
    own = [Found(folder, None) for folder in standings.folders_named(checkout.root, name)]
    others = [Found(f, h) for h in led(checkout) for f in standings.folders_named(h.root, name)]
    # A branch also has the runs that were committed before it began.
    leading = [found for found in others if found.home and found.home.run == found.folder.name]
    is_over = own and (own[0].folder / standings.STATUS_FILE).exists()
    return next(iter(own if is_over else [*leading, *own, *others]), None)


def open_runs(checkout: Checkout) -> list[Standing]:
    return _gathered(checkout, standings.open_runs)


def all_runs(checkout: Checkout, limit: int | None = None) -> list[Standing]:
    return _gathered(checkout, lambda root: standings.all_runs(root, limit))[:limit]


def latest(checkout: Checkout) -> list[Standing]:
    """The first is the newest run that no other started."""
    return _gathered(checkout, standings.latest)


def _gathered(checkout: Checkout, read: Callable[[Path], list[Standing]]) -> list[Standing]:
    runs = {standing.run: standing for standing in read(checkout.root)}
    for home in led(checkout):
        if (own := runs.get(home.run)) and own.is_over:
            continue
        runs.pop(home.run, None)
        family = {home.run}
        for standing in reversed(read(home.root)):
            if standing.run in family or standing.parent in family:
                family.add(standing.run)
                runs[standing.run] = standing
    return sorted(runs.values(), key=lambda standing: standing.began, reverse=True)


def _is_merged(checkout: Checkout, home: Home) -> bool:
    """People keep thousands of such branches, and the checkout has all that they hold."""
    workflow = home.branch.removeprefix("wfm/").removesuffix(f"-{home.run}")
    return (checkout.root / SESSIONS_PATH / workflow / home.run / standings.STATUS_FILE).exists()


def _copy_records(checkout: Checkout, home: Home, tip: str) -> bool:
    stamp = home.root.parent / "copied.json"
    if load_cached(stamp).get("tip") == tip and home.root.is_dir():
        return True
    listing = objects.listing(checkout.root, tip, [SESSIONS_PATH])
    blobs = {path: blob for path, _, blob in listing if ".." not in path.split("/")}
    pending, copied = [home.run], set()
    try:
        shutil.rmtree(home.root, ignore_errors=True)
        while pending:
            copied.add(run := pending.pop())
            files = {path: blob for path, blob in blobs.items() if path.split("/")[-2] == run}
            contents = objects.read_blobs(checkout.root, files.values())
            for path, blob in files.items():
                write_atomically(home.root / path, data := contents.get(blob, b""))
                pending += {child.decode() for child in _CHILD.findall(data)} - copied
    except OSError:  # An agent's sandbox may forbid the cache.
        return False
    save_cached(stamp, {"tip": tip})
    return True
