"""A run of `implement`, summed up by where its findings came from."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from wfm.engine.outcome.digest import Fact
from wfm.store.runs import Event
from wfm.wording import one_line
from wfm.workflows.model import canonical

if TYPE_CHECKING:
    from wfm.findings.records import FindingOutcome

_MAX_REASONS = 3


class Tally(Fact):
    """The findings of one category from one workflow or tool."""

    source: str
    category: str
    resolved: int = 0
    failed: int = 0
    stale: int = 0
    skipped: int = 0
    manual: int = 0
    as_suggested: int = 0
    """Those resolved by the fix that came with them, and not by an agent's."""
    modified: int = 0
    """Those resolved after a person or an agent had changed their fix."""
    replaced: int = 0
    """Those resolved by an agent's fix, although they came with one."""
    reasons: tuple[str, ...] = ()
    """Why some failed."""


class ImplementDigest(Fact):
    run: str
    outcome: str = "verified"
    base: str | None = None
    branch: str | None = None
    began: str
    ended: str
    tallies: tuple[Tally, ...] = ()
    commands: dict[str, float] = Field(default_factory=dict)
    """The seconds that each verifying command took, at its quickest."""


def digest(
    run: str, events: Sequence[Event], files: Mapping[str, bytes], place: str
) -> ImplementDigest:
    from wfm.findings.records import OUTCOMES, Outcomes  # Slow to import.

    groups: defaultdict[tuple[str, str], list[FindingOutcome]] = defaultdict(list)
    for outcome in Outcomes.decode(files[OUTCOMES], f"{place}/{OUTCOMES}").outcomes:
        groups[canonical(outcome.source_workflow), outcome.category].append(outcome)
    # A run that fails may stop early, and the first one fills caches.
    times: defaultdict[str, list[float]] = defaultdict(list)
    for data in (e.data for e in events if e.kind == "checked" and e.data["passed"]):
        times[one_line(data["command"], 200)].append(data["ms"] / 1000)
    last = next(event for event in reversed(events) if event.kind == "finished")
    return ImplementDigest(
        run=run,
        outcome=last.data["outcome"],
        base=events[0].data.get("base"),
        branch=last.data.get("branch"),
        began=events[0].at,
        ended=last.at,
        tallies=tuple(_tally(*key, outcomes) for key, outcomes in groups.items()),
        commands={command: min(seconds) for command, seconds in times.items()},
    )


def _tally(source: str, category: str, outcomes: list["FindingOutcome"]) -> Tally:
    failures = (o for o in outcomes if o.status == "failed")
    reasons = dict.fromkeys(one_line(f"{o.title}: {o.failure_reason}", 200) for o in failures)
    return Tally(
        source=one_line(source, 64),
        category=one_line(category, 64),
        as_suggested=sum(o.suggested_fix_used for o in outcomes),
        modified=sum(o.succeeded and o.fix_modified for o in outcomes),
        replaced=sum(o.succeeded and o.fix_modified and not o.suggested_fix_used for o in outcomes),
        reasons=tuple(reasons)[:_MAX_REASONS],
        **Counter(outcome.status.value for outcome in outcomes),
    )
