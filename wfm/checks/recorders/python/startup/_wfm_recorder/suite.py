"""What both runners log about a suite and its tests."""

from __future__ import annotations

import re
import sys
import time
import traceback
from json import JSONEncoder

from . import request
from .log import log
from .patching import guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ONLY = frozenset(request.read("only")) if request.IS_PARTIAL else None
ONLY_FILES = frozenset(name.partition("::")[0] for name in ONLY or ())
_MEASURES_PYTHON = any(path.endswith(".py") for path in request.MEASURED)
_MESSAGE_SIZE = 8000
# Python has no exception type for a call that does not match the signature.
_BAD_CALL = r"\(\) (got an unexpected keyword|takes .*argument|missing \d+ required)"
_encode = JSONEncoder().encode
_clock = (time.perf_counter,)  # freezegun replaces it in every module that holds it directly.


def write(*record: object) -> None:
    log.write(_encode(record) + "\n")


def name_of(path: str, within: str = "") -> str:
    """A parameter may hold the path of the tree, which differs between runs."""
    path = request.from_root(path)
    return f"{path}::{within.replace(request.ROOT, '')}" if within else path


def add_lines(filename: str, lines: list[int]) -> None:
    """For code that no tracer sees."""
    if path := request.measured_path(filename):
        write("lines" if path.endswith(".py") else "opened", request.MEASURED[path], lines)


def add_doctest(test: Any) -> None:
    skip = sys.modules["doctest"].SKIP
    if test.filename and test.lineno is not None:
        examples = (each for each in test.examples if not each.options.get(skip))
        add_lines(test.filename, [test.lineno + each.lineno + 1 for each in examples])


def start_tracing() -> None:
    """Before each test, since a test may remove the trace function."""
    if _MEASURES_PYTHON:
        from . import tracing

        tracing.start()


class Test:
    """A test that has started."""

    def __init__(self, name: str, *, is_code: bool = True, is_doctest: bool = False) -> None:
        self.name = name
        self.status = ""
        self.message = ""
        self.error: dict[str, object] | None = None
        write("start", name, is_doctest)
        log.in_test = is_code
        guarded(start_tracing)
        self._started = _clock[0]()

    def report(self, status: str, message: str = "") -> None:
        if self.status != "failed":
            self.status, self.message = status, message

    def explain(self, error: BaseException, *, is_assertion: bool) -> None:
        if self.error is None:
            self.error = _describe(error, is_assertion)
            self.message = f"{summary(error)}\n{self.message}"

    def end(self) -> None:
        log.in_test = False
        guarded(log.flush)
        if self.status:
            seconds = _clock[0]() - self._started
            write("end", self.name, self.status, _shorten(self.message), seconds, self.error)


def load_error(name: str, message: str) -> None:
    write("load error", name, _shorten(message))


def summary(error: BaseException) -> str:
    text = (guarded(str, error) or "").strip().partition("\n")[0]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def with_traceback(error: BaseException) -> str:
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def _describe(error: BaseException, is_assertion: bool) -> dict[str, object]:
    """`raised_in` is the innermost of the project's files, or empty for a doctest's example."""
    raised_in = ""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if (filename := frame.f_code.co_filename).startswith("<doctest "):
            raised_in = ""
        elif request.is_project_code(filename):
            raised_in = request.from_root(filename)
        else:
            raised_in = request.measured_path(filename) or raised_in
    if isinstance(error, SyntaxError) and (error.filename or "").endswith(".py"):
        raised_in = ""  # A module did not compile, so its code did not raise this.
    is_missing = isinstance(error, (NameError, AttributeError, ImportError))
    if isinstance(error, AttributeError):
        # Not a wrong value, nor an error of pickle's. Before Python 3.10, only the message tells.
        is_about_name = bool(getattr(error, "name", None)) or "attribute" in str(error)
        is_missing = is_about_name and not str(error).startswith("'NoneType'")
    elif isinstance(error, TypeError):
        is_missing = bool(re.search(_BAD_CALL, str(error)))
    return {"is_assertion": is_assertion, "is_missing_name": is_missing, "raised_in": raised_in}


def _shorten(message: str) -> str:
    half = _MESSAGE_SIZE // 2
    return message if len(message) <= _MESSAGE_SIZE else f"{message[:half]}\n...\n{message[-half:]}"
