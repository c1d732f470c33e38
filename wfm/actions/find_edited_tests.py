"""Names the tests that the run has deleted, taken lines from or switched off, and the settings of
their runner that it has changed. Tests that were only added to are not named.

Run it as the first phase too: it then keeps the uncommitted tests, of which git has no copy.
"""

from typing import Any

from wfm.actions import Job
from wfm.actions._originals import content, keep, original
from wfm.checks import test_files
from wfm.checks.test_files import SKIP, bears_on_tests
from wfm.wording import count

INPUTS: dict[str, Any] = {}
OUTPUT: dict[str, Any] = {"edited_tests": ["text"]}


def perform(job: Job) -> dict[str, Any]:
    keep(job, filter(bears_on_tests, job.unrelated))
    edits = ((path, _edit(job, path)) for path in sorted(filter(bears_on_tests, job.changed)))
    return {"edited_tests": [f"{path} ({edit})" for path, edit in edits if edit]}


def _edit(job: Job, path: str) -> str | None:
    if path in job.unrelated:
        if (old := original(job, path)) is None:
            return "changed, and its uncommitted original is not kept"
    else:
        old = (job.base and job.checkout.show(job.base, path)) or b""
    new = content(job.checkout.root / path)
    if test_files.is_settings(path):
        return "runner settings"
    if test_files.is_manifest(path):
        before, after = (test_files.settings_in(path, data or b"") for data in (old, new))
        return "runner settings" if before != after else None
    if new is None:
        return "deleted"
    if lost := _lost_lines(old, new):
        return f"{count(lost, 'line')} changed or removed"
    is_switched = old and len(SKIP.findall(new)) > len(SKIP.findall(old))
    return "a test is skipped or singled out" if is_switched else None


def _lost_lines(old: bytes, new: bytes) -> int:
    """Order counts, as two expectations may be swapped."""
    import difflib

    before, after = (
        [line.rstrip() for line in data.splitlines() if line.strip()] for data in (old, new)
    )
    before = test_files.without_widened_imports(before, filter(test_files.IMPORT.match, after))
    remaining = iter(after)
    if all(line in remaining for line in before):
        return 0
    blocks = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
    return len(before) - sum(block.size for block in blocks)
