"""Jobs: slow work that goes on when its caller is killed, as at the time limit of an agent's host.

The work runs in a fork that is outside the caller's session and process tree, holds none of its
pipes, and ends when the work does. The caller relays the progress and the result. A later call
waits for the job, and then does its own work, which finds what the job has left. The work
asks `is_unattended` whether it should save its result for such a call.

A job's folder is locked while it runs. Jobs are found and stopped through that folder, since a
process id means nothing outside a sandbox.
"""

import contextlib
import contextvars
import os
import pickle
import select
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn, TypeVar, cast

from wfm import locks, user_dirs
from wfm.errors import WfmError
from wfm.files import load_state, remove_tree, save_state

T = TypeVar("T")
Progress = Callable[[str], None]

_FOLDER = "jobs"
_CALLER = "caller"
"""Locked for as long as the caller listens."""
_AWAITED = "awaited"
"""Exists once a later call has waited for the job."""
_STATE, _PROGRESS, _STOP = "state.json", "progress.json", "stop"
_POLL_SECONDS = 0.1
_HINT_SECONDS = 20
_LIFETIME_SECONDS = 24 * 3600
_SIZE_BYTES = 8
_COLLECT = "repeat the command to get its result"


class CutShortError(WfmError):
    """The call has ended before its job gave a result."""

    exit_code = 130


@dataclass(frozen=True)
class Caller:
    """A front end's call."""

    progress: Progress
    is_listening: Callable[[], bool]
    """Whether a result would still reach anybody."""
    is_cancelled: Callable[[], bool] = lambda: False
    """Whether to return at once, and leave the job running."""
    can_fork: Callable[[], bool] = lambda: True
    """Asked in the fork, which must not go on if another thread may have held a lock."""


_current = contextvars.ContextVar[tuple["Job", Callable[[], bool]] | None]("job", default=None)


def is_unattended() -> bool:
    """Whether this is a job whose caller has left, or whose result a later call wants."""
    if not (current := _current.get()):
        return False
    job, has_caller = current
    return not has_caller() or (job.folder / _AWAITED).exists()


def publish(**state: str) -> None:
    """In a job, say what it works on, so that a later call can tell whether it is outdated."""
    if current := _current.get():
        save_state(current[0].folder / _STATE, state)


