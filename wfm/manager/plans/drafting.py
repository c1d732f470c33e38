"""Turns a route, and a person's changes to it, into a plan that is known to be able to start."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from wfm.engine.acts import starting
from wfm.engine.deciding.state import Pin
from wfm.engine.lookup import Cwd
from wfm.engine.telling import disclosure
from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.manager.plans import composing
from wfm.manager.plans.result import Part, WorkflowPlan
from wfm.manager.routing import router
from wfm.manager.routing.result import Route, Step
from wfm.wording import Strings, listed, nearest
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import Workflow, canonical

_PRODUCES = {"analysis": "findings", "implementation": "changed code", "advisory": "advice"}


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
    """Draw up the plan for a request. It starts nothing; `run` carries it out.

    `workflows` replaces the route's choice, and `only` keeps some of it. An input goes to each
    workflow that has it, or as `WORKFLOW.NAME` to one. With `check_in` it waits between stages.
    """
    checkout = Checkout.discover(cwd)
    route = _route(request, listed(workflows), cwd)
    if not (steps := _kept(route, listed(only))):
        return WorkflowPlan(route)
    catalog = Catalog(checkout.root)
    defined = {name: catalog.load(name).workflow for name in steps}
    given = _distributed(inputs or {}, defined)
    paths = [_from_root(path, checkout.root, cwd) for path in listed(scope)]
    stages: list[list[Part]] = []
    for names in _stages(route, steps, sequential=sequential):
        earlier = [defined[part.workflow] for stage in stages for part in stage]
        stages.append([_part(steps[n], defined[n], paths, given[n], earlier) for n in names])
    pins, notices = _prepared(checkout, stages, autonomy)
    fixes = any(step.follow_up for step in steps.values())
    if fixes and "test" not in pins[0].commands:
        notices.append("no test command is set, so the findings are left to `wfm implement`")
        fixes = False
    if fixes:
        pins.append(starting.prepare(checkout, composing.FIXING, route.request, {}, autonomy)[0])
    pin = composing.compose(route.request, stages, pins, check_in=check_in)
    commands = disclosure.commands(starting.blank_state(pin))
    commands += [pin.commands["test"]] if fixes else []
    commands += disclosure.hooks(checkout)
    return WorkflowPlan(route, stages, fixes, list(dict.fromkeys(commands)), notices, pin)


def _route(request: str | Route, workflows: Sequence[str], cwd: Cwd) -> Route:
    if workflows:
        text = request if isinstance(request, str) else request.request
        return router.route_to(text, workflows, cwd=cwd)
    return router.route(request, cwd=cwd) if isinstance(request, str) else request


def _kept(route: Route, only: Sequence[str]) -> dict[str, Step]:
    wanted = list(map(canonical, only))
    for name in wanted:
        if name not in route.workflows:
            raise InputError(f'"{name}" is no part of the plan', nearest(name, route.workflows))
    return {step.workflow: step for step in route.steps if not wanted or step.workflow in wanted}


def _stages(route: Route, kept: Collection[str], *, sequential: bool) -> list[list[str]]:
    if sequential:
        return [[name] for name in route.workflows if name in kept]
    stages = ([name for name in stage if name in kept] for stage in route.stages)
    return [stage for stage in stages if stage]


def _distributed(
    inputs: Mapping[str, Any], defined: Mapping[str, Workflow]
) -> dict[str, dict[str, Any]]:
    given: dict[str, dict[str, Any]] = {name: {} for name in defined}
    for typed, value in inputs.items():
        owner, _, key = typed.strip().lower().replace("-", "_").rpartition(".")
        among = [name for name in defined if canonical(owner) in (name, "")]
        if not (takers := [name for name in among if key in defined[name].inputs]):
            known = [f"{name}.{each}" for name in defined for each in defined[name].inputs]
            hint = nearest(f"{owner or next(iter(defined))}.{key}", known)
            raise InputError(f'--set: the plan has no input "{typed}"', hint)
        for name in takers:
            given[name][key] = value
    return given


def _from_root(path: str, root: Path, cwd: Cwd) -> str:
    full = Path(os.path.normpath(Path(cwd).resolve() / path))
    if not full.is_relative_to(root) or not (full.exists() or "*" in path):
        raise InputError(f"the scope {path} is not in the repository", "give a path, or a glob")
    return full.relative_to(root).as_posix() + "/" * full.is_dir() if full != root else "*"


def _part(
    step: Step, workflow: Workflow, paths: list[str], given: dict[str, Any], earlier: list[Workflow]
) -> Part:
    inputs: dict[str, Any] = {} if paths else dict(step.inputs)
    if paths and "scope" in workflow.inputs:
        inputs["scope"] = paths
    if step.mode and "mode" in workflow.inputs:
        inputs["mode"] = step.mode
    scope = paths or step.scope
    unsaid = [] if inputs else [path for path in scope if path.rstrip("/") not in step.request]
    return Part(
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


def _prepared(
    checkout: Checkout, stages: list[list[Part]], autonomy: str | None
) -> tuple[list[Pin], list[str]]:
    """So that a later stage that cannot start is known before the first one's work is spent."""
    prepared = [
        starting.prepare(checkout, part.workflow, part.request, part.inputs, autonomy)
        for stage in stages
        for part in stage
    ]
    notices = dict.fromkeys(notice for _, own in prepared for notice in own)
    return [pin for pin, _ in prepared], list(notices)
