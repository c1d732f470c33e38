"""What routing knows of a project's workflows, which is cached until one of them changes."""

import contextlib
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wfm.layout import CONFIG_PATH, META_PATH, REQUESTS_PATH, WORKFLOW_SUFFIX
from wfm.manager.routing import classifier
from wfm.manager.routing.rules import Rules
from wfm.store import files, places
from wfm.workflows import plugins

NOTHING = ""
"""The label of requests that no workflow fits."""

BUILT_IN = places.packaged("workflows")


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
    weights: classifier.Weights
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
        return Knowledge.of(files.load_cached(cache)[key])
    from wfm.manager.routing import studying  # Slow to import.

    document = studying.study(root, trainings or cache.parent)
    files.save_cached(cache, {key: document})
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
