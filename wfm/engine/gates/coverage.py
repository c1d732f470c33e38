"""The gate `coverage`."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from wfm import languages
from wfm.checks import coverage
from wfm.checks.coverage import Lines
from wfm.checks.run import change_times
from wfm.checks.test_files import test_patterns
from wfm.command_words import words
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
_MAX_FILES_SHOWN = 5


def describe_coverage(scope: Scope, gate: Gate) -> str:
    what = "the changed lines" if scope.text(gate.of) == "changes" else "all lines"
    return f"the tests run {scope.number(gate.coverage or ''):g}% of {what}"


def check_coverage(context: GateContext, gate: Gate) -> Iterator[Refusal]:
    """`coverage: PERCENT` of the lines run under `commands.coverage`, by its Cobertura or lcov."""
    run, command = context.run, context.scope.command(gate_command(gate) or "")
    with temporary_directory() as directory:
        offered = Path(directory, "coverage")
        named = [word.split("=")[-1].split(":")[-1] for word in words(command.shown)]
        names = [context.scope.text(gate.report)] if gate.report else _report_names(named)
        places = [offered, *(run.root / name for name in names)]
        before = change_times(places)
        data = filter(None, (runner.coverage_data_variable for runner in languages.runners()))
        env = {REPORT_VARIABLE: str(offered)} | dict.fromkeys(data, f"{directory}/data")
        execution = commands.check(run, context.phase.id, command, env)
        context.log(execution, holds=False)
        if execution.result.outcome != "passed":
            yield _explain_missing_tool(execution.refusal("coverage"))
            return
        # A report that was there already is not evidence.
        written = [file for file, date in change_times(places).items() if before.get(file) != date]
        try:
            if not written:
                where = f"${REPORT_VARIABLE}" + (f" or {names[0]}" if gate.report else "")
                raise WfmError(f"`{command.shown}` wrote no Cobertura or lcov report to {where}")
            lines = _lines_that_count(context, gate, coverage.read(written[0], run.root))
        except WfmError as error:
            yield Refusal("coverage", error.message, is_fault=True)
            return
    ran = [did_run for of_file in lines.values() for did_run in of_file.values()]
    figure = math.floor(1000 * sum(ran) / len(ran)) / 10 if ran else 100.0
    wanted = context.scope.number(gate.coverage or "")
    context.set("measured_coverage", int(figure) if figure.is_integer() else figure)
    if figure < wanted:
        missed = _describe_missed(lines)
        message = f"coverage is {figure:g}%, and {wanted:g}% is needed; add tests for {missed}"
        yield Refusal("coverage", message)
    else:
        freshness.record_pass(run, "coverage", command)
        context.mark_passed(command)


def _report_names(named: list[str]) -> list[str]:
    own = [name for name in named if name.endswith((".xml", ".info", ".lcov"))]
    return [*(name for name in own if "junit" not in name.lower()), *_USUAL_REPORTS.split()]


def _explain_missing_tool(refusal: Refusal) -> Refusal:
    for sign, advice in filter(None, (runner.coverage_missing for runner in languages.runners())):
        if sign in refusal.output:
            return Refusal("coverage", advice, is_fault=True)
    return refusal


def _lines_that_count(context: GateContext, gate: Gate, report: Lines) -> Lines:
    """Test files are left out: they always run, and would raise the figure."""
    run = context.run
    lines = {path: report[path] for path in matching(report, ["*"], test_patterns())}
    if not any(lines.values()):
        raise WfmError(
            "the coverage report has no line outside the tests; does it measure the code?"
        )
    if context.scope.text(gate.of) != "changes":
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
