"""Follows a file that a run refers to, if it is renamed while the run is open."""

import os
import re
from dataclasses import asdict

from wfm.engine.checking import fences
from wfm.engine.deciding.monitor import Signal
from wfm.engine.nested import texts_in
from wfm.engine.run import Run
from wfm.git.renames import renamed_since
from wfm.globs import matching
from wfm.wording import some

_PATH = re.compile(r"[\w.@+-]{1,100}(?:/[\w.@+-]{1,100}){0,20}\.\w{1,10}\b")


def follow(run: Run) -> None:
    state = run.state
    if not state.pin.base:
        return
    said = [state.pin.request, state.pin.inputs[state.pin.workflow], state.values]
    said += [state.pin.relay.model_dump()]
    said += [[finding["file_path"] for finding in state.ledger.standing]]
    named = {path.removeprefix("./") for text in texts_in(said) for path in _paths(text)}
    present = {path: state.renames.get(path, path) for path in named if ".." not in path}
    missing = [p for p, now in present.items() if not os.path.lexists(run.root / now)]
    for path, move in sorted(renamed_since(run.checkout, state.pin.base, missing).items()):
        run.record("renamed", old=present[path], new=move.new_path, commit=move.commit)
        if move.commit and not run.is_at_home:
            _ask_if_refused(run, present[path], move.new_path)


def _ask_if_refused(run: Run, old: str, new: str) -> None:
    """A gate would blame the agent for the commit. Only a person can say that it was not its."""
    state, now, uncommitted = run.state, run.look(), run.checkout.status()
    for phase in state.awaiting_agent():
        moved = state.changed_since(state.phases[phase.id].start)
        theirs = {path: now.files.get(path) for path in moved if path not in uncommitted}
        if any(matching([*{old, new} & {*theirs}], *f) for f in fences.unchanged(run, phase)):
            message = (
                f"{old} is now {new}, and {phase.id} may not change that. Approve to go on with "
                f"the new paths, and to take the commits to {some([*theirs], 5)} as not the run's; "
                f"`wfm switch {state.workflow.name}` starts afresh, and `wfm checkpoint` pauses"
            )
            signal = Signal("FILE_MOVED", "blocking", message, f"moved/{new}")
            run.record("signalled", **asdict(signal), theirs=theirs)
            return


def _paths(text: str) -> list[str]:
    """A path with spaces is recognised where it is a value of its own."""
    may_be_one = len(text) < 200 and text.isprintable() and "." in text[-11:]
    return _PATH.findall(text) + [text] * may_be_one