def running(git_dir: Path, pattern: str) -> list["Job"]:
    """A work tree's jobs with such names, also those that began in a sandbox."""
    caches = {user_dirs.cache_directory(git_dir), *user_dirs.cache_directories(git_dir)}
    folders = (folder for cache in caches for folder in (cache / _FOLDER).glob(pattern))
    return [Job(folder) for folder in folders if _is_locked(folder)]


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def named(cls, git_dir: Path, name: str) -> "Job":
        return cls(user_dirs.cache_directory(git_dir) / _FOLDER / name)

    def run(
        self,
        work: Callable[[Progress], T],
        caller: Caller,
        is_outdated: Callable[[dict[str, str]], bool] = lambda state: False,
    ) -> T:
        """Wait for any job of this name, then do `work`, whose result must be picklable.

        A job that has no caller is stopped instead, if what it has published `is_outdated`.
        """
        with contextlib.ExitStack() as stack:
            try:
                lock = stack.enter_context(self._open())
                is_free = locks.lock_descriptor(lock, wait=False)
            except OSError:  # A sandbox may forbid every folder.
                return work(caller.progress)
            if not is_free:
                self._wait(lock, caller, is_outdated)
            try:
                presence = stack.enter_context(self._reset())
            except OSError:  # The disk may be full.
                return work(caller.progress)
            if not os.environ.get("WFM_FOREGROUND"):
                with contextlib.suppress(_CannotForkError):
                    return self._detach(work, caller, lock, presence)
            return self._work(work, caller.progress, caller.is_listening)

    def has_caller(self) -> bool:
        return _is_locked(self.folder / _CALLER)

    def stop(self) -> None:
        """Interrupt the job as Ctrl-C would, and wait until it has ended."""
        self._touch(_STOP)
        while _is_locked(self.folder):
            time.sleep(_POLL_SECONDS / 4)

    @contextlib.contextmanager
    def _open(self) -> Iterator[int]:
        if not self.folder.is_dir():
            for other in self.folder.parent.glob("*"):
                if time.time() - other.stat().st_mtime > _LIFETIME_SECONDS:
                    with locks.lock_if_free(other) as is_free:
                        if is_free:
                            remove_tree(other)
            self.folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _reset(self) -> IO[bytes]:
        """Delete the last job's files. Returns the file whose lock shows that a caller listens."""
        for name in (_CALLER, _AWAITED, _STATE, _PROGRESS, _STOP):
            (self.folder / name).unlink(missing_ok=True)
        presence = (self.folder / _CALLER).open("wb")
        locks.lock_descriptor(presence.fileno())
        return presence

    def _wait(
        self, lock: int, caller: Caller, is_outdated: Callable[[dict[str, str]], bool]
    ) -> None:
        """Follow the running job until its lock is this call's."""
        stop, shown, is_judged = self.folder / _STOP, "", False
        expects_stop = stop.exists()
        try:
            with _leaving_on_termination():
                while not locks.lock_descriptor(lock, wait=False):
                    self._touch(_AWAITED)
                    _leave_if_cancelled(caller)
                    latest = load_state(self.folder / _PROGRESS).get("message", "")
                    if latest != shown:
                        caller.progress(latest if shown else f"an earlier call goes on: {latest}")
                        shown = latest
                    state = {} if is_judged else load_state(self.folder / _STATE)
                    if state and not self.has_caller():
                        is_judged = True
                        if is_outdated(state):
                            caller.progress("stopping that call, as the files have changed")
                            expects_stop = True
                            self._touch(_STOP)
                    time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            if not self.has_caller():
                self.stop()
            raise
        if stop.exists() and not expects_stop:
            raise _stopped()

    def _work(
        self, work: Callable[[Progress], T], progress: Progress, has_caller: Callable[[], bool]
    ) -> T:
        def report(message: str) -> None:
            save_state(self.folder / _PROGRESS, {"message": message})
            progress(message)

        token = _current.set((self, has_caller))
        try:
            return work(report)
        finally:
            _current.reset(token)

    def _detach(
        self, work: Callable[[Progress], T], caller: Caller, lock: int, presence: IO[bytes]
    ) -> T:
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb") as pipe:
            try:
                if not (child := os.fork()):
                    self._become_worker(work, caller, lock, writer)
            except OSError:
                raise _CannotForkError from None
            finally:
                os.close(writer)
            try:
                with _leaving_on_termination():
                    with contextlib.suppress(ChildProcessError):  # SIGCHLD may be ignored.
                        os.waitpid(child, 0)
                    return cast(T, _relay(reader, caller, presence))
            except KeyboardInterrupt:
                self._touch(_STOP)
                pipe.read()
                raise

    def _become_worker(
        self, work: Callable[[Progress], object], caller: Caller, lock: int, writer: int
    ) -> NoReturn:
        """The second fork makes an orphan, which a kill of the caller's whole tree cannot find."""
        send = _sender(writer)
        try:
            try:
                if not caller.can_fork():
                    raise _CannotForkError
                os.setsid()
                if os.fork():
                    os._exit(0)
            except OSError:
                raise _CannotForkError from None
            _release_descriptors(keep=(lock, writer))
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.default_int_handler)
            threading.Thread(target=self._interrupt_on_stop, daemon=True).start()
            result = self._work(work, lambda message: send("progress", message), self.has_caller)
            send("result", result)
        except BaseException as error:
            send("error", _portable(error))
        finally:
            os._exit(0)

    def _interrupt_on_stop(self) -> None:
        while not os.path.lexists(self.folder / _STOP):
            time.sleep(_POLL_SECONDS)
        signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGINT)

    def _touch(self, name: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / name).touch()


