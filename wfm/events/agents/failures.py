"""A command has failed: what resolved the like before, and whether it deserves a record."""

import re
from pathlib import Path

from wfm.events.agents.event import Event
from wfm.events.agents.session import Session
from wfm.screening.calls import calls
from wfm.wording import one_line, without_colour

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
    from wfm.memory import failures
    from wfm.memory.bank import Bank
    from wfm.memory.scaffold import is_set_up
    from wfm.store.standings import open_runs

    if not is_set_up(bank := Bank.open(root)):
        return ""
    # Digits are lines, ports and times, which change between tries.
    key = re.sub(r"\d+", "", details)[-300:]
    session.errors = [*session.errors[-100:], key]
    tries, limit = session.errors.count(key), failures.ATTEMPTS_BEFORE_ESCALATION
    # In a run, a test is often meant to fail, and a refusal is recorded anyway.
    is_in_run = any(run.run in session.runs for run in open_runs(root))
    if is_in_run or tries > limit or len(session.errors) > _MAX_RECORDS:
        similar, lines = failures.like_errors(bank, details), []
    else:
        recorded = failures.record_error(details, cwd=root)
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
