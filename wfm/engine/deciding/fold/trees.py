"""Events about the working tree."""

from dataclasses import replace

from wfm.engine.deciding.state import Data, State
from wfm.git.snapshot import Snapshot


def tree(state: State, data: Data) -> None:
    """Holds only what differs from the tree that was seen before."""
    files = {**(state.trees[state.tree].files if state.tree else {}), **data["files"]}
    kept = {path: entry for path, entry in files.items() if entry is not None}
    state.tree, state.trees[data["id"]] = data["id"], Snapshot(data["id"], kept)
    state.first_tree = state.first_tree or state.tree
    state.theirs |= data.get("theirs", {})
    _note_unnamed(state, data)


def rebased(state: State, data: Data) -> None:
    """The trees that were seen cannot be compared with the new base, so all begins here."""
    now = state.tree = state.first_tree = data["id"]
    state.pin = state.pin.model_copy(update={"base": data["base"]})
    state.trees, state.theirs = {now: Snapshot(now, data["files"])}, {}
    state.freezes = {key: replace(freeze, tree=now) for key, freeze in state.freezes.items()}
    for progress in state.phases.values():
        progress.start = progress.first_start = now if progress.visits else ""
    state.left_out = set()
    _note_unnamed(state, data)


def _note_unnamed(state: State, data: Data) -> None:
    state.unnamed.difference_update(data["files"])
    state.unnamed.update(data.get("unnamed", ()))
    if "left_out" in data:
        state.left_out.add(data["id"])


def littered(state: State, data: Data) -> None:
    state.litter.update(data["paths"])


def renamed(state: State, data: Data) -> None:
    old, new = data["old"], data["new"]
    state.renames = {first: new if last == old else last for first, last in state.renames.items()}
    state.renames[old] = new
    findings = {
        id: finding | {"file_path": new} if finding.get("file_path") == old else finding
        for id, finding in state.ledger.findings.items()
    }
    state.ledger = replace(state.ledger, findings=findings)
