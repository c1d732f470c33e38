"""Detects where runs get stuck: refusals, questions, aborts and backtracks."""

from collections.abc import Iterator

from wfm.engine.reports.digest import Backtrack, QuestionDigest, RefusalDigest, RunDigest
from wfm.engine.reports.retrospective import MANY_REFUSALS
from wfm.learning.detectors import base
from wfm.learning.detectors.base import (
    DetectorInput,
    confidence_of,
    group_by_run,
    make_key,
    most_common,
    recurs,
    runs_reaching,
)
from wfm.learning.observation import MIN_OCCURRENCES, Evidence, Observation
from wfm.learning.proposals.changes import (
    AddCheckpoint,
    Advise,
    Change,
    CheckEarlier,
    Deprecate,
    MovePhase,
)
from wfm.text import count
from wfm.words import topic_words
from wfm.workflows.model import Graph, Workflow

_STUCK_REFUSALS = 5
"""This many refusals by one gate are a pattern even in a single run."""
_ABANDONED_RUNS = 5
_GATE_ADVICE = {
    "passes": "Run this phase's checks yourself, and submit only once they pass.",
    "fails": "Run the new test before you submit, and see it fail for the reason that you expect.",
    "file": "Before you submit, make sure that each file that this phase asks for exists.",
    "coverage": "Measure the coverage yourself, and test the lines that it misses.",
    "unchanged": "Before you submit, undo every edit to a file that this phase may not change.",
    "protected": "Leave the protected files as they are. If one has to change, ask first.",
    "output": "Submit exactly the fields that are asked for, as one JSON object.",
    "schema": "Check your answer against its schema before you submit it.",
}


def advice_on_gate(workflow: str, refusals: list[RefusalDigest]) -> Advise | None:
    """Advice against a gate's refusals. Returns `None` if the check itself could not run."""
    phase, gate = refusals[0].phase, refusals[0].gate
    # A malformed answer is recorded as a fault too, but the agent can avoid that one.
    if gate != "output" and all(refusal.is_fault for refusal in refusals):
        return None
    advice = _GATE_ADVICE.get(gate, "Check your work against this phase's gates first.")
    quotes = most_common(refusal.message for refusal in refusals)
    cures = most_common(refusal.cure for refusal in reversed(refusals))
    return Advise(workflow=workflow, phase=phase, advice=advice, quotes=quotes, cures=cures)


