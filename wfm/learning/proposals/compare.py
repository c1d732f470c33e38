"""Compares the runs before an amendment with those after it."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wfm.engine.reports.digest import RunDigest
from wfm.learning.proposals.changes import Advise, Change, Metric
from wfm.text import count

MIN_RUNS, MAX_RUNS = 3, 20
"""Runs on each side. The maximum also stops repeated tests from succeeding by chance."""
SIGNIFICANCE = 0.05
_MIN_RELATIVE_CHANGE = 0.2
"""As a share of the larger mean."""
_MIN_MINUTES_CHANGE = 0.5

ComparisonVerdict = Literal["better", "worse", "mixed", "unchanged", "too few"]


@dataclass(frozen=True)
class MetricChange:
    figure: Metric
    before: float | None
    after: float | None
    """The mean for a run. For `success`, the share of runs that completed."""
    verdict: ComparisonVerdict
    chance: float | None = None
    """The p-value: how likely so great a difference is if the amendment had no effect."""

    def describe(self) -> str:
        before, after = (format_metric(self.figure, value) for value in (self.before, self.after))
        return f"{self.figure} {before} -> {after}"


@dataclass(frozen=True)
class Comparison:
    verdict: ComparisonVerdict
    summary: str
    runs_before: list[str]
    runs_after: list[str]
    figures: list[MetricChange]


def compare(change: Change, before: Sequence[RunDigest], after: Sequence[RunDigest]) -> Comparison:
    """Compare by the change's aim and by success. Both lists are oldest first."""
    before, after = before[-MAX_RUNS:], after[:MAX_RUNS]
    aims: list[Metric] = [change.aim] if change.aim == "success" else [change.aim, "success"]
    figures = [
        _compare_metric(aim, metric_values(aim, change, before), metric_values(aim, change, after))
        for aim in aims
    ]
    verdicts, success = {shift.verdict for shift in figures}, figures[-1].verdict
    verdict: ComparisonVerdict = figures[0].verdict if success == "unchanged" else success
    if success == "better" and "worse" in verdicts:
        verdict = "mixed"
    sizes = f"{count(len(before), 'run')} before and {len(after)} after"
    if verdict == "too few":
        needed = "runs" if success == "too few" else "completed runs"
        summary = f"too few runs to tell: {sizes}, and it takes {MIN_RUNS} {needed} of each"
    else:
        said = "no clear change" if verdict == "unchanged" else verdict
        summary = f"{said}: {', '.join(shift.describe() for shift in figures)} ({sizes})"
    return Comparison(verdict, summary, [r.run for r in before], [r.run for r in after], figures)


def metric_values(figure: Metric, change: Change, runs: Sequence[RunDigest]) -> list[float]:
    """Each run's value. Time, rounds and tokens count only for completed runs."""
    done = [run for run in runs if run.outcome == "completed"]
    phase = change.phase if isinstance(change, Advise) else None
    match figure:
        case "success":
            return [float(run.outcome == "completed") for run in runs]
        case "refusals":
            own = ([r for r in run.refusals if phase in (None, r.phase)] for run in runs)
            return [sum(r.times for r in refusals if not r.is_fault) for refusals in own]
        case "backtracks":
            return [len(run.backtracks) for run in runs]
        case "questions":
            return [sum(not asked.is_planned for asked in run.questions) for run in runs]
        case "minutes":
            return [run.working_seconds / 60 for run in done]
        case "rounds":
            return [run.rounds for run in done]
        case "tokens":
            return [run.tokens for run in done]


def format_metric(figure: Metric, value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}" if figure == "success" else f"{value:,.1f}"


def rank_sum_p_value(lower: Sequence[float], higher: Sequence[float]) -> float:
    """The exact one-sided rank-sum test, ties included. On yes-or-no values it is Fisher's."""
    pooled = sorted([*lower, *higher])
    # Twice the mean rank of equal values, which is whole.
    rank = {value: 2 * pooled.index(value) + pooled.count(value) for value in pooled}
    ways = [Counter({0: 1}), *(Counter[int]() for _ in higher)]
    for value in pooled:
        for size in range(len(higher), 0, -1):
            for total, number in ways[size - 1].items():
                ways[size][total + rank[value]] += number
    seen = sum(rank[value] for value in higher)
    as_high = sum(number for total, number in ways[-1].items() if total >= seen)
    return as_high / math.comb(len(pooled), len(higher))


def _compare_metric(figure: Metric, before: list[float], after: list[float]) -> MetricChange:
    old, new = (statistics.fmean(side) if side else None for side in (before, after))
    if old is None or new is None or min(len(before), len(after)) < MIN_RUNS:
        return MetricChange(figure, old, new, "too few")
    chance = rank_sum_p_value(before, after) if new > old else rank_sum_p_value(after, before)
    least = max(
        _MIN_RELATIVE_CHANGE * max(old, new), _MIN_MINUTES_CHANGE if figure == "minutes" else 0
    )
    if chance > SIGNIFICANCE or abs(new - old) < least:
        return MetricChange(figure, old, new, "unchanged", chance)
    return MetricChange(
        figure, old, new, "better" if (new > old) == (figure == "success") else "worse", chance
    )
