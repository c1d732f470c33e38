"""Makes the phases that the settings ask for, from built-in ones and the project's skills."""

import copy
import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wfm.errors import InputError
from wfm.extras.faber_config import settings
from wfm.extras.faber_config.settings import NAME, CustomPhase, FaberSettings, Flow, TomlFile
from wfm.text import did_you_mean
from wfm.workflows import load, output_schema, validate
from wfm.workflows.model import Graph
from wfm.workflows.read import Draft
from wfm.yamlfile import Location

# MERGED workflows.adapters.faber_toml.wiring: Joins rearranged phases up again: their loops, what
# they see, and the test gate.


_CONTEXT = ("criteria", "spec_file", "key_decisions", "changed")
_RELEASED = ("release_would", "branch", "commit", "pull_request", "merged", "checkout")


@dataclass
class Step:
    phase: dict[str, Any]
    kind: str
    """The built-in phase whose place it takes, if any."""
    origin: Location
    """In the TOML."""
    publishes: bool = False

    @property
    def id(self) -> str:
        return str(self.phase["id"])


def connect(draft: Draft, steps: list[Step], stock: Mapping[str, Mapping[str, Any]]) -> None:
    """Sets the draft's phases. `stock` are those that it had."""
    draft.front["phases"] = [step.phase for step in steps]
    graph = _sound_graph(draft)
    for step in steps:
        earlier = [other for other in steps if other.id in graph.ancestors[step.id]]
        _aim_jumps(step, earlier)
        if "action" not in step.phase:
            said = (_summary_of(other.id) for other in earlier if not other.kind)
            step.phase["sees"] = [*step.phase.get("sees", _CONTEXT), *said]
    _keep_the_test_gate(draft, steps, graph)
    draft.front["phases"] = [step.phase for step in steps]
    _stand_in_for_answers(draft, steps, stock)


def inspect_tests(draft: Draft, steps: list[Step], phase: Mapping[str, Any]) -> None:
    """Puts `phase` before each evaluation, and before each release that does not follow one."""
    graph = _sound_graph(draft)
    judges = {step.id for step in steps if step.kind == "evaluate"}
    readers = [
        step
        for step in steps
        if step.id in judges or (step.publishes and not judges.issuperset(graph.needs[step.id]))
    ]
    for step in steps[1:]:
        step.phase["depends_on"] = graph.needs[step.id]
    for number, step in enumerate(readers, 1):
        id = phase["id"] if number == 1 else f"{phase['id']}_{number}"
        own = {**phase, "id": id, "depends_on": graph.needs[step.id]}
        _put_before(step, Step(own, "tests", step.origin), steps)
    if not readers:
        steps.append(Step({**phase, "depends_on": list(graph.needs)}, "tests", ()))
    draft.front["phases"] = [step.phase for step in steps]


def deliver(draft: Draft, steps: list[Step], phases: list[dict[str, Any]]) -> None:
    """Puts `phases` between the making of the branch and whatever waits for that."""
    made = [step for step in steps if step.phase.get("action") == "release_branch"]
    if not made:
        draft.front["report"] = [n for n in draft.front.get("report", ()) if n not in _RELEASED]
        draft.front["let"] = {
            k: v for k, v in draft.front.get("let", {}).items() if k not in _RELEASED
        }
    if not (made and phases):
        return
    graph, release, taken = _sound_graph(draft), made[-1], {step.id for step in steps}
    earlier = [step for step in steps if step.id in graph.ancestors[release.id]]
    added, last = [], release.id
    for phase in phases:
        id = f"{phase['id']}_2" if phase["id"] in taken else phase["id"]
        added.append(Step({**phase, "id": id, "depends_on": [last]}, "release", release.origin))
        _aim_jumps(added[-1], earlier)
        last = id
    for step in steps[1:]:
        step.phase["depends_on"] = [last if n == release.id else n for n in graph.needs[step.id]]
    group = release.phase.get("parallel_group") or object()
    at = max(
        n for n, s in enumerate(steps) if s is release or s.phase.get("parallel_group") == group
    )
    steps[at + 1 : at + 1] = added
    draft.front["phases"] = [step.phase for step in steps]


def _put_before(step: Step, new: Step, steps: list[Step]) -> None:
    step.phase["depends_on"] = [new.id]
    group = step.phase.get("parallel_group") or object()
    at = next(n for n, s in enumerate(steps) if s is step or s.phase.get("parallel_group") == group)
    steps.insert(at, new)


def _sound_graph(draft: Draft) -> Graph:
    """Jumps are left out, since they cannot be aimed until the order is known."""
    workflow = load.parse_front_matter(draft)
    plain = (phase.model_copy(update={"then": (), "on_reject": None}) for phase in workflow.phases)
    workflow = workflow.model_copy(update={"phases": tuple(plain)})
    for fault in validate.structure_problems(workflow):
        raise InputError(f"{draft.place(fault.location)}: {fault.message}", fault.hint)
    return Graph(workflow)


def _summary_of(id: str) -> str:
    """A name such as `unit-tests` would be read as a subtraction."""
    return f"phases.{id}.summary" if id.isidentifier() else f"phases['{id}'].summary"


