"""Checks the findings, gaps and verdicts in an answer against the code and the ledger."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from wfm.engine.deciding.ledger import GAP_STATES, WEIGHTS, Entry, Ledger
from wfm.engine.deciding.state import State
from wfm.wording import nearest, some

MAX_ENTRIES = 5000
LEGENDS = {
    "findings": 'finding: {"file_path", "line_start", "category", "severity": CRITICAL|HIGH|MEDIUM|'
    'LOW, "confidence": HIGH|MEDIUM|LOW, "title", "description", "current_code": quoted exactly, '
    '"suggested_fix": its exact replacement, if you have one}. Its "id" revises one, which '
    'keeps the fields left out; "suggested_fix": null withdraws its fix. "blocked_by" lists ids '
    "that must land first.",
    "gaps": 'gap: {"title", "severity": CRITICAL|HIGH|MEDIUM|LOW, "category"} for a new one, or '
    '{"id", "state": PROPOSED|IN_PROGRESS|BLOCKED|WONT_FIX, "note"} to move one.',
    "verdicts": 'verdict: {"id", "verdict": accept|revise|reject, "reason"}, one for each '
    "unjudged entry.",
}
_VERDICTS = {"accept": "accept", "approv": "accept", "revis": "revise", "reject": "reject"}
_SHOWN = 10


class AnswerError(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


def checked(state: State, answer: Mapping[str, Any], root: Path) -> dict[str, list[Entry]]:
    """Those lists of `answer`, in the form that the ledger takes. Raises `AnswerError`."""
    if answer.get("findings"):
        from wfm.engine.checking import findings  # Slow to import, with every format of report.

    categories = state.workflow.findings.categories
    readers: dict[str, Callable[[Entry], Entry]] = {
        "findings": lambda given: findings.read(given, categories, state.ledger, root),
        "gaps": lambda given: _gap(_lowered(given), state.ledger),
        "verdicts": lambda given: _verdict(_lowered(given), state.ledger),
    }
    lists: dict[str, list[Entry]] = {name: [] for name in readers if name in answer}
    problems: list[str] = []
    for name, entries in lists.items():
        if len(answer[name]) > MAX_ENTRIES:
            raise AnswerError([f"{name}: more than {MAX_ENTRIES:,}; keep those that matter most"])
        for number, given in enumerate(answer[name]):
            try:
                entries.append(readers[name](given))
            except ValueError as error:
                problems.append(f"{name}[{number}]: {error}")
    problems += _unjudged(state.ledger, lists) if not problems else ()
    if problems:
        raise AnswerError(problems[:_SHOWN])
    if lists.get("findings"):
        lists["findings"] = findings.without_repeats(
            lists["findings"], answer["findings"], state.ledger, root
        )
    return lists


def _gap(given: Entry, ledger: Ledger) -> Entry:
    note = {"note": str(said)} if (said := given.get("note") or given.get("description")) else {}
    id = str(given.get("id", "")).upper()
    if not (gap := ledger.gaps.get(id)):
        if not given.get("title"):
            raise ValueError(f'no gap is "{id}"; {nearest(id, ledger.gaps)}' if id else "no title")
        new = {"title": str(given["title"]), "category": str(given.get("category", ""))}
        return new | note | {"severity": _severity(given.get("severity"))}
    state = re.sub(r"[ -]", "_", str(given.get("state", gap["state"])).upper()).replace("'", "")
    if state not in GAP_STATES:
        raise ValueError(f'unknown state "{state}"; {nearest(state, GAP_STATES)}')
    if state != gap["state"]:
        if state == "ACCEPTED" or (state == "RESOLVED" and gap["state"] != "ACCEPTED"):
            raise ValueError(f"{id} is closed only by a verdict; mark it PROPOSED")
        if state == "USER_DEFERRED" or (state == "WONT_FIX" and WEIGHTS[gap["severity"]] > 2):
            raise ValueError(
                f"only the user can set {id} aside, with `wfm modify --defer {id} WHY`"
            )
    return {"id": id, "state": state} | note


def _verdict(given: Entry, ledger: Ledger) -> Entry:
    id, word = str(given.get("id", "")).upper(), str(given.get("verdict", "")).lower()
    if id not in (known := {**ledger.findings, **ledger.gaps}):
        raise ValueError(f'no entry is "{id}"; {nearest(id, known)}')
    if not (verdict := next((v for start, v in _VERDICTS.items() if word.startswith(start)), None)):
        raise ValueError('its "verdict" must be accept, revise or reject')
    if (
        id in ledger.gaps
        and verdict == "accept"
        and known[id]["state"] not in ("PROPOSED", "ACCEPTED")
    ):
        raise ValueError(f"{id} is {known[id]['state']}, so there is no proposal to accept")
    if verdict != "accept" and not given.get("reason"):
        raise ValueError(f'a verdict of {verdict} needs a "reason"')
    severity = {"severity": _severity(given["severity"])} if given.get("severity") else {}
    return {"id": id, "verdict": verdict, "reason": str(given.get("reason") or "")} | severity


def _unjudged(ledger: Ledger, lists: Mapping[str, list[Entry]]) -> Iterator[str]:
    judged = {verdict["id"] for verdict in lists.get("verdicts", ())}
    left = [entry["id"] for entry in ledger.unjudged if entry["id"] not in judged]
    if left and "verdicts" in lists:
        yield f"a verdict is missing for {some(left, 20)}"


def _severity(given: Any) -> str:
    if (word := str(given).strip().upper()) not in WEIGHTS:
        raise ValueError(f"its severity must be one of {', '.join(WEIGHTS)}")
    return word


def _lowered(given: Entry) -> Entry:
    return {key.lower(): value for key, value in given.items()}
