"""Events of a person's acts, and of pausing and resuming."""

from collections import Counter
from dataclasses import replace

from wfm.engine.deciding.state import (
    Data,
    Question,
    State,
)


def approved(state: State, data: Data) -> None:
    progress = state.phases[data["phase"]]
    if progress.step in ("pending", "confirming"):
        progress.step = "confirmed"
    progress.approved_tree = data["tree"]


def asked(state: State, data: Data) -> None:
    state.question = Question(data["question"], data["phase"])


def answered(state: State, data: Data) -> None:
    state.answers.append({"question": data["question"], "answer": data["answer"]})
    state.question = None
    if state.workflow.phase(data["phase"]).ask:
        state.phases[data["phase"]].submitted = {"answer": data["answer"]}


def modified(state: State, data: Data) -> None:
    state.notes += data["notes"]
    state.allowed += data.get("allow", ())
    for phase in state.at("open") if data.get("allow") else ():
        if phase.doer == "agent":  # Or its prompt would still say to ask for this.
            state.phases[phase.id].refusals = []
    state.ledger = state.ledger.with_answer({"gaps": data.get("gaps", ())}, "")


def retried(state: State, data: Data) -> None:
    for progress in state.phases.values():
        progress.attempts = 0
        # An end has taken its children with it.
        progress.child = None if state.ending else progress.child
    state.ending, state.mends, state.faults = None, 0, 0
    if data["kind"] == "retry":
        state.jumps = Counter({r: n for r, n in state.jumps.items() if r.endswith("/rounds")})


def paused(state: State, data: Data) -> None:
    state.pause = data


def resumed(state: State, data: Data) -> None:
    """Whoever resumes has a fresh context."""
    if (state.pause or {}).get("kind") == "cost":
        state.cost_allowed_from = state.usage.get("cost", 0)
    state.pause, state.autonomy = None, data.get("autonomy") or state.autonomy
    state.window, state.shown, state.contexts = 0, set(), state.contexts + 1
    state.is_briefed = False
    for progress in state.phases.values():
        progress.window = progress.unreported = 0


def adopted(state: State, data: Data) -> None:
    """What passed elsewhere is checked here again before the run can end."""
    state.proofs = {}
    state.claims = {key: replace(claim, tree=None) for key, claim in state.claims.items()}
    for progress in state.phases.values():
        progress.step = "pending" if progress.step == "confirmed" else progress.step
        progress.cleared = progress.cleared | {"tree": None}
    # The new files that were found here count as there before. Only `work` is the run's.
    found, work = data.get("files", {}), set(data.get("work", ()))
    earlier = {path: entry for path, entry in found.items() if path not in work}
    for id, tree in state.trees.items():
        added = earlier if id == state.first_tree else found
        state.trees[id] = replace(tree, files={**added, **tree.files})
    state.unnamed.update(data.get("unnamed", ()))
