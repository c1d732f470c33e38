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
from wfm.extras.faber_config.settings import (
    NAME,
    CustomPhase,
    FaberSettings,
    TomlFile,
    WorkflowTable,
)
from wfm.text import did_you_mean
from wfm.workflows import load, output_schema, validate
from wfm.workflows.load import WorkflowDraft
from wfm.workflows.model import Graph
from wfm.yamlfile import Location

_CONTEXT = ("criteria", "spec_file", "key_decisions", "changed")
_RELEASED = (
    "release_status",
    "release_would",
    "branch",
    "commit",
    "pull_request",
    "merged",
    "checkout",
)
_FIRST_PHASE = "work_item"
_TEST_EDITS_PHASE = "test_edits"
_DELIVERY = ("pull_request", "merge")
_MERGING = {"merge", "merge_to_main"}
_FRAME_VARIABLES = re.compile(r"\b(?:work_type|touches_auth_code|concerns_auth)\b")
_PUBLISHES = re.compile(r"(?:release|deploy|publish)(?:[_-]|$)")
_FABER_KEYS: dict[str | int, str] = {"id": "name", "when": "condition"}


@dataclass
class _Step:
    phase: dict[str, Any]
    kind: str
    """The built-in phase that it replaces, if any."""
    origin: Location
    """Its location in the TOML."""
    publishes: bool = False

    @property
    def id(self) -> str:
        return str(self.phase["id"])


def arrange(draft: WorkflowDraft, settings: FaberSettings, file: TomlFile, root: Path) -> None:
    flow = settings.workflow
    built_in = {phase["id"]: phase for phase in draft.front["phases"]}
    opening = (
        _Step(built_in.pop(_FIRST_PHASE), _FIRST_PHASE, ()) if _FIRST_PHASE in built_in else None
    )
    inspection = built_in.pop(_TEST_EDITS_PHASE, None)
    delivery = [built_in.pop(id) for id in _DELIVERY if id in built_in]
    for phase in delivery[-1:] if settings.confirmed.keys() & _MERGING else ():
        phase["confirm"] = True
    wanted = list(_requested_phases(flow, built_in, file))
    _check_names(settings, [*built_in, *(phase.name for phase, _ in wanted)], file)
    builder = _StepBuilder(draft, copy.copy(draft), built_in, flow, file, root)
    draft.prompts = dict(draft.prompts)
    steps = [builder.step(phase, origin) for phase, origin in wanted]
    if flow.type == "standard" and flow.custom.phases:
        draft.notices.append(f'{NAME}: [workflow.custom] is unused, as the type is "standard"')
    is_asked = any(_FRAME_VARIABLES.search(phase.condition or "") for phase, _ in wanted)
    if is_asked and "frame" in built_in and not any(step.kind == "frame" for step in steps):
        steps.insert(0, builder.step(CustomPhase(name="frame"), ()))
        draft.notices.append(f"{NAME}: frame was added, since a condition needs its answer")
    _set_stops(steps, settings, file)
    steps = [opening, *steps] if opening else steps

    def place(location: Location) -> str:
        if len(location) < 2 or location[0] != "phases":
            return builder.original.place(location)
        inner = (_FABER_KEYS.get(key, key) for key in location[2:])
        return file.place([*steps[int(location[1])].origin, *inner])

    draft.place = place
    _connect(draft, steps, built_in)
    if inspection:
        _insert_test_edit_phases(draft, steps, inspection)
    _insert_delivery_phases(draft, steps, delivery)


def _requested_phases(
    flow: WorkflowTable, built_in: Collection[str], file: TomlFile
) -> Iterator[tuple[CustomPhase, Location]]:
    """Each phase that the settings ask for, with its location."""
    if flow.type == "custom" and not flow.custom.phases:
        place = file.place(["workflow", "type"])
        raise InputError(f"{place}: there are no custom phases", "list them in [workflow.custom]")
    where: Location = ("workflow", "custom", "phases")
    phases = flow.custom.phases
    if flow.type == "standard" or not phases:
        key = "phase_sequence" if flow.phase_sequence else "phases"
        where = ("workflow", key)
        phases = tuple(CustomPhase(name=name) for name in getattr(flow, key) or built_in)
    names = [*built_in, *(phase.name for phase in phases)]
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
        raise InputError(
            f'{place}: unknown phase "{name}"', did_you_mean(name, dict.fromkeys(known))
        )


