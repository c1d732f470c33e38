"""`--no-worse`: a linter that passes as long as it has no new warning."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.run import Check, CheckRun, run_check
from wfm.checks.time_limit import TimeLimit
from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings import sources
from wfm.text import without_colour

_PLACED = re.compile(r"(?P<path>[^\s:(]+)[:(]\d+(?:[:,]\d+)?\)?[: ] ?(?P<text>.+)")
_ARROW = re.compile(r"\s*--> (?P<path>.+?):\d+:\d+")
_UNDER_HEADING = re.compile(r"\s+\d+:\d+\s+(?P<text>(?:error|warning)\s.+)")
_RULE = re.compile(r"^(?:error |warning )?([A-Z]{1,4}\d{3,5})\b|  \[([\w-]+)\]$")
_CRASH = re.compile(
    r"No module named|Missing script|No such file|not found|Traceback|(?i:^usage:)", re.M
)
_COMPLAINT = re.compile(r"(?i:warn)|\w\.[a-z]{1,4}\b")
_SUMMARY = re.compile(r"(found )?\d+ (error|warning|problem|issue|file)s?\b", re.IGNORECASE)


class NoNewWarnings(Check):
    kind = "no new warnings"

    def execute(
        self, workspace: Workspace, request: Request, limit: TimeLimit
    ) -> tuple[CheckRun, Counter[str]]:
        """Nothing is recorded: what a linter executes is not tested by that."""
        shell = functools.partial(workspace.run, is_hung=limit.start())
        run = run_check(shell, self.command)
        done, relative = run.done, workspace.redact.relative
        found = _in_report(done.stdout) or list(_in_text(without_colour(done.output)))
        if not found and done.exit_code in (0, 1) and not _CRASH.search(done.output):
            # The format is unknown: count every line of a failure, or else those naming a file.
            lines = [line for line in done.output.splitlines() if not _SUMMARY.match(line)]
            found = [_without_numbers(t) for t in lines if done.exit_code or _COMPLAINT.search(t)]
        return run, Counter(relative(warning) for warning in found if warning)

    def failure_reason(self, result: Result) -> str | None:
        base = self.base
        if base is None or result.outcome not in ("passed", "failed"):
            return super().failure_reason(result)
        if new := Counter(result.tally) - Counter(base.tally):
            return f"has a new warning: {next(iter(new))[:200]}"
        explained = result.exit_code == base.exit_code and result.tally
        return (
            f"{result.describe()} and names no warning"
            if result.exit_code and not explained
            else None
        )


def _in_report(output: bytes) -> list[str]:
    try:
        report = sources.read(sources.Source("lint", output))
    except InputError:
        return []
    return [f"{finding.file_path}: {finding.category}" for finding in report.findings]


def _in_text(output: str) -> Iterator[str]:
    """Warnings by file and rule, with no line numbers, since fixes move lines."""
    heading = previous = ""
    for line in output.splitlines():
        if match := _ARROW.match(line):
            yield f"{match['path']}: {_rule(previous)}"
        elif match := _PLACED.match(line):
            yield f"{match['path']}: {_rule(match['text'])}"
        elif match := _UNDER_HEADING.match(line):
            yield f"{heading}: {match['text'].split()[-1]}"
        elif line[:1].strip():
            heading = line
        previous = line


def _rule(message: str) -> str:
    match = _RULE.search(message)
    return match[1] or match[2] if match else _without_numbers(message)


def _without_numbers(text: str) -> str:
    return " ".join(re.sub(r"\b\d+", "N", text).split())
