"""A test command as a check: no test may fail, and each that passed on the base must still run."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from wfm.checks.recorded_run import Place, run_tests
from wfm.checks.recording import RecordedTest, Recording, Request, Status
from wfm.checks.result import Result
from wfm.checks.run import Check, CheckRun, says_stopped_early
from wfm.checks.test_edits import is_same_test
from wfm.checks.time_limit import TimeLimit
from wfm.checks.workspace import Workspace
from wfm.git.worktree import Overlay

_CUT_SHORT = "cut short"
_LATER_NUMBER = re.compile(r"(?<=\W)\w*\d\w*")

IsRenamed = Callable[[str, RecordedTest], bool]
"""Whether the base's test of this name differs from a new test in nothing else."""


def _never(name: str, test: RecordedTest) -> bool:
    return False


@dataclass(eq=False)
class Suite(Check):
    """The base's tests may at first be only listed. Those that come to matter are then run."""

    may_skip_linters: bool = False
    """Whether to go on without the command's linters, if only they fail on the base."""
    on_base: dict[str, Status] = field(default_factory=dict, init=False)
    can_select: bool = field(default=False, init=False)
    """Whether its tests can be run by name."""
    _absent: frozenset[str] = field(default=frozenset(), init=False)
    kind = "tests"
    may_fail: ClassVar[bool] = False
    """Whether tests that fail on the base are accepted."""
    needs_base: ClassVar[bool] = True
    """Whether the command must work on the base."""

    def execute(
        self, workspace: Workspace, request: Request, limit: TimeLimit
    ) -> tuple[CheckRun, Counter[str]]:
        place = Place(workspace.run, workspace.path, workspace.env, workspace.redact.relative)
        run = run_tests(place, self.command, request, limit, may_fail=self.may_fail)
        return run, Counter([_CUT_SHORT] * run.is_cut_short)

    @property
    def failing_on_base(self) -> list[str]:
        return sorted(name for name, status in self.on_base.items() if status == "failed")

    def set_base(self, result: Result) -> None:
        super().set_base(result)
        self.on_base = {test.name: test.status for test in result.recording.tests}

    def settle(self, asked: Iterable[str], recording: Recording) -> None:
        """Take in a run of some tests on the base. What a complete run has shown stands."""
        ran = {test.name: test.status for test in recording.tests if test.status != "listed"}
        self._absent |= set(self.unsettled(asked)) - ran.keys()
        self.on_base = self.on_base | {name: ran[name] for name in self.unsettled(ran)}

    def unsettled(self, names: Iterable[str]) -> tuple[str, ...]:
        """Those of the tests that have not been run on the base yet."""
        return tuple(name for name in names if self.on_base.get(name) == "listed")

    def failing(self, result: Result, only: Collection[str] | None = None) -> list[RecordedTest]:
        """The tests that fail, and are not known to fail on the base."""
        failed = [
            test
            for test in result.recording.having("failed").values()
            if self.on_base.get(test.name) != "failed"
            if not only or test.name in only or test.cause == "load error"
        ]
        if not failed or only is not None:
            return failed
        gone = set(self.failing_on_base).difference(test.name for test in result.recording.tests)
        moved = Counter(map(_function, gone))
        return [
            t for t in failed if t.name in self.on_base or not _take_one(moved, _function(t.name))
        ]

    def missing(
        self, result: Result, only: Collection[str] | None = None, is_renamed: IsRenamed = _never
    ) -> list[str]:
        """The tests that the base has, and that neither passed nor failed.

        A test may move to another file or class, and its cases may get other labels.
        """
        now = {t.name for t in result.recording.tests if t.status in ("passed", "failed")}
        wanted = self.on_base if only is None else only
        gone = [n for n in wanted if n not in now and self.on_base.get(n) in ("passed", "listed")]
        if not gone:
            return []
        new = [test for test in result.recording.tests if test.name not in self.on_base]
        new = [test for test in new if test.status in ("passed", "listed")]
        free = Counter(_function(test.name) for test in new)
        gone = [name for name in gone if not _take_one(free, _function(name))]
        in_file = defaultdict(list)
        for test in (test for test in new if _take_one(free, _function(test.name))):
            in_file[test.name.partition("::")[0]].append(test)

        def take_renamed(name: str) -> bool:
            others = in_file[name.partition("::")[0]]
            if found := next((test for test in others if is_renamed(name, test)), None):
                others.remove(found)
            return found is not None

        return [name for name in gone if not take_renamed(name)]

    def failure_reason(
        self, result: Result, only: Collection[str] | None = None, is_renamed: IsRenamed = _never
    ) -> str | None:
        """With `only`, the verdict is on those tests alone."""
        if result.outcome not in ("passed", "failed"):
            return result.describe()
        is_excused = self.excuses(result) or bool(only and result.recording.is_partial)
        if failing := self.failing(result, only):
            is_new = self.excuses(result) or result.outcome == "passed"
            return (
                f"newly fails {_first_of([t.name for t in failing])}"
                if is_new
                else result.describe()
            )
        if result.outcome == "failed" and not is_excused:
            return result.describe()
        if self.can_select and only is None and not result.recording.having("passed"):
            return "collected no tests"
        missing = self.missing(result, only, is_renamed)
        return f"no longer runs {_first_of(missing)}" if missing else None

    def excuses(self, result: Result) -> bool:
        """Whether tests that are allowed to fail explain the exit code."""
        return False


