"""An ACP agent's process, as a transport for the library.

The library's own transport drops what is not JSON, and that is what explains a wrong command.
"""

import asyncio
import contextlib
import json
import os
import tempfile
from collections.abc import AsyncIterator
from typing import IO, Any

from wfm import process
from wfm.agents import running
from wfm.agents.protocol import Request

_MAX_STRAY_BYTES = 2**20
_TAIL_BYTES = 2**13
_ENDING_SECONDS = 10


class Wire:
    def __init__(self, child: asyncio.subprocess.Process, stderr: IO[bytes]) -> None:
        assert child.stdin
        assert child.stdout
        self.child = child
        self.stray = bytearray()
        """What it has printed that is no message. A banner or a warning does no harm."""
        self.has_spoken = False
        self._stdin, self._stdout, self._stderr = child.stdin, child.stdout, stderr
        self._received = 0

    @property
    def is_flooded(self) -> bool:
        printed = self._received + os.fstat(self._stderr.fileno()).st_size
        return printed > process.MAX_OUTPUT_BYTES or len(self.stray) > _MAX_STRAY_BYTES

    @property
    def detail(self) -> str | None:
        start = max(0, os.fstat(self._stderr.fileno()).st_size - _TAIL_BYTES)
        errors = os.pread(self._stderr.fileno(), _TAIL_BYTES, start)
        return running.detail(bytes(self.stray[-_TAIL_BYTES:]) + errors)

    async def send(self, message: dict[str, Any]) -> None:
        # If it has gone, `receive` will say so, once it has read the agent's last words.
        with contextlib.suppress(ConnectionError):
            if not self._stdin.is_closing():
                self._stdin.write(json.dumps(message).encode() + b"\n")
                await self._stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        while not self.is_flooded and (line := await self._line()):
            self._received += len(line)
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict) and "jsonrpc" in message:
                    self.has_spoken = True
                    # The library's reader would die of an error that is no object.
                    if not isinstance(error := message.get("error", {}), dict):
                        message["error"] = {"message": str(error)}
                    return message
            self.stray += line
        return None

    async def close(self) -> None:
        self._stdin.close()

    async def end(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.child.terminate()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ENDING_SECONDS):
                # asyncio tells of the exit only when the pipe has been read to its end.
                while await self._stdout.read(2**16):
                    pass
                await self.child.wait()

    async def _line(self) -> bytes:
        try:
            return await self._stdout.readline()
        except ValueError:  # Longer than the limit.
            self._received = process.MAX_OUTPUT_BYTES + 1
            return b""


@contextlib.asynccontextmanager
async def started(command: str, request: Request) -> AsyncIterator[Wire]:
    """On leaving, the agent and all that it has started are ended."""
    with tempfile.TemporaryFile() as stderr:
        child = await asyncio.create_subprocess_exec(
            *process.kept(["/bin/sh", "-c", command]),
            cwd=request.cwd,
            env=process.without_tokens(running.environment(request)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            limit=process.MAX_LINE_BYTES,
            start_new_session=True,
        )
        wire = Wire(child, stderr)
        try:
            yield wire
        finally:
            await wire.end()
