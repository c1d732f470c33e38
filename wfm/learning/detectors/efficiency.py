"""Detects wasted time: independent phases run in turn, repeated checks and skipped phases."""

import itertools
from collections.abc import Iterator
from statistics import median

from wfm.engine.reports.digest import CheckDigest, RunDigest
from wfm.learning.detectors import base
from wfm.learning.detectors.base import DetectorInput, confidence_of, group_by_run, make_key
from wfm.learning.observation import MIN_OCCURRENCES, Evidence, Observation
from wfm.learning.proposals.changes import DropCheck, MakeOptional, Parallelize
from wfm.text import duration
from wfm.workflows.model import Graph, Phase, Workflow
from wfm.workflows.validate import gate_command

MIN_PHASE_SECONDS, MIN_CHECK_SECONDS = 30, 5
"""A smaller saving is not worth reading a proposal."""
_SKIPPED_SHARE = 0.6


def parallelizable_phases(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        if len(runs) < MIN_OCCURRENCES or not (workflow := records.workflow(name)):
            continue
        taken = set[str]()
        for first, second in itertools.pairwise(workflow.phases):
            pairs = ((run.run, run.phase(first.id), run.phase(second.id)) for run in runs)
            timed = {
                run: (a.seconds, b.seconds)
                for run, a, b in pairs
                if a and b and a.status == b.status == "passed"
            }
            saved = median(map(min, timed.values())) if len(timed) >= MIN_OCCURRENCES else 0
            if saved < MIN_PHASE_SECONDS or first.id in taken:
                continue
            if _are_independent(workflow, first, second, runs):
                taken.add(second.id)
                evidence = tuple(
                    Evidence(run, f"{duration(a)} and then {duration(b)}, and no file changed")
                    for run, (a, b) in timed.items()
                )
                ids = (first.id, second.id)
                yield Observation(
                    make_key("parallel", name, *ids),
                    "PARALLELIZABLE_PHASES",
                    name,
                    first.id,
                    confidence_of(evidence),
                    f"{second.id} waits for {first.id} but uses none of its output; "
                    f"in parallel they would save about {duration(saved)}",
                    evidence,
                    Parallelize(workflow=name, phases=ids, minutes_saved=round(saved / 60, 1)),
                )


def redundant_checks(records: DetectorInput) -> Iterator[Observation]:
    """Checks that another workflow had passed on the same tree. A run never repeats its own."""
    proofs: dict[tuple[str, str], RunDigest] = {}
    for run in sorted(records.history.runs, key=lambda run: run.ended):
        for check in (check for check in run.checks if check.passed):
            proofs.setdefault((check.command, check.tree), run)

    def prover(name: str, check: CheckDigest) -> RunDigest | None:
        earlier = proofs.get((check.command, check.tree))
        return earlier if earlier and check.passed and earlier.workflow != name else None

    for name, runs in records.recent():
        groups = group_by_run(runs, lambda run: (((c.phase, c.gate), c) for c in run.checks))
        for (phase, number), hits in groups.items():
            checks = [check for each in hits.values() for check in each]
            took = median(check.seconds for check in checks)
            # A gate that was the first to check even one tree is not redundant.
            if len(hits) < MIN_OCCURRENCES or not all(prover(name, check) for check in checks):
                continue
            if took >= MIN_CHECK_SECONDS and (
                template := _gate_command_template(records, name, phase, number)
            ):
                provers = {run: prover(name, each[0]) for run, each in hits.items()}
                yield Observation(
                    make_key("redundant", name, phase, template),
                    "REDUNDANT_CHECKS",
                    name,
                    phase,
                    "MEDIUM",
                    f"{phase} spends {duration(took)} on `{checks[-1].command}`, which another "
                    "workflow had always passed on the same tree",
                    tuple(
                        Evidence(run, f"{by.workflow} {by.run} had passed it on that tree")
                        for run, by in provers.items()
                        if by
                    ),
                    DropCheck(workflow=name, phase=phase, gate="passes", subject=template),
                )


def shortcuts(records: DetectorInput) -> Iterator[Observation]:
    """Phases that people usually skip. A review that finds nothing does not count."""
    for name, runs in records.recent():
        done = [run for run in runs if run.outcome == "completed"]
        for id, hits in group_by_run(done, lambda run: ((p.id, p) for p in run.phases)).items():
            met = {run: p for run, (p,) in hits.items() if p.visits or p.skipped_by_person}
            skipped = [run for run, phase in met.items() if phase.skipped_by_person]
            if len(skipped) >= max(MIN_OCCURRENCES, _SKIPPED_SHARE * len(met)):
                yield Observation(
                    make_key("shortcut", name, id),
                    "SHORTCUT_OPPORTUNITIES",
                    name,
                    id,
                    "MEDIUM",
                    f"people skipped {id} in {len(skipped)} of {len(met)} runs that completed",
                    tuple(Evidence(run, "completed without it") for run in skipped),
                    MakeOptional(workflow=name, phase=id),
                )


def _are_independent(workflow: Workflow, a: Phase, b: Phase, runs: list[RunDigest]) -> bool:
    """Whether two phases could run in parallel. Only agents' phases can."""
    in_turn = Graph(workflow).needs[b.id] == [a.id] and not (a.parallel_group or b.parallel_group)
    steers = b.then or b.rounds or b.release or b.confirm
    writes = _may_write(a) or _may_write(b)
    writes = writes or any((done := run.phase(b.id)) and done.edited for run in runs)
    is_free = in_turn and a.performer == b.performer == "agent" and not (steers or writes)
    return is_free and not base.needs_phase(workflow, b, a, runs)


def _may_write(phase: Phase) -> bool:
    """Whether a phase's gates imply that it edits files, even if it has not done so yet."""
    is_read_only = phase.access == "read" or any(gate.unchanged is True for gate in phase.gates)
    return not is_read_only and any(gate.file or gate_command(gate) for gate in phase.gates)


def _gate_command_template(records: DetectorInput, name: str, id: str, number: int) -> str | None:
    """A `passes` gate's command, unless it has `into`, whose result other phases may read."""
    workflow = records.workflow(name)
    phases = (phase for phase in workflow.phases if phase.id == id) if workflow else ()
    gates = (gate for phase in phases for gate in phase.gates[number : number + 1])
    return next((gate.passes for gate in gates if not gate.into), None)
