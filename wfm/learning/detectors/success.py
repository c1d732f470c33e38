"""What goes well. That takes a contrast with runs that went worse, and shows no cause."""

from collections import defaultdict
from collections.abc import Iterator

from wfm.engine.outcome.digest import RunDigest
from wfm.learning.detectors.records import Records, by_run, does_better, key
from wfm.learning.observation import Evidence, Observation
from wfm.learning.proposals.changes import Advise, NewWorkflow
from wfm.learning.sequences import predecessors
from wfm.wording import count

SCOPES = (3, 10, 30)
"""Files. Trying every size would find a difference by chance."""


def optimal_sequences(records: Records) -> Iterator[Observation]:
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
                key("sequence", first, name),
                "OPTIMAL_SEQUENCES",
                name,
                None,
                "MEDIUM",
                f"it went without a setback in {len(clean)} of {len(these)} runs after {first}, "
                f"and in {sum(others)} of {len(others)} otherwise",
                tuple(Evidence(r.run, f"no setback, after {before[r.run].run}") for r in clean),
                change if records.workflow(first) and records.workflow(name) else None,
            )


def effective_prompts(records: Records) -> Iterator[Observation]:
    for name, runs in records.recent():
        for id, hits in by_run(runs, _first_tries).items():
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
                    key("wording", name, id, wording),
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


def _first_tries(run: RunDigest) -> Iterator[tuple[str, tuple[str, bool]]]:
    setbacks = {r.phase for r in run.refusals if not r.is_fault} | {b.to for b in run.backtracks}
    for phase in run.phases:
        if phase.prompt and (phase.status == "passed" or phase.id in setbacks):
            yield phase.id, (phase.prompt, phase.id not in setbacks)


def ideal_scopes(records: Records) -> Iterator[Observation]:
    """That large runs do better is never claimed: a run that ends early has changed little."""
    for name, runs in records.recent():
        for most in SCOPES:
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
                key("scope", name),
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
