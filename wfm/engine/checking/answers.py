"""Reads what an agent hands in, and refuses what does not fit the phase's output."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wfm.engine.checking import entries
from wfm.engine.checking.entries import AnswerError
from wfm.engine.checking.gates.file import exists
from wfm.engine.deciding.state import State
from wfm.errors import InputError
from wfm.store import inputs
from wfm.store.yamlparse import MAX_DEPTH, by_lower_key, parse
from wfm.wording import nearest
from wfm.workflows import shapes
from wfm.workflows.model import Phase
from wfm.workflows.variables import answer_shape

MAX_BYTES = 8 * 2**20
RAW = "<answer>"
"""Where an answer is kept whole for a `schema` gate."""
_FENCED = re.compile(r"^```(?:json|ya?ml)?[ \t]*\n(.*?)^```", re.MULTILINE | re.DOTALL | re.I)
_OPENING = re.compile(r'(?m)(?:^|: )(\{)\s*"')
_FIELD = re.compile(r"(?m)^(\w+):")
_TOO_DEEP = f"the answer is nested more than {MAX_DEPTH} deep"
_SHOWN = 10


def read(state: State, phase: Phase, text: str, root: Path) -> dict[str, Any]:
    """Raises `AnswerError`."""
    shape, text = answer_shape(state.workflow, phase), text.replace("\r\n", "\n").strip()
    has_schema = any(gate.json_schema for gate in phase.gates)
    if not (phase.output or has_schema):
        return _free(state, shape, text, root)
    if not text:
        wanted = shapes.describe(shape) if phase.output else "JSON"
        raise AnswerError([f"this phase needs an answer: give {wanted} with --output"])
    document = _parse(text, shape)
    if not phase.output:
        return {"summary": text, RAW: document}
    answer = checked(state, shape, _as_object(document, shape), root)
    return answer | ({RAW: document} if has_schema else {})


def checked(state: State, shape: shapes.Shape, given: Any, root: Path) -> dict[str, Any]:
    try:
        answer = shapes.validated(shape, given)
    except ValidationError as error:
        problems = error.errors(include_input=False)[:_SHOWN]
        raise AnswerError([_worded(problem, shape) for problem in problems]) from None
    named = shapes.paths_in(dict(shape), answer)
    if missing := [p for p in named if not (exists(root, p) or exists(root, f"{p}/"))]:
        raise AnswerError(list(map(_not_found, missing)))
    return answer | entries.checked(state, answer, root)


def _not_found(path: str) -> str:
    advice = "; give the path without a line" if re.search(r":\d+", path) else ""
    return f"{path} does not exist in the repository{advice}"


def _free(state: State, shape: shapes.Shape, text: str, root: Path) -> dict[str, Any]:
    """With no declared output any text will do, but an analysis also takes its findings here."""
    if "findings" in shape and (text.startswith(("{", "[")) or "```json" in text):
        document = _parse(text, shape)
        found = document.get("findings") if isinstance(document, dict) else document
        if isinstance(found, list):
            return checked(state, shape, {"findings": found}, root)
    return {"summary": text}


def _parse(text: str, shape: shapes.Shape) -> Any:
    blocks = [] if text.startswith(("{", "[")) else _FENCED.findall(text) or _trailing(text)
    source = blocks[-1].strip() if blocks else text
    try:
        document = json.loads(source, strict=False, object_pairs_hook=inputs.unrepeated)
        json.dumps(document, allow_nan=False)
    except RecursionError:
        raise AnswerError([_TOO_DEEP]) from None
    except ValueError as error:
        document = _yaml(source, shape)
        if document is None and source.startswith(("{", "[")):
            raise AnswerError([f"the answer is broken JSON: {error}"]) from None
        keys = by_lower_key(document).keys()
        is_meant = keys & shape.keys() or source.startswith(("{", "[", "- ")) or blocks
        document = document if is_meant or (keys and "summary" in shape) else text
    if _depth(document) > MAX_DEPTH:
        raise AnswerError([_TOO_DEEP])
    return document


def _trailing(text: str) -> list[str]:
    """An object after the last words."""
    opening = _OPENING.search(text) if text.endswith("}") else None
    return [text[opening.start(1) :]] if opening else []


def _yaml(source: str, shape: shapes.Shape) -> Any:
    """None if it is no YAML. Where several lines begin with fields, it was meant to be."""
    try:
        document, _ = parse(source, "the answer")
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


def _as_object(document: Any, shape: shapes.Shape) -> Any:
    """A bare list, or bare text, is taken for the only field that it could be."""
    if isinstance(document, dict):
        return document
    lists = [name for name, kind in shape.items() if isinstance(shapes.blank(kind), list)]
    required = [name for name, kind in shape.items() if shapes.is_required(kind)]
    if isinstance(document, list) and len(lists) == 1:
        return {lists[0]: document}
    if not isinstance(document, list) and len(required) == 1 and not lists:
        return {required[0]: document}
    raise AnswerError([f"the answer must be a JSON object: {shapes.describe(dict(shape))}"])


def _worded(problem: Mapping[str, Any], shape: shapes.Shape) -> str:
    *outer, last = problem["loc"]
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])[1:]
    kind: Any = shape
    for part in outer:
        kind = kind[0] if isinstance(kind, list) else kind[part] if isinstance(kind, dict) else kind
    if problem["type"] == "extra_forbidden":
        return f'"{path}" is not asked for; {nearest(last, kind)}'
    if problem["type"] == "missing":
        return f'"{path}" is missing: {shapes.describe(kind[last])}'
    return f'"{path}": {problem["msg"]}'
