"""What routing knows of a project's workflows, which is cached until one of them changes."""

import contextlib
import hashlib
import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

from wfm import files, user_dirs, yamlfile
from wfm.errors import InputError
from wfm.memory.search import STOP_WORDS
from wfm.paths import CONFIG_PATH, META_PATH, REQUESTS_PATH, WORKFLOW_SUFFIX
from wfm.routing import requests
from wfm.routing.rules import SHORTEST_RESPELT, Rules, letters, root, stems, words
from wfm.workflows import plugins
from wfm.workflows.catalog import Catalog
from wfm.workflows.load import parse_front_matter
from wfm.workflows.model import Workflow

# MERGED manager.routing.features: What the classifier sees of a text.


Features = list[tuple[float, list[str]]]
"""Groups of features, each with the strength of its members."""

_ARTICLES = frozenset({"a", "an", "the", "our", "my", "please", "s"})
_TITLE_TAG = re.compile(r"\W{0,20}(?:\[[^\]]*\]|[\w-]+(?:\([^)]*\))?!?:)")


def features(text: str, rules: Rules) -> Features:
    said = [word for word in words(text) if word not in _ARTICLES]
    roots = [root(word) for word in said]
    places = rules.families_in(text)
    kinds = sorted([*places, *(name for name in rules.shapes if rules.search(f"<{name}>", text))])
    # The verb tells a request from a remark, and in a title it follows "[Bug]" or "fix(cli):".
    tag = _TITLE_TAG.match(text)
    openings = {0, len(words(tag[0])) if tag else 0}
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


# MERGED manager.routing.classifier: Softmax regression, small enough to train in plain Python
# whenever the examples change.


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


NOTHING = ""
"""The label of requests that no workflow fits."""

BUILT_IN = user_dirs.data_directory("workflows")


@dataclass(frozen=True)
class Known:
    kind: str
    summary: str
    inputs: dict[str, Any]
    """With the project's values, or else the defaults."""
    path_rules: dict[str, str]
    """Its `let`, as far as the variable that holds its path."""
    deprecated: str | None
    is_built_in: bool
    changes_files: bool
    examples: dict[str, list[str]]
    """Each with its stems."""
    keywords: list[str]
    """Stems that stand in for signals, which only the built-in workflows have."""


@dataclass(frozen=True)
class Knowledge:
    rules: Rules
    workflows: dict[str, Known]
    weights: Weights
    rarity: dict[str, float]
    """Of each stem among the examples."""
    spellings: dict[str, str]
    """The telling words, by their `letters`."""
    corrections: list[tuple[str, list[str]]]
    """Each request with its right workflows, oldest first."""
    notices: list[str]

    @cached_property
    def offered(self) -> dict[str, Known]:
        """Those that may be chosen without being named."""
        return {name: known for name, known in self.workflows.items() if not known.deprecated}

    @property
    def retired(self) -> set[str]:
        return self.workflows.keys() - self.offered.keys()

    @classmethod
    def of(cls, document: dict[str, Any]) -> Self:
        workflows = {name: Known(**known) for name, known in document["workflows"].items()}
        typed: dict[str, Any] = {"rules": Rules(**document["rules"]), "workflows": workflows}
        return cls(**document | typed)


def load(root: Path, cache: Path, trainings: Path | None = None) -> Knowledge:
    """`trainings` is a folder that repositories share; without it, the cache's own is used."""
    settings = [root / CONFIG_PATH, *(root / REQUESTS_PATH).glob("correction-*")]
    key = _fingerprint([*_taught_by(root), *settings])
    with contextlib.suppress(KeyError, TypeError, AttributeError):
        return Knowledge.of(files.load_state(cache)[key])
    # Slow to import.

    document = study(root, trainings or cache.parent)
    files.save_state(cache, {key: document})
    return Knowledge.of(document)


def _taught_by(root: Path) -> list[Path]:
    """Without the catalog, which takes longer to import than all the rest of routing."""
    folders = [BUILT_IN, *(folder / "workflows" for folder in plugins.installed().values())]
    sources = [*BUILT_IN.glob("routing*.yaml"), *Path(__file__).parent.glob("*.py")]
    for folder in (*folders, root / META_PATH):
        sources += (f for f in folder.glob("*") if f.name.lower().endswith(WORKFLOW_SUFFIX))
    return sources


