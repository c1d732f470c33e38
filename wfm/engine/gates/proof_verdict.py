"""Whether a proof shows what a request needs. If not: what the agent can do, or a person must."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wfm.checks.equivalence import Comparison, edits_between, is_prose
from wfm.checks.evidence import Evidence
from wfm.checks.statements import Source
from wfm.checks.test_files import bears_on_tests
from wfm.git.changes import FileChange
from wfm.proof.red import written_in
from wfm.proof.report import Change, Proof
from wfm.proof.summary import location
from wfm.text import count, join_first, one_line
from wfm.workflows.requests import ChangeKind

_SUSPECT = ("special_case", "detects_runner")
_EMPTY_TESTS = {"asserts_nothing": "nothing is asserted by {}", "skipped": "the runner skips {}"}


@dataclass(frozen=True)
class Verdict:
    summary: str
    """What has been shown, or why nothing could be."""
    shortfalls: list[str] = field(default_factory=list)
    """What the agent can put right."""
    doubts: list[str] = field(default_factory=list)
    """What only a person can accept."""
    has_evidence: bool = True

    @property
    def proved(self) -> bool:
        return self.has_evidence and not (self.shortfalls or self.doubts)


def judge(proof: Proof, kind: ChangeKind, files: Sequence[FileChange]) -> Verdict:
    """`proof` is of the change to `files`, whose tests pass."""
    code = [change for change in proof.changes if change.evidence is not Evidence.EQUIVALENT]
    gone = {file.path for file in files if not file[1]}
    shortfalls = list(_untested([change for change in code if change.path not in gone]))
    doubts = list(_suspicions(proof))
    if unused := [c.path for c in code if c.path in gone and c.evidence is Evidence.UNTESTED]:
        doubts.append(f"no test shows that the deleted {join_first(unused, 3)} was unused")
    changes_tests = any(map(_changes_tests, files))
    if kind is ChangeKind.BEHAVIOUR:
        if not _shows_new_behaviour(proof, code):
            if proof.not_code and not code:
                doubts.append(f"no code has changed, only {join_first(proof.not_code, 3)}")
            else:
                shortfalls.insert(0, _why_no_new_behaviour(proof, code))
        elif not proof.not_code and all(is_prose(change.path) for change in code):
            doubts.append("the request seems to be about code, and no code has changed")
    elif kind is ChangeKind.TESTS and not code:
        if lack := _why_no_new_tests(proof, changes_tests=changes_tests):
            shortfalls.append(lack)
    elif kind is ChangeKind.REFACTORING and not (code or changes_tests):
        only = join_first(proof.not_code, 3) or "comments or layout"
        doubts.append(f"the request is to change code, and the change is only to {only}")
    elif kind is ChangeKind.CHORE and not (code or changes_tests or proof.not_code):
        doubts.append("only comments or layout have changed")
    return Verdict(_describe(proof, code), shortfalls, doubts)


def _changes_tests(file: FileChange) -> bool:
    """Whether more than a comment has changed in a test, or in what tests read."""
    old, new = (version and (version.data or b"") for version in file)
    if not bears_on_tests(file.path):
        return bool(written_in({file.path: (old, new)}))  # Such as doctests.
    if old is None or new is None or file.versions[0].path != file.path:
        return True
    sources = Source(file.path, old), Source(file.path, new)
    return any(Comparison(*sources, edits_between(old, new)).sites)


def _why_no_new_tests(proof: Proof, *, changes_tests: bool) -> str:
    for kind, problem in _EMPTY_TESTS.items():
        if names := [note.test or note.path for note in proof.hollow if note.kind == kind]:
            return problem.format(join_first(names, 3))
    return "" if changes_tests else "the request is for tests, and none has changed"


def _shows_new_behaviour(proof: Proof, code: list[Change]) -> bool:
    """That the old code lacks a name says nothing of what the new name does."""
    if proof.crash_to_pass or set(proof.fail_to_pass) - set(proof.need_new_names):
        return True
    is_held = any(change.noticed for change in code)
    return bool(proof.fail_to_pass) and (is_held or not any(change.survivors for change in code))


def _why_no_new_behaviour(proof: Proof, code: list[Change]) -> str:
    if proof.fail_to_pass:
        return "the new tests need a new name, and notice nothing that it does; assert its results"
    if not code:
        return "no code has changed, and the request is for a fix or a feature; make that change"
    return "no test fails on the old code; add one that asserts the behaviour which was asked for"


def _untested(code: list[Change]) -> Iterator[str]:
    places = [
        location(change.path, min(lines, default=None), max(lines, default=None))
        for change in code
        if change.evidence is Evidence.UNTESTED
        for lines in [change.untested_lines]
    ]
    if places:
        yield f"no test runs {join_first(places, 5)}; test that, or remove it"


def _suspicions(proof: Proof) -> Iterator[str]:
    if weakened := [f"{_name(note.test or note.path)} ({note.kind})" for note in proof.weakened]:
        yield f"the tests are weaker: {join_first(weakened, 3)}"
    if places := [location(note.path, note.line) for note in proof.review if note.kind in _SUSPECT]:
        yield f"the code seems to treat its tests specially, at {join_first(places, 3)}"


def _describe(proof: Proof, code: list[Change]) -> str:
    parts = []
    if names := list(dict.fromkeys(map(_name, proof.fail_to_pass + proof.crash_to_pass))):
        parts.append(f"{join_first(names, 2)} failed on the old code")
    is_only_loaded = any(change.evidence is Evidence.LOADED for change in code)
    reached = f"tests {'load' if is_only_loaded else 'run'} the changed code"
    if missed := [location(c.path, each.line) for c in code for each in c.survivors]:
        where = join_first(list(dict.fromkeys(missed)), 3)
        parts.append(f"{reached}, but miss {count(len(missed), 'edit')} at {where}")
    elif code:
        is_pinned = all(change.meets("pinned") for change in code)
        parts.append(reached + ", and notice edits to it" * is_pinned)
    passing = count(proof.tests_passed, "test") if proof.tests_passed else "the tests"
    return "; ".join([*(parts or ["no code changed"]), f"{passing} passed"])


def _name(test: str) -> str:
    """Without its file and groups, and without its parameters, which may be private data."""
    return one_line(test.partition("[")[0].rpartition("::")[2].rpartition(" > ")[2], 80)
