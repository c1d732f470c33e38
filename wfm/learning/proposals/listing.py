"""Proposals as they are shown: with a diff against the workflow as it is now, and the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from wfm.engine.reports.digest import RunDigest
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.learning import history as histories
from wfm.learning.history import History
from wfm.learning.observation import Evidence
from wfm.learning.proposals import amend, compare, records
from wfm.learning.proposals.compare import Comparison
from wfm.learning.proposals.records import Impact
from wfm.learning.proposals.store import ProposalState, ProposalStatus, ProposalStore, read_store
from wfm.text import join_first
from wfm.workflows.catalog import Catalog
from wfm.workflows.edit import EditError
from wfm.workflows.model import version_order
from wfm.workflows.overrides import is_in_version

Runs = list[RunDigest]


@dataclass(frozen=True)
class Proposal:
    id: str
    type: str
    workflow: str
    status: ProposalStatus
    branch: str | None
    url: str | None
    """The URL of its pull request."""
    title: str
    key: str
    """The key of its observation."""
    confidence: str
    observation: str
    occurrences: int
    evidence: list[Evidence]
    impact: Impact
    raised: str
    diff: str = ""
    """The patch for `git apply`."""
    change: str = ""
    """The same as `diff`."""
    stale: str | None = None
    """Why no diff can be made any more."""
    version: str | None = None
    """The workflow's version after the amendment."""
    decided_by: str | None = None
    why: str | None = None
    comparison: Comparison | None = None
    revert: str | None = None
    """The proposal to undo this one."""
    is_revertible: bool = False
    is_new: bool = False


@dataclass(frozen=True)
class ProposalList:
    proposals: list[Proposal]
    warnings: list[str] = field(default_factory=list)


def proposals(*, cwd: Cwd = ".") -> ProposalList:
    """Every proposal, with its evidence, impact and diff, and the effect of each approved one."""
    return all_proposals(Repo.discover(cwd))


def all_proposals(checkout: Repo, history: History | None = None) -> ProposalList:
    """List the proposals. This writes nothing to the repository, and does not ask the forge."""
    store = read_store(checkout)
    found = describe_proposals(checkout, store, store.states(), history)
    return ProposalList(found, store.warnings + store.id_clashes())


def find_proposal(id: str, *, cwd: Cwd = ".") -> Proposal:
    checkout = Repo.discover(cwd)
    return describe_proposal(checkout, read_store(checkout), id)


def describe_proposal(checkout: Repo, store: ProposalStore, id: str) -> Proposal:
    return describe_proposals(checkout, store, [store.find(id)])[0]


def describe_proposals(
    checkout: Repo,
    store: ProposalStore,
    states: Sequence[ProposalState],
    history: History | None = None,
    *,
    with_diffs: bool = True,
) -> list[Proposal]:
    labels = store.labels()
    if history is None:
        history = histories.load(checkout) if any(m.applied for m in states) else History()
    found = []
    for state in states:
        content, decision, applied = state.content, state.decision, state.applied
        kept = applied.diff if applied else decision.diff if decision else None
        diff, stale = kept or "", None
        if with_diffs and kept is None:
            try:
                amendment = amend.prepare(Catalog(checkout.root), content, state.name)
                diff, applied = amendment.diff, amendment.applied
            except (EditError, InputError) as error:
                stale = None if state.is_decided else error.message
        revert = store.revert_of(state) if state.applied else None
        found.append(
            Proposal(
                id=labels[state.problem],
                type=content.type,
                workflow=state.workflow,
                status=state.status,
                branch=state.pull.branch if state.pull else None,
                url=state.url,
                title=records.title(content.change),
                key=content.key,
                confidence=content.confidence,
                observation=content.observation,
                occurrences=content.occurrences,
                evidence=content.evidence,
                impact=records.impact(content),
                raised=state.entries[0].at,
                diff=diff,
                change=applied.diff if applied else diff,
                stale=stale,
                version=applied.version if applied and state.status != "rejected" else None,
                decided_by=decision.by if decision else None,
                why=decision.why if decision else None,
                comparison=comparison_of(state, store, history),
                is_revertible=records.can_be_reverted(content.change),
                revert=labels[revert.problem] if revert else None,
            )
        )
    return found


def runs_since(state: ProposalState, history: History) -> frozenset[str]:
    """The ids of the workflow's runs that came after an applied amendment, by their versions."""
    applied = state.applied
    assert applied
    runs = history.by_workflow.get(state.workflow, [])
    if not applied.is_override:
        own = version_order(applied.version)
        return frozenset(run.run for run in runs if version_order(run.version) >= own)
    had_it = [at for at, run in enumerate(runs) if is_in_version(applied.path, run.version)]
    start = min(had_it, default=len(runs)) if applied.writes else max(had_it, default=-1) + 1
    return frozenset(run.run for run in runs[start:])


def comparison_of(
    state: ProposalState, store: ProposalStore, history: History
) -> Comparison | None:
    """Compare the runs before and after an applied amendment."""
    if not (applied := state.applied) or state.content.change.kind in ("new_workflow", "deprecate"):
        return None
    amendments = sorted(
        (
            (each, runs_since(each, history))
            for each in store.states()
            if each.applied and each.workflow == state.workflow
            if each.problem == state.problem or each.content.change.kind != "expect"
        ),
        key=lambda pair: (-len(pair[1]), pair[0].decision.at if pair[0].decision else ""),
    )
    at = [each.problem for each, _ in amendments].index(state.problem)
    own, runs = amendments[at][1], history.by_workflow.get(state.workflow, [])
    together: list[str] = []

    def side(candidates: Runs, neighbours: list[tuple[ProposalState, frozenset[str]]]) -> Runs:
        """The runs up to the nearest other amendment that leaves enough to compare."""
        for other, since in neighbours:
            found = [run for run in candidates if (run.run in since) != (run.run in own)]
            if len(found) >= compare.MIN_RUNS or other.content.change.kind == "revert":
                return found
            together.append(other.id)
        return candidates

    later = [run for run in runs if run.run in own]
    if applied.is_override and applied.writes:  # Runs on another branch may lack it.
        later = [run for run in later if is_in_version(applied.path, run.version)]
    before = side([run for run in runs if run.run not in own], amendments[:at][::-1])
    after = side(later, amendments[at + 1 :])
    compared = compare.compare(state.content.change, before, after)
    shared = f", together with {join_first(together, 5)}" if together else ""
    return replace(compared, summary=compared.summary + shared)
