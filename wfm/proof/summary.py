"""A proof as text, for a terminal, an agent or a comment. What needs work comes first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from wfm.checks import test_files
from wfm.checks.evidence import Evidence, no_test_runs
from wfm.proof.report import Change, Culprit, Proof, Remark
from wfm.text import count, join_first, one_line

T = TypeVar("T")
Style = Callable[[str, str], str]
"""Given a text and its role, which is `heading`, `good`, `bad` or `weak`, it may add colour."""

_MOST_CHANGES, _MOST_ROWS, _MOST_PINNED = 10, 5, 4
_NAME_WIDTH = 100
_ORDER = (
    Evidence.UNTESTED,
    Evidence.EXECUTED,
    Evidence.LOADED,
    Evidence.PINNED,
    Evidence.EQUIVALENT,
)
_ROLES = {Evidence.UNTESTED: "bad", Evidence.PINNED: "good"}


def lines(proof: Proof, style: Style = lambda text, role: text) -> Iterator[str]:
    yield from sections(proof, style)
    yield style(verdict(proof), "good" if proof.proved else "bad")
    yield from filter(None, [next_step(proof)])


def sections(proof: Proof, style: Style = lambda text, role: text) -> Iterator[str]:
    """All but the verdict."""

    def section(title: str, items: Sequence[T], show: Callable[[T], str]) -> Iterator[str]:
        if items:
            yield style(f"{title} ({len(items):,})", "heading")
            yield from (
                f"  {line}" for item in items[:_MOST_ROWS] for line in show(item).split("\n")
            )
            yield from _more(len(items) - _MOST_ROWS)
            yield ""

    yield from section("Hunks that break the tests", proof.culprits, _culprit)
    if not proof.culprits:
        yield from section("Failing tests", proof.failing, _name)
    yield from _changes(proof, style) if proof.green else ()
    yield from section("Weakened tests", proof.weakened, _remark)
    yield from section("New tests that show nothing", proof.hollow, _remark)
    yield from section(
        "Tests that fail on the old code and pass now",
        proof.fail_to_pass,
        lambda name: _name(name) + "  (it uses a new name)" * (name in proof.need_new_names),
    )
    yield from section("To review", proof.review, _remark)
    yield from section("Failing on the base too", proof.failing_on_base, _name)
    yield from section("Flaky", proof.flaky_tests, _name)
    if proof.not_code and proof.green:
        yield f"Not judged, as it is not code: {one_line(join_first(proof.not_code, 3), 200)}"


def verdict(proof: Proof) -> str:
    levels = Counter(change.evidence for change in proof.changes)
    parts = [f"{levels[level]:,} {level}" for level in _ORDER if levels[level]]
    if not proof.green:
        failing = f"{count(len(proof.failing), 'test')} failed" if proof.failing else ""
        parts = [failing or "the tests do not pass"]
    parts = parts or ["no code changed"]
    parts += [f"{count(len(proof.weakened), 'test')} weakened"] if proof.weakened else []
    passed = (
        f"{count(proof.tests_passed, 'test')} passed" if proof.tests_passed else "The tests passed"
    )
    unnoticed = sum(len(change.survivors) for change in proof.changes)
    passed += f", and missed {count(unnoticed, 'edit')}" if unnoticed else ""
    ending = f" {passed}." if proof.green else ""
    return f"{'Proved' if proof.proved else 'Not proved'}: {', '.join(parts)}.{ending}"


def next_step(proof: Proof) -> str:
    if not all(test_files.is_test(culprit.path) for culprit in proof.culprits):
        return "Next: fix the hunks above, not the tests that catch them."
    if proof.weakened:
        return "Next: restore the weakened tests, or tell the reviewer why they had to change."
    if not proof.green:
        return "Next: fix the tests above, or the code that they need." if proof.culprits else ""
    if any(change.evidence is Evidence.UNTESTED for change in proof.changes):
        return "Next: add tests that run the untested lines, or remove that code."
    if any(change.survivors for change in proof.changes):
        return "Next: add an assertion that fails for each edit that no test notices."
    if unchecked := sum(change.unchecked for change in proof.changes):
        return (
            f"Next: a larger --budget checks the {count(unchecked, 'piece')} that time ran out for."
        )
    return ""


def location(path: str, first: int | None, last: int | None = None) -> str:
    span = f":{first}" + (f"-{last}" if last and last > first else "") if first else ""
    return one_line(path, 200) + span


def _changes(proof: Proof, style: Style) -> Iterator[str]:
    code = [change for change in proof.changes if change.evidence is not Evidence.EQUIVALENT]
    code.sort(key=lambda change: (_ORDER.index(change.evidence), not change.survivors))
    weak = sum(change.evidence is not Evidence.PINNED for change in code)
    shown = code[: min(weak + _MOST_PINNED, _MOST_CHANGES)]
    if not shown:
        return
    yield style("Changed code", "heading")
    for change in shown:
        level = style(f"{change.evidence:8}", _ROLES.get(change.evidence, "weak"))
        where = location(change.path, change.line_start, change.line_end)
        parts = (where, one_line(change.symbol, 60), describe_evidence(change))
        yield f"  {level}  {'  '.join(filter(None, parts))}"
        for survivor in change.survivors:
            what = "undoing this" if survivor.kind == "undo" else "this edit"
            yield f"      no test notices {what}, at line {survivor.line}:"
            yield from (f"        {line}" for line in survivor.diff.split("\n"))
    yield from _more(len(code) - len(shown))
    yield ""


def describe_evidence(change: Change) -> str:
    """The tests that hold a change, or the lines that lack one."""
    if change.evidence is Evidence.UNTESTED:
        return no_test_runs(change.untested_lines) if change.untested_lines else "no test loads it"
    tests = ""
    if change.tests:
        more = f" and {change.test_count - 1:,} more" if change.test_count > 1 else ""
        group, _, test = change.tests[0].partition("::")
        tests = f"by {_name(test or f'the tests in {group}')}{more}"
    return " ".join(filter(None, [tests, "(no time for mutants)" * change.unchecked]))


def _culprit(culprit: Culprit) -> str:
    where = location(culprit.path, culprit.line_start, culprit.line_end)
    tests = f"  fails {join_first(list(map(_name, culprit.tests)), 2)}" if culprit.tests else ""
    return f"{where}{tests}\n    {culprit.message}"


def _remark(remark: Remark) -> str:
    parts = (location(remark.path, remark.line), _name(remark.test or ""))
    return "  ".join(filter(None, [*parts, one_line(remark.detail or remark.kind, 200)]))


def _name(name: str) -> str:
    """The path of Go's root package is a dot."""
    return one_line(name.removeprefix(".::"), _NAME_WIDTH)


def _more(number: int) -> list[str]:
    return [f"  and {number:,} more (--json lists all)"] if number > 0 else []
