"""Runs one of wfm's functions beside the protocol, which goes on answering meanwhile."""

import asyncio
import collections
import concurrent.futures
import itertools
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, cast

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult

from wfm.errors import WfmError
from wfm.learning.aftermath import follow_up
from wfm.learning.suggestions import suggest
from wfm.mcp import results
from wfm.mcp.results import Document
from wfm.store.standings import ENDINGS
from wfm.wording import well_formed

if TYPE_CHECKING:
    from wfm.mcp.server import Server

Work = Callable[[Callable[[str], None]], Document]
"""It is given a function to tell its progress to."""

_BUG = 70
_POLL_SECONDS = 0.2
# Some hosts restart their timeout at each notification.
_REPEAT_SECONDS = 10


async def carry_out(context: Context, work: Work) -> CallToolResult:
    """A call that is cancelled still finishes, so a host's timeout wastes no gate.

    The thread is a daemon: if the host leaves, that is a kill, which any command survives.
    """
    outcome = concurrent.futures.Future[CallToolResult]()
    news = collections.deque[str]()
    cwd = cast("Server", context.mcp_server).cwd
    thread = threading.Thread(target=lambda: outcome.set_result(_result(work, news.append, cwd)))
    thread.daemon = True
    thread.start()
    waiting, steps = asyncio.wrap_future(outcome), itertools.count(1)
    latest, told = "working", time.monotonic()
    while not waiting.done():
        await asyncio.wait([waiting], timeout=_POLL_SECONDS)
        if not news and time.monotonic() - told > _REPEAT_SECONDS:
            news.append(latest)
        while news:
            latest, told = well_formed(news.popleft()), time.monotonic()
            await context.report_progress(next(steps), message=latest)
    return waiting.result()


def _result(work: Work, progress: Callable[[str], None], cwd: Path) -> CallToolResult:
    try:
        return results.success(_with_lessons(work(progress), cwd))
    except WfmError as error:
        return results.failure(error)
    except OSError as error:
        return results.failure(WfmError(str(error), "check the free space and the permissions"))
    except Exception as error:
        logging.getLogger(__name__).exception("a bug in wfm")
        message = f"a bug in wfm: {type(error).__name__}: {error}"
        hint = "please report it with the traceback in the host's log of this server"
        return results.failure(WfmError(message, hint), _BUG)


def _with_lessons(document: Document, cwd: Path) -> Document:
    if not isinstance(document, results.Step):
        return document
    now = document.position
    if document.only_looked:
        is_idle = now.status in ENDINGS or not now.run
        document["suggestions"] = list(map(asdict, suggest(cwd=cwd))) if is_idle else []
    elif now.status in ENDINGS:
        follow_up(now, cwd)
        document["notices"] = now.notices
    return document
