"""Turns the logs of a command's Python processes into a `Recording`.

A log has one JSON array on each line, with a measured file given by its place in the request:

    ["suite"]                       A runner has started.
    ["project"]                     A process has executed some file of the project's.
    ["listed", names]
    ["load error", name, message]
    ["start", name, is_doctest]
    ["end", name, status, message, seconds, error]
    ["lines", file, lines]
    ["imported", file]              By the runner, so its later tests have the file too.
    ["opened", file]                Or imported, by a process that a test started.
    ["source read", file]           Its text may then have run unseen, by `exec`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from wfm.checks.recording import (
    OUTSIDE_TESTS,
    Cause,
    RecordedTest,
    Recording,
    Request,
    Span,
)
from wfm.checks.statements import Source
from wfm.checks.test_files import is_test


def read_logs(logs: Iterable[Path], request: Request, root: Path, recording: Recording) -> None:
    reader = _Reader(recording)
    for log in logs:
        reader.read(_records(log))
    recording.is_partial |= reader.saw_suite and request.only is not None
    recording.expects_tests |= reader.saw_suite
    if reader.saw_suite or reader.saw_project:
        recording.languages.append(".py")
    for number, path in enumerate(request.measure):
        if lines := reader.lines.get(number):
            if number in reader.imported_in_tests and (root / path).is_file():
                # Its top level ran once, for the first test that asked, and serves the later ones.
                called = Source(path, (root / path).read_bytes()).lines_in_functions()
                lines |= {n: OUTSIDE_TESTS | lines[n] for n in lines.keys() - called if n > 0}
            recording.file(path).add(Span.of_line(n, tests) for n, tests in lines.items() if n > 0)
            recording.file(path).inline_bodies = {-n: tests for n, tests in lines.items() if n < 0}
        if tests := reader.loaded_by.get(number):
            recording.file(path).loaded_by |= tests
        elif reader.would_have_seen(number) and path.endswith(".py") and (root / path).is_file():
            recording.file(path).add(())


class _Reader:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._places: dict[str, int] = {}
        self.saw_suite = self.saw_project = False
        self.lines: defaultdict[int, defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))
        self.sources_read: set[int] = set()
        self.imported_in_tests: set[int] = set()
        self.loaded_by: defaultdict[int, int] = defaultdict(int)

    def would_have_seen(self, file: int) -> bool:
        return self.saw_project and file not in self.sources_read

    def read(self, records: Iterable[list[Any]]) -> None:
        running: RecordedTest | None = None
        current, ran = OUTSIDE_TESTS, 0
        kept: dict[int, int] = {}
        """For each file that the process keeps loaded, the tests that ran before it did."""
        for kind, *values in records:
            match kind, values:
                case "lines", [file, numbers]:
                    lines = self.lines[file]
                    for number in numbers:
                        lines[number] |= current
                case (("imported" | "opened"), [file, *_]):
                    self.loaded_by[file] |= current
                    if kind == "imported" or not running:
                        kept.setdefault(file, ran)
                    if kind == "imported" and running:
                        self.imported_in_tests.add(file)
                case "start", [name, is_doctest]:
                    self._interrupt(running)
                    running = _test(name, "listed")._replace(is_doctest=is_doctest)
                    ran |= (current := self._add(running))
                case "end", [name, *result]:
                    self._add(_ended(running or _test(name, "listed"), *result))
                    running, current = None, OUTSIDE_TESTS
                case _:
                    self._read_about_suite(kind, values)
        self._interrupt(running)
        for file, earlier in kept.items():
            self.loaded_by[file] |= ran & ~earlier

    def _read_about_suite(self, kind: str, values: list[Any]) -> None:
        match kind, values:
            case "listed", [names]:
                for name in names:
                    self._add(_test(name, "listed"))
            case "load error", [name, message]:
                self._add(_test(name, "failed")._replace(cause="load error", message=message))
            case "suite", []:
                self.saw_suite = self.saw_project = True
            case "project", []:
                self.saw_project = True
            case "source read", [file]:
                self.sources_read.add(file)

    def _interrupt(self, running: RecordedTest | None) -> None:
        if running:
            self._add(running._replace(status="failed", cause="unfinished"))

    def _add(self, test: RecordedTest) -> int:
        """Returns the mask of the one entry that has this name."""
        tests = self._recording.tests
        place = self._places.setdefault(test.name, len(tests))
        if place == len(tests):
            tests.append(test)
        else:
            tests[place] = tests[place].unless_outranked_by(test)
        return 2 << place


def _records(log: Path) -> Iterator[list[Any]]:
    with log.open("rb") as file:
        for line in file:
            try:
                yield json.loads(line)
            except ValueError:  # The process was killed as it wrote.
                continue


def _test(name: str, status: Any) -> RecordedTest:
    path = name.partition("::")[0]
    return RecordedTest(name, status, "" if path.startswith("/") else path)


def _ended(
    test: RecordedTest, status: Any, message: str, seconds: float, error: dict[str, Any] | None
) -> RecordedTest:
    cause = _cause(test, **error) if error else "test error"  # Such as an unexpected success.
    return test._replace(
        status=status, cause=cause if status == "failed" else None, message=message, seconds=seconds
    )


def _cause(test: RecordedTest, is_assertion: bool, is_missing_name: bool, raised_in: str) -> Cause:
    if is_assertion:
        return "assertion"
    is_own_file = raised_in == test.path and not test.is_doctest
    if raised_in and not is_own_file and not is_test(raised_in):
        return "raised"
    return "missing name" if is_missing_name else "test error"
