"""Starts every child process, limits its time and output, and ends what it leaves running."""

import contextlib
import functools
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

from wfm.errors import InputError
from wfm.forge_table import FORGE_TOKENS

MAX_OUTPUT_BYTES = 128 * 2**20
MAX_LINE_BYTES = 32 * 2**20
COULD_NOT_START = (126, 127)
"""A shell's exit codes for a program that cannot be executed, or is not found."""
_TAIL_BYTES = 2**16
_POLL_SECONDS = 0.1
# An import uses cached bytecode, where a script is compiled at every start.
_START_SUBREAPER = "import sys; sys.path.append(sys.argv.pop(1)); import subreaper; subreaper.run()"

Limit = Literal["time", "output", "stop"]
Daemons = Literal["end", "leave", "end with cwd"] | contextlib.ExitStack
"""What becomes of the processes that a command leaves running.

A stack ends them when it closes. With "end with cwd" they outlive this process, and end when the
command's folder is removed.
"""


@dataclass(frozen=True)
class Completed:
    exit_code: int
    stdout: bytes
    stderr: bytes
    exceeded: Limit | None = None

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and self.exceeded is None

    @functools.cached_property
    def output(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


def passed_tokens() -> list[str]:
    """The token variables that the user lets commands have."""
    return os.environ.get("WFM_PASS_TOKENS", "").upper().replace(",", " ").split()


def without_tokens(env: Mapping[str, str]) -> dict[str, str]:
    """Remove forge tokens, with which an agent or its code could approve, push and merge.

    The exceptions come from a variable and not from the settings, which a branch can change.
    """
    passed = passed_tokens()
    return {
        name: value for name, value in env.items() if name not in FORGE_TOKENS or name in passed
    }


def call(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes | IO[bytes] = b"",
    new_session: bool = False,
) -> Completed:
    """Run a program that can be trusted to end by itself.

    In a `new_session` it has no terminal, and survives a kill of this process's group.
    """
    done = subprocess.run(
        argv,
        cwd=cwd,
        env=env,
        input=stdin if isinstance(stdin, bytes) else None,
        stdin=None if isinstance(stdin, bytes) else stdin,
        capture_output=True,
        check=False,
        start_new_session=new_session,
    )
    return Completed(done.returncode, done.stdout, done.stderr)


def shell(
    command: str,
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stop: threading.Event | None = None,
    daemons: Daemons = "end",
    is_hung: Callable[[], bool] = lambda: False,
) -> Completed:
    """Run a shell command. If it fails and names a removed token, its output ends with a hint."""
    argv = ["/bin/sh", "-c", command]
    done = supervise(
        argv, cwd=cwd, env=env, timeout=timeout, stop=stop, daemons=daemons, is_hung=is_hung
    )
    removed = () if done.succeeded else sorted(os.environ.keys() - without_tokens(os.environ))
    if named := ",".join(name for name in removed if name in done.output):
        hint = f"\nwfm hides {named}; WFM_PASS_TOKENS={named} passes it on.\n"
        return replace(done, stderr=done.stderr + hint.encode())
    return done


def supervise(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stop: threading.Event | None = None,
    daemons: Daemons = "end",
    is_hung: Callable[[], bool] = lambda: False,
) -> Completed:
    """Run a project's own program within limits, then end all that it has started.

    It times out early as soon as `is_hung` returns true.
    """
    deadline = time.monotonic() + timeout
    reader, writer = os.pipe()
    # Files, because a pipe stays open for as long as any background child holds it.
    with (
        os.fdopen(reader, "rb", buffering=0) as report,
        os.fdopen(writer, "wb") as reporter,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        subreaper = subprocess.Popen(
            with_subreaper(argv, report=writer),
            cwd=cwd,
            env=without_tokens(env),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[writer],
            start_new_session=True,
        )
        code = b""
        try:
            reporter.close()
            exceeded = _wait(
                report, lambda: time.monotonic() > deadline or is_hung(), stop, (stdout, stderr)
            )
            code = b"" if exceeded else report.read(16)
        finally:
            if not code or daemons == "end":
                _terminate(subreaper)
            elif daemons == "leave":
                subreaper.kill()
                subreaper.wait()
            elif daemons == "end with cwd":
                subreaper.send_signal(signal.SIGUSR1)
                threading.Thread(target=subreaper.wait, daemon=True).start()
            else:
                daemons.callback(_terminate, subreaper)
        if not exceeded:
            _require_room()
        exit_code = int(code or subreaper.returncode)
        return Completed(exit_code, _read(stdout, exceeded), _read(stderr, exceeded), exceeded)


def with_subreaper(argv: Sequence[str], *, report: int = -1) -> list[str]:
    """A command that runs `argv`, and ends all of its descendants in whatever process group.

    That happens when `argv` ends, when this process dies, or on SIGTERM. Start it directly from
    this process, in a session of its own. SIGKILL leaves the descendants running.
    """
    _require_posix()
    python = [sys.executable, "-I", "-S", "-c", _START_SUBREAPER, str(Path(__file__).parent)]
    return [*python, str(os.getpid()), str(report), *argv]


def stream(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes,
    timeout: float,
    stop: threading.Event,
    on_line: Callable[[bytes], None],
    on_error_line: Callable[[bytes], None],
) -> Completed:
    """Run a program within limits, and hand over each line, with its ending, as it comes.

    A listener may raise to end the program. The result holds only the end of each stream.
    """
    with (
        tempfile.TemporaryFile() as input_file,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        input_file.write(stdin)
        input_file.seek(0)
        outputs = _LineReader(stdout, on_line), _LineReader(stderr, on_error_line)
        child = subprocess.Popen(
            with_subreaper(argv),
            cwd=cwd,
            env=without_tokens(env),
            stdin=input_file,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            exceeded = _follow(child, time.monotonic() + timeout, stop, outputs)
        finally:
            _terminate(child)
        return Completed(child.returncode, _tail(stdout), _tail(stderr), exceeded)


class _LineReader:
    """Reads a file that a child is still writing."""

    def __init__(self, file: IO[bytes], listener: Callable[[bytes], None]) -> None:
        self._file, self._listener = file, listener
        self._offset = 0
        self._unfinished = b""

    def overflows(self) -> bool:
        size = os.fstat(self._file.fileno()).st_size
        return size > MAX_OUTPUT_BYTES or len(self._unfinished) > MAX_LINE_BYTES

    def advance(self) -> bool:
        """Hand over the new lines. Returns whether there was any new output."""
        # pread, because the child writes at the position that a seek would move.
        chunk = os.pread(self._file.fileno(), 2**18, self._offset)
        self._offset += len(chunk)
        if chunk:
            *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
            for line in lines:
                self._listener(line + b"\n")
        return bool(chunk)

    def finish(self) -> None:
        if self._unfinished:
            self._listener(self._unfinished)


def _follow(
    child: subprocess.Popen[bytes],
    deadline: float,
    stop: threading.Event,
    outputs: Sequence[_LineReader],
) -> Limit | None:
    while True:
        ended = child.poll() is not None
        has_output = [output.advance() for output in outputs]
        if any(output.overflows() for output in outputs):
            return "output"
        if ended and not any(has_output):
            for output in outputs:
                output.finish()
            return None
        if not ended and stop.is_set():
            return "stop"
        if not ended and time.monotonic() > deadline:
            return "time"
        if not any(has_output):
            stop.wait(_POLL_SECONDS / 4)


def _tail(file: IO[bytes]) -> bytes:
    file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
    return file.read(_TAIL_BYTES)


def _require_posix() -> None:
    if sys.platform == "win32":
        raise InputError("wfm cannot run commands on Windows", "run it under WSL")


def _wait(
    report: IO[bytes],
    is_late: Callable[[], bool],
    stop: threading.Event | None,
    streams: Sequence[IO[bytes]],
) -> Limit | None:
    with selectors.DefaultSelector() as selector:
        selector.register(report, selectors.EVENT_READ)
        while True:
            has_ended = selector.select(_POLL_SECONDS)
            if sum(os.fstat(stream.fileno()).st_size for stream in streams) > MAX_OUTPUT_BYTES:
                return "output"
            if has_ended:
                return None
            if stop and stop.is_set():
                return "stop"
            if is_late():
                return "time"


def _require_room() -> None:
    """A program that could not write its output or its logs has no result worth keeping.

    It may even have passed for that reason, as `grep TODO src && exit 1; true` does.
    """
    try:
        with tempfile.TemporaryFile(buffering=0) as probe:
            probe.write(b".")
    except OSError as error:
        raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None


def _terminate(subreaper: subprocess.Popen[bytes]) -> None:
    subreaper.terminate()
    subreaper.wait()


def _read(stream: IO[bytes], exceeded: Limit | None) -> bytes:
    # pread, because a daemon may still write at the position that a seek would move.
    size = os.fstat(stream.fileno()).st_size  # pread allocates all that it is asked for.
    limit = _TAIL_BYTES if exceeded == "output" else MAX_OUTPUT_BYTES
    return os.pread(stream.fileno(), min(size, limit), 0)
