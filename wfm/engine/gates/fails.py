"""The gate `fails`: a test that the phase wrote fails for the right reason."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from wfm.checks import scripts
from wfm.checks.output import failure_line, mask_line, mask_test_name, mentions
from wfm.checks.recording import RecordedTest, Request
from wfm.checks.result import Result
from wfm.checks.test_edits.verdicts import Files
from wfm.checks.test_files import bears_on_tests, test_patterns
from wfm.engine import commands, scratch_tests, starting_point
from wfm.engine.commands import Execution
from wfm.engine.gates import protected_paths
from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Freeze, Refusal
from wfm.engine.state.variables import Scope
from wfm.globs import matching
from wfm.proof import red
from wfm.proof.red import Failure
from wfm.text import join_first
from wfm.workflows.model import Gate

_NO_NEW_FAILURE = "no new test was seen to fail"
_MAX_NAMED = 10


def describe_fails(scope: Scope, gate: Gate) -> str:
    return f"a new test fails under `{scope.command(gate.fails or '').shown}`; tests then freeze"


def prepare_fails(context: GateContext, gate: Gate) -> None:
    """Keep the files as the phase found them, to tell later which tests it wrote."""
    run = context.run
    if run.state.phases[context.phase.id].first_start == run.state.tree:
        starting_point.save(run)


def check_fails(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`fails: COMMAND` fails in a test that this phase wrote, and not for a mistake in that test.
    It gives `red_tests`. The tests are then frozen."""
    run, check = context.run, _NewTests(context, gate)
    if refusal := check.refusal():
        yield refusal
        return
    patterns = check.patterns
    if not matching(check.changed, patterns):
        patterns += [p for g in context.phase.gates for p in context.scope.paths(g.file or ())]
    freeze = Freeze(run.state.tree, patterns, of_tests=True)
    protected_paths.save_copies(run, freeze)
    usual = asdict(Freeze(""))  # The record need not hold these.
    stated = {key: value for key, value in asdict(freeze).items() if value != usual[key]}
    context.found.setdefault("freezes", {})[context.gate] = stated
    context.found.setdefault("awaited", {})[check.command.shown] = _without_cases(check.awaited)
    if (
        pinned := scripts.digests(run.root, run.state.config.commands.values())
    ) != run.state.harness:
        context.found["harness"] = pinned
    named = [
        Failure(mask_test_name(name, run.redact), why, mask_line(line, run.redact)).describe()
        for name, why, line in check.failures[:_MAX_NAMED]
    ]
    more = len(check.failures) - len(named)
    context.set("red_tests", named + [f"{more} more"] * bool(more))


