"""`wfm memory seal`: accepts manual edits and rewrites the summaries, here or by pull request."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from wfm.forges import find_forge, text
from wfm.forges.pull_requests import (
    Published,
)
from wfm.git import history
from wfm.git.repo import Repo
from wfm.memory import summaries, verify
from wfm.memory.default_branch import BankChange
from wfm.memory.verify import Health, MemoryProblem, require_bank

BRANCH = "wfm/seal"
_SUBJECT = "chore(wfm): refresh the summaries"


@dataclass
class Sealed:
    problems: list[MemoryProblem]
    path: str | None
    """The path of the index."""
    base: str
    """The default branch."""
    files: list[str] = field(default_factory=list)
    """The summaries that were out of date."""
    branch: str | None = None
    pull_request: Published | None = None
    warnings: list[str] = field(default_factory=list)


def propose_seal(
    *, cwd: str | os.PathLike[str] = ".", also: Callable[[Repo], object] = lambda _: None
) -> Sealed:
    """Seal the default branch in a temporary clone, and keep one pull request for the result.

    With no forge, a local branch holds it. `also` rewrites more summaries in that clone.
    """
    repo = Repo.discover(cwd).require_commit()
    change = BankChange.begin(repo, find_forge(repo.root), BRANCH, _SUBJECT)
    with change.editing() as bank:
        health = seal_memory(cwd=bank.root)
        also(bank.checkout)
    sealed = Sealed(health.problems, health.path, change.base, warnings=change.warnings)
    if change.commit:
        sealed.files = sorted(history.changed_files(repo.root, change.commit))
        sealed.branch = BRANCH
    listed = "\n".join(f"- {text.plain(path)}" for path in sealed.files)
    sealed.pull_request = change.publish(
        f"These summaries lag behind the records on {text.plain(change.base)}:\n\n{listed}\n\n"
        "They are derived from the other files, and `wfm memory seal --pr` rebuilds this branch."
    )
    return sealed


def seal_memory(*, cwd: str | os.PathLike[str] = ".") -> Health:
    """Accept every edit and removal, and rewrite the summaries. Damaged files stay unsealed."""
    with summaries.editing(cwd) as bank:
        require_bank(bank)
        intended = {p.path for p in verify.find_problems(bank) if p.kind in ("changed", "missing")}
        summaries.refresh(bank, written=intended, anywhere=True)
        return Health(verify.find_problems(bank), bank.index)
