"""Runs a gate's test command in a scratch tree, on the run's files as they were earlier."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

from wfm.checks.output import failure_line
from wfm.checks.recorded_run import Place, run_tests
from wfm.checks.recording import RecordedTest, Request
from wfm.checks.result import Result
from wfm.checks.workspace import WorkspaceSetup, open_workspace
from wfm.config import Config
from wfm.engine import commands, starting_point
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import UnverifiableError
from wfm.files import load_state, save_state, temporary_directory
from wfm.git.origin import source_of
from wfm.git.worktree import Overlay
from wfm.paths import LOCAL
from wfm.text import as_tuple, short_hash
from wfm.workflows.templates import ShellCommand

RunOn = Callable[[Overlay, Request], Result]
"""Runs the command with these files in place of the earlier ones."""

_REASONS_FILE = "failing-at-start.json"


@contextlib.contextmanager
def open_scratch(
    run: WorkflowRun, phase: str, command: ShellCommand, earlier: Overlay
) -> Iterator[RunOn]:
    """`earlier` is an overlay on the run's base. Raises `UnverifiableError` if set-up fails."""
    config = run.state.config
    if not config.base:
        raise UnverifiableError("the run began before the first commit", "commit, and start again")
    run.record("working", phase=phase, on=command.shown)
    run.progress(f"running {command.shown} on earlier files")
    copy = Config.load(source_of(run.root)).copy_files
    needs = as_tuple(config.commands.get("setup"))
    setup = WorkspaceSetup(config.timeout, needs, copy, earlier=earlier)
    with (
        open_workspace(run.checkout, config.base, setup, [command.shown]) as workspace,
        temporary_directory() as directory,
    ):
        env = commands.variables(run, phase, command)
        env[commands.COVERAGE_REPORT] = str(directory / "coverage")
        workspace.env |= env
        place = Place(workspace.run, workspace.path, workspace.env, workspace.redact.relative)

        def run_on(overlay: Overlay, request: Request) -> Result:
            workspace.check_out(overlay)
            ran = run_tests(place, command.script, request)
            workspace.clean_up()
            return ran.result(workspace.redact).masked(run.redact)

        yield run_on


def run_earlier(
    run: WorkflowRun, phase: str, command: ShellCommand, earlier: Overlay, names: Sequence[str]
) -> Result | None:
    """Run the tests of these names, or all. `None` if no scratch tree can be set up."""
    request = Request(tuple(names) or None, on_failure="continue", skips_linters=bool(names))
    try:
        with open_scratch(run, phase, command, earlier) as run_on:
            return run_on({}, request)
    except UnverifiableError:
        return None


def failed_at_start(
    run: WorkflowRun, phase: str, command: ShellCommand, failing: Sequence[RecordedTest]
) -> list[str]:
    """Those of the tests that fail in the same way on the files as the run found them.

    One that fails there in another way may only lack an ignored file.
    """
    file = run.folder / LOCAL / _REASONS_FILE
    known = load_state(file)
    reasons = known.setdefault(short_hash(command.shown, 16), {})
    if unknown := [test.name for test in failing if _key(test.name) not in reasons]:
        before = run_earlier(run, phase, command, starting_point.files_at_start(run), unknown)
        if before and before.has_ended:
            reasons |= dict.fromkeys(map(_key, unknown), "")
            failed = before.recording.having("failed")
            reasons |= {_key(name): _reason(test) for name, test in failed.items()}
            save_state(file, known)
    return [test.name for test in failing if reasons.get(_key(test.name)) == _reason(test)]


def without_numbers(text: str) -> str:
    """Times, addresses, ports and line numbers differ between two runs of one failure."""
    return re.sub(r"\w*\d[\w.]*", "", text)


def _key(name: str) -> str:
    return short_hash(name, 16)


def _reason(test: RecordedTest) -> str:
    return short_hash(f"{test.cause} {without_numbers(failure_line(test.message))}", 16)
