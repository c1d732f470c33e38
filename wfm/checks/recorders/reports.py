"""Reads the JUnit, lcov and Cobertura reports that any other test command leaves in the tree."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from wfm import languages, readers
from wfm.checks import coverage
from wfm.checks.recording import OUTSIDE_TESTS, RecordedTest, Recording, Span
from wfm.errors import WfmError

SUFFIXES = (".xml", ".info", ".lcov")


def add_tests(reports: Iterable[Path], recording: Recording) -> None:
    seen = Counter[str]()
    for test in (test for file in reports if file.suffix == ".xml" for test in read_tests(file)):
        seen[test.name] += 1
        name = f"{test.name}[{seen[test.name]}]" if seen[test.name] > 1 else test.name
        recording.add_test(test._replace(name=name))


def read_tests(report: Path) -> list[RecordedTest]:
    """The tests in a JUnit report, except those that were skipped."""
    try:
        return list(_tests(report)) if report.stat().st_size <= readers.MAX_BYTES else []
    except ValueError:  # Left by a crash. Its tests then count as not run.
        return []


def add_coverage(
    reports: Iterable[Path], root: Path, paths: Collection[str], recording: Recording
) -> None:
    for report in reports:
        with contextlib.suppress(WfmError):  # It is another kind of file, or a crash has cut it.
            for path, lines in coverage.read(report, root).items():
                if path in paths:
                    file = recording.file(path)
                    file.add(_spans(path, lines))
                    file.loaded_by |= OUTSIDE_TESTS * any(lines.values())
                    if not languages.parsable_language(path):
                        file.counted_lines = sorted({*(file.counted_lines or ()), *lines})


def _tests(report: Path) -> Iterator[RecordedTest]:
    for case in readers.xml_elements(report, "testcase"):
        name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
        if problems := [*case.iterfind("failure"), *case.iterfind("error")]:
            yield RecordedTest(name, "failed", message=problems[0].text or "")
        elif case.find("skipped") is None:
            yield RecordedTest(name, "passed")


def _spans(path: str, lines: dict[int, bool]) -> Iterator[Span]:
    """Without a grammar, a line that the report omits goes with the statement above it."""
    if languages.parsable_language(path):
        yield from (Span.of_line(line, OUTSIDE_TESTS) for line, ran in lines.items() if ran)
        return
    for n, (line, following) in enumerate(itertools.pairwise([*sorted(lines), 2**31])):
        if lines[line]:
            yield Span((line if n else 1, 0), (following, 0), OUTSIDE_TESTS)
