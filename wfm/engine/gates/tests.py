"""The gates `passes` and `fails`, which run the tests."""

import re
from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from pathlib import PurePosixPath
from typing import Any

from wfm import languages
from wfm.checks import scripts
from wfm.checks.output import Case, hash_parameters
from wfm.checks.test_files import test_patterns
from wfm.engine import commands
from wfm.engine.commands import Execution
from wfm.engine.gates import freshness, protected_paths
from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Freeze, Refusal
from wfm.engine.state.variables import Scope
from wfm.globs import matching
from wfm.text import join_first, short_hash
from wfm.workflows.model import Gate
from wfm.workflows.templates import ShellCommand

_NO_NEW_FAILURE = "no new test was seen to fail"


def describe_passes(scope: Scope, gate: Gate) -> str:
    return f"`{scope.command(gate.passes or '').shown}` passes"


def check_passes(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`passes: COMMAND` succeeds, and runs the tests that an earlier phase saw fail."""
    command = context.scope.command(gate.passes or "")
    return require_pass(context, command, allow_failing=gate.allow_failing)


def require_pass(
    context: GateContext, command: ShellCommand, *, allow_failing: bool = False
) -> Iterator[Refusal]:
    state = context.run.state
    if not command.script.strip():
        yield Refusal("passes", "the command is empty, which proves nothing", is_fault=True)
        return
    has_passed = state.last_passes.get(command.shown) == state.tree
    if not (has_passed and freshness.is_fresh(context.run, "passes", command)):
        execution = commands.check(context.run, context.phase.id, command)
        passed = {case.name for case in execution.cases if case.passed}
        missing = list(require_awaited(context, command, passed))
        context.log(execution, holds=not missing)
        if execution.result.outcome != "passed":
            yield execution.refusal("passes")
            return
        if missing:
            yield replace(missing[0], output=execution.result.output)
            return
        freshness.record_pass(context.run, "passes", command)
    context.mark_passed(command)


def require_awaited(
    context: GateContext, command: ShellCommand, passed: Collection[str]
) -> Iterator[Refusal]:
    """The tests that an earlier phase saw fail under `command` must be among those `passed`."""
    if missing := _missing_tests(context, command, passed):
        message = (
            f"`{command.shown}` succeeded without running {join_first(missing, 5)}, which "
            "failed before; undo what hides it, or have the user `wfm modify --allow` its file"
        )
        yield Refusal("passes", message)


def describe_fails(scope: Scope, gate: Gate) -> str:
    return f"a new test fails under `{scope.command(gate.fails or '').shown}`; tests then freeze"


def prepare_fails(context: GateContext, gate: Gate) -> None:
    """Record what fails before the phase, so that it does not count as a new failure."""
    if context.gate not in context.run.state.phases[context.phase.id].baselines:
        before = commands.check(
            context.run, context.phase.id, context.scope.command(gate.fails or "")
        )
        context.run.record(
            "baselined",
            phase=context.phase.id,
            gate=context.gate,
            outcome=before.result.outcome,
            gist=_output_digest(before),
            failing=[case.name for case in before.cases if not case.passed],
            # Digests, as a suite can have many thousands.
            passing=" ".join(short_hash(case.name, 8) for case in before.cases if case.passed),
        )


def check_fails(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`fails: COMMAND` fails in a test that this phase wrote. The tests are then frozen."""
    run, progress = context.run, context.run.state.phases[context.phase.id]
    patterns = context.scope.paths(gate.tests) or list(test_patterns())
    changed = context.run.state.changed_since(progress.first_start)
    # A test that someone had written, and not committed, before the run is new too.
    uncommitted = matching(run.state.trees[run.state.first_tree].files, patterns)
    execution = commands.check(run, context.phase.id, context.scope.command(gate.fails or ""))
    context.log(execution, holds=False)
    shown, output = f"`{execution.command.shown}`", execution.result.output
    if execution.result.outcome == "passed":
        remedy = "write a test of what is missing, and leave the implementation for later"
        yield Refusal("fails", f"{_NO_NEW_FAILURE}: {shown} passed; {remedy}", output[-300:])
        return
    if execution.result.outcome != "failed":
        yield execution.refusal("fails")
        return
    baseline, tests = progress.baselines[context.gate], matching(changed, patterns)
    new = _new_failures(context, execution.cases, baseline, changed, tests, uncommitted)
    if why_not := _why_no_new_failure(execution, baseline, new, changed, uncommitted):
        yield Refusal("fails", why_not, output)
        return
    if not tests:
        patterns += [p for g in context.phase.gates for p in context.scope.paths(g.file or ())]
    freeze = Freeze(run.state.tree, patterns, of_tests=True)
    protected_paths.save_copies(run, freeze)
    context.found.setdefault("freezes", {})[context.gate] = asdict(freeze)
    context.found.setdefault("awaited", {})[execution.command.shown] = [
        case.name for case in new if case.is_traceable
    ]
    context.found["harness"] = scripts.digests(run.root, run.state.config.commands.values())


def _missing_tests(
    context: GateContext, command: ShellCommand, names: Collection[str]
) -> list[str]:
    """The tests that failed in an earlier phase, and have not passed in this run.

    A module that could not be imported counts as passed once any test of it passes.
    """
    state = context.run.state
    by_phase = state.awaited_tests.values()
    awaited = [name for tests in by_phase for name in tests.get(command.shown, ())]
    # A test's parameters may come from the code, and change with it.
    passed = {name.partition("[")[0] for name in names}
    released = {PurePosixPath(path).stem for path in state.allowed}
    return [
        name
        for name in dict.fromkeys(name.partition("[")[0] for name in awaited)
        if name not in passed and released.isdisjoint(re.split(r"\.|::", name))
        if not any(other.startswith((f"{name}::", f"{name}.")) for other in passed)
    ]


def _why_no_new_failure(
    execution: Execution,
    baseline: dict[str, Any],
    new: list[Case],
    changed: list[str],
    uncommitted: list[str],
) -> str | None:
    shown = f"`{execution.command.shown}`"
    if not (changed or uncommitted):
        return f"{_NO_NEW_FAILURE}: this phase has changed no file"
    # A test that ran may legitimately report a syntax error in its input.
    unloaded = [case.problem for case in new if "::" not in case.name]
    is_named = any(case.is_traceable for case in new)
    syntax_error = languages.any_of(language.syntax_error for language in languages.LANGUAGES)
    if any(
        map(
            re.compile(syntax_error, re.MULTILINE).search,
            unloaded if is_named else [execution.result.output],
        )
    ):
        return "a file has a syntax error, so nothing is tested; fix it"
    # A compile error for a missing function names no test, and neither does a script.
    if not execution.cases:
        is_old = (
            baseline["outcome"] == "failed" and baseline["gist"] == _output_digest(execution) != ""
        )
        return (
            f"{_NO_NEW_FAILURE}: {shown} fails as it did before"
            if is_old and not uncommitted
            else None
        )
    if new:
        return None
    failing = join_first([case.name for case in execution.cases if not case.passed], 3)
    cause = f"what fails ({failing}) is not a test that you wrote" if failing else "no test failed"
    return f"{_NO_NEW_FAILURE}: {cause}"


def _new_failures(
    context: GateContext,
    cases: list[Case],
    baseline: dict[str, Any],
    changed: list[str],
    tests: list[str],
    uncommitted: list[str],
) -> list[Case]:
    failed_before, passed_before = set(baseline["failing"]), set(baseline["passing"].split())
    only_tests_changed = len(tests) == len(changed)

    def is_new(case: Case) -> bool:
        if failed_before & {case.name, hash_parameters(case.name)}:
            return _is_in(case, uncommitted)
        if not case.is_traceable:
            return _is_written_in(context, case, tests or changed, or_edited=only_tests_changed)
        # An old test may have been edited. If other files were too, they may have broken it.
        if short_hash(case.name, 8) in passed_before:
            return only_tests_changed and _is_in(case, tests)
        return "::" in case.name or not case.problem or _is_in(case, tests)

    return [case for case in cases if not case.passed and is_new(case)]


def _is_written_in(context: GateContext, case: Case, files: list[str], *, or_edited: bool) -> bool:
    """For a runner that names only what fails: the name is in one of these files, and is new."""
    run, name = context.run, case.name.encode(errors="replace")
    for path in (path for path in files if (run.root / path).is_file()):
        base = run.state.config.base
        before = (run.checkout.show(base, path) if base else None) or b""
        is_own = name in (run.root / path).read_bytes() and (or_edited or name not in before)
        if is_own or _is_in(case, [path]):
            return True
    return False


def _is_in(case: Case, files: list[str]) -> bool:
    parts = re.split(r"[./]|::", case.name)
    return any(PurePosixPath(file).name.partition(".")[0] in parts for file in files)


def _output_digest(execution: Execution) -> str:
    """A digest of the output, without the times and addresses that differ between runs."""
    text = re.sub(r"\d*\.\d+|\d+ ?m?s\b|0x\w+", "", execution.result.output)
    return short_hash(text, 8) if text else ""


PASSES_GATE = GateKind(check_passes, describe_passes)
FAILS_GATE = GateKind(check_fails, describe_fails, prepare_fails)
