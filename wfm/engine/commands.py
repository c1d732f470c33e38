"""Runs a workflow's commands in place, in its checkout, and ties their results to the tree."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from wfm import languages, process
from wfm.checks.recorded_run import Place, run_tests
from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.run import CheckRun, run_check
from wfm.engine.state.model import Refusal
from wfm.engine.workflow_run import WorkflowRun
from wfm.git import objects
from wfm.git.environment import clean_environment
from wfm.git.snapshot import Snapshot
from wfm.text import join_first
from wfm.workflows.templates import ShellCommand

INSIDE_A_STEP = "WFM_STEP"
COVERAGE_REPORT = "WFM_COVERAGE"
_ENVIRONMENT_HINTS = {
    "not_started": "; install it, or put it on PATH",
    "timed_out": "; find what hangs",
    "flooded": "; find what loops",
}


@dataclass(frozen=True)
class Execution:
    command: ShellCommand
    result: Result
    stdout: str
    started: int
    """In nanoseconds since the epoch."""
    rewrote: list[str]
    is_cut_short: bool

    def refusal(self, gate: str) -> Refusal:
        result, shown = self.result, f"`{self.command.shown}`"
        if self.rewrote:
            message = (
                f"{shown} keeps changing {join_first(self.rewrote, 5)}, so it verifies nothing"
            )
            return Refusal(gate, message, result.output)
        message = f"{shown} {result.describe()}{_ENVIRONMENT_HINTS.get(result.outcome, '')}"
        return Refusal(gate, message, result.output, result.outcome in _ENVIRONMENT_HINTS)

    def facts(self) -> dict[str, object]:
        """A pass keeps only the end of its output, where runners print their totals."""
        result = self.result
        return {
            "command": self.command.shown,
            "outcome": result.outcome,
            "exit_code": result.exit_code,
            "seconds": round(result.seconds, 2),
            "output": result.output[-300:] if result.outcome == "passed" else result.output,
        }


def check(
    run: WorkflowRun,
    phase: str,
    command: ShellCommand,
    request: Request,
    env: Mapping[str, str] | None = None,
    *,
    needs_names: bool = True,
) -> Execution:
    """Run a gate's check. If it edits files, as a formatter does, it runs again on the result.

    Without `needs_names`, the checkout is not searched for JUnit reports.
    """
    may_fail = request.on_failure == "continue"
    for _ in range(2):
        before, place = run.state.trees[run.state.tree], _begin(run, phase, command, env or {})
        started = time.time_ns()
        ran = run_tests(
            place, command.script, request, may_fail=may_fail, reads_reports=needs_names
        )
        run.redact.refresh()
        if not (ran := ran.after_edits(edits_since(run, before))).rewrote:
            break
    return _execution(run, command, ran, started)


def execute(run: WorkflowRun, phase: str, command: ShellCommand) -> Execution:
    """Run a command that may edit files."""
    place, started = _begin(run, phase, command, {}), time.time_ns()
    ran = run_check(lambda script: place.shell(script, {}, lambda: False), command.script)
    run.redact.refresh()
    return _execution(run, command, ran, started)


def variables(run: WorkflowRun, phase: str, command: ShellCommand) -> dict[str, str]:
    """What a step's command has in its environment, wherever it runs."""
    return {"WFM_RUN": run.id, "WFM_PHASE": phase, INSIDE_A_STEP: run.id, **command.values}


def edits_since(run: WorkflowRun, before: Snapshot) -> list[str]:
    """The edited files. One that a check creates is an artifact, and never part of the tree."""
    now = run.take_snapshot()
    changed = now.changed_since(before)
    base, unseen = run.state.config.base, [path for path in changed if path not in before.files]
    committed = objects.look_up(run.root, ((base, path) for path in unseen)) if base else {}
    if artifacts := [path for path in unseen if (base, path) not in committed]:
        run.record("littered", paths=artifacts)
        now = run.take_snapshot()
    return run.record_tree(now).changed_since(before)


def _begin(
    run: WorkflowRun, phase: str, command: ShellCommand, extra_env: Mapping[str, str]
) -> Place:
    run.record("working", phase=phase, on=command.shown)
    run.progress(f"running {command.shown}")
    env = clean_environment() | run.environment
    for language in languages.LANGUAGES:
        language.prepare_checkout(run.checkout, env)
    env |= {**variables(run, phase, command), **extra_env}

    def shell(script: str, more: dict[str, str], _: Callable[[], bool]) -> process.Completed:
        timeout = run.state.config.timeout
        try:
            return process.shell(script, cwd=run.root, env=env | more, timeout=timeout)
        except OSError as error:  # A value is too long to be an argument.
            return process.Completed(126, b"", str(error).encode())

    return Place(shell, run.root, env, run.redact.relative)


def _execution(run: WorkflowRun, command: ShellCommand, ran: CheckRun, started: int) -> Execution:
    stdout, result = ran.done.stdout.decode(errors="replace"), ran.result(run.redact)
    return Execution(command, result, stdout, started, ran.rewrote, ran.is_cut_short)
