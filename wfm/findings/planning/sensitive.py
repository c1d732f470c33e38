"""Leaves out the fixes that would change how fixes are judged, or what runs later unasked."""

import re
from collections.abc import Sequence

from wfm.checks import harness
from wfm.checks.test_edits.settings import settings_differ
from wfm.checks.test_files import is_manifest
from wfm.findings.contents import Contents
from wfm.findings.ledger import Entry, Ledger, Status
from wfm.layout import CONFIG_PATH, MANAGER_PATH
from wfm.store.guards import record_objection

_HOOK_SETTINGS = re.compile(r"\.pre-commit-config\.ya?ml$|\.?lefthook(?:-local)?[./]|\.husky/")


def leave_out(ledger: Ledger, contents: Contents, commands: Sequence[str]) -> None:
    """A scanner that the user has named is trusted like the checks. A report's file is not."""
    repo = contents.repo
    hooks, pinned = f"{repo.hooks_directory}/", harness.files(commands)

    def objection(entry: Entry, path: str) -> str | None:
        name = path.lower()
        if name == CONFIG_PATH or name.startswith(f"{MANAGER_PATH}/") or record_objection(name):
            return "is among wfm's settings, rules and records"
        if _HOOK_SETTINGS.match(name) or f"{repo.root}/{path}".startswith(hooks):
            return "decides what git's hooks run"
        if path not in pinned and not is_manifest(path):
            return None
        versions = contents[path], contents.spliced(entry.splices)[path]
        old, new = (harness.of_version(path, data, commands) for data in versions)
        is_changed = old != new or (is_manifest(path) and settings_differ(path, *versions))
        return "decides what the checks run" if is_changed else None

    for entry in ledger.having(None):
        paths = () if entry.from_scan or entry.attempts else {s.path for s in entry.splices}
        for path in sorted(paths):
            if why := objection(entry, path):
                ledger.settle(entry.id, Status.SKIPPED, f"{path} {why}; --id tries it")
