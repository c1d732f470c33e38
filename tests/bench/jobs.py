"""How much sooner a search ends with more work trees or workers, when the check is slow."""

import itertools
import random
import statistics
import time
from contextlib import ExitStack

from bench.culprits import scattered
from bench.measuring import against
from bench.scripted_search import ScriptedChecks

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


def waits(culprits, trees, has_names):
    """With the base, unless that runs beside the first check, and any control run."""
    search = ScriptedChecks(FIXES, culprits, has_names=has_names, trees=trees).search()
    return search.waits + (trees == 1) + (not has_names)


def jobs(directory):
    print("2 trees against 1, in runs that follow one another: 20 scatterings, scripted check")
    for has_names, count in itertools.product((False, True), (1, 3, 8)):
        cases = scattered(FIXES, count, seeds=20)
        gains = [waits(each, 1, has_names) / waits(each, 2, has_names) for each in cases]
        figures = f"mean {statistics.mean(gains):.2f} x, worst {min(gains):.2f} x"
        print(f"  {'named tests' if has_names else 'opaque'}, {count} culprits: {figures}")
    compare(directory, {f"--jobs {n}": {"jobs": n} for n in (1, 2)}, cases=(0, 1, 3, 8))


def cluster(directory):
    with ExitStack() as stack:
        dask = Dask(directory, stack)
        dask.add_workers("a", "b")
        compare(directory, {"here": {}, "two workers": {"cluster": dask.address}}, cases=(3,))
