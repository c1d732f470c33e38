"""Runs the change's tests on the old code, to see which of them the change makes pass."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from wfm.checks.recording import RecordedTest, Recording
from wfm.proof.change import ChangeSet
from wfm.proof.changed_tests import WrittenTest, match, without_source_changes
from wfm.proof.probes import Noticed, Outcome, Prober
from wfm.proof.report import Remark

_CHEAP_SECONDS, _CHEAP_SHARE = 2, 0.15
_ASSERTS_NOTHING = ("asserts_nothing", "it asserts nothing")


@dataclass
class OnOldCode:
    outcome: Outcome = field(default_factory=lambda: Outcome(Noticed.NO))
    fail_to_pass: list[str] = field(default_factory=list)
    need_new_names: list[str] = field(default_factory=list)
    crash_to_pass: list[str] = field(default_factory=list)
    hollow: list[Remark] = field(default_factory=list)
    assert_nothing: set[str] = field(default_factory=set)
    """The recorded names of the written tests that check nothing."""
    budget_used: float = 0
    """The seconds of a slow run, which count against those for undoing and mutants."""


def run_on_old_code(
    change: ChangeSet,
    prober: Prober,
    recording: Recording,
    written: Sequence[WrittenTest],
    *,
    relevant: Sequence[RecordedTest],
    changed: Collection[str],
) -> OnOldCode:
    """`relevant` are the tests that run the changed code. `changed` names those that the change
    adds or alters in any way, say through their data.
    """
    passing = recording.having("passed").values()
    cases = {each: [test for test in passing if match(each, test)] for each in written}
    found = OnOldCode(
        assert_nothing={t.name for each in written if not each.asserts for t in cases[each]},
        hollow=[_remark(each, *_ASSERTS_NOTHING) for each in written if not each.asserts],
    )
    skipped = recording.having("skipped").values()
    found.hollow += (
        _remark(each, "skipped", "it is skipped")
        for each, some in cases.items()
        if each.is_new and each.asserts and not some and any(match(each, t) for t in skipped)
    )
    kept = {
        path: without_source_changes(path, change.before[path], data)
        for path, data in change.after.overlay.items()
    }
    if (old := change.before.with_files(kept)).overlay == change.after.overlay:
        return found  # Only tests have changed.
    near = {test.name for test in relevant}
    for each, some in cases.items() if near else ():
        if each.is_new and each.asserts and some and near.isdisjoint(test.name for test in some):
            found.hollow.append(
                _remark(each, "passes_either_way", "it runs none of the changed code")
            )
    whole = sum(test.seconds for test in passing)
    if sum(test.seconds for test in relevant) > max(_CHEAP_SECONDS, _CHEAP_SHARE * whole):
        own = {test.name for some in cases.values() for test in some}
        chosen = own if any(test.name in own for test in relevant) else changed
        if any(test.name in chosen for test in relevant):
            relevant = [test for test in relevant if test.name in chosen]
        else:  # With no test of its own, the change may repair any that failed before.
            found.budget_used = sum(test.seconds for test in relevant)
    label, paths = "on the old code", {path for fix in change.code_fixes for path in fix.paths}
    outcomes = []
    for candidate in prober.candidates(old, relevant, label, stops=False):
        assert candidate.focus
        outcomes.append(outcome := prober.run(candidate))
        asked = set(candidate.focus.tests or ())
        _note_named(found, outcome, [test for test in relevant if test.name in asked], cases)
    for candidate in prober.opaque_candidates(old, paths, label, stops=False):
        outcomes.append(outcome := prober.run(candidate))
        if outcome.noticed is Noticed.YES:
            named = [t.name for t in outcome.failed if t.name not in found.assert_nothing]
            found.fail_to_pass += named if outcome.failed else _unnamed(change, recording, written)
    found.outcome = next((o for o in outcomes if o.noticed is Noticed.YES), found.outcome)
    return found


def _unnamed(change: ChangeSet, recording: Recording, written: Sequence[WrittenTest]) -> list[str]:
    """The changed test files that stand for a command whose tests have no names."""
    files = {path for fix in change.test_fixes for path in fix.paths}
    files -= {each.path for each in written} - {each.path for each in written if each.asserts}
    return sorted(files - {test.path for test in recording.tests})


def _note_named(
    found: OnOldCode,
    outcome: Outcome,
    asked: Sequence[RecordedTest],
    cases: dict[WrittenTest, list[RecordedTest]],
) -> None:
    failed, passed = outcome.recording.having("failed"), outcome.recording.having("passed")
    own = {test.name for some in cases.values() for test in some}
    did_not_load = any(test.cause == "load error" for test in failed.values())
    did_not_load |= outcome.noticed is Noticed.BY_NAME and not failed
    for name in (test.name for test in asked if test.name not in found.assert_nothing):
        cause = failed[name].cause if name in failed else None
        by_name = cause == "missing name" or (did_not_load and not cause and name not in passed)
        if by_name and name in own:
            found.need_new_names.append(name)
        if (by_name and name in own) or (cause and not by_name):
            found.fail_to_pass.append(name)
    crashed = {name for name, test in failed.items() if test.cause in ("raised", "unfinished")}
    found.crash_to_pass += sorted(crashed & found.assert_nothing)
    for each, some in cases.items():
        if (plain := _remark(each, *_ASSERTS_NOTHING)) in found.hollow and any(
            test.name in crashed for test in some
        ):
            found.hollow[
                found.hollow.index(plain)
            ].detail += ", and only shows that a crash is gone"
        if each.is_new and each.asserts and some and all(test.name in passed for test in some):
            found.hollow.append(_remark(each, "passes_either_way", "it passes on the old code too"))


def _remark(test: WrittenTest, kind: str, detail: str) -> Remark:
    return Remark(path=test.path, test=test.name, kind=kind, line=test.line_start, detail=detail)
