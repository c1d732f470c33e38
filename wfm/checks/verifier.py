"""Runs the project's checks on candidate trees, on one worker or several, and judges them."""

import contextlib
import functools
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wfm import languages, user_dirs
from wfm.checks.baseline import Baseline
from wfm.checks.cached_runner import CachedRunner, Observer, Question
from wfm.checks.output import mentions
from wfm.checks.pool import Cluster, Job, LocalWorker, Pool, Worker, WorkerTask
from wfm.checks.recording import Recording, Request
from wfm.checks.result import Outcome, Result, ResultCache
from wfm.checks.run import Check
from wfm.checks.suite import Suite, renamed_in
from wfm.checks.time_limit import NO_LIMIT, FixedLimit, TimeLimit, UsualTime
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError
from wfm.git.worktree import Overlay
from wfm.text import join_first

_TRIES_WITHOUT_CULPRITS = 5
_PATIENCE_WHEN_CONFIRMING = 3
_PATIENCE_FOR_A_BUILD = 10


class Focus(NamedTuple):
    """A part of the checks. A pass of it is a hint, and never passes a tree."""

    command: str
    tests: tuple[str, ...] | None = None
    """`None` for the whole command. With no names, its tests are only built and loaded."""


@dataclass(frozen=True)
class Failure:
    reason: str
    output: str
    is_blameless: bool = False
    """Whether the failure happens without the change too."""
    mentions: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The changed files that the output names, each with its lines."""
    command: str = ""
    tests: tuple[str, ...] = ()
    """The tests that failed, or else those that no longer run."""
    outcome: Outcome = "failed"
    recording: Recording = field(default_factory=Recording)

    @property
    def has_hung(self) -> bool:
        return self.outcome == "timed_out"

    @property
    def test_error(self) -> str:
        """The first line of the first failing test's error."""
        test = self.recording.having("failed").get(self.tests[0]) if self.tests else None
        return test.message.strip().partition("\n")[0] if test and not self.has_hung else ""


class Candidate(NamedTuple):
    """A tree to check: the base with `overlay`."""

    overlay: Overlay
    label: str
    own_commands: Iterable[str] = ()
    """Checks that apply to this tree only."""
    attempt: int | None = 0
    focus: Focus | None = None
    request: Request | None = None
    """What to ask of the tests, if not the usual."""
    seconds: float | None = None
    """A time limit in place of the usual one."""
    is_control: bool = False
    """Whether it was corrupted, to see the checks fail."""


@dataclass(frozen=True)
class Checked:
    failure: Failure | None = None
    results: Sequence[Result] = ()
    """Those of the checks that passed."""

    @functools.cached_property
    def recording(self) -> Recording:
        if len(self.results) == 1:
            return self.results[0].recording
        merged = Recording()
        for result in self.results:
            merged.merge(result.recording)
        return merged


