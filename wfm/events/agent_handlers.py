"""What wfm does at each of an agent's events, whichever the agent.

The event after a tool comes on every call, so the memory bank is imported only when it is needed.
"""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from wfm.agents.hooks import NOT_APPROVED, Answer, Event, Usage
from wfm.agents.policy.commands import DECISION, wfm_arguments
from wfm.agents.policy.shell import calls
from wfm.errors import WfmError
from wfm.events.agent_session import Session, opened
from wfm.memory.bank import Bank
from wfm.memory.remember import Memory, find_related
from wfm.memory.search import STOP_WORDS, query_words, searchable
from wfm.runs import protected_paths
from wfm.text import one_line, without_colour

if TYPE_CHECKING:
    from wfm.runs.index import RunSummary


# MERGED events.agents.briefings: When an agent is briefed: at the start, after a compaction, and
# when its context is filling.


# Codex cuts at 10,000 bytes, and Claude Code at as many characters, which are never more.
_MAX_BYTES = 9500
_FULL, _SHRUNK = 0.7, 0.6
_START, _AGAIN = "start", "again"
_COMPACTED, _FILLING = "the context was compacted", "the context is 70% full"


def watch(event: Event, session: Session, usage: Usage | None) -> None:
    """Note whether a briefing is due."""
    if event.is_subagent:
        return
    before, usage = session.tokens, usage or Usage(0, None)
    session.tokens, session.window = usage.used or before, usage.window or session.window
    is_news = usage.shrinks_unannounced and before != session.tokens_when_briefed
    has_shrunk = is_news and session.tokens < _SHRUNK * before
    if event.kind in ("start", "compacted") or has_shrunk:
        session.owed = _START if event.kind == "start" else _COMPACTED
        session.has_reloaded, session.recalled = False, []
        session.tokens_when_briefed = session.tokens
        return
    # Until the model has spoken again, the figure is the one from before a compaction.
    is_filling = session.window and before != session.tokens >= _FULL * session.window
    if is_filling and not session.has_reloaded:
        session.owed, session.has_reloaded = session.owed or _FILLING, True


def due(session: Session, root: Path, *, beside: str) -> Answer:
    """The briefing, if one is due, in the room that `beside` leaves."""
    why, session.owed = session.owed, ""
    return _briefing(why, root, beside) if why else Answer()


def again(root: Path) -> Answer:
    """The briefing, without counting another session."""
    return _briefing(_AGAIN, root, "")


def _briefing(why: str, root: Path, beside: str) -> Answer:
    from wfm.memory.bank import Bank
    from wfm.memory.briefing import compose
    from wfm.memory.scaffold import is_set_up
    from wfm.memory.sessions import DEFAULT_BUDGET, session_start
    from wfm.memory.staleness.stale import find_stale
    from wfm.memory.task_log import open_task

    budget = min(DEFAULT_BUDGET, _MAX_BYTES - len(beside.encode(errors="replace")))
    bank = Bank.open(root)
    if why == _START and is_set_up(bank):
        return Answer(session_start(budget=budget, cwd=root).context)
    # `session_start` would make a bank, or close this session as one that was never ended.
    text, _ = compose(bank, budget, open_task(bank), [], [], find_stale(bank))
    if why in (_START, _AGAIN):
        return Answer(text)
    notice = f"wfm reloaded the rules and the briefing, as {why}."
    return Answer(f"{notice} Tell the user so.\n\n{text}", notice)


# MERGED events.agents.failures: A command has failed: what resolved the like before, and whether it
# deserves a record.


# Their exit code is an answer, and an error in their output is one that they only show. wfm keeps
# its own records.
_LOOKING = """
    [ [[ awk cat cd cmp diff echo egrep false find grep head jq less ls nl pgrep printf pwd rg sed
    sleep sort stat tail tee test true type uniq wc wfm which
"""
_LOOKING_GIT = ("git blame", "git diff", "git grep", "git log", "git show", "git status")
_ERROR = re.compile(
    r"^[\sE]*[\w.]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)|\b(?i:error)(?:\[\w+\]| [A-Z]+\d+)?:"
    r"|^(?:--- )?FAIL|^(?:panic|fatal|npm ERR!|npm error|ERROR)\b|\bpanicked at\b|\*\*\* .*Error"
)
_TROUBLE = re.compile(r"(?i)error|fail|cannot|could not|refused|denied|not found|no module")
_EXIT = re.compile(r"(?im)^exit code:? \d+\n?")
_LINES, _MAX_RECORDS = 12, 10


