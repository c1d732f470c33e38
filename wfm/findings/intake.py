"""Collects the findings for each pass, from reports and scans, and queues their fixes."""

import contextlib
import gc
import re
from collections import Counter
from collections.abc import Sequence

from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings import bumps, filters, own_change, plan, regressions, scan, suggestions
from wfm.findings.contents import Contents
from wfm.findings.fixers import turns
from wfm.findings.fixers.runner import name_of
from wfm.findings.locate.locator import Locator
from wfm.findings.model import Edit
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix, splices_of
from wfm.findings.run import ImplementRun
from wfm.findings.sources import ParsedReport, Source, read
from wfm.findings.syntax_check import Fault
from wfm.findings.tracker import ErrorType, FindingTracker, SkipCause, Status, TrackedFinding
from wfm.text import count, join_first, one_line

_MANY_FINDINGS = 20_000


def read_own_change(run: ImplementRun, ranges: Sequence[tuple[str, str]]) -> None:
    for old, new in ranges:
        hunks = own_change.locate(run.base.repo, run.base.base, old, new)
        run.tracker.add_report(bumps.separate(run.base, hunks))


def read_reports(run: ImplementRun, sources: Sequence[Source], found_at: str | None) -> None:
    located = [_locate(run, report, found_at) for report in list(map(read, sources))]
    if sum(map(len, located)) > _MANY_FINDINGS:
        gc.collect()  # What located them is half of the memory, and is held only by cycles.
    for entries in located:
        run.tracker.add_report(entries)


def _locate(run: ImplementRun, report: ParsedReport, found_at: str | None) -> list[TrackedFinding]:
    root = run.base.repo.root
    # A forge's paths start at the root, wherever wfm runs.
    cwd = root if any(finding.thread for finding in report.findings) else run.cwd
    locator = Locator(run.base, report, root=root, cwd=cwd, found_at=found_at)
    run.warnings += [malformed.describe() for malformed in report.malformed]
    return bumps.separate(run.base, locator.locate_all())


def first_scan(run: ImplementRun, workspace: Workspace, for_fixers: Workspace) -> None:
    """Run the scanners and the fixers on the base."""
    errors: dict[str, InputError] = {}
    for command in run.tool_commands:
        try:
            if command in run.scanners:
                entries, warnings = run.scans.first(workspace, command, run.base)
                run.tracker.add_report(bumps.separate(run.base, entries))
                run.warnings += warnings
            else:
                edits = run.fixer_runs.edits(for_fixers, command, run.base)
                for entry in bumps.separate(run.base, edits):
                    run.tracker.add(entry)
        except InputError as error:
            errors[command] = error
            if not run.are_tools_detected or len(errors) == len(run.tool_commands):
                raise
    for command, failure in errors.items():
        said = f": {one_line(failure.detail, 300)}" if failure.detail else ""
        run.warn(f"{name_of(command)} is left out, as {failure.message}{said}")
    run.scanners = [command for command in run.scanners if command not in errors]
    run.fixers = [command for command in run.fixers if command not in errors]


def queue_first_pass(run: ImplementRun) -> list[Fix]:
    run.selection.require_known_ids(run.tracker)
    _select(run, run.base)
    turns.take_turns(run.tracker)
    fixes = plan.order_fixes(run.tracker)
    if run.agent:
        manual = plan.by_priority(run.tracker.having(Status.MANUAL))
        findings = (e.finding for e in manual if not (e.finding.is_own or e.made_from))
        run.for_agent = [finding for finding in findings if _is_inside(finding.file_path)]
    for entry in run.tracker.having(Status.SKIPPED):
        if entry.reason and entry.skip_cause is SkipCause.CYCLE:
            run.warn(entry.reason)
    return fixes


def queue_next_pass(run: ImplementRun, passes: Sequence[Pass]) -> list[Fix]:
    """The fixes that have become possible now that `passes` have landed."""
    if passes[-1].landed:
        _locate_followers(run, passes[-1].after)
        if run.scanners and run.workspace:
            _scan_again(run, run.workspace, passes)
    if run.fixers and run.fixer_workspace:
        _fix_again(run, run.fixer_workspace, passes)
    _select(run, passes[-1].after)
    _skip_unlisted_commands(run)
    turns.take_turns(run.tracker)
    return plan.order_fixes(run.tracker)


def find_faults(run: ImplementRun, passes: Sequence[Pass], is_last: bool) -> dict[Fix, Fault]:
    if not (run.scanners and run.workspace):
        return {}
    try:
        return regressions.find_faults(run.scans, run.workspace, run.tracker, passes, is_last)
    except InputError as error:
        _warn_unscanned(run, passes, error)
        return {}


