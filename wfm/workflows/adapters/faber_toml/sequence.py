"""Makes the phases that the settings ask for, from built-in ones and the project's skills."""

import copy
import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wfm.errors import InputError
from wfm.store.yamlfile import Location
from wfm.wording import nearest
from wfm.workflows.adapters.faber_toml import skills, wiring
from wfm.workflows.adapters.faber_toml.document import NAME, Document
from wfm.workflows.adapters.faber_toml.settings import CustomPhase, Flow, Settings
from wfm.workflows.adapters.faber_toml.wiring import Step
from wfm.workflows.reading import Draft

_OPENING = "work_item"
_INSPECTION = "test_edits"
_DELIVERY = ("pull_request", "merge")
_MERGING = {"merge", "merge_to_main"}
_FRAMED = re.compile(r"\b(?:work_type|touches_auth_code|concerns_auth)\b")
_PUBLISHES = re.compile(r"(?:release|deploy|publish)(?:[_-]|$)")
_THEIR_KEYS: dict[str | int, str] = {"id": "name", "when": "condition"}


def arrange(draft: Draft, settings: Settings, file: Document, root: Path) -> None:
    flow = settings.workflow
    stock = {phase["id"]: phase for phase in draft.front["phases"]}
    opening = Step(stock.pop(_OPENING), _OPENING, ()) if _OPENING in stock else None
    inspection = stock.pop(_INSPECTION, None)
    delivery = [stock.pop(id) for id in _DELIVERY if id in stock]
    for phase in delivery[-1:] if settings.confirmed.keys() & _MERGING else ():
        phase["confirm"] = True
    wanted = list(_wanted(flow, stock, file))
    _check_names(settings, [*stock, *(phase.name for phase, _ in wanted)], file)
    maker = _Maker(draft, copy.copy(draft), stock, flow, file, root)
    draft.prompts = dict(draft.prompts)
    steps = [maker.step(phase, origin) for phase, origin in wanted]
    if flow.type == "standard" and flow.custom.phases:
        draft.notices.append(f'{NAME}: [workflow.custom] is unused, as the type is "standard"')
    is_asked = any(_FRAMED.search(phase.condition or "") for phase, _ in wanted)
    if is_asked and "frame" in stock and not any(step.kind == "frame" for step in steps):
        steps.insert(0, maker.step(CustomPhase(name="frame"), ()))
        draft.notices.append(f"{NAME}: frame was added, since a condition needs its answer")
    _set_stops(steps, settings, file)
    steps = [opening, *steps] if opening else steps

    def place(location: Location) -> str:
        if len(location) < 2 or location[0] != "phases":
            return maker.original.place(location)
        inner = (_THEIR_KEYS.get(key, key) for key in location[2:])
        return file.place([*steps[int(location[1])].origin, *inner])

    draft.place = place
    wiring.connect(draft, steps, stock)
    if inspection:
        wiring.inspect_tests(draft, steps, inspection)
    wiring.deliver(draft, steps, delivery)


def _wanted(
    flow: Flow, stock: Collection[str], file: Document
) -> Iterator[tuple[CustomPhase, Location]]:
    """Each phase, with where it was asked for."""
    if flow.type == "custom" and not flow.custom.phases:
        place = file.place(["workflow", "type"])
        raise InputError(f"{place}: there are no custom phases", "list them in [workflow.custom]")
    where: Location = ("workflow", "custom", "phases")
    phases = flow.custom.phases
    if flow.type == "standard" or not phases:
        key = "phase_sequence" if flow.phase_sequence else "phases"
        where = ("workflow", key)
        phases = tuple(CustomPhase(name=name) for name in getattr(flow, key) or stock)
    names = [*stock, *(phase.name for phase in phases)]
    for at, name in enumerate(flow.skip_phases):
        _require(name, names, file.place(["workflow", "skip_phases", at]))
    if all(phase.name in flow.skip_phases for phase in phases):
        place = file.place(["workflow", "skip_phases"])
        raise InputError(f"{place}: every phase is skipped", "leave one in")
    for at, phase in enumerate(phases):
        if phase.name not in flow.skip_phases:
            yield phase, (*where, at)


def _check_names(settings: Settings, names: list[str], file: Document) -> None:
    flow = settings.workflow
    for name in flow.skills:
        _require(name, [*names, *flow.skip_phases], file.place(["workflow", "skills", name]))
    # Any other word is an operation that wfm never performs.
    for name, location in settings.confirmed.items():
        if difflib.get_close_matches(name, names, 1, cutoff=0.8):
            _require(name, names, file.place(location))


def _require(name: str, known: list[str], place: str) -> None:
    if name not in known:
        raise InputError(f'{place}: no phase is "{name}"', nearest(name, dict.fromkeys(known)))


@dataclass(frozen=True)
class _Maker:
    draft: Draft
    original: Draft
    stock: dict[str, dict[str, Any]]
    flow: Flow
    file: Document
    root: Path

    def step(self, wanted: CustomPhase, origin: Location) -> Step:
        name = wanted.name
        is_listed = not wanted.skill and name in self.flow.skills
        place = self.file.place(["workflow", "skills", name] if is_listed else [*origin, "skill"])
        reference = wanted.skill or self.flow.skills.get(name, "basic")
        if kind := skills.built_in(reference, name):
            if kind not in self.stock:
                hint = f"{nearest(kind, self.stock)} A phase of your own needs a skill"
                raise InputError(f'{place}: no built-in phase is "{kind}"', hint)
            phase = copy.deepcopy(self.stock[kind])
            if prompt := self.original.prompts.get(kind):
                self.draft.prompts[name] = prompt
        else:
            # Under a built-in phase's name, a skill takes over the work and the gates stay.
            kind, model = name if name in self.stock else "", self.stock.get(name, {})
            phase = {k: copy.deepcopy(v) for k, v in model.items() if k not in ("action", "with")}
            phase |= {"release": True} if _PUBLISHES.match(name) else {}
            self.draft.prompts[name] = skills.foreign(self.root, reference, name, place)
        stated = {
            "id": name,
            "when": wanted.condition,
            "parallel_group": wanted.parallel_group,
            "depends_on": [_OPENING] if wanted.depends_on == () else wanted.depends_on,
            "confirm": True if wanted.gate else None,
        }
        return Step(phase | {key: value for key, value in stated.items() if value}, kind, origin)


def _set_stops(steps: list[Step], settings: Settings, file: Document) -> None:
    stop = settings.workflow.autonomy.stop_at_phase
    if stop:
        names = ["release", *(name for step in steps for name in (step.id, step.kind) if name)]
        _require(stop, names, file.place(["workflow", "autonomy", "stop_at_phase"]))
    for step in steps:
        step.publishes = bool(step.phase.get("release"))
        if settings.confirmed.keys() & {step.id, step.kind}:
            step.phase["confirm"] = True
        if stop in (step.id, step.kind) and not step.publishes:
            # An assisted run stops before a release. This one asks nobody at other levels.
            step.phase = {"confirm": False, **step.phase, "release": True}
