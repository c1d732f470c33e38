"""Runs a program in a pseudo-terminal, without ever blocking on it."""

import contextlib
import os
import selectors
import signal
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from ptyprocess import PtyProcess  # type: ignore[import-untyped]

from wfm import process
from wfm.extras.terminal.screen import Emulator
from wfm.git.environment import clean_environment

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.5
_CHUNK_BYTES = 4096
_MAX_UNREAD_BYTES = 2**16
_TERMINAL_VARIABLES = ("LINES", "COLUMNS", "COLORTERM", "NO_COLOR", "TERM_PROGRAM", "TMUX", "STY")


class TerminalSession:
    def __init__(self, child: PtyProcess, columns: int, rows: int) -> None:
        self.emulator = Emulator(columns, rows)
        self.exit_code: int | None = None
        """Set once the program has ended and its last output is shown. A signal is 128 + N."""
        self.last_output = 0.0
        self.unsent = bytearray()
        self._child = child
        self._hung_up = False
        os.set_blocking(child.fd, False)

    def send(self, data: bytes) -> None:
        self.unsent += data
        self._write()

    def resize(self, columns: int, rows: int) -> None:
        self.emulator.screen.resize(rows, columns)
        self._child.setwinsize(rows, columns)

    def poll(self) -> None:
        """Write pending input and read pending output, waiting briefly if there is none."""
        self._write()
        self._read()
        if self.exit_code is None and not self._child.isalive():
            # Bounded, because a child that it left behind may write for ever.
            for _ in range(_MAX_UNREAD_BYTES // 1024):
                if not self._read():
                    break
            killed_by = self._child.signalstatus
            self.exit_code = 128 + killed_by if killed_by else self._child.exitstatus

    def _read(self) -> bool:
        if self._hung_up:
            time.sleep(_POLL_SECONDS / 4)
            return False
        # Plain `select` fails on high descriptors, and `poll` on the terminals of macOS.
        with selectors.DefaultSelector() as selector:
            selector.register(self._child.fd, selectors.EVENT_READ)
            if not selector.select(_POLL_SECONDS):
                return False
        try:
            data = os.read(self._child.fd, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        except OSError:  # Linux says EIO where others say end of file.
            data = b""
        self._hung_up = not data
        if data:
            reply = self.emulator.feed(data)
            self.last_output = time.monotonic()
            if len(self.unsent) < _MAX_UNREAD_BYTES:
                self.send(reply)
        return bool(data)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            if self.unsent:
                del self.unsent[: os.write(self._child.fd, self.unsent)]

    def close(self) -> None:
        groups = {self._child.pid}
        # A shell with job control gives the job in front a group of its own.
        with contextlib.suppress(OSError):
            if self._child.isalive() and (front := os.tcgetpgrp(self._child.fd)) > 1:
                groups.add(front)
        try:
            for group in groups:
                # macOS answers PermissionError for a group that holds only zombies.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGHUP)
            deadline = time.monotonic() + _GRACE_SECONDS
            while self._child.isalive() and time.monotonic() < deadline:
                self._read()
        finally:
            self._child.kill(signal.SIGTERM)  # The subreaper, which ends the remaining processes.
            self._child.fileobj.close()
            self._child.wait()
            self._child.delayafterclose = 0
            self._child.close()


@contextlib.contextmanager
def start_session(
    command: str, *, cwd: Path, env: Mapping[str, str], columns: int, rows: int
) -> Iterator[TerminalSession]:
    """`cwd` must be usable: ptyprocess would raise in the forked copy of this process."""
    # Without the trap, Ctrl-C would end the shell around a program that handles it.
    child = PtyProcess.spawn(
        process.with_subreaper(["/bin/sh", "-c", f"trap : INT QUIT; {command}"]),
        cwd=cwd,
        env=_environment() | dict(env),
        dimensions=(rows, columns),
    )
    session = TerminalSession(child, columns, rows)
    try:
        yield session
    finally:
        session.close()


def _environment() -> dict[str, str]:
    env = {k: v for k, v in clean_environment().items() if k not in _TERMINAL_VARIABLES}
    locale = env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG", "")
    if "utf8" not in locale.lower().replace("-", ""):
        env["LC_ALL"] = "C.UTF-8"
    return env | {"TERM": "xterm-256color"}
