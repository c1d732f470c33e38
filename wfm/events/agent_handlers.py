"""What wfm does at each of an agent's events, whichever the agent.

The event after a tool comes on every call, so each function imports the slow modules that it needs.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from wfm.agents.hooks import Answer, ContextUsage, HookEvent
from wfm.agents.policy.denied_commands import APPROVAL_PROMPT, WORKFLOW_PROMPT, wfm_arguments
from wfm.agents.policy.shell_parser import parse_calls
from wfm.errors import WfmError
from wfm.events import failed_checks, file_lessons, proof_reminder
from wfm.events.agent_session import BriefingReason, SessionState, open_session
from wfm.runs import protected_paths
from wfm.text import one_line, without_colour

if TYPE_CHECKING:
    from wfm.memory.recall import Memory
    from wfm.runs.index import RunSummary

# Codex truncates at 10,000 bytes and Claude Code at 10,000 characters, so bytes are the limit.
_MAX_CONTEXT_BYTES = 9500
_FULL_RATIO, _COMPACTED_RATIO = 0.7, 0.6
_RELOAD_NOTICES = {"compacted": "the context was compacted", "full": "the context is 70% full"}

# These programs do not fail in a way worth recording: their exit code is a result, or the error is
# in the text that they show. wfm keeps its own records.
_INSPECTING = """
    [ [[ awk cat cd cmp diff echo egrep false find grep head jq less ls nl pgrep printf pwd rg sed
    sleep sort stat tail tee test true type uniq wc wfm which
"""
_INSPECTING_GIT = ("git blame", "git diff", "git grep", "git log", "git show", "git status")
_ERROR = re.compile(
    r"^[\sE]*[\w.]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)|\b(?i:error)(?:\[\w+\]| [A-Z]+\d+)?:"
    r"|^(?:--- )?FAIL|^(?:panic|fatal|npm ERR!|npm error|ERROR)\b|\bpanicked at\b|\*\*\* .*Error"
)
_POSSIBLE_ERROR = re.compile(r"(?i)error|fail|cannot|could not|refused|denied|not found|no module")
_EXIT_CODE_LINE = re.compile(r"(?im)^exit code:? \d+\n?")
_MAX_ERROR_LINES, _MAX_RECORDS = 12, 10

_START_COMMANDS = ("start", "run")
_WORK_COMMANDS = (*_START_COMMANDS, "next", "submit", "resume")
# The event after `wfm start` may be the first that is seen of a session.
_STARTING_SECONDS = 60
_BLOCK_PREFIX = "wfm: this is too early to stop."

_MAX_PENDING_BYTES = 1500
_NOT_APPROVED = "wfm approved nothing"

_APPROVAL = re.compile(rf"{APPROVAL_PROMPT}(?:[ \t]+(?:--run[ =])?(\S*[0-9a-f]{{8}}))?[.! \t\r]*")
_MAX_RECALLED, _MAX_HITS, _MAX_PROMPT, _STEM_LENGTH = 3, 8, 4000, 5
_IN_EVERY_BRIEFING = re.compile(r"(?i)/sessions/|/(?:rules|activeContext|progress)\.md$")
_FILLER_WORDS = """
    add again ahead all also change check code continue done file files fix get go good help know
    let look make need new next now ok okay one please project run see start still sure task tell
    test tests thank thanks think try update use want work yes
"""


class _NotApprovedError(Exception):
    """A prompt that begins as an approval has approved nothing."""


def answer(event: HookEvent, root_path: str, usage: ContextUsage | None) -> Answer:
    root = Path(root_path)
    with open_session(root, event.session) as session:
        if event.kind == "stop":
            return Answer(block_reason=_stop_block_reason(event, session, root))
        if not _is_news(event, session):
            return Answer()
        if event.kind == "start":
            session.blocked_phases, session.was_blocked = [], False
        if event.kind in ("start", "prompt") and not event.is_subagent:
            proof_reminder.begin_turn(session, root)
        if session.is_duplicate(event):
            # It could also be a new context under the old id, which needs the rules.
            is_wanted = event.kind in ("start", "compacted") and not event.is_sent_twice
            is_wanted = is_wanted and event.accepts_context
            return _briefing("repeated", event.agent, root, "") if is_wanted else Answer()
        if event.kind == "end":
            reply = _end_session(root)
        else:
            _track_context(event, session, usage)
            try:
                own = _handle(event, session, root)
            except _NotApprovedError as error:
                # The event is not recorded, so that the user can repeat the approval at once.
                notice = one_line(str(error), 1200)
                return _deliver(event, session, root, Answer(f"{notice} Tell the user so.", notice))
            reply = _deliver(event, session, root, own)
        session.record_event(event)
        return reply


def _is_news(event: HookEvent, session: SessionState) -> bool:
    """False for the start of a later turn, and for a prompt that an earlier event has found."""
    if event.is_from_transcript:
        is_new, session.last_prompt = event.id != session.last_prompt, event.id
        # An approval that is not recorded as handled could pass a second gate.
        return is_new and session.save()
    if event.kind in ("start", "end") and not event.is_subagent:
        was_started, session.has_started = session.has_started, event.kind == "start"
        return not (event.is_per_turn and was_started)
    return True


def _handle(event: HookEvent, session: SessionState, root: Path) -> Answer:
    if event.kind == "after":
        _record_run_work(event, session, root)
        advice = _failure_advice(event, session, root)
        return Answer(_paragraphs(advice, file_lessons.new_lessons(event, session, root)))
    # Gemini and Cursor send the reason for a blocked stop back as a prompt.
    is_echo = event.kind == "prompt" and event.text.lstrip().startswith(_BLOCK_PREFIX)
    if event.kind == "prompt" and not (event.is_subagent or is_echo):
        session.was_blocked = session.is_indexing = False
        return _answer_prompt(event, session, root)
    return Answer()


def _deliver(event: HookEvent, session: SessionState, root: Path, own: Answer) -> Answer:
    """Add pending context and a due briefing, or keep the context for a later event."""
    if event.is_subagent:
        return own
    context = _paragraphs(own.context, session.pending_context)
    if not event.accepts_context:
        session.pending_context = context.encode()[:_MAX_PENDING_BYTES].decode(errors="ignore")
        return Answer()
    session.pending_context = ""
    reason = session.briefing_due
    session.briefing_due = "repeated" if reason and event.may_drop_context else None
    briefing = _briefing(reason, event.agent, root, context) if reason else Answer()
    return Answer(
        _paragraphs(context, briefing.context),
        " ".join(filter(None, (own.notice, briefing.notice))),
    )


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _end_session(root: Path) -> Answer:
    from wfm.memory.bank import Bank
    from wfm.memory.scaffold import is_set_up
    from wfm.memory.sessions import session_end

    # A project may use runs and want no bank.
    if is_set_up(Bank.open(root)):
        session_end(cwd=root)
    return Answer()


def _track_context(event: HookEvent, session: SessionState, usage: ContextUsage | None) -> None:
    """Mark a briefing as due: at the start, after a compaction, and when the context fills up."""
    if event.is_subagent:
        if event.kind in ("start", "compacted"):
            session.lessons[event.subagent] = []
        return
    before, usage = session.tokens, usage or ContextUsage(0, None)
    session.tokens, session.window = usage.used or before, usage.window or session.window
    is_comparable = usage.compacts_silently and before != session.tokens_when_briefed
    has_shrunk = is_comparable and session.tokens < _COMPACTED_RATIO * before
    if event.kind in ("start", "compacted") or has_shrunk:
        session.briefing_due = "start" if event.kind == "start" else "compacted"
        session.has_reloaded, session.recalled = False, []
        session.lessons[""] = []
        session.tokens_when_briefed = session.tokens
        return
    # Until the model answers again, the token count is the one from before a compaction.
    is_filling = session.window and before != session.tokens >= _FULL_RATIO * session.window
    if is_filling and not session.has_reloaded:
        session.briefing_due, session.has_reloaded = session.briefing_due or "full", True


def _briefing(reason: BriefingReason, agent: str, root: Path, other_context: str) -> Answer:
    """The briefing, in the room that `other_context` leaves."""
    from wfm.memory.bank import Bank
    from wfm.memory.briefing.compose import compose
    from wfm.memory.scaffold import is_set_up
    from wfm.memory.sessions import DEFAULT_BUDGET, session_start
    from wfm.memory.staleness.stale import find_stale
    from wfm.memory.task_log import open_task

    budget = min(DEFAULT_BUDGET, _MAX_CONTEXT_BYTES - len(other_context.encode(errors="replace")))
    bank = Bank.open(root)
    if reason == "start" and is_set_up(bank):
        return Answer(session_start(budget=budget, agent=agent, cwd=root).context)
    # `session_start` would make a bank, or close this session as one that was never ended.
    text = compose(bank, budget, open_task(bank), [], [], find_stale(bank), agent).text
    if reason not in _RELOAD_NOTICES:
        return Answer(text)
    notice = f"wfm reloaded the rules and the briefing, as {_RELOAD_NOTICES[reason]}."
    return Answer(f"{notice} Tell the user so.\n\n{text}", notice)


def _failure_advice(event: HookEvent, session: SessionState, root: Path) -> str:
    """Record a failed command's error, and say what resolved similar errors before."""
    if event.failed is False or not (details := _error_lines(event)):
        if not event.failed:
            failed_checks.note_pass(event, session, root)
        return ""
    from wfm.memory import errors
    from wfm.memory.bank import Bank
    from wfm.memory.scaffold import is_set_up
    from wfm.runs.index import open_runs_in

    if not is_set_up(bank := Bank.open(root)):
        return ""
    failed_checks.note_failure(event, session, bank.checkout)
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
        lines = [f'Recorded in {recorded.path}. Once it is fixed: `wfm error --resolved "HOW"`.']
    lines += (f"Resolved before ({e.path}): {e.resolution}" for e in similar if e.resolution)
    if tries >= limit and not is_in_run:
        lines.append(f"This has failed {tries} times. Stop, and tell the user what you have tried.")
    return "\n".join(f"wfm: {one_line(line, 500)}" for line in lines)


def _error_lines(event: HookEvent) -> str:
    """The lines of output that name the error, or an empty string if none is worth recording."""
    calls = (call for script in event.tool.scripts for call in parse_calls(script, event.tool.cwd))
    if {call.program for call in calls} <= {"", *_INSPECTING.split(), *_INSPECTING_GIT}:
        return ""
    output = _EXIT_CODE_LINE.sub("", without_colour(event.text[-100_000:]))
    lines = [line[:300].rstrip() for line in output.splitlines()]
    named = [line for line in lines if _ERROR.search(line)]
    # Without an exit code, only an unmistakable error counts.
    if not named and event.failed:
        named = [line for line in lines if _POSSIBLE_ERROR.search(line)]
    return "\n".join(list(dict.fromkeys(named))[:_MAX_ERROR_LINES])


def _record_run_work(event: HookEvent, session: SessionState, root: Path) -> None:
    """A run is the session's once it has started it, asked for its prompt, submitted or resumed."""
    tool = event.tool
    calls = (call for script in tool.scripts for call in parse_calls(script, tool.cwd))
    for arguments in (wfm_arguments(call) for call in calls if call.program == "wfm"):
        command = "".join(arguments.operands[:1])
        failed_to_start = command in _START_COMMANDS and event.failed
        if command in _WORK_COMMANDS and not (failed_to_start or arguments.has("--help", "-h")):
            runs = _affected_runs(command, arguments.options.get("--run", ""), session, root)
            session.runs |= dict.fromkeys(runs, True)


def _stop_block_reason(event: HookEvent, session: SessionState, root: Path) -> str:
    """Why the agent may not stop yet, or an empty string."""
    from wfm.runs import index

    if event.is_subagent:
        return ""
    session.is_in_turn = False
    if event.is_forced:
        return ""
    runs = index.open_runs_in(root)
    if not (reason := _unfinished_run(runs, session, root) or _unproved_work(runs, session, root)):
        return ""
    session.was_blocked = True
    # A block that is not recorded would repeat for ever.
    return f"{_BLOCK_PREFIX} {reason}" if session.save() else ""


def _unproved_work(runs: "Sequence[RunSummary]", session: SessionState, root: Path) -> str:
    """An open run has its own gates, and may stop with failing tests to wait for a person."""
    is_in_run = any(
        run.run in session.runs or (run.status != "paused" and _is_unclaimed(run, session, root))
        for run in runs
    )
    if is_in_run or session.was_blocked:
        return ""
    if not (missing := proof_reminder.what_is_missing(session, root)):
        return ""
    return f"{missing} If you cannot, tell the user what is not proved, and do not call it done."


def _unfinished_run(runs: "Sequence[RunSummary]", session: SessionState, root: Path) -> str:
    running = (run for run in runs if run.status == "running")
    if not (run := next((run for run in running if _blocks_stop(run, session, root)), None)):
        return ""
    session.blocked_phases.append(_phase_key(run))
    if run.run in session.runs:
        session.runs[run.run] = False
    return (
        f"In run {run.run} of {run.workflow}, the phase {run.phase} has not been "
        f"submitted and passed. `wfm next --run {run.run}` shows what it needs; then submit it "
        'with `wfm submit`. If you are stuck, use `wfm ask "QUESTION"` or tell the user what is '
        "left, and do not call it done."
    )


def _affected_runs(command: str, name: str, session: SessionState, root: Path) -> list[str]:
    """The run that the command has worked on, chosen as the engine chooses it."""
    from wfm.runs import index

    if name:
        named = index.run_summary(root, name)
        return [named.parent or named.run] if named else []
    runs = index.open_runs_in(root)
    if command in _START_COMMANDS:
        return [run.run for run in runs if _is_started_by(run, session)][:1]
    runs = runs if len(runs) == 1 else [run for run in runs if run.status == "running"]
    return [run.run for run in runs if len(runs) == 1]


def _blocks_stop(run: "RunSummary", session: SessionState, root: Path) -> bool:
    """A stop is blocked by the session's own runs, and by a run that no session has worked on."""
    if _phase_key(run) in session.blocked_phases:
        return session.runs.get(run.run, False) and not session.was_blocked
    return run.run in session.runs or _is_unclaimed(run, session, root)


def _is_unclaimed(run: "RunSummary", session: SessionState, root: Path) -> bool:
    # A run that came with a pull has no active rules here.
    is_here = any(
        Path(folder).name == run.run for folder, _ in protected_paths.active_rules(str(root))
    )
    return is_here and not _belongs_to_other(run, session)


def _phase_key(run: "RunSummary") -> str:
    return f"{run.run} {run.phase}"


def _is_started_by(run: "RunSummary", session: SessionState) -> bool:
    is_recent = datetime.fromisoformat(run.began).timestamp() >= session.began - _STARTING_SECONDS
    return is_recent and not _belongs_to_other(run, session)


def _belongs_to_other(run: "RunSummary", session: SessionState) -> bool:
    return any(run.run in other.runs for other in session.others())


def _answer_prompt(event: HookEvent, session: SessionState, root: Path) -> Answer:
    """Record an approval, or else recall the few memories that are relevant to the prompt."""
    # Only the first line: Gemini puts its command's template after it.
    opening = event.text.strip().partition("\n")[0]
    if approval := _APPROVAL.fullmatch(opening):
        return _approve(approval[1], session, root)
    if re.match(APPROVAL_PROMPT, opening):
        raise _NotApprovedError(
            f"{_NOT_APPROVED}: `/workflow approve` takes no words but a run's id."
        )
    return Answer() if re.match(WORKFLOW_PROMPT, opening) else _recall(event, session, root)


def _approve(run: str | None, session: SessionState, root: Path) -> Answer:
    from wfm.engine.approvals import record_approval

    try:
        now = record_approval(run=run, cwd=root)
    except WfmError as error:
        raise _NotApprovedError(f"{_NOT_APPROVED}. {error.describe()}.") from None
    session.runs[now.run or ""] = True
    notice = f"wfm recorded the user's approval in run {now.run}."
    # A headless run goes on with its own agent.
    command = "resume" if now.work_tree else "next"
    return Answer(f"{notice} Run `wfm {command} --run {now.run}` to go on.", notice)


def _recall(event: HookEvent, session: SessionState, root: Path) -> Answer:
    from wfm.agents import AGENTS
    from wfm.memory.bank import Bank
    from wfm.memory.lesson_index import lesson_key
    from wfm.memory.loaded_docs import loaded_docs
    from wfm.memory.recall import file_names, find_related
    from wfm.words import STOP_WORDS, query_words

    prompt, ignored = event.text[:_MAX_PROMPT], STOP_WORDS | set(_FILLER_WORDS.split())
    if not (words := [word for word in query_words(prompt) if word not in ignored]):
        return Answer()
    bank, query = Bank.open(root), " ".join([*words, *file_names(prompt)])
    hits = find_related(bank, query, _MAX_HITS, without=loaded_docs(bank, AGENTS[event.agent]))
    found = (m for m in hits if not (m.superseded_by or _IN_EVERY_BRIEFING.search(m.path)))
    are_rare = len(hits) < _MAX_HITS
    relevant = [memory for memory in found if _is_relevant(memory, words, are_rare=are_rare)]
    best = relevant[:_MAX_RECALLED]
    if not (fresh := [memory for memory in best if memory.path not in session.recalled]):
        return Answer()
    session.recalled += [memory.path for memory in fresh]
    session.lessons.setdefault("", []).extend(lesson_key(memory.excerpt) for memory in fresh)
    rows = (f"- {m.path}{' (stale: check it)' if m.stale else ''}: {m.excerpt}" for m in fresh)
    return Answer("\n".join(["From wfm's memory bank:", *(one_line(row, 400) for row in rows)]))


def _is_relevant(memory: "Memory", words: list[str], *, are_rare: bool) -> bool:
    """The search ranks whatever shares one word. Here, one passage must share enough of them."""
    from wfm.words import searchable

    asked = {word[:_STEM_LENGTH] for word in words}
    shared = asked & {word[:_STEM_LENGTH] for word in searchable(memory.excerpt).split()}
    if are_rare:
        return len(shared) >= (1 if len(asked) <= 2 else 2)
    return len(shared) >= (2 if len(asked) <= 8 else 3 if len(asked) <= 30 else 4)
