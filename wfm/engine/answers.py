"""Parses an agent's answer, and validates it against the phase's output and the ledger."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wfm import markdown, readers, yamlfile
from wfm.engine.findings import GAP_STATES, WEIGHTS, Entry, Ledger
from wfm.engine.gates.files import exists
from wfm.engine.state.model import RunState
from wfm.errors import InputError
from wfm.text import did_you_mean, join_first
from wfm.workflows import output_schema
from wfm.workflows.model import Phase
from wfm.workflows.variables import answer_shape, gate_fields
from wfm.yamlfile import MAX_DEPTH, lowercase_keys

MAX_ENTRIES = 5000
LEGENDS = {
    "findings": 'finding: {"file_path", "line_start", "category", "severity": CRITICAL|HIGH|MEDIUM|'
    'LOW, "confidence": HIGH|MEDIUM|LOW, "title", "description", "current_code": quoted exactly, '
    '"suggested_fix": its exact replacement, if you have one}. To revise one, give its "id" '
    'and what changes; "suggested_fix": null withdraws its fix. "blocked_by" lists ids that must '
    "land first.",
    "gaps": 'gap: {"title", "severity": CRITICAL|HIGH|MEDIUM|LOW, "category"} for a new one, or '
    '{"id", "state": PROPOSED|IN_PROGRESS|BLOCKED|WONT_FIX, "note"} to move one.',
    "verdicts": 'verdict: {"id", "verdict": accept|revise|reject, "reason"}, one for each entry '
    "under `unjudged`, if any.",
    output_schema.SOME_VERDICTS: 'verdict: {"id", "verdict": "reject", "reason"}, if any.',
}
_VERDICTS = {"accept": "accept", "approv": "accept", "revis": "revise", "reject": "reject"}
MAX_BYTES = 8 * 2**20
RAW = "<answer>"
"""The key under which the whole answer is kept for a `schema` gate."""
_LANGUAGES = ("", "json", "yaml", "yml")
_OPENING = re.compile(r'(?m)(?:^|[.:] )(\{)\s*"')
_FIELD = re.compile(r"(?m)^(\w+):")
_TOO_DEEP = f"the answer is nested more than {MAX_DEPTH} deep"
_MAX_PROBLEMS = 10


class AnswerError(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


def _validate_entries(
    state: RunState, answer: Mapping[str, Any], root: Path, *, judges_all: bool
) -> dict[str, list[Entry]]:
    """The answer's findings, gaps and verdicts, in the ledger's form. Raises `AnswerError`."""
    if answer.get("findings"):
        from wfm.engine import reported_findings  # Slow to import, with every format of report.

    categories = state.workflow.findings.categories
    readers: dict[str, Callable[[Entry], Entry]] = {
        "findings": lambda given: reported_findings.read_finding(
            given, categories, state.ledger, root
        ),
        "gaps": lambda given: _read_gap(_lowered(given), state.ledger),
        "verdicts": lambda given: _read_verdict(_lowered(given), state.ledger),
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
    problems += _unjudged(state.ledger, lists) if judges_all and not problems else ()
    if problems:
        raise AnswerError(problems[:_MAX_PROBLEMS])
    if lists.get("findings"):
        lists["findings"] = reported_findings.without_repeats(
            lists["findings"], answer["findings"], state.ledger, root
        )
    return lists


def read_answer(state: RunState, phase: Phase, text: str, root: Path) -> dict[str, Any]:
    """Parse and validate the text that was submitted for `phase`. Raises `AnswerError`."""
    shape, text = answer_shape(state.workflow, phase), text.replace("\r\n", "\n").strip()
    has_schema = any(gate.json_schema for gate in phase.gates)
    optional = gate_fields(phase)
    if not (phase.output or has_schema):
        return _free_answer(state, shape, text, root, optional)
    if not text:
        wanted = output_schema.describe(shape) if phase.output else "JSON"
        raise AnswerError([f"this phase needs an answer: give {wanted} with --output"])
    document = _parse(text, shape)
    if not phase.output:
        return {"summary": text, RAW: document}
    answer = validate_answer(state, shape, _as_object(document, shape), root, optional)
    return answer | ({RAW: document} if has_schema else {})


def validate_answer(
    state: RunState,
    shape: output_schema.Shape,
    given: Any,
    root: Path,
    optional: output_schema.Shape | None = None,
) -> dict[str, Any]:
    """The `optional` fields are in the result only if they are given."""
    named = lowercase_keys(given)
    if optional and (unset := [name for name in optional if named.get(name) is False]):
        given = named = named | dict.fromkeys(unset)  # Such as `"untestable": false`.
    shape = {name: kind for name, kind in (optional or {}).items() if name in named} | dict(shape)
    try:
        answer = output_schema.validate_answer(shape, given)
    except ValidationError as error:
        problems = error.errors(include_input=False)[:_MAX_PROBLEMS]
        raise AnswerError([_describe_problem(problem, shape) for problem in problems]) from None
    paths = output_schema.paths_in(dict(shape), answer)
    if missing := [p for p in paths if not (exists(root, p) or exists(root, f"{p}/"))]:
        raise AnswerError(list(map(_not_found, missing)))
    judges_all = shape.get("verdicts") != output_schema.SOME_VERDICTS
    return answer | _validate_entries(state, answer, root, judges_all=judges_all)


def _read_gap(given: Entry, ledger: Ledger) -> Entry:
    note = {"note": str(text)} if (text := given.get("note") or given.get("description")) else {}
    id = str(given.get("id", "")).upper()
    if not (gap := ledger.gaps.get(id)):
        if not given.get("title"):
            raise ValueError(
                f'unknown gap "{id}"; {did_you_mean(id, ledger.gaps)}' if id else "no title"
            )
        new = {"title": str(given["title"]), "category": str(given.get("category", ""))}
        return new | note | {"severity": _severity(given.get("severity"))}
    state = re.sub(r"[ -]", "_", str(given.get("state", gap["state"])).upper()).replace("'", "")
    if state not in GAP_STATES:
        raise ValueError(f'unknown state "{state}"; {did_you_mean(state, GAP_STATES)}')
    if state != gap["state"]:
        if state == "ACCEPTED" or (state == "RESOLVED" and gap["state"] != "ACCEPTED"):
            raise ValueError(f"{id} is closed only by a verdict; mark it PROPOSED")
        if state == "USER_DEFERRED" or (state == "WONT_FIX" and WEIGHTS[gap["severity"]] > 2):
            raise ValueError(
                f"only the user can set {id} aside, with `wfm modify --defer {id} WHY`"
            )
    return {"id": id, "state": state} | note


def _read_verdict(given: Entry, ledger: Ledger) -> Entry:
    id, word = str(given.get("id", "")).upper(), str(given.get("verdict", "")).lower()
    if id not in (known := {**ledger.findings, **ledger.gaps}):
        raise ValueError(f'unknown entry "{id}"; {did_you_mean(id, known)}')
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
        yield f"a verdict is missing for {join_first(left, 20)}"


def _severity(given: Any) -> str:
    if (word := str(given).strip().upper()) not in WEIGHTS:
        raise ValueError(f"its severity must be one of {', '.join(WEIGHTS)}")
    return word


def _lowered(given: Entry) -> Entry:
    return {key.lower(): value for key, value in given.items()}


def _not_found(path: str) -> str:
    advice = "; give the path without a line" if re.search(r":\d+", path) else ""
    return f"{path} does not exist in the repository{advice}"


def _free_answer(
    state: RunState,
    shape: output_schema.Shape,
    text: str,
    root: Path,
    optional: output_schema.Shape,
) -> dict[str, Any]:
    """Read an answer with no declared output: any text, findings, or the fields for gates."""
    if any(re.search(rf'(?im)"{name}"\s*:|^{name}:', text) for name in optional):
        document = _parse(text, {**shape, **optional})
        if lowercase_keys(document).keys() & optional.keys():
            return validate_answer(state, shape, document, root, optional)
    if "findings" in shape and (text.startswith(("{", "[")) or "```json" in text):
        document = _parse(text, shape)
        found = document.get("findings") if isinstance(document, dict) else document
        if isinstance(found, list):
            return validate_answer(state, shape, {"findings": found}, root)
    return {"summary": text}


def _parse(text: str, shape: output_schema.Shape) -> Any:
    blocks = [] if text.startswith(("{", "[")) else _fenced(text) or _trailing_object(text)
    source = blocks[-1].strip() if blocks else text
    try:
        document = json.loads(source, strict=False, object_pairs_hook=readers.reject_duplicate_keys)
        json.dumps(document, allow_nan=False)
    except RecursionError:
        raise AnswerError([_TOO_DEEP]) from None
    except ValueError as error:
        document = _parse_yaml(source, shape)
        if document is None and source.startswith(("{", "[")):
            raise AnswerError([f"the answer is broken JSON: {error}"]) from None
        keys = lowercase_keys(document).keys()
        is_meant = keys & shape.keys() or source.startswith(("{", "[", "- ")) or blocks
        document = document if is_meant or (keys and "summary" in shape) else text
    if _depth(document) > MAX_DEPTH:
        raise AnswerError([_TOO_DEEP])
    return document


def _fenced(text: str) -> list[str]:
    return [b.code for b in markdown.code_blocks(text) if b.is_closed and b.language in _LANGUAGES]


def _trailing_object(text: str) -> list[str]:
    """The JSON object that ends a text, if there is one."""
    opening = _OPENING.search(text) if text.endswith("}") else None
    return [text[opening.start(1) :]] if opening else []


def _parse_yaml(source: str, shape: output_schema.Shape) -> Any:
    """Parse YAML, or return `None`. Raises if several lines begin with the answer's fields."""
    try:
        document = yamlfile.load(source, "the answer").value
        json.dumps(document, allow_nan=False)
    except InputError as error:
        if len({key.lower() for key in _FIELD.findall(source)} & shape.keys()) > 1:
            raise AnswerError([error.describe()]) from None
        return None
    except (ValueError, TypeError):
        return None
    return document


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [
        inner
        for value in level
        if isinstance(value, dict | list)
        for inner in (value.values() if isinstance(value, dict) else value)
    ]:
        depth += 1
    return depth


def _as_object(document: Any, shape: output_schema.Shape) -> Any:
    """Wrap a bare list or text in the only field that it could be."""
    if isinstance(document, dict):
        return document
    lists = [
        name for name, kind in shape.items() if isinstance(output_schema.empty_value(kind), list)
    ]
    required = [name for name, kind in shape.items() if output_schema.is_required(kind)]
    if isinstance(document, list) and len(lists) == 1:
        return {lists[0]: document}
    if not isinstance(document, list) and len(required) == 1 and not lists:
        return {required[0]: document}
    raise AnswerError([f"the answer must be a JSON object: {output_schema.describe(dict(shape))}"])


def _describe_problem(problem: Mapping[str, Any], shape: output_schema.Shape) -> str:
    *outer, last = problem["loc"]
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])[1:]
    kind: Any = shape
    for part in outer:
        kind = kind[0] if isinstance(kind, list) else kind[part] if isinstance(kind, dict) else kind
    if problem["type"] == "extra_forbidden":
        return f'"{path}" is not asked for; {did_you_mean(last, kind)}'
    if problem["type"] == "missing":
        return f'"{path}" is missing: {output_schema.describe(kind[last])}'
    return f'"{path}": {problem["msg"]}'
