"""`wfm run`, and its menu for changing a workflow plan before it starts."""

import re
import shlex
from typing import TYPE_CHECKING, Any

import click

import wfm
from wfm.agents import driver_choices
from wfm.cli.help import examples
from wfm.cli.options import (
    autonomy_option,
    flag,
    json_option,
    limit_options,
    model_option,
    repeated,
    set_option,
    text_or_stdin,
)
from wfm.cli.output import is_interactive, print_problem, safe, say, styled
from wfm.cli.run_output import print_position, print_progress
from wfm.routing import router
from wfm.routing.plan import WorkflowPlan
from wfm.routing.result import Route

if TYPE_CHECKING:
    from wfm.routing.result import RoutedCommand


_PLAN_OPTIONS = ("only", "scope", "sequential", "check_in", "inputs", "autonomy")


@click.command(
    "run",
    epilog=examples(
        'wfm run "Audit the memory and the data models in core/, and fix what you find"',
        'wfm run "Let tokens expire" --workflow tdd --agent claude',
        'wfm run "Implement the findings from the memory audit"',
    ),
)
@click.argument("request")
@repeated("--workflow", "workflows", metavar="NAME", help="Use this workflow instead of routing.")
@repeated("--only", metavar="NAME", help="Run only this part of the workflow plan.")
@repeated("--scope", metavar="PATH", help="Override the paths that the request names.")
@flag("--sequential", help="Run one workflow at a time.")
@flag("--check-in", help="Wait for a person between the stages.")
@click.option(
    "--agent",
    metavar="AGENT",
    help=f"{', '.join(driver_choices())}, or self for the calling agent, in this checkout.",
)
@model_option
@set_option
@autonomy_option
@limit_options
@flag("--web", help="Let the agent use the web in research phases.")
@flag("-y", "--yes", help="Accept the workflow plan. This approves no phase.")
@json_option
def run(request: str, workflows: tuple[str, ...], yes: bool, as_json: bool, **options: Any) -> int:
    """Plan the workflows for a request, and drive an agent through them on a new branch."""
    request, should_ask = text_or_stdin(request), is_interactive() and not yes
    names = [name for typed in workflows for name in typed.split(",") if name.strip()]
    plan_options = {name: options.pop(name) for name in _PLAN_OPTIONS}
    # An agent in a session chooses the workflow, and still wants the paths that routing finds.
    is_session = options["agent"] == "self" and yes
    if len(names) == 1 and not (plan_options["only"] or plan_options["scope"] or is_session):
        options |= {"inputs": plan_options["inputs"], "autonomy": plan_options["autonomy"]}
        options |= {"workflow": names[0], "confirm": _confirm if should_ask else None}
        return print_position(wfm.run(request, progress=print_progress, **options), as_json)

    from wfm.autonomy import parse_autonomy
    from wfm.routing.run import preview_plan

    route = router.route_to(request, names) if names else router.route(request)
    if route.command:
        _reject_plan_options(route.command)
        return _dispatch(route.command, options | {"yes": yes, "as_json": as_json})
    # An agent named in the settings is a command from a repository file, so it needs `--yes`.
    may_consult = options["agent"] or (
        yes and parse_autonomy(plan_options["autonomy"]) != "dry-run"
    )
    if route.unsure and not should_ask and may_consult and options["agent"] != "self":
        route = router.consult(route, options["agent"])
    plan = _review_plan(route, plan_options) if should_ask else wfm.plan_for(route, **plan_options)
    is_dry = plan.pin and plan.pin.autonomy == "dry-run"
    if plan.pin and (should_ask or is_dry or (yes and not plan.route.unsure)):
        for line in () if should_ask else plan.lines():
            print_progress(line)
        return print_position(wfm.run(plan, progress=print_progress, **options), as_json)
    position = preview_plan(plan)
    position.choices = _next_choices(plan)
    return print_position(position, as_json)


