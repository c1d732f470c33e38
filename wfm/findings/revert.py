"""`wfm revert`: take one finding's fix out again, whatever commit it has ended up in."""

import os
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.workspace import Workspace, open_workspace
from wfm.config import Config
from wfm.errors import UnverifiableError
from wfm.findings.committing import messages
from wfm.findings.committing.commits import Commit, make_commit
from wfm.findings.editing.positions import to_text
from wfm.findings.records import PastRun
from wfm.findings.report import BLIND, CommitReport, Outcome, Problem, checkout_verdict
from wfm.findings.reversal import Reversal, find_reversal
from wfm.findings.verifying import parsing
from wfm.findings.verifying.gate import Failure, Gate
from wfm.findings.verifying.verification import Verification
from wfm.git.repository import Repository
from wfm.wording import Strings, listed


class RevertReport(BaseModel):
    """The result of `revert`."""

    run: str
    """The run that made the fix."""
    findings: list[str]
    """More than one if they shared their whole fix."""
    outcome: Outcome = Outcome.WAITING
    exit_code: int = 0
    base: str
    branch: str | None = None
    verified: bool = False
    verify_runs: int = 0
    commits: list[CommitReport] = []
    patch: str
    error: Problem | None = None
    checkout_changes: list[str] = []

    def ending(self, outcome: Outcome, error: Problem | None = None) -> "RevertReport":
        ended = {"outcome": outcome, "exit_code": outcome.exit_code, "error": error}
        return self.model_copy(update=ended | {"verified": outcome is Outcome.VERIFIED})


def revert(
    finding: str,
    *,
    run: str | None = None,
    verify: Strings = (),
    no_verify: bool = False,
    allow_failing: bool = False,
    setup: Strings = (),
    copy: Strings = (),
    timeout: float | None = None,
    no_cache: bool = False,
    branch: str | None = None,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] = ".",
    confirm: Callable[[str, Sequence[str]], bool] = lambda patch, commands: True,
    progress: Callable[[str], None] = lambda message: None,
) -> RevertReport:
    """Commit the reversal of one finding's fix, once it has passed the checks.

    The options are those of `wfm revert`, run in `cwd`. `confirm` sees the patch and the commands
    first. Raises `InputError` for bad input, and `WfmError` if the fix is no longer as it was made.
    """
    repo = Repository.discover(cwd)
    fresh = repo.free_branch(branch, default=f"wfm/revert-{secrets.token_hex(4)}")
    reversal = find_reversal(repo, finding, run)
    base, ids = reversal.contents.base, [outcome.finding_id for outcome in reversal.findings]
    asked = Verification(
        verify=listed(verify),
        allow_failing=allow_failing,
        skip=no_verify,
        setup=listed(setup),
        copy=listed(copy),
        timeout=timeout,
        cache=not no_cache,
    )
    how = _as_before(asked, reversal.run).completed_from(Config.of_repository(repo), repo, base)
    own = [] if how.skip else reversal.remaining_checks()
    # No lint check: bringing the warning back is the point.
    how = replace(how, verify=[*dict.fromkeys([*how.verify, *own])], no_worse=())
    report = RevertReport(
        run=reversal.run.id, findings=ids, base=base, patch=to_text(reversal.contents.patch())
    )
    for path, data in reversal.contents.overlay.items():
        if problem := parsing.new_error(path, reversal.contents.original(path), data):
            message = f"{ids[0]} is not reverted: without it, {path} would not parse: {problem}"
            hint = "revert what depends on it first, or edit the file by hand"
            return report.ending(Outcome.UNVERIFIABLE, Problem(message=message, hint=hint))
    if dry_run:
        return report.ending(Outcome.DRY_RUN)
    how.require_gate()
    repo.require_identity()
    if not confirm(report.patch, [*how.setup, *how.verify]):
        return report.ending(Outcome.DECLINED)
    watch = CheckoutWatch(repo.root)
    with watch.watching():
        report = _land(repo, reversal, how, report, fresh, named=bool(branch), progress=progress)
    return report.model_copy(update=checkout_verdict(watch, report.error))


def _land(
    repo: Repository,
    reversal: Reversal,
    how: Verification,
    report: RevertReport,
    fresh: str,
    *,
    named: bool,
    progress: Callable[[str], None],
) -> RevertReport:
    """`fresh` is a name for a new branch, which the caller may have `named`."""
    base, ids = report.base, report.findings
    with open_workspace(repo, base, how.furnishing, how.verify) as workspace:
        gate = None if how.skip else Gate(workspace, how, lambda *_: None, progress)
        try:
            made, outcome = _commit(workspace, gate, reversal, compare_with_base=how.allow_failing)
        except UnverifiableError as error:
            report.verify_runs = gate.runs if gate else 0
            return report.ending(Outcome.UNVERIFIABLE, Problem.of(error))
    # Moving a branch that is checked out would leave its files and index behind.
    if reversal.branch and not named and not repo.is_checked_out(reversal.branch):
        report.branch = reversal.branch
    repo.publish(report.branch or fresh, made.id, replaces=base if report.branch else "")
    report.branch, report.verify_runs = report.branch or fresh, gate.runs if gate else 0
    report.commits = [CommitReport(id=made.id, subject=made.subject, findings=ids)]
    return report.ending(outcome, BLIND if outcome is Outcome.BLIND else None)


def _commit(
    workspace: Workspace, gate: Gate | None, reversal: Reversal, *, compare_with_base: bool
) -> tuple[Commit, Outcome]:
    # Otherwise the base may be red: a fix is often reverted because it broke something.
    if gate and compare_with_base:
        gate.check_base()
    ids = [outcome.finding_id for outcome in reversal.findings]
    message = messages.for_revert(ids, reversal.findings[0].title, reversal.run.id)
    made = make_commit(workspace, reversal.contents.base, reversal.contents, message)
    if isinstance(made, Commit) and not made.contents.overlay:
        made = Failure("a commit hook put the fix back", "")
    if isinstance(made, Failure):
        hint = "a lint hook may need an exception for the old code; --dry-run gives the patch"
        raise UnverifiableError(
            f"{ids[0]} is not reverted: {made.reason}", hint, detail=made.output
        )
    if gate is None:
        return made, Outcome.NOT_VERIFIED
    overlay, label = made.contents.overlay, f"without {ids[0]}"
    if failure := gate.check(overlay, (), label) and gate.check(overlay, (), label, attempt=1):
        raise UnverifiableError(
            f"{ids[0]} is not reverted: without it, {failure.reason}",
            "revert what depends on it first; --allow-failing accepts tests that fail anyway",
            detail=failure.output,
        )
    return made, Outcome.VERIFIED if gate.sees(overlay, ()) else Outcome.BLIND


def _as_before(asked: Verification, run: PastRun) -> Verification:
    """The checks that the fix passed, where the caller names no others."""
    if run.gate is None:
        return asked
    return replace(
        asked,
        verify=asked.verify or (() if asked.skip else run.gate.verify),
        allow_failing=asked.allow_failing or run.gate.allow_failing,
        setup=asked.setup or run.gate.setup,
        copy=asked.copy or run.gate.copy_files,
    )
