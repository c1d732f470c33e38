"""Joins rearranged phases up again: their loops, what they see, and the test gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from wfm.errors import InputError
from wfm.store.yamlfile import Location
from wfm.workflows import loading, shapes, structure
from wfm.workflows.adapters.faber_toml.document import NAME
from wfm.workflows.graph import Graph
from wfm.workflows.reading import Draft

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
    workflow = loading.outline(draft)
    plain = (phase.model_copy(update={"then": (), "on_reject": None}) for phase in workflow.phases)
    workflow = workflow.model_copy(update={"phases": tuple(plain)})
    for fault in structure.faults(workflow):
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
                draft.front["inputs"].setdefault(name, {"default": shapes.blank(shape)})
