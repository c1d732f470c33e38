"""Turns a finding's edits into splices of the files as they are now, or says why it cannot."""

import contextlib
import functools
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wfm.base_models import compacted
from wfm.findings.contents import Contents
from wfm.findings.edits import excerpts, quotes
from wfm.findings.edits.positions import (
    Offsets,
    OutOfRangeError,
    Quote,
    carry,
    index_lines,
    scanned_text,
    to_bytes,
)
from wfm.findings.edits.quotes import StaleError, UnclearError
from wfm.findings.edits.splices import Splice, apply, consolidate
from wfm.findings.locate.expectations import is_on_its_line, lines_read
from wfm.findings.locate.fit import any_within, has_lone_cr
from wfm.findings.locate.paths import RefusedError, ReportedFile, ReportPaths
from wfm.findings.locate.scanned_version import NAME_THE_COMMIT, ScannedVersions
from wfm.findings.model import AnyEdit, Edit, FileEdit, FileOperation, Finding, text_edits
from wfm.findings.sources import ParsedReport
from wfm.findings.tracker import ErrorType, Status, TrackedFinding
from wfm.git.changes import MAX_FILE_BYTES
from wfm.git.diff import changed_lines
from wfm.git.modes import WithMode, with_mode
from wfm.git.repo import Mode
from wfm.text import with_lf


class _ChangedError(StaleError):
    def __init__(self, reason: str, scanned: bytes) -> None:
        super().__init__(reason)
        self.scanned = scanned


