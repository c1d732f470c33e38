"""What the checks do on the base, the commit without any change.

A runner that can list its tests is at first asked only for that. If a changed tree then passes all
of them, their outcomes on the base do not matter. Otherwise the tests in question are run there,
and the whole suite only if one of those fails.
"""

import threading
import time
from collections.abc import Callable, Iterable

from wfm.checks.cached_runner import CachedRunner, Question
from wfm.checks.pool import WorkerTask
from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.run import Check
from wfm.checks.suite import Suite
from wfm.checks.time_limit import NO_LIMIT, UsualTime
from wfm.errors import UnverifiableError

IF_HIDDEN = "if the runner skips paths with `.cache`, as vitest 0.x does, set XDG_CACHE_HOME"
"""A scratch tree is in the user's cache directory."""
_QUICK_SECONDS = 5
_TRIES, _TRIES_IF_QUICK = 2, 5


class Baseline:
    def __init__(self, runner: CachedRunner, usual_time: Callable[[str], UsualTime]) -> None:
        self.checked_at = time.time()
        self._runner, self._usual_time = runner, usual_time
        self._complete: list[Check] = []
        """The checks that have passed a complete run."""
        self._loads: set[str] = set()
        """The commands that pass when no test is selected."""
        self._lock = threading.Lock()

    def tries(self, command: str) -> int:
        """How often in a row a command must fail before that is not taken for a flake."""
        seconds = self._usual_time(command).seconds or 0
        is_worth_more = seconds < _QUICK_SECONDS or command in self._runner.flaky
        return _TRIES_IF_QUICK if is_worth_more else _TRIES

    def start(
        self, task: WorkerTask, check: Check, on_retry: Callable[[], None], *, may_list: bool
    ) -> None:
        """Raise `UnverifiableError` if the check is seen to fail."""
        if not isinstance(check, Suite):
            self._require_pass(task, check, on_retry)
            return
        try:
            self._start_suite(task, check, on_retry, may_list=may_list)
        except UnverifiableError:
            if check.skips_linters or not (check.may_skip_linters and _may_be_lint(check)):
                raise
            on_retry()
            check.skips_linters = True
            self._start_suite(task, check, on_retry, may_list=may_list)

    def _start_suite(
        self, task: WorkerTask, check: Suite, on_retry: Callable[[], None], *, may_list: bool
    ) -> None:
        listing = self._run(task, check, ())
        recording = listing.recording
        if not check.needs_base:
            with self._lock:
                check.can_select |= recording.is_partial
                if check.base is None:
                    check.set_base(listing)
                self._complete += [] if recording.is_partial else [check]
                self._loads.update([check.command] if listing.outcome == "passed" else [])
            return
        if not recording.is_partial:  # No runner took the request, so this run was complete.
            self._require_pass(task, check, on_retry, listing)
            return
        check.can_select = True
        if listing.outcome == "passed":
            self._loads.add(check.command)
            if may_list and recording.tests and not (recording.has_unlisted or check.may_fail):
                check.on_base = {test.name: test.status for test in recording.tests}
                return
        self._require_pass(task, check, on_retry)

    def complete(self, task: WorkerTask, suite: Suite) -> None:
        if suite in self._complete:
            return
        if suite.needs_base:
            self._require_pass(task, suite, lambda: None)
        else:
            self._calibrate(suite, self._run(task, suite, None))
            self._complete.append(suite)

    def settle(self, task: WorkerTask, suite: Suite, names: Iterable[str]) -> None:
        """Find out how these tests end on the base."""
        if unsettled := suite.unsettled(names):
            self.passes(task, suite, unsettled)

    def passes(
        self,
        task: WorkerTask,
        suite: Suite,
        only: tuple[str, ...] | None,
        usual: UsualTime | None = None,
    ) -> bool:
        """Whether these tests, or all, pass by themselves. `usual` gets the time that they take."""
        if only is None:
            self.complete(task, suite)
            return suite.base is not None and not suite.failure_reason(suite.base)
        if not only:
            return suite.command in self._loads
        if usual is None and suite.on_base.keys().isdisjoint(only) and not suite.unsettled(only):
            return True
        # A test that passes after all is then known to be flaky.
        for attempt in range(_TRIES_IF_QUICK if suite.needs_base else 1):
            result = self._run(task, suite, only, attempt)
            is_selected = result.recording.is_partial and result.has_ended
            failed = result.recording.having("failed")
            if not is_selected or failed.keys().isdisjoint(only):
                break
        if usual:
            usual.add(result.seconds, is_complete=True)
        ran = {test.name for test in result.recording.tests if test.status != "listed"}
        listed = (name for name in only if suite.on_base.get(name) == "listed")
        # They may need the tests before them, or have other names in each run.
        if failed or not (is_selected and ran.issuperset(listed)):
            self.complete(task, suite)
            return False
        with self._lock:
            suite.settle(only, result.recording)
        return True

    def _require_pass(
        self,
        task: WorkerTask,
        check: Check,
        on_retry: Callable[[], None],
        first: Result | None = None,
    ) -> None:
        """The first worker to pass sets the baseline for the others."""
        attempt, result = 0, first or self._run(task, check, None)
        while reason := self._calibrate(check, result):
            attempt += 1
            if result.outcome != "failed" or attempt >= self.tries(check.command):
                raise _base_error(check, result, reason)
            on_retry()
            result = self._run(task, check, () if first else None, attempt)
            if first and result.recording.is_partial:  # A step before the runner had failed.
                result, first = self._run(task, check, None, attempt), None

    def _calibrate(self, check: Check, result: Result) -> str | None:
        with self._lock:
            if check in self._complete:
                return check.failure_reason(result)
            check.set_base(result)
            if (reason := check.failure_reason(result)) is None:
                self._complete.append(check)
                self._usual_time(check.command).add(result.seconds, is_complete=True)
            return reason

    def _run(
        self, task: WorkerTask, check: Check, only: tuple[str, ...] | None, attempt: int = 0
    ) -> Result:
        request = Request(only, on_failure="continue", skips_linters=bool(only))
        question = Question(check, {}, request, NO_LIMIT, attempt)
        result = self._runner.run(task, question, check.passes_as_base)
        self.checked_at = min(self.checked_at, result.ended_at)
        self._usual_time(check.command).add(result.seconds, is_complete=False)
        return result


def _may_be_lint(suite: Suite) -> bool:
    """Whether the command failed on the base in a step that is no test."""
    failed = suite.base is not None and suite.base.outcome == "failed"
    return failed and not suite.failing_on_base


def _base_error(check: Check, result: Result, reason: str) -> UnverifiableError:
    advice = "the linter itself seems to be broken"
    if isinstance(check, Suite):
        advice = (
            "--allow-failing needs a whole run of the tests, with their names and some passes"
            if check.may_fail
            else "fix the tests, or accept those that fail now with --allow-failing"
        )
    hint = {
        "not_started": "check the spelling and PATH, or install it with --setup CMD",
        "setup_failed": "the --setup commands must also work without the change",
        "no_tests": f"it runs at the root of a fresh checkout, so commit the tests; {IF_HIDDEN}",
        "timed_out": "allow more time with --timeout SECONDS, or turn its watch mode off",
        "failed": f"{advice}; or it may need an uncommitted file, --setup or --copy",
    }.get(result.outcome, "make the command quieter")
    when = " before any fix" if result.outcome == "failed" else ""
    return UnverifiableError(f"`{check.command}` {reason}{when}", hint, detail=result.output)
