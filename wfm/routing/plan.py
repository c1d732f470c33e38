"""Turns a route and a person's changes to it into a workflow plan that is known to be able to
start.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wfm.autonomy import AUTONOMY_LEVELS
from wfm.engine import start, status
from wfm.engine.state.model import RunConfig
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.paths import canonical
from wfm.routing import router
from wfm.routing.result import Route, RouteStep
from wfm.text import Strings, as_tuple, did_you_mean, join_first
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import RunEstimate, Workflow

FIX_WORKFLOW = "fix_findings"

_Phase = dict[str, Any]

_SUMMARY = {
    "workflows": "run.context.workflow_chain",
    "outcomes": "run.context.results or none",
    "minutes": "run.context.total_duration_mins",
    "duplicates_merged": "run.context.duplicates or none",
    "handoffs": "run.context.handoffs",
    "files_created": "run.context.files_created",
    "files_modified": "run.context.files_modified",
    "decisions": "run.context.decisions_made",
    "signals": "run.context.patterns_observed",
    "friction": "run.context.friction_points",
}
_PROGRESS = (
    "{% for done in run.context.workflow_chain | default([]) %}"
    "{{ done.workflow }} {{ done.outcome }}"
    "{% if done.findings %} with {{ done.findings }} finding{{ 's' if done.findings > 1 else '' }}"
    "{% endif %}; {% endfor %}"
    "{% if run.context.duplicates | default(0) %}"
    "{{ run.context.duplicates }} found twice and merged; {% endif %}"
    "health: {{ run.context.patterns_observed | default([]) | join('; ') or 'normal' }}."
)
_FIX_PHASES: list[_Phase] = [
    {
        "id": "accept_findings",
        "when": "findings",
        "action": "accept_findings",
        "with": {"findings": "{{ run.context.findings }}"},
    },
    {
        "id": FIX_WORKFLOW,
        "when": "accepted",
        "workflow": FIX_WORKFLOW,
        "with": {"plan": "{{ accepted }}"},
        "output": {
            "branch": "optional text",
            "untested_branch": "optional text",
            "resolved": ["text"],
            "held_back": ["text"],
            "not_fixed": ["text"],
        },
    },
]

_FIX_RESULTS = ["resolved", "untested_branch", "held_back", "not_fixed"]

_PRODUCES = {"analysis": "findings", "implementation": "changed code", "advisory": "advice"}


@dataclass(frozen=True)
class PlannedWorkflow:
    workflow: str
    request: str
    scope: list[str]
    inputs: dict[str, Any]
    path: str | None
    """Such as `light`."""
    rounds: int
    minutes: float | None
    """`rounds` and `minutes` are what a usual run takes."""
    produces: str
    handoffs: dict[str, list[str]]
    """The fields that it is handed, by the workflow that gives them."""


@dataclass(frozen=True)
class WorkflowPlan:
    route: Route
    stages: list[list[PlannedWorkflow]] = field(default_factory=list)
    """Empty if no workflow fits, or the request is a command."""
    fixes_findings: bool = False
    commands: list[str] = field(default_factory=list)
    """The commands that it may execute."""
    notices: list[str] = field(default_factory=list)
    pin: RunConfig | None = field(default=None, repr=False)

    @property
    def workflows(self) -> list[str]:
        return [part.workflow for stage in self.stages for part in stage]

    @property
    def only_grades(self) -> bool:
        """Whether it only grades workflows, which needs no agent and no branch."""
        modes = {part.inputs.get("mode") for stage in self.stages for part in stage}
        return modes == {"contract_compliance"} and not self.fixes_findings

    def as_json(self) -> dict[str, Any]:
        return asdict(self.route) | {
            "workflows": self.workflows,
            "stages": [[part.workflow for part in stage] for stage in self.stages],
            "steps": [asdict(part) for stage in self.stages for part in stage],
            "fixes_findings": self.fixes_findings,
        }

    def lines(self) -> Iterator[str]:
        for number, stage in enumerate(self.stages, 1):
            if len(stage) > 1:
                yield f"{number}. In parallel, with their findings merged:"
            for part in stage:
                lead = "   " if len(stage) > 1 else f"{number}. "
                yield lead + _headline(part)
                for source, fields in part.handoffs.items():
                    yield f"     takes from {source}: {', '.join(fields)}"
        if self.fixes_findings:
            yield f"{len(self.stages) + 1}. The findings are fixed and verified, on a new branch."
        yield self.route.describe_confidence()
        yield from (f"  {reason}" for reason in self.route.reasons)


def plan_for(
    request: str | Route,
    *,
    workflows: Strings = (),
    only: Strings = (),
    scope: Strings = (),
    inputs: Mapping[str, Any] | None = None,
    sequential: bool = False,
    check_in: bool = False,
    autonomy: str | None = None,
    cwd: Cwd = ".",
) -> WorkflowPlan:
    """Build the workflow plan for a request. It starts nothing; `run` carries it out.

    `workflows` replaces the route's choice, and `only` keeps some of it. An input goes to each
    workflow that has it, or as `WORKFLOW.NAME` to one. With `check_in` it waits between stages.
    """
    checkout = Repo.discover(cwd)
    route = _route(request, as_tuple(workflows), cwd)
    if not (steps := _select_steps(route, as_tuple(only))):
        return WorkflowPlan(route)
    catalog = Catalog(checkout.root)
    defined = {name: catalog.load(name).workflow for name in steps}
    given = _distribute_inputs(inputs or {}, defined)
    paths = [_from_root(path, checkout.root, cwd) for path in as_tuple(scope)]
    stages: list[list[PlannedWorkflow]] = []
    for names in _stages(route, steps, sequential=sequential):
        earlier = [defined[part.workflow] for stage in stages for part in stage]
        stages.append(
            [_plan_workflow(steps[n], defined[n], paths, given[n], earlier) for n in names]
        )
    configs, notices = _prepare_runs(checkout, stages, autonomy)
    fixes = any(step.follow_up for step in steps.values())
    if fixes and "test" not in configs[0].commands:
        notices.append("no test command is set, so the findings are left to `wfm implement`")
        fixes = False
    if fixes:
        configs.append(start.prepare(checkout, FIX_WORKFLOW, route.request, {}, autonomy)[0])
    config = _compose(route.request, stages, configs, check_in=check_in)
    commands = status.describe_commands(start.initial_state(config))
    commands += [config.commands["test"]] if fixes else []
    commands += status.describe_hooks(checkout)
    return WorkflowPlan(route, stages, fixes, list(dict.fromkeys(commands)), notices, config)


def _headline(part: PlannedWorkflow) -> str:
    how = part.inputs.get("mode") or (part.path and f"{part.path} path")
    usual = RunEstimate(rounds=part.rounds, minutes=part.minutes).describe()
    return "".join(
        [
            part.workflow,
            f" ({how})" if how else "",
            f" on {join_first(part.scope, 5)}" if part.scope else "",
            f": {part.produces}",
            f"; {usual}" if usual else "",
        ]
    )


def _compose(
    request: str, stages: list[list[PlannedWorkflow]], configs: list[RunConfig], *, check_in: bool
) -> RunConfig:
    """Express the plan as one workflow, so that a plan behaves like any other run.

    `configs` are those of the parts, and of `FIX_WORKFLOW` if the findings are to be fixed.
    """
    if len(configs) == 1:
        return configs[0]
    definitions = {name: each for config in configs for name, each in config.definitions.items()}
    # A part gets its inputs from its phase. They must not reach a run of it that another starts.
    inputs = {config.workflow: config.inputs[config.workflow] for config in configs}
    inputs |= {
        n: values
        for config in configs
        for n, values in config.inputs.items()
        if n != config.workflow
    }
    parts = [{"request": p.request, "inputs": p.inputs} for stage in stages for p in stage]
    plan = _workflow(stages, definitions, check_in=check_in)
    return configs[0].model_copy(
        update={
            "workflow": plan.name,
            "definitions": {plan.name: plan.pinned(), **definitions},
            "request": request,
            "inputs": {plan.name: {"parts": parts}, **inputs},
            "autonomy": min((config.autonomy for config in configs), key=AUTONOMY_LEVELS.index),
        }
    )


def _workflow(
    stages: list[list[PlannedWorkflow]], definitions: dict[str, Any], *, check_in: bool
) -> Workflow:
    fixes = FIX_WORKFLOW in definitions
    kinds = {definitions[part.workflow].get("kind") for stage in stages for part in stage}
    summary = _SUMMARY | ({"fixes_on_branch": "branch"} if fixes else {})
    return Workflow.model_validate(
        {
            "name": "whole_plan" if "plan" in definitions else "plan",
            "kind": "analysis" if "analysis" in kinds and not fixes else "implementation",
            "summary": ", then ".join(" and ".join(p.workflow for p in stage) for stage in stages),
            "inputs": {"parts": []},
            "let": summary,
            "report": [*summary, *(_FIX_RESULTS if fixes else [])],
            "phases": [*_phases(stages, fixes=fixes, check_in=check_in), *(_FIX_PHASES * fixes)],
        }
    )


def _phases(
    stages: list[list[PlannedWorkflow]], *, fixes: bool, check_in: bool
) -> Iterator[_Phase]:
    names = [[part.workflow for part in stage] for stage in stages] + [["the fixes"]] * fixes
    for number, stage in enumerate(stages, 1):
        earlier = [name for before in names[: number - 1] for name in before]
        for at, part in enumerate(stage, len(earlier)):
            # Taken from an input, since a request must not be read as a template.
            given = {key: f"{{{{ parts[{at}].inputs['{key}'] }}}}" for key in part.inputs}
            yield {
                "id": part.workflow,
                "workflow": part.workflow,
                "with": {"request": f"{{{{ parts[{at}].request }}}}", **given},
                "follows": earlier,
                "parallel_group": f"stage_{number}" if len(stage) > 1 else None,
            }
        if number < len(names):
            done, ahead = f"Stage {number} of {len(names)} is done", " and ".join(names[number])
            waits = {
                "approval": "always",
                "when": "true" if check_in else "run.autonomy == 'assist'",
            }
            yield {
                "id": f"check_in_{number}",
                "action": "check",
                "announce": f"{done}: {_PROGRESS} Next: {ahead}.",
                "gates": [waits],
            }


def _route(request: str | Route, workflows: Sequence[str], cwd: Cwd) -> Route:
    if workflows:
        text = request if isinstance(request, str) else request.request
        return router.route_to(text, workflows, cwd=cwd)
    return router.route(request, cwd=cwd) if isinstance(request, str) else request


def _select_steps(route: Route, only: Sequence[str]) -> dict[str, RouteStep]:
    wanted = list(map(canonical, only))
    for name in wanted:
        if name not in route.workflows:
            raise InputError(
                f'"{name}" is not part of the plan', did_you_mean(name, route.workflows)
            )
    return {step.workflow: step for step in route.steps if not wanted or step.workflow in wanted}


def _stages(route: Route, kept: Collection[str], *, sequential: bool) -> list[list[str]]:
    if sequential:
        return [[name] for name in route.workflows if name in kept]
    stages = ([name for name in stage if name in kept] for stage in route.stages)
    return [stage for stage in stages if stage]


def _distribute_inputs(
    inputs: Mapping[str, Any], defined: Mapping[str, Workflow]
) -> dict[str, dict[str, Any]]:
    given: dict[str, dict[str, Any]] = {name: {} for name in defined}
    for typed, value in inputs.items():
        owner, _, key = typed.strip().lower().replace("-", "_").rpartition(".")
        among = [name for name in defined if canonical(owner) in (name, "")]
        if not (takers := [name for name in among if key in defined[name].inputs]):
            known = [f"{name}.{each}" for name in defined for each in defined[name].inputs]
            hint = did_you_mean(f"{owner or next(iter(defined))}.{key}", known)
            raise InputError(f'--set: the plan has no input "{typed}"', hint)
        for name in takers:
            given[name][key] = value
    return given


def _from_root(path: str, root: Path, cwd: Cwd) -> str:
    full = Path(os.path.normpath(Path(cwd).resolve() / path))
    if not full.is_relative_to(root) or not (full.exists() or "*" in path):
        raise InputError(f"the scope {path} is not in the repository", "give a path, or a glob")
    return full.relative_to(root).as_posix() + "/" * full.is_dir() if full != root else "*"


def _plan_workflow(
    step: RouteStep,
    workflow: Workflow,
    paths: list[str],
    given: dict[str, Any],
    earlier: list[Workflow],
) -> PlannedWorkflow:
    inputs: dict[str, Any] = {} if paths else dict(step.inputs)
    if paths and "scope" in workflow.inputs:
        inputs["scope"] = paths
    if step.mode and "mode" in workflow.inputs:
        inputs["mode"] = step.mode
    scope = paths or step.scope
    unsaid = [] if inputs else [path for path in scope if path.rstrip("/") not in step.request]
    return PlannedWorkflow(
        workflow=workflow.name,
        request=step.request + (f"\n\nSee {', '.join(unsaid)}" if unsaid else ""),
        scope=scope,
        inputs=inputs | given,
        path=given.get("path", step.path),
        rounds=workflow.expects.rounds,
        minutes=workflow.expects.minutes,
        produces=_PRODUCES[workflow.kind],
        handoffs={
            source.name: list(fields)
            for source in earlier
            for target, fields in source.handoffs.items()
            if canonical(target) == workflow.name
        },
    )


def _prepare_runs(
    checkout: Repo, stages: list[list[PlannedWorkflow]], autonomy: str | None
) -> tuple[list[RunConfig], list[str]]:
    """Prepare every workflow now, so that one that cannot start is known before any work."""
    prepared = [
        start.prepare(checkout, part.workflow, part.request, part.inputs, autonomy)
        for stage in stages
        for part in stage
    ]
    notices = dict.fromkeys(notice for _, own in prepared for notice in own)
    return [config for config, _ in prepared], list(notices)
