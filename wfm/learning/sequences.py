"""Which run followed which."""

import itertools
from datetime import datetime, timedelta

from wfm.engine.outcome.digest import RunDigest
from wfm.learning.history import History

_SITTING = timedelta(hours=24)


def predecessors(history: History) -> dict[str, RunDigest]:
    """By a run's id, the one that had just completed: in one plan, or within a day."""
    known = history.by_id
    lines = [[known[id] for id in run.children if id in known] for run in history.runs]
    lines.append([run for run in history.runs if not run.parent])
    return {
        second.run: first
        for line in lines
        for first, second in itertools.pairwise(line)
        if first.outcome == "completed" and (second.parent or _came_next(first, second))
    }


def _came_next(first: RunDigest, second: RunDigest) -> bool:
    pause = datetime.fromisoformat(second.began) - datetime.fromisoformat(first.ended)
    return timedelta(0) <= pause <= _SITTING