class Locator:
    """Locates the findings of one report, whose scanner ran in `cwd`, in a checkout at `root`."""

    def __init__(
        self,
        contents: Contents,
        report: ParsedReport,
        *,
        root: Path,
        cwd: Path,
        found_at: str | None = None,
    ) -> None:
        self.contents = contents
        self._report = report
        self._versions = ScannedVersions(contents, report, found_at)
        self.paths = ReportPaths(contents, root, cwd, report.findings, self._versions.favours)
        self._edits: defaultdict[str, list[Edit]] = defaultdict(list)
        for finding in report.findings:
            for edit in text_edits(finding.edits):
                if isinstance(edit, Edit):
                    self._edits[edit.path].append(edit)
        targets = {}
        for path in {path for finding in report.findings for path in finding.paths}:
            with contextlib.suppress(RefusedError, StaleError):
                targets[path] = self.paths.existing(path)
        self._versions.prefetch(targets)
        self._inferred = functools.lru_cache(maxsize=16)(self._infer)

    def locate_all(self) -> list[TrackedFinding]:
        """Each finding of the report, with its fix located or with the status that says why not."""
        report = self._report
        # File by file, so that each file is indexed once.
        order = sorted(enumerate(report.findings), key=lambda item: item[1].file_path or "")
        located = {n: _locate_finding(f, self, from_scan=report.from_scan) for n, f in order}
        return [located[n] for n in range(len(located))]

    def splices(self, finding: Finding) -> tuple[Splice, ...]:
        """The splices of the whole fix. Raises `StaleError` or `RefusedError`."""
        deleted = set(filter(None, map(_deleted_by, finding.edits)))
        try:
            located = consolidate(
                splice for edit in finding.edits for splice in self._located(finding, edit, deleted)
            )
        except ValueError as error:
            raise RefusedError(str(error)) from None
        return tuple(splice for splice in located if not self._changes_nothing(splice))

    def _located(
        self, finding: Finding, edit: AnyEdit, deleted: Collection[str]
    ) -> Iterator[Splice]:
        if not isinstance(edit, FileOperation):
            yield self._splice(finding, edit, deleted)
            return
        source = edit.source and self.paths.existing(edit.source).path
        old = self.contents[source] if source else None
        new = self._patched(finding, edit, old)
        mode = self.contents.mode(source) if source else Mode.FILE
        if edit.creates:
            data = with_mode(new[:], edit.mode or mode, unless=Mode.FILE)
            yield Splice(self.paths.fresh(edit.path, deleted), 0, 0, data)
        elif source and not edit.deletes_source:
            if edit.binary:
                yield Splice(source, 0, len(old or b""), new)
            if edit.mode and edit.mode is not mode:
                yield Splice(source, 0, 0, WithMode(b"", edit.mode))
        if source and edit.deletes_source:
            yield Splice(source, 0, len(old or b""), None)

    def _patched(self, finding: Finding, operation: FileOperation, old: bytes | None) -> bytes:
        if operation.binary:
            if (new := operation.binary.apply(old)) is None:
                raise StaleError(f"the binary patch is damaged, or is for another {operation.path}")
            return new
        if old is None:
            return b"".join(
                to_bytes(e.new or "") for e in operation.edits if isinstance(e, FileEdit)
            )
        return apply(old, consolidate(self._splice(finding, e, ()) for e in operation.edits)) or b""

    def _splice(self, finding: Finding, edit: Edit | FileEdit, deleted: Collection[str]) -> Splice:
        if isinstance(edit, FileEdit) and edit.old is None:
            return Splice(self.paths.fresh(edit.path, deleted), 0, 0, to_bytes(edit.new or ""))
        try:
            target = self.paths.existing(edit.path)
        except StaleError as error:
            if isinstance(edit, Edit) and edit.quote and edit.quote.is_excerpt:
                raise UnclearError(str(error)) from None  # Audits often leave out the folder.
            raise
        current = self.contents[target.path] or b""
        if len(current) > MAX_FILE_BYTES:
            raise RefusedError(f"{target.path} is larger than 64 MiB")
        if isinstance(edit, FileEdit):
            if with_lf(current) != to_bytes(edit.old or ""):
                raise StaleError(f"{target.path} does not match the patch that deletes it")
            return Splice(target.path, 0, len(current), None)
        if edit.quote is None or isinstance(edit.new, bytes):
            splice = self._as_scanned(finding, edit, target)
            # GitLab moves a comment on to the commit that has applied its suggestion.
            if finding.thread and quotes.is_applied(current, *splice[1:3], splice.new or b""):
                raise StaleError(quotes.ALREADY_THERE)
            return splice
        return self._as_quoted(finding, edit, target, edit.quote, edit.new)

    def _as_quoted(
        self, finding: Finding, edit: Edit, target: ReportedFile, quote: Quote, new: str
    ) -> Splice:
        current = self.contents[target.path] or b""
        if edit.span:
            with contextlib.suppress(OutOfRangeError):
                if _is_in_place(edit, current):
                    return Splice(target.path, *_place(edit, current))
        # Knowing what was scanned tells apart two places that read the same.
        try:
            return self._as_scanned(finding, edit, target)
        except _ChangedError as changed:
            if quotes.count(changed.scanned, quote) > 1:
                raise  # The remaining match is only similar code.
        except StaleError:
            pass
        try:
            return Splice(target.path, *_find(current, quote, new))
        except StaleError:
            if reason := self._why_missing(target.path, quote, new):
                raise StaleError(reason) from None
            raise

    def _why_missing(self, path: str, quote: Quote, new: str) -> str | None:
        current = self.contents[path] or b""
        if quotes.count(current, quote := replace(quote, ends_file=False)):
            return None
        if quotes.count(self._versions.uncommitted(path) or b"", quote):
            return f"the quoted code is only in uncommitted edits of {path}"
        if not (quote.before or quote.after):
            return None
        if quotes.count(current, replace(quote, old=new)):
            return quotes.ALREADY_THERE
        if not quote.old or quotes.count(current, Quote(quote.old)):
            return "the file does not have the lines that the report shows around the change"
        return None

    def _as_scanned(self, finding: Finding, edit: Edit, target: ReportedFile) -> Splice:
        if (scanned := self._versions.stated(finding, edit, target)) is not None:
            return self._carried(edit, target.path, scanned)
        if not _rests_on_position(edit):
            raise StaleError("the report does not say what was scanned")
        self._versions.require_fit(finding, edit.path)
        if isinstance(outcome := self._inferred(edit.path)[id(edit)], StaleError):
            raise outcome.with_traceback(None)
        return outcome

    def _infer(self, reported: str) -> dict[int, Splice | StaleError]:
        """The outcome of each edit of a file, if all versions that may have been scanned agree."""
        path = self.paths.existing(reported).path
        outcomes: dict[int, Splice | StaleError] = {}
        edits = list(filter(_rests_on_position, self._edits[reported]))
        # Version by version, so that each is indexed and compared once.
        first, *others = self._versions.candidates(reported)
        read = {id(edit): lines_read(edit.span) for edit in edits} if others else {}
        for scanned in (first, *others):
            agreed, moved = [], _moved_lines(first, scanned) if others else ()
            for edit in edits:
                lines = read.get(id(edit)) if id(edit) in outcomes else None
                if lines and not any_within(moved, range(lines.start - 1, lines.stop + 1)):
                    agreed.append(edit)
                    continue
                try:
                    outcome: Splice | StaleError = self._carried(edit, path, scanned)
                except StaleError as error:
                    outcome = error
                known = outcomes.setdefault(id(edit), outcome)
                if known == outcome or not any(isinstance(o, Splice) for o in (known, outcome)):
                    agreed.append(edit)
                else:
                    outcomes[id(edit)] = StaleError(self._why_undecided(path, scanned))
            edits = agreed
        return outcomes

    def _why_undecided(self, path: str, scanned: bytes) -> str:
        if scanned == self._versions.uncommitted(path):
            return (
                f"{path} has uncommitted edits; commit them and scan again, "
                "or pass --found-at HEAD if the scan came before them"
            )
        problem = f"the report fits several versions of {path}, which differ at this fix"
        return f"{problem}; {NAME_THE_COMMIT}"

    def _carried(self, edit: Edit, path: str, scanned: bytes) -> Splice:
        current = self.contents[path] or b""
        try:
            if edit.span and edit.quote and not _is_in_place(edit, scanned):
                raise StaleError("the quoted code is not where the report says")
            start, end, new = _place(edit, scanned)
        except OutOfRangeError as error:
            raise StaleError(f"{error}, so it is not the {path} that was scanned") from None
        if scanned == current:
            return Splice(path, start, end, new)
        carried = carry(scanned, current, start, end)
        if carried is None:
            if scanned == self._versions.uncommitted(path):
                raise _ChangedError("the lines that it fixes have uncommitted edits", scanned)
            raise _ChangedError("the lines that it fixes have changed since the scan", scanned)
        if not _has_same_neighbours(scanned, current, start, end, new):
            raise _ChangedError("the lines beside those that it adds have changed", scanned)
        if (b"\r\n" in scanned) != (b"\r\n" in current):
            new = index_lines(current).in_local_style(new, carried[0])
        return Splice(path, *carried, new)

    def _changes_nothing(self, splice: Splice) -> bool:
        data = self.contents[splice.path]
        return data is not None and data[splice.start : splice.end] == splice.new