@dataclass(frozen=True)
class _StepBuilder:
    draft: WorkflowDraft
    original: WorkflowDraft
    built_in: dict[str, dict[str, Any]]
    flow: WorkflowTable
    file: TomlFile
    root: Path

    def step(self, wanted: CustomPhase, origin: Location) -> _Step:
        name = wanted.name
        is_listed = not wanted.skill and name in self.flow.skills
        place = self.file.place(["workflow", "skills", name] if is_listed else [*origin, "skill"])
        reference = wanted.skill or self.flow.skills.get(name, "basic")
        if kind := settings.built_in_phase(reference, name):
            if kind not in self.built_in:
                hint = f"{did_you_mean(kind, self.built_in)} A phase of your own needs a skill"
                raise InputError(f'{place}: unknown built-in phase "{kind}"', hint)
            phase = copy.deepcopy(self.built_in[kind])
            if prompt := self.original.prompts.get(kind):
                self.draft.prompts[name] = prompt
        else:
            # Under a built-in phase's name, a skill takes over the work and the gates stay.
            kind, model = name if name in self.built_in else "", self.built_in.get(name, {})
            phase = {k: copy.deepcopy(v) for k, v in model.items() if k not in ("action", "with")}
            phase |= {"release": True} if _PUBLISHES.match(name) else {}
            self.draft.prompts[name] = settings.load_skill(self.root, reference, name, place)
        stated = {
            "id": name,
            "when": wanted.condition,
            "parallel_group": wanted.parallel_group,
            "depends_on": [_FIRST_PHASE] if wanted.depends_on == () else wanted.depends_on,
            "confirm": True if wanted.gate else None,
        }
        return _Step(phase | {key: value for key, value in stated.items() if value}, kind, origin)


def _set_stops(steps: list[_Step], settings: FaberSettings, file: TomlFile) -> None:
    stop = settings.workflow.autonomy.stop_at_phase
    if stop:
        names = ["release", *(name for step in steps for name in (step.id, step.kind) if name)]
        _require(stop, names, file.place(["workflow", "autonomy", "stop_at_phase"]))
    for step in steps:
        step.publishes = bool(step.phase.get("release"))
        if settings.confirmed.keys() & {step.id, step.kind}:
            step.phase["confirm"] = True
        if stop in (step.id, step.kind) and not step.publishes:
            # An assisted run stops before a release. At other levels this phase needs no approval.
            step.phase = {"confirm": False, **step.phase, "release": True}


def _connect(
    draft: WorkflowDraft, steps: list[_Step], built_in: Mapping[str, Mapping[str, Any]]
) -> None:
    """Set the draft's phases, and reconnect their jumps, their context and the test gate."""
    draft.front["phases"] = [step.phase for step in steps]
    graph = _validated_graph(draft)
    for step in steps:
        earlier = [other for other in steps if other.id in graph.ancestors[step.id]]
        _retarget_jumps(step, earlier)
        if "action" not in step.phase:
            summaries = (_field_of(other.id, "summary") for other in earlier if not other.kind)
            step.phase["sees"] = [*step.phase.get("sees", _CONTEXT), *summaries]
    gates = built_in.get("build", {}).get("gates", ())
    _ensure_test_gate(draft, steps, graph, [gate for gate in gates if "prove" in gate])
    draft.front["phases"] = [step.phase for step in steps]
    _add_default_answers(draft, steps, built_in)


def _insert_test_edit_phases(
    draft: WorkflowDraft, steps: list[_Step], phase: Mapping[str, Any]
) -> None:
    """Put `phase` before each evaluation, and before each release that does not follow one."""
    graph = _validated_graph(draft)
    evaluations = {step.id for step in steps if step.kind == "evaluate"}
    readers = [
        step
        for step in steps
        if step.id in evaluations
        or (step.publishes and not evaluations.issuperset(graph.needs[step.id]))
    ]
    for step in steps[1:]:
        step.phase["depends_on"] = graph.needs[step.id]
    for number, step in enumerate(readers, 1):
        id = phase["id"] if number == 1 else f"{phase['id']}_{number}"
        own = {**phase, "id": id, "depends_on": graph.needs[step.id]}
        _put_before(step, _Step(own, "tests", step.origin), steps)
    if not readers:
        steps.append(_Step({**phase, "depends_on": list(graph.needs)}, "tests", ()))
    draft.front["phases"] = [step.phase for step in steps]


def _insert_delivery_phases(
    draft: WorkflowDraft, steps: list[_Step], phases: list[dict[str, Any]]
) -> None:
    """Put `phases` between the phase that makes the branch and whatever waits for it."""
    made = [step for step in steps if step.phase.get("action") == "release_branch"]
    if not made:
        draft.front["report"] = [n for n in draft.front.get("report", ()) if n not in _RELEASED]
        draft.front["let"] = {
            k: v for k, v in draft.front.get("let", {}).items() if k not in _RELEASED
        }
        return
    draft.front.setdefault("let", {})["release_status"] = _field_of(made[-1].id, "status")
    if not phases:
        return
    graph, release, taken = _validated_graph(draft), made[-1], {step.id for step in steps}
    earlier = [step for step in steps if step.id in graph.ancestors[release.id]]
    added, last = [], release.id
    for phase in phases:
        id = f"{phase['id']}_2" if phase["id"] in taken else phase["id"]
        added.append(_Step({**phase, "id": id, "depends_on": [last]}, "release", release.origin))
        _retarget_jumps(added[-1], earlier)
        last = id
    for step in steps[1:]:
        step.phase["depends_on"] = [last if n == release.id else n for n in graph.needs[step.id]]
    group = release.phase.get("parallel_group") or object()
    at = max(
        n for n, s in enumerate(steps) if s is release or s.phase.get("parallel_group") == group
    )
    steps[at + 1 : at + 1] = added
    draft.front["phases"] = [step.phase for step in steps]


