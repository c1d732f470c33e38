"""What a tool returns: the command line's JSON, cut to a size that a context can afford."""

import collections
import dataclasses
import json
from typing import Any

from mcp.types import CallToolResult, TextContent

from wfm.engine.telling.position import Position
from wfm.errors import WfmError
from wfm.findings.report import Report
from wfm.wording import well_formed

Document = dict[str, Any]

_MAX_ITEMS = 20
_MAX_CHARACTERS = 2000
_MAX_PATCH = 8000
# These have limits of their own, and are of no use in part.
_WHOLE = {"context", "prompt", "message", "phases", "open_phases", "commands", "workflows"}
_PRESSING = ("failed", "manual", "stale")


class Step(Document):
    """A run's position, to which there is more to add once the run has ended."""

    position: Position
    only_looked: bool


def of_position(now: Position, *, brief: bool = False) -> Document:
    """`brief` is for a call that only looks."""
    # After a refusal the agent has the guide already.
    is_known = brief or (now.exit_code == 1 and now.refusals)
    step = Step(dataclasses.asdict(now) | ({"prompt": None} if is_known else {}))
    step.position, step.only_looked = now, brief
    return step


def of_report(report: Report) -> Document:
    """The findings that need attention come first, so that a cut spares them."""
    document = report.model_dump(mode="json")
    findings = document["findings"]
    for found in findings:
        if found["status"] == "resolved":
            found["suggested_fix"] = None
    findings.sort(key=lambda found: (*_PRESSING, found["status"]).index(found["status"]))
    counts = collections.Counter(found["status"] for found in findings)
    return document | {"counts": dict(counts)}


def success(document: Document) -> CallToolResult:
    left_out = collections.Counter[str]()
    cut = {key: _cut(value, key, left_out) for key, value in document.items()}
    return _result(cut | ({"left_out": dict(left_out)} if left_out else {}), is_error=False)


def failure(error: WfmError, exit_code: int | None = None) -> CallToolResult:
    detail = _cut(error.detail, "detail", collections.Counter())
    problem = {"message": error.message, "hint": error.hint, "detail": detail}
    return _result({"error": problem, "exit_code": exit_code or error.exit_code}, is_error=True)


def _cut(value: Any, place: str, left_out: collections.Counter[str]) -> Any:
    key = place.rpartition(".")[2]
    if isinstance(value, dict):
        return {name: _cut(item, f"{place}.{name}", left_out) for name, item in value.items()}
    if isinstance(value, list | tuple):
        kept = value if key in _WHOLE else value[:_MAX_ITEMS]
        if len(kept) < len(value):
            left_out[place] += len(value) - len(kept)
        return value if key == "commands" else [_cut(item, place, left_out) for item in kept]
    limit = _MAX_PATCH if key == "patch" else _MAX_CHARACTERS
    if not isinstance(value, str) or key in _WHOLE or len(value) <= limit:
        return value
    left_out[place] += len(value) - limit
    # Runners sum up at the end.
    return f"[...]{value[-limit:]}" if key in ("output", "detail") else f"{value[:limit]}[...]"


def _result(document: Document, *, is_error: bool) -> CallToolResult:
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    # A path that is not UTF-8 would otherwise stop the SDK's writer, and the server with it.
    text = well_formed(text)
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=is_error,
    )
