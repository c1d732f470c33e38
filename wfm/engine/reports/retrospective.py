"""The review of one finished run, which judges the workflow and not the work. No I/O."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wfm.engine.reports.digest import RunDigest
from wfm.text import count, duration, join_first

Confidence = Literal["HIGH", "MEDIUM", "LOW"]
CONFIDENCES: tuple[Confidence, ...] = ("HIGH", "MEDIUM", "LOW")
Dimension = Literal["EFFICIENCY", "QUALITY", "COVERAGE", "HANDOFF_READINESS"]
MORE_ROUNDS, MANY_ROUNDS, SLOW = 1.2, 1.5, 2
"""Multiples of what the workflow expects."""
MANY_BACKTRACKS = 3
MANY_REFUSALS = 3
LATE_GAPS = 0.5
AGREEMENT, CLOSE_AGREEMENT = 0.6, 0.75
_SAMPLE = 3
"""The fewest items for which a ratio is meaningful."""
_BLOCKING = ("CRITICAL", "HIGH")


@dataclass(frozen=True)
class Remark:
    dimension: Dimension
    kind: str
    confidence: Confidence
    issue: str
    evidence: str
    action: str
    phase: str | None = None
    subject: str = ""
    """A kind of gate, or the workflow that made the handoff."""


class Measure(NamedTuple):
    dimension: Dimension
    name: str
    value: str
    benchmark: str
    status: str


def review(run: RunDigest) -> list[Remark]:
    return [
        *_review_rounds(run),
        *_review_time(run),
        *_review_backtracks(run),
        *_review_convergence(run),
        *_review_discovery(run),
        *_review_agreement(run),
        *_review_gates(run),
        *_review_scope(run),
        *_review_handoffs(run),
    ]


def measures(run: RunDigest) -> Iterator[Measure]:
    """The measures that apply to the run, each graded by the review's remarks about it."""
    grades = {"HIGH": "CRITICAL", "MEDIUM": "WARN", "LOW": "NOTE"}
    graded = sorted(review(run), key=lambda remark: -CONFIDENCES.index(remark.confidence))
    status = {remark.kind: grades[remark.confidence] for remark in graded}
    for dimension, name, value, benchmark, kind in _figures(run):
        if value is not None:
            yield Measure(dimension, name, str(value), benchmark, status.get(kind, "OK"))


def _figures(run: RunDigest) -> Iterator[tuple[Dimension, str, object, str, str]]:
    usual = f"{run.expected_minutes:g} min" if run.expected_minutes else ""
    longest = max(run.phases, key=lambda phase: phase.seconds, default=None)
    slowest = f"{longest.id}, {duration(longest.seconds)}" if longest else None
    yield "EFFICIENCY", "Rounds", run.rounds, str(run.expected_rounds or ""), "EXCESS_ROUNDS"
    yield "EFFICIENCY", "Time at work", duration(run.working_seconds), usual, "SLOW_RUN"
    yield "EFFICIENCY", "Longest phase", slowest, "", "SLOW_PHASE"
    yield "EFFICIENCY", "Backtracks", len(run.backtracks), "0", "BACKTRACK_TRIGGERS"

    converged = "no" if any(_review_convergence(run)) else "yes" if run.rounds > 1 else None
    late = _share(sum(gap.is_late for gap in run.gaps), len(run.gaps))
    agreed = _share(run.verdicts - run.objections, run.verdicts)
    refused = sum(refusal.times for refusal in run.refusals)
    yield "QUALITY", "Converged", converged, "yes", "NOT_CONVERGED"
    yield "QUALITY", "Gaps found late", late, f"at most {LATE_GAPS:.0%}", "LATE_GAPS"
    yield "QUALITY", "Verdicts that accept", agreed, f"at least {AGREEMENT:.0%}", "LOW_AGREEMENT"
    yield "QUALITY", "Refusals", refused, f"under {MANY_REFUSALS} a gate", "REPEATED_REFUSALS"

    done = sum(p.status in ("passed", "skipped") and not p.skipped_by_person for p in run.phases)
    closed = Counter(gap.severity for gap in run.gaps if not gap.is_open)
    found = Counter(gap.severity for gap in run.gaps)
    settled = ", ".join(f"{level} {closed[level]} of {n}" for level, n in found.items()) or None
    lacking = sum(refusal.gate == "file" and refusal.is_final for refusal in run.refusals)
    made = _share(max(run.artifacts - lacking, 0), run.artifacts)
    yield "COVERAGE", "Phases done", _share(done, len(run.phases)), "all", "STOPPED_SHORT"
    yield "COVERAGE", "Gaps closed", settled, "all that block", "OPEN_GAPS"
    yield "COVERAGE", "Files asked for", made, "all", "MISSING_ARTIFACTS"

    absent = [name for handoff in run.handoffs for name in handoff.missing]
    invalid_answers = sum(r.times for r in run.refusals if r.gate in ("output", "schema"))
    fixes = _share(run.fixable, run.findings)
    gaps = join_first([*absent, *run.withheld], 5) or "none"
    yield "HANDOFF_READINESS", "Fields missing from handoffs", gaps, "none", "HANDOFF_FAILURES"
    yield "HANDOFF_READINESS", "Answers that did not fit", invalid_answers, "", ""
    yield "HANDOFF_READINESS", "Findings with a fix", fixes, "", ""


