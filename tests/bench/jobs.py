"""How much sooner a search ends with more work trees or workers, when the check is slow."""

import itertools
import random
import statistics
import time
from contextlib import ExitStack

from bench.measuring import against

from wfm.findings.bisect import search_ahead

from helpers.dask_cluster import Dask
from helpers.projects import VERIFY, Project, change, statuses

FIXES, SECONDS = 32, 2
SLOW_CHECK = f"sleep {SECONDS}; grep -rl corrupted src; {VERIFY} > /dev/null"
"""It names no culprit, which would make the next question easier to guess."""


def compare(directory, ways, cases):
    """`cases` are how many culprits there are, each with a seed of its own."""
    print(f"{FIXES} fixes, and a check that sleeps for {SECONDS} s")
    for seed, count in enumerate(cases):
        culprits = random.Random(seed).sample(range(FIXES), count)
        findings = [change(n, "BAD" if n in culprits else "ok") for n in range(FIXES)]
        figures, verdicts = [], []
        for name, options in ways.items():
            # A project for each, or the later ones would learn from the first.
            project = Project.create(directory / f"{seed} {name}").with_values(FIXES)
            started = time.perf_counter()
            report = project.implement(findings, verify=SLOW_CHECK, **options)
            figures.append((name, report.verify_runs, time.perf_counter() - started))
            verdicts.append(statuses(report))
            assert report.verified
            assert verdicts[-1] == verdicts[0]
        serial = figures[0][2]
        shown = (f"{name}: {runs} runs, {s:.1f} s, {serial / s:.2f} x" for name, runs, s in figures)
        print(f"  {count} culprits: {'; '.join(shown)}")
        print(f"    {figures[1][0]}, {against(serial / figures[1][2], at_least=1.4)}")


def rounds(culprits, trees):
    """How many runs of the checks follow one another, if all take the same time."""
    answered, waits = set(), []

    def ask(probe, likely):
        if (asked := _key(probe)) not in answered:
            answered.add(asked)
            guesses = (guess for guess in map(_key, likely) if guess not in answered)
            answered.update(itertools.islice(guesses, trees - 1 if waits else 0))
            waits.append(asked)
        return None if culprits.isdisjoint(probe[0]) else "failed"

    search_ahead(range(FIXES), ask, lambda _, candidates: list(candidates))
    # The run without the culprits, the control run, and the base unless it runs in parallel.
    return len(waits) + 2 + (trees == 1)


def _key(probe):
    return tuple(probe[0]), probe[1]


def jobs(directory):
    print("2 trees against 1, in runs that follow one another: 50 scatterings, scripted check")
    for count in (1, 3, 8):
        placed = [set(random.Random(seed).sample(range(FIXES), count)) for seed in range(50)]
        gains = [rounds(culprits, 1) / rounds(culprits, 2) for culprits in placed]
        print(f"  {count} culprits: mean {statistics.mean(gains):.2f} x, worst {min(gains):.2f} x")
    compare(directory, {f"--jobs {n}": {"jobs": n} for n in (1, 2)}, cases=(0, 1, 3, 8))


def cluster(directory):
    with ExitStack() as stack:
        dask = Dask(directory, stack)
        dask.add_workers("a", "b")
        compare(directory, {"here": {}, "two workers": {"cluster": dask.address}}, cases=(3,))
