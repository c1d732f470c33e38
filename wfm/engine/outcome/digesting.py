"""Makes the digest of a run from its state and its events."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from wfm.engine.deciding.fold import seconds_between
from wfm.engine.deciding.ledger import GAP_STATES
from wfm.engine.deciding.state import State
from wfm.engine.outcome import metrics
from wfm.engine.outcome.digest import (
    Asked,
    Backtrack,
    Check,
    Gap,
    Handoff,
    PhaseDigest,
    Refused,
    RunDigest,
)
from wfm.engine.subworkflows import handoffs
from wfm.store.runs import Event
from wfm.wording import one_line, short_hash
from wfm.workflows.model import Expectations

BREAK_SECONDS = 30 * 60
"""Where an agent leads, wfm cannot tell work from a break. A longer silence counts as a break."""
_WIDTH = 200
_MAX_LISTED = 50
_MAX_SEEN = 200
_CAUSES = (r"^\W*(?:FAIL|ERROR|not ok)(?!URES|S\b)", r"(?i)error|panicked|assert|fail", r"\w")
"""What marks the line of an output that says the most, the surest sign first."""


def digest(state: State, events: Sequence[Event]) -> RunDigest:
    measured, workflow, ending = metrics.measure(state, events), state.workflow, state.ending or {}
    rounds = [*state.rounds, state.round_so_far(state.ledger)] if state.ledger.gaps else []
    ran_out_at, loop_start = _spent_loop(events)
    reached = [phase for phase in workflow.phases if state.phases[phase.id].visits]
    offered = handoffs.offered(state) if measured.outcome == "completed" else []
    objections = list(_objections(events))
    return RunDigest(
        run=state.id,
        workflow=workflow.name,
        version=workflow.version,
        kind=workflow.kind,
        request=one_line(state.pin.request, _WIDTH),
        outcome=measured.outcome,
        reason=one_line(measured.reason or "", _WIDTH),
        stopped_at=ending.get("phase"),
        stopped_by_person=bool(ending.get("person")),
        parent=state.pin.parent,
        children=tuple(e.data["child"] for e in events if e.kind == "delegated"),
        base=state.pin.base,
        branch=state.lead.branch if state.lead else state.pin.branch,
        agent=state.lead.agent if state.lead else None,
        began=measured.began,
        ended=events[-1].at,
        seconds=measured.seconds,
        working_seconds=round(max(state.worked - _breaks(state, events), 0), 1),
        rounds=measured.rounds,
        expected_rounds=_expected_rounds(state),
        expected_minutes=workflow.expects.minutes,
        tokens=state.tokens["total"],
        cost=state.usage.get("cost"),
        phases=tuple(_phases(state, events, measured)),
        refusals=tuple(_refusals(state, events)),
        checks=tuple(itertools.islice(_checks(events), _MAX_LISTED)),
        questions=tuple(_questions(state, events)[:_MAX_LISTED]),
        backtracks=tuple(itertools.islice(_backtracks(events), _MAX_LISTED)),
        signals=tuple(dict.fromkeys(measured.signals)),
        handoffs=tuple(_handoffs(state)),
        gaps=tuple(_gaps(state, events)),
        weights=tuple(each.weight for each in rounds),
        ran_out_at=ran_out_at,
        loop_start=loop_start,
        verdicts=len(measured.verdicts),
        objections=sum(verdict["verdict"] != "accept" for verdict in measured.verdicts),
        objected_to=objections[0][0] if objections else None,
        reasons=tuple(reason for _, reason in objections[:3]),
        findings=len(state.ledger.standing),
        fixable=sum("suggested_fix" in finding for finding in state.ledger.standing),
        files_changed=len(measured.files_modified),
        artifacts=sum(bool(g.file and not g.into) for phase in reached for g in phase.gates),
        withheld=tuple(name for each in offered for name in each.missing),
        saw=_seen(state) if state.tree and workflow.kind == "analysis" else {},
    )


def _seen(state: State) -> dict[str, str]:
    files = itertools.islice(state.trees[state.tree].files.items(), _MAX_SEEN)
    return {path: entry.partition(":")[2] for path, entry in files if path.isprintable()}


def _expected_rounds(state: State) -> int | None:
    """A loop with no goal to meet repeats as often as it was told to, which is no surprise."""
    workflow = state.workflow
    fixed = (phase for phase in workflow.phases if phase.rounds and not phase.rounds.until)
    planned = 1 + sum(state.jumps[f"{phase.id}/rounds"] for phase in fixed)
    return None if workflow.expects == Expectations() else max(workflow.expects.rounds, planned)


def _spent_loop(events: Sequence[Event]) -> tuple[str | None, str | None]:
    """One that never came round was allowed a single pass, and was not meant to converge."""
    starts: dict[str, str] = {}
    is_spent: dict[str, bool] = {}
    for event in events:
        if event.kind == "jumped" and not event.data.get("person"):
            starts[event.data["phase"]] = event.data["to"]
        elif event.kind in ("went_on", "ended") and (phase := event.data.get("phase")):
            at_limit = event.data.get("exhausted") or event.data.get("by_rule")
            is_spent[phase] = bool(at_limit)
    return next(((id, start) for id, start in starts.items() if is_spent.get(id)), (None, None))


def _breaks(state: State, events: Sequence[Event]) -> float:
    pairs = () if state.lead else itertools.pairwise(events)
    # Only an agent's silence ends with these. A command's, or a wait for a person, ends otherwise.
    silences = (
        seconds_between(a, b) for a, b in pairs if b.kind in ("spent", "submitted", "asked")
    )
    return sum(seconds for seconds in silences if seconds > BREAK_SECONDS)


def _phases(
    state: State, events: Sequence[Event], measured: metrics.ExecutionMetrics
) -> Iterator[PhaseDigest]:
    at_work, edited, waved_on = set[str](), set[str](), set[str]()
    for event in events:
        id = event.data.get("phase", "")
        if event.kind == "opened":
            at_work.add(id)
        elif event.kind in ("passed", "skipped"):
            at_work.discard(id)
            waved_on |= {id} if event.data.get("person") else set()
        elif event.kind == "tree":
            has_work = event.data["files"].keys() - state.litter or "left_out" in event.data
            edited |= at_work if has_work else set()
    for phase, took in zip(state.workflow.phases, measured.phases, strict=True):
        yield PhaseDigest(
            doer=phase.doer,
            prompt=short_hash(phase.prompt, 8) if phase.prompt else "",
            edited=phase.id in edited,
            skipped_by_person=phase.id in waved_on,
            **took.model_dump(exclude={"refusals"}),
        )


def _refusals(state: State, events: Sequence[Event]) -> Iterator[Refused]:
    """A submission that one gate refuses for several reasons counts once."""
    messages: defaultdict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for data in (event.data for event in events if event.kind == "refused"):
        first = {(r["gate"], r["is_fault"]): r for r in reversed(data["refusals"])}
        for (gate, is_fault), refusal in first.items():
            messages[data["phase"], gate, is_fault].append(_with_cause(refusal))
    last = (state.ending or {}).get("phase")
    standing = {(last, r.gate, r.is_fault) for r in state.refusals_of(last)}
    for (phase, gate, is_fault), said in messages.items():
        yield Refused(
            phase=phase,
            gate=gate,
            times=len(said),
            message=one_line(said[-1], _WIDTH),
            is_fault=is_fault,
            is_final=(phase, gate, is_fault) in standing,
        )


def _with_cause(refusal: Mapping[str, str]) -> str:
    """That a command failed teaches nothing. What it complained of may."""
    lines = refusal.get("output", "").splitlines()
    cause = next((line for sign in _CAUSES for line in lines if re.search(sign, line)), None)
    return refusal["message"] + (f": {cause}" if cause else "")


def _checks(events: Sequence[Event]) -> Iterator[Check]:
    for data in (e.data for e in events if e.kind == "checked" and e.data["gate"] is not None):
        yield Check(
            phase=data["phase"],
            gate=data["gate"],
            command=one_line(data["command"], _WIDTH),
            tree=data["tree"][:12],
            passed=data["outcome"] == "passed",
            seconds=data["seconds"],
        )


def _questions(state: State, events: Sequence[Event]) -> list[Asked]:
    answers = {exchange["question"]: exchange["answer"] for exchange in state.answers}
    return [
        Asked(
            phase=data["phase"],
            question=one_line(data["question"], _WIDTH),
            answer=one_line(answers.get(data["question"], ""), _WIDTH) or None,
            is_planned=bool(state.workflow.phase(data["phase"]).ask),
        )
        for data in (event.data for event in events if event.kind == "asked")
    ]


def _backtracks(events: Sequence[Event]) -> Iterator[Backtrack]:
    for data in (e.data for e in events if e.kind == "jumped" and e.data["kind"] != "round"):
        why = one_line(data["why"], _WIDTH)
        yield Backtrack(phase=data["phase"], to=data["to"], kind=data["kind"], why=why)


def _handoffs(state: State) -> Iterator[Handoff]:
    """Only a run that completes is measured, but one that fails has lacked fields too."""
    uses = {use.source_run: use for use in state.handoff_use or ()}
    for given in state.pin.relay.received:
        unmeasured = given.model_dump(include={"source", "source_run", "missing"})
        yield Handoff(**asdict(use) if (use := uses.get(given.source_run)) else unmeasured)


def _objections(events: Sequence[Event]) -> Iterator[tuple[str | None, str]]:
    """Each with the phase that had last put something forward."""
    author = None
    for data in (event.data for event in events if event.kind == "submitted"):
        answer = data["answer"] or {}
        for verdict in answer.get("verdicts", ()):
            if verdict["verdict"] != "accept":
                yield author, one_line(verdict["reason"], _WIDTH)
        if "verdicts" not in answer and (answer.get("findings") or answer.get("gaps")):
            author = data["phase"]


def _gaps(state: State, events: Sequence[Event]) -> Iterator[Gap]:
    """The ledger does not say who found a gap, but it keeps them in the order of their finding."""
    answers: dict[str, list[dict[str, str]]] = {}
    finders: list[tuple[str, bool]] = []
    order = {id: at for at, id in enumerate(state.ledger.gaps)}
    for event in events:
        id = event.data.get("phase", "")
        if event.kind == "submitted":
            answers[id] = (event.data["answer"] or {}).get("gaps", [])
        elif event.kind == "passed" and answers.get(id):
            known = len(finders)
            new = [g for g in answers.pop(id) if order.get(g.get("id", ""), known) >= known]
            finders += [(id, known > 0)] * len(new)
    for gap, (phase, is_late) in zip(state.ledger.gaps.values(), finders, strict=False):
        yield Gap(
            category=one_line(gap.get("category") or "", 40),
            severity=gap["severity"],
            title=one_line(gap["title"], 100),
            phase=phase,
            is_late=is_late,
            is_open=GAP_STATES[gap["state"]] == 1,
        )
