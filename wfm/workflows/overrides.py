"""Overrides: small YAML files that change part of a workflow, which still gets its upgrades.

An override is merged into the front matter as a JSON Merge Patch (RFC 7386) is, except that
`phases` maps each id to its changes. Each is a file of its own, so two never conflict in git.
"""

import difflib
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from wfm.errors import InputError
from wfm.paths import CONFIG_PATH
from wfm.text import did_you_mean
from wfm.workflows import load
from wfm.workflows.load import Prompt, WorkflowDraft
from wfm.workflows.model import GATE_KINDS, Phase
from wfm.yamlfile import Document, Location, lowercase_keys

_FIXED_KEYS = ("name", "version", "kind", "adapter", "autonomy")
_POSITIONS = ("before", "after")
_GROUP = "parallel_group"
_OPERATIONS = ("add_prompt", "add_gates", "drop_gates", *_POSITIONS)
_PHASE_KEYS = (
    *(each.alias or name for name, each in Phase.model_fields.items() if name != "id"),
    "condition",
    *_OPERATIONS,
)


@dataclass
class _PlacedPhase:
    """A phase's settings, with the place of each in the file that it came from."""

    value: dict[str, Any]
    place: Callable[[Location], str]
    gate_places: list[Callable[[Location], str]] = field(default_factory=list)

    @property
    def id(self) -> str:
        return str(self.value["id"]).strip().lower()

    def place_of(self, location: Location) -> str:
        match location:
            case ["gates", int(at), *rest] if at < len(self.gate_places):
                return self.gate_places[at](rest)
        return self.place(location)


def apply_override(draft: WorkflowDraft, document: Document) -> None:
    """Change `draft` in place. From then on its errors name the file that has the mistake."""
    document.require_readable()
    stated = _mapping(document, [], document.value)
    for key in stated.keys() & _FIXED_KEYS:
        hint = f"set it in {CONFIG_PATH}" if key == "autonomy" else "remove that line"
        raise InputError(f"{document.place([key])}: an override cannot set `{key}`", hint)
    earlier, front = draft.place, lowercase_keys(draft.front)
    phases = [
        _placed(lowercase_keys(phase), _below(earlier, "phases", at))
        for at, phase in enumerate(front["phases"])
    ]
    for id, changes in _mapping(document, ["phases"], stated.pop("phases", None)).items():
        _change_phase(draft, document, phases, id, _mapping(document, ["phases", id], changes))

    def place(location: Location) -> str:
        match location:
            case ["phases", int(at), *rest] if at < len(phases):
                return phases[at].place_of(rest)
        return document.place(location) if _states(stated, location) else earlier(location)

    draft.front = _merge(front, stated) | {"phases": [phase.value for phase in phases]}
    draft.place = place
    load.parse_front_matter(draft)


def version_with(version: str, paths: Sequence[str]) -> str:
    """A version with the overrides' names as build metadata, as in `1.0.0+lint.short-plan`.

    Each run records its version, and so which overrides it had.
    """
    names = ".".join(PurePosixPath(path).stem for path in paths)
    return f"{version}{'.' if '+' in version else '+'}{names}"


def is_in_version(path: str, version: str) -> bool:
    return PurePosixPath(path).stem in version.partition("+")[2].split(".")


def as_workflow_text(draft: WorkflowDraft) -> str:
    """A draft as one workflow file, with each prompt in a section and without comments."""
    phases = [lowercase_keys(phase) for phase in lowercase_keys(draft.front)["phases"]]
    sections = ""
    for phase, parsed in zip(phases, load.parse_front_matter(draft).phases, strict=True):
        phase["id"] = parsed.id
        phase.pop("prompt", None)
        if parsed.performer == "agent":
            sections += f"## {parsed.id}\n{load.prompt_text(draft, parsed).strip()}\n\n"
    return f"---\n{dump(lowercase_keys(draft.front) | {'phases': phases})}---\n{sections}"


