"""A command, and how to judge its result."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from wfm.checks import fingerprint
from wfm.checks.output import read_cases
from wfm.checks.result import Result
from wfm.checks.workspace import Workspace
from wfm.files import temporary_directory
from wfm.process import Completed


@dataclass
class Check:
    """A command that must succeed. Subclasses instead compare it with its result on the base."""

    command: str
    base: Result | None = field(default=None, init=False)
    """Its result before any change, once that is known."""
    kind: ClassVar[str] = "passes"

    def execute(self, workspace: Workspace) -> tuple[Completed, Counter[str]]:
        return workspace.run(self.command), Counter()

    def failure_reason(self, result: Result) -> str | None:
        """Why `result` is no pass, as words that follow the command."""
        return None if result.outcome == "passed" else result.describe()


# MERGED checks.junit: A test command that may fail, as long as it fails no test that it did not
# fail before.


_PASSED, _FAILED, _CUT_SHORT = "+", "-", "&"
_SHELL_TOKEN = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\[\[.*?\]\]|\$\(.*?\)|&&""", re.DOTALL)


class NoNewFailures(Check):
    kind = "no new failures"

    def execute(self, workspace: Workspace) -> tuple[Completed, Counter[str]]:
        """Reads whichever XML reports the command writes. pytest is asked for one."""
        with temporary_directory() as directory:
            offered = directory / "junit.xml"
            options = f"--junitxml={shlex.quote(str(offered))} --continue-on-collection-errors"
            options += " --maxfail=0"
            theirs = workspace.env.get("PYTEST_ADDOPTS", "")
            before = self._reports(workspace, offered)
            command = _noting_its_last_step(self.command, reached := directory / "reached")
            done = workspace.run(command, {"PYTEST_ADDOPTS": f"{theirs} {options}"})
            written = self._reports(workspace, offered).items() - before.items()
            tests = (test for report, _ in written for test in _tests(report))
            cut = [_CUT_SHORT] if command != self.command and not reached.exists() else []
            return done, Counter([*map(workspace.redact.relative, tests), *cut])

    def failure_reason(self, result: Result) -> str | None:
        base = self.base
        if base is None or base.outcome != "failed" or result.outcome not in ("passed", "failed"):
            return super().failure_reason(result)
        if not _named(base.tally, _FAILED):
            return f"{result.describe()}, and no JUnit XML report names a failing test"
        if _CUT_SHORT in base.tally:
            return "never gets past its last `&&` (give each step its own --verify), as tests fail"
        if "stopping after" in base.output:
            return "stops at its first failures"
        if not _named(base.tally, _PASSED):
            return "passes no test at all"
        if broken := _named(result.tally, _FAILED) - _named(base.tally, _FAILED):
            return f"newly fails {_some(broken)}"
        if missing := _named(base.tally, _PASSED) - _named(result.tally, _PASSED):
            return f"no longer runs {_some(missing)}"
        explained = result.exit_code == base.exit_code and _named(result.tally, _FAILED)
        return None if explained else super().failure_reason(result)

    @property
    def accepted_failures(self) -> list[str]:
        return sorted(_named(self.base.tally, _FAILED)) if self.base else []

    def _reports(self, workspace: Workspace, offered: Path) -> dict[Path, int]:
        named = (word.rpartition("=")[2] for word in fingerprint.words(self.command))
        files = [offered, *workspace.worktree.untracked(".xml")]
        files += [workspace.path / name for name in named if name.endswith(".xml")]
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


def _noting_its_last_step(command: str, marker: Path) -> str:
    """Accepted failures end a chain of `&&`, and the steps after them would go unchecked."""
    if not (ends := [found.end() for found in _SHELL_TOKEN.finditer(command) if found[0] == "&&"]):
        return command
    return f"{command[: ends[-1]]} : > {shlex.quote(str(marker))} &&{command[ends[-1] :]}"


def _tests(report: Path) -> Iterator[str]:
    return ((_PASSED if case.passed else _FAILED) + case.name for case in read_cases(report))


def _named(tally: dict[str, int], mark: str) -> Counter[str]:
    return Counter({name[1:]: count for name, count in tally.items() if name[0] == mark})


def _some(tests: Counter[str]) -> str:
    more = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
    return min(tests) + more
