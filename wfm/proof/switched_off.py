"""Finds the tests that no longer run, although their own files are as they were."""

from collections import defaultdict
from collections.abc import Iterator

from wfm import languages
from wfm.checks.result import Result
from wfm.checks.suite import ChangeSuite
from wfm.checks.verifier import Verifier
from wfm.proof.change import ChangeSet
from wfm.proof.report import Remark
from wfm.text import count


def find_switched_off(
    change: ChangeSet, verifier: Verifier, suite: ChangeSuite, result: Result
) -> Iterator[Remark]:
    """A remark for each file. `result` is the suite's complete run of the change."""
    ran = {name.partition("[")[0] for name in result.recording.having("passed")}
    gone = [
        name
        for name in suite.no_longer_run(result)
        if name.partition("[")[0] not in ran and _is_in_unchanged_file(name, change)
    ]
    verifier.settle(suite, gone)
    by_file = defaultdict(list)
    for name in (name for name in gone if suite.on_base.get(name) == "passed"):
        path, _, test = name.partition("::")
        by_file[path].append(test)
    for path, tests in by_file.items():
        detail = f"{count(len(tests), 'test')} of this file passed on the base, and did not run"
        yield Remark(path=path, test=tests[0], kind="switched_off", detail=detail)


def _is_in_unchanged_file(name: str, change: ChangeSet) -> bool:
    """Go and Rust name a test after its package, so its file is not known."""
    path = name.partition("::")[0]
    language = languages.parsable_language(path)
    return bool(language and language.code.runs_top_level) and path not in change.after.overlay
