"""The checks that failed on a tree, so that `wfm task done` takes no passing score for it.

They are local. A failure lapses when its check passes or the work changes, but not with a commit.
"""

import contextlib
from collections.abc import Collection
from dataclasses import asdict, dataclass

from wfm import cache
from wfm.checks.work import read_work
from wfm.errors import WfmError
from wfm.git.repo import Repo
from wfm.languages import is_code
from wfm.local_state import LocalState

_FILE = "failures.json"
_MAX_KEPT = 20


@dataclass(frozen=True)
class Failure:
    what: str
    """One line for the agent, with secrets masked."""
    is_test: bool
    """Whether a passing run of all the tests overrules it."""
    base: str
    work: str
    """A digest of how the files differed from `base`."""


def record(repo: Repo, check: str, what: str, *, is_test: bool) -> None:
    """Note that `check` fails on the files as they are now."""
    if repo.head and (work := _digest(repo, repo.head)):
        others = [item for item in _load(repo).items() if item[0] != check]
        _save(repo, dict([*others, (check, Failure(what, is_test, repo.head, work))][-_MAX_KEPT:]))


def clear(repo: Repo, checks: Collection[str], *, tests: bool = False) -> None:
    """Forget the failures of `checks`, which have passed. With `tests`, all the tests have."""
    known = _load(repo)
    left = {c: f for c, f in known.items() if not (c in checks or (tests and f.is_test))}
    if left != known:
        _save(repo, left)


def current(repo: Repo) -> list[Failure]:
    """The failures of the files as they are now, newest first."""
    known = list(_load(repo).values())
    digests = {base: _digest(repo, base) for base in {failure.base for failure in known}}
    return [failure for failure in reversed(known) if failure.work == digests[failure.base]]


def _digest(repo: Repo, base: str) -> str | None:
    """An untracked file that is not code, such as a check's saved output, is no change."""
    with contextlib.suppress(WfmError):  # The commit may be gone.
        aside = {path for path in repo.new_files() if not is_code(path)}
        entries = read_work(repo, base).entries
        return cache.digest(sorted(item for item in entries.items() if item[0] not in aside))
    return None


def _load(repo: Repo) -> dict[str, Failure]:
    try:
        return {check: Failure(**it) for check, it in LocalState(repo.git_dir).load(_FILE).items()}
    except TypeError:  # Another version of wfm wrote it.
        return {}


def _save(repo: Repo, failures: dict[str, Failure]) -> None:
    LocalState(repo.git_dir).save(_FILE, {check: asdict(it) for check, it in failures.items()})
