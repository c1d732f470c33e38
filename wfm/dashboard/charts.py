"""The geometry of charts, in percent of the plot, so that they stretch and their text does not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_LEAST_SLOTS = 8
_MOST_LABELS = 8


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
class Columns:
    columns: Sequence[Column]

    @cached_property
    def axis(self) -> Axis:
        return Axis.up_to(max(column.value for column in self.columns))

    @property
    def slot(self) -> float:
        """The width of a column with its margins. A lone one does not fill the plot."""
        return 100 / max(len(self.columns), _LEAST_SLOTS)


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
        return (len(self.values) - 1 - index) % math.ceil(len(self.values) / _MOST_LABELS) == 0
