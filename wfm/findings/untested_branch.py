"""The name of the branch for the fixes that are held back, and whether wfm may rebuild it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.forges.pull_requests import IsOwn, foreign_commits
from wfm.git import history
from wfm.git.repo import Repo


@dataclass(frozen=True)
class UntestedBranch:
    name: str
    replaces: str = ""
    """Its tip, if an earlier run made it and this one rebuilds it."""


def available(
    repo: Repo, branch: str, bases: Sequence[str] = (), is_own: IsOwn | None = None
) -> Iterator[UntestedBranch]:
    """The names that `branch`'s untested fixes can have here, best first.

    With `is_own`, an existing branch is one of them, unless someone has worked on it.
    """
    numbered = (f"{branch}-untested-{number}" for number in itertools.count(2))
    for name in itertools.chain([f"{branch}-untested"], numbered):
        if not repo.conflicting_branch(name):
            yield UntestedBranch(name)
        elif is_own and (tip := repo.tip(name)) and not repo.is_checked_out(name):
            commits = history.log(repo.root, tip, without=bases)
            if not foreign_commits(repo.root, commits, is_own, branch=name):
                yield UntestedBranch(name, tip)
