"""How the latest finished runs have gone. No I/O."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from wfm.engine.reports.digest import RunDigest
from wfm.learning.history import History

# MERGED dashboard.charts: The geometry of charts, in percent of the plot, so that they stretch and
# their text does not.


_MIN_SLOTS = 8
_MAX_LABELS = 8


@dataclass(frozen=True)
class Axis:
    top: float

    @classmethod
    def up_to(cls, largest: float) -> "Axis":
        """Its top and its middle are round, whole numbers."""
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
        """The width of a column with its margins. A lone one does not fill the plot."""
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
        """Counted from the end, so that the last always is."""
        return (len(self.values) - 1 - index) % math.ceil(len(self.values) / _MAX_LABELS) == 0


_WINDOW = 20
_MAX_CHARTED = 40
_MAX_PHASES = 6


@dataclass(frozen=True)
class RunTree:
    """A run that no other has started, with all that it has started."""

    top: RunDigest
    family: list[RunDigest]

    @property
    def tokens(self) -> int:
        return sum(run.tokens for run in self.family)

    @property
    def refusals(self) -> int:
        return sum(refused.times for run in self.family for refused in run.refusals)


@dataclass(frozen=True)
class TrendFigures:
    runs: int
    completed: int
    clean: int
    """Those that completed with nothing refused or done again."""
    median_tokens: float
    cost: float

    @classmethod
    def of(cls, trials: Sequence[RunTree]) -> "TrendFigures | None":
        if not trials:
            return None
        return cls(
            runs=len(trials),
            completed=sum(trial.top.outcome == "completed" for trial in trials),
            clean=sum(all(run.is_clean for run in trial.family) for trial in trials),
            median_tokens=statistics.median(trial.tokens for trial in trials),
            cost=sum(trial.top.cost or 0 for trial in trials),
        )


@dataclass(frozen=True)
class Trends:
    trials: list[RunTree]
    """Oldest first."""

    @classmethod
    def of(cls, history: History) -> "Trends":
        tops = [run for run in history.runs if not run.parent][-max(_MAX_CHARTED, 2 * _WINDOW) :]
        return cls([RunTree(top, history.family(top)) for top in tops])

    @property
    def latest(self) -> list[RunTree]:
        return self.trials[-_WINDOW:]

    @property
    def now(self) -> TrendFigures | None:
        return TrendFigures.of(self.latest)

    @property
    def before(self) -> TrendFigures | None:
        return TrendFigures.of(self.trials[-2 * _WINDOW : -_WINDOW])

    @property
    def tokens(self) -> ColumnChart:
        return self._columns(lambda trial: trial.tokens)

    @property
    def refusals(self) -> ColumnChart:
        return self._columns(lambda trial: trial.refusals)

    @property
    def costliest_phases(self) -> list[tuple[str, int]]:
        spent: Counter[str] = Counter()
        for run in (run for trial in self.trials for run in trial.family):
            spent.update({f"{run.workflow} / {phase.id}": phase.tokens for phase in run.phases})
        return (+spent).most_common(_MAX_PHASES)

    def _columns(self, figure: Callable[[RunTree], float]) -> ColumnChart:
        return ColumnChart(
            [
                Column(t.top.run, t.top.workflow, t.top.began, t.top.outcome, figure(t))
                for t in self.trials[-_MAX_CHARTED:]
            ]
        )
