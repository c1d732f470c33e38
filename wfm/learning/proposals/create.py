"""Creates one proposal for each problem, adds evidence to it, and proposes reverts."""

import contextlib
import dataclasses
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from wfm.engine.reports.digest import RunDigest
from wfm.git.repo import Repo
from wfm.learning.history import History
from wfm.learning.observation import Evidence, Observation
from wfm.learning.proposals import amend, changes, compare, listing, records
from wfm.learning.proposals.changes import Change
from wfm.learning.proposals.listing import Proposal
from wfm.learning.proposals.records import ProposalContent, ProposalRecord, problem_id
from wfm.learning.proposals.store import (
    ProposalState,
    ProposalStore,
    add_record,
    edit_store,
    read_store,
    revert_key,
)
from wfm.paths import canonical
from wfm.redaction.redact import Redactor
from wfm.text import count, one_line
from wfm.workflows.catalog import Catalog
from wfm.workflows.edit import EditError

MAX_EVIDENCE = 50
"""How many items of evidence one record lists. All are counted."""
_MAX_QUOTES, _MAX_REQUESTS = 5, 20
_WIDTHS = {
    "advice": 600,
    "question": 300,
    "why": 300,
    "summary": 200,
    "quotes": 240,
    "cures": 240,
    "requests": 200,
}
_DETAILS = {
    "aim",
    "quotes",
    "cures",
    "minutes_saved",
    "minutes",
    "rounds",
    "requests",
    "summary",
    "why",
}


@dataclass(frozen=True)
class EvidenceCutoff:
    """Marks the evidence that an approved amendment has addressed, which no longer counts."""

    key: str
    """The key of the observation that led to the amendment."""
    workflow: str
    phase: str | None
    later_runs: frozenset[str] | None
    """The workflow's runs since the amendment, if it is known what that changed."""
    at: str

    def concerns(self, observation: Observation) -> bool:
        """Whether it is the amendment's own observation, or another about the same phase."""
        place = observation.workflow, observation.phase
        return observation.key == self.key or bool(
            self.phase and place == (self.workflow, self.phase)
        )

    def covers(self, run: str, history: History) -> bool:
        """Whether a run came before the amendment.

        The record's date is the last resort, since a pull request is merged later than that.
        """
        known = history.by_id.get(run)
        if known and known.workflow == self.workflow and self.later_runs is not None:
            return run not in self.later_runs
        return history.began.get(run, "") < self.at


def evidence_cutoffs(store: ProposalStore, history: History) -> list[EvidenceCutoff]:
    return [
        EvidenceCutoff(
            key=state.content.key,
            workflow=state.workflow,
            phase=state.content.phase,
            later_runs=listing.runs_since(state, history) if state.applied else None,
            at=state.decision.at,
        )
        for state in store.states()
        if state.decision and state.decision.step in ("approved", "merged")
    ]


def create_proposals(
    checkout: Repo, observations: Iterable[Observation], history: History
) -> list[Proposal]:
    """Create or update the proposals for these observations, and any reverts, without diffs.

    Call it even with no observations, since an amendment may have made things worse. A change that
    does not fit its workflow creates no proposal.
    """
    wanted = [each for each in observations if each.change]
    if not wanted and not any(state.applied for state in read_store(checkout).states()):
        return []
    mask = Redactor.for_checkout(checkout.root)
    with edit_store(checkout) as store:
        known = {entry.problem for entry in store.entries}
        problems = {
            _create_or_update(checkout, store, content)
            for content in list(_reverts(store, history))
        }
        cutoffs = evidence_cutoffs(store, history)
        for observation in wanted:
            own = [cutoff for cutoff in cutoffs if cutoff.key == observation.key]
            left = [
                e for e in observation.evidence if not any(r.covers(e.run, history) for r in own)
            ]
            since = dataclasses.replace(observation, evidence=tuple(left))
            if left and (since.is_established or not own):
                problems.add(
                    _create_or_update(checkout, store, _make_content(since, history, mask))
                )
    states = [state for state in store.states() if state.problem in problems]
    shown = listing.describe_proposals(checkout, store, states, history, with_diffs=False)
    return [
        dataclasses.replace(proposal, is_new=not (state.problem in known or state.is_decided))
        for state, proposal in zip(states, shown, strict=True)
    ]


def why_not_proposable(
    checkout: Repo, store: ProposalStore, observation: Observation, history: History
) -> str | None:
    """Why `create_proposals` would create nothing for an observation. This writes nothing."""
    content = _make_content(observation, history, Redactor.for_checkout(checkout.root))
    if existing := _existing_proposal(store, content):
        return f"proposal {store.labels()[existing.problem]} is {existing.status}"
    try:
        amend.prepare(Catalog(checkout.root), content, "trial")
    except EditError as error:
        return f"no amendment fits: {error.message}"
    return None


