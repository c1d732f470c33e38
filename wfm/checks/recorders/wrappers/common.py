"""What the wrappers share: the request, the log of events, and running the wrapped program."""

import contextlib
import functools
import json
import os
import selectors
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

REQUEST, EVENTS = "request.json", "events.jsonl"
INSIDE_TEST = {"WFM_PYTHON_LOG": "other", "WFM_NODE_TEST_FILE": "."}
"""The other recorders set these while tests run, and ignore a runner that starts with them."""
MAX_MESSAGE = 20_000
_START = (
    "import sys; sys.path.append(sys.argv[1]); from wrappers import {} as wrapper; "
    "wrapper.main(sys.argv[2], sys.argv[3:])"
)

Listener = Callable[[bytes], None]
Block = tuple[int, int, int, int]
"""The line and byte offset at which some code starts, then those at which it ends."""

_signals: list[int] = []
"""Those that this process has received, and passed on."""


class NotRecordableError(Exception):
    """The command is of a kind that its wrapper cannot record, so it runs as it is."""


class Session:
    """One recorded check. Every wrapper that it starts appends to the same log."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        request = json.loads((self.folder / REQUEST).read_bytes())
        self.root = Path(request["root"])
        self.only: list[str] | None = request["only"]
        self.measure = frozenset[str](request["measure"])
        self.on_failure: str = request["on_failure"]
        self.is_inside_test = any(map(os.environ.get, INSIDE_TEST))

    @property
    def goes_past_crashes(self) -> bool:
        """Whether to start a test binary again, for the tests that a crash has cut off."""
        return not _signals and (self.on_failure == "continue" or bool(self.only))

    def relative(self, path: str | Path) -> str | None:
        """The path from the root, if it is in the tree."""
        real = Path(os.path.realpath(path))
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def measured(self, paths: Iterable[str | Path]) -> list[str]:
        found = map(self.relative, paths) if self.measure else ()
        return sorted({path for path in found if path and path in self.measure})

    def new_folder(self) -> Path:
        (folder := self.folder / os.urandom(6).hex()).mkdir()
        return folder

    def log_test(
        self, binary: str, name: str, status: str, *, is_retry: bool = False, **details: Any
    ) -> None:
        """`status` may also be `started` or `paused`. `details` are a `RecordedTest`'s fields."""
        details["message"] = details.get("message", "")[:MAX_MESSAGE]
        test = {"name": name, "status": status, **details}
        self._log(kind="test", binary=binary, is_retry=is_retry, test=test)

    def log_load_error(self, name: str, message: str) -> None:
        self.log_test("", name, "failed", path=name, cause="load error", message=message)

    def log_files(
        self, binary: str, loaded: Iterable[str], executed: Mapping[str, Iterable[Block]]
    ) -> None:
        """`executed` has every measured file whose code could be seen, even if none of it ran."""
        blocks = {path: sorted(each) for path, each in executed.items()}
        self._log(kind="files", binary=binary, loaded=sorted(loaded), executed=blocks)

    def log_unseen(self, paths: Iterable[str]) -> None:
        """These may have run where no wrapper could see it."""
        self._log(kind="unseen", paths=sorted(paths))

    def log_command(self, *, has_unlisted: bool = False) -> None:
        """A test command has started that obeys the request."""
        self._log(kind="command", has_unlisted=has_unlisted)

    def log_end(self, code: int) -> None:
        """A test command has ended. Unless it was killed, all the files that it used are logged."""
        if code >= 0 and not _signals:
            self._log(kind="end")

    def _log(self, **event: Any) -> None:
        with contextlib.suppress(OSError), (self.folder / EVENTS).open("ab", buffering=0) as log:
            log.write(json.dumps(event).encode() + b"\n")


def write_launcher(path: Path, module: str, argument: Path) -> Path:
    """Write a script that calls a wrapper's `main` with `argument`, and its own arguments."""
    python = [sys.executable, "-I", "-S", "-c", _START.format(module)]
    command = shlex.join([*python, str(Path(__file__).parent.parent), str(argument)])
    path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
    path.chmod(0o755)
    return path


def wrap(argv: Sequence[str], prepare: Callable[[], Callable[[], int] | None]) -> NoReturn:
    """Run what `prepare` returns, or else `argv` as it is."""
    try:
        action = prepare()
    except (NotRecordableError, OSError, subprocess.CalledProcessError):
        action = None  # If the tool is missing or the project broken, the command says so itself.
    except Exception as error:  # A wrapper's bug must not fail the project's tests.
        print_error(f"wfm could not record {argv[0]}: {error!r}\n".encode(errors="replace"))
        action = None
    if action is None:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
            signal.signal(number, signal.SIG_DFL)
        os.execvp(argv[0], list(argv))
    if (code := action()) < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(code)


ProgramError = subprocess.CalledProcessError


def ask(argv: Sequence[str | Path], pass_fds: Sequence[int] = ()) -> str:
    """The output of a program that must succeed."""
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, check=True, pass_fds=pass_fds
    )
    return os.fsdecode(done.stdout)


def write(stream: int, data: bytes) -> None:
    with contextlib.suppress(BrokenPipeError):
        while data:
            data = data[os.write(stream, data) :]


print_out, print_error = functools.partial(write, 1), functools.partial(write, 2)


def run(
    argv: Sequence[str],
    on_output: Listener,
    on_error: Listener | None = None,
    side_pipe: tuple[tuple[int, int], Listener] | None = None,
) -> int:
    """Run a program, and hand over each line as it comes. An error in a listener is ignored.

    Without `on_error`, both streams go to `on_output`. The program inherits `side_pipe`.
    """
    child = subprocess.Popen(
        argv,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if on_error else subprocess.STDOUT,
        pass_fds=side_pipe[0][1:] if side_pipe else (),
    )

    def pass_on(number: int, _: object) -> None:
        _signals.append(number)
        child.send_signal(number)

    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, pass_on)
    streams = ((child.stdout, on_output), (child.stderr, on_error))
    listeners = {stream.fileno(): each for stream, each in streams if stream and each}
    _follow(child, listeners | ({side_pipe[0][0]: side_pipe[1]} if side_pipe else {}))
    return child.wait()


def _follow(child: subprocess.Popen[bytes], listeners: dict[int, Listener]) -> None:
    """Read until the child ends, since a daemon may keep its pipes open for ever."""
    rest = dict.fromkeys(listeners, b"")
    with selectors.DefaultSelector() as selector:
        for descriptor in listeners:
            selector.register(descriptor, selectors.EVENT_READ)
        has_ended, is_closing = False, False
        while not has_ended:
            has_ended = child.poll() is not None
            for key, _ in selector.select(0 if has_ended else 0.002 if is_closing else 0.1):
                if not (chunk := os.read(key.fd, 2**20)):
                    selector.unregister(key.fd)
                    is_closing = True
                *lines, rest[key.fd] = (rest[key.fd] + chunk).split(b"\n")
                for line in lines:
                    _tell(listeners[key.fd], line + b"\n")
    for descriptor, line in rest.items():
        if line:
            _tell(listeners[descriptor], line)


def _tell(listener: Listener, line: bytes) -> None:
    with contextlib.suppress(Exception):
        listener(line)
