"""`wfm route`: its options and its output."""

from dataclasses import asdict

import click

from wfm.cli.help import examples
from wfm.cli.options import flag, json_option, text_or_stdin
from wfm.cli.output import print_json, safe, say, styled
from wfm.errors import InputError
from wfm.paths import REQUESTS_PATH
from wfm.routing import router
from wfm.routing.result import Route, RouteStep


@click.command("route", epilog=examples('wfm route "look for wasted memory in the scanner module"'))
@click.argument("request")
@click.option(
    "--correct",
    "correction",
    metavar="WORKFLOW[,WORKFLOW]",
    help="Record the correct workflows, in order, or `none`. Routing learns from this.",
)
@flag("--consult", help="If routing is unsure, ask the agent to choose.")
@click.option("--agent", metavar="AGENT", help="The agent to consult. Default: the project's.")
@json_option
def route(
    request: str, correction: str | None, consult: bool, agent: str | None, as_json: bool
) -> None:
    """Suggest workflows for a request, from its words. It starts nothing."""
    request = text_or_stdin(request)
    if correction is None:
        result = router.route(request)
    else:
        result = router.correct(request, _parse_workflows(correction))
        say(f"The correction is in {REQUESTS_PATH}/. Commit it to share it.", err=True)
    if consult or agent:
        result = router.consult(result, agent)
    if as_json:
        print_json(asdict(result))
    else:
        _print_route(result)


def _parse_workflows(typed: str) -> list[str]:
    if not (names := typed.lower().replace(",", " ").split()):
        raise InputError("--correct names no workflow", "give one, several with commas, or `none`")
    return [] if names == ["none"] else names


def _print_route(result: Route) -> None:
    if command := result.command:
        about = f" ({command.argument})" if command.argument else ""
        say(safe(f"This is a command, not a workflow: {command.name}{about}"))
        return
    if not result.workflows:
        say("No workflow fits. `wfm workflows` lists them.")
    steps = {step.workflow: step for step in result.steps}
    for number, stage in enumerate(result.stages, 1):
        together = ", in parallel" if len(stage) > 1 else ""
        say(f"{number}. {' + '.join(_describe_step(steps[name]) for name in stage)}{together}")
    say(result.describe_confidence())
    for reason in result.reasons:
        say(styled(f"  {reason}", dim=True))
    for line in result.describe_alternatives():
        say(safe(line))
    if result.unsure:
        say("Ask an agent with --consult, or teach it with --correct WORKFLOW.")
    if result.workflows:
        say("This is a suggestion. To choose from `wfm workflows`, use `wfm run --workflow NAME`.")


def _describe_step(step: RouteStep) -> str:
    mode = f" ({step.mode})" if step.mode else f" ({step.path} path)" if step.path else ""
    scope = f" on {', '.join(step.scope)}" if step.scope else ""
    then = f", then {step.follow_up} its findings" if step.follow_up else ""
    return styled(step.workflow, bold=True) + safe(mode + scope + then)
