"""Masks what a run of `implement` commits or posts about its findings.

Any literal that a fix removes may be a password, so records copy none. Titles, reasons, commands
and tests' names are masked, and the output of checks is summarised.
"""

import functools
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from wfm.checks.output import mask_line, mask_test_name, summarise
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.edits.undo import RecordedEdit
from wfm.findings.literals import (
    has_references,
    literals_and_words_in,
    literals_in,
    removed_literals,
    resolve_references,
)
from wfm.findings.model import Edit, text_edits
from wfm.findings.report import FindingReport, Report
from wfm.findings.sources import Source
from wfm.findings.tracker import ErrorType, FindingTracker, TrackedFinding
from wfm.git.changes import MAX_FILE_BYTES
from wfm.git.diff import is_binary
from wfm.redaction.redact import MASK, KnownValues, Redactor, mentions_secret, unusual_words

_MAX_LINES = 200
_SHORTEST_IN_A_COMMAND = 6
_END_LENGTH = 10
"""How much of a longer literal's start or end a text must have, to be searched for it."""


class RecordRedactor:
    def __init__(self, base: Contents, tracker: FindingTracker) -> None:
        self.base = base
        self._tracker = tracker
        self._literals: dict[str, tuple[str, ...]] = {}
        self._commands: dict[str, str] = {}
        self._lines = functools.lru_cache(16)(lambda path: to_text(base[path] or b"").splitlines())

    def note_landed_edits(self, edits: Mapping[str, Sequence[RecordedEdit]]) -> None:
        """Record exactly which literals the fixes that landed have removed."""
        self._literals = {
            id: tuple(
                value
                for edit in own
                for value in removed_literals(
                    edit.before + (edit.old or "") + edit.after,
                    edit.before + (edit.new or "") + edit.after,
                    edit.path,
                )
            )
            for id, own in edits.items()
        }

    def command(self, command: str) -> str:
        if command not in self._commands:
            owners = self._owners.get(command)
            values = self._literals_of_all(
                map(self._tracker.entries.get, owners) if owners else self._tracker
            )
            long = (value for value in values if len(value) >= _SHORTEST_IN_A_COMMAND)
            self._commands[command] = masker(values if owners else long)(command)
        return self._commands[command]

    def unusual_literals(self) -> KnownValues:
        """What any finding's fix removes and no sentence would have, such as a key."""
        everything = self._literals_of_all(self._tracker)
        return KnownValues(words=(v for v in everything if unusual_words(v) == [v]))

    def report(self, report: Report, redact: Redactor) -> Report:
        mask_all, unusual = masker(self._literals_of_all(self._tracker)), self.unusual_literals()

        redact_text = functools.cache(lambda text: redact(unusual.mask(text)))

        def masked_name(name: str) -> str:
            return mask_test_name(redact(mask_all(name)), redact)

        def with_masked_tests(text: str, names: Sequence[str]) -> str:
            """A name can hold anything, so all that follows its start is masked."""
            starts = [at for mark in ("::", *names) if (at := text.find(mark)) >= 0]
            start = min(starts, default=len(text))
            return text[:start] + (text[start:] and masked_name(text[start:]))

        def redacted_finding(finding: FindingReport) -> FindingReport:
            mask_own = masker(self._literals_of(entry := self._tracker[finding.id]))
            tests, error = entry.failing_tests, finding.test_error
            reason = finding.reason
            if reason and finding.error_type is ErrorType.VERIFICATION_FAILED:
                reason = with_masked_tests(reason, tests)
            title, reason = (
                text and redact_text(mask_own(text)) for text in (finding.title, reason)
            )
            masked = {
                "title": title,
                "reason": reason,
                "output": finding.output and summarise(mask_all(finding.output), redact),
                "failing_tests": list(map(masked_name, finding.failing_tests)),
                "test_error": error and mask_line(mask_all(error), redact),
            }
            is_same = masked.items() <= vars(finding).items()
            return finding if is_same else finding.model_copy(update=masked)

        public = report.model_copy(
            update={
                "findings": list(map(redacted_finding, report.findings)),
                "flaky_tests": list(map(masked_name, report.flaky_tests)),
                "warnings": [],  # They quote tests and output, and are for whoever ran wfm.
            }
        )
        if error := report.error:
            message = redact(mask_all(with_masked_tests(error.message, ())))
            public.error = error.model_copy(update={"message": message, "detail": None})
        if plan := report.plan:
            shown = [
                c.model_copy(update={"command": self.command(c.command)}) for c in plan.commands
            ]
            public.plan = plan.model_copy(update={"commands": shown})
        return public

    def patch(self, entry: TrackedFinding, redact: Redactor) -> str:
        """The patch of a failed fix, with its position and added lines but none of the file's."""
        mask = masker(literals_in(_side(entry.patch, "- "), entry.finding.file_path or ""))
        rows, is_header = [], True
        for row in entry.patch.splitlines():
            is_header = row.startswith("diff ") or (is_header and not row.startswith("@@"))
            if is_header or row.startswith("\\"):
                rows.append(row)
            elif row.startswith("+"):
                rows.append(redact.mask(mask(row)))
            else:  # After its ranges, a hunk's header quotes a line.
                hunk = re.match(r"@@ .*? @@", row)
                rows.append(hunk[0] if hunk else f"-{MASK}" if row.startswith("-") else " ")
        return "".join(f"{row}\n" for row in rows)

    @functools.cached_property
    def _owners(self) -> dict[str | None, list[str]]:
        owners: dict[str | None, list[str]] = {}
        for entry in self._tracker:
            owners.setdefault(entry.finding.verify_command, []).append(entry.id)
        return owners

    def _literals_of_all(self, entries: Iterable[TrackedFinding | None]) -> set[str]:
        known = sorted(filter(None, entries), key=lambda entry: entry.finding.file_path or "")
        paths = (entry.finding.file_path for entry in known if entry.id not in self._literals)
        self.base.prefetch(path for path in paths if path and path in self.base)
        return {value for entry in known for value in self._literals_of(entry)}

    def _literals_of(self, entry: TrackedFinding) -> tuple[str, ...]:
        if entry.id not in self._literals:
            finding, path = entry.finding, entry.finding.file_path or ""
            old = [finding.current_code or "", _side(entry.patch, "-")]
            new = [_side(entry.patch, "+")]
            for edit in text_edits(finding.edits):
                quote = edit.quote and edit.quote.old if isinstance(edit, Edit) else edit.old
                old.append(quote or "")
                new.append(to_text(edit.new) if isinstance(edit.new, bytes) else edit.new or "")
            if path in self.base and not is_binary(self.base[path] or b""):
                spans = (s for s in entry.splices if s.path == path)
                old += (_lines_around(self.base[path] or b"", s.start, s.end) for s in spans)
                if first := finding.line_start:
                    last = min(finding.line_end or first, first + _MAX_LINES)
                    old += self._lines_between(path, first, last)
                elif not finding.edits:  # It may be about any line.
                    old += self._lines(path)
            any_word = bool(finding.edits or entry.patch) or mentions_secret(finding.title)
            removed = removed_literals("\n".join(old), "\n".join(new), path, any_word=any_word)
            self._literals[entry.id] = tuple(removed)
        return self._literals[entry.id]

    def _lines_between(self, path: str, first: int, last: int) -> Iterable[str]:
        """A file that is too large to edit is not split, which could use up the memory."""
        if len(data := self.base[path] or b"") <= MAX_FILE_BYTES:
            return self._lines(path)[first - 1 : last]
        lines = zip(range(1, last + 1), io.BytesIO(data), strict=False)
        return (to_text(line).rstrip("\r\n") for number, line in lines if number >= first)


