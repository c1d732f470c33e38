"""Finds the scanner's errors that fixes have introduced, and the fixes that caused them.

A new style finding only gets a warning. A new error is traced to its pass, and then to its fixes by
scanning subsets of them. No test is run.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wfm.checks.workspace import Workspace
from wfm.errors import InputError
from wfm.findings.bisect import Bisection, Heuristics
from wfm.findings.contents import Contents
from wfm.findings.grouping import group_by_file
from wfm.findings.model import Finding, Severity
from wfm.findings.passes import Pass
from wfm.findings.plan import Fix, splices_of
from wfm.findings.scan import LineOrigins, Scans, match_key
from wfm.findings.syntax_check import Fault
from wfm.findings.tracker import FindingTracker, TrackedFinding

# ruff calls every finding an error. These are the ones that stop a program or make it raise.
_RUFF_ERRORS = re.compile(
    r"invalid-syntax|E9|F40[467]|F50[1235-9]|F52[145]|F6[23]|F7|F82|F901|PLE(?!25|1310)"
    r"|TC004|TC010|RUF016|B016|B030"
)
# Syntax errors in ruff and eslint, and rustc's own errors: later checks do not run after one.
_STOPS_THE_SCAN = re.compile(r"invalid-syntax|eslint|rustc|E\d{4}")
_FILE_BY_FILE = ("ruff", "eslint", "semgrep")


def is_error(finding: Finding) -> bool:
    if finding.source_workflow == "ruff":
        return bool(_RUFF_ERRORS.match(finding.category))
    return finding.severity in (Severity.CRITICAL, Severity.HIGH)


def new_findings(scans: Scans, passes: Sequence[Pass]) -> list[Finding]:
    """The new findings in the last pass's result, if that was scanned."""
    first, last = scans.known(passes[0].before), scans.known(passes[-1].after)
    if first is None or last is None:
        return []
    return _new(_open(first), _open(last), passes)


def find_faults(
    scans: Scans,
    workspace: Workspace,
    tracker: FindingTracker,
    passes: Sequence[Pass],
    is_last: bool,
) -> dict[Fix, Fault]:
    """The fixes of one pass that cause new errors.

    An error that has a fix of its own is tolerated until the last pass.
    """

    def errors_before(done: Pass) -> list[Finding]:
        return list(filter(is_error, _open(scans.again(workspace, done.before))))

    base = errors_before(passes[0])
    now = list(filter(is_error, _open(scans.again(workspace, passes[-1].after))))
    new = [
        error
        for error in _new(base, now, passes)
        if (is_last or not error.edits) and not _was_hidden(error, base, now)
    ]
    if not new:
        return {}
    counts = _counts(now)
    for done in reversed(passes):
        allowed = _counts(errors_before(done))
        if brought := [e for e in new if counts[match_key(e)] > allowed[match_key(e)]]:
            tracer = _Tracer(
                functools.partial(scans.scan_uncached, workspace), done, brought, allowed
            )
            return tracer.faults(_in_order_of_keeping(done.landed, tracker))
    return {}


def _open(reports: Iterable[Iterable[TrackedFinding]]) -> list[Finding]:
    return [entry.finding for report in reports for entry in report if not entry.finding.closed_as]


def _counts(findings: Iterable[Finding]) -> Counter[object]:
    return Counter(map(match_key, findings))


def _new(before: list[Finding], after: list[Finding], passes: Sequence[Pass]) -> list[Finding]:
    """The findings that are new in `after`. One that was only reworded or moved is not."""
    if not (appeared := _surplus(after, before)):
        return []
    origins = LineOrigins([(done.before, splices_of(done.landed)) for done in passes])
    gone: Counter[object] = Counter()
    for old in _surplus(before, after):
        is_deleted = old.file_path and old.file_path not in passes[-1].after
        gone[
            match_key(old)[1:] if is_deleted else (old.file_path, old.category, old.line_start)
        ] += 1
    new = []
    for finding in appeared:
        lines = origins.base_lines(finding.file_path or "", finding.line_start or 1)
        places = [
            match_key(finding)[1:],
            *((finding.file_path, finding.category, n) for n in lines),
        ]
        if same := next((place for place in places if gone[place]), None):
            gone[same] -= 1
        else:
            new.append(finding)
    return new


