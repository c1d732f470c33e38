"""Raises one proposal for each problem, adds evidence to it, and proposes reverts."""

import contextlib
import dataclasses
import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from wfm.engine.reports.digest import RunDigest
from wfm.git.repo import Repo
from wfm.learning.history import History
from wfm.learning.observation import Evidence, Observation
from wfm.learning.proposals import amend, changes, compare, listing, records, store
from wfm.learning.proposals.changes import Change
from wfm.learning.proposals.listing import Proposal
from wfm.learning.proposals.records import ProposalContent, ProposalRecord, problem_id
from wfm.learning.proposals.store import ProposalState, ProposalStore, revert_key
from wfm.paths import canonical
from wfm.redaction.redact import Redactor
from wfm.text import count, one_line
from wfm.workflows.catalog import Catalog
from wfm.workflows.edit import EditError
from wfm.workflows.model import version_order

# MERGED learning.proposals.resets: Which evidence an approved amendment has answered, so that it
# counts no more.


@dataclass(frozen=True)
class EvidenceCutoff:
    key: str
    """Of the observation that led to it."""
    workflow: str
    phase: str | None
    version: str | None
    """That the amendment gave the workflow."""
    at: str

    def concerns(self, observation: Observation) -> bool:
        """Its own observation, and any other about the same phase."""
        place = observation.workflow, observation.phase
        return observation.key == self.key or bool(
            self.phase and place == (self.workflow, self.phase)
        )

    def covers(self, run: str, history: History) -> bool:
        """By version where it can be: a pull request is merged later than its record is dated."""
        known = history.by_id.get(run)
        if known and known.workflow == self.workflow and self.version:
            return version_order(known.version) < version_order(self.version)
        return history.began.get(run, "") < self.at


def evidence_cutoffs(docket: ProposalStore) -> list[EvidenceCutoff]:
    return [
        EvidenceCutoff(
            key=matter.case.key,
            workflow=matter.workflow,
            phase=matter.case.phase,
            version=matter.applied.version if matter.applied else None,
            at=matter.decision.at,
        )
        for matter in docket.matters()
        if matter.decision and matter.decision.step in ("approved", "merged")
    ]


MAX_EVIDENCE = 50
"""The newest that one record lists. All are counted."""
_MAX_QUOTES, _MAX_REQUESTS = 5, 20
_WIDTHS = {
    "advice": 600,
    "question": 300,
    "why": 300,
    "summary": 200,
    "quotes": 240,
    "requests": 200,
}
_DETAILS = {"aim", "quotes", "minutes_saved", "minutes", "rounds", "requests", "summary", "why"}


def create_proposals(
    checkout: Repo, observations: Iterable[Observation], history: History
) -> list[Proposal]:
    """The proposals for these ripe observations, and any reverts. Their diffs are left out.

    Call it even with no observations, since an amendment may have made things worse. One whose
    change does not fit the workflow raises nothing.
    """
    wanted = [each for each in observations if each.change]
    if not wanted and not any(matter.applied for matter in store.read_store(checkout).matters()):
        return []
    mask = Redactor.for_checkout(checkout.root)
    with store.edit_store(checkout) as docket:
        known = {entry.problem for entry in docket.entries}
        problems = {
            _create_or_update(checkout, docket, case) for case in list(_reverts(docket, history))
        }
        answered = evidence_cutoffs(docket)
        for observation in wanted:
            own = [reset for reset in answered if reset.key == observation.key]
            left = [
                e for e in observation.evidence if not any(r.covers(e.run, history) for r in own)
            ]
            since = dataclasses.replace(observation, evidence=tuple(left))
            if left and (since.is_established or not own):
                problems.add(
                    _create_or_update(checkout, docket, _make_content(since, history, mask))
                )
    matters = [matter for matter in docket.matters() if matter.problem in problems]
    shown = listing.describe_proposals(checkout, docket, matters, history, with_diffs=False)
    return [
        dataclasses.replace(proposal, is_new=not (matter.problem in known or matter.is_decided))
        for matter, proposal in zip(matters, shown, strict=True)
    ]


def why_not_proposable(
    checkout: Repo, docket: ProposalStore, seen: Observation, history: History
) -> str | None:
    """Why `gather` would raise no new proposal for a ripe observation. It writes nothing."""
    case = _make_content(seen, history, Redactor.for_checkout(checkout.root))
    if holder := _existing_proposal(docket, case):
        return f"proposal {docket.labels()[holder.problem]} is {holder.status}"
    try:
        amend.prepare(Catalog(checkout.root), case, "a trial")
    except EditError as error:
        return f"no amendment fits: {error.message}"
    return None


def _existing_proposal(docket: ProposalStore, case: ProposalContent) -> ProposalState | None:
    """The proposal that has settled the problem for good, or else one that is undecided."""
    same = [each for each in docket.matters() if _is_same(each.case, case)]
    closed = [each for each in same if _is_final(each, docket)]
    return next(iter(closed or [each for each in same if not each.is_decided]), None)


def _create_or_update(checkout: Repo, docket: ProposalStore, case: ProposalContent) -> str | None:
    """Returns the problem that has the case now, if any."""
    if holder := _existing_proposal(docket, case):
        if not holder.is_decided:
            add_evidence(checkout, docket, holder, case)
        return holder.problem
    problem = problem_id(case.key, sum(_is_same(each.case, case) for each in docket.matters()))
    id = docket.id_for(problem, datetime.now(UTC).year)
    with contextlib.suppress(EditError):
        amend.prepare(Catalog(checkout.root), case, f"{id}-{problem}")
        store.add_record(
            checkout, docket, ProposalRecord(step="raised", id=id, problem=problem, case=case)
        )
        return problem
    return None


