"""The file in which a headless run's work tree records the repository that it was made from."""

import json
from pathlib import Path
from typing import Any

from wfm.git import refs
from wfm.user_dirs import RUN_GIT_DIR

ORIGIN_FILE = "wfm-origin.json"


def read_origin(root: Path) -> dict[str, Any]:
    """The origin of the work tree at `root`. It is empty if no run made that tree."""
    file = root.parent / RUN_GIT_DIR / ORIGIN_FILE
    origin: dict[str, Any] = json.loads(file.read_bytes()) if file.is_file() else {}
    return origin if origin.get("name") == root.name else {}


def source_of(root: Path) -> Path:
    """The user's checkout: `root` itself, unless that is a run's work tree.

    If the checkout that the tree was made from is gone, this is the first that remains.
    """
    if not (origin := read_origin(root)):
        return root
    made_from, cache = Path(origin["source"]), root.parents[2]
    if (made_from / ".git").exists() and not made_from.is_relative_to(cache):
        return made_from
    others = refs.work_trees(Path(origin["source_dir"]))
    return next((other for other in others if (other / ".git").exists()), made_from)