class Verifier:
    def __init__(
        self,
        workspaces: Sequence[Workspace],
        suites: Sequence[Suite],
        lints: Sequence[Check] = (),
        *,
        cluster: Cluster | None = None,
        use_cache: bool = True,
        cuts_hangs: bool = True,
        observe: Observer = lambda *_: None,
        progress: Callable[[str], None] = lambda _: None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        """The checks run in the `workspaces`, or else on the `cluster`."""
        self.suites = suites
        self.runs = 0
        """How many trees had a command really run on them, counting repeats."""
        self.tests_run = 0
        self.seconds = 0.0
        self._lints = lints
        self._observe, self._progress, self._warn = observe, progress, warn
        self._cuts_hangs = cuts_hangs
        self._usual: defaultdict[Focus, UsualTime] = defaultdict(UsualTime)
        self._confirmers: set[Worker] = set()
        self._lock = threading.Lock()
        self._read_base = functools.cache(workspaces[0].worktree.read_base)
        workers = (LocalWorker(w, f"work tree {n}") for n, w in enumerate(workspaces, start=1))
        self._pool: Pool[Checked] = (
            cluster.make_pool(self._check_base, warn) if cluster else Pool(workers, warn)
        )
        if cluster:  # Nothing is stored, since no fingerprint covers the workers.
            self._runner = CachedRunner("", None, self._count_tests, is_shared=True)
        else:
            first, is_shared = workspaces[0], len(workspaces) > 1
            results = user_dirs.cache_directory(first.repo.common_dir) / "results"
            cache = ResultCache(results, readable=use_cache)
            environment = f"{first.setup.timeout} {first.fingerprint}"
            self._runner = CachedRunner(environment, cache, self._count_tests, is_shared=is_shared)
        self._baseline = Baseline(self._runner, self._usual_time)

    @property
    def cached_since(self) -> float:
        """When the base was checked, which is earlier than this run if the cache answered."""
        # A worker's clock may differ from this machine's.
        return time.time() if self._pool.is_remote else self._baseline.checked_at

    @property
    def flaky(self) -> Mapping[str, set[str]]:
        """The commands that both passed and failed on one tree, each with the tests that did."""
        return self._runner.flaky

    def tries(self, command: str) -> int:
        return self._baseline.tries(command)

    def check_base(self, likely_next: Iterable[Candidate] = ()) -> None:
        """Raise `UnverifiableError` unless the checks work on the base. See `Baseline`."""
        if self._pool.is_remote:
            self._pool.wait_for_workers()  # Each worker checks the base as it joins.
            return
        base, trees = Job("the base", self._check_base), self._pool.workers
        needs_base = self._lints or any(suite.may_fail for suite in self.suites)
        speculative = [] if needs_base or len(trees) == 1 else list(map(self._job, likely_next))
        try:
            self._pool.run(base, speculative)
            problem = next((f"`{command}` failed before any fix" for command in self.flaky), None)
        except UnverifiableError as error:
            if not speculative:
                raise
            problem = error.message
        self.stop_speculating()
        if speculative and problem:
            self._runner.forget_failures()
            self._pool.run(base)
            self._restrict_to(trees[:1], f"{problem}, but only beside another run")

    def check(self, candidate: Candidate) -> Checked:
        checked = self.check_ahead(candidate, ())
        self.stop_speculating()
        return checked

    def check_twice(self, candidate: Candidate) -> Checked:
        """One failure may be a flake."""
        checked = self.check(candidate)
        return self.check(candidate._replace(attempt=1)) if checked.failure else checked

    def check_ahead(self, candidate: Candidate, likely_next: Iterable[Candidate]) -> Checked:
        """Check a candidate while idle trees start on `likely_next`.

        Call `stop_speculating` before any tree is used for something else.
        """
        speculative = (self._job(each) for each in likely_next if each.attempt is not None)
        return self._pool.run(self._job(candidate), speculative)

    def check_everywhere(self, candidate: Candidate) -> list[Checked]:
        """Run the suites on every worker, on a tree that is expected to fail."""
        answers = self._pool.run_on_all(functools.partial(self._run, self.suites, candidate))
        self.expect_failures()
        return list(answers.values())

    def stop_speculating(self) -> None:
        self._pool.drain()

    def expect_failures(self) -> None:
        """Let the failures so far be cached: their trees were made to fail."""
        self._trust(self.suites)

    def settle(self, suite: Suite, names: Iterable[str]) -> None:
        """Find out how these tests end on the base."""
        if unsettled := suite.unsettled(names):
            self.prepare(Focus(suite.command, unsettled))

    def forget_failures(self) -> None:
        """Run again whatever has failed so far, if it is asked for."""
        self._runner.forget_failures(even_confirmed=True)

    def close(self) -> None:
        self._pool.stop()

    def can_select(self, command: str) -> bool:
        return any(suite.can_select for suite in self.suites if suite.command == command)

    def prepare(self, focus: Focus, *, is_hang: bool = False) -> bool:
        """Whether the base passes `focus`, so that it can tell culprits from other changes.

        Raises `UnverifiableError` if the base turns out to fail the whole command.
        """
        if not (suite := next((s for s in self.suites if s.command == focus.command), None)):
            return focus.tests is None

        def work(task: WorkerTask) -> Checked:
            usual = self._usual[focus] if is_hang else None
            try:
                passes = self._baseline.passes(task, suite, focus.tests, usual)
            finally:
                self._count(task, "one test on the base" if focus.tests else "the base")
            return Checked(None if passes else Failure("", ""))

        return not self._pool.run(Job(("the base", focus), work)).failure

    def confirm_blame(self, without_culprits: Candidate, foci: Iterable[Focus]) -> bool:
        """Whether what failed still passes, on every worker, without the blamed changes.

        If it passes only on some workers, the others are dropped and the search must be repeated.
        """
        label, foci = (
            "again without the failing fixes",
            {each.command: each for each in foci}.values(),
        )
        for focus in foci:
            control = without_culprits._replace(label=label, attempt=None, focus=focus)
            failing = list(filter(self._runner.failed_last, self._checks(control)))
            if failing and not self._passes_everywhere(failing, control):
                return False
        # The failures are not trusted if a worker that confirmed one has been lost since.
        confirmers, self._confirmers = self._confirmers, set()
        if not confirmers.issubset(self._pool.workers):
            self._runner.forget_failures()
            return False
        self._trust(Check(focus.command) for focus in foci)
        return True

    def _passes_everywhere(self, checks: Sequence[Check], control: Candidate) -> bool:
        failures: dict[Worker, Failure] = {}
        for _ in range(_TRIES_WITHOUT_CULPRITS):
            answers = self._pool.run_on_all(functools.partial(self._run, checks, control))
            if not (now := {w: each.failure for w, each in answers.items() if each.failure}):
                return True
            failures |= now
        worker, first = next(iter(failures.items()))
        if len(answers) == 1:
            raise UnverifiableError(
                f"{first.reason} on a tree that passed earlier, so no fix is blamed",
                "something outside the tree broke during the run; fix it and run again",
                detail=first.output,
            )
        healthy = [each for each in answers if each not in failures] or [*answers][:1]
        self._restrict_to(healthy, f"on {worker.name}, {first.reason} on a tree that passed")
        return False

    def _check_base(self, task: WorkerTask) -> Checked:
        def count() -> None:
            self._count(task, "the base")

        try:
            # A cluster's worker is admitted only once the tests have passed there.
            for check in (*self.suites, *self._lints):
                self._baseline.start(task, check, count, may_list=not self._pool.is_remote)
        finally:
            count()
        for command in (suite.command for suite in self.suites if suite.skips_linters):
            self._warn(f"a linter fails in `{command}` before any fix, so it ran without linters")
        return Checked()

    def _checks(self, candidate: Candidate) -> list[Check]:
        shared = {suite.command for suite in self.suites if not suite.may_fail}
        own = [Check(each) for each in dict.fromkeys(candidate.own_commands) if each not in shared]
        checks, focus = [*self.suites, *own, *self._lints], candidate.focus
        return [check for check in checks if focus is None or check.command == focus.command]

    def _job(self, candidate: Candidate) -> Job[Checked]:
        checks = self._checks(candidate)
        files, commands = frozenset(candidate.overlay.items()), tuple(c.command for c in checks)
        key = (files, commands, candidate.attempt, _request(candidate))
        return Job(key, functools.partial(self._run, checks, candidate))

    def _run(self, checks: Sequence[Check], candidate: Candidate, task: WorkerTask) -> Checked:
        failure, passed = None, []
        for check in checks:
            result = self._ask(task, check, candidate)
            if failure := self._judge(task, check, result, candidate):
                break
            passed.append(result)
        if failure and candidate.attempt:
            self._confirmers.add(task.worker)
        self._count(task, f"{candidate.label}: {'failed' if failure else 'passed'}")
        return Checked(failure, passed)

    def _ask(self, task: WorkerTask, check: Check, candidate: Candidate) -> Result:
        request, overall = _request(candidate), self._usual_time(check.command)
        usual = self._usual.get(Focus(check.command, request.only), overall)
        factor = 1 if candidate.attempt == 0 else _PATIENCE_WHEN_CONFIRMING
        factor *= _PATIENCE_FOR_A_BUILD if _changes_dependencies(candidate.overlay) else 1
        limit = TimeLimit(usual, factor) if self._cuts_hangs else NO_LIMIT
        if candidate.seconds is not None:
            limit = FixedLimit(fixed=candidate.seconds)
        question = Question(
            check, candidate.overlay, request, limit, candidate.attempt, candidate.is_control
        )

        def run() -> Result:
            return self._runner.run(
                task, question, lambda result: not self._judge(task, check, result, candidate)
            )

        was_timed, result = usual.is_complete, run()  # Judging a run may time the base.
        if candidate.seconds is not None:
            return result
        if result.outcome == "timed_out" and isinstance(check, Suite) and not was_timed:
            with self._counted_apart(task, "the base"):  # It may have a test that is this slow.
                self._baseline.complete(task, check)
            result = run()
        if result.outcome == "timed_out" and result.seconds >= limit.seconds:
            self._warn(
                f"`{check.command}` was stopped where it took over ten times as long as usual; "
                "--timeout SECONDS sets the limit yourself"
            )
        # A failing run may have stopped early, and a finding's own check fails on the base.
        if result.has_ended and (overall.seconds is not None or result.outcome == "passed"):
            is_complete = result.outcome == "passed" and not result.recording.is_partial
            overall.add(result.seconds, is_complete=is_complete)
        return result

    def _judge(
        self, task: WorkerTask, check: Check, result: Result, candidate: Candidate
    ) -> Failure | None:
        only, tests = _request(candidate).only, []
        if isinstance(check, Suite):
            is_renamed = renamed_in(candidate.overlay, self._read_base)
            missing = functools.partial(check.missing, result, only, is_renamed)
            if only is None and (result.outcome == "passed" or not check.needs_base):
                failing = (test.name for test in check.failing(result))
                with self._counted_apart(task, "some tests on the base"):
                    self._baseline.settle(task, check, [*failing, *missing()])
            if reason := check.failure_reason(result, only, is_renamed):
                tests = [test.name for test in check.failing(result, only)]
                is_unexplained = result.outcome == "failed" and not check.excuses(result)
                tests = tests or ([] if is_unexplained else missing())
        else:
            reason = check.failure_reason(result)
        return (
            None
            if reason is None
            else Failure(
                f"`{check.command}` {reason}",
                result.output,
                # A new warning is named in the reason, and lost among old ones in the output.
                mentions=mentions(reason, candidate.overlay) or result.mentions,
                command=check.command,
                tests=tuple(tests),
                outcome=result.outcome,
                recording=result.recording,
            )
        )

    def _usual_time(self, command: str) -> UsualTime:
        return self._usual[Focus(command)]

    def _restrict_to(self, healthy: list[Worker], why: str) -> None:
        names = join_first([worker.name for worker in healthy], 3)
        self._warn(f"{why}, so only {names} went on; do the tests share a port or a database?")
        self._pool.workers, self._confirmers = healthy, set()
        self._runner.forget_failures()

    def _trust(self, checks: Iterable[Check]) -> None:
        for check in checks:
            self._runner.trust(check)

    def _count_tests(self, question: Question, tree: str, result: Result, has_passed: bool) -> None:
        ran = (t for t in result.recording.tests if t.status in ("passed", "failed"))
        self.tests_run += sum(test.cause != "load error" for test in ran)
        self.seconds += result.seconds
        self._observe(question, tree, result, has_passed)

    @contextlib.contextmanager
    def _counted_apart(self, task: WorkerTask, what: str) -> Iterator[None]:
        """For a run of the base in the middle of another tree's job."""
        had_started, task.has_started = task.has_started, False
        try:
            yield
        finally:
            self._count(task, what)
            task.has_started = had_started

    def _count(self, task: WorkerTask, what: str) -> None:
        if task.has_started:
            task.has_started = False
            with self._lock:
                self.runs += 1
                self._progress(f"run {self.runs}, {what}")


def _changes_dependencies(overlay: Overlay) -> bool:
    """They are then fetched and built again, while the base may have been timed on a warm cache."""
    names = languages.collect(lambda each: (each.package_file, *each.untracked_companions))
    return any(path.rpartition("/")[2] in names for path in overlay)


def _request(candidate: Candidate) -> Request:
    if candidate.request:
        return candidate.request
    if candidate.focus and (tests := candidate.focus.tests) is not None:
        return Request(only=tests, on_failure="stop", skips_linters=bool(tests))
    changed = sorted(path for path, data in candidate.overlay.items() if data is not None)
    return Request(measure=tuple(changed), on_failure="continue")
