"""Runs scanners in the scratch tree, and recognises old findings in a new scan."""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings import sources
from wfm.findings.contents import Contents
from wfm.findings.edits import splices
from wfm.findings.edits.positions import LineIndex
from wfm.findings.edits.splices import Splice
from wfm.findings.locate.locator import Locator
from wfm.findings.model import Finding
from wfm.findings.tracker import ErrorType, FindingTracker, Status, TrackedFinding
from wfm.text import one_line


def scan(
    workspace: Workspace, command: str, contents: Contents
) -> tuple[list[TrackedFinding], list[str]]:
    """Run a scanner on `contents`. Returns its findings and any warnings."""
    workspace.check_out(contents.overlay)
    done = workspace.run(command)
    stderr = workspace.redact(done.stderr.decode(errors="replace"))
    if edited := workspace.clean_up():
        raise InputError(
            f"the scanner `{command}` changed {min(edited)}",
            "pass a tool that rewrites files as --fixer CMD; or have it report fixes without "
            "applying them (ruff: --no-fix; semgrep: --dryrun)",
        )
    if done.exceeded == "output":
        raise InputError(
            f"the scanner `{command}` printed more than 128 MiB", "scan fewer files or rules"
        )
    if done.exceeded:
        raise InputError(
            f"the scanner `{command}` ran past the {done.exceeded} limit", "see --timeout"
        )
    # Scanners exit non-zero when they find something, so only silence makes that a failure.
    if not done.stdout.strip():
        if done.succeeded:
            return [], []
        raise InputError(
            f"the scanner `{command}` exited with {done.exit_code} and printed no report",
            "it runs at the root of a fresh checkout, and must print its report on stdout",
            detail=stderr,
        )
    try:
        report = replace(sources.read(sources.Source(f"`{command}`", done.stdout)), from_scan=True)
    except InputError as error:
        error.detail = stderr or None
        raise
    if not report.findings and not done.succeeded:
        raise InputError(
            f"the scanner `{command}` exited with {done.exit_code} and reported no finding",
            "this means that it failed, not that the code is clean",
            detail=stderr,
        )
    entered = re.match(r"""[\s(]*cd ++["']?([^"';&]*[^"';& ])["']? *(?:&&|;)""", command)
    cwd = workspace.path / (entered[1] if entered else "")
    locator = Locator(contents, report, root=workspace.path, cwd=cwd)
    remarks = [malformed.describe() for malformed in report.malformed]
    if stderr and not report.findings:
        remarks.append(f"the scanner found nothing, and said: {one_line(stderr, 300)}")
    return locator.locate_all(), remarks


class Scans:
    """A run's scanners, and what they reported of each version of the files."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        self._commands: list[str] = []
        self._progress = progress
        self._cache: dict[object, list[list[TrackedFinding]] | InputError] = {}

    def first(
        self, workspace: Workspace, command: str, base: Contents
    ) -> tuple[list[TrackedFinding], list[str]]:
        """Run a scanner on the base. Only one that succeeds there is run again."""
        self._progress("scanning")
        entries, warnings = scan(workspace, command, base)
        self._commands.append(command)
        self._cache[base.version] = [*(self.known(base) or ()), entries]
        return entries, warnings

    def again(self, workspace: Workspace, contents: Contents) -> list[list[TrackedFinding]]:
        """Each scanner's findings. A version is scanned once, even if that fails."""
        if (version := contents.version) not in self._cache:
            try:
                self._cache[version] = self.scan_uncached(workspace, contents)
            except InputError as error:
                self._cache[version] = error
        if isinstance(cached := self._cache[version], InputError):
            raise cached
        return cached

    def scan_uncached(self, workspace: Workspace, contents: Contents) -> list[list[TrackedFinding]]:
        """Scan a version without caching the result."""
        self._progress("scanning again")
        return [scan(workspace, command, contents)[0] for command in self._commands]

    def known(self, contents: Contents) -> list[list[TrackedFinding]] | None:
        cached = self._cache.get(contents.version)
        return cached if isinstance(cached, list) else None


