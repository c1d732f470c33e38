"""`wfm learn`: turns patterns into proposals."""

from dataclasses import dataclass, field, replace
from typing import Literal

from wfm import user_dirs
from wfm.engine.reports.retrospective import review
from wfm.engine.workflow_run import Cwd
from wfm.git.repo import Repo
from wfm.learning import summaries
from wfm.learning.detectors.success import remarks_by_key
from wfm.learning.history import QUICK_READ_LIMIT, load
from wfm.learning.observation import MIN_OCCURRENCES
from wfm.learning.patterns import Pattern, PatternReport, find_patterns, record_decision
from wfm.learning.proposals import listing
from wfm.learning.proposals.create import create_proposals
from wfm.learning.proposals.listing import Proposal
from wfm.learning.proposals.store import read_store
from wfm.memory.summaries import may_rewrite
from wfm.paths import MANAGER_STATE_PATH


@dataclass(frozen=True)
class LearnResult:
    survey: PatternReport
    proposals: list[Proposal]
    """All proposals, with `is_new` set on those that were just created."""
    written: list[str] = field(default_factory=list)
    """The paths of the pattern decisions and summaries that changed."""


def learn(*, cwd: Cwd = ".") -> LearnResult:
    """Find the patterns in finished runs, and propose an amendment for each confirmed one."""
    checkout = Repo.discover(cwd)
    found = find_patterns(checkout)
    return propose_patterns(found, [each for each in found.patterns if each.is_ready])


def decide_pattern(
    id: str, status: Literal["confirmed", "dismissed"], *, why: str = "", cwd: Cwd = "."
) -> LearnResult:
    """Confirm a pattern, which proposes it now, or dismiss it, so that it is never proposed."""
    checkout = Repo.discover(cwd)
    before = find_patterns(checkout)
    pattern = before.find(id)
    record = record_decision(checkout, pattern, status, why)
    found, key = find_patterns(checkout, before.history), pattern.seen.key
    done = propose_patterns(found, [p for p in found.patterns if p.seen.key == key and p.is_ready])
    return replace(done, written=[*filter(None, [record]), *done.written])


def list_proposals(found: PatternReport, *, with_diffs: bool = True) -> list[Proposal]:
    store = found.store
    return listing.describe_proposals(
        found.checkout, store, store.states(), found.history, with_diffs=with_diffs
    )


def propose_patterns(
    found: PatternReport, ready: list[Pattern], *, summarise: bool = True, with_diffs: bool = True
) -> LearnResult:
    """Create the proposals for the `ready` patterns, and refresh the summaries."""
    checkout = found.checkout
    raised = create_proposals(checkout, [pattern.seen for pattern in ready], found.history)
    new = {proposal.id for proposal in raised if proposal.is_new}
    found = replace(found, store=(store := read_store(checkout)))
    shown = list_proposals(found, with_diffs=with_diffs)
    return LearnResult(
        replace(found, warnings=found.warnings + store.id_clashes()),
        [replace(proposal, is_new=proposal.id in new) for proposal in shown],
        summaries.refresh(checkout, found) if summarise else [],
    )


def learn_from_run(checkout: Repo, id: str) -> list[str]:
    """Create the proposals that one finished run's review supports. Returns notices of them."""
    if user_dirs.is_in_cache(checkout.root, checkout.common_dir):
        return []  # What is written in a run's own work tree would be taken for its work.
    history = load(checkout, at_most=QUICK_READ_LIMIT)
    runs = history.family(history.by_id[id]) if id in history.by_id else []
    is_notable = any(remark.confidence != "LOW" for run in runs for remark in review(run))
    # Update existing summaries, except after a run that must not change the checkout.
    is_own = bool(runs) and not runs[0].agent and not history.unread
    summarise = (
        is_own
        and (checkout.root / MANAGER_STATE_PATH).is_file()
        and may_rewrite(checkout, MANAGER_STATE_PATH, is_asked_for=False)
    )
    if not (is_notable or summarise):
        return []

    found = find_patterns(checkout, history)
    own = {key: r.confidence for run in runs for key, r in remarks_by_key(run)}
    ready = [
        pattern
        for pattern in found.patterns
        if pattern.is_ready and (confidence := own.get(pattern.seen.key, "LOW")) != "LOW"
        if confidence == "HIGH" or len(pattern.seen.evidence) >= MIN_OCCURRENCES
    ]
    return [
        f"wfm proposes to amend {each.workflow}: {each.observation} (`wfm explain {each.id}`)"
        for each in propose_patterns(found, ready, summarise=summarise, with_diffs=False).proposals
        if each.is_new
    ]
