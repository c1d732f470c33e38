"""Turns a finding's edits into splices of the files as they are now, or says why it cannot."""

import contextlib
import functools
from pathlib import Path

from wfm.findings.contents import Contents
from wfm.findings.editing import quotes
from wfm.findings.editing.lines import carry, index_lines
from wfm.findings.editing.positions import OutOfRangeError, Quote, Text, to_bytes
from wfm.findings.editing.quotes import StaleError
from wfm.findings.editing.splices import Splice, consolidate
from wfm.findings.locating.paths import Paths, RefusedError, Target
from wfm.findings.locating.provenance import Provenance
from wfm.findings.model import Edit, FileEdit, Finding
from wfm.findings.sources import Batch
from wfm.wording import with_lf

MAX_FILE_BYTES = 64 * 2**20

_text = functools.lru_cache(maxsize=16)(Text)


class _ChangedError(StaleError):
    def __init__(self, scanned: bytes) -> None:
        super().__init__("the lines that it fixes have changed since the scan")
        self.scanned = scanned


class Locator:
    """Locates the findings of one report, whose scanner ran in `cwd`, in a checkout at `root`."""

    def __init__(
        self,
        contents: Contents,
        batch: Batch,
        *,
        root: Path,
        cwd: Path,
        found_at: str | None = None,
    ) -> None:
        edited = {path for finding in batch.findings for path in finding.paths}
        named = edited | {finding.file_path for finding in batch.findings if finding.file_path}
        local = any(finding.source_workflow in ("semgrep", "diff") for finding in batch.findings)
        self.paths = Paths(contents, root, cwd, named, may_be_local=local)
        self.contents = contents
        self._provenance = Provenance(contents, batch.written_ns, found_at)
        self._provenance.prefetch(map(self.paths.for_display, edited))

    def splices(self, finding: Finding) -> tuple[Splice, ...]:
        """All of the fix, or else `StaleError` or `RefusedError`."""
        try:
            located = consolidate(self._splice(finding, edit) for edit in finding.edits)
        except ValueError as error:
            raise RefusedError(str(error)) from None
        return tuple(splice for splice in located if not self._changes_nothing(splice))

    def _splice(self, finding: Finding, edit: Edit | FileEdit) -> Splice:
        if isinstance(edit, FileEdit) and edit.old is None:
            return Splice(self.paths.fresh(edit.path), 0, 0, to_bytes(edit.new or ""))
        target = self.paths.existing(edit.path)
        current = self.contents[target.path] or b""
        if len(current) > MAX_FILE_BYTES:
            raise RefusedError(f"{target.path} is larger than 64 MiB")
        if isinstance(edit, FileEdit):
            if with_lf(current) != to_bytes(edit.old or ""):
                raise StaleError(f"{target.path} is not as the patch that deletes it has it")
            return Splice(target.path, 0, len(current), None)
        if edit.quote is None or isinstance(edit.new, bytes):
            return self._as_scanned(finding, edit, target)
        return self._as_quoted(finding, edit, target, edit.quote, edit.new)

    def _as_quoted(
        self, finding: Finding, edit: Edit, target: Target, quote: Quote, new: str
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
                raise  # What is left of the quote is its lookalike.
        except StaleError:
            pass
        return Splice(target.path, *quotes.replacement(current, quote, new))

    def _as_scanned(self, finding: Finding, edit: Edit, target: Target) -> Splice:
        current = self.contents[target.path] or b""
        scanned = self._provenance.scanned(
            finding, target, is_own_file=edit.path == finding.file_path
        )
        try:
            if edit.span and edit.quote and not _is_in_place(edit, scanned):
                raise StaleError("the quoted code is not where the report says")
            start, end, new = _place(edit, scanned)
        except OutOfRangeError as error:
            raise StaleError(f"{error}, so it is not the {target.path} that was scanned") from None
        if scanned == current:
            return Splice(target.path, start, end, new)
        if (carried := carry(scanned, current, start, end)) is None:
            raise _ChangedError(scanned)
        if (b"\r\n" in scanned) != (b"\r\n" in current):
            new = index_lines(current).in_local_style(new, carried[0])
        return Splice(target.path, *carried, new)

    def _changes_nothing(self, splice: Splice) -> bool:
        data = self.contents[splice.path]
        return data is not None and data[splice.start : splice.end] == splice.new


def _is_in_place(edit: Edit, data: bytes) -> bool:
    start, end, _ = _place(edit, data)
    return edit.quote is None or quotes.confirms(data, edit.quote, start, end)


def _place(edit: Edit, data: bytes) -> tuple[int, int, bytes]:
    if edit.span is None:
        assert edit.quote is not None
        assert isinstance(edit.new, str)
        return quotes.replacement(data, edit.quote, edit.new)
    text = _text(data, edit.span.counting)
    start, end = text.byte_range(edit.span)
    new = edit.new if isinstance(edit.new, bytes) else text.encode(edit.new)
    if edit.quote or edit.loses_line_ends:  # Tools that quote code have turned them into LF.
        new = index_lines(data).in_local_style(new, start)
    return start, end, new
