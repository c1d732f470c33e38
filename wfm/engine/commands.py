"""Runs a run's commands in its checkout, and ties what they show to the tree."""

import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass

from wfm import process
from wfm.checks.output import Case, printed_cases, read_cases
from wfm.checks.result import Result, classify
from wfm.engine.state.model import Refusal
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import temporary_directory
from wfm.git import objects
from wfm.git.environment import clean_environment
from wfm.git.snapshot import Snapshot
from wfm.languages.python_env import use_own_environment
from wfm.text import join_first
from wfm.workflows.templates import ShellCommand

INSIDE_A_STEP = "WFM_STEP"
_OUR_REPORT = re.compile(r"^-+ generated xml file: .*\n", re.MULTILINE)
# pytest ends by listing every failure, which would crowd out the traceback that says why.
_ROLL_CALL = re.compile(r"^((?:(?:FAILED|ERROR) .*\n){5})((?:(?:FAILED|ERROR) .*\n){2,})", re.M)
_FAULTS = {
    "not_started": "; install it, or put it on PATH",
    "timed_out": "; find what hangs",
    "flooded": "; find what loops",
}


@dataclass(frozen=True)
class Execution:
    command: ShellCommand
    result: Result
    stdout: str
    cases: list[Case]
    """Empty unless the test runner is one whose tests wfm can name."""
    seconds: float
    rewrote: list[str]

    def refusal(self, gate: str) -> Refusal:
        result, said = self.result, f"`{self.command.shown}`"
        if self.rewrote:
            message = f"{said} keeps changing {join_first(self.rewrote, 5)}, so it proves no tree"
            return Refusal(gate, message, result.output)
        message = f"{said} {result.describe()}{_FAULTS.get(result.outcome, '')}"
        return Refusal(gate, message, result.output, result.outcome in _FAULTS)

    def facts(self) -> dict[str, object]:
        """A pass keeps only the end of its output, where runners sum up."""
        result = self.result
        return {
            "command": self.command.shown,
            "outcome": result.outcome,
            "exit_code": result.exit_code,
            "seconds": round(self.seconds, 2),
            "output": result.output[-300:] if result.outcome == "passed" else result.output,
        }


def check(
    run: WorkflowRun, phase: str, command: ShellCommand, env: Mapping[str, str] | None = None
) -> Execution:
    """For a gate. If it edits files, as a formatter does, it runs again on what it left."""
    for _ in range(2):
        before = run.state.trees[run.state.tree]
        execution = execute(run, phase, command, env)
        if not (edited := edits_since(run, before)):
            return execution
    result = execution.result.model_copy(update={"outcome": "rewrote"})
    return Execution(command, result, "", [], execution.seconds, edited)


def execute(
    run: WorkflowRun, phase: str, command: ShellCommand, env: Mapping[str, str] | None = None
) -> Execution:
    run.record("working", phase=phase, on=command.shown)
    run.progress(f"running {command.shown}")
    with temporary_directory() as directory:
        report, inherited = directory / "junit.xml", clean_environment() | run.environment
        use_own_environment(run.checkout, inherited)
        options = f"--junitxml={shlex.quote(str(report))} --continue-on-collection-errors"
        ours = {
            "WFM_RUN": run.id,
            "WFM_PHASE": phase,
            INSIDE_A_STEP: run.id,
            "PYTEST_ADDOPTS": f"{inherited.get('PYTEST_ADDOPTS', '')} {options}",
            # Python trusts bytecode if the source has the same size and the same whole second.
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        started = time.monotonic()
        try:
            done = process.shell(
                command.script,
                cwd=run.root,
                env=inherited | ours | command.values | dict(env or {}),
                timeout=run.state.config.timeout,
            )
        except OSError as error:  # A value is too long to be an argument.
            done = process.Completed(126, b"", str(error).encode())
        has_report = report.is_file()
        cases = list(read_cases(report)) if has_report else []
    run.redact.refresh()
    outcome = classify(done)
    if (
        outcome == "passed"
        and has_report
        and not cases
        and "--co" not in command.script.replace("--cov", "")
    ):
        outcome = "no_tests"  # Something has told pytest to collect, and run nothing.
    cases = cases or printed_cases(done.output)
    result = Result(
        outcome=outcome,
        exit_code=done.exit_code,
        output=run.redact(_without_padding(done.output)),
    )
    stdout = done.stdout.decode(errors="replace")
    return Execution(command, result, stdout, cases, time.monotonic() - started, [])


def _without_padding(output: str) -> str:
    output = _OUR_REPORT.sub("", output)
    return _ROLL_CALL.sub(lambda m: f"{m[1]}[and {len(m[2].splitlines())} more]\n", output)


def edits_since(run: WorkflowRun, before: Snapshot) -> list[str]:
    """A file that a check creates is its litter, and from now on no part of the tree."""
    now = run.take_snapshot()
    changed = now.changed_since(before)
    base, unseen = run.state.config.base, [path for path in changed if path not in before.files]
    committed = objects.look_up(run.root, ((base, path) for path in unseen)) if base else {}
    if litter := [path for path in unseen if (base, path) not in committed]:
        run.record("littered", paths=litter)
        now = run.take_snapshot()
    return run.record_tree(now).changed_since(before)
