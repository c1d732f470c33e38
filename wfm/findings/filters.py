"""Skips the findings that the user has not selected, and those whose fixes are sensitive."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property

from wfm.checks import scripts
from wfm.checks.test_edits.settings import settings_differ
from wfm.checks.test_files import is_manifest
from wfm.errors import InputError
from wfm.findings.contents import Contents
from wfm.findings.model import Confidence, Finding, Severity, rank
from wfm.findings.tracker import FindingTracker, Status, TrackedFinding
from wfm.globs import strict_matcher
from wfm.paths import CONFIG_PATH, MANAGER_PATH, is_under
from wfm.runs.protected_paths import record_deny_reason

_HOOK_SETTINGS = re.compile(r"\.pre-commit-config\.ya?ml$|\.?lefthook(?:-local)?[./]|\.husky/")


@dataclass(frozen=True)
class FindingFilter:
    severity: Severity = Severity.LOW
    """The least severity to try."""
    categories: Sequence[str] = ()
    paths: Sequence[str] = ()
    """Patterns in the syntax of `.gitignore`."""
    ids: Sequence[str] = ()
    include_low: bool = False
    tries_manual: bool = False

    def require_known_ids(self, tracker: FindingTracker) -> None:
        known = {name for entry in tracker for name in _names(entry.finding)}
        for id in self.ids:
            if id.lower() not in known:
                close = difflib.get_close_matches(id.lower(), known, n=1)
                hint = f'did you mean "{close[0]}"?' if close else "--dry-run --json lists the ids"
                raise InputError(f'no finding has the id "{id}"', hint)

    def apply(self, tracker: FindingTracker) -> None:
        """Skip the findings that the filter excludes."""
        tried = (None, Status.MANUAL) if self.tries_manual else (None,)
        for entry in tracker:
            if entry.attempts or entry.status is Status.SKIPPED:
                continue
            if option := self._excluded_by(entry.finding):
                tracker.set_status(entry.id, Status.SKIPPED, f"left out by {option}")
            elif entry.status in tried and self._too_doubtful(entry.finding):
                tracker.set_status(
                    entry.id, Status.SKIPPED, "LOW confidence; --include-low tries it"
                )

    def _too_doubtful(self, finding: Finding) -> bool:
        """LOW confidence excludes a finding, unless the user selects findings by id."""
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
        return strict_matcher(self.paths, "write --path as in .gitignore")


def skip_sensitive(
    tracker: FindingTracker,
    contents: Contents,
    commands: Sequence[str],
    warn: Callable[[str], None],
    *,
    are_named: bool,
) -> None:
    """Skip the fixes that would change the checks, git's hooks or wfm's own files.

    Fixes from `--scan` are exempt: the user named that command, so it is trusted like the checks.
    So are findings that `are_named` by id. The user's own hunks are never skipped, but one that
    changes the checks gets a warning, since they then run as it has left them.
    """
    repo = contents.repo
    hooks, pinned = f"{repo.hooks_directory}/", scripts.pinned_files(commands)
    can_set_checks = cache(lambda path: path in pinned or is_manifest(path))

    def changes_checks(entry: TrackedFinding, path: str) -> bool:
        return can_set_checks(path) and _changes_checks(entry, path, contents, commands)

    def why_sensitive(entry: TrackedFinding, path: str) -> str | None:
        name = path.lower()
        if name == CONFIG_PATH or is_under(name, MANAGER_PATH) or record_deny_reason(name):
            return "is among wfm's settings, rules and records"
        if _HOOK_SETTINGS.match(name) or f"{repo.root}/{path}".startswith(hooks):
            return "decides what git's hooks run"
        return "decides what the checks run" if changes_checks(entry, path) else None

    for entry in tracker.having(None):
        paths = () if entry.from_scan or entry.attempts else {s.path for s in entry.splices}
        for path in sorted(paths):
            if entry.finding.is_own:
                if path == CONFIG_PATH or changes_checks(entry, path):
                    warn(f"your change to {path} decides what the checks run; review it")
            elif not are_named and (why := why_sensitive(entry, path)):
                tracker.set_status(entry.id, Status.SKIPPED, f"{path} {why}; --id tries it")


def _changes_checks(
    entry: TrackedFinding, path: str, contents: Contents, commands: Sequence[str]
) -> bool:
    versions = contents[path], contents.spliced(entry.splices)[path]
    old, new = (scripts.digests_of_content(path, data, commands) for data in versions)
    return old != new or (is_manifest(path) and settings_differ(path, *versions))


def _names(finding: Finding) -> set[str]:
    return {name.lower() for name in (finding.id, *finding.duplicates)}
