"""A finished run in a few hundred bytes: the input of its retrospective and of `wfm learn`.

`wfm prune` stores digests, so their field names never change.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from wfm.engine import definitions
from wfm.engine.findings import GAP_STATES
from wfm.engine.reports.metrics import ExecutionMetrics, measure
from wfm.engine.state.model import RunState
from wfm.engine.state.replay import fold, seconds_between
from wfm.engine.subworkflows import handoff
from wfm.runs.log import Event
from wfm.text import one_line
from wfm.workflows.model import RunEstimate

_OLD_SWITCH_PREFIX = "switched to "
"""Records without a `switched_to` field name the new workflow only in `reason`, after this."""
BREAK_SECONDS = 30 * 60
"""Outside a headless run, wfm cannot tell work from a break. A longer silence is a break."""
_WIDTH = 200
_MAX_LISTED = 50
_MAX_SEEN = 200
_CAUSES = (r"^\W*(?:FAIL|ERROR|not ok)(?!URES|S\b)", r"(?i)error|panicked|assert|fail", r"\w")
"""Patterns for the most telling line of an output, the most reliable first."""


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class PhaseDigest(FrozenModel):
    id: str
    role: str | None = None
    doer: str = "agent"
    """The phase's `performer`."""
    status: str = "passed"
    visits: int = 1
    seconds: float = 0.0
    tokens: int = 0
    prompt: str = ""
    """A hash of the prompt, which tells its versions apart."""
    edited: bool = False
    """Whether a file changed while it was open."""
    skipped_by_person: bool = False


class RefusalDigest(FrozenModel):
    """The refusals by one kind of gate in one phase."""

    phase: str
    gate: str
    times: int = 1
    message: str = ""
    """The last message, with the line of output that names the cause."""
    is_fault: bool = False
    """A tool failed, which says nothing about the work."""
    is_final: bool = False
    """The refusal was unresolved when the run ended."""
    cure: str = ""
    """The summary of the answer that passed afterwards."""


class CheckDigest(FrozenModel):
    """One execution of a gate's command."""

    phase: str
    gate: int
    command: str
    tree: str
    passed: bool = True
    seconds: float = 0.0


class QuestionDigest(FrozenModel):
    phase: str
    question: str
    answer: str | None = None
    is_planned: bool = False
    """The workflow itself asks it."""


class Backtrack(FrozenModel):
    phase: str
    to: str
    kind: str = "sent back"
    """By the workflow; or by a person: `rejected`, `modified` or `retried`."""
    why: str = ""


class GapDigest(FrozenModel):
    category: str
    severity: str = "MEDIUM"
    title: str = ""
    phase: str = ""
    """The phase that found it."""
    is_late: bool = False
    """An earlier phase or round had already listed gaps, and missed this one."""
    is_open: bool = False


class HandoffDigest(FrozenModel):
    """A handoff that the run received."""

    source: str
    source_run: str
    missing: tuple[str, ...] = ()
    given: int = 0
    used: int = 0
    unused: tuple[str, ...] = ()


