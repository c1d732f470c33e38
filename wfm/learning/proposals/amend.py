"""Makes a change to a workflow, and checks that the result is a valid workflow.

The project's own workflow is edited in place. For any other, the same edit is made to a copy in
memory, and what differs becomes a new override.
"""

import functools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import yaml

from wfm import symlinks
from wfm.errors import InputError
from wfm.git.diff import patch
from wfm.git.objects import blob_hash
from wfm.learning.proposals import changes, records
from wfm.learning.proposals.changes import Change
from wfm.learning.proposals.records import AppliedAmendment, ProposalContent
from wfm.paths import META_PATH, OVERRIDES_PATH, WORKFLOW_SUFFIX, canonical, is_workflow_file
from wfm.text import one_line, with_lf
from wfm.workflows import edit, load, model, overrides, templates
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract.grading import grade, load_contract
from wfm.workflows.contract.violations import new_violations
from wfm.workflows.edit import EditError, FrontMatter
from wfm.workflows.model import Graph, Phase, Workflow
from wfm.workflows.variables import BUILT_IN, answer_shape, phase_variables

_HEADER = ("name", "version", "kind", "summary")
_ANSWER_IN_USE = r'(?:\{[{%][^}]*|"(?:when|condition|until)": "[^"]*)(?<![.\w])answer\b'
_DEFAULT_PROMPTS = """\
## plan
Read the code that the request is about, and say how you will go about it. Change nothing yet.

## work
Carry out the plan, and test what you change.
"""


@dataclass(frozen=True)
class Amendment:
    new: bytes | None
    """The file's new content, or `None` if it is deleted."""
    applied: AppliedAmendment

    @property
    def path(self) -> str:
        return self.applied.path

    @property
    def diff(self) -> str:
        """The patch for `git apply`."""
        return self.applied.diff


def apply_change(text: str, change: Change) -> str:
    """The changed text, which is not validated. Raises `EditError` if the change does not fit."""
    if isinstance(change, changes.Revert):
        return records.undo_hunks(text, change.hunks)
    if isinstance(change, changes.Expect):
        return _set_expects(text, change.model_dump(include={"rounds", "minutes"}))
    if isinstance(change, changes.NewWorkflow):
        raise EditError(f"there is a workflow {change.workflow} already")
    front, workflow = FrontMatter(text), parse_workflow(text)
    if isinstance(change, changes.Advise):
        return _add_advice(front, workflow, change)
    edits: dict[str, Callable[[FrontMatter, Workflow, Any], None]] = {
        "move_phase": _move,
        "check_earlier": _check_earlier,
        "drop_check": _drop_check,
        "make_optional": _make_optional,
        "parallelize": _parallelize,
        "add_checkpoint": _add_checkpoint,
        "change_handoff": _change_handoff,
        "deprecate": _deprecate,
    }
    edits[change.kind](front, workflow, change)
    return str(front)


@functools.lru_cache(maxsize=4)
def parse_workflow(text: str) -> Workflow:
    return load.parse_front_matter(load.parse_draft(text, ""))


def workflow_path(workflow: str) -> str:
    return f"{META_PATH}/{workflow}{WORKFLOW_SUFFIX}"


def override_path(workflow: str, name: str) -> str:
    return f"{OVERRIDES_PATH}/{workflow}/{name}.yaml"


def is_amended_by_override(catalog: Catalog, workflow: str) -> bool:
    """Whether the workflow is built in or a plugin's, so that the project has no file to edit."""
    return (entry := catalog.entries.get(workflow)) is not None and entry.origin != "project"


def prepare(catalog: Catalog, content: ProposalContent, name: str) -> Amendment:
    """Compute an amendment without writing it, or raise `EditError`.

    `name` is the proposal's name, for the override or the workflow's changelog.
    """
    try:
        return _prepare(catalog, content.effective_change, name)
    except InputError as error:
        raise EditError(error.message) from None


def _set_expects(text: str, figures: Mapping[Any, float | None]) -> str:
    front, usual = FrontMatter(text), parse_workflow(text).expects
    for name, value in figures.items():
        if value and value != getattr(usual, name):
            front.set(["expects", name], int(value) if value % 1 == 0 else value, after=_HEADER)
    return str(front)


