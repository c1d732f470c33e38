"""Runs the project's checks on candidate trees, and guards against flaky or blind checks."""

import functools
import importlib.util
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from wfm import user_dirs
from wfm.checks.detect import detect_test_command
from wfm.checks.output import mentions
from wfm.checks.pool import (
    CachedRunner,
    Cluster,
    Job,
    LocalWorker,
    Observer,
    Pool,
    Worker,
    WorkerTask,
    open_cluster,
)
from wfm.checks.result import Result, ResultCache
from wfm.checks.run import Check, NoNewFailures
from wfm.checks.test_files import is_test
from wfm.checks.workspace import Workspace, WorkspaceSetup, open_workspace
from wfm.config import Config
from wfm.errors import InputError, UnverifiableError
from wfm.findings.model import Finding
from wfm.findings.no_worse import NoNewWarnings
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay
from wfm.paths import CONFIG_PATH
from wfm.text import as_tuple, join_first

_ADDRESS = re.compile(r"(?:(?:tcp|tls|wss?)://)?[^\s/@]+:(?P<port>\d{1,5})")


@dataclass(frozen=True)
class VerifyOptions:
    verify: Sequence[str] = ()
    no_worse: Sequence[str] = ()
    allow_failing: bool = False
    skip: bool = False
    setup: Sequence[str] = ()
    copy: Sequence[str] = ()
    timeout: float | None = None
    cache: bool = True
    jobs: int | None = None
    """How many trees may be checked at once. By default that is one here, or one on each worker."""
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.skip and (self.verify or self.no_worse):
            raise InputError("--no-verify contradicts --verify and --no-worse", "drop one of them")
        if not all(command.strip() for command in (*self.verify, *self.no_worse, *self.setup)):
            raise InputError("a command is empty", "is a shell variable unset?")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError("--timeout must be above 0", "give it in seconds")
        if self.cluster is not None:
            self._require_cluster(self.cluster)

    def _require_cluster(self, address: str) -> None:
        if self.skip:
            raise InputError("--no-verify contradicts --cluster", "drop one of them")
        if not (match := _ADDRESS.fullmatch(address)) or int(match["port"]) >= 2**16:
            raise InputError(f'--cluster "{address}" is not an address', "give tcp://HOST:PORT")
        if importlib.util.find_spec("distributed") is None:
            raise InputError("--cluster needs Dask", "in wfm's clone: pip install '.[cluster]'")

    def completed_from(self, config: Config, repo: Repo, base: str) -> "VerifyOptions":
        """These options, with the project's settings wherever the caller gave none."""
        commands = config.commands
        completed = replace(
            self,
            setup=self.setup or as_tuple(commands.setup),
            copy=(*self.copy, *config.copy_files),
            timeout=self.timeout or config.limits.timeout,
        )
        if self.skip:
            return completed
        test = commands.test or detect_test_command(repo.root, repo.files_at(base))
        return replace(
            completed,
            verify=self.verify or as_tuple(test),
            no_worse=self.no_worse or as_tuple(commands.lint),
        )

    def require_checks(self, findings: Sequence[Finding] = ()) -> None:
        """Raise `InputError` if there is no check, unless every finding has a `verify_command`."""
        self_checking = findings and all(finding.verify_command for finding in findings)
        if not (self.skip or self.verify or self.no_worse or self_checking):
            raise InputError(
                "no test command is configured, and none could be detected",
                f"pass --verify CMD, set commands.test in {CONFIG_PATH}, or pass --no-verify",
            )

    @property
    def workspace_setup(self) -> WorkspaceSetup:
        return WorkspaceSetup(self.timeout or Config().limits.timeout, self.setup, self.copy)


# A syntax error in every language that has one.
_GARBAGE = b")]} wfm corrupted this file to see whether the checks notice {[( \"'`\n"
_CONTROL_TRIES = 3


