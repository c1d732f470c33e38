"""How a log refers to its workflows: by hash, with an outline that is enough to replay it.

The full definitions stay in the run's local folder. Another clone finds them among its own
workflows, or in git's history. If it cannot, as after an upgrade of wfm, the outline stands in:
the run can be shown, learnt from and aborted, but not continued.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from wfm.engine.state.model import EventData
from wfm.errors import InputError
from wfm.git import history, objects
from wfm.git.repo import Repo
from wfm.paths import META_PATH, OVERRIDES_PATH, WORKFLOW_SUFFIX
from wfm.runs.log import Event
from wfm.text import short_hash
from wfm.version import VERSION
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import Phase, Workflow

Definition = dict[str, Any]

LOCAL_FILE = "definitions.json"
_MAX_VERSIONS = 20
_IMPLIED: EventData = {
    "definitions": {},
    "inputs": {},
    "harness": {},
    "parent": None,
    "notify": None,
    "relay": {"followed_by": [], "context": {}, "received": []},
    "timeout": 1800.0,
    "unwatched": [".cline", "specs/meta/sessions", "specs/meta/workflow_manager"],
}
"""What a stored `began` event means by leaving a key out. These values never change."""
_PERFORMERS = {"run": "false", "action": "check", "workflow": "unknown", "ask": "unknown"}
"""Each performer but the agent, with the value that stands in for the real one."""
_TRAITS: dict[str, Definition] = {
    "each": {"each": "[]"},
    "then": {"rounds": {}},
    "release": {"release": True},
    "prove": {"gates": [{"prove": True}]},
}
"""What an outline can say of a phase, with the keys that stand in for the real ones."""
_NO_PROMPT = "This clone does not have the run's workflow. `wfm resume` says what to do."


class DefinitionFinder:
    """Finds definitions by name and hash, and remembers what it has looked for."""

    def __init__(self, checkout: Repo) -> None:
        self._checkout = checkout
        self._found: dict[tuple[str, str], Definition | None] = {}

    def restore(
        self, events: Sequence[Event], known: Mapping[str, Definition]
    ) -> tuple[list[Event], list[str]]:
        """The events, ready to be folded, and the names of the workflows that were not found."""
        began, found = events[0].data, {}
        for name, wanted in began.get("hashes", {}).items():
            if name in known and _hash(known[name]) == wanted:
                found[name] = known[name]
            elif definition := self._find(name, wanted, began["base"]):
                found[name] = definition
        missing = [name for name in began.get("hashes", ()) if name not in found]
        return with_definitions(events, found), missing

    def is_installed(self, name: str, definition: Definition) -> bool:
        return bool(self._installed) and _load(self._installed, name) == definition

    @cached_property
    def _installed(self) -> Catalog | None:
        with contextlib.suppress(InputError):
            return Catalog(self._checkout.root)
        return None

    def _find(self, name: str, wanted: str, base: str | None) -> Definition | None:
        if (name, wanted) not in self._found:
            versions = (_load(catalog, name) for catalog in self._catalogs(name, base))
            same = (version for version in versions if version and _hash(version) == wanted)
            self._found[name, wanted] = next(same, None)
        return self._found[name, wanted]

    def _catalogs(self, name: str, base: str | None) -> Iterator[Catalog | None]:
        """The workflows as they are, as they were when the run began, and after each edit."""
        yield self._installed
        repo, path = self._checkout, f"{META_PATH}/{name}{WORKFLOW_SUFFIX}"
        if not (repo.head and name.isidentifier()):
            return
        from wfm.workflows.contract import grading  # Slow to import.

        first = [commit] if base and (commit := objects.commit_id(repo.root, base)) else []
        edits = [
            commit
            for each in (path, OVERRIDES_PATH)
            for commit in history.last_commits(repo.root, repo.head, each, _MAX_VERSIONS)
        ]
        for commit in [*first, *edits]:
            with contextlib.suppress(InputError):
                yield Catalog(repo.root, grading.files_at(repo, commit), alone=True)


def by_reference(checkout: Repo, began: EventData) -> EventData:
    """The stored form of a `began` event, without what the installed workflows hold.

    A definition that cannot be loaded again, such as a plan that routing made, is stored whole.
    """
    finder, given = DefinitionFinder(checkout), began["definitions"]
    hashes = {name: _hash(each) for name, each in given.items() if finder.is_installed(name, each)}
    inputs = {}
    for name, values in began["inputs"].items():
        usual = _default_inputs(given[name]) if name in hashes else {}
        inputs[name] = {k: v for k, v in values.items() if repr(v) != repr(usual.get(k, ...))}
    own = began["workflow"]
    stored = began | {
        "definitions": {name: each for name, each in given.items() if name not in hashes},
        "inputs": {name: values for name, values in inputs.items() if values},
        "hashes": hashes,
        "wfm": VERSION,
        **({"outline": _outline(given[own])} if own in hashes else {}),
    }
    return {key: value for key, value in stored.items() if value != _IMPLIED.get(key, ...)}


def with_definitions(events: Sequence[Event], found: Mapping[str, Definition]) -> list[Event]:
    """The events, ready to be folded. The outline stands in if `found` lacks the run's workflow."""
    began = events[0].data
    if "hashes" not in began:
        return list(events)
    own, given = began["workflow"], {**found, **began.get("definitions", {})}
    given[own] = given.get(own) or _from_outline(own, began["outline"])
    stated = began.get("inputs", {})
    inputs = {name: _default_inputs(each) | stated.get(name, {}) for name, each in given.items()}
    whole = _IMPLIED | began | {"definitions": given, "inputs": inputs}
    return [events[0]._replace(data=whole), *events[1:]]


