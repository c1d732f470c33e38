"""Which tests passed and which failed, from a JUnit report or from what a runner prints."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wfm import readers
from wfm.redaction.redact import Redactor
from wfm.text import one_line, short_hash, without_colour

_CARGO = re.compile(r"^test (\S+) \.\.\. (ok|FAILED)\r?$", re.MULTILINE)
# These name what passes only if asked to, so only their failures are read.
_FAILURE = re.compile(
    r"""
    ^(?: (?:FAIL|ERROR):\ (\w+)\ \(                         # unittest
       | \ *not\ ok\ \d+\ (?:-\ )?(\S(?:.*\S)?)             # TAP, such as node --test and bats
       | \ *\u2716\ (\S.*?)\ \([\d.]+ms\)\s*$               # node --test, from version 23
       | \ *---\ FAIL:\ (\w+) )                             # go
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Case:
    name: str
    passed: bool
    problem: str = ""
    is_traceable: bool = True
    """Whether its runner would also name it if it passed."""


def read_cases(report: Path) -> list[Case]:
    """The tests that ran. Those that were skipped did not."""
    try:
        return list(_cases(report)) if report.stat().st_size <= readers.MAX_BYTES else []
    except ValueError:  # Left by a crash. Its tests then count as not run.
        return []


def _cases(report: Path) -> Iterator[Case]:
    for case in readers.xml_elements(report, "testcase"):
        name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
        if problems := [*case.iterfind("failure"), *case.iterfind("error")]:
            yield Case(name, False, problems[0].text or "")
        elif case.find("skipped") is None:
            yield Case(name, True)


def printed_cases(output: str) -> list[Case]:
    text = without_colour(output)
    cases = [Case(name, outcome == "ok") for name, outcome in _CARGO.findall(text)]
    failing = dict.fromkeys("".join(groups) for groups in _FAILURE.findall(text))
    return cases + [Case(name, False, is_traceable=False) for name in failing]


# MERGED checks.summary: What a record keeps of a command's output: the failing tests' names, each
# with one masked line.
#
# The rest stays on the machine, since no rule can find every secret that a program may print.


_MAX_TESTS = 10
_NAME_WIDTH, _LINE_WIDTH = 160, 200
_SECTION_LINES = 80
_PYTEST = re.compile(
    r"(?m)^(?:FAILED|ERROR) ([^\s:]+(?:\.py|\.\w+::[^\s\[]+(?:\[.*?\])?))(?: - (.*))?$"
)
_SUMMED_UP = re.compile(r"(?m)^FAILED ([^(\s].*?)(?: - (.*))?$")
_JEST = re.compile(r"(?m)^ *(?:● (?!Console$)|FAIL +(?=\S+ > ))(\S.*)")
_MORE = re.compile(r"(?m)^\[and (\d+) more\]$")
_CAUSES = (
    re.compile(r"^E {2,}(\S.*)"),
    re.compile(r"^[\s#]*((?:[\w.]*(?:Error|Exception)\b(?: \[\w+\])?(?::.*|$)))"),
    re.compile(r"^\s*(assertion\b.*|panic: .*|\w+_test\.go:\d+: .*|expect\(.*)"),
    re.compile(r"(?i)(.*\b(?:error|fatal)(?:\[\w+\]| [A-Z]+\d+)?: .*)"),
)
_TROUBLE = re.compile(r"(?i)error|panicked|assert|fail|refused|denied|cannot|not found")


def summarise(output: str, redact: Redactor, *, is_typed: bool = False) -> str:
    """Where no test can be named, it is the one line that says most about the failure.

    If no line stands out, a program says most in its last, and text that `is_typed` in its first.
    """
    text = redact(output)
    lines = [line[: 8 * _LINE_WIDTH] for line in text.splitlines() if line.strip()]
    if not (tests := _failing_tests(text)):
        return mask_line(
            _main_line(lines) or "".join(lines[:1] if is_typed else lines[-1:]), redact
        )
    rows = []
    for name, said in list(tests.items())[:_MAX_TESTS]:
        # pytest cuts its own line to the terminal's width.
        if not said or said.endswith("..."):
            said = _cause(_section(lines, name, tests)) or said
        rows.append(f"FAILED {_masked_name(name, redact)} - {mask_line(said, redact)}")
    more = len(tests) - len(rows) + sum(map(int, _MORE.findall(text)))
    return "\n".join([*(row.removesuffix(" - ") for row in rows), *[f"[and {more} more]"][:more]])


def summarise_after_message(text: str, redact: Redactor) -> str:
    """For a message of wfm's own, on one line, that a command's output follows."""
    message, _, output = text.partition("\n")
    return f"{message}\n{summarise(output, redact)}".strip()


def mask_line(line: str, redact: Redactor) -> str:
    return one_line(redact.mask_every_value(line), _LINE_WIDTH)


def hash_parameters(name: str) -> str:
    """A test's name, by which another clone can know it again."""
    test, bracket, parameters = name.partition("[")
    return f"{test}[{short_hash(parameters, 8)}]" if bracket else name


def _failing_tests(text: str) -> dict[str, str]:
    """Each with what its runner has said on the same line."""
    tests = dict.fromkeys((case.name for case in printed_cases(text) if not case.passed), "")
    tests |= dict.fromkeys(_JEST.findall(text), "")
    # The summary of a summary is the same, also under a message.
    rows = text.splitlines()
    is_summary = all(_SUMMED_UP.match(row) or _MORE.match(row) for row in rows[len(rows) > 1 :])
    return tests | dict((_SUMMED_UP if is_summary else _PYTEST).findall(text))


def _masked_name(name: str, redact: Redactor) -> str:
    """Its path may well hold a setting, such as the project's name. Its parameters are data."""
    path, parameters = re.findall(r"(?s)([\w./:-]*)(.*)", name)[0]
    return one_line(path + redact.mask_every_value(f"|{parameters}")[1:], _NAME_WIDTH)


def _section(lines: Sequence[str], name: str, names: Iterable[str]) -> Sequence[str]:
    """The lines under the heading that has the test's name, if they give a cause."""
    own, others = _heading(name), [_heading(other) for other in names if other != name]
    for start in (number + 1 for number, line in enumerate(lines) if own.search(line)):
        section = lines[start : start + _SECTION_LINES]
        ends = (n for n, line in enumerate(section) if any(o.search(line) for o in others))
        if _cause(section := section[: next(ends, None)]):
            return section
    return []


def _heading(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name.rpartition('::')[2])}(?![\w\[])")


def _cause(lines: Sequence[str]) -> str:
    return next((found[1] for sign in _CAUSES for line in lines if (found := sign.match(line))), "")


def _main_line(lines: Sequence[str]) -> str:
    """A traceback names its error last, and a compiler first."""
    is_traceback = any(line.startswith("Traceback") for line in lines)
    troubles = (line for line in lines if _TROUBLE.search(line))
    return _cause(lines[::-1] if is_traceback else lines) or next(troubles, "")


# MERGED checks.mentions: The places in some files that a command's output names, as tracebacks and
# compilers do.


_READ_FROM_EACH_END = 2**20
_MOST_LINES = 200
_PLACE = re.compile(
    r"""
    (?<![\w.@+/\\-]) (?P<path>[\w.@+/\\-]{1,500})
    (?:(?: : | \( | ",\ line\  | \ on\ line\  | :line\  | :\ line\  | :\[ ) (?P<line>\d{1,9}))?
    """,
    re.VERBOSE,
)
_SEPARATOR = re.compile(r"[/\\]")


def mentions(output: str, paths: Iterable[str]) -> dict[str, list[int]]:
    """The lines that `output` names in each of `paths` that it names at all."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[_parts(path)[-1]].append(path)
    if len(output) > 2 * _READ_FROM_EACH_END:
        output = f"{output[:_READ_FROM_EACH_END]}\n{output[-_READ_FROM_EACH_END:]}"
    found: dict[str, dict[int, None]] = {}
    for named, line in dict.fromkeys(_PLACE.findall(without_colour(output))):
        parts = _parts(named.rstrip("."))
        for path in by_name.get(parts[-1], ()):
            # Either may be the longer: an absolute path, or the bare name that Go and Java print.
            if all(a == b for a, b in zip(parts[::-1], _parts(path)[::-1], strict=False)):
                found.setdefault(path, {}).update({int(line): None} if line else {})
    return {path: list(lines)[:_MOST_LINES] for path, lines in found.items()}


def _parts(path: str) -> list[str]:
    """Of a path with spaces, only what follows the last can be told from the words around it."""
    parts = _SEPARATOR.split(path.rpartition(" ")[2])
    return [part for part in parts[:-1] if part not in (".", "..")] + parts[-1:]
