"""Statistics and charts for the latest finished runs.

Chart geometry is in percent of the plot, so that a chart stretches and its text does not.
"""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wfm.engine.reports.digest import RunDigest
from wfm.findings.report import Outcome
from wfm.learning.history import History

_MIN_SLOTS = 8
_MAX_LABELS = 8
_WINDOW = 20
_MAX_CHARTED = 40
_MAX_PHASES = 6


@dataclass(frozen=True)
class Axis:
    top: float

    @classmethod
    def up_to(cls, largest: float) -> "Axis":
        """Return an axis whose top and middle are round, whole numbers."""
        unit = 10 ** max(math.floor(math.log10(max(largest / 2, 1))), 0)
        steps = (step * unit for step in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10))
        return cls(2 * next(s for s in steps if s == int(s) and 2 * s >= largest))

    @property
    def ticks(self) -> list[float]:
        return [0, self.top / 2, self.top]

    def y(self, value: float) -> float:
        return 100 - 100 * value / self.top


@dataclass(frozen=True)
class Column:
    run: str
    workflow: str
    began: str
    outcome: str
    value: float


@dataclass(frozen=True)
class ColumnChart:
    columns: Sequence[Column]

    @cached_property
    def axis(self) -> Axis:
        return Axis.up_to(max(column.value for column in self.columns))

    @property
    def slot(self) -> float:
        """The width of a column with its margins. A single column does not fill the plot."""
        return 100 / max(len(self.columns), _MIN_SLOTS)


@dataclass(frozen=True)
class Curve:
    values: Sequence[float]

    @property
    def axis(self) -> Axis:
        return Axis.up_to(max(self.values))

    @property
    def points(self) -> list[tuple[float, float]]:
        axis, slot = self.axis, 100 / len(self.values)
        return [((n + 0.5) * slot, axis.y(value)) for n, value in enumerate(self.values)]

    def is_labelled(self, index: int) -> bool:
        """Whether a point has a label. Counting from the end ensures that the last one does."""
        return (len(self.values) - 1 - index) % math.ceil(len(self.values) / _MAX_LABELS) == 0


@dataclass(frozen=True)
class RunTree:
    """A top-level run with all of its sub-workflows."""

    top: RunDigest
    family: list[RunDigest]

    @property
    def tokens(self) -> int:
        return sum(run.tokens for run in self.family)

    @property
    def refusals(self) -> int:
        return sum(refused.times for run in self.family for refused in run.refusals)


class Ending(NamedTuple):
    """How a run of a workflow or of `implement` ended."""

    began: str
    is_completed: bool
    is_clean: bool
    """Whether it completed with nothing refused, repeated or rolled back."""


@dataclass(frozen=True)
class Completion:
    runs: int
    completed: int
    clean: int

    @classmethod
    def of(cls, endings: Sequence[Ending]) -> "Completion":
        completed = sum(ending.is_completed for ending in endings)
        return cls(len(endings), completed, sum(ending.is_clean for ending in endings))


@dataclass(frozen=True)
class Trends:
    trees: list[RunTree]
    """The workflow runs, oldest first."""
    endings: Sequence[Ending] = ()
    """Of these and of the runs of `implement`, oldest first."""

    @classmethod
    def from_history(cls, history: History) -> "Trends":
        tops = [run for run in history.runs if not run.parent][-max(_MAX_CHARTED, 2 * _WINDOW) :]
        trees = [RunTree(top, history.family(top)) for top in tops]
        endings = [
            Ending(t.top.began, t.top.outcome == "completed", all(r.is_clean for r in t.family))
            for t in trees
        ]
        for run in history.implementations:
            is_completed = run.outcome in (Outcome.VERIFIED, Outcome.NOT_VERIFIED)
            is_clean = is_completed and not any(tally.failed for tally in run.tallies)
            endings.append(Ending(run.began, is_completed, is_clean))
        return cls(trees, sorted(endings))

    @property
    def latest(self) -> list[RunTree]:
        return self.trees[-_WINDOW:]

    @property
    def current(self) -> Completion:
        return Completion.of(self.endings[-_WINDOW:])

    @property
    def previous(self) -> Completion:
        return Completion.of(self.endings[-2 * _WINDOW : -_WINDOW])

    @property
    def median_tokens(self) -> float:
        return statistics.median(tree.tokens for tree in self.latest)

    @property
    def cost(self) -> float:
        return sum(tree.top.cost or 0 for tree in self.latest)

    @property
    def tokens(self) -> ColumnChart:
        return self._columns(lambda tree: tree.tokens)

    @property
    def refusals(self) -> ColumnChart:
        return self._columns(lambda tree: tree.refusals)

    @property
    def costliest_phases(self) -> list[tuple[str, int]]:
        spent: Counter[str] = Counter()
        for run in (run for tree in self.trees for run in tree.family):
            spent.update({f"{run.workflow} / {phase.id}": phase.tokens for phase in run.phases})
        return (+spent).most_common(_MAX_PHASES)

    def _columns(self, figure: Callable[[RunTree], float]) -> ColumnChart:
        return ColumnChart(
            [
                Column(t.top.run, t.top.workflow, t.top.began, t.top.outcome, figure(t))
                for t in self.trees[-_MAX_CHARTED:]
            ]
        )