class RunDigest(FrozenModel):
    run: str
    workflow: str
    version: str = "1.0.0"
    kind: str = "implementation"
    request: str = ""
    outcome: str = "completed"
    reason: str = ""
    stopped_at: str | None = None
    """The phase at which it failed or was aborted."""
    stopped_by_person: bool = False
    switched_to: str | None = None
    """The workflow that `wfm switch` started in its place."""
    parent: str | None = None
    children: tuple[str, ...] = ()
    base: str | None = None
    """The commit that it began at."""
    branch: str | None = None
    agent: str | None = None
    """The agent of a headless run, or else `None`."""

    began: str
    ended: str
    seconds: float = 0.0
    working_seconds: float = 0.0
    """Excludes breaks and waiting for a person."""
    rounds: int = 1
    expected_rounds: int | None = None
    """`None` if the workflow states no expectations."""
    expected_minutes: float | None = None
    tokens: int = 0
    cost: float | None = None

    phases: tuple[PhaseDigest, ...] = ()
    refusals: tuple[RefusalDigest, ...] = ()
    checks: tuple[CheckDigest, ...] = ()
    questions: tuple[QuestionDigest, ...] = ()
    backtracks: tuple[Backtrack, ...] = ()
    signals: tuple[str, ...] = ()
    handoffs: tuple[HandoffDigest, ...] = ()

    gaps: tuple[GapDigest, ...] = ()
    weights: tuple[float, ...] = ()
    """The total weight of the open gaps after each round."""
    ran_out_at: str | None = None
    """The last phase of a loop that reached its limit before its goal was met."""
    loop_start: str | None = None
    """The first phase of that loop."""
    verdicts: int = 0
    objections: int = 0
    """The number of verdicts that did not accept."""
    objected_to: str | None = None
    """The phase whose work got the first such verdict."""
    reasons: tuple[str, ...] = ()
    """The reasons of the first few such verdicts."""
    findings: int = 0
    fixable: int = 0
    """The number of findings that come with a fix."""
    files_changed: int = 0
    artifacts: int = 0
    """How many gates ask for files, in phases that were reached."""
    withheld: tuple[str, ...] = ()
    """The handoff fields that it had no value for."""
    saw: dict[str, str] = Field(default_factory=dict)
    """For an analysis, the blob of each file that differed from `base` when it ended."""

    @model_validator(mode="before")
    @classmethod
    def _read_old_switch(cls, data: Any) -> Any:
        reason = data.get("reason") if isinstance(data, dict) else None
        if isinstance(reason, str) and reason.startswith(_OLD_SWITCH_PREFIX):
            target = data.get("switched_to") or reason.removeprefix(_OLD_SWITCH_PREFIX)
            return data | {"switched_to": target}
        return data

    def phase(self, id: str | None) -> PhaseDigest | None:
        return next((phase for phase in self.phases if phase.id == id), None)

    @property
    def is_clean(self) -> bool:
        """Whether it completed with no refusal and no backtrack."""
        return self.outcome == "completed" and not (self.refusals or self.backtracks)


def make_digest(state: RunState, events: Sequence[Event]) -> RunDigest:
    measured, workflow, ending = measure(state, events), state.workflow, state.ending or {}
    rounds = [*state.rounds, state.round_so_far(state.ledger)] if state.ledger.gaps else []
    ran_out_at, loop_start = _exhausted_loop(events)
    reached = [phase for phase in workflow.phases if state.phases[phase.id].visits]
    offered = handoff.outgoing_handoffs(state) if measured.outcome == "completed" else []
    rejections = list(_rejecting_verdicts(events))
    return RunDigest(
        run=state.id,
        workflow=workflow.name,
        version=workflow.version,
        kind=workflow.kind,
        request=one_line(state.config.request, _WIDTH),
        outcome=measured.outcome,
        reason=one_line(measured.reason or "", _WIDTH),
        stopped_at=ending.get("phase"),
        switched_to=ending.get("switched_to"),
        stopped_by_person=bool(ending.get("person")),
        parent=state.config.parent,
        children=tuple(e.data["child"] for e in events if e.kind == "delegated"),
        base=state.config.base,
        branch=state.headless.branch if state.headless else state.config.branch,
        agent=state.headless.agent if state.headless else None,
        began=measured.began,
        ended=events[-1].at,
        seconds=measured.seconds,
        working_seconds=round(max(state.working_seconds - _breaks(state, events), 0), 1),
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
        objected_to=rejections[0][0] if rejections else None,
        reasons=tuple(reason for _, reason in rejections[:3]),
        findings=len(state.ledger.active),
        fixable=sum("suggested_fix" in finding for finding in state.ledger.active),
        files_changed=len(measured.files_modified),
        artifacts=sum(bool(g.file and not g.into) for phase in reached for g in phase.gates),
        withheld=tuple(name for each in offered for name in each.missing),
        saw=_changed_blobs(state) if state.tree and workflow.kind == "analysis" else {},
    )


