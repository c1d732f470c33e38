"""A person's prompt: an approval, or else the few memories that bear on it."""

import re
from pathlib import Path

from wfm.errors import WfmError
from wfm.events.agents.event import NOT_APPROVED, Answer
from wfm.events.agents.session import Session
from wfm.memory.bank import Bank
from wfm.memory.notes import Memory, related
from wfm.memory.ranking.words import STOP_WORDS, query_words, searchable
from wfm.screening.shortcuts import DECISION
from wfm.wording import one_line

_APPROVAL = re.compile(rf"{DECISION}(?:[ \t]+(?:--run[ =])?(\S*[0-9a-f]{{8}}))?[.! \t\r]*")
_SHOWN, _CONSIDERED, _MAX_PROMPT, _STEM = 3, 8, 4000, 5
_IN_EVERY_BRIEFING = re.compile(r"(?i)/sessions/|/(?:rules|activeContext|progress)\.md$")
_CHATTER = """
    add again ahead all also change check code continue done file files fix get go good help know
    let look make need new next now ok okay one please project run see start still sure task tell
    test tests thank thanks think try update use want work yes
"""
_IDLE = STOP_WORDS | set(_CHATTER.split())


def answer(prompt: str, session: Session, root: Path) -> Answer:
    # Only the first line: Gemini puts its command's template after it.
    opening = prompt.strip().partition("\n")[0]
    if approval := _APPROVAL.fullmatch(opening):
        return _approve(approval[1], session, root)
    if re.match(DECISION, opening):
        notice = f"{NOT_APPROVED}: `/workflow approve` takes no words but a run's id."
        return Answer(f"{notice} Tell the user so.", notice)
    return Answer() if re.match(r"[/$]workflow\b", opening) else _recall(prompt, session, root)


def _approve(run: str | None, session: Session, root: Path) -> Answer:
    from wfm.engine.acts.by_person import note_approval

    try:
        now = note_approval(run=run, cwd=root)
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
    hits = related(Bank.open(root), " ".join(words), _CONSIDERED)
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
