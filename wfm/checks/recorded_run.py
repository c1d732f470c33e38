"""Runs a test command, and learns its tests from the recorders or else from its own reports."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wfm.checks.recorders import reports
from wfm.checks.recording import Recording, Request
from wfm.checks.run import CheckRun, LimitedShell, only_lists_tests, record_check
from wfm.checks.time_limit import NO_LIMIT, TimeLimit
from wfm.command_words import words
from wfm.files import temporary_directory
from wfm.git import untracked

_SHELL_TOKEN = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\[\[.*?\]\]|\$\(.*?\)|&&""", re.DOTALL)


class Place(NamedTuple):
    """Where a command runs: a scratch tree, or a checkout."""

    shell: LimitedShell
    root: Path
    env: Mapping[str, str]
    """What `shell` runs commands with."""
    relative: Callable[[str], str]
    """Takes `root` out of a text."""


def run_tests(
    place: Place,
    command: str,
    request: Request,
    limit: TimeLimit = NO_LIMIT,
    *,
    may_fail: bool = False,
    reads_reports: bool = True,
) -> CheckRun:
    """If some failures are to be accepted, `may_fail` finds out whether they cut the run short."""
    with temporary_directory() as directory:
        (directory / "started").touch()
        started, reached = (directory / "started").stat().st_ctime_ns, directory / "reached"
        marked = _mark_last_step(command, reached) if may_fail else command
        run = record_check(place.shell, marked, place.root, place.env, request, limit)
        run = replace(run, is_cut_short=marked != command and not reached.exists())
    if (recording := run.recording).is_partial:
        return run
    if reads_reports:
        _add_reports(place, command, request, started, recording)
    ran = any(test.status in ("passed", "failed") for test in recording.tests)
    was_to_run = recording.tests or (recording.expects_tests and not only_lists_tests(command))
    is_empty = run.outcome == "passed" and was_to_run and not ran
    return replace(run, outcome="no_tests") if is_empty else run


def _add_reports(
    place: Place, command: str, request: Request, since: int, recording: Recording
) -> None:
    """Add what the recorders could not see."""
    unseen = {path for path in request.measure if path not in recording.files}
    if recording.tests and not unseen:
        return
    named = (word.rpartition("=")[2] for word in words(command))
    files = untracked.ending_with(place.root, *reports.SUFFIXES)
    files += [place.root / name for name in named if name.endswith(reports.SUFFIXES)]
    written = [f for f in dict.fromkeys(files) if f.is_file() and f.stat().st_ctime_ns >= since]
    reports.add_coverage(written, place.root, unseen, recording)
    if not recording.tests:
        reports.add_tests(written, recording)
        recording.tests = [t._replace(name=place.relative(t.name)) for t in recording.tests]


def _mark_last_step(command: str, marker: Path) -> str:
    """Accepted failures end a chain of `&&`, and the steps after them would go unchecked."""
    if not (ends := [found.end() for found in _SHELL_TOKEN.finditer(command) if found[0] == "&&"]):
        return command
    return f"{command[: ends[-1]]} : > {shlex.quote(str(marker))} &&{command[ends[-1] :]}"
