"""Trains the routing model on the workflows, their examples and the corrections."""

import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wfm import cache, yamlfile
from wfm.errors import InputError
from wfm.routing import requests
from wfm.routing.model import (
    BUILT_IN,
    NO_WORKFLOW,
    Weights,
    WorkflowProfile,
    code_files,
    features,
    train,
)
from wfm.routing.rules import RoutingRules
from wfm.routing.spelling import count_words
from wfm.words import stems
from wfm.workflows.catalog import Catalog
from wfm.workflows.load import parse_front_matter
from wfm.workflows.model import Workflow

_RARE, _RECURRING = 4.0, 0.25
_MAX_EXAMPLES, _MAX_EXAMPLE_LENGTH = 500, 600


def build_model(root: Path, shared_cache: Path) -> dict[str, Any]:
    """Build the fields of `RoutingModel`, as JSON."""
    stated = _load_built_in("routing.yaml") | {"families": _load_built_in("routing_words.yaml")}
    rules, catalog, more = (
        RoutingRules(**stated),
        Catalog(root),
        _load_built_in("routing_examples.yaml"),
    )
    outlines, broken = {}, {}
    for name in catalog.entries:
        try:
            outlines[name] = parse_front_matter(catalog.draft(name))
        except InputError as error:
            broken[name] = f"{name} is left out: {error.message}"
    notices = list(broken.values())
    texts = {NO_WORKFLOW: more[NO_WORKFLOW].splitlines()} | {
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
            name: asdict(_profile(name, workflow, catalog, rules, rarity))
            for name, workflow in outlines.items()
        },
        "weights": _train_cached(texts, rules, shared_cache),
        "rarity": rarity,
        "word_counts": count_words(every, rules),
        "corrections": [
            (said.request, said.workflows)
            for said in requests.corrections(root, notices.append)
            if set(said.workflows) <= outlines.keys()
        ],
        "broken": broken,
        "notices": notices,
    }


def _train_cached(texts: dict[str, list[str]], rules: RoutingRules, shared_cache: Path) -> Weights:
    """Train the classifier. Repositories with the same examples share the result."""
    code = [file.read_bytes() for file in code_files()]
    key = [texts, rules.families, rules.shapes, rules.phrases, code]
    # At most sixteen files, so they never need pruning.
    shared = shared_cache / f"{cache.digest(key)[0]}.json"

    def compute() -> Weights:
        samples = {
            label: [features(rules.without_noise(text), rules) for text in some]
            for label, some in texts.items()
        }
        return train(samples)

    return cache.cached(shared, key, compute)


def _profile(
    name: str, workflow: Workflow, catalog: Catalog, rules: RoutingRules, rarity: dict[str, float]
) -> WorkflowProfile:
    configured, let = catalog.settings(name).inputs, list(workflow.let)
    last = let.index(rules.paths[name]) if rules.paths.get(name) in let else -1
    examples = {text: stems(text) for text in _examples(workflow)}
    is_built_in = name in rules.signals
    recurring = Counter(stem for some in (stems(name), *examples.values()) for stem in some)
    return WorkflowProfile(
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
    given = (*workflow.examples[:_MAX_EXAMPLES], workflow.summary)
    return [text[:_MAX_EXAMPLE_LENGTH] for text in given if text]


def _load_built_in(name: str) -> Any:
    return yamlfile.load((BUILT_IN / name).read_bytes(), name).value
