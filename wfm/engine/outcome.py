"""What a person is shown of a run's work: its diff, its evidence, and what was not done."""

from collections.abc import Iterator

from wfm.engine.actions import ProofSummary
from wfm.engine.state.model import RunState
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import InputError
from wfm.git import diff
from wfm.git.changes import FileChange
from wfm.text import count, one_line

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
    for entry in state.entries_of("left_out"):
        what, why = (one_line(str(entry.get(key, "")), 200) for key in ("what", "why"))
        yield f"Left out: {what} ({why})."
    for phase in state.at("skipped"):
        if (reason := state.phases[phase.id].skipped_because) is not None:
            shown = f" ({one_line(reason, 200)})" if reason else ""
            yield f"Skipped by a person: {phase.id}{shown}."
    releases = [phase.id for phase in state.workflow.phases if phase.release]
    if releases and all(state.phases[id].step == "skipped" for id in releases):
        yield f"Nothing was released, as {releases[0]} was skipped."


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
