"""MCP on stdin and stdout, with limits on a message. The SDK would read a line of any length."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, Any

from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError

from wfm.readers import MIB

MAX_BYTES = 16 * MIB
MAX_VALUES = 500_000

_END_BYTES = 1000
_ID = rb'"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[\w.:/-]*")\s*'
_LEADING_ID = re.compile(rb"\A\s*\{[^{\[]*?" + _ID + rb",")
_TRAILING_ID = re.compile(_ID + rb"(?:,[^{}\[\]]*)?\}\s*\Z")
_UP_TO_A_VALUE = rb'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{]'
_TOO_MANY_VALUES = re.compile(rb"(?:%s){%d}+" % (_UP_TO_A_VALUE, MAX_VALUES))


@asynccontextmanager
async def streams() -> AsyncIterator[tuple[Any, Any]]:
    """The SDK's streams for reading and writing. Meanwhile, children find stdin empty."""
    wire = os.fdopen(os.dup(0), "rb")  # Never closed, as a thread may still be reading it.
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)

    async def lines() -> AsyncIterator[str]:
        while line := await asyncio.to_thread(_next_message, wire):
            if isinstance(line, str):
                yield line
            else:
                await outgoing.send(SessionMessage(line))

    async with stdio_server(lines()) as (incoming, outgoing):  # type: ignore[arg-type]
        yield incoming, outgoing


def _next_message(wire: IO[bytes]) -> str | JSONRPCError:
    """The next line, or the reply that refuses it. Empty at the end of the input."""
    line = wire.readline(MAX_BYTES + 1)
    head, tail = line[:_END_BYTES], line[-_END_BYTES:]
    if len(line) > MAX_BYTES:
        problem = f"is larger than {MAX_BYTES // MIB} MiB"
        while not tail.endswith(b"\n") and (more := wire.readline(MIB)):
            tail = (tail + more)[-_END_BYTES:]
    elif _TOO_MANY_VALUES.match(line):
        problem = f"has more than {MAX_VALUES:,} values"
    else:
        return line.decode(errors="replace")
    # Hosts write the id before the parameters, or after them.
    found = _LEADING_ID.search(head) or _TRAILING_ID.search(tail)
    error = ErrorData(code=INVALID_REQUEST, message=f"the message {problem}: send less at a time")
    return JSONRPCError(jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error)