def warn_of_new_findings(run: ImplementRun, passes: Sequence[Pass], committed: Contents) -> None:
    """`committed` is the passes' result as the formatter and the hooks have left it."""
    if run.fixers and len(passes) >= turns.MAX_PASSES:
        run.warn(f"the tools were stopped after {len(passes)} passes, and may have more to fix")
    new = regressions.new_findings(run.scans, passes)
    if new and run.workspace and committed.overlay != passes[-1].after.overlay:
        with contextlib.suppress(InputError):
            scans = run.scans.again(run.workspace, committed)
            left = {scan.match_key(entry.finding) for entries in scans for entry in entries}
            gone = set(map(scan.match_key, new)) - left
            new = [finding for finding in new if scan.match_key(finding) in left]
            for entry in list(run.tracker.having(Status.MANUAL)):
                if scan.match_key(entry.finding) in gone:
                    run.tracker.set_status(entry.id, Status.SKIPPED, "the formatter has fixed it")
    if new:
        rules = Counter(finding.category for finding in new).most_common()
        listed = join_first([f"{rule} ({number})" for rule, number in rules], 8)
        run.warn(f"the fixes leave {count(len(new), 'new finding')}: {listed}")


def _warn_unscanned(run: ImplementRun, passes: Sequence[Pass], error: InputError) -> None:
    run.warn(f"stopped after pass {len(passes)}, whose result is not scanned: {error.message}")


def _select(run: ImplementRun, contents: Contents) -> None:
    suggestions.mark_placeholders(run.tracker, contents)
    run.selection.apply(run.tracker)
    how, are_named = run.verification, bool(run.selection.ids)
    commands = [*how.setup, *how.verify, *how.no_worse]
    filters.skip_sensitive(run.tracker, contents, commands, run.warn, are_named=are_named)
    if run.pull_request:
        run.pull_request.skip_unwanted(run.tracker, run.base, contents, run.selection.ids)


def _is_inside(path: str | None) -> bool:
    """Whether the path is inside the work tree. An agent is never pointed outside it."""
    return not re.search(r"^(?:[/\\~]|\w:)|(?:^|[/\\])\.(?:\.|git)[/\\]", path or "")


def _locate_followers(run: ImplementRun, contents: Contents) -> None:
    """Locate again the findings whose blockers have landed, as they may quote the new code."""
    blockers, tracker = plan.blockers_of(run.tracker), run.tracker
    landed = {entry.id for entry in tracker.having(Status.RESOLVED)}
    followers = [
        entry.finding
        for entry in tracker
        if entry.status is Status.STALE
        or entry.error_type is ErrorType.CONFLICT
        or entry.is_blocked
        if blockers[entry.id] and blockers[entry.id] <= landed and not entry.from_scan
        if all(isinstance(edit, Edit) and edit.span is None for edit in entry.finding.edits)
    ]
    report = ParsedReport(followers, from_scan=True)
    locator = Locator(contents, report, root=contents.repo.root, cwd=run.cwd)
    for finding, entry in zip(followers, locator.locate_all(), strict=True):
        if entry.status is None:
            tracker.entries[finding.id] = TrackedFinding(finding, entry.splices)


def _scan_again(run: ImplementRun, workspace: Workspace, passes: Sequence[Pass]) -> None:
    merged = FindingTracker()
    try:
        for entries in run.scans.again(workspace, passes[-1].after):
            merged.add_report(bumps.separate(passes[-1].after, entries))
    except InputError as error:
        _warn_unscanned(run, passes, error)
        return
    origins = scan.LineOrigins([(done.before, splices_of(done.landed)) for done in passes])
    scan.update_from_rescan(run.tracker, list(merged), origins)


def _fix_again(run: ImplementRun, workspace: Workspace, passes: Sequence[Pass]) -> None:
    edits = []
    for command in run.fixers:
        try:
            made = run.fixer_runs.edits(workspace, command, passes[-1].after)
            edits += bumps.separate(passes[-1].after, made)
        except InputError as error:
            said = f": {one_line(error.detail, 300)}" if error.detail else ""
            run.warn(f"once fixes had landed, {error.message}{said}")
    turns.NextEdits(run.tracker, passes, run.warn).track(edits)


def _skip_unlisted_commands(run: ImplementRun) -> None:
    if run.plan is None or run.verifier is None:
        return
    listed = {planned.command for planned in run.plan.commands}
    for entry in run.tracker.having(None):
        if entry.finding.verify_command not in (None, *listed):
            run.tracker.set_status(
                entry.id, Status.SKIPPED, "its verify_command was not in the plan"
            )