def _share(part: int, whole: int) -> str | None:
    return f"{part} of {whole}" if whole else None


def _review_rounds(run: RunDigest) -> Iterator[Remark]:
    ratio = run.rounds / run.expected_rounds if run.expected_rounds else 0
    if ratio >= MORE_ROUNDS and not run.ran_out_at:
        yield Remark(
            "EFFICIENCY",
            "EXCESS_ROUNDS",
            "MEDIUM" if ratio > MANY_ROUNDS else "LOW",
            "it takes more rounds than the workflow expects",
            f"{run.rounds} rounds, against {run.expected_rounds}",
            "look for what the prompts leave unclear, or expect more rounds",
        )


def _review_time(run: RunDigest) -> Iterator[Remark]:
    usual = 60 * (run.expected_minutes or 0)
    if not (usual and run.phases and run.working_seconds > usual):
        return
    longest = max(run.phases, key=lambda phase: phase.seconds)
    took = f"{duration(run.working_seconds)} of work, against {duration(usual)}"
    took += f"; {longest.id} took longest"
    action = f"narrow what {longest.id} is asked for, or expect more minutes"
    if run.working_seconds > SLOW * usual:
        # An aborted run may have been idle before it was aborted.
        confidence: Confidence = "MEDIUM" if run.outcome == "aborted" else "HIGH"
        issue = "it takes over twice the time that the workflow expects"
        yield Remark("EFFICIENCY", "SLOW_RUN", confidence, issue, took, action)
    elif longest.seconds > usual and len(run.phases) > 1:
        issue = f"{longest.id} alone takes longer than a whole run should"
        yield Remark("EFFICIENCY", "SLOW_PHASE", "LOW", issue, took, action, longest.id)


def _review_backtracks(run: RunDigest) -> Iterator[Remark]:
    times = Counter(back.phase for back in run.backtracks)
    for phase, last in {back.phase: back for back in run.backtracks}.items():
        yield Remark(
            "EFFICIENCY",
            "BACKTRACK_TRIGGERS",
            "MEDIUM" if len(run.backtracks) >= MANY_BACKTRACKS else "LOW",
            f"work is sent back at {phase}",
            f"back to {last.to} {count(times[phase], 'time')}: {last.why}",
            f"settle that before {phase}, with a check or a question",
            phase,
        )


def _review_convergence(run: RunDigest) -> Iterator[Remark]:
    left = [gap for gap in run.gaps if gap.is_open]
    has_stalled = bool(left) and not {"ROUND_STALL", "CONVERGENCE_FAIL"}.isdisjoint(run.signals)
    if not (run.ran_out_at or has_stalled):
        return
    is_falling = len(run.weights) > 1 and run.weights[-1] < run.weights[0]
    is_close = is_falling and not any(gap.severity in _BLOCKING for gap in left)
    how = f"{run.ran_out_at} reached its limit" if run.ran_out_at else "its rounds had stalled"
    trend = " > ".join(f"{weight:g}" for weight in run.weights[-8:])
    yield Remark(
        "QUALITY",
        "NOT_CONVERGED",
        "MEDIUM" if is_close else "HIGH",
        "it ends without converging",
        how + (f"; the weight of the open gaps went {trend}" if trend else ""),
        "narrow the scope, or review when the loop stops",
        run.ran_out_at,
    )


