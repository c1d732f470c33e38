"""Collects the findings for each pass, and lines up their fixes."""

from collections.abc import Sequence

from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings import intake, scan
from wfm.findings.contents import Contents
from wfm.findings.ledger import Entry, Ledger, Status
from wfm.findings.locating.locate import Locator
from wfm.findings.passes import Pass
from wfm.findings.planning import ordering
from wfm.findings.planning.ordering import Fix, splices_of
from wfm.findings.run import Run
from wfm.findings.sources import Batch


def read_reports(run: Run, batches: Sequence[Batch], found_at: str | None) -> None:
    for batch in batches:
        locator = Locator(run.base, batch, root=run.base.repo.root, cwd=run.cwd, found_at=found_at)
        intake.admit(run.ledger, intake.examine(batch, locator))
        run.warnings += [malformed.describe() for malformed in batch.malformed]


def first_scan(run: Run, workspace: Workspace) -> None:
    for entries, warnings in _scans(run, workspace, run.base):
        intake.admit(run.ledger, entries)
        run.warnings += warnings


def first_fixes(run: Run) -> list[Fix]:
    run.selection.require_known_ids(run.ledger)
    run.selection.apply(run.ledger)
    fixes = ordering.line_up(run.ledger)
    for entry in run.ledger.having(Status.SKIPPED):
        if entry.reason and entry.reason.startswith(ordering.CYCLE):
            run.warn(entry.reason)
    return fixes


def next_fixes(run: Run, passes: Sequence[Pass]) -> list[Fix]:
    """What a new scan shows once `passes` have landed: overlapped fixes, and newly exposed ones."""
    if not (run.scanners and run.workspace):
        return []
    merged = Ledger()
    try:
        for entries, _ in _scans(run, run.workspace, passes[-1].after):
            intake.admit(merged, entries)
    except InputError as error:
        run.warn(f"stopped after pass {len(passes)}: {error.message}")
        return []
    lineage = scan.Lineage([(done.before, splices_of(done.landed)) for done in passes])
    scan.readmit(run.ledger, list(merged), lineage)
    run.selection.apply(run.ledger)
    _skip_unlisted_commands(run)
    return ordering.line_up(run.ledger)


def _scans(
    run: Run, workspace: Workspace, contents: Contents
) -> list[tuple[list[Entry], list[str]]]:
    run.progress("scanning again" if contents.overlay else "scanning")
    return [scan.scan(workspace, command, contents) for command in run.scanners]


def _skip_unlisted_commands(run: Run) -> None:
    if run.plan is None or run.gate is None:
        return
    listed = {planned.command for planned in run.plan.commands}
    for entry in run.ledger.having(None):
        if entry.finding.verify_command not in (None, *listed):
            run.ledger.settle(entry.id, Status.SKIPPED, "its verify_command was not in the plan")
