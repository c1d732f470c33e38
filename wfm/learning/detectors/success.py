"""Detects what goes well, by contrast with runs that went worse, and collects the runs' reviews."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from wfm.engine.reports.digest import RunDigest
from wfm.engine.reports.retrospective import CONFIDENCES, Remark, review
from wfm.learning.detectors import friction
from wfm.learning.detectors.base import (
    DetectorInput,
    does_better,
    group_by_run,
    make_key,
    most_common,
)
from wfm.learning.history import predecessors
from wfm.learning.observation import MIN_OCCURRENCES, Evidence, Observation
from wfm.learning.proposals.changes import (
    Advise,
    Change,
    ChangeHandoff,
    Expect,
    Metric,
    NewWorkflow,
)
from wfm.text import count

_SCOPE_SIZES = (3, 10, 30)
"""Numbers of files. Trying every size would find a difference by chance."""


def optimal_sequences(records: DetectorInput) -> Iterator[Observation]:
    before = predecessors(records.history)
    for name, runs in records.recent():
        judged = [run for run in runs if not run.stopped_by_person]
        after = defaultdict(list)
        for run in (run for run in judged if run.run in before):
            after[before[run.run].workflow].append(run)
        for first, these in after.items():
            others = [run.is_clean for run in judged if run not in these]
            if first == name or not does_better([run.is_clean for run in these], others):
                continue
            clean = [run for run in these if run.is_clean]
            change = NewWorkflow(
                workflow=f"{first}_then_{name}"[:64],
                requests=tuple(dict.fromkeys(run.request for run in clean)),
                sequence=(first, name),
                summary=f"Run {first}, and then {name}.",
            )
            yield Observation(
                make_key("sequence", first, name),
                "OPTIMAL_SEQUENCES",
                name,
                None,
                "MEDIUM",
                f"it went without a setback in {len(clean)} of {len(these)} runs after {first}, "
                f"and in {sum(others)} of {len(others)} otherwise",
                tuple(Evidence(r.run, f"no setback, after {before[r.run].run}") for r in clean),
                change if records.workflow(first) and records.workflow(name) else None,
            )


def effective_prompts(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        for id, hits in group_by_run(runs, _first_tries).items():
            tries = {run: each[0] for run, each in hits.items()}
            latest = list(tries.values())[-1][0]
            for wording in dict.fromkeys(prompt for prompt, _ in tries.values()):
                these = {
                    run: passed for run, (prompt, passed) in tries.items() if prompt == wording
                }
                others = [passed for prompt, passed in tries.values() if prompt != wording]
                if not does_better(list(these.values()), others):
                    continue
                version = records.history.by_id[next(iter(these))].version
                yield Observation(
                    make_key("wording", name, id, wording),
                    "EFFECTIVE_PROMPTS",
                    name,
                    id,
                    "MEDIUM",
                    f"as worded in version {version}, {id} passed at once in "
                    f"{sum(these.values())} of {len(these)} runs, and otherwise in "
                    f"{sum(others)} of {len(others)}",
                    tuple(Evidence(run, "passed at once") for run, ok in these.items() if ok),
                    advice="keep this wording" if wording == latest else "go back to that wording",
                )


def ideal_scopes(records: DetectorInput) -> Iterator[Observation]:
    """Small runs that complete more often. Never the reverse: an aborted run has changed little."""
    for name, runs in records.recent():
        for most in _SCOPE_SIZES:
            small = [run for run in runs if 0 < run.files_changed <= most]
            large = [run.outcome == "completed" for run in runs if run.files_changed > most]
            if not does_better([run.outcome == "completed" for run in small], large):
                continue
            done = [run for run in small if run.outcome == "completed"]
            advice = f"If this will change over {most} files, ask the user to split the request."
            change = None
            if phases := records.agent_phases(name):
                change = Advise(workflow=name, phase=phases[0].id, advice=advice, aim="success")
            yield Observation(
                make_key("scope", name),
                "IDEAL_SCOPE_SIZES",
                name,
                None,
                "MEDIUM",
                f"{len(done)} of {len(small)} runs that changed up to {most} files completed, "
                f"and {sum(large)} of {len(large)} larger ones",
                tuple(Evidence(r.run, f"completed {count(r.files_changed, 'file')}") for r in done),
                change,
            )
            break


def review_remarks(records: DetectorInput) -> Iterator[Observation]:
    """The remarks of each run's review, grouped over the runs that got the same one."""
    for name, runs in records.recent():
        for problem, hits in group_by_run(runs, remarks_by_key).items():
            # A run that only came close does not count as an occurrence.
            significant = {
                run: each[0] for run, each in hits.items() if each[0].confidence != "LOW"
            }
            remarks = significant or {run: each[0] for run, each in hits.items()}
            strongest = min(
                reversed(remarks.values()), key=lambda r: CONFIDENCES.index(r.confidence)
            )
            cited = [run for run in runs if run.run in remarks]
            yield Observation(
                problem,
                strongest.kind,
                strongest.subject if strongest.kind == "HANDOFF_FAILURES" else name,
                strongest.phase,
                strongest.confidence,
                strongest.issue,
                tuple(Evidence(run, remark.evidence) for run, remark in remarks.items()),
                _change(records, strongest, cited, len(runs)) if significant else None,
                strongest.action,
            )


def remarks_by_key(run: RunDigest) -> Iterator[tuple[str, Remark]]:
    """A run's remarks. A problem that another detector also finds gets that detector's key."""
    for remark in review(run):
        match remark.kind:
            case "REPEATED_REFUSALS" | "MISSING_ARTIFACTS":
                yield make_key("refusals", run.workflow, remark.phase, remark.subject), remark
            case "BACKTRACK_TRIGGERS":
                yield make_key("backtracks", run.workflow, remark.phase), remark
            case "HANDOFF_FAILURES":
                yield make_key("missing", remark.subject, run.workflow), remark
            case "STOPPED_SHORT":
                pass  # The run's outcome says that already.
            case kind:
                yield make_key(kind.lower().replace("_", "-"), run.workflow), remark


def _first_tries(run: RunDigest) -> Iterator[tuple[str, tuple[str, bool]]]:
    setbacks = {r.phase for r in run.refusals if not r.is_fault} | {b.to for b in run.backtracks}
    for phase in run.phases:
        if phase.prompt and (phase.status == "passed" or phase.id in setbacks):
            yield phase.id, (phase.prompt, phase.id not in setbacks)


def _change(
    records: DetectorInput, remark: Remark, cited: list[RunDigest], of: int
) -> Change | None:
    name, phase = cited[-1].workflow, remark.phase or ""
    is_usual = len(cited) >= max(MIN_OCCURRENCES, of / 2)
    match remark.kind:
        case "REPEATED_REFUSALS" | "MISSING_ARTIFACTS":
            own = (r for run in cited for r in run.refusals if r.phase == phase)
            return friction.advice_on_gate(name, [r for r in own if r.gate == remark.subject])
        case "BACKTRACK_TRIGGERS" if workflow := records.workflow(name):
            backs = [back for run in cited for back in run.backtracks if back.phase == phase]
            return friction.change_for_backtracks(workflow, backs, cited)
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
            text = "Finish what is open, the most severe first, before you begin anything new."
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
    aim: Metric = "minutes" if remark.kind == "SLOW_RUN" else "rounds"
    return Advise(
        workflow=last.workflow, phase=phase, advice=text, quotes=most_common(quotes), aim=aim
    )
