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
from wfm.findings.edits.splices import Splice
from wfm.findings.model import Confidence, Finding, Severity, rank
from wfm.findings.tracker import FindingTracker, Status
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
    rules = SensitiveFiles(contents, commands)
    for entry in tracker.having(None):
        paths = () if entry.from_scan or entry.attempts else {s.path for s in entry.splices}
        for path in sorted(paths):
            if entry.finding.is_own:
                if path == CONFIG_PATH or rules.changes_checks(path, entry.splices):
                    warn(f"your change to {path} decides what the checks run; review it")
            elif not are_named and (why := rules.why_sensitive(path, entry.splices)):
                tracker.set_status(entry.id, Status.SKIPPED, f"{path} {why}; --id tries it")


class SensitiveFiles:
    """Tells which edits of `contents` change the checks, git's hooks or wfm's own files."""

    def __init__(self, contents: Contents, commands: Sequence[str]) -> None:
        self._contents, self._commands = contents, commands
        self._hooks, pinned = f"{contents.repo.hooks_directory}/", scripts.pinned_files(commands)
        self._can_set_checks = cache(lambda path: path in pinned or is_manifest(path))
        self._why_always = cache(self._why_always_sensitive)

    def why_sensitive(self, path: str, splices: Sequence[Splice]) -> str | None:
        if why := self._why_always(path):
            return why
        return "decides what the checks run" if self.changes_checks(path, splices) else None

    def _why_always_sensitive(self, path: str) -> str | None:
        name = path.lower()
        if name == CONFIG_PATH or is_under(name, MANAGER_PATH) or record_deny_reason(name):
            return "is among wfm's settings, rules and records"
        if _HOOK_SETTINGS.match(name) or f"{self._contents.repo.root}/{path}".startswith(
            self._hooks
        ):
            return "decides what git's hooks run"
        return None

    def changes_checks(self, path: str, splices: Sequence[Splice]) -> bool:
        if not self._can_set_checks(path):
            return False
        versions = self._contents[path], self._contents.spliced(splices)[path]
        old, new = (scripts.digests_of_content(path, data, self._commands) for data in versions)
        return old != new or (is_manifest(path) and settings_differ(path, *versions))


def _names(finding: Finding) -> set[str]:
    return {name.lower() for name in (finding.id, *finding.duplicates)}
