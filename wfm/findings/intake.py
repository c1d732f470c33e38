"""Brings reports into the ledger: located, named, and with duplicates merged."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from wfm.findings.edits.positions import index_lines
from wfm.findings.edits.quotes import StaleError, UnclearError
from wfm.findings.locate.locator import Locator
from wfm.findings.locate.paths import RefusedError
from wfm.findings.model import Edit, Finding, rank
from wfm.findings.sources import ParsedReport
from wfm.findings.tracker import ErrorType, FindingTracker, Status, TrackedFinding


def examine(batch: ParsedReport, locator: Locator) -> list[TrackedFinding]:
    """An entry for each finding, with its fix located or its status settled."""
    from_scan = batch.written_ns is None
    # File by file, so that each file is indexed once.
    order = sorted(enumerate(batch.findings), key=lambda item: item[1].file_path or "")
    examined = {index: _examine(finding, locator) for index, finding in order}
    entries = [examined[index] for index in range(len(examined))]
    return [entry.but(from_scan=True) for entry in entries] if from_scan else entries


def admit(tracker: FindingTracker, entries: Sequence[TrackedFinding]) -> None:
    """Add one report's entries. Each may merge with one finding of an earlier report."""
    earlier: defaultdict[Hashable, list[str]] = defaultdict(list)
    for entry in tracker:
        for likeness in _likenesses(entry):
            earlier[likeness].append(entry.id)
    arrivals: dict[str, tuple[TrackedFinding, bool]] = {}
    renamed: dict[str, str] = {}
    for entry in _without_repeats(entries):
        alike = (id for likeness in _likenesses(entry) for id in earlier.get(likeness, ()))
        twin = next((id for id in alike if id not in arrivals and _agree(tracker[id], entry)), None)
        id = twin or tracker.add(entry).id
        arrivals[id] = (entry if twin else tracker[id], twin is not None)
        renamed.setdefault(entry.id, id)
    # A report's references mean its own findings, whatever those are called now.
    for id, (entry, is_twin) in arrivals.items():
        if entry.finding.blocks or entry.finding.blocked_by:
            entry = entry.with_finding(
                blocks=tuple(renamed.get(other, other) for other in entry.finding.blocks),
                blocked_by=tuple(renamed.get(other, other) for other in entry.finding.blocked_by),
            )
        tracker.entries[id] = _merged(tracker[id], entry) if is_twin else entry


def _examine(finding: Finding, locator: Locator) -> TrackedFinding:
    started = time.perf_counter()
    # Of a closed finding too, so that the same fix from elsewhere merges with it.
    if finding.edits:
        entry = _located(finding, locator)
    else:
        entry = TrackedFinding(finding, status=Status.MANUAL, reason=finding.why_manual)
    if finding.closed_as:
        reason = f"the report marks it {finding.closed_as}"
        entry = entry.but(status=Status.SKIPPED, reason=reason, error_type=None)
    path = finding.file_path and locator.paths.for_display(finding.file_path)
    return entry.with_finding(file_path=path).but(edit_seconds=time.perf_counter() - started)


def _located(finding: Finding, locator: Locator) -> TrackedFinding:
    try:
        splices = locator.splices(finding)
    except UnclearError as error:
        return TrackedFinding(finding, status=Status.MANUAL, reason=str(error))
    except StaleError as error:
        return TrackedFinding(finding, status=Status.STALE, reason=str(error))
    except RefusedError as error:
        reason = f"refused: {error}"
        return TrackedFinding(
            finding, status=Status.FAILED, reason=reason, error_type=ErrorType.EDIT_FAILED
        )
    if not splices:
        return TrackedFinding(finding, status=Status.SKIPPED, reason="its fix changes nothing")
    entry, first = TrackedFinding(finding, splices), splices[0]
    if isinstance(finding.edits[0], Edit) and finding.edits[0].span is None:
        # It was found by its text, which may have moved.
        lines = index_lines(locator.contents[first.path] or b"").covering(first.start, first.end)
        return entry.with_finding(line_start=lines.start + 1, line_end=lines.stop)
    return entry


def _without_repeats(entries: Sequence[TrackedFinding]) -> Iterator[TrackedFinding]:
    """One fix reported twice in the same words. Findings with no fix may differ by column."""
    seen = set()
    for entry in entries:
        identity = (entry.id, _wording(entry.finding), entry.splices)
        if identity not in seen or not (entry.splices or entry.id):
            yield entry
        seen.add(identity)


def _likenesses(entry: TrackedFinding) -> list[Hashable]:
    return [_wording(entry.finding), *([entry.splices] if entry.splices else [])]


def _wording(finding: Finding) -> Hashable:
    return finding.file_path, finding.line_start, finding.category.lower(), finding.title.lower()


def _agree(a: TrackedFinding, b: TrackedFinding) -> bool:
    return a.splices == b.splices or not (a.splices and b.splices)


def _merged(first: TrackedFinding, second: TrackedFinding) -> TrackedFinding:
    a, b = first.finding, second.finding
    closed = a.closed_as or b.closed_as
    leader = (
        second if b.closed_as or (second.splices and not first.splices and not closed) else first
    )
    # ruff's SARIF omits the safety labels that its JSON has, and a default must not beat a label.
    stated = [f.confidence for f in (a, b) if f.states_confidence and f.edits]
    commands = list(dict.fromkeys(filter(None, (a.verify_command, b.verify_command))))
    joined = " && ".join(f"({command})" if commands[1:] else command for command in commands)
    return leader.with_finding(
        id=a.id,
        severity=min(a.severity, b.severity, key=rank),
        blocks=(*a.blocks, *b.blocks),
        blocked_by=(*a.blocked_by, *b.blocked_by),
        verify_command=joined or None,
        duplicates=(*a.duplicates, *([b.id] if b.id not in ("", a.id) else [])),
        **({"confidence": min(stated, key=rank)} if stated else {}),
    )
