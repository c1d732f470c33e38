"""Events about what a run uses, and about its health."""

from dataclasses import replace

from wfm.engine.deciding.state import Data, Lead, Measured, State


def led(state: State, data: Data) -> None:
    state.lead = Lead.model_validate(data)


def used(state: State, data: Data) -> None:
    for name, figure in data["usage"].items():
        state.usage[name] = round(state.usage.get(name, 0) + figure, 6)


def rolled_back(state: State, data: Data) -> None:
    """Only for the record: the tree is as it was."""


def agent_committed(state: State, data: Data) -> None:
    """Only for the record: these commits are no person's."""


def hooks_ran(state: State, data: Data) -> None:
    """Only for the record: the commit hooks have seen the whole change."""


def set_aside(state: State, data: Data) -> None:
    """Files that are not on the branch have left the work tree, so every check runs again."""
    state.proofs = {}
    state.claims = {key: replace(claim, tree=None) for key, claim in state.claims.items()}


def unlittered(state: State, data: Data) -> None:
    """Files that a check made have turned out to be part of the work."""
    state.litter.difference_update(data["paths"])


def spent(state: State, data: Data) -> None:
    """Tokens. A figure that the agent reports replaces the phase's estimates since its last."""
    progress, tokens = state.phases[data["phase"]], data["tokens"]
    state.tokens[data["on"]] += tokens
    if data["on"] == "reported":
        tokens, progress.unreported = tokens - progress.unreported, 0
    else:
        progress.unreported += tokens
    state.tokens["total"] += tokens
    state.window += tokens
    progress.window += tokens
    if digest := data.get("digest"):
        state.shown.add(digest)


def signalled(state: State, data: Data) -> None:
    state.raised.add(data["key"])
    if data["level"] == "blocking":
        state.intervention = data
    elif data["level"] == "checkpoint":
        state.pause = {"kind": "budget", "reason": data["message"]}


def decided(state: State, data: Data) -> None:
    state.theirs |= (state.intervention or {}).get("theirs", {})
    state.intervention, state.faults = None, 0
    state.reviewed = (len(state.rounds), state.worked)


def remembered(state: State, data: Data) -> None:
    state.task, state.memories = data.get("task", state.task), data["memories"]


def drew_on(state: State, data: Data) -> None:
    state.handoff_use = [Measured(**use) for use in data["handoffs"]]


def stands(state: State, data: Data) -> None:
    """For readers that do not fold."""
    state.stands = (data["status"], data["phase"])
