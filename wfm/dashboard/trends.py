"""How the latest finished runs have gone. No I/O."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wfm.dashboard.charts import Column, Columns
from wfm.engine.outcome.digest import RunDigest
from wfm.learning.history import History

WINDOW = 20
CHARTED = 40
_COSTLIEST = 6


@dataclass(frozen=True)
class Trial:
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
class Figures:
    runs: int
    completed: int
    clean: int
    """Those that completed with nothing refused or done again."""
    median_tokens: float
    cost: float

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Figures | None":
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
    trials: list[Trial]
    """Oldest first."""

    @classmethod
    def of(cls, history: History) -> "Trends":
        tops = [run for run in history.runs if not run.parent][-max(CHARTED, 2 * WINDOW) :]
        return cls([Trial(top, history.family(top)) for top in tops])

    @property
    def latest(self) -> list[Trial]:
        return self.trials[-WINDOW:]

    @property
    def now(self) -> Figures | None:
        return Figures.of(self.latest)

    @property
    def before(self) -> Figures | None:
        return Figures.of(self.trials[-2 * WINDOW : -WINDOW])

    @property
    def tokens(self) -> Columns:
        return self._columns(lambda trial: trial.tokens)

    @property
    def refusals(self) -> Columns:
        return self._columns(lambda trial: trial.refusals)

    @property
    def costliest_phases(self) -> list[tuple[str, int]]:
        spent: Counter[str] = Counter()
        for run in (run for trial in self.trials for run in trial.family):
            spent.update({f"{run.workflow} / {phase.id}": phase.tokens for phase in run.phases})
        return (+spent).most_common(_COSTLIEST)

    def _columns(self, figure: Callable[[Trial], float]) -> Columns:
        return Columns(
            [
                Column(t.top.run, t.top.workflow, t.top.began, t.top.outcome, figure(t))
                for t in self.trials[-CHARTED:]
            ]
        )
