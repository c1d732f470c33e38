"""What a person is shown of a run's work: its diff, its evidence, and what was not done."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from wfm.engine import prompts
from wfm.engine.actions import ProofSummary
from wfm.engine.reports import metrics
from wfm.engine.state.model import RunProof, RunState
from wfm.engine.state.variables import Scope
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import InputError
from wfm.git import diff
from wfm.git.changes import FileChange
from wfm.text import count, join_first, one_line
from wfm.workflows.model import Phase
from wfm.workflows.variables import gate_fields

_MAX_DIFF_LINES, _MAX_WIDTH = 200, 400


def describe_ending(state: RunState) -> Iterator[str]:
    """Whether a completed run is proved, and what it left out."""
    if state.proof and state.proof.tree == state.tree:
        yield state.proof.describe()
    elif state.has_prove_gate:
        if any(progress.skipped_because is not None for progress in state.phases.values()):
            yield "Not proved: the phase that proves the change was skipped."
        elif state.changed:  # The gate did not apply, or had `into`.
            yield "Not proved: no test is known to hold the change."
    elif unproved := [id for id, proved in state.child_proofs.items() if not proved]:
        yield f"Not proved: the work of run {', '.join(unproved)}."
    elif state.child_proofs and (edited := state.code_not_from_children):
        yield f"Not proved: {join_first(edited, 5)} changed outside the runs that were proved."
    yield from _left_out(state)
    for phase in state.at("skipped"):
        if (reason := state.phases[phase.id].skipped_because) is not None:
            shown = f" ({one_line(reason, 200)})" if reason else ""
            yield f"Skipped by a person: {phase.id}{shown}."
    releases = [phase.id for phase in state.workflow.phases if phase.release]
    if releases and all(state.phases[id].step == "skipped" for id in releases):
        yield f"Nothing was released, as {releases[0]} was skipped."


def describe_approval(state: RunState, phase: Phase) -> Iterator[str]:
    """What a person is asked to approve, and what follows. Some lines are empty."""
    progress = state.phases[phase.id]
    cleared = progress.cleared if progress.step == "approving" else {}
    answer = (progress.submitted or {}) | cleared.get("values", {}) if cleared else None
    proof = RunProof(**cleared["proof"]) if "proof" in cleared else state.proof
    if answer is None:
        yield f"{phase.id} waits for a person's approval before it begins."
        yield f"It runs: {Scope(state, phase).command(phase.run).shown}" if phase.run else ""
        yield prompts.as_table(metrics.reported_results(state))
    else:
        is_checked = cleared.get("claims") and "doubts" not in cleared
        checked = "has passed its checks, and " if is_checked else ""
        yield f"{phase.id} {checked}waits for a person's approval."
        yield from (f"For you to decide: {doubt}." for doubt in cleared.get("doubts", ()))
        yield progress.announced
        if phase.action and (summary := metrics.reported_results(state).get("summary")):
            answer = {"summary": summary} | answer  # The agent's caveats are in it.
        # The fields that gates read are in the doubts, if they are set.
        told = (name for name in answer if name not in gate_fields(phase, "prove"))
        yield prompts.as_table({name: answer[name] for name in told if name.isidentifier()})
    if proof and proof.tree == state.tree:
        is_asked = "doubts" in cleared and not proof.proved
        yield "If you approve, the run goes on unproved." if is_asked else proof.describe()
    yield from _left_out(state)
    yield f"Changed: {join_first(state.changed, 20)}" if state.changed else ""
    ahead = _phases_ahead(state, phase, answer)
    shown = [name for name, is_shown in ahead if is_shown]
    left = len(shown) + (answer is None)
    done = sum(other.step == "passed" for other in state.phases.values()) + (answer is not None)
    yield f"{done / (done + left):.0%} done. Then: {join_first(shown, 8) or 'the run ends'}."


def _phases_ahead(
    state: RunState, phase: Phase, answer: Mapping[str, Any] | None
) -> list[tuple[str, bool]]:
    """Each phase that may follow, and whether a person would care. A `?` marks an uncertain one."""
    scope, is_known, ahead = Scope(state, phase, answer), answer is not None, []
    for later in map(state.workflow.phase, state.graph.after(phase.id)):
        with contextlib.suppress(InputError):
            if is_known and not scope.holds(later.when):
                continue
        is_shown = later.performer != "action" or later.release
        ahead.append((later.id + "?" * bool(later.when and not is_known), is_shown))
        is_known &= not is_shown
    return ahead


def _left_out(state: RunState) -> Iterator[str]:
    for entry in state.entries_of("left_out"):
        what, why = (one_line(str(entry.get(key, "")), 200) for key in ("what", "why"))
        yield f"Left out: {what} ({why})."


def evidence(run: WorkflowRun) -> str:
    """The proof of the run's current tree, as `wfm prove` lists it."""
    from wfm.engine.gates.proof import proof_of_tree  # These are slow to import.
    from wfm.proof import summary

    proof = proof_of_tree(run)
    return "\n".join(summary.sections(proof)).rstrip() if proof else ""


def proof_summary(run: WorkflowRun) -> ProofSummary | None:
    """What a release says of the run's proof, and can rely on."""
    from wfm.engine import starting_point
    from wfm.engine.gates.proof import proof_of_tree

    state, proof = run.state, proof_of_tree(run)
    if not state.has_prove_gate:
        return None
    is_alone = not (starting_point.files_at_start(run) or state.trees[state.first_tree].files)
    passed = proof.commands if proof and proof.green and is_alone and not proof.warnings else []
    return ProofSummary(bool(state.proved), next(describe_ending(state)), evidence(run), passed)


def diff_for_review(run: WorkflowRun) -> str:
    """The run's own change, masked. A long one is cut."""
    from wfm.engine import starting_point

    try:
        patch = b"".join(map(_patch, starting_point.own_change(run)))
    except InputError:  # A file has been deleted since the run last looked.
        return ""
    text = patch.decode(errors="replace")
    lines = text.splitlines()
    shown = [line[:_MAX_WIDTH] for line in lines[:_MAX_DIFF_LINES]]
    return run.redact.mask_known("\n".join(shown)) + (
        f"\n... and {count(len(lines) - len(shown), 'more line')}, which `git diff` shows"
        if len(lines) > len(shown)
        else ""
    )


def _patch(file: FileChange) -> bytes:
    old, new = (version and (version.data or b"") for version in file)
    before, after = file.versions[0], file.versions[-1]
    renamed = f"renamed from {before.path}\n".encode(errors="replace") * (before.path != after.path)
    return renamed + diff.patch(file.path, old, new, modes=(before.mode, after.mode))
