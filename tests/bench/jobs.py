"""How much sooner a search ends with more work trees or workers, when the gate is slow."""

import random
import time
from contextlib import ExitStack

from dask_rig import Dask

from support import GATE, Project, change, statuses

FIXES, SECONDS = 32, 2
SLOW_GATE = f"sleep {SECONDS}; grep -rl wrecked src; {GATE} > /dev/null"
"""It names no culprit, which would make the next question easier to guess."""


def compare(directory, ways, cases):
    """`cases` are how many culprits there are, each with a seed of its own."""
    print(f"{FIXES} fixes, and a gate that sleeps for {SECONDS} s")
    for seed, count in enumerate(cases):
        culprits = random.Random(seed).sample(range(FIXES), count)
        findings = [change(n, "BAD" if n in culprits else "ok") for n in range(FIXES)]
        figures, verdicts = [], []
        for name, options in ways.items():
            # A project for each, or the later ones would learn from the first.
            project = Project.create(directory / f"{seed} {name}").with_values(FIXES)
            started = time.perf_counter()
            report = project.implement(findings, verify=SLOW_GATE, **options)
            figures.append((name, report.verify_runs, time.perf_counter() - started))
            verdicts.append(statuses(report))
            assert report.verified
            assert verdicts[-1] == verdicts[0]
        serial = figures[0][2]
        shown = (f"{name}: {runs} runs, {s:.1f} s, {serial / s:.2f} x" for name, runs, s in figures)
        print(f"  {count} culprits: {'; '.join(shown)}")


def jobs(directory):
    compare(directory, {f"--jobs {n}": {"jobs": n} for n in (1, 2, 4)}, cases=(0, 1, 3, 8))


def cluster(directory):
    with ExitStack() as stack:
        dask = Dask(directory, stack)
        dask.hire("a", "b")
        compare(directory, {"here": {}, "two workers": {"cluster": dask.address}}, cases=(3,))
