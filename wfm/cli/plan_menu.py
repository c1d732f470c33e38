"""Shows a plan on a terminal, and lets a person change it before it starts."""

import re
import shlex
from typing import Any

import click

import wfm
from wfm.cli.text import print_problem, safe, say, styled
from wfm.manager.plans.result import WorkflowPlan
from wfm.manager.routing import router
from wfm.manager.routing.result import Route


def agree(route: Route, wishes: dict[str, Any]) -> WorkflowPlan:
    """`wishes` are options of `plan_for`. A choice of other workflows is learnt, once accepted."""
    plan = first = wfm.plan_for(route, **wishes)
    while True:
        _show(plan)
        if (choice := _choose(plan)) == "q":
            if plan.pin:
                raise wfm.WfmError("the plan was cancelled", "nothing was started")
            return plan
        if choice == "p":
            break
        try:
            changed = wishes | _change(choice, plan)
            plan, wishes = wfm.plan_for(route, **changed), changed
        except wfm.InputError as error:
            print_problem(error)
    if plan.route.workflows != first.route.workflows or first.route.unsure:
        router.correct(route.request, plan.route.workflows)
        say(styled("Routing has learnt that.", dim=True), err=True)
    return plan


def _show(plan: WorkflowPlan) -> None:
    lines = [*plan.lines()] if plan.pin else ["No workflow fits the request."]
    lines += ["It may execute:"] * bool(plan.commands) + [f"  {c}" for c in plan.commands]
    say(safe("\n".join(lines)), err=True)


def _choose(plan: WorkflowPlan) -> str:
    others = plan.route.alternatives
    offered = {
        "p": plan.pin and "proceed",
        **{str(number): f"{other.workflow} instead" for number, other in enumerate(others, 1)},
        "o": len(plan.workflows) > 1 and "only one part",
        "c": "change the workflows" if plan.pin else "choose a workflow",
        "s": plan.pin and "set the scope",
        "t": any(len(stage) > 1 for stage in plan.stages) and "take turns, not in parallel",
        "q": "cancel",
    }
    choices = {key: text for key, text in offered.items() if text}
    say("  ".join(f"[{styled(key, bold=True)}] {text}" for key, text in choices.items()), err=True)
    kind = click.Choice(list(choices), case_sensitive=False)
    default = "p" if plan.pin else "q"
    return str(click.prompt("Which", default=default, type=kind, show_choices=False, err=True))


def _change(choice: str, plan: WorkflowPlan) -> dict[str, Any]:
    if choice == "o":
        return {"only": click.prompt("Which part", type=click.Choice(plan.workflows), err=True)}
    if choice == "c":
        typed = click.prompt("The workflows, in order", err=True)
        return {"workflows": re.findall(r"[\w.-]+", typed), "only": ()}
    if choice == "s":
        return {"scope": click.prompt("Paths", value_proc=_paths, err=True)}
    if choice == "t":
        return {"sequential": True}
    return {"workflows": plan.route.alternatives[int(choice) - 1].workflow, "only": ()}


def _paths(typed: str) -> list[str]:
    try:
        return [path.rstrip(",") for path in shlex.split(typed)]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
