"""Passes the results of a run's gates to the failures that `wfm task done` reads."""

from collections.abc import Iterator

from wfm.engine.workflow_run import WorkflowRun
from wfm.memory import failures
from wfm.text import one_line

_JUDGING_GATES = ("coverage", "prove", "tested")
"""The gates that can refuse the code although their command passes."""


def publish(run: WorkflowRun) -> None:
    """Record or clear each check that this command has run. Its last result counts."""
    results = {} if run.has_own_work_tree else dict(_results(run))
    if results:
        failures.clear(run.checkout, [check for check, what in results.items() if not what])
    for check, what in results.items():
        if what:
            is_test = check == run.state.config.commands.get("test")
            said = f"in run {run.id}, {one_line(what, 200)}"
            failures.record(run.checkout, check, said, is_test=is_test)


def _results(run: WorkflowRun) -> Iterator[tuple[str, str | None]]:
    """Each check, with what went wrong, or with `None` if it passed."""
    for event in run.full_events[run.events_before :]:
        data = event.data
        if event.kind == "checked" and data["gate"] is not None:
            if data["outcome"] == "passed" or "excused" in data:
                yield data["command"], None
            elif data["outcome"] == "failed" and data["tree"] == run.state.tree:
                yield data["command"], f"`{data['command']}` failed"
        elif event.kind == "refused":
            for refusal in data["refusals"]:
                if refusal["gate"] in _JUDGING_GATES and not refusal.get("is_fault"):
                    yield f"{refusal['gate']} gate", refusal["message"]
        elif event.kind in ("passed", "cleared", "rechecked"):
            yield from ((f"{gate} gate", None) for gate in _JUDGING_GATES)
