"""Reads the docket from the checkout, from every other branch, and from the forge's last answer."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from wfm.config import Config
from wfm.errors import InputError
from wfm.git import objects
from wfm.git.checkout import Checkout
from wfm.git.command import split_paths
from wfm.learning.proposals.docket import BRANCH, Docket, Pull
from wfm.learning.proposals.records import PROPOSALS_PATH, Entry
from wfm.store import links, places
from wfm.store.files import load_cached, save_cached
from wfm.store.locks import lock_directory
from wfm.store.versions import NewerFormatError


def read(checkout: Checkout) -> Docket:
    docket = Docket()
    own = links.records(checkout.root, PROPOSALS_PATH, "WA-*.json")
    listing = ("ls-files", "-z", "--others", "--", PROPOSALS_PATH)
    untracked = set(split_paths(checkout.git(*listing))) if own else set()
    for file in own:
        path = f"{PROPOSALS_PATH}/{file.name}"
        if entry := _decoded(file.read_bytes(), path, docket):
            docket.uncommitted |= {path: entry} if path in untracked else {}
            if path not in untracked or _took_effect(checkout.root, entry):
                docket.entries.append(entry)
    _read_branches(checkout, docket, {file.name for file in own})
    with contextlib.suppress(TypeError):
        docket.pulls |= {key: Pull(**pull) for key, pull in load_cached(_cache(checkout)).items()}
    return docket


@contextlib.contextmanager
def editing(checkout: Checkout) -> Iterator[Docket]:
    (folder := links.direct(checkout.root, PROPOSALS_PATH)).mkdir(parents=True, exist_ok=True)
    with lock_directory(folder):
        yield read(checkout)


def add(checkout: Checkout, docket: Docket, entry: Entry) -> None:
    """It takes the place of any record of the same step that git has not been given yet."""
    path = entry.save(checkout.root)
    for other, old in list(docket.uncommitted.items()):
        if (old.problem, old.step) == (entry.problem, entry.step):
            (checkout.root / other).unlink(missing_ok=True)
            del docket.uncommitted[other]
            docket.entries = [each for each in docket.entries if each is not old]
    docket.uncommitted[path] = entry
    docket.entries.append(entry)


def remember(checkout: Checkout, docket: Docket) -> None:
    """So that a listing needs no network. The forge is asked again before anything is opened."""
    heard = {key: dataclasses.asdict(pull) for key, pull in docket.pulls.items() if pull.url}
    save_cached(_cache(checkout), heard)


def default_branch(checkout: Checkout) -> str | None:
    with contextlib.suppress(InputError):  # Broken settings do not hide what was decided.
        if stated := Config.load(checkout.root).default_branch:
            return dataclasses.replace(checkout, stated_default=stated).default_branch
    return checkout.default_branch


def _cache(checkout: Checkout) -> Path:
    return places.cache_directory(checkout.common_dir) / "proposal-pulls.json"


def _took_effect(root: Path, entry: Entry) -> bool:
    """An approval is recorded first, and happens at the instant that its file is replaced."""
    if entry.step != "approved" or not entry.applied:
        return True
    file = root / entry.applied.path
    return file.is_file() and f"{entry.id}-{entry.problem}".encode() in file.read_bytes()


def _read_branches(checkout: Checkout, docket: Docket, seen: set[str]) -> None:
    """The default branch's records all count. Of another's, only a rejection does."""
    listing = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes")
    tips = [
        (commit, ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1])
        for commit, ref in (line.split(" ") for line in checkout.git(*listing).splitlines())
    ]
    for named in filter(None, (BRANCH.fullmatch(branch) for _, branch in tips)):
        docket.pulls[named[2]] = Pull(named[1], named[2])
    folders = objects.look_up(checkout.root, ((commit, PROPOSALS_PATH) for commit, _ in tips))
    trees: dict[str, bool] = {}
    default = default_branch(checkout) if folders else None
    for commit, branch in tips:
        if (folder := folders.get((commit, PROPOSALS_PATH))) and folder.is_directory:
            trees[folder.id] = trees.get(folder.id) or branch == default
    records: dict[str, tuple[str, bool]] = {}
    for tree in sorted(trees, key=trees.__getitem__):
        for name, blob in objects.files_at(checkout.root, tree).items():
            if name.startswith("WA-") and name.endswith(".json") and name not in seen:
                records[name] = blob, trees[tree]
    contents = objects.read_blobs(checkout.root, {blob for blob, _ in records.values()})
    for name, (blob, is_default) in sorted(records.items()):
        if entry := _decoded(contents.get(blob, b""), f"{PROPOSALS_PATH}/{name}", docket):
            docket.elsewhere.setdefault(entry.problem, entry.id)
            docket.entries += [entry] if is_default or entry.step == "rejected" else []


def _decoded(data: bytes, path: str, docket: Docket) -> Entry | None:
    try:
        return Entry.decode(data, path)
    except InputError as error:
        is_newer = isinstance(error, NewerFormatError)
        docket.warnings.append(f"{error.message}; {error.hint if is_newer else 'it is left out'}")
        return None
