"""Runs a tool call in a thread, and turns its outcome into an MCP result.

A result is the command line's JSON, truncated to spare the agent's context.
"""

import asyncio
import collections
import concurrent.futures
import dataclasses
import itertools
import json
import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent

from wfm.engine.status import Position
from wfm.errors import WfmError
from wfm.findings.report import Report
from wfm.findings.review import Review
from wfm.jobs import Caller
from wfm.learning.after_run import after_command
from wfm.learning.suggestions import suggest
from wfm.proof import summary
from wfm.proof.report import Proof
from wfm.runs.index import FINAL_STATUSES
from wfm.text import replace_surrogates

if TYPE_CHECKING:
    from wfm.mcp.server import Server


Document = dict[str, Any]

_MAX_ITEMS = 20
_MAX_CHARACTERS = 2000
_MAX_PATCH = 8000
# These have their own size limits, and are useless when truncated.
_NEVER_TRUNCATED = {
    "context",
    "prompt",
    "message",
    "summary",
    "phases",
    "open_phases",
    "commands",
    "workflows",
}
_STATUS_PRIORITY = ("failed", "held back", "manual", "stale")


_Work = Callable[[Callable[[str], None]], Document]
"""A tool's work, which takes a progress callback."""
_BUG = 70
_POLL_SECONDS = 0.2
# Some hosts restart their timeout at each notification.
_REPEAT_SECONDS = 10
_calls_in_progress: set[int] = set()


class _PositionDocument(Document):
    """A run's position as JSON. `_add_learning` adds suggestions and notices to it."""

    position: Position
    is_read_only: bool


class _SummarisedDocument(Document):
    """A document whose `summary` is the result's text, in place of its JSON."""


async def run_job(context: Context, work: Callable[[Caller], Document]) -> CallToolResult:
    """Like `run_in_thread`, for work that starts a job, which also outlives the server."""
    has_ended = threading.Event()

    def call(progress: Callable[[str], None]) -> Document:
        return work(Caller(progress, lambda: not has_ended.is_set(), has_ended.is_set, _can_fork))

    try:
        return await run_in_thread(context, call)
    finally:
        has_ended.set()


def _can_fork() -> bool:
    """Another call may hold an import's lock. On macOS, system libraries forbid it altogether."""
    return sys.platform == "linux" and len(_calls_in_progress) == 1


async def run_in_thread(context: Context, work: _Work) -> CallToolResult:
    """Run `work`, reporting its progress, while the server keeps answering other requests.

    A cancelled call still finishes, so a host's timeout wastes no check. The thread is a daemon:
    if the host exits, the work is killed, and every command can recover from that.
    """
    outcome = concurrent.futures.Future[CallToolResult]()
    messages = collections.deque[str]()
    cwd = cast("Server", context.mcp_server).cwd
    thread = threading.Thread(
        target=lambda: outcome.set_result(_tool_result(work, messages.append, cwd))
    )
    thread.daemon = True
    thread.start()
    waiting, steps = asyncio.wrap_future(outcome), itertools.count(1)
    latest, reported_at = "working", time.monotonic()
    while not waiting.done():
        await asyncio.wait([waiting], timeout=_POLL_SECONDS)
        if not messages and time.monotonic() - reported_at > _REPEAT_SECONDS:
            messages.append(latest)
        while messages:
            latest, reported_at = replace_surrogates(messages.popleft()), time.monotonic()
            await context.report_progress(next(steps), message=latest)
    return waiting.result()


def position_document(position: Position, *, brief: bool = False) -> Document:
    """Convert a position to JSON. `brief` omits the prompt, for a read-only call."""
    # After a refusal the agent already has the prompt.
    omit_prompt = brief or (position.exit_code == 1 and position.refusals)
    document = _PositionDocument(
        dataclasses.asdict(position) | ({"prompt": None} if omit_prompt else {})
    )
    document.position, document.is_read_only = position, brief
    return document


def report_document(report: Report) -> Document:
    """Convert a report to JSON. Findings that need attention go first, to survive truncation."""
    document = report.model_dump(mode="json")
    findings = document["findings"]
    for finding in findings:
        if finding["status"] == "resolved":
            finding["suggested_fix"] = None
    findings.sort(key=_priority)
    counts = collections.Counter(finding["status"] for finding in findings)
    levels = collections.Counter(filter(None, (finding["evidence"] for finding in findings)))
    return document | {"counts": dict(counts), "evidence_counts": dict(levels)}


