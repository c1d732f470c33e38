"""Runs a check and judges how it ended.

`implement` runs its checks in scratch trees and caches the results (`pool`). A workflow's gates run
theirs in place (`engine/commands`).
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from wfm import languages
from wfm.checks.recorders import recorders
from wfm.checks.recording import Recording, Request
from wfm.checks.result import Outcome, Result
from wfm.checks.time_limit import NO_LIMIT, TimeLimit
from wfm.files import temporary_directory
from wfm.languages.base import Runner
from wfm.process import COULD_NOT_START, Completed
from wfm.redaction.redact import Redactor
from wfm.text import without_colour

if TYPE_CHECKING:  # Gates that run in place do not need this.
    from wfm.checks.workspace import Workspace

LimitedShell = Callable[[str, dict[str, str], Callable[[], bool]], Completed]
"""Runs a command with these variables added, and stops it once the function returns true."""

_ENDING = 2**22
"""A runner that has found no test says so near the end, however much it printed before."""


@dataclass(frozen=True)
class CheckRun:
    """One run of a check, before its output is masked."""

    done: Completed
    outcome: Outcome
    seconds: float
    rewrote: list[str] = field(default_factory=list)
    recording: Recording = field(default_factory=Recording)
    is_cut_short: bool = False
    """Whether it is known to have ended before its last `&&`."""

    def after_edits(self, paths: Iterable[str]) -> Self:
        """A check that changed files has tested another tree than the one it was given."""
        rewrote = sorted(paths)
        is_void = rewrote and self.outcome in ("passed", "failed")
        return replace(self, rewrote=rewrote, outcome="rewrote" if is_void else self.outcome)

    def result(self, redact: Redactor) -> Result:
        output = self.done.output
        for trim in filter(None, (runner.trim_output for runner in languages.runners())):
            output = trim(output)
        return Result(
            recording=self.recording,
            outcome=self.outcome,
            exit_code=self.done.exit_code,
            output=output,
            seconds=self.seconds,
            ended_at=time.time(),
        ).masked(redact)


def run_check(shell: Callable[[str], Completed], command: str) -> CheckRun:
    """Run a command without recording its tests."""
    started = time.monotonic()
    done = shell(command)
    return CheckRun(done, classify(done), time.monotonic() - started)


def record_check(
    shell: LimitedShell,
    command: str,
    root: Path,
    env: Mapping[str, str],
    request: Request,
    limit: TimeLimit = NO_LIMIT,
) -> CheckRun:
    """Run a test command with every recorder. `env` is what `shell` runs commands with."""
    started, recording = time.monotonic(), Recording()
    with temporary_directory() as directory:
        active = [kind(request, root, directory / str(n)) for n, kind in enumerate(recorders())]
        variables: dict[str, str] = {}
        for recorder in active:
            recorder.folder.mkdir()
            variables |= recorder.prepare({**env, **variables})
        done = shell(command, variables, limit.start(directory))
        for recorder in active:
            recorder.collect(done, recording)
    outcome = classify(done)
    if recording.is_partial and outcome == "no_tests":
        outcome = "failed" if done.exit_code else "passed"
    return CheckRun(done, outcome, time.monotonic() - started, recording=recording)


def classify(done: Completed) -> Outcome:
    if done.exceeded:
        return "timed_out" if done.exceeded == "time" else "flooded"
    if done.exit_code in COULD_NOT_START:
        return "not_started"
    output = without_colour(done.output)
    not_installed = languages.any_of(runner.not_installed for runner in languages.runners())
    if done.exit_code and re.fullmatch(not_installed, output.strip()):
        return "not_started"
    # Some runners exit with 0 when they find nothing to run, so their output decides.
    found_none = _any_runner(lambda runner: runner.no_tests, output, len(output) - _ENDING)
    if found_none and not _any_runner(lambda runner: runner.ran_tests, output):
        return "no_tests"
    return "passed" if done.exit_code == 0 else "failed"


@dataclass(eq=False)
class Check:
    """A command that must succeed. Subclasses also compare it with its result on the base."""

    command: str
    base: Result | None = field(default=None, init=False)
    """Its result before any change, once that is known."""
    skips_linters: bool = False
    """Whether every run of it has the linters turned off."""
    kind: ClassVar[str] = "passes"

    def execute(
        self, workspace: "Workspace", request: Request, limit: TimeLimit
    ) -> tuple[CheckRun, Counter[str]]:
        """The run, and what `failure_reason` needs counted in the full output."""
        shell, root, env = workspace.run, workspace.path, workspace.env
        return record_check(shell, self.command, root, env, request, limit), Counter()

    def set_base(self, result: Result) -> None:
        self.base = result

    def passes_as_base(self, result: Result) -> bool:
        fresh = type(self)(self.command)
        fresh.set_base(result)
        return fresh.failure_reason(result) is None

    def failure_reason(self, result: Result) -> str | None:
        """Why `result` is not a pass, as words that follow the command."""
        return None if result.outcome == "passed" else result.describe()


def says_stopped_early(output: str) -> bool:
    return _any_runner(lambda runner: runner.stopped_early, output)


def only_lists_tests(command: str) -> bool:
    return _any_runner(lambda runner: runner.list_only, command)


def _any_runner(select: Callable[[Runner], str], text: str, start: int = 0) -> bool:
    """Whether `text` has a line that matches some runner's pattern."""
    pattern = languages.any_of(map(select, languages.runners()))
    return bool(re.compile(pattern, re.MULTILINE).search(text, start))
