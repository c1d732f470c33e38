"""The log that this process writes to: one JSON array on each line.

Each run of a suite has its own log. The processes that its tests start append to the same one, so
whatever lies between a test's start and its result belongs to that test.
"""

from __future__ import annotations

import os

from . import request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_VARIABLE = "WFM_PYTHON_LOG"


class Log:
    def __init__(self) -> None:
        self.suite = os.environ.get(_VARIABLE, "")
        """The log of the suite that is running, in this process or in one that started it."""
        self.is_runner = False
        """Whether this process runs that suite. If so, lines wait for the next `flush`."""
        self.in_test = False
        """Whether a test is running that is code, unlike the items of a lint plugin."""
        self.before_flush: list[Callable[[], None]] = []
        self.loaded: set[int] = set()
        self._lines: list[tuple[int, Iterable[int]]] = []
        # Kept here, since tests replace these both in `os` and in modules that import them.
        self._calls = os.open, os.write, os.close

    def begin_suite(self) -> None:
        self.flush()
        self.suite = os.environ[_VARIABLE] = f"{os.getpid()}-{os.urandom(4).hex()}"
        self.is_runner = True
        self.write('["suite"]\n' + "".join(f'["imported", {n}]\n' for n in self.loaded.copy()))

    def end_suite(self) -> None:
        self.flush()
        self.suite = os.environ[_VARIABLE] = ""
        self.is_runner = self.in_test = False

    def after_fork(self) -> None:
        self.is_runner = False
        self._lines.clear()

    def add_import(self, number: int) -> None:
        self.loaded.add(number)
        self.write(f'["{"imported" if self.is_runner else "opened"}", {number}]\n')

    def add_lines(self, number: int, lines: Iterable[int]) -> None:
        """Other processes write at once, since they are often ended by a signal."""
        self._lines.append((number, lines))
        if not self.is_runner:
            self._write_lines()

    def flush(self) -> None:
        for action in self.before_flush:
            action()
        self._write_lines()

    def write(self, text: str) -> None:
        """The file is not kept open, since a project may close or count its descriptors."""
        open_file, write, close = self._calls
        path = f"{request.FOLDER}/{self.suite or 'other'}.log"
        try:
            descriptor = open_file(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
            try:
                write(descriptor, text.encode())
            finally:
                close(descriptor)
        except OSError:  # A daemon may outlive the folder.
            pass

    def _write_lines(self) -> None:
        files: dict[int, list[int]] = {}
        while self._lines:
            try:
                number, lines = self._lines.pop()
            except IndexError:  # Another thread took it.
                break
            files.setdefault(number, []).extend(lines)
        if files:
            self.write("".join(f'["lines", {n}, {lines}]\n' for n, lines in files.items()))


log = Log()