def _surplus(these: list[Finding], those: list[Finding]) -> list[Finding]:
    known, surplus = _counts(those), []
    for finding in these:
        known[key := match_key(finding)] -= 1
        if known[key] < 0:
            surplus.append(finding)
    return surplus


def _was_hidden(error: Finding, base: list[Finding], now: list[Finding]) -> bool:
    """Whether the error only appears because a fix removed one at which the scanner stopped."""
    whole_project = error.source_workflow not in _FILE_BY_FILE
    # Under `-D`, any lint fails a crate, and cargo then skips the tests and benches that need it.
    was_unseen = error.source_workflow == "clippy" and all(
        old.file_path != error.file_path for old in base
    )

    def stoppers(errors: list[Finding]) -> list[Finding]:
        near = (e for e in errors if whole_project or e.file_path == error.file_path)
        return [e for e in near if was_unseen or _STOPS_THE_SCAN.fullmatch(e.category)]

    return bool(_surplus(stoppers(base), stoppers(now)))


def _in_order_of_keeping(fixes: list[Fix], tracker: FindingTracker) -> list[Fix]:
    """Order fixes so that a conflict drops one that a scan or an agent can replace."""
    if any(fix.blockers for fix in fixes):
        return fixes
    entries = {fix: tracker[fix.ids[0]] for fix in fixes}
    return sorted(fixes, key=lambda fix: (bool(entries[fix].written_by), entries[fix].from_scan))


@dataclass
class _Tracer:
    scan: Callable[[Contents], list[list[TrackedFinding]]]
    done: Pass
    errors: list[Finding]
    allowed: Counter[object]
    """How often each error was reported before the pass."""

    def faults(self, fixes: list[Fix]) -> dict[Fix, Fault]:
        """Groups of fixes that cannot affect each other are searched in the same scans."""
        groups = self._groups(fixes)
        select, heuristics = self.done.syntax.select, Heuristics[Fix, Finding]()
        bisections = [Bisection.start([], group, select, heuristics, 0) for group, _ in groups]
        while any(bisection.queue for bisection in bisections):
            found = self._found(
                f for bisection in bisections if bisection.queue for f in bisection.probe
            )
            for n, (bisection, (_, errors)) in enumerate(zip(bisections, groups, strict=True)):
                if bisection.queue:
                    error = next((e for e in errors if match_key(e) in found), None)
                    bisections[n] = bisection.failed(error) if error else bisection.passed()
        return self._alone([[(f, s.failure) for f, s in v.suspects.items()] for v in bisections])

    def _groups(self, fixes: list[Fix]) -> list[tuple[list[Fix], list[Finding]]]:
        if any(e.source_workflow not in _FILE_BY_FILE for e in self.errors) or any(
            fix.blockers for fix in fixes
        ):
            return [(fixes, self.errors)]
        in_file = defaultdict(list)
        for error in self.errors:
            in_file[error.file_path].append(error)
        groups = [
            (group, errors)
            for group in group_by_file(fixes)
            if (errors := [e for p in {p for f in group for p in f.paths} for e in in_file[p]])
        ]
        # A fix to one file, such as the scanner's settings, can cause an error in another.
        found = self._found(fix for group, _ in groups for fix in group)
        is_local = all(match_key(error) in found for error in self.errors)
        is_covered = sum(len(errors) for _, errors in groups) == len(self.errors)
        return groups if is_local and is_covered else [(fixes, self.errors)]

    def _alone(self, suspects: list[list[tuple[Fix, Finding | None]]]) -> dict[Fix, Fault]:
        """Tell the fixes that cause an error alone from those that do so only with others."""
        faults = {}
        while batch := [group.pop() for group in suspects if group]:
            found = self._found(fix for fix, _ in batch)
            for fix, error in batch:
                assert error
                needs_others = match_key(error) not in found
                what = f"{error.category} in {error.file_path}: {error.title}"
                alongside = "together with other fixes, " if needs_others else ""
                faults[fix] = Fault(f"{alongside}it makes the scanner report {what}", needs_others)
        return faults

    def _found(self, fixes: Iterable[Fix]) -> set[object]:
        try:
            reports = self.scan(self.done.before.with_splices(splices_of(fixes)))
        except InputError:
            return set(map(match_key, self.errors))  # A tree that cannot be scanned fails.
        return set(_counts(filter(is_error, _open(reports))) - self.allowed)
