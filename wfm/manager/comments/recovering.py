"""Brings a run that another clone has pushed into this one.

A run's log names commands and an agent. So only a commit that wfm has named on the issue as its
own is taken up: nothing that was pushed on top of it ever runs.
"""

from collections.abc import Collection

from wfm.conductor import leading, removal, workplace
from wfm.engine.acts import by_agent
from wfm.engine.acts.visit import visiting
from wfm.engine.subworkflows import family
from wfm.errors import InputError
from wfm.git import history, objects
from wfm.git.checkout import Checkout
from wfm.git.remote import Remote
from wfm.git.repository import Repository
from wfm.layout import SESSIONS_PATH
from wfm.store.homes import Home


def fetch(source: Checkout, remote: Remote, home: Home, vouched: Collection[str]) -> None:
    """Make the local branch as new as the pushed one. This runs nothing."""
    pushed, local = remote.fetch(home.branch), _tip(source, home)
    if not pushed or (local and history.is_ancestor(source.root, pushed, local)):
        return
    _require_vouched(home, pushed, vouched)
    remote.deepen(home.branch)
    repo = Repository.discover(source.root)
    if local and not (history.is_ancestor(source.root, local, pushed) and _is_clean(home)):
        raise InputError(
            f"run {home.run} has gone on both in this clone and on the pushed {home.branch}",
            "go on from a fresh clone",
        )
    if home.is_work_tree:
        leading.require_idle(home)
        removal.remove(source, home)
    if repo.is_checked_out(home.branch):
        raise InputError(f"{home.branch} is checked out here", "switch to another branch")
    repo.publish(home.branch, pushed, replaces=local or "")


def take_up(source: Checkout, home: Home, vouched: Collection[str]) -> None:
    """Give the run a work tree here. Unlike `wfm resume`, this leaves it waiting as it was."""
    if home.is_work_tree:
        leading.require_idle(home)
    if not (home.is_work_tree and _is_ours(home)):
        _require_vouched(home, _tip(source, home), vouched)
        workplace.make(source, home, None)
        with visiting(home.run, home.root, foreign=True) as visit:
            by_agent.adopt(visit)
    with visiting(home.run, home.root) as visit:
        workplace.furnish(source, home, visit.root)


def _require_vouched(home: Home, tip: str | None, vouched: Collection[str]) -> None:
    if tip not in vouched:
        raise InputError(
            f"{home.branch} is not as wfm left it, so nothing on it is run for a comment",
            f"fetch it, and review it with `wfm resume --run {home.run}`",
        )


def _tip(source: Checkout, home: Home) -> str | None:
    return objects.commit_id(source.root, f"refs/heads/{home.branch}")


def _is_clean(home: Home) -> bool:
    paths = Checkout.discover(home.root).status() if home.is_work_tree else ()
    return all(path.startswith(f"{SESSIONS_PATH}/") for path in paths)


def _is_ours(home: Home) -> bool:
    with visiting(home.run, home.root, foreign=True) as visit:
        return family.is_ours(visit.root)
