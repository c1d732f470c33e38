"""The culprit search on seeded culprits, with a scripted check, beside two other ways to search."""

import random
import statistics

from bench.measuring import against
from bench.scripted_search import ScriptedChecks

from wfm.findings.bisect import CONFIRMATIONS, Heuristics, Prior, search

HINTS = ("none", "good", "misleading")


def placements(size, count, seeds):
    """Scattered, in one block at either end or anywhere, in several blocks, and evenly spaced."""
    yield set(range(count))
    yield set(range(size - count, size))
    yield {n * size // count for n in range(count)}
    for seed in range(seeds):
        rng = random.Random(seed)
        yield set(rng.sample(range(size), count))
        start = rng.randint(0, size - count)
        yield set(range(start, start + count))
        centres = rng.sample(range(size), 3)
        yield set(sorted(range(size), key=lambda n: min(abs(n - c) for c in centres))[:count])


def heuristics(hints, size, culprits):
    """Good hints fit four culprits in five. Misleading ones fit as many innocent changes."""
    if hints == "none":
        return Heuristics()
    rng, innocent = random.Random(size), sorted(set(range(size)) - culprits)
    named = culprits if hints == "good" else rng.sample(innocent, len(culprits))
    named = {change for change in sorted(named) if rng.random() < 0.8}
    return Heuristics(
        lambda n: Prior(risk=8, kind="risky") if n in named else Prior(kind=n % 7),
        lambda changes, _: dict.fromkeys(named.intersection(changes), 0.8),
    )


def wfm_runs(size, culprits, hints="none"):
    runs = []

    def check(changes, _attempt):
        runs.append(changes)
        return None if culprits.isdisjoint(changes) else "failed"

    verdict = search(range(size), check, heuristics=heuristics(hints, size, culprits))
    assert verdict.blamed.keys() == culprits
    return len(runs)


def one_at_a_time(size, culprits):
    return size + CONFIRMATIONS * len(culprits)


def halving(size, culprits):
    """As bors does: a batch that fails is split in two, and each half is a batch."""

    def runs(batch):
        if len(batch) == 1 or culprits.isdisjoint(batch):
            return 1
        return 1 + runs(batch[: len(batch) // 2]) + runs(batch[len(batch) // 2 :])

    return runs(range(size)) + CONFIRMATIONS * len(culprits)


def scattered(size, count, seeds):
    return [set(random.Random(seed).sample(range(size), count)) for seed in range(seeds)]


def costs(size, culprits):
    """With an opaque command, every way of searching also needs the base and the control run."""
    named, opaque = (ScriptedChecks(size, culprits, has_names=n).search() for n in (True, False))
    return {
        "named tests, in suites": named.suites,
        "named tests, in runs": named.runs + 1,  # The tests are listed on the base.
        "an opaque command": opaque.runs + 2,
        "halving, as bors does": halving(size, culprits) + 2 + bool(culprits),
        "one at a time": one_at_a_time(size, culprits) + 2,
    }


def culprits(_directory):
    counts = (0, 1, 3, 10, 30)
    table = [[costs(200, placed) for placed in scattered(200, n, seeds=10)] for n in counts]
    print("the cost of settling 200 fixes: mean of 10 scatterings")
    print(f"  {'culprits':24}" + "".join(f"{count:7}" for count in counts))
    for name in table[0][0]:
        means = (statistics.mean(case[name] for case in column) for column in table)
        print(f"  {name:24}" + "".join(f"{mean:7.1f}" for mean in means))
    ways = {f"wfm, hints: {h}": lambda *case, h=h: wfm_runs(*case, h) for h in HINTS}
    ways["halving, as bors does"] = halving
    cases = [
        (size, placed)
        for size in (20, 21, 25, 32, 50, 100)
        for count in sorted({size * share // 20 for share in range(11)})
        for placed in placements(size, count, seeds=5)
    ]
    print(
        f"bisection alone: worst of {len(cases):,} cases of 20 to 100 fixes, against one at a time"
    )
    for name, runs in ways.items():
        worst = max(runs(*case) / one_at_a_time(*case) for case in cases)
        target = f"  {against(worst, at_most=1.25)}" if name.startswith("wfm") else ""
        print(f"  {name:24}{worst:6.2f} x{target}")