def _new_workflow_text(change: changes.NewWorkflow) -> str:
    tests = {"passes": "{{ commands.test }}", "when": "commands.test"}
    own: list[dict[str, Any]] = [
        {"id": "plan", "output": {"plan": "text"}, "gates": [{"unchanged": True}]},
        {"id": "work", "attempts": 3, "gates": [tests, {"approval": True}]},
    ]
    steps = [
        {"id": name if name not in change.sequence[:at] else f"{name}_{at + 1}", "workflow": name}
        | {"with": {"request": "{{ request }}"}}
        for at, name in enumerate(change.sequence)
    ]
    purpose = f"Run {', then '.join(change.sequence)}." if steps else ""
    front = {
        "name": change.workflow,
        "version": "1.0.0",
        "kind": "implementation",
        "summary": change.summary or purpose or f'Serve requests such as "{change.requests[0]}".',
        "examples": list(dict.fromkeys(change.requests)),
        "phases": steps or own,
    }
    written = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=1000)
    return f"---\n{written}---\n{'' if steps else _DEFAULT_PROMPTS}"


def _add_advice(front: FrontMatter, workflow: Workflow, change: changes.Advise) -> str:
    phase = _agent_at_or_before(workflow, _phase_index(workflow, change.phase))
    section = load.parse_draft(str(front), "").prompts.get(phase.id)
    prompt = section.text if section else phase.prompt or ""
    # Each line opens with wfm's own words, so that none can be a heading or a fence.
    lead = "Learned from earlier runs: " + templates.literal(change.advice)
    quotes = [f'- "{templates.literal(quote)}"' for quote in change.quotes]
    quotes += [f'- What fixed it: "{templates.literal(cure)}"' for cure in change.cures]
    if not (new := [line for line in quotes if line not in prompt]) and lead in prompt:
        return str(front)
    addition = "\n".join(["Seen since:" if lead in prompt else lead, *new])
    if section:
        return edit.add_to_section(str(front), phase.id, addition)
    front.extend(["phases", _phase_index(workflow, phase.id), "prompt"], addition)
    return str(front)


def _move(front: FrontMatter, workflow: Workflow, change: changes.MovePhase) -> None:
    source, target = (
        _phase_index(workflow, change.phase),
        _group_indexes(workflow, change.before)[0],
    )
    if change.phase in Graph(workflow).ancestors[change.before] and source + 1 == target:
        return
    if source > target and workflow.phases[source].release:
        raise EditError(f"{change.phase} publishes the work, so it stays after the checks")
    front.move(["phases"], source, target)
    if change.phase not in _ancestors(front, change.before):
        raise EditError(f"`depends_on` decides when {change.phase} and {change.before} are done")


def _check_earlier(front: FrontMatter, workflow: Workflow, change: changes.CheckEarlier) -> None:
    found = front.get(*_gate_path(workflow, change, never=("approval", "fails")))
    gate = {key.lower(): value for key, value in found.items() if key.lower() != "into"}
    at = _phase_index(workflow, change.earlier)
    if change.earlier not in Graph(workflow).ancestors[change.phase]:
        raise EditError(f"{change.earlier} does not come before {change.phase}")
    gates = workflow.phases[at].gates
    if any(each.fails or each.unchanged is True for each in gates):
        raise EditError(f"{change.earlier} may not fix what the check would find")
    stated = (each.stated(change.gate) for each in gates if not each.into)
    if gate[change.gate] not in stated:
        front.insert(["phases", at, "gates"], len(gates), gate)


def _drop_check(front: FrontMatter, workflow: Workflow, change: changes.DropCheck) -> None:
    front.remove(_gate_path(workflow, change, never=("approval", "fails", "protected")))


def _deprecate(front: FrontMatter, workflow: Workflow, change: changes.Deprecate) -> None:
    if not workflow.deprecated:
        front.set(["deprecated"], change.why, after=_HEADER)


def _make_optional(front: FrontMatter, workflow: Workflow, change: changes.MakeOptional) -> None:
    at = _phase_index(workflow, change.phase)
    phase, switch = workflow.phases[at], f"with_{change.phase.replace('-', '_')}"
    if phase.release or phase.confirm or any(gate.approval for gate in phase.gates):
        raise EditError(f"a person decides at {phase.id}")
    if switch in workflow.inputs:
        return
    setting = {"default": False, "about": f"Whether {phase.id} is done."}
    front.set(["inputs", switch], setting, after=() if workflow.inputs else _HEADER)
    key = "condition" if front.get("phases", at, "condition") else "when"
    condition = f"{switch} and ({phase.when.strip()})" if phase.when else switch
    front.set(["phases", at, key], condition, after=["id", "role"])


def _parallelize(front: FrontMatter, workflow: Workflow, change: changes.Parallelize) -> None:
    places = sorted({at for id in change.phases for at in _group_indexes(workflow, id)})
    phases = [workflow.phases[at] for at in places]
    if places[-1] - places[0] >= len(places):
        raise EditError(f"other phases come between {' and '.join(change.phases)}")
    groups = [phase.parallel_group for phase in phases if phase.parallel_group]
    name = next(iter(groups), "_and_".join(phase.id for phase in phases)[:64])
    for at, phase in zip(places, phases, strict=True):
        if phase.parallel_group != name:
            front.set(["phases", at, "parallel_group"], name, after=["id", "role"])
        # The whole group inherits the first phase's dependencies.
        if (needs := phases[0].depends_on) is not None and phase.depends_on is None:
            front.set(["phases", at, "depends_on"], list(needs), after=["parallel_group"])
    for id in change.phases:
        if waits := _ancestors(front, id).intersection(change.phases):
            raise EditError(f"{id} depends on {min(waits)}")