def masker(values: Iterable[str]) -> Callable[[str], str]:
    """A function that masks any of `values`, even one that a text has cut short."""
    by_end = defaultdict(list)
    for value in values:
        by_end[value[:_END_LENGTH]].append(value)
        by_end[value[-_END_LENGTH:]].append(value)
    if not (sizes := set(map(len, by_end))):
        return str

    def mask(text: str) -> str:
        if len(by_end) < len(text):
            ends: Iterable[str] = filter(text.__contains__, by_end)
        else:
            ends = by_end.keys() & (text[at : at + n] for n in sizes for at in range(len(text)))
        shown = {value for end in ends for value in by_end[end]}
        return KnownValues(shown).mask(text) if shown else text

    return mask


def literals_removed_since(
    earlier: Sequence[Contents], after: Contents, paths: Iterable[str]
) -> set[str]:
    """The literals that, since any of `earlier`, are on removed lines and on no added line."""
    found: set[str] = set()
    for path in paths:
        new = _distinct_lines(after[path])
        for old in map(_distinct_lines, {before[path] for before in earlier}):
            if gone := literals_and_words_in("\n".join(old - new), path) - found:
                found |= gone - literals_and_words_in("\n".join(new - old), path)
    return found


def with_literals(source: Source, base: Contents) -> Source:
    """Resolve the references to literals in an analysis run's findings."""
    if b"[masked:" not in source.data:
        return source
    try:
        document = json.loads(source.data)
        findings = document["findings"] if isinstance(document, dict) else document
        for finding in findings:
            if has_references(finding) and (path := finding["file_path"]) in base:
                finding.update(resolve_references(finding, to_text(base[path] or b"")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return source  # wfm did not write it.
    return replace(source, data=json.dumps(document).encode())


def _distinct_lines(data: bytes | None) -> set[str]:
    return set(to_text(data or b"").splitlines())


def _side(patch: str, marks: str) -> str:
    rows = (row for row in patch.splitlines() if not row.startswith(("--- ", "+++ ")))
    return "\n".join(row[1:] for row in rows if row.startswith(tuple(marks)))


def _lines_around(data: bytes, start: int, end: int) -> str:
    return to_text(data[data.rfind(b"\n", 0, start) + 1 : data.find(b"\n", end) + 1 or None])
