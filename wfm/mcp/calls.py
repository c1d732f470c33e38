"""Runs one of wfm's functions beside the protocol, which goes on answering meanwhile."""

import asyncio
import collections
import concurrent.futures
import dataclasses
import itertools
import json
import logging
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
from wfm.learning.after_run import after_command
from wfm.learning.suggestions import suggest
from wfm.runs.index import FINAL_STATUSES
from wfm.text import replace_surrogates

if TYPE_CHECKING:
    from wfm.mcp.server import Server


# MERGED mcp.results: What a tool returns: the command line's JSON, cut to a size that a context can
# afford.


Document = dict[str, Any]

_MAX_ITEMS = 20
_MAX_CHARACTERS = 2000
_MAX_PATCH = 8000
# These have limits of their own, and are of no use in part.
_NEVER_TRUNCATED = {
    "context",
    "prompt",
    "message",
    "phases",
    "open_phases",
    "commands",
    "workflows",
}
_STATUS_PRIORITY = ("failed", "manual", "stale")


class _PositionDocument(Document):
    """A run's position, to which there is more to add once the run has ended."""

    position: Position
    only_looked: bool


def position_document(now: Position, *, brief: bool = False) -> Document:
    """`brief` is for a call that only looks."""
    # After a refusal the agent has the guide already.
    is_known = brief or (now.exit_code == 1 and now.refusals)
    step = _PositionDocument(dataclasses.asdict(now) | ({"prompt": None} if is_known else {}))
    step.position, step.only_looked = now, brief
    return step


def report_document(report: Report) -> Document:
    """The findings that need attention come first, so that a cut spares them."""
    document = report.model_dump(mode="json")
    findings = document["findings"]
    for found in findings:
        if found["status"] == "resolved":
            found["suggested_fix"] = None
    findings.sort(key=lambda found: (*_STATUS_PRIORITY, found["status"]).index(found["status"]))
    counts = collections.Counter(found["status"] for found in findings)
    return document | {"counts": dict(counts)}


def success(document: Document) -> CallToolResult:
    left_out = collections.Counter[str]()
    cut = {key: _truncate(value, key, left_out) for key, value in document.items()}
    return _result(cut | ({"left_out": dict(left_out)} if left_out else {}), is_error=False)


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
    # Runners sum up at the end.
    return f"[...]{value[-limit:]}" if key in ("output", "detail") else f"{value[:limit]}[...]"


def _result(document: Document, *, is_error: bool) -> CallToolResult:
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    # A path that is not UTF-8 would otherwise stop the SDK's writer, and the server with it.
    text = replace_surrogates(text)
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=is_error,
    )


_Work = Callable[[Callable[[str], None]], Document]
"""It is given a function to tell its progress to."""

_BUG = 70
_POLL_SECONDS = 0.2
# Some hosts restart their timeout at each notification.
_REPEAT_SECONDS = 10


async def run_in_thread(context: Context, work: _Work) -> CallToolResult:
    """A call that is cancelled still finishes, so a host's timeout wastes no gate.

    The thread is a daemon: if the host leaves, that is a kill, which any command survives.
    """
    outcome = concurrent.futures.Future[CallToolResult]()
    news = collections.deque[str]()
    cwd = cast("Server", context.mcp_server).cwd
    thread = threading.Thread(
        target=lambda: outcome.set_result(_tool_result(work, news.append, cwd))
    )
    thread.daemon = True
    thread.start()
    waiting, steps = asyncio.wrap_future(outcome), itertools.count(1)
    latest, told = "working", time.monotonic()
    while not waiting.done():
        await asyncio.wait([waiting], timeout=_POLL_SECONDS)
        if not news and time.monotonic() - told > _REPEAT_SECONDS:
            news.append(latest)
        while news:
            latest, told = replace_surrogates(news.popleft()), time.monotonic()
            await context.report_progress(next(steps), message=latest)
    return waiting.result()


def _tool_result(work: _Work, progress: Callable[[str], None], cwd: Path) -> CallToolResult:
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


def _add_learning(document: Document, cwd: Path) -> Document:
    if not isinstance(document, _PositionDocument):
        return document
    now = document.position
    if document.only_looked:
        is_idle = now.status in FINAL_STATUSES or not now.run
        document["suggestions"] = list(map(asdict, suggest(cwd=cwd))) if is_idle else []
    else:
        after_command(now, cwd)
        document["notices"] = now.notices
    return document
