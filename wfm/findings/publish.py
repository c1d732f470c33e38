"""Commits what has landed, proves the result, and publishes it as a branch."""

from collections.abc import Sequence

from wfm.checks.workspace import Workspace
from wfm.config import uses_wfm
from wfm.findings import commit, records
from wfm.findings.commit import Commit, Series, Step, make_commit
from wfm.findings.commit_hooks import HookTrials, undone_fixes
from wfm.findings.contents import Contents
from wfm.findings.model import Finding
from wfm.findings.passes import Fixer
from wfm.findings.plan import findings_of
from wfm.findings.report import BLIND, CommitReport, Outcome, Report
from wfm.findings.run import Run
from wfm.findings.verify import Failure
from wfm.text import count


def commit_fixes(run: Run, workspace: Workspace, fixer: Fixer) -> list[Commit]:
    """Commits whose last tree has passed. Fixes that the hooks will not have are rolled back."""

    def stands_alone(contents: Contents, steps: list[Step]) -> bool:
        findings = findings_of(fix for step in steps for fix in step.fixes)
        return not run.verify_commits or _passes(run, contents, findings, f"commit {len(steps)}")

    while fixer.landed:
        series = Series(workspace, run.base, run.id, stands_alone, run.progress)
        committed = series.build(commit.steps(fixer.passes, run.grouping))
        culprits = undone_fixes(fixer.passes, series.tip.contents) if committed else {}
        tip, findings = series.tip.contents, findings_of(fixer.landed)
        if committed and not culprits and _passes(run, tip, findings, "the committed tree"):
            if merged := series.merged_steps:
                run.warn(f"{count(merged, 'group')} could not stand alone, and joined a neighbour")
            return series.commits
        run.progress("finding what the commit hooks object to")
        fixer.reject(culprits or HookTrials(workspace, run.gate, fixer.passes, run.id).culprits())
    return []


def publish(run: Run, workspace: Workspace, fixer: Fixer, commits: Sequence[Commit]) -> Report:
    tip, repo = commits[-1], run.base.repo
    if run.gate is None:
        report = run.report(Outcome.NOT_VERIFIED, branch=run.branch)
    elif run.gate.sees(tip.contents.overlay, findings_of(fixer.landed)):
        report = run.report(Outcome.VERIFIED, branch=run.branch)
    else:
        report = run.report(Outcome.BLIND, BLIND, branch=run.branch)
    report = run.record(report, records.recorded_edits(fixer.passes, tip))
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


def _commit_record(run: Run, workspace: Workspace, tip: Commit) -> Commit | Failure:
    """In a commit of its own, so that reverting a fix's commit deletes no record."""
    files = run.writer.tracked_files()
    made = make_commit(
        workspace, tip.id, tip.contents.with_files(files), commit.for_records(run.id)
    )
    if isinstance(made, Commit):
        rest = {path: data for path, data in made.contents.overlay.items() if path not in files}
        if rest != tip.contents.overlay:
            return Failure("a commit hook changed the verified files again", "")
    return made


def _passes(run: Run, contents: Contents, findings: Sequence[Finding], label: str) -> bool:
    gate = run.gate
    # One failure may be a flake.
    return gate is None or any(
        gate.check(contents.overlay, findings, label, n) is None for n in (0, 1)
    )
