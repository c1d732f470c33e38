"""A task's 23-point score. The agent names the rewards and penalties, and wfm adds them up."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wfm.errors import InputError
from wfm.text import did_you_mean

REWARDS = {
    "elegant": 10,
    "parallel": 5,
    "idiomatic": 3,
    "minimal": 2,
    "edge-cases": 2,
    "portable": 1,
}
PENALTIES = {
    "broken": -10,
    "placeholders": -5,
    "inefficient": -5,
    "style": -3,
    "missed-edge-cases": -2,
    "overcomplicated": -1,
    "deprecated": -1,
}
MAXIMUM = sum(REWARDS.values())
PASS_MARK = 18
UNSCORED = "not scored"
_FATAL = -5


@dataclass(frozen=True)
class Score:
    named: Mapping[str, int]

    @classmethod
    def from_names(cls, rewards: Iterable[str], penalties: Iterable[str]) -> "Score":
        return cls(_look_up(rewards, REWARDS, "reward") | _look_up(penalties, PENALTIES, "penalty"))

    @property
    def points(self) -> int | None:
        """The sum, or `None` if nothing was named."""
        return sum(self.named.values()) if self.named else None

    @property
    def failed(self) -> bool:
        return self.points is not None and (
            self.points < PASS_MARK or min(self.named.values()) <= _FATAL
        )

    def __str__(self) -> str:
        parts = ", ".join(f"{name} {points:+}" for name, points in self.named.items())
        return f"{self.points}/{MAXIMUM} ({parts})" if self.named else UNSCORED


def _look_up(given: Iterable[str], table: Mapping[str, int], what: str) -> dict[str, int]:
    names = {
        re.sub(r"[ _]+", "-", name.strip().lower()) for item in given for name in item.split(",")
    }
    for name in sorted(names - table.keys() - {""}):
        raise InputError(f'"{name}" is not a known {what}', did_you_mean(name, table))
    return {name: points for name, points in table.items() if name in names}
