"""Proposals as they are shown: with a diff against the workflow as it is now, and the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wfm.engine.digest import RunDigest
from wfm.engine.lookup import Cwd
from wfm.errors import InputError
from wfm.git.checkout import Checkout
from wfm.learning import history as histories
from wfm.learning.history import History
from wfm.learning.observation import Evidence
from wfm.learning.proposals import amending, comparing, describing, shelf
from wfm.learning.proposals.comparing import Comparison
from wfm.learning.proposals.describing import Impact
from wfm.learning.proposals.docket import Docket, Matter, Status
from wfm.learning.proposals.front_matter import UnfitError
from wfm.learning.proposals.texts import version_order
from wfm.workflows.catalog import Catalog


@dataclass(frozen=True)
class Proposal:
    id: str
    type: str
    workflow: str
    status: Status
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
class Listing:
    proposals: list[Proposal]
    warnings: list[str] = field(default_factory=list)


def all_proposals(checkout: Checkout, history: History | None = None) -> Listing:
    """It writes nothing to the repository, and does not ask the forge."""
    docket = shelf.read(checkout)
    found = presented(checkout, docket, docket.matters(), history)
    return Listing(found, docket.warnings + docket.clashes())


def proposals(*, cwd: Cwd = ".") -> Listing:
    """Every proposal, with its evidence, impact and diff, and how an approved one has done."""
    return all_proposals(Checkout.discover(cwd))


def proposal(id: str, *, cwd: Cwd = ".") -> Proposal:
    checkout = Checkout.discover(cwd)
    return one(checkout, shelf.read(checkout), id)


def one(checkout: Checkout, docket: Docket, id: str) -> Proposal:
    return presented(checkout, docket, [docket.find(id)])[0]


def presented(
    checkout: Checkout,
    docket: Docket,
    matters: Sequence[Matter],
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
        diff, stale = applied.diff if applied else "", None
        if with_diffs and not applied:
            try:
                amendment = amending.prepare(Catalog(checkout.root), case, matter.name)
                diff, applied = amendment.diff, amendment.applied
            except (UnfitError, InputError) as error:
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
                title=describing.title(case.change),
                key=case.key,
                confidence=case.confidence,
                observation=case.observation,
                occurrences=case.occurrences,
                evidence=case.evidence,
                impact=describing.impact(case),
                raised=matter.entries[0].at,
                diff=diff,
                change=applied.diff if applied else "",
                stale=stale,
                version=applied.version if applied and matter.status != "rejected" else None,
                decided_by=decision.by if decision else None,
                why=decision.why if decision else None,
                comparison=comparison_of(matter, docket, history),
                is_revertible=describing.can_be_reverted(case.change),
                revert=labels[revert.problem] if revert else None,
            )
        )
    return found


def comparison_of(matter: Matter, docket: Docket, history: History) -> Comparison | None:
    """Runs are told apart by the version that each used, up to the amendments on either side."""
    if not (applied := matter.applied) or matter.case.change.kind in ("new_workflow", "deprecate"):
        return None
    own = version_order(applied.version)
    others = [
        version_order(each.applied.version)
        for each in docket.matters()
        if each.applied and each.workflow == matter.workflow and each.case.change.kind != "expect"
    ]
    since = max((other for other in others if other < own), default=())
    until = min((other for other in others if other > own), default=None)
    before: list[RunDigest] = []
    after: list[RunDigest] = []
    for run in history.by_workflow.get(matter.workflow, []):
        if since <= (version := version_order(run.version)) and not (until and version >= until):
            (before if version < own else after).append(run)
    return comparing.compare(matter.case.change, before, after)