def override_between(before: str, after: str) -> dict[str, Any]:
    """The override that turns the first workflow into the second, whose prompts may only grow."""
    old, new = (load.parse_draft(text, "") for text in (before, after))
    old_phases, new_phases = ({p["id"]: p for p in d.front.pop("phases")} for d in (old, new))
    matcher = difflib.SequenceMatcher(None, [*old_phases], ids := [*new_phases], autojunk=False)
    in_place = {ids[b + n] for _, b, size in matcher.get_matching_blocks() for n in range(size)}
    phases: dict[str, Any] = {}
    for at, id in enumerate(ids):
        changes = _phase_changes(old_phases.get(id, {"id": id}), new_phases[id])
        if id in old.prompts:
            added = new.prompts[id].text.strip().removeprefix(old.prompts[id].text.strip())
            changes |= {"add_prompt": f"{added.strip()}\n"} if added else {}
        if id not in in_place:
            follower = next((other for other in ids[at:] if other in in_place), None)
            changes = ({"before": follower} if follower else {"after": ids[at - 1]}) | changes
        phases |= {id: changes} if changes else {}
    return _patch(old.front, new.front) | ({"phases": phases} if phases else {})


def dump(value: Mapping[str, Any]) -> str:
    """YAML with no aliases and no wrapped lines, where a text of several lines is a block."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _change_phase(
    draft: WorkflowDraft,
    document: Document,
    phases: list[_PlacedPhase],
    id: str,
    changes: dict[str, Any],
) -> None:
    here = _below(document.place, "phases", id)
    for key in changes.keys() - _PHASE_KEYS:
        raise InputError(f'{here([key])}: unknown key "{key}"', did_you_mean(key, _PHASE_KEYS))
    phase = _positioned_phase(phases, id, changes, here)
    values = {key: value for key, value in changes.items() if key not in _OPERATIONS}
    if values.keys() & {"when", "condition"}:  # Two names of one key.
        values = {"when": None, "condition": None} | values
    earlier = phase.place
    phase.value = _merge(phase.value, values)
    # An error of the whole phase, such as two keys that exclude each other, is the override's.
    phase.place = lambda at: here(at) if not at or _states(changes, at) else earlier(at)
    if "gates" in values:
        phase.gate_places = _placed(phase.value, here).gate_places
    _change_gates(phase, changes, here)
    if "prompt" in values:
        draft.prompts.pop(id, None)
    if values.get("prompt"):
        draft.prompts[id] = _prompt(document, ["phases", id, "prompt"], values["prompt"])
    if added := changes.get("add_prompt"):
        if any(phase.value.get(key) for key in ("run", "action", "workflow", "ask")):
            raise InputError(
                f"{here(['add_prompt'])}: no agent does {id}, so it has no prompt",
                "`wfm explain` shows who does each phase",
            )
        addition = _prompt(document, ["phases", id, "add_prompt"], added)
        draft.prompt_additions.setdefault(id, []).append(addition)


def _positioned_phase(
    phases: list[_PlacedPhase],
    id: str,
    changes: Mapping[str, Any],
    here: Callable[[Location], str],
) -> _PlacedPhase:
    """Find the phase. With `before` or `after` it is moved there, or created there."""
    known = {phase.id: phase for phase in phases}
    sides = [side for side in _POSITIONS if changes.get(side)]
    if not sides:
        if id not in known:
            hint = f"{did_you_mean(id, known)} (a new phase needs `before` or `after`)"
            raise InputError(f'{here([])}: the workflow has no phase "{id}"', hint)
        return known[id]
    if sides[1:]:
        raise InputError(f"{here([])}: {id} has both `before` and `after`", "remove one")
    phase = known.pop(id, None) or _PlacedPhase({"id": id}, here)
    if (other := str(changes[sides[0]]).lower()) not in known:
        what = f'the workflow has no other phase "{other}"'
        raise InputError(f"{here(sides)}: {what}", did_you_mean(other, known))
    phases[:] = known.values()
    # A parallel group is never split: a phase that is not of it goes before or after all of it.
    group, own = known[other].value.get(_GROUP), changes.get(_GROUP, phase.value.get(_GROUP))
    members = [n for n, each in enumerate(phases) if each.value.get(_GROUP) == group]
    beside = members if group and group != own else [[*known].index(other)]
    phases.insert(beside[-1] + 1 if sides == ["after"] else beside[0], phase)
    return phase


def _change_gates(
    phase: _PlacedPhase, changes: Mapping[str, Any], here: Callable[[Location], str]
) -> None:
    if not changes.keys() & {"add_gates", "drop_gates"}:
        return
    gates = _gate_list(phase.value, "gates", phase.place)
    for number, dropped in enumerate(_gate_list(changes, "drop_gates", here)):
        wanted = lowercase_keys(dropped).items()
        same = (at for at, gate in enumerate(gates) if wanted <= lowercase_keys(gate).items())
        if not wanted or (at := next(same, None)) is None:
            raise InputError(
                f"{here(['drop_gates', number])}: {phase.id} has no gate {json.dumps(dropped)}",
                "write it as `wfm explain NAME --source` does, or remove it here",
            )
        del gates[at], phase.gate_places[at]
    added = _gate_list(changes, "add_gates", here)
    phase.value["gates"] = gates + added
    phase.gate_places += [_below(here, "add_gates", number) for number in range(len(added))]


def _gate_list(holder: Mapping[str, Any], key: str, place: Callable[[Location], str]) -> list[Any]:
    if not isinstance(gates := holder.get(key) or [], list):
        hint = "write it like `[{passes: make lint}]`"
        raise InputError(f"{place([key])}: `{key}` is a list of gates", hint)
    return list(gates)


def _prompt(document: Document, location: Location, text: Any) -> Prompt:
    if not isinstance(text, str):
        hint = f"write `{location[-1]}: |`, and the text indented below it"
        raise InputError(f"{document.place(location)}: `{location[-1]}` is a text", hint)
    # A text of several lines is taken for a block, which begins below its key.
    return Prompt(text, document.path, document.line_of(location) + ("\n" in text))


def _placed(phase: dict[str, Any], place: Callable[[Location], str]) -> _PlacedPhase:
    gates = range(len(_gate_list(phase, "gates", place)))
    return _PlacedPhase(phase, place, [_below(place, "gates", at) for at in gates])


def _below(place: Callable[[Location], str], *above: str | int) -> Callable[[Location], str]:
    return lambda location: place([*above, *location])


def _mapping(document: Document, location: Location, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise InputError(
            f"{document.place(location)}: expected keys and values",
            "an override looks like `phases: {ID: {attempts: 3}}`",
        )
    return lowercase_keys(value)


def _states(patch: Any, location: Location) -> bool:
    """Whether the value at `location` comes from `patch`."""
    if not (location and isinstance(patch, dict)):
        return True
    inner, key = lowercase_keys(patch), str(location[0]).lower()
    return key in inner and _states(inner[key], location[1:])


def _merge(old: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(old) if isinstance(old, dict) else {}
    spelled = {str(key).lower(): key for key in merged}
    for given, value in patch.items():
        key = spelled.get(str(given).lower(), given)
        merged[key] = _merge(merged.get(key), value)
    return {key: value for key, value in merged.items() if value is not None}


def _patch(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `_merge`. A mapping that is gone loses only the keys that it had."""
    patch = {}
    for key in {**new, **old}:
        if (was := old.get(key)) != (now := new.get(key)):
            is_nested = isinstance(was, dict) and isinstance(now, dict | None)
            patch[key] = _patch(old[key], now or {}) if is_nested else now
    return patch


def _phase_changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    added, dropped = new.pop("gates", None) or [], []
    for gate in old.pop("gates", None) or []:
        if gate in added:
            added.remove(gate)
        else:
            dropped.append(gate)
    # Its kind and value name a gate even after an upgrade has reworded its `why`.
    named = [{k: v for k, v in gate.items() if k in (*GATE_KINDS, "when")} for gate in dropped]
    gates = {"drop_gates": named, "add_gates": added}
    return _patch(old, new) | {key: value for key, value in gates.items() if value}
