"""The culprit search on seeded culprits, with a scripted check, beside two other ways to search."""

import random
import statistics

from bench.measuring import against

from wfm.findings.bisect import CONFIRMATIONS, Heuristics, Prior, search

SAFEGUARDS = 2
"""The base run and the control run, which every way of searching needs."""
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


def culprits(_directory):
    ways = {f"wfm, hints: {h}": lambda *case, h=h: wfm_runs(*case, h) for h in HINTS}
    ways |= {"halving, as bors does": halving, "one at a time": one_at_a_time}
    counts = (0, 1, 3, 10, 50, 100)
    print("check runs among 200 fixes, with the safeguards: mean of 20 scatterings")
    print(f"  {'culprits':24}" + "".join(f"{count:6}" for count in counts))
    for name, runs in ways.items():
        means = [
            statistics.mean(
                runs(200, set(random.Random(seed).sample(range(200), count))) for seed in range(20)
            )
            + SAFEGUARDS
            + bool(count)  # Once more without the culprits.
            for count in counts
        ]
        print(f"  {name:24}" + "".join(f"{mean:6.0f}" for mean in means))
    cases = [
        (size, placed)
        for size in (20, 21, 25, 32, 50, 100)
        for count in sorted({size * share // 20 for share in range(11)})
        for placed in placements(size, count, seeds=5)
    ]
    print(f"worst of {len(cases):,} cases of 20 to 100 fixes, against one at a time")
    for name, runs in ways.items():
        worst = max(runs(*case) / one_at_a_time(*case) for case in cases)
        target = f"  {against(worst, at_most=1.25)}" if name.startswith("wfm") else ""
        print(f"  {name:24}{worst:6.2f} x{target}")