def _add_checkpoint(front: FrontMatter, workflow: Workflow, change: changes.AddCheckpoint) -> None:
    at = _phase_index(workflow, change.before)
    phase, question = workflow.phases[at], templates.literal(change.question)
    if not question:
        if not (phase.release or phase.confirm == "true"):
            front.set(["phases", at, "confirm"], True, after=["id", "role"])
        return
    if any(each.ask == question for each in workflow.phases):
        return
    if re.search(_ANSWER_IN_USE, json.dumps(workflow.pinned()) + str(front)):
        raise EditError("a further question would replace the `answer` that the workflow reads")
    ids = (f"before_{phase.id[:50]}{n if n > 1 else ''}" for n in range(1, 300))
    id = next(id for id in ids if all(id != each.id for each in workflow.phases))
    step, graph = _group_indexes(workflow, phase.id), Graph(workflow)
    # By default a phase sees the answers of those that it waits for, so it still waits for them.
    for member in step:
        if needs := graph.needs[workflow.phases[member].id]:
            front.set(["phases", member, "depends_on"], [*needs, id], after=["id", "role"])
    waits = phase.depends_on and graph.needs[phase.id]
    asking = {"id": id, "when": phase.when, "depends_on": waits, "ask": question}
    front.insert(["phases"], step[0], {key: value for key, value in asking.items() if value})


def _change_handoff(front: FrontMatter, workflow: Workflow, change: changes.ChangeHandoff) -> None:
    named = (name for name in workflow.handoffs if canonical(name) == change.target)
    target = next(named, change.target)
    given = workflow.handoffs.get(target, {})
    known = {*BUILT_IN, *workflow.inputs, *workflow.let}
    known.update(name for phase in workflow.phases for name in phase_variables(workflow, phase))
    for field in change.add:
        if field not in known:
            _ask_for(front, field)
        # If a declared field was missing, the agent's answer now supplies it.
        if field not in given or (field not in known and given[field] != field):
            value = f"({given[field]}) or {field}" if field in given else field
            front.set(["handoffs", target, field], value, after=() if given else _HEADER)
        elif (at := _optional_output_phase(workflow, field)) is not None:
            kind = front.get("phases", at, "output", field).removeprefix("optional ")
            front.set(["phases", at, "output", field], kind)
    for field in given.keys() & set(change.drop):
        front.remove(["handoffs", target, field])


def _ask_for(front: FrontMatter, field: str) -> None:
    workflow = parse_workflow(str(front))
    sure = [at for at, p in enumerate(workflow.phases) if p.performer == "agent" and not p.when]
    phase = _agent_at_or_before(workflow, sure[-1] if sure else len(workflow.phases) - 1)
    here: list[str | int] = ["phases", _phase_index(workflow, phase.id), "output"]
    if phase.output:
        front.set([*here, field], "text")
    else:
        front.set(here, answer_shape(workflow, phase) | {field: "text"}, after=["id", "role"])


def _optional_output_phase(workflow: Workflow, field: str) -> int | None:
    kinds = ((at, (phase.output or {}).get(field)) for at, phase in enumerate(workflow.phases))
    return next((at for at, kind in kinds if str(kind).startswith("optional ")), None)


def _gate_path(
    workflow: Workflow, change: changes.CheckEarlier | changes.DropCheck, *, never: tuple[str, ...]
) -> list[str | int]:
    if change.gate in never:
        raise EditError(f"a gate of kind `{change.gate}` stays where its author put it")
    at = _phase_index(workflow, change.phase)
    for number, gate in enumerate(workflow.phases[at].gates):
        if gate.kind == change.gate and change.subject in ("", gate.stated(gate.kind)):
            return ["phases", at, "gates", number]
    raise EditError(f"{change.phase} has no gate `{change.gate}: {change.subject or '...'}`")


def _phase_index(workflow: Workflow, id: str) -> int:
    for at, phase in enumerate(workflow.phases):
        if phase.id == id:
            return at
    raise EditError(f'{workflow.name} has no phase "{one_line(id, 64)}"')


def _group_indexes(workflow: Workflow, id: str) -> list[int]:
    """The indexes of a phase and of the others in its parallel group."""
    group = workflow.phases[at := _phase_index(workflow, id)].parallel_group
    return (
        [n for n, p in enumerate(workflow.phases) if p.parallel_group == group] if group else [at]
    )