class _NewTests:
    """Finds the phase's tests that fail."""

    def __init__(self, context: GateContext, gate: Gate) -> None:
        self._context, self._run, state = context, context.run, context.run.state
        self.command = context.scope.command(gate.fails or "")
        self.patterns = context.scope.paths(gate.tests) or list(test_patterns())
        self._start = state.phases[context.phase.id].first_start
        self.changed = state.changed_since(self._start)
        self.failures: list[Failure] = []
        self.awaited: list[str] = []
        self._executions: list[Execution] = []
        at_first, at_start = (state.trees[tree].files for tree in (state.first_tree, self._start))
        # A test that someone had written, and not committed, before the run is new, if no other is.
        uncommitted = matching(at_first, self.patterns)
        self._theirs = [path for path in uncommitted if at_start.get(path) == at_first[path]]

    def refusal(self) -> Refusal | None:
        if not (self.changed or self._theirs):
            return Refusal("fails", f"{_NO_NEW_FAILURE}: this phase has changed no file")
        files, with_theirs = self._files([]), self._files(self._theirs)
        found = self._run_tests(files) if red.written_in(files) else None
        if not found or (files != with_theirs and not (found.failures or found.mistakes)):
            found = self._run_tests(files := with_theirs)
        execution = self._executions[-1]
        if not (execution.result.outcome == "passed" and execution.result.recording.is_partial):
            self._context.log(execution, holds=False)  # Some tests' pass is not the command's.
        if execution.result.outcome not in ("passed", "failed"):
            return execution.refusal("fails")
        self.failures = [failure for cases in found.failures.values() for failure in cases]
        self.awaited = found.awaited
        if not (self.failures or found.mistakes):
            found.mistakes = self._judge_others(found, files)
        if found.mistakes:
            said = join_first([mistake.describe() for mistake in found.mistakes], 3)
            message = f"{said}. That shows nothing about the code; fix it before the tests freeze"
            return Refusal("fails", message, found.result.output)
        return None if self.failures else self._explain(found)

    def _files(self, uncommitted: Sequence[str]) -> Files:
        before = starting_point.read_at(self._run, self._start, self.changed)
        before |= starting_point.read_at(self._run, None, uncommitted)
        now = starting_point.read_at(self._run, self._run.state.tree, before)
        return {path: (old, now[path]) for path, old in before.items() if old != now[path]}

    def _run_tests(self, files: Files) -> red.RedRun:
        def run_here(request: Request) -> Result:
            ran = commands.check(self._run, self._context.phase.id, self.command, request)
            self._executions.append(ran)
            return ran.result

        written = red.written_in(files)
        found = red.run_written(run_here, written, files)
        # New cases may also be in a data file or a shared table.
        has_data = not {test.path for test in written}.issuperset(matching(files, self.patterns))
        is_in_vain = found.result.recording.is_partial and not (found.failures or found.mistakes)
        if has_data and is_in_vain:
            return red.run_all(run_here, written, files, skips_linters=True)
        return found

    def _judge_others(self, found: red.RedRun, files: Files) -> list[Failure]:
        """Add the new failures that the source does not show. Returns the mistakes among them."""
        result = found.result
        if result.outcome == "failed" and not result.recording.tests:
            if self._is_new_output(result, files):
                self.failures.append(Failure("the command", "fails", failure_line(result.output)))
            return []
        mistakes: list[Failure] = []
        for test in self._new_among(found.others, files):
            failure, is_right = red.judge_failure(test, files)
            (self.failures if is_right else mistakes).append(failure)
            self.awaited.append(test.name)
        return mistakes

    def _new_among(self, failing: Sequence[RecordedTest], files: Files) -> list[RecordedTest]:
        """A test is new if its name is, or if it only fails since the phase changed its data."""
        tests = {path: files[path] for path in matching(files, self.patterns)}
        if named := [test for test in failing if not test.path and _is_named_in(test, tests)]:
            return named
        if not (failing and tests) or not (before := self._run_at_start(failing)):
            return []
        statuses = {test.name: test.status for test in before.recording.tests}
        # If other files have changed too, they may have broken an old test.
        only_tests = all(path in tests or bears_on_tests(path) for path in files)
        allowed = (None, "passed") if only_tests else (None,)
        is_known = before.has_ended and (statuses or before.recording.is_partial)
        return [test for test in failing if is_known and statuses.get(test.name) in allowed]

    def _is_new_output(self, result: Result, files: Files) -> bool:
        """For a command that names no test: it must not fail just as it did before the phase."""
        created = [path for path, (old, _) in files.items() if old is None]
        if self._theirs or not result.output or mentions(result.output, created):
            return True
        before = self._run_at_start([])
        if not before or before.outcome != "failed":
            return True
        was, now = (scratch_tests.without_numbers(each.output) for each in (before, result))
        return was != now

    def _run_at_start(self, tests: Sequence[RecordedTest]) -> Result | None:
        earlier, names = starting_point.files_at(self._run, self._start), [t.name for t in tests]
        phase = self._context.phase.id
        return scratch_tests.run_earlier(self._run, phase, self.command, earlier, names)

    def _explain(self, found: red.RedRun) -> Refusal:
        result, shown = found.result, f"`{self.command.shown}`"
        if failing := join_first([test.name for test in found.others], 3):
            cause = f"what fails ({failing}) is not a test that you wrote; add a test of your own"
        elif result.outcome == "failed" and not result.recording.tests:
            cause = f"{shown} fails as it did before"
        else:
            passed = "your tests pass" if result.recording.having("passed") else "no test failed"
            remedy = "write a test of what is missing, and leave the implementation for later"
            message = f"{_NO_NEW_FAILURE}: {passed} under {shown}; {remedy}"
            return Refusal("fails", message, result.output[-300:])
        return Refusal("fails", f"{_NO_NEW_FAILURE}: {cause}", result.output)


def _is_named_in(test: RecordedTest, files: Files) -> bool:
    """Whether a file has gained the name that a JUnit report gives."""
    name = re.sub(r"(?:\(.*\))?(?:\[.*)?$", "", test.name.rpartition("::")[2])
    own = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(name.encode(errors="replace")))
    return any(own.search(new or b"") and not own.search(old or b"") for old, new in files.values())


def _without_cases(names: Sequence[str]) -> list[str]:
    """A test stands for its cases, whose labels may come from the code and change with it."""
    tests = dict.fromkeys(name.partition("[")[0] for name in names)
    return [name for name in tests if name.rpartition("/")[0] not in tests or "::" not in name]


FAILS_GATE = GateKind(check_fails, describe_fails, prepare_fails)
