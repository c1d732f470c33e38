"""Runs a program for `process.py`, and then ends everything that it has started.

`run` takes the arguments OWNER_PID REPORT_FD PROGRAM [ARGUMENT...]

A daemon leaves its process group, and an owner that gets SIGKILL can end nothing, so this is a
process of its own. It ends its descendants on SIGTERM, when the owner dies, and when the program
ends. With a REPORT_FD other than -1, it instead writes the program's return code there when the
program ends, and what that has left running lives until SIGTERM or the owner's death. After
SIGUSR1 it outlives the owner, until the working directory is removed.

It starts once for each command, so it imports little, and only from the standard library.
"""

import ctypes
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:  # `signal` only adds enums to this module, and importing those is a fifth of the start-up.
    import _signal as signal

_POLL_SECONDS = 0.02
_SCAN_SECONDS = 0.5
_GRACE_SECONDS = 2
_PR_SET_CHILD_SUBREAPER = 36


class _Descendants:
    def __init__(self, argv: list[str], *, in_terminal: bool) -> None:
        self.return_code: int | None = None
        """The program's return code, which is negative for a signal."""
        self._is_subreaper = _become_subreaper()
        self._wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._program = _start(argv, in_terminal=in_terminal)
        self._known: set[int] = set()
        self._unreachable: set[int] = set()
        self._scanned_at = 0.0
        self._has_children = True

    @property
    def are_gone(self) -> bool:
        """Whether all descendants are known to have ended, without a scan."""
        return self._is_subreaper and not self._has_children

    def wait(self) -> None:
        """Wait briefly, or until a child ends or a signal arrives, and reap the children."""
        if select.select([self._wakeup], [], [], _POLL_SECONDS)[0]:
            os.read(self._wakeup, 4096)
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._program:
                    self.return_code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            self._has_children = False
        if not self._is_subreaper and time.monotonic() > self._scanned_at + _SCAN_SECONDS:
            self.scan()

    def end(self, grace: float) -> None:
        deadline = time.monotonic() + grace
        terminated: set[int] = set()
        while time.monotonic() < deadline and (alive := self.scan()):
            # What a process starts to clean up after itself is left to finish.
            new = {
                pid for pid, parent in alive.items() if parent not in alive or not terminated
            } - terminated
            self._send(new, signal.SIGTERM)
            terminated |= new
            self.wait()
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and (alive := self.scan()):
            self._send(set(alive), signal.SIGKILL)
            self.wait()
        if not self.are_gone:  # Where no process can be listed, the group is all that is known.
            self._send({-self._program}, signal.SIGKILL)

    def _send(self, pids: set[int], number: int) -> None:
        for pid in pids:
            try:
                os.kill(pid, number)
            except (ProcessLookupError, PermissionError):
                self._unreachable.add(pid)

    def scan(self) -> dict[int, int]:
        """Each descendant with its parent."""
        if self.are_gone:
            return {}
        rows, self._scanned_at = _processes(), time.monotonic()
        children: dict[int, list[int]] = {}
        for pid, (parent, _) in rows.items():
            children.setdefault(parent, []).append(pid)
        pending = children.get(os.getpid(), [])
        if not self._is_subreaper:  # An orphan is known only by an earlier scan, or by its group.
            known = self._known
            pending += [p for p, (_, group) in rows.items() if p in known or group == self._program]
        self._known = set()
        while pending:
            pid = pending.pop()
            if pid not in self._known and pid not in self._unreachable and not _is_gpg_agent(pid):
                self._known.add(pid)
                pending += children.get(pid, [])
        return {pid: rows[pid][0] for pid in self._known}


def _start(argv: list[str], *, in_terminal: bool) -> int:
    """Fork and exec: `subprocess` is slow to import, and `posix_spawn` may lack `setsid`."""
    if pid := os.fork():
        return pid
    try:
        # An ignored signal is inherited. Python ignores two, and a shell's background job others.
        for name in ("TERM", "HUP", "INT", "QUIT", "PIPE", "XFSZ"):
            signal.signal(getattr(signal, f"SIG{name}"), signal.SIG_DFL)
        if not in_terminal:
            os.setsid()
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"{argv[0]}: {error.strerror}\n"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    finally:
        os._exit(126)


def _processes() -> dict[int, tuple[int, int]]:
    """Each process's parent and group."""
    if sys.platform == "linux":  # Containers often lack ps.
        # A sandbox may have no /proc, or one that numbers processes differently.
        if _proc("self", "stat").partition(b" ")[0] != b"%d" % os.getpid():
            return {}
        stats = ((pid, _proc(pid, "stat")) for pid in os.listdir("/proc") if pid.isdigit())
        rows = [
            [pid.encode(), *stat.rpartition(b")")[2].split()[1:3]] for pid, stat in stats if stat
        ]
        return {int(pid): (int(parent), int(group)) for pid, parent, group in rows}
    listed = (map(int, line.split()) for line in _ps("-Ao", "pid=,ppid=,pgid=").splitlines())
    return {pid: (parent, group) for pid, parent, group in listed if _exists(pid)}


def _is_gpg_agent(pid: int) -> bool:
    """Whether this is the user's own gpg-agent, which a signed commit starts on demand.

    All of the user's programs share it, and it holds their passphrase for the next commit.
    """
    if sys.platform == "linux":
        command = os.fsdecode(_proc(str(pid), "cmdline")).replace("\0", " ")
    else:
        command = _ps("-wwo", "args=", "-p", str(pid))
    program, _, rest = command.partition(" --homedir ")
    home = os.environ.get("GNUPGHOME") or "~/.gnupg"
    return program.rpartition("/")[2] == "gpg-agent" and rest.startswith(
        f"{os.path.abspath(os.path.expanduser(home))} "
    )


def _proc(pid: str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:  # It has just ended.
        return b""


def _ps(*options: str) -> str:
    import subprocess

    return os.fsdecode(subprocess.run(["/bin/ps", *options], stdout=subprocess.PIPE).stdout)


def _exists(pid: int) -> bool:
    """Whether a process still runs. ps lists itself, and has ended by now."""
    try:
        os.getpgid(pid)
    except OSError:
        return False
    return True


def _has_directory() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return False
    return True


def _become_subreaper() -> bool:
    if sys.platform != "linux":
        return False
    arguments = map(ctypes.c_ulong, (1, 0, 0, 0))
    return not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *arguments)


def _supervise(owner: int, report: int, argv: list[str]) -> int:
    signals: list[int] = []
    in_terminal = os.isatty(0)
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda received, _: signals.append(received))
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # These are for the program.
        signal.signal(number, signal.SIG_IGN)
    if report >= 0:
        os.set_inheritable(report, False)
    descendants = _Descendants(argv, in_terminal=in_terminal)

    def should_continue() -> bool:
        return not signals and os.getppid() == owner

    while descendants.return_code is None and should_continue():
        descendants.wait()
    if report >= 0 and descendants.return_code is not None and should_continue():
        try:
            os.write(report, b"%d" % descendants.return_code)
        except BrokenPipeError:
            signals.append(signal.SIGPIPE)
        while not descendants.are_gone and should_continue():
            descendants.wait()
    while signals == [signal.SIGUSR1] and _has_directory() and descendants.scan():
        time.sleep(_SCAN_SECONDS)
        descendants.wait()
    # An orphaned check must not write into the tree that the next run has taken over.
    descendants.end(0 if report >= 0 and not signals and os.getppid() != owner else _GRACE_SECONDS)
    code = 1 if descendants.return_code is None else descendants.return_code
    return code if code >= 0 else 128 - code


def run() -> None:
    os._exit(_supervise(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