def add_evidence(
    checkout: Repo, docket: ProposalStore, matter: ProposalState, case: ProposalContent
) -> None:
    """Record what is new in `case`. Evidence that is committed is not written again."""
    old = matter.case
    wording = case.wording or old.wording
    if {e.run for e in case.evidence} <= {e.run for e in old.evidence} and wording == old.wording:
        return
    if case.key != old.key:
        case = old.model_copy(update={"evidence": case.evidence})
    loose = [entry for entry in docket.uncommitted.values() if entry.problem == matter.problem]
    kept = {e.run for entry in matter.entries if entry not in loose for e in entry.case.evidence}
    evidence = {e.run: e for e in (*old.evidence, *case.evidence) if e.run not in kept}
    news = {"evidence": list(evidence.values())[-MAX_EVIDENCE:], "wording": wording}
    store.add_record(
        checkout, docket, matter.entry(step="raised", case=case.model_copy(update=news))
    )


def _is_same(one: ProposalContent, other: ProposalContent) -> bool:
    """Two detectors may see one problem."""
    essences = [case.change.model_dump(exclude=_DETAILS) for case in (one, other)]
    return one.key == other.key or essences[0] == essences[1]


def _is_final(matter: ProposalState, docket: ProposalStore) -> bool:
    """What was rejected, or did harm, is not tried again."""
    if matter.status != "approved":
        return matter.status == "rejected"
    revert = docket.revert_of(matter)
    is_undone = revert is not None and revert.status != "rejected"
    return is_undone or not matter.applied or matter.case.change.kind == "revert"


def _make_content(
    observation: Observation, history: History, mask: Callable[[str], str]
) -> ProposalContent:
    assert observation.change
    change = _sanitize(observation.change, mask)
    runs = history.by_workflow.get(change.workflow, [])[-compare.MAX_RUNS :]
    evidence = observation.evidence[-MAX_EVIDENCE:]
    return ProposalContent(
        key=observation.key,
        type=change.type,
        confidence=observation.confidence,
        observation=one_line(mask(observation.description), 600),
        phase=observation.phase,
        change=change,
        expects=_new_expects(change, history),
        baseline=_baseline(change, compare.metric_values(change.aim, change, runs)),
        occurrences=len(observation.evidence),
        evidence=[Evidence(each.run, one_line(mask(each.shows), 240)) for each in evidence],
    )


def _sanitize(change: Change, mask: Callable[[str], str]) -> Change:
    """With each text on one line, short, and free of secrets."""
    tidy: dict[str, Any] = {"workflow": canonical(change.workflow)}
    for name, width in _WIDTHS.items():
        if isinstance(value := getattr(change, name, None), str):
            tidy[name] = one_line(mask(value), width)
        elif value:
            lines = dict.fromkeys(one_line(mask(text), width) for text in value)
            tidy[name] = tuple(lines)[: _MAX_QUOTES if name == "quotes" else _MAX_REQUESTS]
    return change.model_copy(update=tidy)


def _baseline(change: Change, values: Sequence[float]) -> str:
    if not values:
        return ""
    mean, runs = (
        compare.format_metric(change.aim, statistics.fmean(values)),
        count(len(values), "run"),
    )
    if change.aim == "success":
        return f"Of the last {runs}, {mean} completed."
    return f"The last {runs} had {mean} {change.aim} on average."


def _new_expects(change: Change, history: History) -> dict[Any, float]:
    """For a change that aims at efficiency: the median of completed runs, less what it saves."""
    runs = [r for r in history.by_workflow.get(change.workflow, []) if r.outcome == "completed"]
    runs = runs[-compare.MAX_RUNS :]
    is_efficiency = change.aim in ("minutes", "rounds", "refusals", "backtracks")
    if not is_efficiency or len(runs) < compare.MIN_RUNS or isinstance(change, changes.Expect):
        return {}
    saved = 0.0
    if isinstance(change, changes.Parallelize):
        saved = change.minutes_saved or 0
    elif isinstance(change, changes.MakeOptional):
        phases = (run.phase(change.phase) for run in runs)
        saved = statistics.median(phase.seconds if phase else 0 for phase in phases) / 60
    minutes = statistics.median(run.working_seconds for run in runs) / 60 - saved
    # After a stretch of small requests, the next large one would otherwise count as slow.
    minutes = max(minutes, (runs[-1].expected_minutes or 0) / 2)
    rounds = {"rounds": statistics.median_low(run.rounds for run in runs)}
    return (rounds if change.aim == "rounds" else {}) | {"minutes": max(math.ceil(minutes), 1)}


def _reverts(docket: ProposalStore, history: History) -> Iterator[ProposalContent]:
    for matter in docket.matters():
        change = matter.case.change
        if not (matter.applied and records.can_be_reverted(change)):
            continue
        compared = listing.comparison_of(matter, docket, history)
        if not compared or compared.verdict != "worse":
            continue
        worse = next(shift for shift in reversed(compared.figures) if shift.verdict == "worse")
        runs = [history.by_id[id] for id in compared.runs_after]
        yield ProposalContent(
            key=revert_key(matter),
            type=matter.case.type,
            confidence="HIGH",
            observation=f"Since {matter.id}, {matter.workflow} has done {compared.summary}.",
            change=changes.Revert(
                workflow=matter.workflow,
                aim=worse.figure,
                amendment=matter.id,
                hunks=matter.applied.hunks,
            ),
            occurrences=len(runs),
            evidence=[
                Evidence(
                    run.run,
                    f"{run.outcome} on version {run.version}{_describe_metric(change, run)}",
                )
                for run in runs
            ],
        )


def _describe_metric(change: Change, run: RunDigest) -> str:
    found = compare.metric_values(change.aim, change, [run]) if change.aim != "success" else []
    return "".join(f", with {value:.3g} {change.aim}" for value in found)
