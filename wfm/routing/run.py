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
from wfm.routing.plan import FIX_WORKFLOW, WorkflowPlan, plan_for
from wfm.routing.result import RoutedCommand
from wfm.routing.router import record_unrouted
from wfm.runs import index
from wfm.text import count, join_first

if TYPE_CHECKING:
    from wfm.findings.report import Report

_RUN_COMMANDS = ("status", "abort", "checkpoint", "resume")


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
    web: bool = False,
    confirm: Callable[[list[str]], bool] | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Drive an agent through `workflow`, or else the request's plan, on a new branch.

    It returns when the run ends or needs a person. With the agent `self`, the caller does the work,
    in this checkout. `confirm` is shown the commands that the run may execute, and may return
    `False` to stop. With `web`, the agent may use the web in the phases that ask for it.
    """
    source, plan = Repo.discover(cwd), None
    if isinstance(request, str) and workflow:
        config, notices = start.prepare(source, workflow, request, inputs or {}, autonomy)
    else:
        plan = (
            _plan_if_sure(request, inputs, autonomy, cwd) if isinstance(request, str) else request
        )
        if not plan.pin:
            raise _no_plan_error(plan)
        # The checkout may have changed since the plan was made.
        scripts = digests(source.root, plan.pin.commands.values())
        present = {"base": source.head, "branch": source.branch, "harness": scripts}
        config, notices = plan.pin.model_copy(update=present), list(plan.notices)
    if config.autonomy == "dry-run":
        position = start.dry_run(config)
    elif agent == "self" or (not agent and plan and plan.only_grades):
        position = start.begin(source, config, progress)
        position.notices[:0] = notices
    else:
        limits = {"agent_timeout": timeout, "turns": max_turns, "cost": max_cost}
        options = AgentOptions(agent, model, limits, web)
        position = launch.launch(source, config, notices, options, confirm, progress)
    position.plan = plan.as_json() if plan else None
    return position


def write_fixes(report: "Report", *, cwd: Cwd = ".", progress: Progress | None = None) -> Position:
    """Begin the run in which the caller writes the fixes for an accepted plan of `implement`."""
    request = f"Fix {count(len(report.plan.findings if report.plan else []), 'finding')}"
    position = start.start(
        FIX_WORKFLOW, request, inputs={"plan": report.run}, cwd=cwd, progress=progress
    )
    position.notices[:0] = report.warnings
    return position


def preview_plan(plan: WorkflowPlan, cwd: Cwd = ".") -> Position:
    """Describe a plan that has not been accepted. If no workflow fits, the request is recorded."""
    position = Position(None, None, None, plan=plan.as_json(), notices=plan.notices)
    if not plan.pin:
        position.message, position.exit_code = _no_plan_error(plan).message, 1
        if not plan.route.command:
            record_unrouted(plan.route.request, cwd=cwd)
            position.message += "; that is recorded, for `wfm learn`"
        return position
    lines = [*plan.lines(), *plan.route.describe_alternatives()]
    lines += ["It may execute:"] * bool(plan.commands)
    position.workflow, position.status, position.exit_code = plan.pin.workflow, "waiting", 3
    position.waiting_for = "decision" if plan.route.unsure else "approval"
    position.message, position.commands = "\n".join(lines), plan.commands
    return position


def command_arguments(command: RoutedCommand, cwd: Cwd = ".") -> list[str]:
    """The command line that a command in plain words stands for."""
    name, about = command.name, command.argument
    if name == "implement":
        return [name, _run_with_findings(Repo.discover(cwd), about)]
    if not about:
        return name.split()
    return [name, "--run", about] if name in _RUN_COMMANDS else [name, about]


def _plan_if_sure(
    request: str, inputs: Mapping[str, Any] | None, autonomy: str | None, cwd: Cwd
) -> WorkflowPlan:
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


def _run_with_findings(checkout: Repo, about: str | None) -> str:
    """The newest run that left findings: of this workflow, with this id, or of any."""
    runs = index.all_runs(checkout)
    for summary in runs:
        is_meant = about in (summary.workflow, summary.run) if about else not summary.parent
        is_meant = is_meant or bool(about and summary.run.endswith(f"_{about}"))
        if is_meant and (find_run(checkout, summary.run).folder / FINDINGS_FILE).is_file():
            return summary.run
    which = f"run of {about}" if about else "analysis"
    raise InputError(f"no {which} has completed with findings", "`wfm history` lists the runs")