def _review_discovery(run: RunDigest) -> Iterator[Remark]:
    late = [gap.title for gap in run.gaps if gap.is_late]
    if len(late) >= _SAMPLE and len(late) > LATE_GAPS * len(run.gaps):
        first = run.gaps[0].phase
        yield Remark(
            "QUALITY",
            "LATE_GAPS",
            "MEDIUM",
            f"{first} misses most of the gaps",
            f"{len(late)} of {len(run.gaps)} were found later: {join_first(late, 3)}",
            f"have {first} look more widely",
            first,
        )


def _review_agreement(run: RunDigest) -> Iterator[Remark]:
    rate = 1 - run.objections / run.verdicts if run.verdicts >= _SAMPLE else 1
    if rate < CLOSE_AGREEMENT:
        yield Remark(
            "QUALITY",
            "LOW_AGREEMENT",
            "MEDIUM" if rate < AGREEMENT else "LOW",
            "the roles often disagree",
            f"{run.objections} of {run.verdicts} verdicts objected: {join_first(run.reasons, 2)}",
            "give the author the criteria that the reviewer applies",
            run.objected_to,
        )


def _review_gates(run: RunDigest) -> Iterator[Remark]:
    for refusal in run.refusals:
        phase, gate = refusal.phase, refusal.gate
        evidence = f"refused {count(refusal.times, 'time')}: {refusal.message}"
        if gate == "file" and refusal.is_final and run.outcome == "failed":
            issue = f"{phase} does not produce a file that it must"
            action = "list its files in its prompt"
            yield Remark(
                "COVERAGE", "MISSING_ARTIFACTS", "HIGH", issue, evidence, action, phase, gate
            )
        elif refusal.times >= MANY_REFUSALS:
            issue = f"the `{gate}` gate of {phase} refuses repeatedly"
            action = "say in its prompt what the gate needs"
            yield Remark(
                "QUALITY", "REPEATED_REFUSALS", "MEDIUM", issue, evidence, action, phase, gate
            )


def _review_scope(run: RunDigest) -> Iterator[Remark]:
    left = [gap.title for gap in run.gaps if gap.is_open and gap.severity in _BLOCKING]
    if run.outcome == "completed" and left and not any(_review_convergence(run)):
        issue = "it completes with gaps that block"
        evidence = f"{len(left)} left open: {join_first(left, 3)}"
        yield Remark("COVERAGE", "OPEN_GAPS", "LOW", issue, evidence, "run it again on those")
    skipped = [phase.id for phase in run.phases if phase.skipped_by_person]
    if run.outcome != "completed" or skipped:
        how = f"{run.outcome}: {run.reason}" if run.outcome != "completed" else ""
        evidence = how or f"a person skipped {join_first(skipped, 5)}"
        issue, action = "it does not do all its phases", "none, unless it recurs"
        yield Remark("COVERAGE", "STOPPED_SHORT", "LOW", issue, evidence, action, run.stopped_at)


def _review_handoffs(run: RunDigest) -> Iterator[Remark]:
    is_blocked = run.outcome == "failed"
    for handoff in (handoff for handoff in run.handoffs if handoff.missing):
        fields = join_first(handoff.missing, 5)
        yield Remark(
            "HANDOFF_READINESS",
            "HANDOFF_FAILURES",
            "HIGH" if is_blocked else "MEDIUM",
            f"{handoff.source} leaves out what {run.workflow} is to be given",
            f"{handoff.source_run} gave no {fields}" + (", and this run failed" * is_blocked),
            f"have {handoff.source} produce {fields}",
            subject=handoff.source,
        )
