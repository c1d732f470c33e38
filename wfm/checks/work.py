"""The user's work in the checkout, less wfm's own files and what tools have left there."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from wfm.checks.artifacts import is_artifact
from wfm.git import changes
from wfm.git.changes import Work
from wfm.git.repo import Repo
from wfm.paths import locate_bank
from wfm.text import join_first


def read_work(repo: Repo, base: str, inputs: Collection[Path] = ()) -> Work:
    """`inputs` are no part of it, nor are the standard streams, as with `> result.json`."""
    files: list[Path | int] = [*inputs, 0, 1, 2]
    given = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            given.append(os.stat(file))  # noqa: PTH116 - it takes a descriptor.

    def is_left_out(path: str) -> bool:
        with contextlib.suppress(OSError):
            facts = (repo.root / path).lstat()
            if any(os.path.samestat(facts, other) for other in given):
                return True
        return is_artifact(path)

    own = locate_bank(repo).record_folders
    return changes.read_work(repo, base, without=own, is_artifact=is_left_out)


def nested_warnings(work: Work) -> list[str]:
    listed = join_first(work.nested, 3)
    return [f"the work inside {listed} is left out: it is another repository's"] if listed else []
