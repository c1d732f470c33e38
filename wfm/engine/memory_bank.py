"""Records a run in the memory bank, if the project has one: one task log, with its failures."""

from collections.abc import Iterable

from wfm.engine.state.model import Refusal
from wfm.engine.workflow_run import WorkflowRun
from wfm.memory import errors, summaries, task_log, tasks
from wfm.memory.bank import Bank
from wfm.memory.project_docs import is_decision_record
from wfm.memory.recall import find_related
from wfm.memory.scaffold import is_set_up
from wfm.text import one_line
from wfm.workflows.requests import title_of

_EXCERPT = 200
_MAX_FAILURES, _MAX_RELATED = 3, 3


def open_task(run: WorkflowRun) -> None:
    state = run.state
    if state.config.parent or not is_set_up(bank := Bank.in_checkout(run.checkout)):
        return
    request = one_line(state.config.request, 2000)
    started = tasks.begin_task(
        f"{state.workflow.name}: {one_line(title_of(state.config.request), 80)}",
        goal=request,
        criteria=(),
        plan=task_log.run_plan(run.id),
        cwd=run.root,
        run=run.id,
    )
    # The rules, the plan and the core files are in the briefing, and logs repeat every request.
    written = {*bank.folder("notes"), *bank.folder("errors")}
    others = {p for p in (*bank.files, *bank.project_docs) if not is_decision_record(p)} - written
    found = find_related(bank, request, _MAX_RELATED, without=others)
    related = ((memory.path, memory.excerpt) for memory in found if not memory.superseded_by)
    run.record("remembered", task=started.id, memories=_rows(related))


def record_failure(run: WorkflowRun, refusals: list[Refusal]) -> None:
    """Note how failures like this one were resolved before."""
    if (failure := _failed_command(refusals)) and run.state.task:
        similar = errors.similar_errors(Bank.open(run.root), failure.output, failure.message)
        if fixes := [(like.path, like.resolution) for like in similar if like.resolution]:
            run.record("remembered", memories=_rows(fixes))


def close_task(run: WorkflowRun, summary: str) -> None:
    state = run.state
    if not state.task:
        return
    if state.task in [task.id for task in task_log.open_tasks(Bank.open(run.root))]:
        failed = state.outcome == "failed"
        fields = {"Implementation": summary, "Challenges": _challenges(run)}
        tasks.close_task(state.task, fields, failed=failed, cwd=run.root)
    else:
        with summaries.editing(run.root) as bank:  # Accept what a killed command has written.
            summaries.postpone(bank)


def _failed_command(refusals: Iterable[Refusal]) -> Refusal | None:
    """A missing file, a malformed answer or a lack of evidence is not a failure to remember."""
    return next((r for r in refusals if r.output and r.gate not in ("fails", "prove")), None)


def _challenges(run: WorkflowRun) -> str:
    """Each phase's first failed command, in the form that the log stores."""
    first: dict[str, str] = {}
    for data in (event.data for event in run.events if event.kind == "refused"):
        if failure := _failed_command(Refusal(**refusal) for refusal in data["refusals"]):
            text = f"{one_line(failure.message, _EXCERPT)}: {one_line(failure.output, _EXCERPT)}"
            first.setdefault(data["phase"], text)
    return errors.FAILURE_SEPARATOR.join([*first.values()][:_MAX_FAILURES])


def _rows(memories: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"path": path, "says": one_line(text, _EXCERPT)} for path, text in memories]