def digest_from_log(id: str, events: Sequence[Event]) -> RunDigest | None:
    """The digest of a run that has ended. It needs no definition that the log refers to."""
    state = fold(id, definitions.with_definitions(events, {}))
    if not state.ending:
        return None
    fields = make_digest(state, events).model_dump()
    prompts = definitions.outlined_prompts(events[0].data)
    for phase in fields["phases"]:
        phase["prompt"] = prompts.get(phase["id"], phase["prompt"])
    closing = events[-1].data if events[-1].kind == "stands" else {}
    return RunDigest.model_validate(fields | closing.get("digest", {}))


def fields_beyond_log(state: RunState, events: Sequence[Event]) -> dict[str, Any]:
    """The fields of a digest that only the definition can tell. The closing event stores them."""
    whole, partial = make_digest(state, events), digest_from_log(state.id, events)
    differing = {name for name, value in whole if value != getattr(partial, name)}
    return whole.model_dump(mode="json", include=differing)


def _changed_blobs(state: RunState) -> dict[str, str]:
    files = itertools.islice(state.trees[state.tree].files.items(), _MAX_SEEN)
    return {path: entry.partition(":")[2] for path, entry in files if path.isprintable()}


def _expected_rounds(state: RunState) -> int | None:
    """The expected rounds, counting all those of a loop that has a fixed length."""
    workflow = state.workflow
    fixed = (phase for phase in workflow.phases if phase.rounds and not phase.rounds.until)
    planned = 1 + sum(state.jumps[f"{phase.id}/rounds"] for phase in fixed)
    return None if workflow.expects == RunEstimate() else max(workflow.expects.rounds, planned)


def _exhausted_loop(events: Sequence[Event]) -> tuple[str | None, str | None]:
    """The last and first phase of a loop that hit its limit. One that never repeated does not
    count.
    """
    starts: dict[str, str] = {}
    is_exhausted: dict[str, bool] = {}
    for event in events:
        if event.kind == "jumped" and not event.data.get("person"):
            starts[event.data["phase"]] = event.data["to"]
        elif event.kind in ("went_on", "ended") and (phase := event.data.get("phase")):
            at_limit = event.data.get("exhausted") or event.data.get("by_rule")
            is_exhausted[phase] = bool(at_limit)
    return next(((id, start) for id, start in starts.items() if is_exhausted.get(id)), (None, None))


def _breaks(state: RunState, events: Sequence[Event]) -> float:
    pairs = () if state.headless else itertools.pairwise(events)
    # These events end a wait for an agent. Others end a wait for a command or a person.
    silences = (
        seconds_between(a, b) for a, b in pairs if b.kind in ("spent", "submitted", "asked")
    )
    return sum(seconds for seconds in silences if seconds > BREAK_SECONDS)


def _phases(
    state: RunState, events: Sequence[Event], measured: ExecutionMetrics
) -> Iterator[PhaseDigest]:
    open_phases, edited, skipped_by_person = set[str](), set[str](), set[str]()
    for event in events:
        id = event.data.get("phase", "")
        if event.kind == "opened":
            open_phases.add(id)
        elif event.kind in ("passed", "skipped"):
            open_phases.discard(id)
            skipped_by_person |= {id} if event.data.get("person") else set()
        elif event.kind == "tree":
            has_work = event.data["files"].keys() - state.artifacts or "left_out" in event.data
            edited |= open_phases if has_work else set()
    for phase, phase_metrics in zip(state.workflow.phases, measured.phases, strict=True):
        yield PhaseDigest(
            doer=phase.performer,
            prompt=definitions.prompt_hash(phase),
            edited=phase.id in edited,
            skipped_by_person=phase.id in skipped_by_person,
            **phase_metrics.model_dump(exclude={"refusals"}),
        )


