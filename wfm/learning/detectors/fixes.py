"""Detects problems with a source of findings, from the outcomes of `wfm implement`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from wfm.engine.reports.retrospective import Confidence
from wfm.learning.detectors.base import WINDOW, DetectorInput, make_key, most_common
from wfm.learning.history import Tally
from wfm.learning.observation import MIN_OCCURRENCES, Evidence, Observation
from wfm.learning.proposals.changes import Advise
from wfm.text import duration

_MIN_SUCCESS, _MIN_USED, _MAX_MODIFIED, _MAX_STALE = 70, 50, 60, 30
"""Percentages."""
SLOW_SECONDS = 30
_LARGE_SAMPLE = 20


def low_success(records: DetectorInput) -> Iterator[Observation]:
    for (source, category), tallies in _group_tallies(records, by_category=True).items():
        rate = _Rate.of(tallies, lambda t: (t.failed, t.tried))
        if rate.exceeds(100 - _MIN_SUCCESS):
            advice = f"Fixes for {category} often fail. Report one only after reading its callers."
            quotes = most_common(
                why for each in tallies.values() for t in each for why in t.reasons
            )
            yield Observation(
                make_key("failing", source, category),
                "LOW_SUCCESS_RATE",
                source,
                None,
                rate.confidence,
                f"{rate} fixes for {category} failed",
                rate.evidence("were rolled back"),
                _advise(records, source, advice, quotes),
                f"leave {category} out with --category, or let `--agent` retry its fixes",
            )


def poor_suggested_fixes(records: DetectorInput) -> Iterator[Observation]:
    for (source, _), tallies in _group_tallies(records).items():
        # A workflow can be told to write fixes. A linter that has none has suggested nothing.
        if records.workflow(source):
            unused = _Rate.of(tallies, lambda t: (t.resolved - t.as_suggested, t.resolved))
        else:
            unused = _Rate.of(tallies, lambda t: (t.replaced, t.replaced + t.as_suggested))
        if is_unused := unused.exceeds(100 - _MIN_USED):
            advice = "Give each finding a `suggested_fix`: the exact code that replaces its quote."
            yield Observation(
                make_key("unsuggested", source),
                "FIXES_RARELY_USED",
                source,
                None,
                unused.confidence,
                f"an agent had to write {unused} fixes that landed",
                unused.evidence("were an agent's"),
                _advise(records, source, advice),
                "have the source suggest exact replacements",
            )
        modified = _Rate.of(tallies, lambda t: (t.modified, t.resolved))
        if modified.exceeds(_MAX_MODIFIED):
            advice = (
                "Write each `suggested_fix` for its own place, with the names and imports there."
            )
            yield Observation(
                make_key("modified", source),
                "HIGH_MODIFICATION_RATE",
                source,
                None,
                modified.confidence,
                f"{modified} fixes landed only after they were changed",
                modified.evidence("were changed"),
                None if is_unused else _advise(records, source, advice),  # One problem.
                "have the source fit its fixes to the code around them",
            )


def frequent_conflicts(records: DetectorInput) -> Iterator[Observation]:
    for (source, _), tallies in _group_tallies(records).items():
        rate = _Rate.of(tallies, lambda t: (t.stale, t.stale + t.tried + t.manual))
        if rate.exceeds(_MAX_STALE):
            advice = "Quote each finding's code from the file as it is now, just before you submit."
            yield Observation(
                make_key("stale", source),
                "FREQUENT_CONFLICTS",
                source,
                None,
                rate.confidence,
                f"the code of {rate} findings had changed before they were implemented",
                rate.evidence("were stale"),
                _advise(records, source, advice),
                "implement findings soon after they are made, or scan afresh with --scan",
            )


def slow_verification(records: DetectorInput) -> Iterator[Observation]:
    times: defaultdict[str, dict[str, float]] = defaultdict(dict)
    runs = records.history.implementations[-WINDOW:]
    for run in runs:
        for command, seconds in run.commands.items():
            times[command][run.run] = seconds
    for command, took in times.items():
        if (usual := median(took.values())) > SLOW_SECONDS:
            sources = most_common(t.source for run in runs if run.run in took for t in run.tallies)
            yield Observation(
                make_key("slow-check", command),
                "SLOW_VERIFICATION",
                sources[0] if sources else None,
                None,
                "MEDIUM",
                f"`{command}` takes {duration(usual)}, and runs again for each fix in doubt",
                tuple(Evidence(run, duration(s)) for run, s in took.items() if s > SLOW_SECONDS),
                advice="verify with a narrower command, such as the tests of the changed package",
            )


@dataclass(frozen=True)
class _Rate:
    """For each run, the number of findings with a bad outcome, and the total."""

    runs: dict[str, tuple[int, int]]

    @classmethod
    def of(
        cls, tallies: dict[str, list[Tally]], part: Callable[[Tally], tuple[int, int]]
    ) -> "_Rate":
        parts = {run: list(map(part, each)) for run, each in tallies.items()}
        return cls({run: (sum(b for b, _ in p), sum(n for _, n in p)) for run, p in parts.items()})

    @property
    def bad(self) -> int:
        return sum(bad for bad, _ in self.runs.values())

    @property
    def total(self) -> int:
        return sum(total for _, total in self.runs.values())

    @property
    def confidence(self) -> Confidence:
        return "HIGH" if self.bad >= _LARGE_SAMPLE else "MEDIUM"

    def exceeds(self, percent: int) -> bool:
        return self.bad >= MIN_OCCURRENCES and 100 * self.bad > percent * self.total

    def evidence(self, what: str) -> tuple[Evidence, ...]:
        return tuple(Evidence(run, f"{b} of {n} {what}") for run, (b, n) in self.runs.items() if b)

    def __str__(self) -> str:
        return f"{self.bad} of {self.total}"


def _group_tallies(
    records: DetectorInput, *, by_category: bool = False
) -> dict[tuple[str, str], dict[str, list[Tally]]]:
    groups: dict[tuple[str, str], dict[str, list[Tally]]] = {}
    for run in records.history.implementations[-WINDOW:]:
        for tally in run.tallies:
            group = tally.source, tally.category if by_category else ""
            groups.setdefault(group, {}).setdefault(run.run, []).append(tally)
    return groups


def _advise(
    records: DetectorInput, source: str, advice: str, quotes: tuple[str, ...] = ()
) -> Advise | None:
    phases = records.agent_phases(source)
    finders = [phase for phase in phases if "findings" in (phase.output or {})] or phases
    if not finders:
        return None
    return Advise(workflow=source, phase=finders[0].id, advice=advice, quotes=quotes, aim="success")
