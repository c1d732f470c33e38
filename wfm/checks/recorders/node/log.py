"""Makes a recording from the logs that `preload/` writes, one for each thread of Node."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wfm.checks import test_files
from wfm.checks.recording import OUTSIDE_TESTS, Cause, RecordedTest, Recording, Request, Span
from wfm.git.repo import Repo

Record = dict[str, Any]

_CODE_FILE = re.compile(r"\.[cm]?[jt]sx?\Z")


@dataclass
class _Log:
    reports: list[dict[str, RecordedTest]] = field(default_factory=list)
    """For each pass of a runner, the last status of each test."""
    coverage: list[Record] = field(default_factory=list)
    shares_modules: bool = False
    has_unlisted: bool = False
    is_pending: bool = False
    """Whether the process was killed before it could log the code that it ran."""


def read_logs(paths: Sequence[Path], request: Request, root: Path) -> Recording:
    logs = [_read_log(path) for path in paths]
    recording = Recording(
        is_partial=request.only is not None and any(log.reports for log in logs),
        has_unlisted=any(log.has_unlisted for log in logs),
    )
    if any(log.reports or any(r["ranProjectCode"] for r in log.coverage) for log in logs):
        recording.languages.append(".js")
    masks: defaultdict[str, int] = defaultdict(int)
    for test in _distinct_tests(logs):
        mask = recording.add_test(test)
        if test.status in ("passed", "failed"):
            masks[test.path] |= mask
    unmapped = _add_coverage(recording, logs, masks)
    if _saw_all_code(logs, root):
        for path in filter(_CODE_FILE.search, set(request.measure) - unmapped):
            if (root / path).is_file():
                recording.file(path).add([])
    for file in recording.files.values():
        file.has_columns = file.spans is not None
    return recording


def _records(path: Path) -> Iterator[Record]:
    for line in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError):  # The process was killed while it wrote.
            yield json.loads(line)


def _read_log(path: Path) -> _Log:
    log = _Log()
    for record in _records(path):
        match record["kind"]:
            case "report":
                log.reports.append({})
                log.shares_modules |= record["sharesModules"]
            case "test" if record.get("name"):
                test = _test(record)
                log.reports[-1][test.name] = test
            case "coverage":
                log.coverage.append(record)
            case "pending":
                log.is_pending = record["isPending"]
            case "unlisted":
                log.has_unlisted = True
    return log


def _test(record: Record) -> RecordedTest:
    name = _valid_unicode(record["name"])
    path = name.partition("::")[0]
    if record["status"] == "started":
        return RecordedTest(name, "failed", path, "unfinished")
    test = RecordedTest(name, record["status"], path, seconds=record["seconds"])
    if failure := record.get("failure"):
        return test._replace(
            cause=_cause(failure, path), message=_valid_unicode(failure["message"])
        )
    return test


def _valid_unicode(text: str) -> str:
    """A JavaScript string may hold half of a surrogate pair, which UTF-8 cannot encode."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _cause(failure: Record, test_file: str) -> Cause:
    known: Cause | None = failure.get("cause")
    thrown_in = failure.get("thrownIn", test_file)
    if known:
        return known
    if thrown_in != test_file and not test_files.is_test(thrown_in):
        return "raised"
    return "missing name" if failure["isMissingName"] else "test error"


def _distinct_tests(logs: Sequence[_Log]) -> list[RecordedTest]:
    tests: dict[str, RecordedTest] = {}
    for test in (test for log in logs for report in log.reports for test in report.values()):
        tests[test.name] = tests.get(test.name, test).unless_outranked_by(test)
    # Jest reports a worker that crashed in a test as it does a file that it could not load.
    crashed = {test.path for test in tests.values() if test.cause == "unfinished"}
    kept = (test for test in tests.values() if test.name not in crashed)
    return sorted(kept, key=lambda test: test.path)


def _add_coverage(recording: Recording, logs: Sequence[_Log], masks: dict[str, int]) -> set[str]:
    """`masks` has the tests that ran in each test file. Returns the files with unknown spans."""
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    unmapped = set()
    for log in logs:
        sharing = 0
        for path in {test.path for report in log.reports for test in report.values()}:
            sharing |= masks.get(path, 0) if log.shares_modules else 0
        for record in log.coverage:
            tests = 0
            for path in record["testFiles"]:
                tests |= masks.get(path) or OUTSIDE_TESTS
            for path in record["opened"]:
                recording.file(path).loaded_by |= tests | sharing
            for path, ranges in record["executed"]:
                recording.file(path).loaded_by |= tests | sharing
                if ranges is None:
                    unmapped.add(path)
                else:
                    spans[path] += (Span((a, b), (c, d), tests) for a, b, c, d in ranges)
    for path, executed in spans.items():
        recording.file(path).add(executed)
    return unmapped


def _saw_all_code(logs: Sequence[_Log], root: Path) -> bool:
    """Whether a source file that no log mentions is known not to have run."""
    records = [record for log in logs for record in log.coverage]
    if any(log.is_pending for log in logs) or not any(r["ranProjectCode"] for r in records):
        return False
    # Build output without a source map could have been made from any file.
    unmapped = {path for record in records for path in record["unmapped"]}
    built = {path for path in unmapped if (root / path).is_file()}
    return not built or built <= set(Repo.discover(root).tracked(submodules=True))
