"""Whether a pass still holds for the files that its tree leaves out, such as ignored ones.

Their signatures are valid only on this machine, so they are not in the run's log. They are taken
after the check, so that the check's own logs and build output do not outdate it.
"""

import functools
import os
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from wfm import languages
from wfm.checks import fingerprint
from wfm.engine.state.model import PassedGate, RunState
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import load_state, save_state
from wfm.paths import LOCAL
from wfm.text import short_hash
from wfm.workflows.templates import ShellCommand


def record_pass(
    run: WorkflowRun, gate_kind: str, command: ShellCommand, since: int | None = None
) -> None:
    """Save the signatures for a check that has just passed. `since` is when it started, in
    nanoseconds, if it was not the last command.

    Code that was written while it ran may be its own output, or an edit that it never saw. The pass
    can be reused only once two runs of the check have written the same files.
    """
    found = _survey(run, since or _last_command_start(run))
    notes, key = load_state(_file(run)), _key(gate_kind, command)
    written = short_hash(ascii(found.written), 16)
    is_settled = not found.written or notes.get(key, {}).get("written") == written
    notes[key] = {"files": found.digest if is_settled else None, "written": written}
    notes[key]["packages"] = {folder: _packages(folder) for folder in _outside_environments(run)}
    save_state(_file(run), notes)


def is_fresh(run: WorkflowRun, gate_kind: str, command: ShellCommand) -> bool:
    note = load_state(_file(run)).get(_key(gate_kind, command))
    return note is not None and _holds(note, _survey(run).digest, _packages)


def outdated(run: WorkflowRun, passed_gates: Iterable[PassedGate]) -> list[PassedGate]:
    """The passed gates that must be checked again."""
    state, passed_gates = run.state, list(passed_gates)
    on_this_tree = [passed for passed in passed_gates if passed.tree == state.tree]
    notes, now = load_state(_file(run)), _survey(run).digest if on_this_tree else None
    packages = functools.cache(_packages)

    def holds(passed: PassedGate) -> bool:
        note = notes.get(_key(_gate_kind(state, passed), passed.command), {})
        return passed.tree == state.tree and _holds(note, now, packages)

    return [passed for passed in passed_gates if not holds(passed)]


def _last_command_start(run: WorkflowRun) -> int:
    started = next(event.at for event in reversed(run.events) if event.kind == "working")
    # The event's time is rounded down to a millisecond.
    return int(datetime.fromisoformat(started).timestamp() * 1e9) + 10**6


def _holds(note: dict[str, Any], files: str | None, packages: Callable[[str], str | None]) -> bool:
    """Compare with the pass's own environments, which the approver may not have activated."""
    noted = note.get("packages", {}).items()
    is_same = files is not None and note.get("files") == files
    return is_same and all(digest and digest == packages(folder) for folder, digest in noted)


def _outside_environments(run: WorkflowRun) -> list[str]:
    """The packages of an activated environment, unless the checkout holds them."""
    env = {**os.environ, **run.environment}
    folders = languages.collect(lambda language: language.active_libraries(env))
    return [str(folder) for folder in folders if not folder.is_relative_to(run.root)]


def _packages(folder: str) -> str | None:
    return fingerprint.survey(Path(folder), in_tree=frozenset(), without=()).digest


def _gate_kind(state: RunState, passed: PassedGate) -> str:
    gates = state.workflow.phase(passed.phase).gates
    return "coverage" if passed.gate is not None and gates[passed.gate].coverage else "passes"


def _survey(run: WorkflowRun, written_since: int | None = None) -> fingerprint.UntrackedScan:
    state = run.state
    tracked = run.checkout.tracked(submodules=True)
    in_tree = {path for path in tracked if not run.is_artifact(path)}
    return fingerprint.survey(
        run.root,
        in_tree=in_tree | state.trees[state.tree].files.keys(),
        without=state.config.unwatched,
        written_since=written_since,
    )


def _key(gate_kind: str, command: ShellCommand) -> str:
    return f"{gate_kind} {command.shown}"


def _file(run: WorkflowRun) -> Path:
    """The signatures file. A run shares it with its sub-workflows, whose passes it inherits."""
    return _file(run.parent) if run.parent else run.folder / LOCAL / "passes.json"
