"""Keeps the issue that a run works on told of it.

A run has one card there, which is edited and so notifies nobody. Each time that it needs a person
it adds a call, which does. Both are found again by their marks, so nothing is said twice.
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


def current_commenter() -> str | None:
    return _COMMENTER.get()


@contextlib.contextmanager
def acting_for(login: str) -> Iterator[None]:
    token = _COMMENTER.set(login)
    try:
        yield
    finally:
        _COMMENTER.reset(token)


_RETRY_SECONDS = 60
_OWN_PAUSES = ("checkpoint", "budget")
"""Whoever leads the run knows of these."""
_MARKS = {"passed": "✓", "skipped": "skipped"}
_AS_COMMENTS = {
    "approval": ["approve", "reject WHY"],
    "answer": ["answer TEXT"],
    "decision": ["approve"],
    "resume": ["resume", "skip"],
    None: ["retry"],
}


def _issue_of(state: RunState) -> int | None:
    items = (p.id for p in state.workflow.phases if p.action == "work_item")
    return next((state.values.get(id, {}).get("issue") for id in items), None) or None


def prompt_key(run: WorkflowRun) -> str:
    """Names what the run waits for. It is the same in every clone, and after a futile resume."""
    state, now = run.state, status.current_position(run, with_prompt=False)
    visits = sum(progress.visits for progress in state.phases.values())
    signal = (state.intervention or {}).get("key")
    facts = [now.status, now.phase, now.waiting_for, state.tree, visits, signal, state.answers]
    return f"call:{run.id}:{_digest(facts)}"


def post_updates(run: WorkflowRun) -> list[str]:
    """Returns what the user should be told. A forge that is down holds no run up."""
    state, file = run.state, run.folder / LOCAL / "reported.json"
    if not (issue := _issue_of(state)):
        return []
    if not (current_commenter() or Scope(state).variables.get("post_status", True)):
        return []
    call = prompt_key(run)
    run = run.as_stored()  # A comment holds no more than the records do.
    now, known = status.current_position(run, with_prompt=False), load_state(file)
    posts = {f"run:{run.id}": "\n".join(_card(run, now))}
    is_own_pause = (state.pause or {}).get("kind") in _OWN_PAUSES and not current_commenter()
    if now.status in ("waiting", "paused", "failed") and not is_own_pause:
        posts[call] = "\n\n".join(_call(run, now))
    news = {key: body for key, body in posts.items() if known.get(key) != _digest(body)}
    if not news or (now.status == "running" and time.time() < known.get("retry_at", 0)):
        return []
    try:
        _post(run, issue, news)
    except WfmError as error:
        save_state(file, known | {"retry_at": time.time() + _RETRY_SECONDS})
        problem = run.redact(error.message)
        return [f"issue {issue} has not been told ({problem}); `wfm next` tries again"]
    save_state(file, {key: _digest(body) for key, body in posts.items()})
    return []


def _post(run: WorkflowRun, issue: int, posts: dict[str, str]) -> None:
    from wfm.forges import find_forge, pull_requests

    if forge := find_forge(run.root):
        for key, body in posts.items():
            pull_requests.keep_comment(forge, issue, key, body)


def _card(run: WorkflowRun, now: Position) -> Iterator[str]:
    from wfm.forges.text import plain

    state = run.state
    yield f"{headline(now)} ({state.autonomy}).\n"
    shown = [p.id for p in state.workflow.phases if p.doer != "action" or p.release]
    current = {now.phase: now.status or ""}
    steps = [_MARKS.get(state.phases[id].step, current.get(id, "")) for id in shown]
    yield from (f"| {' | '.join(map(plain, shown))} |", "|---" * len(shown) + "|")
    yield f"| {' | '.join(steps)} |\n"
    if now.status == "aborted":
        yield f"{plain(run.redact(now.message))}\n"
    for name, value in metrics.reported_results(state).items():
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        if name == "pull_request":
            yield f"- pull request: {text}"
        elif name not in ("checkout", "issue_url"):
            yield f"- {plain(name.replace('_', ' '))}: {plain(run.redact(text), 500)}"


def _call(run: WorkflowRun, now: Position) -> Iterator[str]:
    from wfm.forges.text import block

    yield f"{headline(now)}."
    # A pause goes on with a program's output, which is not for a public page.
    yield block(run.redact(now.message.partition("\n")[0] if run.state.pause else now.message))
    if current_commenter():
        yield from [f"The work is on the branch `{now.branch}`."] if now.branch else []
        choices = (f"`/wfm {choice}`" for choice in _AS_COMMENTS[now.waiting_for])
        yield f"With write access, comment {', '.join(choices)} or `/wfm cancel`."
    else:
        yield f"Next, in the clone that has the run:\n{block(chr(10).join(now.choices), 'sh')}"


def headline(now: Position) -> str:
    from wfm.forges.text import plain

    where = f" at {plain(now.phase)}" if now.phase else ""
    return f"{plain(now.workflow or '')} run `{now.run}`: **{now.status}**{where}"


def _digest(facts: object) -> str:
    return short_hash(json.dumps(facts), 12)