class _CannotForkError(Exception):
    pass


def _sender(writer: int) -> Callable[[str, object], None]:
    turn = threading.Lock()

    def send(kind: str, value: object) -> None:
        data = pickle.dumps((kind, value))
        rest = memoryview(len(data).to_bytes(_SIZE_BYTES) + data)
        with turn, contextlib.suppress(BrokenPipeError):
            while rest:
                rest = rest[os.write(writer, rest) :]

    return send


def _relay(reader: int, caller: Caller, presence: IO[bytes]) -> Any:
    """Pass on the worker's progress until it has ended, then return or raise its outcome."""
    hint = "repeat the command, or use `wfm resume`"
    outcome: tuple[str, Any] = "error", WfmError("the process that did the work was killed", hint)
    received, hint_at = bytearray(), time.monotonic() + _HINT_SECONDS
    while True:
        if not caller.is_listening():
            presence.close()
        _leave_if_cancelled(caller)
        if time.monotonic() > hint_at:
            caller.progress(f"still working; if this call times out, {_COLLECT}")
            hint_at = float("inf")
        if not select.select([reader], [], [], _POLL_SECONDS)[0]:
            continue
        if not (chunk := os.read(reader, 2**16)):
            break
        received += chunk
        while len(received) >= (end := _SIZE_BYTES + int.from_bytes(received[:_SIZE_BYTES])):
            kind, value = pickle.loads(received[_SIZE_BYTES:end])
            del received[:end]
            if kind == "progress":
                caller.progress(value)
            else:
                outcome = kind, value
    if outcome[0] == "error":
        raise outcome[1]
    return outcome[1]


def _portable(error: BaseException) -> BaseException:
    """An error that can be pickled, and that a front end reports as it would `error`."""
    if isinstance(error, KeyboardInterrupt):
        return _stopped()
    if isinstance(error, WfmError):
        plain = WfmError(error.message, error.hint, detail=error.detail)
        plain.exit_code = error.exit_code
        return plain
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("".join(traceback.format_exception(error)))
    return copy


def _release_descriptors(keep: tuple[int, ...]) -> None:
    """Let go of the caller's pipes, terminal and locks. A host waits until its pipes are closed.

    The descriptors stay taken, since objects still refer to them. A standard stream that is a file
    stays too, which shows that the file is no part of the user's work.
    """
    null = os.open(os.devnull, os.O_RDWR)
    try:
        numbers = list(map(int, os.listdir("/dev/fd")))  # noqa: PTH208
    except OSError:  # A sandbox may have no /proc.
        numbers = list(range(1024))
    for number in set(numbers).difference(keep, [null]):
        with contextlib.suppress(OSError):
            inheritable = os.get_inheritable(number)
            if number > 2 or not os.path.isfile(number):  # noqa: PTH113 - it takes a descriptor.
                os.dup2(null, number, inheritable)
    os.close(null)


@contextlib.contextmanager
def _leaving_on_termination() -> Iterator[None]:
    """Tell a host's SIGTERM or SIGHUP from a person's Ctrl-C, where both would interrupt."""

    def leave(*_: object) -> NoReturn:
        raise CutShortError("this call was ended, and its work goes on", _COLLECT)

    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP) if is_main else ():
            if signal.getsignal(number) is signal.default_int_handler:
                stack.callback(signal.signal, number, signal.signal(number, leave))
        yield


def _leave_if_cancelled(caller: Caller) -> None:
    if caller.is_cancelled():
        raise CutShortError("this call was cancelled, and its work goes on", _COLLECT)


def _stopped() -> CutShortError:
    return CutShortError("the work was stopped from elsewhere", "`wfm status` shows what is next")


def _is_locked(path: Path) -> bool:
    try:
        return locks.is_locked(path)
    except FileNotFoundError:
        return False
