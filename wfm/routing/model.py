"""The routing model: a softmax regression over text features, and a profile of each workflow.

It is small enough to train in plain Python, and is cached until a workflow changes.
"""

import math
import os
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

from wfm import cache, user_dirs, words
from wfm.paths import CONFIG_PATH, META_PATH, OVERRIDES_PATH, REQUESTS_PATH, WORKFLOW_SUFFIX
from wfm.routing.rules import RoutingRules
from wfm.routing.spelling import Speller
from wfm.words import STOP_WORDS, split_words, word_root
from wfm.workflows import plugins

Features = list[tuple[float, list[str]]]
"""Groups of features, each with the strength of its members."""

_ARTICLES = frozenset({"a", "an", "the", "our", "my", "please", "s"})
_TITLE_TAG = re.compile(r"\W{0,20}(?:\[[^\]]*\]|[\w-]+(?:\([^)]*\))?!?:)")

Weights = dict[str, dict[str, float]]
"""For each feature, what it adds to each label's score."""

_EPOCHS, _RATE, _NEGLIGIBLE = 4, 3.0, 0.05
# A label with fewer samples has them repeated, or a new workflow could never win.
_MIN_SAMPLES = 24

NO_WORKFLOW = ""
"""The label of requests that no workflow fits."""

BUILT_IN = user_dirs.data_directory("workflows")


@dataclass(frozen=True)
class WorkflowProfile:
    kind: str
    summary: str
    inputs: dict[str, Any]
    """Each input's value in the project's settings, or else its default."""
    path_rules: dict[str, str]
    """The workflow's `let` expressions, up to the one that chooses its path."""
    deprecated: str | None
    is_built_in: bool
    changes_files: bool
    examples: dict[str, list[str]]
    """Each example request, with its stems."""
    keywords: list[str]
    """Stems that stand in for signals, which only the built-in workflows have."""


@dataclass(frozen=True)
class RoutingModel:
    rules: RoutingRules
    workflows: dict[str, WorkflowProfile]
    weights: Weights
    rarity: dict[str, float]
    """Each stem's inverse document frequency among the examples."""
    word_counts: dict[str, int]
    corrections: list[tuple[str, list[str]]]
    """Each request with its right workflows, oldest first."""
    broken: dict[str, str]
    """Why each workflow that cannot be read is left out."""
    notices: list[str]

    @cached_property
    def offered(self) -> dict[str, WorkflowProfile]:
        """The workflows that may be chosen without being named."""
        return {name: profile for name, profile in self.workflows.items() if not profile.deprecated}

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.word_counts, self.rules)

    @property
    def deprecated(self) -> set[str]:
        return self.workflows.keys() - self.offered.keys()

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        workflows = {
            name: WorkflowProfile(**profile) for name, profile in document["workflows"].items()
        }
        typed: dict[str, Any] = {"rules": RoutingRules(**document["rules"]), "workflows": workflows}
        return cls(**document | typed)


def features(text: str, rules: RoutingRules) -> Features:
    """The classifier's features of a text."""
    said = [word for word in split_words(text) if word not in _ARTICLES]
    roots = [word_root(word) for word in said]
    places = rules.families_in(text)
    kinds = sorted([*places, *(name for name in rules.shapes if rules.search(f"<{name}>", text))])
    # The verb tells a request from a remark, and in a title it follows "[Bug]" or "fix(cli):".
    tag = _TITLE_TAG.match(text)
    openings = {0, len(split_words(tag[0])) if tag else 0}
    verbs = [name for name, found in places.items() if openings.intersection(found)]
    padded = [f" {word} " for word in said if word not in STOP_WORDS]
    groups = [
        (1.6, [f"<{name}>" for name in kinds]),
        (1.2, [f"<{name}>+" for name, found in places.items() if len(found) > 1]),
        (1.0, ["", *roots, *(f"^{first}" for first in roots[:1]), *(f"^<{v}>" for v in verbs)]),
        (0.4, [f"<{one}><{other}>" for one, other in combinations(kinds, 2)]),
        (0.4, [f"^<{verb}><{name}>" for verb in verbs for name in kinds if name != verb]),
        (0.4, [f"#{word[at : at + 3]}" for word in padded for at in range(len(word) - 2)]),
    ]
    return [(strength, list(dict.fromkeys(names))) for strength, names in groups]