def _next_choices(plan: "wfm.WorkflowPlan") -> list[str]:
    again = "the same command with"
    if not plan.pin:
        return ["wfm workflows", f"{again} --workflow NAME"]
    if plan.route.unsure:
        likely = [",".join(plan.workflows), *(other.workflow for other in plan.route.alternatives)]
        return [f"{again} --workflow {names} --yes" for names in likely]
    only = "--only NAME, " if len(plan.workflows) > 1 else ""
    return [f"{again} --yes", f"or first change it with {only}--scope PATH or --workflow NAME"]


def _reject_plan_options(command: "RoutedCommand") -> None:
    """Refuse options such as `--scope`: ignoring them would do more than was asked."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in _PLAN_OPTIONS and context.params[option.name]:
            raise wfm.InputError(
                f"{option.opts[-1]} is for a plan, and the request is `wfm {command.name}`",
                f"use that command itself; `wfm {command.name} --help` lists its options",
            )


def _dispatch(command: "RoutedCommand", values: dict[str, Any]) -> int:
    """Run the command that the request names, passing on the options that it also has."""
    from wfm.cli.main import cli
    from wfm.routing.run import command_arguments

    name, *arguments = command_arguments(command)
    print_progress(f"that is: {shlex.join(['wfm', name, *arguments])}")
    root = click.get_current_context().find_root()
    other = cli.get_command(root, name)
    if isinstance(other, click.Group) and arguments:
        name = arguments.pop(0)
        other = other.get_command(root, name)
    assert other
    for option in other.params:
        if (value := values.get(option.name or "")) and option.name != "timeout":
            arguments += option.opts[-1:] if value is True else [f"{option.opts[-1]}={value}"]
    with other.make_context(name, arguments, parent=root) as context:
        return int(other.invoke(context) or 0)


def _confirm(commands: list[str]) -> bool:
    say("The run may execute:", err=True)
    for command in commands:
        say(f"  {safe(command)}", err=True)
    return click.confirm("Start it?", default=True, err=True)


def _review_plan(route: Route, plan_options: dict[str, Any]) -> WorkflowPlan:
    """Let a person change the plan until they accept it. Routing learns from their choice."""
    plan = first = wfm.plan_for(route, **plan_options)
    while True:
        _print_plan(plan)
        if (choice := _choose(plan)) == "q":
            if plan.pin:
                raise wfm.WfmError("the plan was cancelled", "nothing was started")
            return plan
        if choice == "p":
            break
        try:
            changed = plan_options | _ask_for_change(choice, plan)
            plan, plan_options = wfm.plan_for(route, **changed), changed
        except wfm.InputError as error:
            print_problem(error)
    if plan.route.workflows != first.route.workflows or first.route.unsure:
        router.correct(route.request, plan.route.workflows)
        say(styled("Routing will remember this choice.", dim=True), err=True)
    return plan


def _print_plan(plan: WorkflowPlan) -> None:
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
        "t": any(len(stage) > 1 for stage in plan.stages) and "run one at a time",
        "q": "cancel",
    }
    choices = {key: text for key, text in offered.items() if text}
    say("  ".join(f"[{styled(key, bold=True)}] {text}" for key, text in choices.items()), err=True)
    kind = click.Choice(list(choices), case_sensitive=False)
    default = "p" if plan.pin else "q"
    return str(click.prompt("Which", default=default, type=kind, show_choices=False, err=True))


def _ask_for_change(choice: str, plan: WorkflowPlan) -> dict[str, Any]:
    if choice == "o":
        return {"only": click.prompt("Which part", type=click.Choice(plan.workflows), err=True)}
    if choice == "c":
        typed = click.prompt("The workflows, in order", err=True)
        return {"workflows": re.findall(r"[\w.-]+", typed), "only": ()}
    if choice == "s":
        return {"scope": click.prompt("Paths", value_proc=_parse_paths, err=True)}
    if choice == "t":
        return {"sequential": True}
    return {"workflows": plan.route.alternatives[int(choice) - 1].workflow, "only": ()}


def _parse_paths(typed: str) -> list[str]:
    try:
        return [path.rstrip(",") for path in shlex.split(typed)]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
