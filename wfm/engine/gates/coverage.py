"""The gate `coverage`."""

import itertools
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wfm import languages
from wfm.checks import coverage
from wfm.checks.coverage import Lines
from wfm.checks.evidence import Evidence, advice_for_lines
from wfm.checks.test_files import test_patterns
from wfm.command_words import words
from wfm.engine import starting_point
from wfm.engine.commands import COVERAGE_REPORT
from wfm.engine.gates import freshness, proof, tests
from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.errors import WfmError
from wfm.files import temporary_directory
from wfm.git import snapshot
from wfm.globs import matching
from wfm.proof import line_coverage
from wfm.text import join_first
from wfm.workflows.model import Gate
from wfm.workflows.templates import ShellCommand

_USUAL_REPORTS = """coverage.xml cobertura.xml lcov.info coverage.lcov coverage.info
    coverage/lcov.info coverage/cobertura-coverage.xml"""
_MAX_FILES_SHOWN = 5


@dataclass(frozen=True)
class _Measured:
    lines: Lines
    since: int
    """When the measuring began, in nanoseconds."""
    gap: str = ""
    """What could not be measured."""


def describe_coverage(scope: Scope, gate: Gate) -> str:
    what = "the changed lines" if _is_of_changes(scope, gate) else "all lines"
    return f"the tests run {scope.number(gate.coverage or ''):g}% of {what}"