def _priority(finding: Document) -> tuple[int, int]:
    status = "held back" if finding["held_back"] else finding["status"]
    return (*_STATUS_PRIORITY, status).index(status), (*Review, None).index(finding["review"])


def proof_document(proof: Proof) -> Document:
    """The summary is in the JSON too, as some hosts show a model only that."""
    lines = [f"warning: {warning}" for warning in proof.warnings]
    if (error := proof.error) and not proof.culprits:
        output = (error.detail or "")[-_MAX_CHARACTERS:]
        lines += filter(None, [f"error: {error.message}", output, error.hint])
    text = "\n".join([*lines, *summary.lines(proof)])
    document = proof.model_dump()
    # Those that need work go first, to survive truncation.
    pairs = zip(proof.changes, document["changes"], strict=True)
    ranked = sorted(pairs, key=lambda pair: (pair[0].meets("executed"), pair[0].meets("pinned")))
    return _SummarisedDocument(summary=text, **document | {"changes": [c for _, c in ranked]})


def success(document: Document) -> CallToolResult:
    left_out = collections.Counter[str]()
    truncated = {key: _truncate(value, key, left_out) for key, value in document.items()}
    truncated |= {"left_out": dict(left_out)} if left_out else {}
    shown = document["summary"] if isinstance(document, _SummarisedDocument) else ""
    return _result(truncated, is_error=False, shown=shown)


def failure(error: WfmError, exit_code: int | None = None) -> CallToolResult:
    detail = _truncate(error.detail, "detail", collections.Counter())
    problem = {"message": error.message, "hint": error.hint, "detail": detail}
    return _result({"error": problem, "exit_code": exit_code or error.exit_code}, is_error=True)


def _truncate(value: Any, place: str, left_out: collections.Counter[str]) -> Any:
    key = place.rpartition(".")[2]
    if isinstance(value, dict):
        return {name: _truncate(item, f"{place}.{name}", left_out) for name, item in value.items()}
    if isinstance(value, list | tuple):
        kept = value if key in _NEVER_TRUNCATED else value[:_MAX_ITEMS]
        if len(kept) < len(value):
            left_out[place] += len(value) - len(kept)
        return value if key == "commands" else [_truncate(item, place, left_out) for item in kept]
    limit = _MAX_PATCH if key == "patch" else _MAX_CHARACTERS
    if not isinstance(value, str) or key in _NEVER_TRUNCATED or len(value) <= limit:
        return value
    left_out[place] += len(value) - limit
    # Test runners print their summary at the end.
    return f"[...]{value[-limit:]}" if key in ("output", "detail") else f"{value[:limit]}[...]"


def _result(document: Document, *, is_error: bool, shown: str = "") -> CallToolResult:
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    # A path that is not UTF-8 would otherwise stop the SDK's writer, and the server with it.
    text = replace_surrogates(text)
    return CallToolResult(
        content=[TextContent(type="text", text=replace_surrogates(shown) or text)],
        structured_content=json.loads(text),
        is_error=is_error,
    )


def _tool_result(work: _Work, progress: Callable[[str], None], cwd: Path) -> CallToolResult:
    _calls_in_progress.add(threading.get_ident())
    try:
        return success(_add_learning(work(progress), cwd))
    except WfmError as error:
        return failure(error)
    except OSError as error:
        return failure(WfmError(str(error), "check the free space and the permissions"))
    except Exception as error:
        logging.getLogger(__name__).exception("a bug in wfm")
        message = f"a bug in wfm: {type(error).__name__}: {error}"
        hint = "please report it with the traceback in the host's log of this server"
        return failure(WfmError(message, hint), _BUG)
    finally:
        _calls_in_progress.remove(threading.get_ident())


def _add_learning(document: Document, cwd: Path) -> Document:
    if not isinstance(document, _PositionDocument):
        return document
    position = document.position
    if document.is_read_only:
        is_idle = position.status in FINAL_STATUSES or not position.run
        document["suggestions"] = list(map(asdict, suggest(cwd=cwd))) if is_idle else []
    else:
        after_command(position, cwd)
        document["notices"] = position.notices
    return document
