"""Turns patterns into proposals."""

from dataclasses import dataclass, field, replace
from typing import Literal

from wfm import user_dirs
from wfm.engine.reports.retrospective import review
from wfm.engine.workflow_run import Cwd
from wfm.git.repo import Repo
from wfm.learning import summaries
from wfm.learning.history import QUICK_READ_LIMIT, load
from wfm.learning.patterns import Pattern, PatternReport, find_patterns, record_decision
from wfm.learning.proposals import listing, store
from wfm.learning.proposals.create import create_proposals
from wfm.learning.proposals.listing import Proposal
from wfm.paths import MANAGER_STATE_PATH


@dataclass(frozen=True)
class LearnResult:
    survey: PatternReport
    proposals: list[Proposal]
    """All that there are, with `is_new` on those that this has raised."""
    written: list[str] = field(default_factory=list)
    """The records of patterns and the summaries that have changed."""


def learn(*, cwd: Cwd = ".") -> LearnResult:
    """Find the patterns in finished runs, and propose an amendment for each that is ripe."""
    checkout = Repo.discover(cwd)
    found = find_patterns(checkout)
    return propose_patterns(found, [each for each in found.patterns if each.is_ripe])


def decide_pattern(
    id: str, status: Literal["confirmed", "dismissed"], *, why: str = "", cwd: Cwd = "."
) -> LearnResult:
    """A pattern that is confirmed is proposed now, and one that is dismissed never."""
    checkout = Repo.discover(cwd)
    before = find_patterns(checkout)
    pattern = before.find(id)
    record = record_decision(checkout, pattern, status, why)
    found, key = find_patterns(checkout, before.history), pattern.seen.key
    done = propose_patterns(found, [p for p in found.patterns if p.seen.key == key and p.is_ripe])
    return replace(done, written=[*filter(None, [record]), *done.written])


def list_proposals(found: PatternReport, *, with_diffs: bool = True) -> list[Proposal]:
    docket = found.docket
    return listing.describe_proposals(
        found.checkout, docket, docket.matters(), found.history, with_diffs=with_diffs
    )


def propose_patterns(
    found: PatternReport, ripe: list[Pattern], *, summarise: bool = True, with_diffs: bool = True
) -> LearnResult:
    checkout = found.checkout
    raised = create_proposals(checkout, [pattern.seen for pattern in ripe], found.history)
    new = {proposal.id for proposal in raised if proposal.is_new}
    found = replace(found, docket=(docket := store.read_store(checkout)))
    shown = list_proposals(found, with_diffs=with_diffs)
    return LearnResult(
        replace(found, warnings=found.warnings + docket.clashes()),
        [replace(proposal, is_new=proposal.id in new) for proposal in shown],
        summaries.refresh(checkout, found) if summarise else [],
    )


def learn_from_run(checkout: Repo, id: str) -> list[str]:
    """Propose what the review of one finished run is sure of. Returns notices about that."""
    if user_dirs.is_in_cache(checkout.root, checkout.common_dir):
        return []  # What is written in a run's own work tree would be taken for its work.
    history = load(checkout, at_most=QUICK_READ_LIMIT)
    runs = history.family(history.by_id[id]) if id in history.by_id else []
    is_notable = any(remark.confidence != "LOW" for run in runs for remark in review(run))
    # Summaries are kept up once they exist, except for a run that is to leave the checkout alone.
    is_own = bool(runs) and not runs[0].agent and not history.unread
    summarise = is_own and (checkout.root / MANAGER_STATE_PATH).is_file()
    if not (is_notable or summarise):
        return []

    from wfm.learning.detectors.success import remarks_by_key  # These are slow to import.
    from wfm.learning.observation import MIN_OCCURRENCES

    found = find_patterns(checkout, history)
    own = {key: r.confidence for run in runs for key, r in remarks_by_key(run)}
    ripe = [
        pattern
        for pattern in found.patterns
        if pattern.is_ripe and (confidence := own.get(pattern.seen.key, "LOW")) != "LOW"
        if confidence == "HIGH" or len(pattern.seen.evidence) >= MIN_OCCURRENCES
    ]
    return [
        f"wfm proposes to amend {each.workflow}: {each.observation} (`wfm explain {each.id}`)"
        for each in propose_patterns(found, ripe, summarise=summarise, with_diffs=False).proposals
        if each.is_new
    ]