def check_coverage(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`coverage: PERCENT` of the changed lines run in the tests, or of all with `of: project`. If
    `commands.coverage` is set, its Cobertura or lcov report decides."""
    scope, configured = context.scope, context.run.state.config.commands
    if gate.command or "coverage" in configured:
        command = scope.command(gate.command or "{{ commands.coverage }}")
        measured = _from_report(context, gate, command)
    elif "test" in configured:
        command = scope.command("{{ commands.test }}")
        is_of_changes = _is_of_changes(scope, gate)
        proved = _from_proof(context, command) if is_of_changes else None
        measured = proved or _from_recording(context, command, is_of_changes=is_of_changes)
    else:
        context.set("coverage_gap", "the project has no test command")
        return
    if isinstance(measured, Refusal):
        yield measured
        return
    ran = [did_run for of_file in measured.lines.values() for did_run in of_file.values()]
    figure = math.floor(1000 * sum(ran) / len(ran)) / 10 if ran else 100.0
    if measured.gap:
        context.set("coverage_gap", measured.gap)
    if ran or not measured.gap:
        context.set("measured_coverage", int(figure) if figure.is_integer() else figure)
    if figure < (wanted := scope.number(gate.coverage or "")):
        missed = _describe_missed(measured.lines)
        message = f"coverage is {figure:g}%, and {wanted:g}% is needed; add tests for {missed}"
        yield Refusal("coverage", message)
    else:
        freshness.record_pass(context.run, "coverage", command, measured.since)
        context.mark_passed(command)


def _is_of_changes(scope: Scope, gate: Gate) -> bool:
    return scope.text(gate.of) != "project"


def _from_proof(context: GateContext, command: ShellCommand) -> _Measured | None:
    """If a proof of this tree has seen every changed line run, the tests need not run again."""
    run, known = context.run, proof.proof_of_tree(context.run)
    if not (known and known.green and freshness.is_fresh(run, "passes", command)):
        return None
    if any(change.evidence is Evidence.UNTESTED for change in known.changes):
        return None
    loaded = {change.path for change in known.changes if change.evidence is Evidence.LOADED}
    seen = [c for c in known.changes if c.evidence in (Evidence.EXECUTED, Evidence.PINNED)]
    ran = {change.path: {change.line_start: True} for change in seen}
    unseen = line_coverage.source_files(sorted(loaded - ran.keys()))
    return _Measured(ran, time.time_ns(), _describe_unseen(unseen))


def _from_recording(
    context: GateContext, command: ShellCommand, *, is_of_changes: bool
) -> _Measured | Refusal:
    run = context.run
    paths = line_coverage.source_files(run.state.changed if is_of_changes else run.checkout.files())
    paths = [path for path in paths if not run.is_artifact(path)]
    execution, refusal = tests.run_to_pass(
        context, "coverage", command, allow_failing=True, measure=paths
    )
    if refusal:
        return refusal
    now = starting_point.read_at(run, run.state.tree, paths)
    old = starting_point.read_at(run, run.state.first_tree, paths) if is_of_changes else {}
    files = {path: (old.get(path), now[path]) for path in paths if now[path]}
    lines, unseen = line_coverage.measure(files, recording := execution.result.recording)
    gap = [_describe_unseen(unseen), *advice_for_lines(recording, unseen)]
    return _Measured(lines, execution.started, "; ".join(filter(None, gap)))


def _from_report(context: GateContext, gate: Gate, command: ShellCommand) -> _Measured | Refusal:
    run = context.run
    with temporary_directory() as directory:
        offered = Path(directory, "coverage")
        named = [word.split("=")[-1].split(":")[-1] for word in words(command.shown)]
        names = [context.scope.text(gate.report)] if gate.report else _report_names(named)
        places = [offered, *(run.root / name for name in names)]
        before = _change_times(places)
        data = filter(None, (runner.coverage_data_variable for runner in languages.runners()))
        env = {COVERAGE_REPORT: str(offered)} | dict.fromkeys(data, f"{directory}/data")
        ran, refusal = tests.run_to_pass(context, "coverage", command, allow_failing=True, env=env)
        if refusal:
            return refusal
        # A report that was there already is not evidence.
        written = [file for file, at in _change_times(places).items() if before.get(file) != at]
        try:
            if not written:
                where = f"${COVERAGE_REPORT}" + (f" or {names[0]}" if gate.report else "")
                raise WfmError(f"`{command.shown}` wrote no Cobertura or lcov report to {where}")
            lines = _lines_that_count(context, gate, coverage.read(written[0], run.root))
            return _Measured(lines, ran.started)
        except WfmError as error:
            return Refusal("coverage", error.message, is_fault=True)


def _describe_unseen(paths: list[str]) -> str:
    return f"wfm cannot see which lines run in {join_first(paths, 3)}" if paths else ""


def _change_times(files: Iterable[Path]) -> dict[Path, int]:
    """Taken before and after a command, these show which reports it wrote."""
    return {file: file.stat().st_ctime_ns for file in files if file.is_file()}


def _report_names(named: list[str]) -> list[str]:
    own = [name for name in named if name.endswith((".xml", ".info", ".lcov"))]
    return [*(name for name in own if "junit" not in name.lower()), *_USUAL_REPORTS.split()]


def _lines_that_count(context: GateContext, gate: Gate, report: Lines) -> Lines:
    """Test files are left out: they always run, and would raise the figure."""
    run = context.run
    lines = {path: report[path] for path in matching(report, ["*"], test_patterns())}
    if not any(lines.values()):
        raise WfmError(
            "the coverage report has no line outside the tests; does it measure the code?"
        )
    if not _is_of_changes(context.scope, gate):
        return lines
    suffixes = {PurePosixPath(path).suffix for path in lines}
    own: Lines = {}
    for path in matching(run.state.changed, ["*"], test_patterns()):
        file = run.root / path
        if file.is_file() and file.suffix in suffixes:
            # No test even loaded a file that the report leaves out.
            text = enumerate(file.read_bytes().splitlines(), start=1)
            known = lines.get(path, {number: False for number, line in text if line.strip()})
            added = snapshot.added_lines(run.checkout, run.state.config.base, path)
            own[path] = {n: ran for n, ran in known.items() if added is None or n in added}
    return own


def _describe_missed(lines: Lines) -> str:
    missed = {path: sorted(n for n, ran in of.items() if not ran) for path, of in lines.items()}
    worst = sorted((path for path in missed if missed[path]), key=lambda p: -len(missed[p]))
    return "; ".join(
        f"{path}:{join_first(_ranges(missed[path]), 8)}" for path in worst[:_MAX_FILES_SHOWN]
    )


def _ranges(numbers: list[int]) -> list[str]:
    runs = itertools.groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in group] for _, group in runs)
    return [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]


COVERAGE_GATE = GateKind(check_coverage, describe_coverage)
