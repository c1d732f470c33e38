"""Starts every child process, and sees to it that none outlives its turn."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

from wfm.errors import InputError

MAX_OUTPUT_BYTES = 128 * 2**20
MAX_LINE_BYTES = 32 * 2**20
COULD_NOT_START = (126, 127)
"""A shell's exit codes for a program that cannot be executed, or is not found."""
FORGE_TOKENS = (
    *("WFM_FORGE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"),
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
)
_TAIL_BYTES = 2**16
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2

Limit = Literal["time", "output", "stop"]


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


def without_tokens(env: Mapping[str, str]) -> dict[str, str]:
    """With a forge's token, an agent or the code that it wrote could approve, push and merge.

    A variable names the exceptions, since the settings come with a branch.
    """
    passed = os.environ.get("WFM_PASS_TOKENS", "").upper().replace(",", " ").split()
    return {
        name: value for name, value in env.items() if name not in FORGE_TOKENS or name in passed
    }


def call(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes | IO[bytes] = b"",
    apart: bool = False,
) -> Completed:
    """Run a program that can be trusted to end by itself.

    One that is `apart` has no terminal, and is spared when this process's group is killed.
    """
    done = subprocess.run(
        argv,
        cwd=cwd,
        env=env,
        input=stdin if isinstance(stdin, bytes) else None,
        stdin=None if isinstance(stdin, bytes) else stdin,
        capture_output=True,
        check=False,
        start_new_session=apart,
    )
    return Completed(done.returncode, done.stdout, done.stderr)


def shell(
    command: str,
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stop: threading.Event | None = None,
) -> Completed:
    """If it fails and speaks of a token that was withheld, its output ends with the remedy."""
    done = supervise(["/bin/sh", "-c", command], cwd=cwd, env=env, timeout=timeout, stop=stop)
    withheld = () if done.succeeded else sorted(os.environ.keys() - without_tokens(os.environ))
    if missed := ",".join(name for name in withheld if name in done.output):
        remedy = f"\nwfm withholds {missed}; WFM_PASS_TOKENS={missed} passes it on.\n"
        return replace(done, stderr=done.stderr + remedy.encode())
    return done


def supervise(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stop: threading.Event | None = None,
) -> Completed:
    """Run a project's own program within limits, then end its whole process group."""
    _require_posix()
    # Files, because a pipe stays open for as long as any background child holds it.
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        _watcher() as watcher,
    ):
        child = subprocess.Popen(
            # It names itself to the watcher before it begins, so no kill can come in between.
            ["/bin/sh", "-c", 'echo $$ >&0 && exec "$@" </dev/null', "sh", *argv],
            cwd=cwd,
            env=without_tokens(env),
            stdin=watcher,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            exceeded = _wait(child, time.monotonic() + timeout, stop, (stdout, stderr))
        finally:
            _end_group(child)
        return Completed(
            child.returncode, _read(stdout, exceeded), _read(stderr, exceeded), exceeded
        )


def kept(argv: Sequence[str]) -> list[str]:
    """A command that runs `argv`, and ends all of its descendants in whatever process group.

    That happens when `argv` ends, when this process dies, or on SIGTERM. Start it directly from
    this process, in a session of its own, and never send it SIGKILL.
    """
    _require_posix()
    keeper = Path(__file__).with_name("keeper.py")
    return [sys.executable, "-I", "-S", str(keeper), str(os.getpid()), *argv]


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
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        given.write(stdin)
        given.seek(0)
        outputs = _Lines(stdout, on_line), _Lines(stderr, on_error_line)
        child = subprocess.Popen(
            kept(argv),
            cwd=cwd,
            env=without_tokens(env),
            stdin=given,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            exceeded = _follow(child, time.monotonic() + timeout, stop, outputs)
        finally:
            child.terminate()
            child.wait()
        return Completed(child.returncode, _tail(stdout), _tail(stderr), exceeded)


class _Lines:
    """Reads a file that a child is still writing."""

    def __init__(self, file: IO[bytes], listener: Callable[[bytes], None]) -> None:
        self._file, self._listener = file, listener
        self._offset = 0
        self._unfinished = b""

    def overflows(self) -> bool:
        size = os.fstat(self._file.fileno()).st_size
        return size > MAX_OUTPUT_BYTES or len(self._unfinished) > MAX_LINE_BYTES

    def advance(self) -> bool:
        """Whether there was anything new."""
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
    outputs: Sequence[_Lines],
) -> Limit | None:
    while True:
        ended = child.poll() is not None
        news = [output.advance() for output in outputs]
        if any(output.overflows() for output in outputs):
            return "output"
        if ended and not any(news):
            for output in outputs:
                output.finish()
            return None
        if not ended and stop.is_set():
            return "stop"
        if not ended and time.monotonic() > deadline:
            return "time"
        if not any(news):
            stop.wait(_POLL_SECONDS / 4)


def _tail(file: IO[bytes]) -> bytes:
    file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
    return file.read(_TAIL_BYTES)


@contextlib.contextmanager
def ended_if_we_die(group: int) -> Iterator[None]:
    with _watcher() as watcher:
        os.write(watcher.fileno(), b"%d\n" % group)
        yield


@contextlib.contextmanager
def _watcher() -> Iterator[IO[bytes]]:
    """SIGKILL runs no `finally`, and an orphaned check would write into the next run's tree.

    So a watcher reads a process group's id from this pipe, and kills the group at the pipe's end,
    which the system brings about however this process ends.
    """
    script = 'read -r group && { read -r _ || kill -s KILL -- "-$group"; }'
    with subprocess.Popen(
        ["/bin/sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True
    ) as watcher:
        assert watcher.stdin
        try:
            yield watcher.stdin
        finally:
            watcher.kill()


def _require_posix() -> None:
    if sys.platform == "win32":
        raise InputError("wfm cannot run commands on Windows", "run it under WSL")


def _wait(
    child: subprocess.Popen[bytes],
    deadline: float,
    stop: threading.Event | None,
    streams: Sequence[IO[bytes]],
) -> Limit | None:
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
        if sum(os.fstat(stream.fileno()).st_size for stream in streams) > MAX_OUTPUT_BYTES:
            return "output"
        if child.returncode is not None:
            return None
        if stop and stop.is_set():
            return "stop"
        if time.monotonic() > deadline:
            return "time"


def _end_group(child: subprocess.Popen[bytes]) -> None:
    # macOS answers PermissionError for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _read(stream: IO[bytes], exceeded: Limit | None) -> bytes:
    stream.seek(0)
    size = os.fstat(stream.fileno()).st_size  # `read` reserves as much as it is asked for.
    return stream.read(min(size, _TAIL_BYTES if exceeded == "output" else MAX_OUTPUT_BYTES))
