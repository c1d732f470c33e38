"""What wfm asks of a test command, and what it learns: tests by name, and the code that they ran.

A set of tests is a bit mask. Bit `n + 1` stands for `Recording.tests[n]`.
"""

import bisect
import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

Status = Literal["passed", "failed", "skipped", "listed"]
"""`skipped` includes an expected failure. `listed` is a test that the request left out."""
Cause = Literal["assertion", "raised", "missing name", "test error", "load error", "unfinished"]
"""Why a test failed.

- `assertion`: it ran, and one of its checks did not hold.
- `raised`: the code that it called raised an error, or panicked.
- `missing name`: the test's own code uses a function, attribute or parameter that does not exist.
- `test error`: the test's own code, or its set-up, raised any other error.
- `load error`: a file or a package could not be imported or built. The entry is named after that.
- `unfinished`: it had started when the process crashed or was stopped.
"""
Position = tuple[int, int]
"""A line, from 1, and a byte offset in that line, from 0."""
# Python will not convert a very large integer to decimal.
Mask = Annotated[
    int,
    BeforeValidator(lambda value: int(value, 16) if isinstance(value, str) else value),
    PlainSerializer(hex),
]

_PRECEDENCE = ("listed", "skipped", "passed", "failed")
OUTSIDE_TESTS = 1
"""The mask of code that ran outside any named test, as on import."""


@dataclass(frozen=True)
class Request:
    """What to run and to measure. Any runner that the command starts obeys it."""

    only: tuple[str, ...] | None = None
    """The names of the tests to run, or `None` for all.

    With no names, the tests are built and loaded, and none runs. The name of a `load error` entry
    loads that file or package, and runs none of its tests. Unknown names are ignored.
    """
    measure: tuple[str, ...] = ()
    """The files, from the root, whose executed code is wanted."""
    on_failure: Literal["as configured", "continue", "stop"] = "as configured"
    """`continue` also overrides the project's own settings, and goes on past load errors."""
    skips_linters: bool = False
    """Whether the linters that the command starts should pass without looking."""
    intact: tuple[tuple[str, str], ...] = ()
    """The path and text of each manifest that was corrupted on purpose, to install from."""


class RecordedTest(NamedTuple):
    name: str
    """`PATH::NAME`. It is unique, and does not change when lines move."""
    status: Status
    path: str = ""
    """The file that defines it, from the root, if that is known."""
    cause: Cause | None = None
    message: str = ""
    """Of a failure: the error, then its traceback."""
    seconds: float = 0
    is_doctest: bool = False
    """Whether it runs the examples in a docstring, a doc comment or a prose file at `path`."""

    def unless_outranked_by(self, other: "RecordedTest") -> "RecordedTest":
        """Of two runs of one test, the one that counts. A failure outranks a pass."""
        return max(self, other, key=lambda test: _PRECEDENCE.index(test.status))


class Span(NamedTuple):
    """Code that ran, from `start` up to but not including `end`."""

    start: Position
    end: Position
    tests: Mask

    @classmethod
    def of_line(cls, line: int, tests: int) -> "Span":
        return cls((line, 0), (line + 1, 0), tests)


@dataclass
class FileCoverage:
    """What the tests did with one file."""

    loaded_by: Mask = 0
    """The tests whose process imported, linked or opened it."""
    spans: list[Span] | None = None
    """Disjoint and in order. `None` where executed code cannot be seen."""
    has_columns: bool = False
    """Whether the spans tell the statements of one line apart."""
    counted_lines: list[int] | None = None
    """If set, the spans are exact only on these lines, and a guess between them."""
    inline_bodies: dict[int, Mask] = field(default_factory=dict)
    """Without columns: the tests that ran the body which stands on this line, after its header."""

    def add(self, spans: Iterable[Span]) -> None:
        """Record executed code. The spans may overlap."""
        self.spans = list(_flatten([*(self.spans or ()), *spans]))

    def tests_at(self, position: Position) -> int:
        spans = self.spans or []
        at = bisect.bisect_right(spans, position, key=lambda span: span.start)
        return spans[at - 1].tests if at and position < spans[at - 1].end else 0


@dataclass
class Recording:
    """One run of a command, as its test runners saw it."""

    tests: list[RecordedTest] = field(default_factory=list)
    files: dict[str, FileCoverage] = field(default_factory=dict)
    """A measured file with no `spans` and no `loaded_by` is known to be unused. One that is absent
    could not be observed, as when the tests run in a container."""
    is_partial: bool = False
    """Whether a runner obeyed `Request.only`. If so, the exit code says little."""
    has_unlisted: bool = False
    """Whether it left out tests that it could not name, such as subtests."""
    expects_tests: bool = False
    """Whether a runner started whose output may not show that it ran no test."""
    languages: list[str] = field(default_factory=list)
    """The usual suffix of each language in which tests or the project's own code ran."""
    installed: list[str] = field(default_factory=list)
    """Of the package versions that the tree newly asks for, the keys of those that it had."""

    def add_test(self, test: RecordedTest) -> int:
        """Returns the test's mask."""
        self.tests.append(test)
        return 1 << len(self.tests)

    def file(self, path: str) -> FileCoverage:
        return self.files.setdefault(path, FileCoverage())

    def having(self, status: Status) -> dict[str, RecordedTest]:
        return {test.name: test for test in self.tests if test.status == status}

    def mask_of(self, status: Status) -> int:
        bits = ("1" if test.status == status else "0" for test in reversed(self.tests))
        return int("".join([*bits, "0"]), 2)

    def tests_in(self, mask: int) -> list[RecordedTest]:
        bits = reversed(f"{mask >> 1:b}")
        return [test for test, bit in zip(self.tests, bits, strict=False) if bit == "1"]

    def merge(self, other: "Recording") -> None:
        """Add what another command recorded on the same tree."""
        shift = len(self.tests)

        def moved(mask: int) -> int:
            return mask & OUTSIDE_TESTS | (mask & ~OUTSIDE_TESTS) << shift

        self.tests += other.tests
        self.is_partial |= other.is_partial
        self.has_unlisted |= other.has_unlisted
        self.expects_tests |= other.expects_tests
        self.languages += other.languages
        self.installed += other.installed
        for path, theirs in other.files.items():
            ours = self.file(path)
            ours.loaded_by |= moved(theirs.loaded_by)
            for line, tests in theirs.inline_bodies.items():
                ours.inline_bodies[line] = ours.inline_bodies.get(line, 0) | moved(tests)
            if theirs.spans is not None:
                if theirs.counted_lines is not None:
                    ours.counted_lines = sorted(
                        {*(ours.counted_lines or ()), *theirs.counted_lines}
                    )
                ours.has_columns = theirs.has_columns and (ours.has_columns or not ours.spans)
                ours.add(span._replace(tests=moved(span.tests)) for span in theirs.spans)


def _flatten(spans: Iterable[Span]) -> Iterator[Span]:
    joined: defaultdict[tuple[Position, Position], int] = defaultdict(int)
    for start, end, tests in spans:
        joined[start, end] |= tests
    steps: defaultdict[Position, Counter[int]] = defaultdict(Counter)
    for (start, end), tests in joined.items():
        if start < end and tests:
            steps[start][tests] += 1
            steps[end][tests] -= 1
    active: Counter[int] = Counter()
    previous = (0, 0)
    for position in sorted(steps):
        if active:
            yield Span(previous, position, functools.reduce(operator.or_, active))
        active += steps[position]  # This drops the masks whose count is now 0.
        previous = position
