"""Lets an agent repair the frozen tests that its run wrote.

A repair leaves a test no weaker, and still failing on the old code for the right reason. That alone
would let the agent expect whatever its wrong code returns. So the test as it was frozen must also
have no objection to the new code: it passes, or it cannot run.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from wfm.checks.recording import Request
from wfm.checks.result import Result
from wfm.checks.test_edits import find_edits
from wfm.checks.test_edits.repairs import is_no_weaker, only_corrects_names
from wfm.checks.test_edits.verdicts import Files
from wfm.engine import scratch_tests, starting_point
from wfm.engine.gates import tests
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import UnverifiableError
from wfm.git.worktree import Overlay
from wfm.proof import red
from wfm.proof.changed_tests import without_source_changes
from wfm.workflows.templates import ShellCommand


class Judgement(NamedTuple):
    accepted: dict[str, str]
    """What each repair is accepted for, as in `Freeze.repaired`."""
    refused: dict[str, str]
    """The other files, each with any reason that its edits do not show."""


def judge(run: WorkflowRun, phase: str, frozen: Mapping[str, bytes]) -> Judgement:
    """`frozen` has the edited files as they were when `phase` passed."""
    start = run.state.phases[phase].first_start
    before, now = (starting_point.read_at(run, tree, frozen) for tree in (start, run.state.tree))
    refused = {}
    for path, was in frozen.items():
        if not ((new := now[path]) and is_no_weaker(path, was, new)):
            refused[path] = ""
        elif not {*find_edits(path, before[path], new)} <= {*find_edits(path, before[path], was)}:
            refused[path] = f"only the tests that {phase} wrote can be repaired"
    if rest := {path: was for path, was in frozen.items() if path not in refused}:
        try:
            why = _try_out(run, phase, rest, {path: (before[path], now[path]) for path in rest})
        except UnverifiableError as error:
            why = f"the repair cannot be checked, as {error.message}"
        refused |= dict.fromkeys(rest if why else (), why)
    # New values are safe only beside this code. Later code could be wrong, and fit them.
    entries = run.state.trees[run.state.tree].files
    accepted = {
        path: entries[path] if only_corrects_names(path, was, now[path] or b"") else run.state.tree
        for path, was in frozen.items()
        if path not in refused
    }
    return Judgement(accepted, refused)


def _try_out(run: WorkflowRun, phase: str, frozen: Mapping[str, bytes], edited: Files) -> str:
    """`edited` has each file as it was before the phase, and as it is now."""
    state, start = run.state, run.state.phases[phase].first_start
    paths = {*state.changed_since(start), *edited}
    before, now = (starting_point.read_at(run, tree, paths) for tree in (start, state.tree))
    with_modes = starting_point.files_at(run, state.tree)
    now |= {path: with_modes[path] for path in paths & with_modes.keys()}
    old_tests = {path: without_source_changes(path, now[path], frozen[path]) for path in frozen}
    old_code = {path: without_source_changes(path, before[path], now[path]) for path in paths}
    shown, awaited = next(iter(state.awaited_tests[phase].items()))
    command, earlier = ShellCommand(shown, shown), starting_point.files_at(run, start)
    with scratch_tests.open_scratch(run, phase, command, earlier) as run_on:

        def run_tests(overlay: Overlay, files: Files) -> red.RedRun:
            def run_unlinted(request: Request) -> Result:
                return run_on(overlay, replace(request, skips_linters=True))

            return red.run_written(run_unlinted, red.written_in(files), files)

        as_frozen = run_tests(
            now | old_tests, {path: (before[path], frozen[path]) for path in frozen}
        )
        why = _objection_of_frozen(as_frozen, frozen, edited)
        return why or _objection_on_old_code(run_tests(old_code, edited), awaited)


def _objection_of_frozen(found: red.RedRun, frozen: Mapping[str, bytes], edited: Files) -> str:
    result = found.result
    failing = [t for t in result.recording.having("failed").values() if t not in found.others]
    if not (result.has_ended and (failing or result.recording.having("passed") or found.mistakes)):
        return "wfm could not run the test as it was frozen"
    for test in failing:
        if test.cause in ("assertion", "raised", "unfinished", None):
            said = red.judge_failure(test, edited)[0].describe()
            return f"as it was frozen, {said}, so change the code and not the test"
    could_not_run = failing or not result.recording.having("passed")
    corrected = (only_corrects_names(path, frozen[path], edited[path][1] or b"") for path in frozen)
    if could_not_run and not all(corrected):
        return "a repair may correct names and imports, and may not change a value"
    return ""


def _objection_on_old_code(found: red.RedRun, awaited: list[str]) -> str:
    if found.mistakes:
        return f"now {found.mistakes[0].describe()}"
    ran = found.result.recording.having
    for name in awaited:
        passes, fails = (any(tests.covers(name, t) for t in ran(s)) for s in ("passed", "failed"))
        if passes and not fails:
            return f"{name} now passes on the old code too"
    return "" if found.result.has_ended else f"on the old code, it {found.result.describe()}"