def train(samples: Mapping[str, Sequence[Features]]) -> Weights:
    """Train by stochastic gradient descent. Equal samples give equal weights."""
    labels = list(samples)
    rows: dict[str, list[float]] = {}
    steps = [
        (
            at,
            [
                (x, [rows.setdefault(f, [0.0] * len(labels)) for f in fs])
                for x, fs in _normalize(text)
            ],
        )
        for at, texts in enumerate(samples.values())
        for text in list(texts) * math.ceil(_MIN_SAMPLES / max(len(texts), 1))
    ]
    order = random.Random(0)
    for epoch in range(_EPOCHS):
        order.shuffle(steps)
        for right, groups in steps:
            _gradient_step(groups, right, _RATE * (1 - epoch / _EPOCHS))
    kept = {
        feature: {label: round(w, 2) for label, w in zip(labels, row, strict=True) if abs(w) > 0.04}
        for feature, row in rows.items()
    }
    return {feature: row for feature, row in kept.items() if row}


def score(weights: Weights, text: Features) -> dict[str, float]:
    totals: dict[str, float] = {}
    for strength, names in _normalize(text):
        for name in names:
            for label, weight in weights.get(name, {}).items():
                totals[label] = totals.get(label, 0) + weight * strength
    return totals


def softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores)
    powers = [math.exp(value - top) for value in scores]
    total = sum(powers)
    return [power / total for power in powers]


def load_model(root: Path, file: Path, shared_cache: Path | None = None) -> RoutingModel:
    """Load the model that is cached in `file`. Repositories share the weights in `shared_cache`."""

    def compute() -> dict[str, Any]:
        from wfm.routing.training import build_model  # A cached model needs no pydantic.

        return build_model(root, shared_cache or file.parent)

    sources = [
        *_source_files(root),
        root / CONFIG_PATH,
        *(root / REQUESTS_PATH).glob("correction-*"),
    ]
    key = cache.signatures(sorted(map(os.path.realpath, sources)))
    return RoutingModel.from_json(cache.cached(file, key, compute))


def code_files() -> list[Path]:
    """The source files on which a trained model depends."""
    return [*sorted(Path(__file__).parent.glob("*.py")), Path(words.__file__)]


def _gradient_step(groups: list[tuple[float, list[list[float]]]], right: int, rate: float) -> None:
    sums = [[x * total for total in map(sum, zip(*rows, strict=True))] for x, rows in groups]
    errors = softmax(list(map(sum, zip(*sums, strict=True))))
    errors[right] -= 1
    for at, error in enumerate(errors):
        if abs(error) > _NEGLIGIBLE:
            for strength, rows in groups:
                step = rate * error * strength
                for row in rows:
                    row[at] -= step


def _normalize(text: Features) -> Features:
    """Scale features to unit length, so that a long text weighs no more than a short one."""
    length = math.sqrt(sum(strength**2 * len(names) for strength, names in text))
    return [(strength / length, names) for strength, names in text if names]


def _source_files(root: Path) -> list[Path]:
    """The model's sources. The catalog would list them, but is slow to import."""
    folders = [BUILT_IN, *(folder / "workflows" for folder in plugins.installed().values())]
    sources = [*BUILT_IN.glob("routing*.yaml"), *code_files()]
    for folder in (*folders, root / META_PATH):
        sources += (f for f in folder.glob("*") if f.name.lower().endswith(WORKFLOW_SUFFIX))
    return [*sources, *(root / OVERRIDES_PATH).glob("*/*")]
