"""Runs the notify command, once each time that a run ends or comes to wait for a person.

The project's command is run only if it was accepted in this checkout, by starting the run or by
reviewing its commands. So a run from elsewhere that is only aborted or read runs none.
"""

import json
import os
import threading
from pathlib import Path

from wfm import process
from wfm.engine import status
from wfm.engine.commands import INSIDE_A_STEP
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import load_state, save_state
from wfm.git.environment import clean_environment
from wfm.paths import LOCAL
from wfm.text import one_line, short_hash, without_colour

_VARIABLE = "WFM_NOTIFY"
"""A person's own command, which replaces the project's. If it is empty, none is run."""
_FILE = "notify.json"
_MAX_SECONDS, _MAX_CHARACTERS = 30, 500
_IN_ENVIRONMENT = ("run", "workflow", "status", "phase", "waiting_for", "message")


def accept(root: WorkflowRun, *, is_seen: bool = False) -> None:
    """Allow the run's command in this checkout. With `is_seen`, a person knows where it stands."""
    command = root.state.config.notify
    if command or os.environ.get(_VARIABLE):
        seen = _moment(root, status.current_position(root, with_prompt=False)) if is_seen else None
        root.write_local(_FILE, json.dumps({"command": command, "moment": seen}))


def send(root: WorkflowRun, position: Position, cwd: Path) -> list[str]:
    """Run the command in `cwd` if the position calls for it. Returns notices, and never fails."""
    file = root.folder / LOCAL / _FILE
    known = load_state(file)
    command = os.environ.get(_VARIABLE, known.get("command"))
    if not (command and root.is_trusted) or (moment := _moment(root, position)) == known.get(
        "moment"
    ):
        return []
    # Saved first, so that a command which is killed, or fails, is not run again.
    if not (save_state(file, known | {"moment": moment}) and moment):
        return []
    problem = _run(root, command, position, cwd)
    return [f"the notify command {one_line(root.redact(problem), 300)}"] if problem else []


def _moment(root: WorkflowRun, position: Position) -> str | None:
    """Identify the end or the wait. There is none while the run works, or after a checkpoint."""
    is_checkpoint = (root.state.pause or {}).get("kind") == "checkpoint"
    if position.status == "running" or (position.status == "paused" and is_checkpoint):
        return None
    states = [member.state for member in run_tree.active_runs(root)]
    progress = [(sum(p.visits for p in s.phases.values()), len(s.answers)) for s in states]
    where = [position.status, position.phase, position.waiting_for, position.subworkflow]
    return short_hash(json.dumps([where, progress]), 12)


def _run(root: WorkflowRun, command: str, position: Position, cwd: Path) -> str | None:
    """Run the command, and say what went wrong. The facts never become part of its text."""
    # After its first line, a message holds a diff or a program's output.
    message, request = (
        one_line(root.redact(text), _MAX_CHARACTERS)
        for text in (position.message.partition("\n")[0], root.state.config.request)
    )
    names = (*_IN_ENVIRONMENT, "choices", "branch", "proved")
    facts = {name: getattr(position, name) for name in names}
    facts |= {"message": message, "request": request}
    env = {f"WFM_{name.upper()}": str(facts[name] or "") for name in _IN_ENVIRONMENT}
    seconds = min(_MAX_SECONDS, root.state.config.timeout)
    try:
        done = process.stream(
            ["/bin/sh", "-c", command],
            cwd=cwd,
            env=clean_environment() | env | {INSIDE_A_STEP: root.id},
            stdin=f"{json.dumps(facts)}\n".encode(),
            timeout=seconds,
            stop=threading.Event(),
            on_line=lambda line: None,
            on_error_line=lambda line: None,
        )
    except (OSError, ValueError) as error:
        return f"could not be run: {error}"
    if done.exceeded:
        is_late = done.exceeded == "time"
        return f"was stopped after {seconds:g} s" if is_late else "was stopped: it printed too much"
    last = without_colour(done.output).strip().rpartition("\n")[2]
    return None if done.succeeded else f"exited with {done.exit_code}: {last}".rstrip(": ")