def _put_before(step: _Step, new: _Step, steps: list[_Step]) -> None:
    step.phase["depends_on"] = [new.id]
    group = step.phase.get("parallel_group") or object()
    at = next(n for n, s in enumerate(steps) if s is step or s.phase.get("parallel_group") == group)
    steps.insert(at, new)


def _validated_graph(draft: WorkflowDraft) -> Graph:
    """Validate the graph without its jumps, whose targets depend on the order."""
    workflow = load.parse_front_matter(draft)
    plain = (phase.model_copy(update={"then": (), "on_reject": None}) for phase in workflow.phases)
    workflow = workflow.model_copy(update={"phases": tuple(plain)})
    for problem in validate.structure_problems(workflow):
        raise InputError(f"{draft.place(problem.location)}: {problem.message}", problem.hint)
    return Graph(workflow)


def _field_of(id: str, field: str) -> str:
    """A name such as `unit-tests` would be read as a subtraction."""
    return f"phases.{id}.{field}" if id.isidentifier() else f"phases['{id}'].{field}"


def _retarget_jumps(step: _Step, earlier: list[_Step]) -> None:
    """Point each jump at the last phase of the intended kind, or else the last custom phase."""

    def target(kind: str) -> str | None:
        options = [s for s in earlier if s.kind == kind] or [s for s in earlier if not s.kind]
        return options[-1].id if options else None

    if kind := step.phase.get("on_reject"):
        step.phase["on_reject"] = target(kind)
    for jump in step.phase.get("then", ()):
        if kind := jump.get("goto"):
            jump["goto"] = target(kind)
            jump |= {} if jump["goto"] else {"end": "failed"}


def _ensure_test_gate(
    draft: WorkflowDraft, steps: list[_Step], graph: Graph, proofs: list[dict[str, Any]]
) -> None:
    """Run the tests on every path, and the gates `proofs` before a branch is made.

    The engine rechecks a passed gate, so once is enough.
    """
    tested = {step.id for step in steps if step.kind == "evaluate" and "when" not in step.phase}
    built = {step.id for step in steps if step.kind == "build" and "when" not in step.phase}
    releases = (step for step in steps if step.phase.get("action") == "release_branch")
    unproved = [step for step in releases if not graph.ancestors[step.id] & built]
    untested = [
        step
        for step in steps
        if step in unproved or (step.publishes and not graph.ancestors[step.id] & tested)
    ]
    if tested and not untested:
        return
    for step in steps[1:]:
        step.phase["depends_on"] = graph.needs[step.id]
    for step in untested:
        check = _test_step(f"tests_before_{step.id}"[:64], graph.needs[step.id], step.origin)
        check.phase["gates"] += [dict(proof) for proof in proofs if step in unproved]
        _put_before(step, check, steps)
    if not untested:
        steps.append(_test_step("final_tests", list(graph.needs), ()))
    when = f"before {' and '.join(step.id for step in untested)}" if untested else "at the end"
    draft.notices.append(f"{NAME}: no phase is sure to check the work, so wfm does that {when}")


def _test_step(id: str, needs: list[str], origin: Location) -> _Step:
    phase = {"id": id, "action": "check", "depends_on": needs, "attempts": "max_retries + 1"}
    gate = {"passes": "{{ commands.test }}", "allow_failing": True}
    return _Step(phase | {"gates": [gate]}, "tests", origin)


def _add_default_answers(
    draft: WorkflowDraft, steps: list[_Step], built_in: Mapping[str, Mapping[str, Any]]
) -> None:
    """Give defaults for the answers of built-in phases that are gone, or now come later."""
    kinds = [step.kind for step in steps]
    if kinds[1:] == list(built_in):
        return
    draft.front["inputs"].setdefault("proof_summary", {"default": ""})
    if "evaluate" not in kinds:
        results = {"decision": "", "tests_pass": False, "lint_passes": False}
        draft.front["inputs"] |= {name: {"default": value} for name, value in results.items()}
    for kind in ("frame", "architect"):
        for name, shape in built_in.get(kind, {}).get("output", {}).items():
            # `work_type` gets no default, so reading it before `frame` fails validation.
            if kind not in kinds or name != "work_type":
                draft.front["inputs"].setdefault(
                    name, {"default": output_schema.empty_value(shape)}
                )
