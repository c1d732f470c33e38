"""Posts a run's progress to the issue that it works on.

A run has one status comment, which is edited and so notifies nobody. Each time it needs a person it
adds a prompt comment, which does notify. Both carry hidden keys, so nothing is posted twice.
"""

import contextlib
import json
import time
from collections.abc import Iterator
from contextvars import ContextVar

from wfm.engine import status
from wfm.engine.reports import metrics
from wfm.engine.state.model import RunState
from wfm.engine.state.variables import Scope
from wfm.engine.status import Position
from wfm.engine.workflow_run import WorkflowRun
from wfm.errors import WfmError
from wfm.files import load_state, save_state
from wfm.paths import LOCAL
from wfm.text import short_hash

_COMMENTER: ContextVar[str | None] = ContextVar("commenter", default=None)
_RETRY_SECONDS = 60
_OWN_PAUSES = ("checkpoint", "budget")
"""Pauses that need no notification, since the user caused them."""
_MARKS = {"passed": "✓", "skipped": "skipped"}
_AS_COMMENTS = {
    "approval": ["approve", "reject WHY"],
    "answer": ["answer TEXT"],
    "decision": ["approve"],
    "resume": ["resume", "skip"],
    None: ["retry"],
}


def current_commenter() -> str | None:
    """The forge user whose comment wfm is acting on, if any."""
    return _COMMENTER.get()


@contextlib.contextmanager
def acting_for(login: str) -> Iterator[None]:
    """Record decisions under a commenter's login instead of git's user name."""
    token = _COMMENTER.set(login)
    try:
        yield
    finally:
        _COMMENTER.reset(token)


def prompt_key(run: WorkflowRun) -> str:
    """Identify what the run waits for. It is the same in every clone, and after a no-op resume."""
    state, position = run.state, status.current_position(run, with_prompt=False)
    visits = sum(progress.visits for progress in state.phases.values())
    signal = (state.intervention or {}).get("key")
    facts = [
        position.status,
        position.phase,
        position.waiting_for,
        state.tree,
        visits,
        signal,
        state.answers,
    ]
    return f"call:{run.id}:{_digest(facts)}"


def post_updates(run: WorkflowRun) -> list[str]:
    """Post what has changed, and return notices. A forge that is down does not block the run."""
    state, file = run.state, run.folder / LOCAL / "reported.json"
    if not (issue := _issue_of(state)):
        return []
    if not (current_commenter() or Scope(state).variables.get("post_status", True)):
        return []
    waiting_key = prompt_key(run)
    run = run.as_stored()  # A comment holds no more than the records do.
    position, known = status.current_position(run, with_prompt=False), load_state(file)
    posts = {f"run:{run.id}": "\n".join(_status_comment(run, position))}
    is_own_pause = (state.pause or {}).get("kind") in _OWN_PAUSES and not current_commenter()
    if position.status in ("waiting", "paused", "failed") and not is_own_pause:
        posts[waiting_key] = "\n\n".join(_prompt_comment(run, position))
    changed = {key: body for key, body in posts.items() if known.get(key) != _digest(body)}
    if not changed or (position.status == "running" and time.time() < known.get("retry_at", 0)):
        return []
    try:
        _post(run, issue, changed)
    except WfmError as error:
        save_state(file, known | {"retry_at": time.time() + _RETRY_SECONDS})
        problem = run.redact(error.message)
        return [f"issue {issue} was not updated ({problem}); `wfm next` tries again"]
    save_state(file, {key: _digest(body) for key, body in posts.items()})
    return []


def headline(position: Position) -> str:
    from wfm.forges.text import plain

    where = f" at {plain(position.phase)}" if position.phase else ""
    return f"{plain(position.workflow or '')} run `{position.run}`: **{position.status}**{where}"


def _issue_of(state: RunState) -> int | None:
    items = (p.id for p in state.workflow.phases if p.action == "work_item")
    return next((state.values.get(id, {}).get("issue") for id in items), None) or None


def _post(run: WorkflowRun, issue: int, posts: dict[str, str]) -> None:
    from wfm.forges import find_forge, pull_requests

    if forge := find_forge(run.root):
        for key, body in posts.items():
            pull_requests.upsert_comment(forge, issue, key, body)


def _status_comment(run: WorkflowRun, position: Position) -> Iterator[str]:
    from wfm.forges.text import plain

    state = run.state
    yield f"{headline(position)} ({state.autonomy}).\n"
    shown = [p.id for p in state.workflow.phases if p.performer != "action" or p.release]
    current = {position.phase: position.status or ""}
    steps = [_MARKS.get(state.phases[id].step, current.get(id, "")) for id in shown]
    yield from (f"| {' | '.join(map(plain, shown))} |", "|---" * len(shown) + "|")
    yield f"| {' | '.join(steps)} |\n"
    if position.status == "aborted":
        yield f"{plain(run.redact(position.message))}\n"
    for name, value in metrics.reported_results(state).items():
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        if name == "pull_request":
            yield f"- pull request: {text}"
        elif name not in ("checkout", "issue_url"):
            yield f"- {plain(name.replace('_', ' '))}: {plain(run.redact(text), 500)}"


def _prompt_comment(run: WorkflowRun, position: Position) -> Iterator[str]:
    from wfm.forges.text import block

    yield f"{headline(position)}."
    # After its first line, a pause's reason is program output, which must not be public.
    yield block(
        run.redact(position.message.partition("\n")[0] if run.state.pause else position.message)
    )
    if current_commenter():
        yield from [f"The work is on the branch `{position.branch}`."] if position.branch else []
        choices = (f"`/wfm {choice}`" for choice in _AS_COMMENTS[position.waiting_for])
        yield f"With write access, comment {', '.join(choices)} or `/wfm cancel`."
    else:
        yield f"Next, in the clone that has the run:\n{block(chr(10).join(position.choices), 'sh')}"


def _digest(facts: object) -> str:
    return short_hash(json.dumps(facts), 12)
