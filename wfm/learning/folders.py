"""Finds the folders of finished runs: in the checkout, on wfm's branches, and on this machine."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wfm.git import changes, objects
from wfm.git.checkout import Checkout
from wfm.layout import SESSIONS_PATH
from wfm.store import links, places
from wfm.store.standings import STATUS_FILE

_READ = ("events-", "implementation_outcomes")
"""How the names of the files begin that a digest is made from."""


@dataclass
class Folder:
    workflow: str
    run: str
    sizes: dict[str, int] = field(default_factory=dict)
    """Of its files on disk."""
    path: str = ""
    blobs: dict[str, str | None] = field(default_factory=dict)
    """What a branch has added to those, or with `None`, taken away."""

    @property
    def place(self) -> str:
        return f"{SESSIONS_PATH}/{self.workflow}/{self.run}"

    @property
    def is_closed(self) -> bool:
        return STATUS_FILE in self.sizes or bool(self.blobs.get(STATUS_FILE))

    @property
    def stamp(self) -> str:
        """A failed run can be retried until it is committed, and its log then grows."""
        parts = sorted((self.sizes | self.blobs).items())
        return " ".join(str(value) for name, value in parts if name.startswith(_READ))


def finished(checkout: Checkout) -> list[Folder]:
    """Each run that may have ended, once.

    One that fails on its branch has no `status.md` there, so that only its log can tell.
    """
    is_here = links.is_direct(checkout.root, SESSIONS_PATH)
    found = {f.run: f for f in _on_disk(checkout.root / SESSIONS_PATH)} if is_here else {}
    for (workflow, run), blobs in _on_branches(checkout).items():
        if not (folder := found.setdefault(run, Folder(workflow, run))).is_closed:
            folder.blobs = blobs
    # A run of `implement` that landed nothing has no branch.
    for runs in places.runs_directories(checkout.common_dir):
        for folder in _on_disk(runs):
            found.setdefault(folder.run, folder)
    return [folder for folder in found.values() if folder.is_closed or folder.blobs]


def read(checkout: Checkout, folders: Sequence[Folder]) -> Iterator[dict[str, bytes]]:
    """The files of each, with one git process for all."""
    ids = [id for f in folders for name, id in f.blobs.items() if id and name.startswith(_READ)]
    blobs = objects.read_blobs(checkout.root, ids)
    for folder in folders:
        own = (name for name in folder.sizes if name.startswith(_READ))
        files = {name: Path(folder.path, name).read_bytes() for name in own}
        yield files | {name: blobs[id] for name, id in folder.blobs.items() if id and id in blobs}


def _on_disk(sessions: Path) -> Iterator[Folder]:
    for workflow in _directories(sessions) if sessions.is_dir() else ():
        for run in _directories(workflow.path):
            files = (file for file in os.scandir(run) if file.is_file(follow_symlinks=False))
            sizes = {file.name: file.stat().st_size for file in files}
            yield Folder(workflow.name, run.name, sizes, run.path)


def _directories(path: str | Path) -> list[os.DirEntry[str]]:
    return [entry for entry in os.scandir(path) if entry.is_dir(follow_symlinks=False)]


def _on_branches(checkout: Checkout) -> dict[tuple[str, str], dict[str, str | None]]:
    """Only what HEAD lacks is walked: listing each branch's tree would take quadratic time."""
    unseen = ("--not", checkout.head) if checkout.head else ()
    commits = checkout.git("rev-list", "--topo-order", "--branches=wfm/", *unseen).split()
    folders: defaultdict[tuple[str, str], dict[str, str | None]] = defaultdict(dict)
    for change in changes.made_by(checkout.root, commits, [SESSIONS_PATH]):
        parts = change.path.removeprefix(f"{SESSIONS_PATH}/").split("/")
        if len(parts) == 3:
            blob = change.new_blob if change.new_path else None
            folders[parts[0], parts[1]].setdefault(parts[2], blob)
    return folders
