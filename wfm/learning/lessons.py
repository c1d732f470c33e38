"""Turns patterns into proposals."""

from dataclasses import dataclass, field, replace
from typing import Literal

from wfm.engine.lookup import Cwd
from wfm.git.checkout import Checkout
from wfm.learning import summaries
from wfm.learning.patterns import Pattern, Survey, judge, survey
from wfm.learning.proposals import listing, shelf
from wfm.learning.proposals.gathering import gather
from wfm.learning.proposals.listing import Proposal


@dataclass(frozen=True)
class Learned:
    survey: Survey
    proposals: list[Proposal]
    """All that there are, with `is_new` on those that this has raised."""
    written: list[str] = field(default_factory=list)
    """The records of patterns and the summaries that have changed."""


def learn(*, cwd: Cwd = ".") -> Learned:
    """Find the patterns in finished runs, and propose an amendment for each that is ripe."""
    checkout = Checkout.discover(cwd)
    found = survey(checkout)
    return conclude(found, [each for each in found.patterns if each.is_ripe])


def decide_pattern(
    id: str, status: Literal["confirmed", "dismissed"], *, why: str = "", cwd: Cwd = "."
) -> Learned:
    """A pattern that is confirmed is proposed now, and one that is dismissed never."""
    checkout = Checkout.discover(cwd)
    before = survey(checkout)
    pattern = before.find(id)
    record = judge(checkout, pattern, status, why)
    found, key = survey(checkout, before.history), pattern.seen.key
    done = conclude(found, [p for p in found.patterns if p.seen.key == key and p.is_ripe])
    return replace(done, written=[*filter(None, [record]), *done.written])


def proposals_of(found: Survey, *, with_diffs: bool = True) -> list[Proposal]:
    docket = found.docket
    return listing.presented(
        found.checkout, docket, docket.matters(), found.history, with_diffs=with_diffs
    )


def conclude(
    found: Survey, ripe: list[Pattern], *, summarise: bool = True, with_diffs: bool = True
) -> Learned:
    checkout = found.checkout
    raised = gather(checkout, [pattern.seen for pattern in ripe], found.history)
    new = {proposal.id for proposal in raised if proposal.is_new}
    found = replace(found, docket=(docket := shelf.read(checkout)))
    shown = proposals_of(found, with_diffs=with_diffs)
    return Learned(
        replace(found, warnings=found.warnings + docket.clashes()),
        [replace(proposal, is_new=proposal.id in new) for proposal in shown],
        summaries.refresh(checkout, found) if summarise else [],
    )
