"""Which tests passed and which failed, from a JUnit report or from what a runner prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm.store import inputs, xmlfile
from wfm.wording import without_colour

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
        return list(_cases(report)) if report.stat().st_size <= inputs.MAX_BYTES else []
    except ValueError:  # Left by a crash. Its tests then count as not run.
        return []


def _cases(report: Path) -> Iterator[Case]:
    for case in xmlfile.elements(report, "testcase"):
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
