"""Proposals as they are shown: with a diff against the workflow as it is now, and the outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from wfm.engine.reports.digest import RunDigest
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.learning import history as histories
from wfm.learning.history import History
from wfm.learning.observation import Evidence
from wfm.learning.proposals import amend, compare, records, store
from wfm.learning.proposals.compare import Comparison
from wfm.learning.proposals.records import Impact
from wfm.learning.proposals.store import ProposalState, ProposalStatus, ProposalStore
from wfm.text import join_first
from wfm.workflows.catalog import Catalog
from wfm.workflows.edit import EditError
from wfm.workflows.model import version_order

Version = tuple[int, ...]
Runs = list[RunDigest]


@dataclass(frozen=True)
class Proposal:
    id: str
    type: str
    workflow: str
    status: ProposalStatus
    branch: str | None
    url: str | None
    """Of its pull request."""
    title: str
    key: str
    """The observation's."""
    confidence: str
    observation: str
    occurrences: int
    evidence: list[Evidence]
    impact: Impact
    raised: str
    diff: str = ""
    """For `git apply`. It holds the whole of a new override."""
    change: str = ""
    """The diff to read: of a new override, only what differs from the built-in workflow."""
    stale: str | None = None
    """Why no diff can be made any more."""
    version: str | None = None
    """That the amendment gives the workflow."""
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


def all_proposals(checkout: Repo, history: History | None = None) -> ProposalList:
    """It writes nothing to the repository, and does not ask the forge."""
    docket = store.read_store(checkout)
    found = describe_proposals(checkout, docket, docket.matters(), history)
    return ProposalList(found, docket.warnings + docket.clashes())


def proposals(*, cwd: Cwd = ".") -> ProposalList:
    """Every proposal, with its evidence, impact and diff, and how an approved one has done."""
    return all_proposals(Repo.discover(cwd))


def find_proposal(id: str, *, cwd: Cwd = ".") -> Proposal:
    checkout = Repo.discover(cwd)
    return describe_proposal(checkout, store.read_store(checkout), id)


def describe_proposal(checkout: Repo, docket: ProposalStore, id: str) -> Proposal:
    return describe_proposals(checkout, docket, [docket.find(id)])[0]


def describe_proposals(
    checkout: Repo,
    docket: ProposalStore,
    matters: Sequence[ProposalState],
    history: History | None = None,
    *,
    with_diffs: bool = True,
) -> list[Proposal]:
    labels = docket.labels()
    if history is None:
        history = histories.load(checkout) if any(m.applied for m in matters) else History()
    found = []
    for matter in matters:
        case, decision, applied = matter.case, matter.decision, matter.applied
        kept = applied.diff if applied else decision.diff if decision else None
        diff, stale = kept or "", None
        if with_diffs and kept is None:
            try:
                amendment = amend.prepare(Catalog(checkout.root), case, matter.name)
                diff, applied = amendment.diff, amendment.applied
            except (EditError, InputError) as error:
                stale = None if matter.is_decided else error.message
        revert = docket.revert_of(matter) if matter.applied else None
        found.append(
            Proposal(
                id=labels[matter.problem],
                type=case.type,
                workflow=matter.workflow,
                status=matter.status,
                branch=matter.pull.branch if matter.pull else None,
                url=matter.url,
                title=records.title(case.change),
                key=case.key,
                confidence=case.confidence,
                observation=case.observation,
                occurrences=case.occurrences,
                evidence=case.evidence,
                impact=records.impact(case),
                raised=matter.entries[0].at,
                diff=diff,
                change=applied.diff if applied else diff,
                stale=stale,
                version=applied.version if applied and matter.status != "rejected" else None,
                decided_by=decision.by if decision else None,
                why=decision.why if decision else None,
                comparison=comparison_of(matter, docket, history),
                is_revertible=records.can_be_reverted(case.change),
                revert=labels[revert.problem] if revert else None,
            )
        )
    return found


def comparison_of(
    matter: ProposalState, docket: ProposalStore, history: History
) -> Comparison | None:
    """Runs are told apart by the version that each used."""
    if not (applied := matter.applied) or matter.case.change.kind in ("new_workflow", "deprecate"):
        return None
    others = {
        version_order(each.applied.version): each
        for each in docket.matters()
        if each.applied and each.workflow == matter.workflow and each.case.change.kind != "expect"
    }
    own, runs = version_order(applied.version), history.by_workflow.get(matter.workflow, [])
    earlier = sorted((version for version in others if version < own), reverse=True)
    later = sorted(version for version in others if version > own)
    versions = [(version_order(run.version), run) for run in runs]
    together: list[str] = []

    def side(neighbours: list[Version], is_within: Callable[[Version, Version], bool]) -> Runs:
        """Up to the nearest other amendment, or past those that left too few runs to go by."""
        for edge in neighbours:
            found = [run for version, run in versions if is_within(version, edge)]
            if len(found) >= compare.MIN_RUNS or others[edge].case.change.kind == "revert":
                return found
            together.append(others[edge].id)
        return [run for version, run in versions if is_within(version, ())]

    before = side(earlier, lambda version, edge: edge <= version < own)
    after = side(later, lambda version, edge: own <= version and (not edge or version < edge))
    compared = compare.compare(matter.case.change, before, after)
    shared = f", together with {join_first(together, 5)}" if together else ""
    return replace(compared, summary=compared.summary + shared)
