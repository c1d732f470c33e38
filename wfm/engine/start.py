"""`wfm start`: validates a request, fixes the run's configuration, and begins the run."""

import os
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from wfm.autonomy import parse_autonomy
from wfm.checks import scripts
from wfm.checks.detect import detect_test_command
from wfm.engine import notify, preflight, prompts, status, transaction
from wfm.engine.state import replay, variables
from wfm.engine.state.model import RunConfig, RunState
from wfm.engine.state.variables import Scope
from wfm.engine.status import Position
from wfm.engine.transaction import Transaction
from wfm.engine.workflow_run import Cwd, Progress, WorkflowRun
from wfm.errors import InputError, WfmError
from wfm.git.repo import Repo
from wfm.locks import lock_directory
from wfm.memory.bank import Bank
from wfm.paths import CONFIG_PATH, canonical
from wfm.runs import index
from wfm.runs.log import Event, segment_paths
from wfm.workflows import validate
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading
from wfm.workflows.load import LoadedWorkflow

MAX_REQUEST = 100_000


def start(
    workflow: str,
    request: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    autonomy: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Begin a run, and advance it to the first phase that an agent or a person must do."""
    checkout = Repo.discover(cwd)
    config, notices = prepare(checkout, workflow, request, inputs or {}, autonomy)
    position = (
        dry_run(config) if config.autonomy == "dry-run" else begin(checkout, config, progress)
    )
    position.notices[:0] = notices
    return position


def begin(checkout: Repo, config: RunConfig, progress: Progress | None) -> Position:
    """Create and advance a run, or continue the one that the same, killed command created."""
    folder = WorkflowRun.workflow_folder(checkout, config)

    def take_over(id: str, is_same: bool) -> bool:
        if not any(b"\n" in segment.read_bytes() for segment in segment_paths(folder / id)):
            shutil.rmtree(folder / id, ignore_errors=True)
            return False
        return is_same and transaction.is_unused(WorkflowRun.open(checkout, folder / id))

    with transaction.reserve_run_id(checkout, config, "", take_over) as (id, is_repeat):
        if not is_repeat:
            WorkflowRun.create(checkout, id, config)
        with lock_directory(folder / id):
            run = WorkflowRun.open(
                checkout, folder / id
            )  # Its first event may be committed by now.
            run.progress = progress or run.progress
            notify.accept(run)
            position = Transaction(run, run, is_repeat=is_repeat).finish()
    position.other_runs = [s.run for s in index.open_runs_in(checkout.root) if s.run != run.id]
    return position


def prepare(
    checkout: Repo, name: str, request: str, given: Mapping[str, Any], autonomy: str | None
) -> tuple[RunConfig, list[str]]:
    """Validate everything that can be validated before a run. Returns its config and notices."""
    request = request.replace("\r\n", "\n").strip()
    if not request or len(request) > MAX_REQUEST:
        problem = f"is longer than {MAX_REQUEST:,} characters" if request else "is empty"
        raise InputError(f"the request {problem}", "say what is wanted, or name a file that does")
    bank, catalog = Bank.in_checkout(checkout), Catalog(checkout.root)
    bank.require_checked_out()
    family = catalog.load_family(name)
    notices = grading.check_before_run(catalog, family)
    name, top = next(iter(family.items()))
    values = {each: _inputs(catalog, loaded) for each, loaded in family.items()}
    values[name] |= variables.parse_inputs(top.workflow, given, "--set")
    settings = catalog.config
    level = parse_autonomy(autonomy) or catalog.settings(name).autonomy or settings.autonomy
    if autonomy and level == "autonomous":
        _require_a_person(checkout)
    commands = _commands(checkout, catalog, family)
    config = RunConfig(
        workflow=name,
        definitions={each: loaded.workflow.pinned() for each, loaded in family.items()},
        request=request,
        inputs=values,
        commands=commands,
        timeout=settings.limits.timeout,
        notify=settings.notify,
        autonomy=level or top.workflow.autonomy,
        base=checkout.head,
        branch=checkout.branch,
        unwatched=bank.location.record_folders,
        harness=scripts.digests(checkout.root, commands.values()),
    )
    scope = Scope(initial_state(config))
    for needed in top.workflow.requires:
        if not scope.holds(needed.condition):
            raise InputError(f"{name} cannot start", scope.text(needed.why))
    if config.autonomy != "dry-run":
        notices += preflight.check(checkout, config, initial_state)
    notices += [f"{name} is deprecated: {why}"] if (why := top.workflow.deprecated) else []
    return config, [*notices, *(notice for loaded in family.values() for notice in loaded.notices)]


def initial_state(config: RunConfig) -> RunState:
    return replay.fold("ID", [Event(previous=None, at="", kind="began", data=config.model_dump())])


def dry_run(config: RunConfig) -> Position:
    """List the phases, gates and commands. Nothing is executed or written."""
    state = initial_state(config)
    lines = [f"A dry run of {config.workflow}: nothing was run or written.", *_outline(state)]
    return Position(
        run=None,
        workflow=config.workflow,
        status="completed",
        message="\n".join(lines),
        commands=status.describe_commands(state),
        autonomy=config.autonomy,
    )


def _require_a_person(checkout: Repo) -> None:
    if (run := os.environ.get("WFM_RUN")) and index.folders_named(checkout.root, run):
        raise WfmError("only a person can make a run autonomous", "leave --autonomy out")


def _inputs(catalog: Catalog, loaded: LoadedWorkflow) -> dict[str, Any]:
    workflow = loaded.workflow
    values = {name: setting.default for name, setting in workflow.inputs.items()}
    for name, value in catalog.settings(workflow.name).inputs.items():
        place = catalog.settings_place(workflow.name, "inputs", name)
        values |= variables.parse_inputs(workflow, {name: value}, place)
    return values


def _commands(
    checkout: Repo, catalog: Catalog, family: dict[str, LoadedWorkflow]
) -> dict[str, str]:
    commands: dict[str, str] = catalog.config.commands.model_dump(exclude_none=True)
    if "test" not in commands:
        found = detect_test_command(checkout, set(checkout.files())).command
        commands |= {"test": found} if found else {}
    for loaded in family.values():
        for location, name in validate.needed_commands(loaded.workflow):
            if name not in commands:
                raise InputError(
                    f"{loaded.place(location)}: commands.{name} is not set",
                    f'add `{name}: "COMMAND"` under `commands:` in {CONFIG_PATH}',
                )
    return commands


def _outline(state: RunState) -> Iterator[str]:
    for phase in state.workflow.phases:
        yield f"- {phase.id}" + (f" (if {phase.when})" if phase.when else "")
        inner = prompts.describe_gates(state, phase, Scope(state, phase))
        if phase.workflow and phase.follows is not None:
            part = state.config.model_copy(update={"workflow": canonical(phase.workflow)})
            inner = _outline(initial_state(part))
        yield from (f"    {line}" for line in inner)
