"""What routing knows of a project's workflows, which is cached until one of them changes."""

import contextlib
import hashlib
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wfm.errors import InputError
from wfm.layout import CONFIG_PATH, META_PATH, REQUESTS_PATH, WORKFLOW_SUFFIX
from wfm.manager.routing import classifier
from wfm.manager.routing.features import features, stems
from wfm.manager.routing.rules import Rules
from wfm.store import files, places
from wfm.workflows import plugins

NOTHING = ""
"""The label of requests that no workflow fits."""

_RULES = places.packaged("workflows") / "routing.yaml"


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
    examples: dict[str, list[str]]
    """Each with its stems."""


@dataclass(frozen=True)
class Knowledge:
    rules: Rules
    workflows: dict[str, Known]
    weights: classifier.Weights
    rarity: dict[str, float]
    """Of each stem among the examples."""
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


def load(root: Path, cache: Path) -> Knowledge:
    key = _fingerprint(root)
    with contextlib.suppress(KeyError, TypeError, AttributeError):
        return Knowledge.of(files.load_cached(cache)[key])
    document = _learn(root)
    files.save_cached(cache, {key: document})
    return Knowledge.of(document)


def _fingerprint(root: Path) -> str:
    """Without the catalog, which takes longer to import than all the rest of routing."""
    folders = [_RULES.parent, *(folder / "workflows" for folder in plugins.installed().values())]
    sources = [_RULES, *Path(__file__).parent.glob("*.py"), root / CONFIG_PATH]
    sources += (root / REQUESTS_PATH).glob("correction-*")
    for folder in (*folders, root / META_PATH):
        sources += (f for f in folder.glob("*") if f.name.lower().endswith(WORKFLOW_SUFFIX))
    facts = []
    for source in sorted(sources):
        with contextlib.suppress(OSError):
            stat = source.stat()
            facts.append((str(source), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _learn(root: Path) -> dict[str, Any]:
    from wfm.store import requests, yamlfile
    from wfm.workflows import loading
    from wfm.workflows.catalog import Catalog

    stated = yamlfile.load(_RULES.read_bytes(), _RULES.name).value
    rules, catalog = Rules(**stated), Catalog(root)
    texts, workflows, notices = {NOTHING: rules.unrelated}, {}, []
    for name, entry in catalog.entries.items():
        try:
            workflow = loading.outline(catalog.draft(name))
        except InputError as error:
            notices.append(f"{name} is left out: {error.message}")
            continue
        examples = [text for text in (*workflow.examples, workflow.summary) if text]
        texts |= {} if workflow.deprecated else {name: examples}
        defaults = {key: setting.default for key, setting in workflow.inputs.items()}
        workflows[name] = {
            "kind": workflow.kind,
            "summary": workflow.summary,
            "inputs": {k: catalog.settings(name).inputs.get(k, v) for k, v in defaults.items()},
            "path_rules": _as_far_as(rules.paths.get(name), workflow.let),
            "deprecated": workflow.deprecated,
            "is_built_in": entry.origin == "built-in",
            "examples": {text: stems(text) for text in examples},
        }
    samples = {
        label: [features(rules.essence(text), rules) for text in some]
        for label, some in texts.items()
    }
    every = [text for some in texts.values() for text in some]
    counts = Counter(stem for text in every for stem in stems(text))
    return {
        "rules": stated,
        "workflows": workflows,
        "weights": classifier.train(samples),
        "rarity": {stem: round(math.log(len(every) / n), 2) for stem, n in counts.items()},
        "corrections": [
            (said.request, said.workflows)
            for said in requests.corrections(root, notices.append)
            if set(said.workflows) <= workflows.keys()
        ],
        "notices": notices,
    }


def _as_far_as(last: str | None, let: dict[str, str]) -> dict[str, str]:
    return dict(list(let.items())[: list(let).index(last) + 1]) if last in let else {}
