"""The project's checks, and the safeguards that make a pass or a failure mean something."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from wfm.checks.cache import ResultCache
from wfm.checks.junit import NoNewFailures
from wfm.checks.mentions import mentions
from wfm.checks.result import Result
from wfm.checks.runner import Check, Observer, Runner
from wfm.checks.workspace import Workspace
from wfm.errors import UnverifiableError
from wfm.findings.model import Finding
from wfm.findings.verifying.verification import Verification
from wfm.findings.verifying.warnings import NoNewWarnings
from wfm.git.worktree import Overlay
from wfm.store import places

# A syntax error in every language that has one.
_WRECKAGE = b")]} wfm wrecked this file to see whether the checks notice {[( \"'`\n"
_CONTROL_TRIES = 3
_TEST_FILE = re.compile(r"(^|/)(tests?/|__tests__/|test_|conftest\.py)|[._](test|spec)\.\w+$")


@dataclass(frozen=True)
class Failure:
    reason: str
    output: str
    is_blameless: bool = False
    """It would have failed without the fix too."""
    mentions: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The changed files that it names, each with its lines."""


class Gate:
    def __init__(
        self,
        workspace: Workspace,
        verification: Verification,
        observe: Observer,
        progress: Callable[[str], None],
    ) -> None:
        results = places.cache_directory(workspace.repo.common_dir) / "results"
        test_check = NoNewFailures if verification.allow_failing else Check
        self.runs = 0
        """How many trees had a command really run on them, counting repeats."""
        self.cached_since = time.time()
        """When the base was checked, which is earlier if the cache answered for it."""
        self._runner = Runner(workspace, ResultCache(results, readable=verification.cache), observe)
        self._tests: list[Check] = [test_check(command) for command in verification.verify]
        self._lints: list[Check] = [NoNewWarnings(command) for command in verification.no_worse]
        self._progress = progress

    @property
    def accepted_failures(self) -> list[str]:
        tolerant = (check for check in self._tests if isinstance(check, NoNewFailures))
        return [test for check in tolerant for test in check.accepted_failures]

    def check_base(self) -> None:
        """Raises `UnverifiableError` unless the checks are fit to judge changes."""
        unproven = [*self._tests, *self._lints]
        for attempt in (0, 1):  # One failure may be a flake.
            before = self._runner.executions
            try:
                unproven = [check for check in unproven if not self._calibrate(check, attempt)]
            finally:
                self._count(before, "the base")

    def check(
        self, overlay: Overlay, findings: Iterable[Finding], label: str, attempt: int | None = 0
    ) -> Failure | None:
        """Judge the base with `overlay`, which holds the fixes of `findings`."""
        checks = [*self._tests, *self._own_checks(findings), *self._lints]
        return self._run(checks, overlay, label, attempt)

    def require_still_passing(self, overlay: Overlay, findings: Iterable[Finding]) -> None:
        """Blame is fair only if the checks still pass without the blamed fixes."""
        checks = (*self._tests, *self._own_checks(findings), *self._lints)
        doubted = [c for c in checks if self._runner.failed_last(c)]
        tries = 0
        while failure := self._run(doubted, overlay, "again without the failing fixes", None):
            if (tries := tries + 1) == _CONTROL_TRIES:
                raise UnverifiableError(
                    f"{failure.reason} on a tree that passed earlier, so no fix is blamed",
                    "something outside the tree broke during the run; mend it and run again",
                    detail=failure.output,
                )

    def sees(self, overlay: Overlay, findings: Iterable[Finding]) -> bool:
        """Whether the checks fail with the changed files wrecked. If not, they prove nothing."""
        checks = [*self._tests, *self._own_checks(findings)] or self._lints
        wrecked = dict.fromkeys(_code_under_test(overlay), _WRECKAGE)
        for attempt in (0, 1):
            label = "the changed files wrecked (must fail)"
            if (failure := self._run(checks, {**overlay, **wrecked}, label, attempt)) is None:
                return False
            # A failure that names a wrecked file is no flake. Any other is confirmed.
            if failure.mentions.keys() & wrecked.keys():
                break
        for check in checks:
            self._runner.trust(check)
        return True

    def _calibrate(self, check: Check, attempt: int) -> bool:
        result = self._runner.run(check, {}, attempt)
        check.calibrate(result)
        self.cached_since = min(self.cached_since, result.ended_at)
        objection = check.objection(result)
        if objection and (attempt or result.outcome != "failed"):
            raise _unfit(check, result, objection)
        return objection is None

    def _own_checks(self, findings: Iterable[Finding]) -> list[Check]:
        commands = dict.fromkeys(finding.verify_command for finding in findings)
        shared = {check.command for check in self._tests if type(check) is Check}
        return [Check(command) for command in commands if command and command not in shared]

    def _run(
        self, checks: Sequence[Check], overlay: Overlay, label: str, attempt: int | None
    ) -> Failure | None:
        before, failure = self._runner.executions, None
        for check in checks:
            result = self._runner.run(check, overlay, attempt)
            if objection := check.objection(result):
                # A new warning is named in the objection, and lost among old ones in the output.
                named = mentions(objection, overlay) or result.mentions
                failure = Failure(f"`{check.command}` {objection}", result.output, mentions=named)
                break
        self._count(before, f"{label}: {'failed' if failure else 'passed'}")
        return failure

    def _count(self, executions_before: int, what: str) -> None:
        if self._runner.executions > executions_before:
            self.runs += 1
            self._progress(f"run {self.runs}, {what}")


def _code_under_test(changed: Overlay) -> list[str]:
    """A wrecked test fails whether or not the tests load the code beside it."""
    tests = {path for path in changed if _TEST_FILE.search(path)}
    languages = {PurePosixPath(path).suffix for path in tests}
    code = [path for path in changed if path not in tests]
    return code if any(PurePosixPath(path).suffix in languages for path in code) else list(changed)


def _unfit(check: Check, result: Result, objection: str) -> UnverifiableError:
    red = "mend the tests, or accept those that fail now with --allow-failing"
    if isinstance(check, NoNewFailures):
        red = "--allow-failing needs a whole run of the tests, with JUnit XML and some passes"
    if isinstance(check, NoNewWarnings):
        red = "the linter itself seems to be broken"
    hint = {
        "not_started": "check the spelling and PATH, or install it with --setup CMD",
        "no_tests": "it runs at the root of a fresh checkout: are the tests there, and committed?",
        "timed_out": "allow more time with --timeout SECONDS, or turn its watch mode off",
        "failed": f"{red}; or it may need an uncommitted file, --setup or --copy",
    }.get(result.outcome, "make the command quieter")
    when = " before any fix" if result.outcome == "failed" else ""
    return UnverifiableError(f"`{check.command}` {objection}{when}", hint, detail=result.output)