def prompt_hash(phase: Phase) -> str:
    """Tells the versions of a prompt apart."""
    return short_hash(phase.prompt, 8) if phase.prompt else ""


def outlined_prompts(began: EventData) -> dict[str, str]:
    """The `prompt_hash` of each agent's phase in the outline, if the event has one."""
    phases = began.get("outline", {}).get("phases", {})
    first_words = {id: words.partition(" ")[0] for id, words in phases.items()}
    return {id: word for id, word in first_words.items() if word not in _PERFORMERS}


def missing_error(run: str, began: EventData, missing: Sequence[str]) -> InputError:
    return InputError(
        f"run {run} cannot continue here: it began with a version of {', '.join(missing)} that is "
        "neither installed nor in git's history",
        f"continue it in the clone that began it, or with wfm {began.get('wfm', VERSION)} and the "
        f"same workflow files; or `wfm abort --run {run}` and start again, which keeps the work",
    )


def _hash(definition: Definition) -> str:
    return short_hash(json.dumps(definition, sort_keys=True), 16)


def _load(catalog: Catalog | None, name: str) -> Definition | None:
    with contextlib.suppress(InputError):
        return catalog.load(name).workflow.pinned() if catalog else None
    return None


def _default_inputs(definition: Definition) -> dict[str, Any]:
    return {name: each.get("default", "") for name, each in definition.get("inputs", {}).items()}


def _outline(definition: Definition) -> EventData:
    """Each phase is its performer or its prompt's hash, then its traits and `role=NAME`."""
    workflow, phases = Workflow.model_validate(definition), {}
    for phase in workflow.phases:
        words = [prompt_hash(phase) if phase.performer == "agent" else phase.performer]
        has = {"each": phase.each, "then": phase.then or phase.rounds, "release": phase.release}
        has["prove"] = any(gate.prove for gate in phase.gates)
        words += [trait for trait in _TRAITS if has[trait]]
        phases[phase.id] = " ".join(words + [f"role={phase.role}"] * bool(phase.role))
    kept = {key: definition[key] for key in ("version", "kind", "expects") if key in definition}
    prefix = workflow.findings.prefix
    return kept | ({"findings": {"prefix": prefix}} if prefix else {}) | {"phases": phases}


def _from_outline(name: str, outline: EventData) -> Definition:
    phases = []
    for id, words in outline["phases"].items():
        first, *rest = words.split(" ")
        phase: dict[str, Any] = (
            {first: _PERFORMERS[first]} if first in _PERFORMERS else {"prompt": _NO_PROMPT}
        )
        for word in rest:
            phase |= _TRAITS.get(word) or {"role": word.removeprefix("role=")}
        phases.append({"id": id} | phase)
    return outline | {"name": name, "report": ["summary", "changed"], "phases": phases}
