"""Reads runs without changing them."""

from wfm.config import uses_wfm
from wfm.engine import position, run_tree
from wfm.engine.position import Position
from wfm.engine.run import Run
from wfm.engine.transaction import Cwd, checkout_of, find
from wfm.git.repo import Repo
from wfm.locks import is_locked
from wfm.runs import locations
from wfm.runs.index import RunSummary


def status(*, run: str | None = None, with_prompt: bool = True, cwd: Cwd = ".") -> Position:
    """Where a run stands: by default the newest open one, or else the last."""
    checkout = Repo.discover(cwd)
    open_runs = locations.open_runs(checkout)
    latest = open_runs or ([] if run else locations.latest(checkout))
    if not (run or latest):
        choices = ["wfm workflows"] if uses_wfm(checkout.root) else ["wfm init", "wfm workflows"]
        return Position(None, None, None, message="No run yet.", choices=choices)
    now = position_of(checkout, find(checkout, run or latest[0].run), with_prompt=with_prompt)
    now.other_runs = [standing.run for standing in open_runs if standing.run != now.run]
    return now


def position_of(checkout: Repo, found: locations.FoundRun, *, with_prompt: bool = True) -> Position:
    """As an onlooker sees it, who can tell a run at work from one that was interrupted."""
    root = Run.open(checkout_of(checkout, found), found.folder)
    now = position.locate(root, with_prompt=with_prompt)
    busy = next(filter(None, (member.state.busy for member in run_tree.members(root))), None)
    if busy and is_locked(root.folder):
        now.status, now.waiting_for, now.choices = "running", None, []
        now.message = f"wfm is running {busy['on']}"
    elif root.state.lead and now.status == "running":
        now.choices, now.prompt, now.message = [], None, f"{root.state.lead.agent} is at work"
        if not (root.is_at_home and is_locked(root.root.parent)):
            now.status, now.waiting_for = "paused", "resume"
            now.message = "no agent is at work: wfm was interrupted, or has handed it over"
            now.choices = [f"wfm resume --run {root.id}"]
    elif not (root.state.ending or root.is_ours):
        now.notices.append("this run was last written elsewhere")
        now.choices = [f"wfm resume --run {root.id}"]
    return now


def history(*, limit: int | None = None, cwd: Cwd = ".") -> list[RunSummary]:
    """The runs of workflows in this checkout and on wfm's branches, newest first."""
    return locations.all_runs(Repo.discover(cwd), limit)