def repeated_refusals(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        groups = group_by_run(runs, lambda run: (((r.phase, r.gate), r) for r in run.refusals))
        for (phase, gate), hits in groups.items():
            times = {run: sum(r.times for r in refusals) for run, refusals in hits.items()}
            stuck_runs = sum(n >= MANY_REFUSALS for n in times.values())
            is_severe = stuck_runs > 1 or max(times.values()) >= _STUCK_REFUSALS
            among = runs_reaching(runs, phase)
            if not (is_severe or recurs(hits, among)):
                continue
            evidence = tuple(
                Evidence(run, f"refused {count(times[run], 'time')}: {refusals[-1].message}")
                for run, refusals in hits.items()
            )
            change = advice_on_gate(name, [refusal for each in hits.values() for refusal in each])
            yield Observation(
                make_key("refusals", name, phase, gate),
                "REPEATED_REFUSALS",
                name,
                phase,
                "HIGH" if is_severe else confidence_of(evidence),
                f"the `{gate}` gate of {phase} refused {count(sum(times.values()), 'time')}, "
                f"in {len(hits)} of {count(max(len(among), len(hits)), 'run')}",
                evidence,
                change,
                "" if change else "the check itself cannot run: fix its command",
            )


def frequent_questions(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        groups = group_by_run(
            runs, lambda run: ((q.phase, q) for q in run.questions if not q.is_planned)
        )
        for phase, hits in groups.items():
            if recurs(hits, among := runs_reaching(runs, phase)):
                evidence = tuple(Evidence(run, asked[0].question) for run, asked in hits.items())
                yield Observation(
                    make_key("questions", name, phase),
                    "FREQUENT_USER_QUESTIONS",
                    name,
                    phase,
                    confidence_of(evidence),
                    f"{phase} had to ask a person in {len(hits)} of {len(among)} runs",
                    evidence,
                    _change_for_questions(name, phase, [asked[0] for asked in hits.values()]),
                )


def abort_points(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        given_up = [run for run in runs if _is_voluntary_abort(run)]
        if found := _abandoned_workflow(name, runs):
            yield found
            continue
        for phase, hits in group_by_run(given_up, lambda run: [(run.stopped_at, run)]).items():
            if phase and recurs(hits, among := runs_reaching(runs, phase)):
                evidence = tuple(_abort_evidence(run) for (run,) in hits.values())
                question = f"Runs are often aborted at {phase}. What should this one leave out?"
                yield Observation(
                    make_key("aborts", name, phase),
                    "ABORT_POINTS",
                    name,
                    phase,
                    "MEDIUM",
                    f"people aborted at {phase} in {len(hits)} of {len(among)} runs",
                    evidence,
                    AddCheckpoint(workflow=name, before=phase, question=question),
                )


def backtrack_triggers(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        for phase, hits in group_by_run(
            runs, lambda r: ((b.phase, b) for b in r.backtracks)
        ).items():
            if not recurs(hits, among := runs_reaching(runs, phase)):
                continue
            evidence = tuple(
                Evidence(run, f"back to {backs[0].to} {count(len(backs), 'time')}: {backs[0].why}")
                for run, backs in hits.items()
            )
            backs = [back for each in hits.values() for back in each]
            workflow = records.workflow(name)
            yield Observation(
                make_key("backtracks", name, phase),
                "BACKTRACK_TRIGGERS",
                name,
                phase,
                confidence_of(evidence),
                f"work was sent back at {phase} in {len(hits)} of {len(among)} runs",
                evidence,
                change_for_backtracks(workflow, backs, among) if workflow else None,
            )


def change_for_backtracks(
    workflow: Workflow, backs: list[Backtrack], runs: list[RunDigest]
) -> Change | None:
    """The cheapest change that finds the cause of the backtracks earlier."""
    name, graph = workflow.name, Graph(workflow)
    targets = graph.members(most_common(back.to for back in backs)[0])
    if not (targets and backs[0].phase in graph.needs):
        return None
    phase, target = workflow.phase(backs[0].phase), workflow.phase(targets[-1])
    loop = graph.loop(phase.id, target.id)
    redone = [workflow.phase(id) for id in loop if id not in (phase.id, *targets)]
    by_people = 2 * sum(back.kind != "sent back" for back in backs) > len(backs)
    if redone and by_people:
        return AddCheckpoint(workflow=name, before=redone[0].id, aim="minutes")
    if redone and not any(base.needs_phase(workflow, phase, other, runs) for other in redone):
        return MovePhase(workflow=name, phase=phase.id, before=redone[0].id, aim="minutes")
    stated = {gate.passes for gate in target.gates}
    late = [gate.passes for gate in phase.gates if gate.passes and gate.passes not in stated]
    if late and target.performer == "agent" and not by_people:
        return CheckEarlier(
            workflow=name, phase=phase.id, gate="passes", subject=late[0], earlier=target.id
        )
    return Advise(
        workflow=name,
        phase=target.id,
        advice=f"This work is often sent back at {phase.id}. Avoid these problems.",
        quotes=most_common(back.why for back in backs),
        aim="backtracks",
    )


def _change_for_questions(name: str, phase: str, asked: list[QuestionDigest]) -> Change:
    """Put a constant answer into the prompt. If the answer varies, ask before the phase."""
    topics = [set(topic_words(each.question)) for each in asked]
    similar = (
        [each for each, other in zip(asked, topics, strict=True) if _overlap(topic, other)]
        for topic in topics
    )
    same = max(similar, key=len)
    if len(same) < MIN_OCCURRENCES:
        advice = "Look for the answer in the request, the code and the docs before you ask."
        quotes = most_common(each.question for each in asked)
    elif len({(each.answer or "").lower().strip(" .!") for each in same}) == 1 and same[0].answer:
        advice = "This has been asked before, and always got the same answer. Use that answer."
        quotes = (f"{same[0].question} Answer: {same[0].answer}",)
    else:
        return AddCheckpoint(workflow=name, before=phase, question=same[0].question, aim="minutes")
    return Advise(workflow=name, phase=phase, advice=advice, quotes=quotes, aim="questions")


def _overlap(these: set[str], those: set[str]) -> bool:
    return 2 * len(these & those) >= len(these | those)


def _is_voluntary_abort(run: RunDigest) -> bool:
    """Whether a person aborted the run, other than at a gate that kept refusing."""
    is_refused = any(refusal.is_final for refusal in run.refusals)
    return run.outcome == "aborted" and run.stopped_by_person and not is_refused


def _abort_evidence(run: RunDigest) -> Evidence:
    return Evidence(run.run, f"aborted at {run.stopped_at}: {run.reason}")


def _abandoned_workflow(name: str, runs: list[RunDigest]) -> Observation | None:
    """Detect that people keep switching to another workflow, or abort at varying phases."""
    streak: list[RunDigest] = []
    for run in runs:
        streak = [*streak, run] if _is_voluntary_abort(run) else []
    switches = [run.switched_to for run in streak if run.switched_to]
    places = [run.stopped_at for run in streak]
    if len(switches) >= MIN_OCCURRENCES:
        why = f"people switch to {most_common(switches)[0]} instead"
    elif len(streak) >= _ABANDONED_RUNS and max(map(places.count, places)) < MIN_OCCURRENCES:
        why = "people abort it, at no particular phase"
    else:
        return None
    return Observation(
        make_key("abandoned", name),
        "ABORT_POINTS",
        name,
        None,
        "MEDIUM",
        f"none of its last {len(streak)} runs was finished: {why}",
        tuple(map(_abort_evidence, streak)),
        Deprecate(workflow=name, why=why),
    )