def _locate_finding(finding: Finding, locator: Locator, *, from_scan: bool) -> TrackedFinding:
    started = time.perf_counter()
    changes: dict[str, Any] = {}
    splices: tuple[Splice, ...] = ()
    status, reason, error_type = None, None, None
    try:
        # A closed finding is located too, so that the same fix from elsewhere merges with it.
        if not finding.edits:
            status, reason = Status.MANUAL, finding.why_manual
        elif not (splices := locator.splices(finding)):
            status, reason = Status.SKIPPED, "its fix changes nothing"
    except UnclearError as error:
        status, reason = Status.MANUAL, str(error)
    except StaleError as error:
        status, reason = Status.STALE, str(error)
    except RefusedError as error:
        status, reason, error_type = Status.FAILED, f"refused: {error}", ErrorType.EDIT_FAILED
    if finding.closed_as:
        status, reason = Status.SKIPPED, f"the report marks it {finding.closed_as}"
        error_type = None
    if splices and isinstance(finding.edits[0], Edit) and finding.edits[0].span is None:
        # The fix was found by its text, which may have moved.
        path, start, end, _ = splices[0]
        lines = index_lines(locator.contents[path] or b"").covering(start, end)
        changes = {"line_start": lines.start + 1, "line_end": lines.stop}
    shown = changes["file_path"] = finding.file_path and locator.paths.for_display(
        finding.file_path
    )
    if (
        isinstance(finding.region, Offsets)
        and not finding.line_start
        and shown
        and shown in locator.contents
    ):
        line = index_lines(locator.contents[shown] or b"").line_at(finding.region.start)
        changes["line_start"] = max(line + 1, 1)
    return TrackedFinding(
        compacted(finding.model_copy(update=changes)),
        splices,
        status,
        reason,
        error_type,
        from_scan=from_scan,
        edit_seconds=time.perf_counter() - started,
    )


