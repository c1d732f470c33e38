"""Commits the fixes that have landed, verifies the result, and publishes it as a branch."""

from collections.abc import Sequence

from wfm.checks.workspace import Workspace
from wfm.config import uses_wfm
from wfm.findings import commit, records
from wfm.findings.commit import CommitGroup, CommitSeries, ScratchCommit, make_commit
from wfm.findings.commit_hooks import HookBisector, undone_fixes
from wfm.findings.contents import Contents
from wfm.findings.model import Finding
from wfm.findings.passes import PassRunner
from wfm.findings.plan import findings_of
from wfm.findings.report import BLIND, CommitReport, Outcome, Report
from wfm.findings.run import ImplementRun
from wfm.findings.verify import Failure
from wfm.text import count


def commit_fixes(
    run: ImplementRun, workspace: Workspace, runner: PassRunner
) -> list[ScratchCommit]:
    """Make commits whose last tree has passed. Fixes that the hooks reject are rolled back."""

    def stands_alone(contents: Contents, groups: list[CommitGroup]) -> bool:
        findings = findings_of(fix for group in groups for fix in group.fixes)
        return not run.verify_commits or _passes(run, contents, findings, f"commit {len(groups)}")

    while runner.landed:
        series = CommitSeries(workspace, run.base, run.id, stands_alone, run.progress)
        committed = series.build(commit.commit_groups(runner.passes, run.grouping))
        culprits = undone_fixes(runner.passes, series.tip.contents) if committed else {}
        tip, findings = series.tip.contents, findings_of(runner.landed)
        if committed and not culprits and _passes(run, tip, findings, "the committed tree"):
            if merged := series.merged_groups:
                run.warn(
                    f"{count(merged, 'group')} could not be committed alone, and joined a neighbour"
                )
            return series.commits
        run.progress("finding the fixes that the commit hooks reject")
        runner.reject(
            culprits or HookBisector(workspace, run.verifier, runner.passes, run.id).culprits()
        )
    return []


def publish(
    run: ImplementRun, workspace: Workspace, runner: PassRunner, commits: Sequence[ScratchCommit]
) -> Report:
    tip, repo = commits[-1], run.base.repo
    if run.verifier is None:
        report = run.report(Outcome.NOT_VERIFIED, branch=run.branch)
    elif run.verifier.fails_when_corrupted(tip.contents.overlay, findings_of(runner.landed)):
        report = run.report(Outcome.VERIFIED, branch=run.branch)
    else:
        report = run.report(Outcome.BLIND, BLIND, branch=run.branch)
    report = run.record(report, records.recorded_edits(runner.passes, tip))
    if uses_wfm(repo.root):
        if isinstance(made := _commit_record(run, workspace, tip), Failure):
            report.warnings.append(
                f"the record is not on the branch, as {made.reason}: {made.output}"
            )
        else:
            commits = [*commits, made]
    repo.publish(run.branch, commits[-1].id, replaces=run.replaces)
    report.commits = [
        CommitReport(id=c.id, subject=c.subject, findings=list(c.findings)) for c in commits
    ]
    return report


def _commit_record(
    run: ImplementRun, workspace: Workspace, tip: ScratchCommit
) -> ScratchCommit | Failure:
    """Commit the run's record separately, so that reverting a fix's commit does not delete it."""
    files = run.writer.tracked_files()
    made = make_commit(
        workspace, tip.id, tip.contents.with_files(files), commit.record_message(run.id)
    )
    if isinstance(made, ScratchCommit):
        rest = {path: data for path, data in made.contents.overlay.items() if path not in files}
        if rest != tip.contents.overlay:
            return Failure("a commit hook changed the verified files again", "")
    return made


def _passes(run: ImplementRun, contents: Contents, findings: Sequence[Finding], label: str) -> bool:
    verifier = run.verifier
    # One failure may be a flake.
    return verifier is None or any(
        verifier.check(contents.overlay, findings, label, n) is None for n in (0, 1)
    )
