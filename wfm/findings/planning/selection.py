"""Which findings the user wants tried."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from wfm.errors import InputError
from wfm.findings.ledger import Ledger, Status
from wfm.findings.model import Confidence, Finding, Severity, rank
from wfm.globs import typed


@dataclass(frozen=True)
class Selection:
    severity: Severity = Severity.LOW
    """The least severity to try."""
    categories: Sequence[str] = ()
    paths: Sequence[str] = ()
    """In the syntax of `.gitignore`."""
    ids: Sequence[str] = ()
    include_low: bool = False
    tries_manual: bool = False

    def require_known_ids(self, ledger: Ledger) -> None:
        known = {name for entry in ledger for name in _names(entry.finding)}
        for id in self.ids:
            if id.lower() not in known:
                close = difflib.get_close_matches(id.lower(), known, n=1)
                hint = f'did you mean "{close[0]}"?' if close else "--dry-run --json lists the ids"
                raise InputError(f'no finding has the id "{id}"', hint)

    def apply(self, ledger: Ledger) -> None:
        """Skip what is not wanted."""
        tried = (None, Status.MANUAL) if self.tries_manual else (None,)
        for entry in ledger:
            if entry.attempts or entry.status is Status.SKIPPED:
                continue
            if option := self._excluded_by(entry.finding):
                ledger.settle(entry.id, Status.SKIPPED, f"left out by {option}")
            elif entry.status in tried and self._too_doubtful(entry.finding):
                ledger.settle(entry.id, Status.SKIPPED, "LOW confidence; --include-low tries it")

    def _too_doubtful(self, finding: Finding) -> bool:
        """Naming a finding is asking for it."""
        return finding.confidence is Confidence.LOW and not (self.include_low or self.ids)

    def _excluded_by(self, finding: Finding) -> str | None:
        category = finding.category.lower()
        if rank(finding.severity) > rank(self.severity):
            return "--severity"
        if self.categories and not any(fnmatchcase(category, c.lower()) for c in self.categories):
            return "--category"
        if self.paths and not self._is_on_a_path(finding.file_path or ""):
            return "--path"
        if self.ids and not _names(finding) & {id.lower() for id in self.ids}:
            return "--id"
        return None

    @cached_property
    def _is_on_a_path(self) -> Callable[[str], bool]:
        return typed(self.paths, "write --path as in .gitignore")


def _names(finding: Finding) -> set[str]:
    return {name.lower() for name in (finding.id, *finding.duplicates)}
