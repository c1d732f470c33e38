"""Which runs are a session's own, and whether it may stop.

A run is its own once it has started it, asked for its prompt, handed a phase in or resumed it. A
run that is open in this checkout, and that no session is known to have worked on, holds any.
"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from wfm.events.agents.event import Event
from wfm.events.agents.session import Session
from wfm.screening.calls import calls
from wfm.screening.shortcuts import wfm_arguments
from wfm.store import guards

if TYPE_CHECKING:
    from wfm.store.standings import Standing

_BEGINNING = ("start", "run")
_LEADING = (*_BEGINNING, "next", "submit", "resume")
# The event after `wfm start` may be the first that is seen of a session.
_STARTING_SECONDS = 60
_OPENING = "wfm: this is too early to stop."


def note_work(event: Event, session: Session, root: Path) -> None:
    tool = event.tool
    made = (call for script in tool.scripts for call in calls(script, tool.cwd))
    for given in (wfm_arguments(call) for call in made if call.program == "wfm"):
        command = "".join(given.operands[:1])
        has_begun_none = command in _BEGINNING and event.failed
        if command in _LEADING and not (has_begun_none or given.has("--help", "-h")):
            runs = _meant(command, given.options.get("--run", ""), session, root)
            session.runs |= dict.fromkeys(runs, True)


def refusal(event: Event, session: Session, root: Path) -> str:
    from wfm.store import standings

    if event.is_forced or event.is_subagent:
        return ""
    running = (run for run in standings.open_runs(root) if run.status == "running")
    if not (run := next((run for run in running if _is_due(run, session, root)), None)):
        return ""
    session.was_refused = True
    session.refused.append(_place(run))
    if run.run in session.runs:
        session.runs[run.run] = False
    if not session.save():  # A refusal that is forgotten would come again for ever.
        return ""
    return (
        f"{_OPENING} In run {run.run} of {run.workflow}, the phase {run.phase} has not been "
        f"submitted and passed. `wfm next --run {run.run}` shows what it needs; then hand it in "
        'with `wfm submit`. If you are stuck, use `wfm ask "QUESTION"` or tell the user what is '
        "left, and do not call it done."
    )


def is_refusal(prompt: str) -> bool:
    return prompt.lstrip().startswith(_OPENING)


def _meant(command: str, name: str, session: Session, root: Path) -> list[str]:
    """The run that the command has worked on, chosen as the engine chooses it."""
    from wfm.store import standings

    if name:
        named = standings.of_run(root, name)
        return [named.parent or named.run] if named else []
    runs = standings.open_runs(root)
    if command in _BEGINNING:
        return [run.run for run in runs if _is_new(run, session)][:1]
    runs = runs if len(runs) == 1 else [run for run in runs if run.status == "running"]
    return [run.run for run in runs if len(runs) == 1]


def _is_due(run: "Standing", session: Session, root: Path) -> bool:
    if _place(run) in session.refused:
        return session.runs.get(run.run, False) and not session.was_refused
    if run.run in session.runs:
        return True
    # One that came with a pull has published no guards here.
    is_here = any(Path(folder).name == run.run for folder, _ in guards.published(str(root)))
    return is_here and not _is_anothers(run, session)


def _place(run: "Standing") -> str:
    return f"{run.run} {run.phase}"


def _is_new(run: "Standing", session: Session) -> bool:
    is_recent = datetime.fromisoformat(run.began).timestamp() >= session.began - _STARTING_SECONDS
    return is_recent and not _is_anothers(run, session)


def _is_anothers(run: "Standing", session: Session) -> bool:
    return any(run.run in other.runs for other in session.others())