def advice(event: Event, session: Session, root: Path) -> str:
    if event.failed is False or not (details := _details(event)):
        return ""
    from wfm.memory import errors
    from wfm.memory.bank import Bank
    from wfm.memory.scaffold import is_set_up
    from wfm.runs.index import open_runs_in

    if not is_set_up(bank := Bank.open(root)):
        return ""
    # Digits are lines, ports and times, which change between tries.
    key = re.sub(r"\d+", "", details)[-300:]
    session.errors = [*session.errors[-100:], key]
    tries, limit = session.errors.count(key), errors.ATTEMPTS_BEFORE_ESCALATION
    # In a run, a test is often meant to fail, and a refusal is recorded anyway.
    is_in_run = any(run.run in session.runs for run in open_runs_in(root))
    if is_in_run or tries > limit or len(session.errors) > _MAX_RECORDS:
        similar, lines = errors.similar_errors(bank, details), []
    else:
        recorded = errors.record_error(details, cwd=root)
        similar, tries = recorded.similar, recorded.attempts
        lines = [f'Recorded in {recorded.path}. Once it is cured: `wfm error --resolved "HOW"`.']
    lines += (f"Resolved before ({e.path}): {e.resolution}" for e in similar if e.resolution)
    if tries >= limit and not is_in_run:
        lines.append(f"This has failed {tries} times. Stop, and tell the user what you have tried.")
    return "\n".join(f"wfm: {one_line(line, 500)}" for line in lines)


def _details(event: Event) -> str:
    """The lines that name the error; or nothing, if there is none worth knowing."""
    made = (call for script in event.tool.scripts for call in calls(script, event.tool.cwd))
    if {call.program for call in made} <= {"", *_LOOKING.split(), *_LOOKING_GIT}:
        return ""
    output = _EXIT.sub("", without_colour(event.text[-100_000:]))
    lines = [line[:300].rstrip() for line in output.splitlines()]
    named = [line for line in lines if _ERROR.search(line)]
    # Without an exit code, only an unmistakable error counts.
    if not named and event.failed:
        named = [line for line in lines if _TROUBLE.search(line)]
    return "\n".join(list(dict.fromkeys(named))[:_LINES])


# MERGED events.agents.stopping: Which runs are a session's own, and whether it may stop.
#
# A run is its own once it has started it, asked for its prompt, handed a phase in or resumed it. A
# run that is open in this checkout, and that no session is known to have worked on, holds any.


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
    from wfm.runs import index

    if event.is_forced or event.is_subagent:
        return ""
    running = (run for run in index.open_runs_in(root) if run.status == "running")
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
    from wfm.runs import index

    if name:
        named = index.run_summary(root, name)
        return [named.parent or named.run] if named else []
    runs = index.open_runs_in(root)
    if command in _BEGINNING:
        return [run.run for run in runs if _is_new(run, session)][:1]
    runs = runs if len(runs) == 1 else [run for run in runs if run.status == "running"]
    return [run.run for run in runs if len(runs) == 1]


def _is_due(run: "RunSummary", session: Session, root: Path) -> bool:
    if _place(run) in session.refused:
        return session.runs.get(run.run, False) and not session.was_refused
    if run.run in session.runs:
        return True
    # One that came with a pull has published no guards here.
    is_here = any(
        Path(folder).name == run.run for folder, _ in protected_paths.active_rules(str(root))
    )
    return is_here and not _is_anothers(run, session)


def _place(run: "RunSummary") -> str:
    return f"{run.run} {run.phase}"


def _is_new(run: "RunSummary", session: Session) -> bool:
    is_recent = datetime.fromisoformat(run.began).timestamp() >= session.began - _STARTING_SECONDS
    return is_recent and not _is_anothers(run, session)


def _is_anothers(run: "RunSummary", session: Session) -> bool:
    return any(run.run in other.runs for other in session.others())


_MAX_HELD = 1500


def answer(event: Event, root_path: str, usage: Usage | None) -> Answer:
    root = Path(root_path)
    with opened(root, event.session) as session:
        if event.kind == "stop":
            return Answer(refusal=refusal(event, session, root))
        if event.kind == "start":
            session.refused, session.was_refused = [], False
        if session.is_twin(event):
            # It may as well be a new context under the old id, which must not go without the rules.
            is_wanted = event.kind in ("start", "compacted") and not event.is_doubled
            return again(root) if is_wanted and event.is_heard else Answer()
        if event.kind == "end":
            reply = _end(root)
        else:
            watch(event, session, usage)
            reply = _deliver(event, session, root, _own_answer(event, session, root))
        # An approval that came too early has not counted yet.
        if not reply.notice.startswith(NOT_APPROVED):
            session.note(event)
        return reply