def _agent_at_or_before(workflow: Workflow, at: int) -> Phase:
    for phase in workflow.phases[at::-1]:
        if phase.performer == "agent":
            return phase
    raise EditError(f"no agent does {workflow.phases[at].id}, or any phase before it")


def _ancestors(front: FrontMatter, id: str) -> set[str]:
    try:
        return Graph(parse_workflow(str(front))).ancestors[id]
    except ValueError:
        raise EditError("its phases would wait for each other") from None


def _prepare(catalog: Catalog, change: Change, name: str) -> Amendment:
    workflow = change.workflow
    is_new = isinstance(change, changes.NewWorkflow) and workflow not in catalog.entries
    if workflow not in catalog.entries and (prose := catalog.own.get(workflow)):
        raise EditError(f"{prose.shown} is prose, and would be overwritten")
    was = None if is_new else catalog.load(workflow).workflow
    hunks: tuple[changes.EditHunk, ...] = ()
    new: bytes | None
    if isinstance(change, changes.Revert) and change.override:
        path, new = _override_to_delete(catalog, change), None
    elif is_new or not is_amended_by_override(catalog, workflow):
        path, new, hunks = _edit_own_file(catalog, change, name, was)
    else:
        path, new = override_path(workflow, name), _override_text(catalog, change, name).encode()
    if not symlinks.is_link_free(catalog.root, path):
        raise EditError(f"{path} is a link")
    old, after = catalog.project_file(path), catalog.with_file(path, new)
    _require_no_new_violation(catalog, workflow, after)
    now = after.load(workflow).workflow
    if was and now.model_copy(update={"version": was.version}) == was:
        raise EditError("the project's settings replace what it would change")
    applied = AppliedAmendment(
        path=path,
        previous=was.version if was else None,
        version=now.version,
        diff=patch(path, old, new).decode(),
        replaces=blob_hash(old) if old else None,
        writes=blob_hash(new) if new else None,
        hunks=hunks,
    )
    return Amendment(new, applied)


def _changed_text(before: str, change: Change) -> str:
    if (text := apply_change(before, change)) == before:
        raise EditError("the workflow has this change already")
    return text


def _override_text(catalog: Catalog, change: Change, name: str) -> str:
    if isinstance(change, changes.Revert):
        raise EditError(f"{workflow_path(change.workflow)}, which it changed, is gone")
    before = overrides.as_workflow_text(catalog.draft(change.workflow))
    changed = overrides.override_between(before, _changed_text(before, change))
    return f"# {name}. {records.title(change)}.\n{overrides.dump(changed)}"


def _override_to_delete(catalog: Catalog, change: changes.Revert) -> str:
    if (path := change.override or "") not in catalog.overrides(change.workflow):
        raise EditError(f"{path} is gone")
    if blob_hash(with_lf(catalog.project_file(path) or b"")) != change.blob:
        raise EditError(f"{path} has been edited since")
    return path


def _edit_own_file(
    catalog: Catalog, change: Change, name: str, was: Workflow | None
) -> tuple[str, bytes, tuple[changes.EditHunk, ...]]:
    """The path and new content of the project's own workflow, and the hunks that undo it."""
    own = catalog.own.get(change.workflow)
    path = own.shown if own else workflow_path(change.workflow)
    if not is_workflow_file(path):
        raise EditError(f"{path} is not a valid path for a workflow")
    old = catalog.project_file(path) or b""
    if isinstance(change, changes.NewWorkflow) and not was:
        text = _new_workflow_text(change)
        version, hunks = parse_workflow(text).version, tuple[changes.EditHunk, ...]()
    else:
        before = load.decode_text(old, path)
        before += "" if before.endswith("\n") else "\n"
        text = _changed_text(before, change)
        version = model.next_minor_version(parse_workflow(before).version)
        hunks = records.diff_hunks(before, text)
    after = _add_version(text, version, f"{name}. {records.title(change)}.")
    return path, edit.encode_like(old, after), hunks


def _add_version(text: str, version: str, note: str) -> str:
    front = FrontMatter(text)
    front.set(["version"], version, after=["name"])
    is_a_phase = any(phase.id == "changelog" for phase in parse_workflow(text).phases)
    line = f"- {version}, {datetime.now(UTC):%Y-%m-%d}: {note}"
    return edit.add_to_section(str(front), "Change log" if is_a_phase else "Changelog", line)


def _require_no_new_violation(before: Catalog, name: str, after: Catalog) -> None:
    contract = load_contract(before)
    if violations := grade(after, after.entries[name], contract).gaps:
        known = grade(before, before.entries[name], contract).gaps if name in before.entries else []
        if added := new_violations(violations, known):
            raise EditError(f"it would break the workflow contract: {added[0].message}")
