"""Output and interactive prompts for `wfm implement` and `wfm revert`."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import click

from wfm.cli.output import (
    Progress,
    how_to_merge,
    print_patch,
    print_problem,
    quoted_output,
    safe,
    say,
    styled,
    warn,
)
from wfm.findings import summary
from wfm.findings.agent_fixes.fixer import MAX_ATTEMPTS
from wfm.findings.model import Finding, Severity
from wfm.findings.plan import Choice, Plan, Remedy
from wfm.findings.report import CommitReport, FindingReport, Outcome, Report
from wfm.findings.revert import RevertReport
from wfm.findings.tracker import ErrorType, Status
from wfm.text import count, format_location, join_first, one_line

_MAX_REVERTED = 20
_CARGO_FOOTER = re.compile(
    r"error: (could not compile|test failed)|warning: build failed|.*rustc --explain|Some errors"
)
_MAX_ROWS = 20
"""Longer lists are truncated. `--json` and the run's status.md have them in full."""
_FEW = 8
"""A longer section of the summary is condensed, so that a usual run fits a screen."""


_Answer = TypeVar("_Answer")


class TerminalReviewer:
    """A `Reviewer` that asks at the terminal, on stderr so that stdout holds only the result."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def choose(self, plan: Plan, findings: Sequence[Finding], left_out: int) -> Choice:
        self._print("\n".join(_plan_lines(plan, findings, left_out)))
        return _ask(
            "[p]roceed, review [e]ach, review [m]edium confidence only, or [s]kip?",
            {
                "p": Choice.PROCEED,
                "e": Choice.REVIEW_EACH,
                "m": Choice.REVIEW_MEDIUM,
                "s": Choice.SKIP,
            },
        )

    def approves(self, finding: Finding, patch: str) -> bool:
        self._print(_heading(finding))
        print_patch(patch, err=True)
        return _ask("Try this fix? [y]es or [n]o:", {"y": True, "n": False})

    def remedy(self, finding: Finding, reason: str, output: str) -> Remedy:
        self._print(f"{styled('A CRITICAL fix failed:', 'red', bold=True)} {_heading(finding)}")
        say(f"{safe(reason)}\n{quoted_output(output, lines=20)}", err=True)
        return _ask(
            "[s]kip it, [r]etry it, or fix it [m]anually?",
            {"s": Remedy.SKIP, "r": Remedy.RETRY, "m": Remedy.EDIT},
        )

    def edit(self, files: Sequence[Path]) -> None:
        self._print("The failed fix is applied in a scratch work tree. Correct it there:")
        say("\n".join(f"  {safe(str(file))}" for file in files), err=True)
        _ask("Press Enter when it is saved.", {"": None})

    def _print(self, text: str) -> None:
        self._progress.pause()
        say(f"\n{text}", err=True)


def print_report(report: Report) -> None:
    if report.patch is not None:
        print_patch(report.patch)
    for line in _report_lines(report):
        say(line, err=report.outcome is Outcome.DRY_RUN)
    warn(*_truncate(report.warnings))
    if report.error:
        print_problem(report.error)


def print_revert(report: RevertReport) -> None:
    warn(*report.warnings)
    along = safe(join_first(report.taken_along, _MAX_REVERTED))
    if report.outcome is Outcome.DRY_RUN:
        print_patch(report.patch)
        if along:
            say(f"This takes along later fixes that depend on it: {along}.", err=True)
    elif report.outcome is Outcome.DECLINED:
        say("Nothing was changed.")
    elif report.branch:
        evidence = f" ({report.evidence})" if report.evidence else ""
        named = [id for id in report.findings if id not in report.taken_along]
        say(f"Reverted {safe(join_first(named, _MAX_REVERTED))}.")
        if along:
            say(f"Took along later fixes that depended on it: {along}.")
        say(f"{_verdict(report)}{evidence}")
        say("\n".join([*_commit_lines(report.commits), *_next_step(report)]))
    if report.error:
        print_problem(report.error)


def confirm_revert(patch: str, commands: Sequence[str]) -> bool:
    print_patch(patch, err=True)
    for command in commands:
        say(f"will run: {safe(command)}", err=True)
    return _ask("Revert this? [y]es or [n]o:", {"y": True, "n": False})


def _planned_fixes_lines(
    plan: Plan, findings: Sequence[Finding | FindingReport], left_out: int
) -> Iterator[str]:
    severities = Counter(finding.severity for finding in findings)
    tally = ", ".join(f"{severities[level]:,} {level}" for level in Severity if severities[level])
    files = count(len({finding.file_path for finding in findings}), "file")
    yield styled(f"Plan: try {count(len(findings), 'fix')} in {files} ({tally})", bold=True)
    rows = [
        (f.id, f.severity, f.confidence, format_location(f), one_line(f.title, 60))
        for f in findings
    ]
    yield from _table(
        [("finding", "severity", "confidence", "location", ""), *rows], 2 * _MAX_ROWS + 1
    )
    if len(rows) > 2 * _MAX_ROWS:
        yield f"  By --category: {_by_category(findings, _MAX_ROWS)}"
    if left_out:
        yield f"  Not tried: {left_out:,} manual, stale or skipped."
    if plan.agent:
        yield safe(
            f"  The agent {plan.agent} writes {len(plan.for_agent):,} of these, and retries any "
            f"fix that fails, up to {MAX_ATTEMPTS} attempts in all."
        )


def _plan_lines(
    plan: Plan, findings: Sequence[Finding | FindingReport], left_out: int
) -> Iterator[str]:
    if findings:
        yield from _planned_fixes_lines(plan, findings, left_out)
    else:
        yield styled("Plan: run these linters and fixers, and try each of their fixes", bold=True)
    yield styled(f"\nCommands, in a scratch work tree of {plan.base[:12]}:", bold=True)
    # Never truncated, because accepting the plan accepts these commands.
    for planned in plan.commands:
        yield safe(f"  {planned.purpose}: {planned.command}".replace("\n", "\n      "))
    if plan.test_source:
        yield safe(f"The test command is from {plan.test_source}.")
    if not plan.commands:
        yield "  none"
    yield f"\nWhat passes goes on the new branch {styled(plan.branch, bold=True)}."


def _report_lines(report: Report) -> Iterator[str]:
    if report.outcome is Outcome.NO_FINDINGS:
        yield "No findings."
    elif report.outcome is Outcome.DECLINED:
        yield "Nothing was changed."
    elif report.outcome is Outcome.WAITING and report.plan:
        by_id = {finding.id: finding for finding in report.findings}
        planned = [by_id.pop(id) for id in report.plan.findings]
        yield from _rolled_back_lines(list(by_id.values()))
        yield from _untried_lines(list(by_id.values()))
        yield from _plan_lines(report.plan, planned, len(by_id))
        yield "Nothing has changed. Pass --yes to accept this plan."
    elif report.outcome is not Outcome.UNVERIFIABLE:
        yield from _counts_lines(report)
        yield from _rolled_back_lines(report.findings)
        yield from _held_back_lines(report)
        yield from _review_lines(report)
        yield from _untried_lines(report.findings)
        yield from _commit_lines(report.commits)
        yield from _closing_lines(report)


def _counts_lines(report: Report) -> Iterator[str]:
    if report.branch:
        yield f"{_verdict(report)}, {summary.fixes_by_evidence(report.having(Status.RESOLVED))}"
    if report.untested_branch:
        name, held = styled(safe(report.untested_branch), bold=True), styled("held back", "yellow")
        yield f"Branch {name}: {held}, {summary.fixes_by_evidence(report.held_back)}"
    label = "Findings" if report.patch is None else "Dry run, so nothing is verified"
    yield f"{label}: {summary.findings_by_status(report.findings)}"
    if report.verify_runs or report.verified:
        yield f"Checks: {summary.cost(report)}"
    if report.usage:
        yield f"Agent: {report.usage.describe()}"
    yield ""


def _verdict(report: Report | RevertReport) -> str:
    verdict = styled("NOT VERIFIED", "red" if report.error else "yellow", bold=True)
    if report.verified:
        verdict = styled("verified", "green", bold=True)
    return f"Branch {styled(safe(report.branch or ''), bold=True)}: {verdict}"


def _rolled_back_lines(findings: Sequence[FindingReport]) -> Iterator[str]:
    failed = [finding for finding in findings if finding.status is Status.FAILED]
    yield from _failures("CRITICAL, and not fixed", [f for f in failed if f.is_critical_failure])
    yield from _failures("Rolled back", [f for f in failed if not f.is_critical_failure])


def _held_back_lines(report: Report) -> Iterator[str]:
    if not report.untested_branch:
        return
    yield styled(f"Held back ({len(report.held_back):,})", "yellow", bold=True)
    yield from _rows(report.held_back)
    span = shlex.quote(f"{report.branch or ''}...{report.untested_branch}")
    yield safe(f"  Read `git diff {span}` before you merge these, or add tests and run again.\n")


def _review_lines(report: Report) -> Iterator[str]:
    for review, findings in summary.to_review(report):
        yield f"{styled(f'To review ({len(findings):,})', bold=True)}: {review.explanation}"
        yield from _rows(findings)
        yield ""


def _rows(findings: Sequence[FindingReport]) -> Iterator[str]:
    rows = [(row.name, row.place, one_line(row.text, 80)) for row in summary.rows(findings, _FEW)]
    return _table(rows, _FEW + 2)


def _untried_lines(findings: Sequence[FindingReport]) -> Iterator[str]:
    def having(status: Status) -> list[FindingReport]:
        return [f for f in findings if f.status is status and not f.held_back]

    yield from _section("Stale", having(Status.STALE), with_reason=True)
    yield from _section("Manual, with no mechanical fix", having(Status.MANUAL))
    overlapped = [f for f in having(Status.SKIPPED) if f.error_type is ErrorType.CONFLICT]
    yield from _section(
        "Overlapped; once this is merged, scan again for these", overlapped, with_reason=True
    )
    others = [f for f in having(Status.SKIPPED) if f.error_type is None]
    yield from _section("Skipped", others, with_reason=True)


def _failures(title: str, findings: Sequence[FindingReport]) -> Iterator[str]:
    if not findings:
        return
    yield styled(f"{title} ({len(findings):,})", "red", bold=True)
    for finding in findings:
        what = f"{format_location(finding)}  {one_line(finding.title, 100)}"
        yield f"  {styled(finding.id, bold=True)}  {safe(what)}"
        yield f"    {safe(summary.why_rolled_back(finding))}"
        if len(findings) > _MAX_ROWS:
            continue
        if finding.test_error:
            yield quoted_output(one_line(finding.test_error, 160), lines=1, indent="    ")
        elif finding.output and not finding.failing_tests:
            yield quoted_output(_failure_lines(finding.output), lines=3, indent="    ")
    yield ""


def _failure_lines(output: str) -> str:
    """Select the lines about failures, since some runners end with an uninformative footer."""
    lines = re.findall(r"(?im)^.*(?:fail|error|panicked|assert|\u25cf).*$", output)
    return "\n".join([line for line in lines if not _CARGO_FOOTER.match(line)] or lines) or output


def _section(
    title: str, findings: Sequence[FindingReport], *, with_reason: bool = False
) -> Iterator[str]:
    if not findings:
        return
    yield styled(f"{title} ({len(findings):,})", bold=True)
    texts = [f.reason or "" if with_reason else one_line(f.title, 80) for f in findings]
    reasons = Counter(texts).most_common()
    if len(findings) <= _FEW:
        pairs = zip(findings, texts, strict=True)
        yield from _table([(f.id, format_location(f), text) for f, text in pairs], _FEW)
    elif with_reason:
        yield from _table([(f"{number:,}", reason) for reason, number in reasons], _FEW)
    else:
        yield f"  {_by_category(findings, _FEW)}"
    yield ""


def _by_category(findings: Sequence[Finding | FindingReport], limit: int) -> str:
    rules = Counter(finding.category for finding in findings).most_common()
    return safe(join_first([f"{rule} ({number:,})" for rule, number in rules], limit))


def _closing_lines(report: Report) -> Iterator[str]:
    has_agent = report.plan and report.plan.agent
    if report.having(Status.MANUAL) and not (report.error or has_agent):
        yield "With --agent AGENT, an agent writes the fixes for the manual ones."
    if report.record:
        yield f"Report: {safe(report.record)}/status.md"
    if report.reviewed and report.reviewed.reply:
        yield safe(f"Replied on {report.reviewed.url}")
    if report.pull_request:
        yield styled(safe(report.pull_request.describe()), bold=True)
    elif report.reviewed and report.branch and not report.error:
        yield safe(
            f"Nothing was pushed. To take the fixes, check out the pull request's branch, "
            f"{report.reviewed.branch}, and run `git merge {shlex.quote(report.branch)}`."
        )
    else:
        yield from _next_step(report)


def _next_step(report: Report | RevertReport) -> list[str]:
    return [how_to_merge(report.branch)] if report.branch and not report.error else []


def _commit_lines(commits: Sequence[CommitReport]) -> Iterator[str]:
    if len(commits) > _FEW:
        yield f"Commits: {len(commits):,}"
    elif commits:
        yield styled(f"Commits ({len(commits):,})", bold=True)
        yield from _table([_commit_row(commit) for commit in commits], _FEW)
        yield ""


def _commit_row(commit: CommitReport) -> tuple[str, ...]:
    return commit.id[:8], str(len(commit.findings) or ""), commit.subject


def _table(rows: Sequence[Sequence[str]], limit: int) -> Iterator[str]:
    shown = [[safe(cell).replace("\n", " ") for cell in row] for row in rows[:limit]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        yield ("  " + "  ".join(map(str.ljust, row, widths))).rstrip()
    if len(rows) > limit:
        yield styled(f"  and {len(rows) - limit:,} more; --json lists them all", dim=True)


def _truncate(lines: Sequence[str]) -> Iterable[str]:
    more = (
        [f"and {len(lines) - _MAX_ROWS:,} more; --json lists them"]
        if len(lines) > _MAX_ROWS
        else []
    )
    return [*lines[:_MAX_ROWS], *more]


def _heading(finding: Finding) -> str:
    levels = f"{finding.severity} severity, {finding.confidence} confidence"
    details = f"{format_location(finding)} ({levels}): {finding.title}"
    return f"{styled(finding.id, bold=True)} {safe(details)}"


def _ask(question: str, answers: Mapping[str, _Answer]) -> _Answer:
    # Not click.prompt, which writes part of its prompt to stdout, where --json allows nothing.
    while True:
        click.echo(f"{question} ", err=True, nl=False)
        if not (line := sys.stdin.readline()):
            raise click.Abort
        if (letter := line.strip()[:1].lower()) in answers:
            return answers[letter]
