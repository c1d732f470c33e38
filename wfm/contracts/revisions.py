"""A project's workflows as they are staged, or as a commit has them."""

from collections.abc import Mapping

from wfm.git import staged as index
from wfm.git.checkout import Checkout
from wfm.git.command import split_paths
from wfm.layout import META_PATH, bears_on_grades
from wfm.workflows.catalog import Catalog


def staged(checkout: Checkout) -> Catalog:
    return Catalog(checkout.root, _read(checkout, index.staged_files(checkout)), alone=True)


def files_at(checkout: Checkout, commit: str) -> dict[str, bytes]:
    listing = checkout.git("ls-tree", "-z", commit, "--", f"{META_PATH}/")
    rows = (row.split("\t", 1) for row in split_paths(listing))
    blobs = {path: facts.split()[2] for facts, path in rows if facts.startswith("100")}
    return _read(checkout, blobs)


def _read(checkout: Checkout, blobs: Mapping[str, str]) -> dict[str, bytes]:
    ids = {path: id for path, id in blobs.items() if bears_on_grades(path)}
    data = index.read_blobs(checkout, ids.values())
    return {path: data[id] for path, id in ids.items()}