def add_evidence(
    checkout: Repo, store: ProposalStore, state: ProposalState, content: ProposalContent
) -> None:
    """Record what is new in `content`. Evidence that is committed is not written again."""
    old = state.content
    wording = content.wording or old.wording
    if {e.run for e in content.evidence} <= {
        e.run for e in old.evidence
    } and wording == old.wording:
        return
    if content.key != old.key:
        content = old.model_copy(update={"evidence": content.evidence})
    uncommitted = [entry for entry in store.uncommitted.values() if entry.problem == state.problem]
    committed = {
        e.run for entry in state.entries if entry not in uncommitted for e in entry.case.evidence
    }
    evidence = {e.run: e for e in (*old.evidence, *content.evidence) if e.run not in committed}
    update = {"evidence": list(evidence.values())[-MAX_EVIDENCE:], "wording": wording}
    add_record(checkout, store, state.entry(step="raised", case=content.model_copy(update=update)))


def _existing_proposal(store: ProposalStore, content: ProposalContent) -> ProposalState | None:
    """The proposal that has closed the problem permanently, or else an undecided one."""
    same = [each for each in store.states() if _is_same(each.content, content)]
    closed = [each for each in same if _is_final(each, store)]
    return next(iter(closed or [each for each in same if not each.is_decided]), None)


def _create_or_update(checkout: Repo, store: ProposalStore, content: ProposalContent) -> str | None:
    """Store the content, and return the id of its problem. Returns `None` if it does not fit."""
    if existing := _existing_proposal(store, content):
        if not existing.is_decided:
            add_evidence(checkout, store, existing, content)
        return existing.problem
    problem = problem_id(
        content.key, sum(_is_same(each.content, content) for each in store.states())
    )
    id = store.id_for(problem, datetime.now(UTC).year)
    with contextlib.suppress(EditError):
        amend.prepare(Catalog(checkout.root), content, f"{id}-{problem}")
        add_record(
            checkout, store, ProposalRecord(step="raised", id=id, problem=problem, case=content)
        )
        return problem
    return None


def _is_same(one: ProposalContent, other: ProposalContent) -> bool:
    """Whether both are about one problem, which two detectors may have found."""
    changes_compared = [content.change.model_dump(exclude=_DETAILS) for content in (one, other)]
    return one.key == other.key or changes_compared[0] == changes_compared[1]


def _is_final(state: ProposalState, store: ProposalStore) -> bool:
    """Whether the change must not be proposed again, as when it was rejected or reverted."""
    if state.status != "approved":
        return state.status == "rejected"
    revert = store.revert_of(state)
    is_undone = revert is not None and revert.status != "rejected"
    return is_undone or not state.applied or state.content.change.kind == "revert"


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
        baseline=_baseline(change, compare.metric_values(change.aim, change, runs)),
        occurrences=len(observation.evidence),
        evidence=[Evidence(each.run, one_line(mask(each.shows), 240)) for each in evidence],
    )


def _sanitize(change: Change, mask: Callable[[str], str]) -> Change:
    """Make each of a change's texts one short line without secrets."""
    update: dict[str, Any] = {"workflow": canonical(change.workflow)}
    for name, width in _WIDTHS.items():
        if isinstance(value := getattr(change, name, None), str):
            update[name] = one_line(mask(value), width)
        elif value:
            lines = dict.fromkeys(one_line(mask(text), width) for text in value)
            update[name] = tuple(lines)[: _MAX_REQUESTS if name == "requests" else _MAX_QUOTES]
    return change.model_copy(update=update)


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


def _reverts(store: ProposalStore, history: History) -> Iterator[ProposalContent]:
    for state in store.states():
        change = state.content.change
        if not (state.applied and records.can_be_reverted(change)):
            continue
        compared = listing.comparison_of(state, store, history)
        if not compared or compared.verdict != "worse":
            continue
        worse = next(shift for shift in reversed(compared.figures) if shift.verdict == "worse")
        runs = [history.by_id[id] for id in compared.runs_after]
        yield ProposalContent(
            key=revert_key(state),
            type=state.content.type,
            confidence="HIGH",
            observation=f"Since {state.id}, {state.workflow} has done {compared.summary}.",
            change=changes.Revert(
                workflow=state.workflow,
                aim=worse.figure,
                amendment=state.id,
                hunks=state.applied.hunks,
                override=state.applied.path if state.applied.is_override else None,
                blob=state.applied.writes if state.applied.is_override else None,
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
