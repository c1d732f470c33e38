"""Finds the tests that passed on the base and no longer run, where the source does not show why.

Settings, a macro or a computed table can all take tests away.
"""

from collections import defaultdict
from collections.abc import Iterator

from wfm import languages
from wfm.checks.result import Result
from wfm.checks.suite import ChangeSuite
from wfm.checks.verifier import Verifier
from wfm.proof.change import ChangeSet
from wfm.proof.changed_tests import TestChanges
from wfm.proof.report import Remark
from wfm.text import count

_HOW = {
    "switched_off": "not run now",
    "skipped": "now skipped",
    "deleted": "gone",
    "cut_short": "gone",
}


def find_lost_tests(
    change: ChangeSet, verifier: Verifier, suite: ChangeSuite, result: Result, edits: TestChanges
) -> Iterator[Remark]:
    """A remark for each file and kind. `result` is the suite's complete run of the change."""
    passed, skipped = result.recording.having("passed"), result.recording.having("skipped")
    ran, gone = {_without_case(name) for name in passed}, suite.no_longer_run(result)
    has_fewer = len(set(gone) - skipped.keys()) > len(passed.keys() - suite.on_base.keys())
    replaced = [f"::{note.test}" for note in edits.review if note.test]
    replaced += [f"::{test}" for _, test in edits.renamed]

    def kind_of(name: str) -> str | None:
        function = _without_case(name)
        if _is_in_unchanged_file(name, change):
            is_explained = any(note.kind == "switched_off" for note in edits.weakened)
            return None if is_explained or function in ran else "switched_off"
        if edits.weakened:
            return None
        if name in skipped:
            return "skipped"
        if not has_fewer:
            return None
        if function in ran:
            return "cut_short"
        return None if function.endswith(tuple(replaced)) else "deleted"

    kinds = {name: kind for name in gone if (kind := kind_of(name))}
    verifier.settle(suite, kinds)
    lost = defaultdict(list)
    for name in (name for name in kinds if suite.on_base.get(name) == "passed"):
        path, _, test = name.partition("::")
        lost[path, kinds[name]].append(test)
    for (path, kind), tests in lost.items():
        detail = f"{count(len(tests), 'test')} that passed on the base: {_HOW[kind]}"
        yield Remark(path=path, test=tests[0], kind=kind, detail=detail)


def _without_case(name: str) -> str:
    return name.partition("[")[0]


def _is_in_unchanged_file(name: str, change: ChangeSet) -> bool:
    """Go and Rust name a test after its package, so its file is not known."""
    path = name.partition("::")[0]
    language = languages.parsable_language(path)
    return bool(language and language.code.runs_top_level) and path not in change.after.overlay
