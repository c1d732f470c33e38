"""Which run a command means."""

import os
from pathlib import Path

from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.store import homes, standings
from wfm.store.homes import Found
from wfm.store.standings import Standing
from wfm.wording import nearest

Cwd = str | os.PathLike[str]


def find(checkout: Checkout, run: str | None, prefer: tuple[str, ...] = ()) -> Found:
    if not (found := homes.find(checkout, run or _only(checkout, prefer).run)):
        known = [standing.run for standing in homes.all_runs(checkout, 30)]
        raise InputError(
            f'no run is "{run}"', nearest(run or "", known) if known else "there is no run yet"
        )
    return found


def checkout_of(here: Checkout, found: Found) -> Checkout:
    """A copy of a run's records has no git of its own."""
    if found.home and found.home.is_work_tree:
        return Checkout.discover(found.home.root)
    return here


def top_of_id(checkout: Checkout, id: str) -> Path | None:
    found = standings.folders_named(checkout.root, id)
    return standings.top_of(found[0]) if found else None


def _only(checkout: Checkout, prefer: tuple[str, ...]) -> Standing:
    runs = homes.open_runs(checkout)
    preferred = [standing for standing in runs if standing.status in prefer]
    if len(runs) == 1 or len(preferred) == 1:
        return (preferred or runs)[0]
    if runs:
        listed = "; ".join(standing.describe() for standing in runs[:10])
        raise InputError(f"several runs are open: {listed}", "name one with --run ID")
    if ended := homes.latest(checkout):
        return ended[0]
    raise InputError("no run is open", '`wfm start WORKFLOW "REQUEST"` begins one')
