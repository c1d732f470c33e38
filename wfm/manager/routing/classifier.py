"""Softmax regression, small enough to train in plain Python whenever the examples change."""

import math
import random
from collections.abc import Mapping, Sequence

from wfm.manager.routing.features import Features

Weights = dict[str, dict[str, float]]
"""For each feature, what it adds to each label's score."""

_EPOCHS, _RATE, _NEGLIGIBLE = 4, 3.0, 0.05
# A label with fewer samples has them repeated, or a new workflow could never win.
_FEWEST = 24


def train(samples: Mapping[str, Sequence[Features]]) -> Weights:
    """Equal samples give equal weights."""
    labels = list(samples)
    rows: dict[str, list[float]] = {}
    lessons = [
        (at, [(x, [rows.setdefault(f, [0.0] * len(labels)) for f in fs]) for x, fs in _unit(text)])
        for at, texts in enumerate(samples.values())
        for text in list(texts) * math.ceil(_FEWEST / max(len(texts), 1))
    ]
    order = random.Random(0)
    for epoch in range(_EPOCHS):
        order.shuffle(lessons)
        for right, groups in lessons:
            _learn(groups, right, _RATE * (1 - epoch / _EPOCHS))
    kept = {
        feature: {label: round(w, 2) for label, w in zip(labels, row, strict=True) if abs(w) > 0.04}
        for feature, row in rows.items()
    }
    return {feature: row for feature, row in kept.items() if row}


def score(weights: Weights, text: Features) -> dict[str, float]:
    totals: dict[str, float] = {}
    for strength, names in _unit(text):
        for name in names:
            for label, weight in weights.get(name, {}).items():
                totals[label] = totals.get(label, 0) + weight * strength
    return totals


def softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores)
    powers = [math.exp(value - top) for value in scores]
    total = sum(powers)
    return [power / total for power in powers]


def _learn(groups: list[tuple[float, list[list[float]]]], right: int, rate: float) -> None:
    sums = [[x * total for total in map(sum, zip(*rows, strict=True))] for x, rows in groups]
    errors = softmax(list(map(sum, zip(*sums, strict=True))))
    errors[right] -= 1
    for at, error in enumerate(errors):
        if abs(error) > _NEGLIGIBLE:
            for strength, rows in groups:
                step = rate * error * strength
                for row in rows:
                    row[at] -= step


def _unit(text: Features) -> Features:
    """So that a long text weighs no more than a short one."""
    length = math.sqrt(sum(strength**2 * len(names) for strength, names in text))
    return [(strength / length, names) for strength, names in text if names]
