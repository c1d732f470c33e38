"""Estimates from a check's output which fixes made it fail. It does no I/O.

Each line, file, name or message in the output is one hint, shared among the fixes that it fits. So
a line that one fix wrote says much, and a file with a hundred fixes says little about each.
"""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from wfm.checks.test_files import is_test
from wfm.findings.bisect import Prior
from wfm.findings.edits import splices
from wfm.findings.model import Confidence
from wfm.findings.plan import Fix, splices_of

_Read = Callable[[str], bytes | None]
_Hint = tuple[float, list[Fix]]
"""The chance that one of these fixes is a culprit."""

_RISK = {Confidence.HIGH: 1, Confidence.MEDIUM: 8, Confidence.LOW: 16}
_ON_THE_LINE, _NEAR_THE_LINE, IN_THE_FILE, _IN_THE_TESTED_FILE = 0.8, 0.15, 0.5, 0.3
_IN_THE_ERROR = 0.5
_LINES_ABOVE, _LINES_BELOW = 10, 2
"""A cause comes before its effect, but a statement is often reported by its first line."""

_NAME = re.compile(r"[^\W\d]\w{2,}")
_QUOTED_NAME = re.compile(r"""['"`]([^\W\d]\w{2,})['"`]|\b(\w{3,}) is not (?:defined|a \w+)""")
_ERROR_LINE = re.compile(r"(?m)^(?:E .*|[\w.]*(?:Error|Exception): .*)")
_PHRASE = re.compile(rb"\b\w{1,30}(?: \w{1,30}){3,}")
_TEST_FILE = re.compile(r"\btest_([\w-]{1,200})\.\w|(?<![\w-])([\w-]+)[._](?:test|spec)\.\w")


def prior(fix: Fix) -> Prior:
    return Prior(_risk(fix), kind=fix.findings[0].category)


def from_failure(
    fixes: Sequence[Fix], before: _Read, output: str, mentions: Mapping[str, Sequence[int]]
) -> dict[Fix, float]:
    """The chance, for each of `fixes`, that it caused their failure.

    `mentions` are the lines that the output names, in the files with all of the fixes applied.
    """
    in_file = defaultdict(list)
    for fix in fixes:
        for path in fix.paths:
            in_file[path].append(fix)
    hints = [*_by_test(in_file, output), *_by_name(fixes, before, output)]
    hints += _by_message(fixes, before, output)
    for path in sorted(mentions.keys() & in_file.keys()):
        hints.append((IN_THE_FILE, in_file[path]))
        hints += _by_line(in_file[path], path, before(path), mentions[path])
    chances: dict[Fix, float] = {}
    for strength, fitting in hints:
        total = sum(map(_risk, fitting))
        for fix in fitting:
            chances[fix] = 1 - (1 - chances.get(fix, 0)) * (1 - strength * _risk(fix) / total)
    return chances


def _risk(fix: Fix) -> float:
    return min(_RISK[finding.confidence] for finding in fix.findings)


def _by_line(
    fixes: Sequence[Fix], path: str, before: bytes | None, lines: Sequence[int]
) -> Iterator[_Hint]:
    ordered = dict(splices.by_path(splices_of(fixes)))[path]
    after = splices.apply(before, ordered) or b""
    ends = [end.start() for end in re.finditer(b"\n", after)]
    # A fix that indents or sorts a block spans many lines that it did not write.
    old = {text.strip() for text in (before or b"").split(b"\n")}
    new = {n for n, text in enumerate(after.split(b"\n"), start=1) if text.strip() not in old}
    spans = {
        splice: (bisect.bisect_left(ends, start) + 1, bisect.bisect_left(ends, end - 1) + 1)
        for splice, (start, end) in splices.applied_ranges(ordered).items()
    }

    def touching(first: int, last: int) -> list[Fix]:
        hit = {s for s, (top, bottom) in spans.items() if top <= last and first <= max(top, bottom)}
        return [fix for fix in fixes if not hit.isdisjoint(fix.splices)]

    for line in lines:
        if line in new:
            yield _ON_THE_LINE, touching(line, line)
        yield _NEAR_THE_LINE, touching(line - _LINES_ABOVE, line + _LINES_BELOW)


def _by_test(in_file: Mapping[str, list[Fix]], output: str) -> Iterator[_Hint]:
    """A failed assertion names only its test, but test files are named after what they test."""
    failures = "\n".join(line for line in output.splitlines() if "fail" in line.lower())
    tests = {"".join(groups).lower() for groups in _TEST_FILE.findall(failures)}
    subjects = tests.union(*(re.split(r"[_-]", test) for test in tests))
    for path, fixes in in_file.items():
        if PurePosixPath(path).stem.strip("_").lower() in subjects:
            yield _IN_THE_TESTED_FILE, fixes


def _by_name(fixes: Sequence[Fix], before: _Read, output: str) -> Iterator[_Hint]:
    """An error is often far from the fix that removed or introduced the name that it quotes."""
    quoted = {"".join(groups) for groups in _QUOTED_NAME.findall(output)}
    changing = defaultdict(list)
    for fix in fixes if quoted else ():
        old = _names([(before(s.path) or b"")[s.start : s.end] for s in fix.splices])
        for name in quoted & (old ^ _names([splice.new or b"" for splice in fix.splices])):
            changing[name].append(fix)
    return ((_IN_THE_ERROR, changing[name]) for name in sorted(changing))


def _by_message(fixes: Sequence[Fix], before: _Read, output: str) -> Iterator[_Hint]:
    """An error that a test has caught has no traceback, but a fix may have written its words."""
    errors = "\n".join(_ERROR_LINE.findall(output)).encode(errors="replace")

    def wrote_it(splice: splices.Splice) -> bool:
        shown = (phrase for phrase in _PHRASE.findall(splice.new or b"") if phrase in errors)
        return any(phrase not in (before(splice.path) or b"") for phrase in shown)

    code = (fix for fix in fixes if errors and not any(map(is_test, fix.paths)))
    yield _ON_THE_LINE, [fix for fix in code if any(map(wrote_it, fix.splices))]


def _names(pieces: Sequence[bytes]) -> set[str]:
    return set(_NAME.findall(b" ".join(pieces).decode(errors="replace")))
