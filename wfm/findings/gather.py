"""Collects the findings for each pass, and lines up their fixes."""

import re
from collections import Counter
from collections.abc import Sequence

from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings import filters, intake, placeholders, plan, regressions, scan
from wfm.findings.contents import Contents
from wfm.findings.ledger import Entry, ErrorType, Ledger, Status
from wfm.findings.locate import Locator
from wfm.findings.model import Edit
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix, splices_of
from wfm.findings.run import Run
from wfm.findings.sources import Batch
from wfm.findings.syntax_check import Fault
from wfm.text import count, some


def read_reports(run: Run, batches: Sequence[Batch], found_at: str | None) -> None:
    for batch in batches:
        locator = Locator(run.base, batch, root=run.base.repo.root, cwd=run.cwd, found_at=found_at)
        intake.admit(run.ledger, intake.examine(batch, locator))
        run.warnings += [malformed.describe() for malformed in batch.malformed]


def first_scan(run: Run, workspace: Workspace) -> None:
    for entries, warnings in run.scans.first(workspace, run.base):
        intake.admit(run.ledger, entries)
        run.warnings += warnings


def first_fixes(run: Run) -> list[Fix]:
    run.selection.require_known_ids(run.ledger)
    _select(run, run.base)
    fixes = plan.line_up(run.ledger)
    if run.agent:
        manual = plan.by_priority(run.ledger.having(Status.MANUAL))
        run.for_agent = [entry.finding for entry in manual if _is_inside(entry.finding.file_path)]
    for entry in run.ledger.having(Status.SKIPPED):
        if entry.reason and entry.reason.startswith(plan.CYCLE):
            run.warn(entry.reason)
    return fixes


def next_fixes(run: Run, passes: Sequence[Pass]) -> list[Fix]:
    """What has become possible once `passes` have landed."""
    _locate_followers(run, passes[-1].after)
    if run.scanners and run.workspace:
        _scan_again(run, run.workspace, passes)
    _select(run, passes[-1].after)
    _skip_unlisted_commands(run)
    return plan.line_up(run.ledger)


def find_faults(run: Run, passes: Sequence[Pass], is_last: bool) -> dict[Fix, Fault]:
    if not (run.scanners and run.workspace):
        return {}
    try:
        return regressions.find_faults(run.scans, run.workspace, run.ledger, passes, is_last)
    except InputError as error:
        _warn_unscanned(run, passes, error)
        return {}


def warn_of_new_findings(run: Run, passes: Sequence[Pass]) -> None:
    if new := regressions.new_findings(run.scans, passes):
        rules = Counter(finding.category for finding in new).most_common()
        listed = some([f"{rule} ({number})" for rule, number in rules], 8)
        run.warn(f"the fixes leave {count(len(new), 'new finding')}: {listed}")


def _warn_unscanned(run: Run, passes: Sequence[Pass], error: InputError) -> None:
    run.warn(f"stopped after pass {len(passes)}, whose result is not scanned: {error.message}")


def _select(run: Run, contents: Contents) -> None:
    placeholders.leave_out(run.ledger, contents)
    run.selection.apply(run.ledger)
    if not run.selection.ids:  # Naming a finding is asking for it.
        how = run.verification
        filters.leave_out(run.ledger, contents, [*how.setup, *how.verify, *how.no_worse])
    if run.proposal:
        run.proposal.leave_out(run.ledger, run.base, contents, run.selection.ids)


def _is_inside(path: str | None) -> bool:
    """An agent is not pointed at a file outside its tree."""
    return not re.search(r"^(?:[/\\~]|\w:)|(?:^|[/\\])\.(?:\.|git)[/\\]", path or "")


def _locate_followers(run: Run, contents: Contents) -> None:
    """A finding may quote the code that its blocker leaves."""
    blockers, ledger = plan.blockers_of(run.ledger), run.ledger
    landed = {entry.id for entry in ledger.having(Status.RESOLVED)}
    followers = [
        entry.finding
        for entry in ledger
        if entry.status is Status.STALE
        or entry.error_type is ErrorType.CONFLICT
        or plan.is_blocked(entry)
        if blockers[entry.id] and blockers[entry.id] <= landed and not entry.from_scan
        if all(isinstance(edit, Edit) and edit.span is None for edit in entry.finding.edits)
    ]
    batch = Batch(followers, [], None)
    locator = Locator(contents, batch, root=contents.repo.root, cwd=run.cwd)
    for finding, entry in zip(followers, intake.examine(batch, locator), strict=True):
        if entry.status is None:
            ledger.entries[finding.id] = Entry(finding, entry.splices)


def _scan_again(run: Run, workspace: Workspace, passes: Sequence[Pass]) -> None:
    merged = Ledger()
    try:
        for entries in run.scans.again(workspace, passes[-1].after):
            intake.admit(merged, entries)
    except InputError as error:
        _warn_unscanned(run, passes, error)
        return
    lineage = scan.Lineage([(done.before, splices_of(done.landed)) for done in passes])
    scan.readmit(run.ledger, list(merged), lineage)


def _skip_unlisted_commands(run: Run) -> None:
    if run.plan is None or run.gate is None:
        return
    listed = {planned.command for planned in run.plan.commands}
    for entry in run.ledger.having(None):
        if entry.finding.verify_command not in (None, *listed):
            run.ledger.settle(entry.id, Status.SKIPPED, "its verify_command was not in the plan")
