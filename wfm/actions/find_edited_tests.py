"""The action `find_edited_tests`."""

from typing import Any

from wfm.actions import Job, action
from wfm.actions._originals import content, keep_tests, of_ignored_tests, original
from wfm.checks.test_files import bears_on_tests, can_affect_tests


@action(output={"edited_tests": ["text"]})
def find_edited_tests(job: Job) -> dict[str, Any]:
    """Names the tests that the run has deleted, skipped, changed or redefined, and the settings of
    their runner that it has changed. New tests, assertions and cases are not named, nor is
    formatting.

    Run it as the first phase too: it then keeps the uncommitted tests, of which git has no copy.
    """
    keep_tests(job)
    ignored = of_ignored_tests(job)
    paths = sorted({*filter(can_affect_tests, job.changed), *ignored})
    edits = ((path, _edits(job, path, ignored.get(path))) for path in paths)
    return {"edited_tests": [f"{path} ({edit})" for path, edit in edits if edit]}


def _edits(job: Job, path: str, ignored_copy: bytes | None) -> str:
    from wfm.checks.test_edits import WEAKENING, find_edits, summarize

    def as_found(path: str) -> bytes | None:
        if path in job.unrelated:
            return original(job, path)
        return job.checkout.show(job.base, path) if job.base else None

    old = as_found(path) if ignored_copy is None else ignored_copy
    if old is None and path in job.unrelated and bears_on_tests(path):
        return "changed, and its uncommitted original is not kept"
    edits = find_edits(path, old, content(job.checkout.root / path), read_old=as_found)
    return summarize([edit for edit in edits if edit.kind in WEAKENING])
