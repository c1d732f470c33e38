"""The state of one run of `implement`, and the report and the record that it produces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from wfm import user_dirs
from wfm.checks.cached_runner import Question
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.result import Result
from wfm.checks.verifier import Verifier
from wfm.checks.workspace import Workspace
from wfm.findings import records
from wfm.findings.agent_fixes.fixer import AgentFixer
from wfm.findings.agent_fixes.session import SELF
from wfm.findings.contents import Contents
from wfm.findings.edits.undo import RecordedEdit
from wfm.findings.filters import FindingFilter
from wfm.findings.fixers.runner import Fixers
from wfm.findings.formatting import FormatCommand
from wfm.findings.grouping import Grouping
from wfm.findings.model import Finding
from wfm.findings.plan import Fix, Plan, PlannedCommand, Reviewer, findings_of
from wfm.findings.pull_request import FixPullRequest
from wfm.findings.pull_review import PullReview
from wfm.findings.redact import RecordRedactor
from wfm.findings.report import FindingReport, Outcome, Problem, Report
from wfm.findings.scan import Scans
from wfm.findings.tracker import ErrorType, FindingTracker, SkipCause, Status
from wfm.findings.untested_branch import UntestedBranch
from wfm.findings.verify import VerifyOptions
from wfm.redaction.redact import Redactor
from wfm.runs.log import RunWriter
from wfm.text import join_first

_UNTRIED = {
    Outcome.WAITING: "the plan has not been accepted",
    Outcome.DECLINED: "the plan was declined",
    Outcome.UNVERIFIABLE: "it could not be verified",
}


@dataclass
class ImplementRun:
    id: str
    base: Contents
    cwd: Path
    scanners: Sequence[str]
    selection: FindingFilter
    verification: VerifyOptions
    grouping: Grouping
    branch: str
    verify_commits: bool
    include_untested: bool = False
    fixers: Sequence[str] = ()
    are_tools_detected: bool = False
    """Whether wfm chose the scanners and fixers. One that fails is then left out."""
    reviewer: Reviewer | None = None
    progress: Callable[[str], None] = lambda message: None
    announce: Callable[[str], None] = lambda message: None
    """Shows a line that must stay in view."""
    agent: str | None = None
    replaces: str = ""
    """The current tip of `branch`, if an earlier run made it and this one rebuilds it."""
    untested_branch: UntestedBranch | None = None
    """Where held-back fixes go, if this run may rebuild an earlier one's branches."""
    pull_request: FixPullRequest | None = None
    review: PullReview | None = None
    formatters: Sequence[FormatCommand] = ()

    for_agent: list[Finding] = field(default_factory=list)
    agent_fixer: AgentFixer | None = None
    tracker: FindingTracker = field(default_factory=FindingTracker)
    warnings: list[str] = field(default_factory=list)
    plan: Plan | None = None
    verifier: Verifier | None = None
    workspace: Workspace | None = None
    fixer_workspace: Workspace | None = None
    """Apart from the checks' own, as a fixer may rewrite ignored files and submodules too."""

    @cached_property
    def writer(self) -> RunWriter:
        return RunWriter(
            user_dirs.runs_directory(self.base.repo.common_dir), records.WORKFLOW, self.id
        )

    @cached_property
    def checkout(self) -> CheckoutWatch:
        return CheckoutWatch(self.base.repo.root)

    @cached_property
    def scans(self) -> Scans:
        return Scans(self.progress)

    @cached_property
    def fixer_runs(self) -> Fixers:
        formatters = (each.template for each in self.formatters)
        return Fixers(self.fixers, formatters, self.progress, self.warn)

    @cached_property
    def record_redactor(self) -> RecordRedactor:
        return RecordRedactor(self.base, self.tracker)

    @property
    def tool_commands(self) -> list[str]:
        return [*self.scanners, *self.fixers]

    @property
    def redact(self) -> Redactor:
        if self.workspace:
            return self.workspace.redact
        return Redactor.for_checkout(self.base.repo.root)

    @property
    def after_agent(self) -> list[Finding]:
        """The findings that can be tried only once the agent has written something."""
        blocked = [e.finding for e in self.tracker if e.is_blocked] if self.for_agent else []
        return [*self.for_agent, *blocked]

    @property
    def own_commands(self) -> dict[str, str]:
        """The `verify_command` of each finding that is still to be tried."""
        findings = [*(entry.finding for entry in self.tracker.having(None)), *self.after_agent]
        own = {f.id: f.verify_command for f in findings if f.verify_command}
        return {} if self.verification.skip else own

    @property
    def planned_formatters(self) -> list[FormatCommand]:
        planned = {each.command for each in self.plan.commands} if self.plan else set()
        return [each for each in self.formatters if each.template in planned]

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def build_plan(self, fixes: Sequence[Fix]) -> Plan:
        waiting = [*findings_of(fixes), *self.for_agent]
        self.plan = Plan(
            base=self.base.base,
            branch=self.branch,
            findings=[finding.id for finding in waiting],
            commands=[PlannedCommand(purpose=p, command=c) for p, c in self._commands(fixes)],
            agent=self.agent,
            for_agent=[finding.id for finding in self.for_agent],
            test_source=self.verification.stated_in,
        )
        return self.plan

    def announce_report_commands(self, fixes: Sequence[Fix]) -> None:
        """Show the commands that came from a report, for a plan that nobody was asked about."""
        for command, id in self._report_commands(fixes).items():
            self.announce(f"{id} brings its own check, which will run: {command}")

    def log_start(self) -> None:
        commands = self.plan.commands if self.plan else []
        self.writer.append(
            "started",
            base=self.base.base,
            findings=len(self.tracker.entries),
            commands=[[planned.purpose, self._logged(planned.command)] for planned in commands],
        )

    def save_checks(self) -> None:
        """Keep the accepted commands, for `wfm revert`."""
        how, suites = self.verification, self.verifier.suites if self.verifier else ()
        accepted = records.AcceptedChecks(
            verify=list(how.verify),
            allow_failing=how.allow_failing,
            setup=list(how.setup),
            copy_files=list(how.copy),
            own=self.own_commands,
            without_linters=tuple(suite.command for suite in suites if suite.skips_linters),
        )
        self.writer.write(records.ACCEPTED, accepted.encode())

    def log_check(self, question: Question, tree: str, result: Result, has_passed: bool) -> None:
        self.writer.append(
            "checked",
            tree=tree,
            command=self._logged(question.check.command),
            passed=has_passed,
            outcome=result.outcome,
            ms=round(1000 * result.seconds),
            **({"control": True} if question.is_control else {}),
        )

    def reset_statuses(self) -> None:
        """Withdraw every pass and failure, once the checks have proved unreliable."""
        for entry in self.tracker:
            judged = entry.error_type in (ErrorType.VERIFICATION_FAILED, ErrorType.CONFLICT)
            judged |= entry.skip_cause in (SkipCause.FOLLOWS, SkipCause.HELD_BACK)
            if judged or entry.status is Status.RESOLVED:
                unjudged = dict.fromkeys(
                    ("status", "reason", "error_type", "skip_cause", "evidence")
                )
                self.tracker.update(entry.id, output="", **unjudged)

    def report(self, outcome: Outcome, error: Problem | None = None, **more: Any) -> Report:
        untried = _UNTRIED.get(outcome, "it was not tried")
        findings = [FindingReport.of(entry, untried) for entry in self.tracker]
        for finding in (finding for finding in findings if finding.failing_tests):
            finding.failing_tests = list(map(self.redact, finding.failing_tests))
            finding.test_error = finding.test_error and self.redact(finding.test_error)
        findings.sort(key=lambda finding: not finding.is_critical_failure)
        # Where nobody was asked about a CRITICAL failure, the exit code reports it.
        unasked = any(
            finding.is_critical_failure
            and not (self.reviewer and self.tracker[finding.id].attempts)
            for finding in findings
        )
        writer = self.agent_fixer and self.agent_fixer.writer
        stopped = writer.stop_reason if writer else None
        if stopped and error and outcome is not Outcome.NOTHING_LANDED:
            self.warn(stopped.message)
        elif stopped:
            error = stopped
        flaky = self.verifier.flaky if self.verifier else {}
        for command, tests in flaky.items():
            which = join_first(sorted(tests), 3) or f"`{command}`"
            self.warn(self.redact(f"flaky: {which} both passed and failed on the same files"))
        suites = self.verifier.suites if self.verifier else ()
        return Report(
            run=self.id,
            tests_run=self.verifier.tests_run if self.verifier else 0,
            suite_size=sum(s != "skipped" for suite in suites for s in suite.on_base.values()),
            flaky_tests=sorted({self.redact(name) for tests in flaky.values() for name in tests}),
            outcome=outcome,
            exit_code=outcome.exit_code or int(unasked or bool(stopped)),
            base=self.base.base,
            verified=outcome is Outcome.VERIFIED,
            verify_runs=self.verifier.runs if self.verifier else 0,
            findings=findings,
            error=error,
            warnings=self.warnings,
            plan=self.plan,
            reviewed=self.review.describe() if self.review else None,
            usage=writer.usage if writer else None,
            **more,
        )

    def record(self, report: Report, edits: dict[str, list[RecordedEdit]] | None = None) -> Report:
        tried = [entry.id for entry in self.tracker if entry.attempts]
        if self.verifier:
            for id in tried:
                self.tracker.update(id, verify_seconds=self.verifier.seconds / len(tried))
        used = {"usage": report.usage.model_dump()} if report.usage else {}
        held = {"untested_branch": report.untested_branch} if report.untested_branch else {}
        self.writer.append(
            "finished", outcome=report.outcome.value, branch=report.branch, **held, **used
        )
        records.write(
            self.writer, report, self.tracker, edits or {}, self.record_redactor, self.redact
        )
        return report.model_copy(update={"record": str(self.writer.directory)})

    def _logged(self, command: str) -> str:
        return self.redact(self.record_redactor.command(command))

    def _report_commands(self, fixes: Sequence[Fix]) -> dict[str, str]:
        """Each distinct `verify_command`, with the id of the first finding that has it."""
        own: dict[str, str] = {}
        for finding in [] if self.verification.skip else [*findings_of(fixes), *self.after_agent]:
            if finding.verify_command:
                own.setdefault(finding.verify_command, finding.id)
        return own

    def _formatters_for(self, fixes: Sequence[Fix]) -> list[FormatCommand]:
        """The user's own change lands as it was written. An agent or a tool may change any file."""
        paths = {path for fix in fixes if not fix.findings[0].is_own for path in fix.paths}
        is_open = self.for_agent or self.tool_commands
        return [each for each in self.formatters if is_open or any(map(each.takes, paths))]

    def _commands(self, fixes: Sequence[Fix]) -> Iterator[tuple[str, str]]:
        how, repo = self.verification, self.base.repo
        if self.agent and self.agent != SELF:
            yield "agent", self.agent
        if how.cluster:
            yield "send the code and the commands to the cluster", how.cluster
        yield from (("set up", command) for command in how.setup)
        yield from (("scan", command) for command in self.scanners)
        yield from (("fix", command) for command in self.fixers)
        yield from (("format", each.template) for each in self._formatters_for(fixes))
        yield from (("verify", command) for command in how.verify)
        yield from (("no worse", command) for command in how.no_worse)
        own = self._report_commands(fixes)
        yield from ((f"verify {id}", command) for command, id in own.items())
        yield from (
            ("commit hook", self.redact.relative(str(hook))) for hook in repo.commit_hooks()
        )
        if self.pull_request:
            yield "push, for a pull request", self.pull_request.rolling.forge.url
        yield from self.review.plan_steps() if self.review else ()