def _own_answer(event: Event, session: Session, root: Path) -> Answer:
    if event.kind == "after":
        note_work(event, session, root)
        return Answer(advice(event, session, root))
    # Gemini and Cursor hand the reason for a refused stop back as a prompt.
    if event.kind == "prompt" and not (event.is_subagent or is_refusal(event.text)):
        session.was_refused = False
        return answer_prompt(event.text, session, root)
    return Answer()


def _deliver(event: Event, session: Session, root: Path, own: Answer) -> Answer:
    if event.is_subagent:
        return own
    context = "\n\n".join(filter(None, (own.context, session.held)))
    session.held = "" if event.is_heard else context.encode()[:_MAX_HELD].decode(errors="ignore")
    if not event.is_heard:
        return Answer()
    briefing = due(session, root, beside=context)
    return Answer(
        "\n\n".join(filter(None, (context, briefing.context))),
        " ".join(filter(None, (own.notice, briefing.notice))),
    )


def _end(root: Path) -> Answer:
    from wfm.memory.bank import Bank
    from wfm.memory.scaffold import is_set_up
    from wfm.memory.sessions import session_end

    # A project may use runs and want no bank.
    if is_set_up(Bank.open(root)):
        session_end(cwd=root)
    return Answer()


# MERGED events.agents.prompts: A person's prompt: an approval, or else the few memories that bear
# on it.


_APPROVAL = re.compile(rf"{DECISION}(?:[ \t]+(?:--run[ =])?(\S*[0-9a-f]{{8}}))?[.! \t\r]*")
_SHOWN, _CONSIDERED, _MAX_PROMPT, _STEM = 3, 8, 4000, 5
_IN_EVERY_BRIEFING = re.compile(r"(?i)/sessions/|/(?:rules|activeContext|progress)\.md$")
_CHATTER = """
    add again ahead all also change check code continue done file files fix get go good help know
    let look make need new next now ok okay one please project run see start still sure task tell
    test tests thank thanks think try update use want work yes
"""
_IDLE = STOP_WORDS | set(_CHATTER.split())


def answer_prompt(prompt: str, session: Session, root: Path) -> Answer:
    # Only the first line: Gemini puts its command's template after it.
    opening = prompt.strip().partition("\n")[0]
    if approval := _APPROVAL.fullmatch(opening):
        return _approve(approval[1], session, root)
    if re.match(DECISION, opening):
        notice = f"{NOT_APPROVED}: `/workflow approve` takes no words but a run's id."
        return Answer(f"{notice} Tell the user so.", notice)
    return Answer() if re.match(r"[/$]workflow\b", opening) else _recall(prompt, session, root)


def _approve(run: str | None, session: Session, root: Path) -> Answer:
    from wfm.engine.approvals import record_approval

    try:
        now = record_approval(run=run, cwd=root)
    except WfmError as error:
        notice = one_line(f"{NOT_APPROVED}. {error.describe()}.", 1200)
        return Answer(f"{notice} Tell the user so.", notice)
    session.runs[now.run or ""] = True
    notice = f"wfm recorded the user's approval in run {now.run}."
    # A run that wfm leads goes on with its own agent.
    command = "resume" if now.work_tree else "next"
    return Answer(f"{notice} Run `wfm {command} --run {now.run}` to go on.", notice)


def _recall(prompt: str, session: Session, root: Path) -> Answer:
    if not (words := [word for word in query_words(prompt[:_MAX_PROMPT]) if word not in _IDLE]):
        return Answer()
    hits = find_related(Bank.open(root), " ".join(words), _CONSIDERED)
    found = (m for m in hits if not (m.superseded_by or _IN_EVERY_BRIEFING.search(m.path)))
    are_rare = len(hits) < _CONSIDERED
    best = [memory for memory in found if _bears_on(memory, words, are_rare=are_rare)][:_SHOWN]
    if not (fresh := [memory for memory in best if memory.path not in session.recalled]):
        return Answer()
    session.recalled += [memory.path for memory in fresh]
    rows = (f"- {m.path}{' (stale: check it)' if m.stale else ''}: {m.excerpt}" for m in fresh)
    return Answer("\n".join(["From wfm's memory bank:", *(one_line(row, 400) for row in rows)]))


def _bears_on(memory: Memory, words: list[str], *, are_rare: bool) -> bool:
    """The search ranks whatever shares one word. Here, one passage must share enough of them."""
    asked = {word[:_STEM] for word in words}
    shared = asked & {word[:_STEM] for word in searchable(memory.excerpt).split()}
    if are_rare:
        return len(shared) >= (1 if len(asked) <= 2 else 2)
    return len(shared) >= (2 if len(asked) <= 8 else 3 if len(asked) <= 30 else 4)