def _fingerprint(sources: list[Path]) -> str:
    facts = []
    for source in sorted(sources):
        with contextlib.suppress(OSError):
            stat = source.stat()
            facts.append((str(source), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


# MERGED manager.routing.studying: Reads the workflows, the examples and the corrections, and makes
# `Knowledge` of them.


_RARE, _RECURRING = 4.0, 0.25
_MOST_EXAMPLES, _LONGEST_EXAMPLE = 500, 600


def study(root: Path, trainings: Path) -> dict[str, Any]:
    """The fields of `Knowledge`, as JSON."""
    stated = _packaged("routing.yaml") | {"families": _packaged("routing_words.yaml")}
    rules, catalog, more = Rules(**stated), Catalog(root), _packaged("routing_examples.yaml")
    outlines, notices = {}, []
    for name in catalog.entries:
        try:
            outlines[name] = parse_front_matter(catalog.draft(name))
        except InputError as error:
            notices.append(f"{name} is left out: {error.message}")
    texts = {NOTHING: more[NOTHING].splitlines()} | {
        name: _examples(workflow) + more.get(name, "").splitlines()
        for name, workflow in outlines.items()
        if not workflow.deprecated
    }
    every = [text for some in texts.values() for text in some]
    counts = Counter(stem for text in every for stem in stems(text))
    rarity = {stem: round(math.log(len(every) / n), 2) for stem, n in counts.items()}
    return {
        "rules": stated,
        "workflows": {
            name: asdict(_known(name, workflow, catalog, rules, rarity))
            for name, workflow in outlines.items()
        },
        "weights": _trained(texts, rules, trainings),
        "rarity": rarity,
        "spellings": {
            letters(word): word
            for word in sorted({word for text in every for word in words(text)})
            if len(word) >= SHORTEST_RESPELT and rules.families_in(word)
        },
        "corrections": [
            (said.request, said.workflows)
            for said in requests.corrections(root, notices.append)
            if set(said.workflows) <= outlines.keys()
        ],
        "notices": notices,
    }


def _trained(texts: dict[str, list[str]], rules: Rules, trainings: Path) -> Weights:
    """Repositories with the same examples share one training."""
    code = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    taught = [texts, rules.families, rules.shapes, rules.phrases, code]
    key = hashlib.sha256(ascii(taught).encode()).hexdigest()
    # Sixteen files at most, so nothing needs to clear them.
    shared = trainings / f"{key[0]}.json"
    if isinstance(weights := files.load_state(shared).get(key), dict):
        return weights
    weights = train(
        {
            label: [features(rules.essence(text), rules) for text in some]
            for label, some in texts.items()
        }
    )
    files.save_state(shared, {key: weights})
    return weights


def _known(
    name: str, workflow: Workflow, catalog: Catalog, rules: Rules, rarity: dict[str, float]
) -> Known:
    configured, let = catalog.settings(name).inputs, list(workflow.let)
    last = let.index(rules.paths[name]) if rules.paths.get(name) in let else -1
    examples = {text: stems(text) for text in _examples(workflow)}
    is_built_in = name in rules.signals
    recurring = Counter(stem for some in (stems(name), *examples.values()) for stem in some)
    return Known(
        kind=workflow.kind,
        summary=workflow.summary,
        inputs={key: configured.get(key, given.default) for key, given in workflow.inputs.items()},
        path_rules={key: workflow.let[key] for key in let[: last + 1]},
        deprecated=workflow.deprecated,
        is_built_in=is_built_in,
        changes_files=workflow.changes_files,
        examples=examples,
        keywords=[
            stem
            for stem, n in recurring.items()
            if n >= max(2, _RECURRING * len(examples)) and rarity.get(stem, 0) > _RARE
            if not is_built_in
        ],
    )


def _examples(workflow: Workflow) -> list[str]:
    given = (*workflow.examples[:_MOST_EXAMPLES], workflow.summary)
    return [text[:_LONGEST_EXAMPLE] for text in given if text]


def _packaged(name: str) -> Any:
    return yamlfile.load((BUILT_IN / name).read_bytes(), name).value
