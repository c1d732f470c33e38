"""How often simulated runs are called worse after an amendment, at any of the looks."""

import functools
import random

from wfm.engine.reports.digest import RunDigest
from wfm.learning.proposals.changes import AddCheckpoint
from wfm.learning.proposals.compare import MAX_RUNS, MIN_RUNS, compare

TRIALS, BEFORE = 2000, 10
CHANGE = AddCheckpoint(workflow="flow", before="work")
RUNS = {
    completed: RunDigest(
        run="", workflow="flow", began="", ended="", outcome="completed" if completed else "failed"
    )
    for completed in (False, True)
}


@functools.cache
def is_worse(before, after):
    return compare(CHANGE, [RUNS[n] for n in before], [RUNS[n] for n in after]).verdict == "worse"


def trial(old, new):
    before = tuple(sorted(random.random() < old for _ in range(BEFORE)))
    after = [random.random() < new for _ in range(MAX_RUNS)]
    return any(is_worse(before, tuple(sorted(after[:n]))) for n in range(MIN_RUNS, MAX_RUNS + 1))


if __name__ == "__main__":
    random.seed(0)
    for rates in ((0.8, 0.8), (0.5, 0.5), (0.8, 0.3)):
        share = sum(trial(*rates) for _ in range(TRIALS)) / TRIALS
        print(f"{rates[0]:.0%} and {rates[1]:.0%}: {share:.0%}")