class LineOrigins:
    """Traces lines back through applied fixes, so that findings keep the base's line numbers."""

    def __init__(self, history: Sequence[tuple[Contents, Sequence[Splice]]]) -> None:
        self._steps: defaultdict[str, list[_Step]] = defaultdict(list)
        for before, applied in reversed(history):
            for path, ordered in splices.by_path(applied):
                self._steps[path].append(_Step(before[path] or b"", ordered))

    def base_lines(self, path: str, line: int) -> range:
        """The base's lines, from 1, that a line came from.

        A rewritten one maps to its whole block.
        """
        lines = range(line - 1, line)
        for step in self._steps.get(path, ()):
            lines = step.back(lines)
        return range(lines.start + 1, lines.stop + 1)


class _Step:
    def __init__(self, before: bytes, ordered: list[Splice]) -> None:
        self._before = LineIndex(before)
        self._after = LineIndex(splices.apply(before, ordered) or b"")
        self._places = list(splices.applied_ranges(ordered).items())

    def back(self, lines: range) -> range:
        first, last = self._after.start(lines.start), self._after.start(lines.stop) - 1
        return self._before.covering(self._origin(first)[0], self._origin(max(first, last))[1])

    def _origin(self, offset: int) -> tuple[int, int]:
        index = bisect.bisect_right(self._places, offset, key=lambda place: place[1][0])
        if index == 0:
            return offset, offset + 1
        splice, (_, end) = self._places[index - 1]
        if offset < end:
            return splice.start, splice.end
        return splice.end + offset - end, splice.end + offset - end + 1


def update_from_rescan(
    tracker: FindingTracker, rescanned: Sequence[TrackedFinding], origins: LineOrigins
) -> None:
    """Update the tracker from a later scan. A failed or declined finding keeps its status."""
    open_ids: defaultdict[object, list[str]] = defaultdict(list)
    for entry in tracker:
        if entry.status is not Status.RESOLVED and not entry.made_from:
            open_ids[match_key(entry.finding), entry.finding.line_start].append(entry.id)
    for entry in rescanned:
        finding, key = entry.finding, match_key(entry.finding)
        lines: Sequence[int | None] = [None]
        if finding.file_path and finding.line_start:
            lines = origins.base_lines(finding.file_path, finding.line_start)
        if (
            finding.line_start == 1
        ):  # A finding about a whole file stays there, whatever is deleted.
            lines = [*lines, 1]
        same = next((ids for line in lines if (ids := open_ids.get((key, line)))), None)
        if not same and entry.status is Status.STALE:
            continue  # The scanner reports this regardless of the files' content.
        if not same:
            tracker.add(entry.with_finding(line_start=lines[0], line_end=None))
        elif not (known := tracker[same.pop(0)]).is_final:
            # All that other reports said of it still holds. Only its fix is new.
            fix = {"edits": finding.edits}
            if not known.finding.edits:
                fix |= finding.model_dump(include={"confidence"})
            tracker.entries[known.id] = entry._replace(finding=known.finding.model_copy(update=fix))
    _close_vanished(tracker, [id for ids in open_ids.values() for id in ids])


def _close_vanished(tracker: FindingTracker, ids: Sequence[str]) -> None:
    for id in ids:
        gone = tracker[id]
        if gone.from_scan and (
            gone.status is Status.MANUAL or gone.error_type is ErrorType.CONFLICT
        ):
            tracker.set_status(id, Status.SKIPPED, "no longer reported once other fixes had landed")


def match_key(finding: Finding) -> tuple[str | None, str, str]:
    """A key that matches a finding across scans. It ignores numbers, as in "too long (93 > 88)"."""
    return finding.file_path, finding.category, re.sub(r"\b\d+\b", "", finding.title)