def _aim_jumps(step: Step, earlier: list[Step]) -> None:
    """Work goes back to the last phase of the kind that was meant, or else of a project's own."""

    def target(kind: str) -> str | None:
        options = [s for s in earlier if s.kind == kind] or [s for s in earlier if not s.kind]
        return options[-1].id if options else None

    if kind := step.phase.get("on_reject"):
        step.phase["on_reject"] = target(kind)
    for jump in step.phase.get("then", ()):
        if kind := jump.get("goto"):
            jump["goto"] = target(kind)
            jump |= {} if jump["goto"] else {"end": "failed"}


def _keep_the_test_gate(draft: Draft, steps: list[Step], graph: Graph) -> None:
    """Once a gate has passed the engine checks it again, so one on each way out is enough."""
    tested = {step.id for step in steps if step.kind == "evaluate" and "when" not in step.phase}
    bare = [step for step in steps if step.publishes and not graph.ancestors[step.id] & tested]
    if tested and not bare:
        return
    for step in steps[1:]:
        step.phase["depends_on"] = graph.needs[step.id]
    for step in bare:
        check = _test_step(f"tests_before_{step.id}"[:64], graph.needs[step.id], step.origin)
        _put_before(step, check, steps)
    if not bare:
        steps.append(_test_step("final_tests", list(graph.needs), ()))
    when = f"before {' and '.join(step.id for step in bare)}" if bare else "at the end"
    draft.notices.append(f"{NAME}: no evaluation is sure to run, so wfm runs the tests {when}")


def _test_step(id: str, needs: list[str], origin: Location) -> Step:
    phase = {"id": id, "action": "check", "depends_on": needs, "attempts": "max_retries + 1"}
    return Step(phase | {"gates": [{"passes": "{{ commands.test }}"}]}, "tests", origin)


def _stand_in_for_answers(
    draft: Draft, steps: list[Step], stock: Mapping[str, Mapping[str, Any]]
) -> None:
    """Built-in phases read those before them, which may now be gone or come later."""
    kinds = [step.kind for step in steps]
    if kinds[1:] == list(stock):
        return
    if "evaluate" not in kinds:
        draft.front["inputs"] |= {"decision": {"default": ""}, "tests_pass": {"default": False}}
    for kind in ("frame", "architect"):
        for name, shape in stock.get(kind, {}).get("output", {}).items():
            # A condition that asks too early for the type of work should be refused.
            if kind not in kinds or name != "work_type":
                draft.front["inputs"].setdefault(
                    name, {"default": output_schema.empty_value(shape)}
                )


_OPENING = "work_item"
_INSPECTION = "test_edits"
_DELIVERY = ("pull_request", "merge")
_MERGING = {"merge", "merge_to_main"}
_FRAMED = re.compile(r"\b(?:work_type|touches_auth_code|concerns_auth)\b")
_PUBLISHES = re.compile(r"(?:release|deploy|publish)(?:[_-]|$)")
_THEIR_KEYS: dict[str | int, str] = {"id": "name", "when": "condition"}


def arrange(draft: Draft, settings: FaberSettings, file: TomlFile, root: Path) -> None:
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
    connect(draft, steps, stock)
    if inspection:
        inspect_tests(draft, steps, inspection)
    deliver(draft, steps, delivery)


def _wanted(
    flow: Flow, stock: Collection[str], file: TomlFile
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


def _check_names(settings: FaberSettings, names: list[str], file: TomlFile) -> None:
    flow = settings.workflow
    for name in flow.skills:
        _require(name, [*names, *flow.skip_phases], file.place(["workflow", "skills", name]))
    # Any other word is an operation that wfm never performs.
    for name, location in settings.confirmed.items():
        if difflib.get_close_matches(name, names, 1, cutoff=0.8):
            _require(name, names, file.place(location))


def _require(name: str, known: list[str], place: str) -> None:
    if name not in known:
        raise InputError(f'{place}: no phase is "{name}"', did_you_mean(name, dict.fromkeys(known)))


@dataclass(frozen=True)
class _Maker:
    draft: Draft
    original: Draft
    stock: dict[str, dict[str, Any]]
    flow: Flow
    file: TomlFile
    root: Path

    def step(self, wanted: CustomPhase, origin: Location) -> Step:
        name = wanted.name
        is_listed = not wanted.skill and name in self.flow.skills
        place = self.file.place(["workflow", "skills", name] if is_listed else [*origin, "skill"])
        reference = wanted.skill or self.flow.skills.get(name, "basic")
        if kind := settings.built_in_phase(reference, name):
            if kind not in self.stock:
                hint = f"{did_you_mean(kind, self.stock)} A phase of your own needs a skill"
                raise InputError(f'{place}: no built-in phase is "{kind}"', hint)
            phase = copy.deepcopy(self.stock[kind])
            if prompt := self.original.prompts.get(kind):
                self.draft.prompts[name] = prompt
        else:
            # Under a built-in phase's name, a skill takes over the work and the gates stay.
            kind, model = name if name in self.stock else "", self.stock.get(name, {})
            phase = {k: copy.deepcopy(v) for k, v in model.items() if k not in ("action", "with")}
            phase |= {"release": True} if _PUBLISHES.match(name) else {}
            self.draft.prompts[name] = settings.load_skill(self.root, reference, name, place)
        stated = {
            "id": name,
            "when": wanted.condition,
            "parallel_group": wanted.parallel_group,
            "depends_on": [_OPENING] if wanted.depends_on == () else wanted.depends_on,
            "confirm": True if wanted.gate else None,
        }
        return Step(phase | {key: value for key, value in stated.items() if value}, kind, origin)


def _set_stops(steps: list[Step], settings: FaberSettings, file: TomlFile) -> None:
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
