"""`run`: carries out a request, with one workflow or a plan of several."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from wfm.checks.scripts import digests
from wfm.engine import start
from wfm.engine.headless import launch
from wfm.engine.headless.launch import AgentOptions
from wfm.engine.status import Position
from wfm.engine.workflow_run import Cwd, Progress, find_run
from wfm.errors import InputError, WfmError
from wfm.git.repo import Repo
from wfm.paths import FINDINGS_FILE
from wfm.routing.plan import FIX_WORKFLOW, WorkflowPlan
from wfm.routing.result import RoutedCommand
from wfm.runs import index
from wfm.text import count, join_first

if TYPE_CHECKING:
    from wfm.findings.report import Report


def run(
    request: str | WorkflowPlan,
    *,
    workflow: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    autonomy: str | None = None,
    timeout: float | None = None,
    max_turns: int | None = None,
    max_cost: float | None = None,
    confirm: Callable[[list[str]], bool] | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Drive an agent through `workflow`, or else the request's plan, on a new branch, until it
    ends or needs a person. With the agent `self` the caller leads it, in this checkout.

    `confirm` is shown the commands that the run may execute, and may return `False` to stop.
    """
    source, plan = Repo.discover(cwd), None
    if isinstance(request, str) and workflow:
        pin, notices = start.prepare(source, workflow, request, inputs or {}, autonomy)
    else:
        plan = (
            _plan_if_sure(request, inputs, autonomy, cwd) if isinstance(request, str) else request
        )
        if not plan.pin:
            raise _no_plan_error(plan)
        # The checkout may have moved on since the plan was drawn up.
        scripts = digests(source.root, plan.pin.commands.values())
        present = {"base": source.head, "branch": source.branch, "harness": scripts}
        pin, notices = plan.pin.model_copy(update=present), list(plan.notices)
    if pin.autonomy == "dry-run":
        now = start.dry_run(pin)
    elif agent == "self" or (not agent and plan and plan.only_grades):
        now = start.begin(source, pin, progress)
        now.notices[:0] = notices
    else:
        limits = {"agent_timeout": timeout, "turns": max_turns, "cost": max_cost}
        hire = AgentOptions(agent, model, limits)
        now = launch.launch(source, pin, notices, hire, confirm, progress)
    now.plan = plan.as_json() if plan else None
    return now


def write_fixes(report: "Report", *, cwd: Cwd = ".", progress: Progress | None = None) -> Position:
    """Begin the run in which the caller writes the fixes for an accepted plan of `implement`."""
    request = f"Fix {count(len(report.plan.findings if report.plan else []), 'finding')}"
    now = start.start(
        FIX_WORKFLOW, request, inputs={"plan": report.run}, cwd=cwd, progress=progress
    )
    now.notices[:0] = report.warnings
    return now


def preview_plan(plan: WorkflowPlan, cwd: Cwd = ".") -> Position:
    """A plan that has not been accepted. If no workflow fits, that goes on record."""
    from wfm.routing.router import record_unrouted

    now = Position(None, None, None, plan=plan.as_json(), notices=plan.notices)
    if not plan.pin:
        now.message, now.exit_code = _no_plan_error(plan).message, 1
        if not plan.route.command:
            record_unrouted(plan.route.request, cwd=cwd)
            now.message += "; that is recorded, for `wfm learn`"
        return now
    lines = [*plan.lines(), *plan.route.describe_alternatives()]
    lines += ["It may execute:"] * bool(plan.commands)
    now.workflow, now.status, now.exit_code = plan.pin.workflow, "waiting", 3
    now.waiting_for = "decision" if plan.route.unsure else "approval"
    now.message, now.commands = "\n".join(lines), plan.commands
    return now


def _plan_if_sure(
    request: str, inputs: Mapping[str, Any] | None, autonomy: str | None, cwd: Cwd
) -> WorkflowPlan:
    from wfm.routing.plan import plan_for  # Slow to import, with the router.

    plan = plan_for(request, inputs=inputs, autonomy=autonomy, cwd=cwd)
    if plan.pin and plan.route.unsure:
        likely = [*plan.workflows, *(other.workflow for other in plan.route.alternatives)]
        raise InputError(
            "no workflow clearly fits the request", f"name one: {join_first(likely, 5)}"
        )
    return plan


def _no_plan_error(plan: WorkflowPlan) -> WfmError:
    if command := plan.route.command:
        return InputError(f"the request is the command `{command.name}`", "use that instead")
    return InputError("no workflow fits the request", "`wfm workflows` lists them")


# MERGED manager.plans.commands: The command line that a command in plain words stands for.


_RUN_COMMANDS = ("status", "abort", "checkpoint", "resume")


def command_arguments(command: RoutedCommand, cwd: Cwd = ".") -> list[str]:
    name, about = command.name, command.argument
    if name == "implement":
        return [name, _run_with_findings(Repo.discover(cwd), about)]
    if not about:
        return [name]
    return [name, "--run", about] if name in _RUN_COMMANDS else [name, about]


def _run_with_findings(checkout: Repo, about: str | None) -> str:
    """The newest run that left findings: of this workflow, with this id, or of any."""
    runs = index.all_runs(checkout)
    for standing in runs:
        is_meant = about in (standing.workflow, standing.run) if about else not standing.parent
        is_meant = is_meant or bool(about and standing.run.endswith(f"_{about}"))
        if is_meant and (find_run(checkout, standing.run).folder / FINDINGS_FILE).is_file():
            return standing.run
    which = f"run of {about}" if about else "analysis"
    raise InputError(f"no {which} has completed with findings", "`wfm history` lists the runs")