@dataclass(frozen=True)
class Failure:
    reason: str
    output: str
    is_blameless: bool = False
    """Whether the failure happens without the fix too."""
    mentions: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The changed files that the output names, each with its lines."""


class Candidate(NamedTuple):
    """A tree to check: the base with `overlay`, which holds the fixes of `findings`."""

    overlay: Overlay
    findings: Iterable[Finding]
    label: str
    attempt: int | None = 0


class Verifier:
    def __init__(
        self,
        workspace: Workspace,
        verification: VerifyOptions,
        observe: Observer,
        progress: Callable[[str], None],
        *,
        more_trees: Sequence[Workspace] = (),
        cluster: Cluster | None = None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        """The checks run in `workspace` and any `more_trees`, or else on the `cluster`."""
        test_check = NoNewFailures if verification.allow_failing else Check
        self.runs = 0
        """How many trees had a command really run on them, counting repeats."""
        self.cached_since = time.time()
        """When the base was checked, which is earlier if the cache answered for it."""
        self._tests: list[Check] = [test_check(command) for command in verification.verify]
        self._lints: list[Check] = [NoNewWarnings(command) for command in verification.no_worse]
        self._uncalibrated = [*self._tests, *self._lints]
        self._confirmers: set[Worker] = set()
        self._progress = progress
        self._lock = threading.Lock()
        trees = [] if cluster else [workspace, *more_trees]
        sites: list[Worker] = [
            LocalWorker(tree, f"work tree {n}") for n, tree in enumerate(trees, start=1)
        ]
        self._pool: Pool[Failure | None] = (
            cluster.make_pool(self._check_base, warn) if cluster else Pool(sites, warn)
        )
        if cluster:  # Nothing is stored, since no fingerprint covers the workers.
            self._runner = CachedRunner("", None, observe, is_shared=True)
        else:
            results = user_dirs.cache_directory(workspace.repo.common_dir) / "results"
            cache = ResultCache(results, readable=verification.cache)
            environment = f"{workspace.setup.timeout} {workspace.fingerprint}"
            self._runner = CachedRunner(environment, cache, observe, is_shared=bool(more_trees))

    @property
    def accepted_failures(self) -> list[str]:
        tolerant = (check for check in self._tests if isinstance(check, NoNewFailures))
        return [test for check in tolerant for test in check.accepted_failures]

    def check_base(self, likely_next: Iterable[Candidate] = ()) -> None:
        """Raise `UnverifiableError` unless the checks pass on the base."""
        if self._pool.is_remote:
            self._pool.wait_for_workers()  # Each worker checks the base as it joins.
            return
        base, trees = Job[Failure | None]("the base", self._check_base), self._pool.workers
        needs_base = any(type(check) is not Check for check in self._uncalibrated)
        speculative = [] if needs_base or len(trees) == 1 else list(map(self._job, likely_next))
        try:
            self._pool.run(base, speculative)
        except UnverifiableError as error:
            if not speculative:
                raise
            self.stop_speculating()
            self._runner.forget_failures()
            self._pool.run(base)
            self._restrict_to(trees[:1], f"{error.message}, but only beside another run")
        self.stop_speculating()

    def check(
        self, overlay: Overlay, findings: Iterable[Finding], label: str, attempt: int | None = 0
    ) -> Failure | None:
        failure = self.check_ahead(Candidate(overlay, findings, label, attempt), ())
        self.stop_speculating()
        return failure

    def check_ahead(self, candidate: Candidate, likely_next: Iterable[Candidate]) -> Failure | None:
        """Check a candidate while idle trees start on `likely_next`.

        Call `stop_speculating` before any tree is used for something else.
        """
        speculative = (
            self._job(upcoming) for upcoming in likely_next if upcoming.attempt is not None
        )
        return self._pool.run(self._job(candidate), speculative)

    def stop_speculating(self) -> None:
        self._pool.drain()

    def close(self) -> None:
        self._pool.stop()

    def confirm_blame(self, overlay: Overlay, findings: Sequence[Finding]) -> bool:
        """Whether the checks still pass, on every worker, without the blamed fixes.

        If they pass only on some workers, the others are dropped and the search must be repeated.
        """
        failing = [check for check in self._checks(findings) if self._runner.failed_last(check)]
        if not failing:
            return True
        control = Candidate(overlay, findings, "again without the failing fixes", None)
        failures: dict[Worker, Failure] = {}
        for _ in range(_CONTROL_TRIES):
            answers = self._pool.run_on_all(functools.partial(self._run, failing, control))
            if not any(answers.values()):
                return self._trust_confirmations(failing)
            failures |= {site: failure for site, failure in answers.items() if failure}
        first = next(iter(failures.values()))
        if len(answers) == 1:
            raise UnverifiableError(
                f"{first.reason} on a tree that passed earlier, so no fix is blamed",
                "something outside the tree broke during the run; fix it and run again",
                detail=first.output,
            )
        healthy = [site for site in answers if site not in failures] or [*answers][:1]
        self._restrict_to(
            healthy, f"on {next(iter(failures)).name}, {first.reason} on a tree that passed"
        )
        return False

    def fails_when_corrupted(self, overlay: Overlay, findings: Iterable[Finding]) -> bool:
        """The control run: whether the checks fail when the changed files hold garbage."""
        checks = [*self._tests, *self._own_checks(findings)] or self._lints
        corrupted = dict.fromkeys(_code_under_test(overlay), _GARBAGE)
        for attempt in (0, 1):
            candidate = Candidate(
                {**overlay, **corrupted}, (), "control run on corrupted files (must fail)", attempt
            )
            answers = self._pool.run_on_all(functools.partial(self._run, checks, candidate))
            failures = [failure for failure in answers.values() if failure]
            if len(failures) < len(answers):
                return False
            # A failure that names a corrupted file is not flaky. Any other is confirmed.
            if len(failures) > 1 or failures[0].mentions.keys() & corrupted.keys():
                break
        self._trust(checks)
        return True

    def _check_base(self, task: WorkerTask) -> None:
        unproven = [*self._tests, *self._lints]
        for attempt in (0, 1):  # One failure may be a flake.
            task.has_started = False
            try:
                unproven = [c for c in unproven if not self._calibrate(task, c, attempt)]
            finally:
                self._count(task, "the base")

    def _calibrate(self, task: WorkerTask, check: Check, attempt: int) -> bool:
        """Run a check on the base. The first worker to pass sets the baseline for the others."""
        result = self._runner.run(task, check, {}, attempt)
        with self._lock:
            if is_first := check in self._uncalibrated:
                check.base = result
            reason = check.failure_reason(result)
            if is_first and not reason:
                self._uncalibrated.remove(check)
            if not self._pool.is_remote:  # A worker's clock may differ from this machine's.
                self.cached_since = min(self.cached_since, result.ended_at)
        if reason and (attempt or result.outcome != "failed"):
            raise _base_error(check, result, reason)
        return reason is None

    def _checks(self, findings: Iterable[Finding]) -> list[Check]:
        return [*self._tests, *self._own_checks(findings), *self._lints]

    def _own_checks(self, findings: Iterable[Finding]) -> list[Check]:
        commands = dict.fromkeys(finding.verify_command for finding in findings)
        shared = {check.command for check in self._tests if type(check) is Check}
        return [Check(command) for command in commands if command and command not in shared]

    def _job(self, candidate: Candidate) -> Job[Failure | None]:
        checks = self._checks(candidate.findings)
        key = (
            frozenset(candidate.overlay.items()),
            tuple(c.command for c in checks),
            candidate.attempt,
        )
        return Job(key, functools.partial(self._run, checks, candidate))

    def _run(
        self, checks: Sequence[Check], candidate: Candidate, task: WorkerTask
    ) -> Failure | None:
        failure = None
        for check in checks:
            result = self._runner.run(task, check, candidate.overlay, candidate.attempt)
            if reason := check.failure_reason(result):
                # A new warning is named in the reason, and lost among old ones in the output.
                named = mentions(reason, candidate.overlay) or result.mentions
                failure = Failure(f"`{check.command}` {reason}", result.output, mentions=named)
                break
        if failure and candidate.attempt:
            self._confirmers.add(task.worker)
        self._count(task, f"{candidate.label}: {'failed' if failure else 'passed'}")
        return failure

    def _trust_confirmations(self, failing: Iterable[Check]) -> bool:
        """Cache the confirmed failures, unless a worker that confirmed one has been lost since."""
        confirmers, self._confirmers = self._confirmers, set()
        if not confirmers.issubset(self._pool.workers):
            self._runner.forget_failures()
            return False
        self._trust(failing)
        return True

    def _restrict_to(self, healthy: list[Worker], why: str) -> None:
        names = join_first([site.name for site in healthy], 3)
        self._pool.warn(f"{why}, so only {names} went on; do the tests share a port or a database?")
        self._pool.workers, self._confirmers = healthy, set()
        self._runner.forget_failures()

    def _trust(self, checks: Iterable[Check]) -> None:
        for check in checks:
            self._runner.trust(check)

    def _count(self, task: WorkerTask, what: str) -> None:
        if task.has_started:
            with self._lock:
                self.runs += 1
                self._progress(f"run {self.runs}, {what}")


def _code_under_test(changed: Overlay) -> list[str]:
    """The files to corrupt. A corrupted test would fail even if it never loads the code."""
    tests = set(filter(is_test, changed))
    languages = {PurePosixPath(path).suffix for path in tests}
    code = [path for path in changed if path not in tests]
    return code if any(PurePosixPath(path).suffix in languages for path in code) else list(changed)


def _base_error(check: Check, result: Result, reason: str) -> UnverifiableError:
    advice = "fix the tests, or accept those that fail now with --allow-failing"
    if isinstance(check, NoNewFailures):
        advice = "--allow-failing needs a whole run of the tests, with JUnit XML and some passes"
    if isinstance(check, NoNewWarnings):
        advice = "the linter itself seems to be broken"
    hint = {
        "not_started": "check the spelling and PATH, or install it with --setup CMD",
        "no_tests": "it runs at the root of a fresh checkout: are the tests there, and committed?",
        "timed_out": "allow more time with --timeout SECONDS, or turn its watch mode off",
        "failed": f"{advice}; or it may need an uncommitted file, --setup or --copy",
    }.get(result.outcome, "make the command quieter")
    when = " before any fix" if result.outcome == "failed" else ""
    return UnverifiableError(f"`{check.command}` {reason}{when}", hint, detail=result.output)


_MAX_TREES = 64


def open_verifier(
    stack: ExitStack,
    workspace: Workspace,
    how: VerifyOptions,
    observe: Observer,
    progress: Callable[[str], None],
    warn: Callable[[str], None],
) -> Verifier:
    trees, cluster = [], None
    if how.cluster:
        cluster = stack.enter_context(open_cluster(how.cluster, workspace, how.jobs, progress))
        if how.copy:
            warn("copied files stay on this machine: the workers have only what --setup makes")
    else:
        # One after another: git cannot add two work trees at once, and set-ups may share a cache.
        for number in range(2, min(how.jobs or 1, _MAX_TREES) + 1):
            progress(f"preparing work tree {number}")
            base, commands = workspace.worktree.base, workspace.commands
            trees += [
                stack.enter_context(
                    open_workspace(workspace.repo, base, how.workspace_setup, commands)
                )
            ]
    verifier = Verifier(
        workspace, how, observe, progress, more_trees=trees, cluster=cluster, warn=warn
    )
    return stack.enter_context(closing(verifier))