def _refusals(state: RunState, events: Sequence[Event]) -> Iterator[RefusalDigest]:
    """Group the refusals. A submission that one gate refuses for several reasons counts once."""
    messages: defaultdict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for data in (event.data for event in events if event.kind == "refused"):
        first = {(r["gate"], r["is_fault"]): r for r in reversed(data["refusals"])}
        for (gate, is_fault), refusal in first.items():
            messages[data["phase"], gate, is_fault].append(_with_cause(refusal))
    last = (state.ending or {}).get("phase")
    unresolved = {(last, r.gate, r.is_fault) for r in state.refusals_of(last)}
    cures = _cures(events)
    for (phase, gate, is_fault), texts in messages.items():
        yield RefusalDigest(
            phase=phase,
            gate=gate,
            times=len(texts),
            message=one_line(texts[-1], _WIDTH),
            is_fault=is_fault,
            is_final=(phase, gate, is_fault) in unresolved,
            cure="" if is_fault else one_line(cures.get((phase, gate), ""), _WIDTH),
        )


def _cures(events: Sequence[Event]) -> dict[tuple[str, str], str]:
    """For each phase and gate that refused, the summary of the answer that then passed.

    One that is a single word, or that the refused answer had too, does not say what changed.
    """
    cures: dict[tuple[str, str], str] = {}
    latest: dict[str, str] = {}
    refused: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for event in events:
        phase = event.data.get("phase", "")
        if event.kind == "submitted":
            latest[phase] = str((event.data.get("answer") or {}).get("summary") or "")
        elif event.kind == "refused":
            refused[phase] |= {r["gate"]: latest.get(phase, "") for r in event.data["refusals"]}
        elif event.kind in ("opened", "skipped"):
            refused.pop(phase, None)
        elif event.kind in ("cleared", "passed"):
            summary = latest.get(phase, "")
            for gate, earlier in refused.pop(phase, {}).items():
                if summary != earlier and len(summary.split()) > 1:
                    cures[phase, gate] = summary
    return cures


def _with_cause(refusal: Mapping[str, str]) -> str:
    """The refusal's message, with the line of output that names the cause."""
    lines = refusal.get("output", "").splitlines()
    cause = next((line for sign in _CAUSES for line in lines if re.search(sign, line)), None)
    return refusal["message"] + (f": {cause}" if cause else "")


def _checks(events: Sequence[Event]) -> Iterator[CheckDigest]:
    for data in (e.data for e in events if e.kind == "checked" and e.data["gate"] is not None):
        yield CheckDigest(
            phase=data["phase"],
            gate=data["gate"],
            command=one_line(data["command"], _WIDTH),
            tree=data["tree"][:12],
            passed=data["outcome"] == "passed",
            seconds=data["seconds"],
        )


def _questions(state: RunState, events: Sequence[Event]) -> list[QuestionDigest]:
    answers = {exchange["question"]: exchange["answer"] for exchange in state.answers}
    return [
        QuestionDigest(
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


def _handoffs(state: RunState) -> Iterator[HandoffDigest]:
    """The received handoffs. Only a completed run has measured their use."""
    uses = {use.source_run: use for use in state.handoff_use or ()}
    for given in state.config.relay.received:
        unmeasured = given.model_dump(include={"source", "source_run", "missing"})
        yield HandoffDigest(**asdict(use) if (use := uses.get(given.source_run)) else unmeasured)


def _rejecting_verdicts(events: Sequence[Event]) -> Iterator[tuple[str | None, str]]:
    """The reason of each verdict that did not accept, with the phase whose work it judged."""
    author = None
    for data in (event.data for event in events if event.kind == "submitted"):
        answer = data["answer"] or {}
        for verdict in answer.get("verdicts", ()):
            if verdict["verdict"] != "accept":
                yield author, one_line(verdict["reason"], _WIDTH)
        if "verdicts" not in answer and (answer.get("findings") or answer.get("gaps")):
            author = data["phase"]


def _gaps(state: RunState, events: Sequence[Event]) -> Iterator[GapDigest]:
    """The gaps with the phase that found each, which follows from their order in the ledger."""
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
        yield GapDigest(
            category=one_line(gap.get("category") or "", 40),
            severity=gap["severity"],
            title=one_line(gap["title"], 100),
            phase=phase,
            is_late=is_late,
            is_open=GAP_STATES[gap["state"]] == 1,
        )