class NoNewFailures(Suite):
    """A test command that may fail, as long as it fails no test that passed on the base."""

    kind = "no new failures"
    may_fail = True

    def failure_reason(
        self, result: Result, only: Collection[str] | None = None, is_renamed: IsRenamed = _never
    ) -> str | None:
        base = self.base
        if base and base.outcome == "failed":
            if not base.recording.having("failed"):
                return f"{base.describe()}, and no JUnit XML report names a failing test"
            if _CUT_SHORT in base.tally:
                return (
                    "never gets past its last `&&` (give each step its own --verify), as tests fail"
                )
            if says_stopped_early(base.output):
                return "stops at its first failures"
            if not base.recording.having("passed"):
                return "passes no test at all"
        return super().failure_reason(result, only, is_renamed)

    def excuses(self, result: Result) -> bool:
        is_as_before = self.base is not None and result.exit_code == self.base.exit_code
        return is_as_before and bool(result.recording.having("failed"))


class ChangeSuite(Suite):
    """The tests of a change that may add, remove or repair any of them, so the base may be red.

    Only a test that fails now, and does not fail on the base, fails it.
    """

    kind = "tests of a change"
    may_fail = True
    needs_base = False

    def unsettled(self, names: Iterable[str]) -> tuple[str, ...]:
        """A runner that cannot list all of its tests may have any name on the base."""
        unknown = "listed" if self.base and self.base.recording.has_unlisted else None
        new = (name for name in names if name not in self._absent)
        return tuple(name for name in new if self.on_base.get(name, unknown) == "listed")

    def missing(
        self, result: Result, only: Collection[str] | None = None, is_renamed: IsRenamed = _never
    ) -> list[str]:
        return []

    def no_longer_run(self, result: Result) -> list[str]:
        return super().missing(result)

    def was_cut_short(self, result: Result) -> bool:
        """Whether accepted failures kept the command from its last step."""
        return _CUT_SHORT in result.tally

    def excuses(self, result: Result) -> bool:
        return bool(result.recording.having("failed")) and not self.failing(result)


def renamed_in(overlay: Overlay, read_base: Callable[[str], bytes | None]) -> IsRenamed:
    def is_renamed(old_name: str, test: RecordedTest) -> bool:
        if not ((new := overlay.get(test.path)) and (old := read_base(test.path))):
            return False
        was, now = (name.partition("::")[2].partition("[")[0] for name in (old_name, test.name))
        return is_same_test(test.path, old, new, was, now)

    return is_renamed


def _function(name: str) -> str:
    """A test's own name, without its file, its class, its parameters and a title's numbers."""
    own = name.partition("[")[0].rpartition("::")[2]
    return _LATER_NUMBER.sub("", own)


def _take_one(counts: Counter[str], key: str) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _first_of(names: Sequence[str]) -> str:
    return min(names) + (f" and {len(names) - 1} more" if len(names) > 1 else "")