def _deleted_by(edit: AnyEdit) -> str | None:
    if isinstance(edit, FileOperation):
        return edit.source if edit.deletes_source else None
    return edit.path if isinstance(edit, FileEdit) and edit.new is None else None


def _rests_on_position(edit: Edit) -> bool:
    """Whether only its position identifies the edit, as for a hunk with no context."""
    quote = edit.quote
    return bool(edit.span or (quote and quote.whole_lines and not (quote.before or quote.after)))


def _moved_lines(old: bytes, new: bytes) -> Sequence[int]:
    """The lines of `old` that have changed in `new`, or have another number there."""
    count = len(old.splitlines()) + 1
    if has_lone_cr(old):
        return range(count)
    moved, start, shift = list[int](), 0, 0
    for removed, added in changed_lines(old, new):
        moved += range(start if shift else removed.start, removed.stop)
        start, shift = removed.stop, added.stop - removed.stop
    return [*moved, *(range(start, count) if shift else ())]


def _has_same_neighbours(scanned: bytes, current: bytes, start: int, end: int, new: bytes) -> bool:
    """Whether the lines around an insertion are unchanged. If not, it may be there already."""
    old = scanned[start:end]
    if old not in new or new.count(b"\n") == old.count(b"\n"):
        return True
    after = min(end + 2, len(scanned))
    carried = carry(scanned, current, max(start - 1, 0), after)
    if carried is None:
        return False
    return (start > 0 or carried[0] == 0) and (end < after or carried[1] == len(current))


def _find(data: bytes, quote: Quote, new: str) -> tuple[int, int, bytes]:
    """Find a quote. One with no trailing context prefers the file's end if it is repeated."""
    if quote.is_excerpt:
        return excerpts.replacement(data, quote, new)
    lacks_newline = any(text and not text.endswith("\n") for text in (quote.old, new))
    if not quote.ends_file or lacks_newline:
        return quotes.replacement(data, quote, new)
    anywhere = replace(quote, ends_file=False)
    is_at_end = quotes.count(data, quote) and not is_on_its_line(quote, index_lines(data))
    start, end, written = quotes.replacement(data, quote if is_at_end else anywhere, new)
    if start == end and data.startswith(written, start):
        raise StaleError(quotes.ALREADY_THERE)
    return start, end, written


def _is_in_place(edit: Edit, data: bytes) -> bool:
    start, end, _ = _place(edit, data)
    return edit.quote is None or quotes.confirms(data, edit.quote, start, end)


def _place(edit: Edit, data: bytes) -> tuple[int, int, bytes]:
    if edit.span is None:
        assert edit.quote is not None
        assert isinstance(edit.new, str)
        return _find(data, edit.quote, edit.new)
    text = scanned_text(data, edit.span.counting)
    start, end = text.byte_range(edit.span)
    new = edit.new if isinstance(edit.new, bytes) else text.encode(edit.new)
    if edit.quote or edit.loses_line_ends:  # Tools that quote code have turned them into LF.
        new = index_lines(data).in_local_style(new, start)
    return start, end, new
