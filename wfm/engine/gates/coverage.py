"""The gate `coverage`."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from wfm.checks import coverage, fingerprint
from wfm.checks.coverage import Lines
from wfm.checks.test_files import TEST_FILES
from wfm.engine import commands
from wfm.engine.gates import freshness
from wfm.engine.gates.base import GateContext, GateKind
from wfm.engine.state.model import Refusal
from wfm.engine.state.variables import Scope
from wfm.errors import WfmError
from wfm.files import temporary_directory
from wfm.git import snapshot
from wfm.globs import matching
from wfm.text import join_first
from wfm.workflows.model import Gate
from wfm.workflows.validate import gate_command

REPORT_VARIABLE = "WFM_COVERAGE"
_USUAL_REPORTS = """coverage.xml cobertura.xml lcov.info coverage.lcov coverage.info
    coverage/lcov.info coverage/cobertura-coverage.xml"""
_WORST = 5


def describe_coverage(scope: Scope, gate: Gate) -> str:
    what = "the changed lines" if scope.text(gate.of) == "changes" else "all lines"
    return f"the tests run {scope.number(gate.coverage or ''):g}% of {what}"


def check_coverage(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`coverage: PERCENT` of the lines run under `commands.coverage`, by its Cobertura or lcov."""
    run, command = context.run, context.scope.command(gate_command(gate) or "")
    with temporary_directory() as directory:
        offered = Path(directory, "coverage")
        named = [word.split("=")[-1].split(":")[-1] for word in fingerprint.words(command.shown)]
        names = [context.scope.text(gate.report)] if gate.report else _reports(named)
        places = [offered, *(run.root / name for name in names)]
        before = _dates(places)
        env = {REPORT_VARIABLE: str(offered), "COVERAGE_FILE": f"{directory}/data"}
        execution = commands.check(run, context.phase.id, command, env)
        context.log(execution, holds=False)
        if execution.result.outcome != "passed":
            yield _not_measured(execution.refusal("coverage"))
            return
        # A report that was there already is anyone's word.
        written = [file for file, date in _dates(places).items() if before.get(file) != date]
        try:
            if not written:
                where = f"${REPORT_VARIABLE}" + (f" or {names[0]}" if gate.report else "")
                raise WfmError(f"`{command.shown}` wrote no Cobertura or lcov report to {where}")
            lines = _counted(context, gate, coverage.read(written[0], run.root))
        except WfmError as error:
            yield Refusal("coverage", error.message, is_fault=True)
            return
    ran = [did_run for of_file in lines.values() for did_run in of_file.values()]
    figure = math.floor(1000 * sum(ran) / len(ran)) / 10 if ran else 100.0
    wanted = context.scope.number(gate.coverage or "")
    context.set("measured_coverage", int(figure) if figure.is_integer() else figure)
    if figure < wanted:
        message = (
            f"coverage is {figure:g}%, and {wanted:g}% is needed; add tests for {_gaps(lines)}"
        )
        yield Refusal("coverage", message)
    else:
        freshness.record_pass(run, "coverage", command)
        context.mark_passed(command)


def _reports(named: list[str]) -> list[str]:
    own = [name for name in named if name.endswith((".xml", ".info", ".lcov"))]
    return [*(name for name in own if "junit" not in name.lower()), *_USUAL_REPORTS.split()]


def _dates(files: list[Path]) -> dict[Path, int]:
    return {file: file.stat().st_ctime_ns for file in files if file.is_file()}


def _not_measured(refusal: Refusal) -> Refusal:
    if "unrecognized arguments: --cov" in refusal.output:
        return Refusal(
            "coverage", "pytest cannot measure coverage; install pytest-cov", is_fault=True
        )
    return refusal


def _counted(context: GateContext, gate: Gate, report: Lines) -> Lines:
    """Tests always run, and would flatter the figure."""
    run = context.run
    lines = {path: report[path] for path in matching(report, ["*"], TEST_FILES)}
    if not any(lines.values()):
        raise WfmError(
            "the coverage report has no line outside the tests; does it measure the code?"
        )
    if context.scope.text(gate.of) != "changes":
        return lines
    suffixes = {PurePosixPath(path).suffix for path in lines}
    own: Lines = {}
    for path in matching(run.state.changed, ["*"], TEST_FILES):
        file = run.root / path
        if file.is_file() and file.suffix in suffixes:
            # No test even loaded a file that the report leaves out.
            text = enumerate(file.read_bytes().splitlines(), start=1)
            known = lines.get(path, {number: False for number, line in text if line.strip()})
            added = snapshot.added_lines(run.checkout, run.state.config.base, path)
            own[path] = {n: ran for n, ran in known.items() if added is None or n in added}
    return own


def _gaps(lines: Lines) -> str:
    missed = {path: sorted(n for n, ran in of.items() if not ran) for path, of in lines.items()}
    worst = sorted((path for path in missed if missed[path]), key=lambda p: -len(missed[p]))
    return "; ".join(f"{path}:{join_first(_ranges(missed[path]), 8)}" for path in worst[:_WORST])


def _ranges(numbers: list[int]) -> list[str]:
    runs = itertools.groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in group] for _, group in runs)
    return [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]


COVERAGE_GATE = GateKind(check_coverage, describe_coverage)
