"""The remarks of each run's review, gathered over the runs that drew the same one."""

import math
from collections.abc import Iterator
from statistics import median

from wfm.engine.outcome.digest import RunDigest
from wfm.engine.outcome.retrospective import CONFIDENCES, Remark, review
from wfm.learning.detectors import friction
from wfm.learning.detectors.records import Records, by_run, commonest, key
from wfm.learning.observation import OCCURRENCES, Evidence, Observation
from wfm.learning.proposals.changes import Advise, Change, ChangeHandoff, Expect, Figure


def of_single_runs(records: Records) -> Iterator[Observation]:
    for name, runs in records.recent():
        for problem, hits in by_run(runs, remarks_by_key).items():
            # A run that only came close is no occurrence.
            grave = {run: each[0] for run, each in hits.items() if each[0].confidence != "LOW"}
            remarks = grave or {run: each[0] for run, each in hits.items()}
            surest = min(reversed(remarks.values()), key=lambda r: CONFIDENCES.index(r.confidence))
            cited = [run for run in runs if run.run in remarks]
            yield Observation(
                problem,
                surest.kind,
                surest.subject if surest.kind == "HANDOFF_FAILURES" else name,
                surest.phase,
                surest.confidence,
                surest.issue,
                tuple(Evidence(run, remark.evidence) for run, remark in remarks.items()),
                _change(records, surest, cited, len(runs)) if grave else None,
                surest.action,
            )


def remarks_by_key(run: RunDigest) -> Iterator[tuple[str, Remark]]:
    """A problem that a detector also knows has that detector's key."""
    for remark in review(run):
        match remark.kind:
            case "REPEATED_REFUSALS" | "MISSING_ARTIFACTS":
                yield key("refusals", run.workflow, remark.phase, remark.subject), remark
            case "BACKTRACK_TRIGGERS":
                yield key("backtracks", run.workflow, remark.phase), remark
            case "HANDOFF_FAILURES":
                yield key("missing", remark.subject, run.workflow), remark
            case "STOPPED_SHORT":
                pass  # The run's outcome says that already.
            case kind:
                yield key(kind.lower().replace("_", "-"), run.workflow), remark


def _change(records: Records, remark: Remark, cited: list[RunDigest], of: int) -> Change | None:
    name, phase = cited[-1].workflow, remark.phase or ""
    is_usual = len(cited) >= max(OCCURRENCES, of / 2)
    match remark.kind:
        case "REPEATED_REFUSALS" | "MISSING_ARTIFACTS":
            own = (r for run in cited for r in run.refusals if r.phase == phase)
            return friction.advice_on_gate(name, [r for r in own if r.gate == remark.subject])
        case "BACKTRACK_TRIGGERS" if workflow := records.workflow(name):
            backs = [back for run in cited for back in run.backtracks if back.phase == phase]
            return friction.forestall(workflow, backs, cited)
        case "HANDOFF_FAILURES":
            given = (h for run in cited for h in run.handoffs if h.source == remark.subject)
            fields = tuple(sorted({field for handoff in given for field in handoff.missing}))
            return ChangeHandoff(workflow=remark.subject, target=name, add=fields)
        case "EXCESS_ROUNDS" if is_usual:
            return Expect(workflow=name, rounds=math.ceil(median(run.rounds for run in cited)))
        case "SLOW_RUN" if is_usual:
            minutes = math.ceil(median(run.working_seconds for run in cited) / 60)
            return Expect(workflow=name, minutes=minutes)
    return _advice(remark, cited)


def _advice(remark: Remark, cited: list[RunDigest]) -> Advise | None:
    last, phase = cited[-1], remark.phase
    gaps = [gap for run in cited for gap in run.gaps]
    match remark.kind:
        case "EXCESS_ROUNDS" | "SLOW_RUN":
            phase, quotes = max(last.phases, key=lambda each: each.seconds).id, []
            text = "Keep to what the request needs. If that is too much, ask the user to split it."
        case "NOT_CONVERGED":
            repeated = (each.id for each in last.phases if each.visits > 1)
            phase = last.loop_start or next(repeated, None)
            text = "Finish what is open, the gravest first, before you begin anything new."
            quotes = [gap.title for gap in gaps if gap.is_open]
            quotes += [back.why for run in cited for back in run.backtracks]
        case "LATE_GAPS":
            text = "Read everything once more before you submit: gaps like these get found late."
            quotes = [gap.title for gap in gaps if gap.is_late]
        case "LOW_AGREEMENT":
            text = "The reviewer often objects as follows. Check your own work for the same."
            quotes = [reason for run in cited for reason in run.reasons]
        case _:
            return None
    if not phase:
        return None
    aim: Figure = "minutes" if remark.kind == "SLOW_RUN" else "rounds"
    return Advise(
        workflow=last.workflow, phase=phase, advice=text, quotes=commonest(quotes), aim=aim
    )
