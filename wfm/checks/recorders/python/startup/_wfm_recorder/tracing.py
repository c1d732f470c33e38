"""Sees the lines that run in measured files. Each line is logged once for each test.

A body on its header's line is logged as the negative of that line.
"""

from __future__ import annotations

import atexit
import os
import sys

from . import inline_bodies, request
from .log import log
from .patching import around, guarded, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

HAS_MONITORING = hasattr(sys, "monitoring")
_UNRESERVED_TOOL_IDS = (4, 3)
_UNUSED_CALLBACKS = (
    *("check_include", "concur_id_func", "disable_plugin"),
    *("should_start_context", "switch_context", "warn"),
)
"""The C tracer crashes if one of these is left unset."""


class Monitor:
    """For Python 3.12 and later. Other code runs at full speed, and other tools are unaffected."""

    def __init__(self) -> None:
        self._api = api = vars(sys)["monitoring"]
        self._tool = next(tool for tool in _UNRESERVED_TOOL_IDS if api.get_tool(tool) is None)
        self._numbers: dict[str, int | None] = {}
        self._disabled: dict[int, CodeType] = {}
        self._inline: dict[CodeType, dict[int, int]] = {}
        api.use_tool_id(self._tool, "wfm")
        api.register_callback(self._tool, api.events.PY_START, self._on_start)
        api.register_callback(self._tool, api.events.LINE, self._on_line)
        api.register_callback(self._tool, api.events.INSTRUCTION, self._on_instruction)

    def expect_inline_bodies(self) -> None:
        """Each function is asked for its own."""

    def start(self) -> None:
        self._api.set_events(self._tool, self._api.events.PY_START)

    def flush(self) -> None:
        """`restart_events` would also restart those of every other tool and function."""
        while self._disabled:
            _, code = self._disabled.popitem()
            self._api.set_local_events(self._tool, code, 0)
            self._watch(code)

    def after_fork(self) -> None:
        self.flush()

    def _on_start(self, code: CodeType, offset: int) -> Any:
        if (name := code.co_filename) not in self._numbers:
            self._numbers[name] = guarded(request.source_number, name)
        if self._numbers[name] is not None:
            if offsets := inline_bodies.offsets(code):
                self._inline[code] = offsets
            self._watch(code)
        return self._api.DISABLE

    def _watch(self, code: CodeType) -> None:
        events = self._api.events
        wanted = events.LINE | (events.INSTRUCTION if code in self._inline else 0)
        self._api.set_local_events(self._tool, code, wanted)

    def _on_instruction(self, code: CodeType, offset: int) -> Any:
        line = self._inline.get(code, {}).get(offset)
        return self._api.DISABLE if line is None else self._on_line(code, -line)

    def _on_line(self, code: CodeType, line: int) -> Any:
        self._disabled[id(code)] = code
        if (number := self._numbers.get(code.co_filename)) is not None:
            log.add_lines(number, (line,))
        return self._api.DISABLE


class Tracer:
    """For older Pythons, which have one trace function for each thread.

    It gives way to any other; `project_coverage` gets the lines from the project's coverage.py.
    A runner uses the C tracer of wfm's coverage.py, if that was built for this Python. It cannot
    log a line at once or follow a greenlet, so a function here does the rest.
    """

    def __init__(self) -> None:
        import threading

        self._threading: Any = threading
        self._c_module = guarded(_load_c_tracer)
        self._may_use_c = bool(self._c_module)
        self._c_lines: dict[str, set[int]] = {}
        self._c_dispositions: dict[str, Any] = {}
        self._c_tracers: list[Any] = []
        """When one is freed, it removes the trace function, whoever has set that since."""
        self._numbers: dict[str, int] = {}
        self._line_tracers: dict[str, Callable[..., Any] | None] = {}
        self._seen: list[set[int]] = []
        self._inline: dict[CodeType, dict[int, int]] | None = None
        when_imported("greenlet", lambda _: self._stop_using_c())

    def start(self) -> None:
        if self._threading._trace_hook is None:
            self._threading.settrace(self._on_new_thread)
        if sys.gettrace() is None:
            self._install()

    def expect_inline_bodies(self) -> None:
        if self._inline is None:
            self._inline = {}
            self._stop_using_c()

    def flush(self) -> None:
        for filename, lines in self._c_lines.copy().items():
            if lines:
                lines -= (taken := lines.copy())
                log.add_lines(self._numbers[filename], taken)
        while self._seen:
            self._seen.pop().clear()

    def after_fork(self) -> None:
        for lines in self._c_lines.values():
            lines.clear()
        self._stop_using_c()
        self.flush()

    def _install(self) -> Any:
        if not (self._may_use_c and log.is_runner):
            sys.settrace(self._on_call)
            return self._on_call
        tracer = self._c_module.CTracer()
        tracer.data, tracer.file_tracers, tracer.trace_arcs = self._c_lines, {}, False
        tracer.should_trace, tracer.should_trace_cache = self._disposition, self._c_dispositions
        for name in _UNUSED_CALLBACKS:
            setattr(tracer, name, None)
        tracer.lock_data = tracer.unlock_data = int  # No lock is needed, and this call is cheap.
        self._c_tracers.append(tracer)
        return tracer.start()

    def _stop_using_c(self) -> None:
        self._may_use_c = False
        if self._c_module and isinstance(sys.gettrace(), self._c_module.CTracer):
            self._install()

    def _disposition(self, filename: str, frame: FrameType) -> Any:
        disposition = self._c_module.CFileDisposition()
        number = guarded(request.source_number, filename)
        disposition.trace, disposition.source_filename = number is not None, filename
        disposition.file_tracer, disposition.has_dynamic_filename = None, False
        if number is not None:
            self._numbers[filename] = number
        return disposition

    def _on_new_thread(self, frame: FrameType, event: str, arg: Any) -> Any:
        return self._install()(frame, event, arg)

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        try:
            tracer = self._line_tracers[frame.f_code.co_filename]
        except KeyError:
            number = guarded(request.source_number, filename := frame.f_code.co_filename)
            tracer = None if number is None else self._line_tracer(number)
            self._line_tracers[filename] = tracer
        if tracer and self._inline is not None:
            if (code := frame.f_code) not in self._inline:
                self._inline[code] = inline_bodies.offsets(code)
            frame.f_trace_opcodes = bool(self._inline[code])
        return tracer

    def _line_tracer(self, number: int) -> Callable[..., Any]:
        seen: set[int] = set()

        def on_event(frame: FrameType, event: str, arg: Any) -> Any:
            if event == "opcode" and self._inline:
                line = -self._inline[frame.f_code].get(frame.f_lasti, 0)
            else:
                line = frame.f_lineno if event == "line" else 0
            if line and line not in seen:
                if not seen:
                    self._seen.append(seen)
                seen.add(line)
                log.add_lines(number, (line,))
            return on_event

        return on_event


def _load_c_tracer() -> Any:
    from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec

    name, path = f"{__package__}.tracer", f"{request.FOLDER}/tracer{EXTENSION_SUFFIXES[0]}"
    loader = ExtensionFileLoader(name, path)
    module = loader.create_module(ModuleSpec(name, loader, origin=path))
    loader.exec_module(module)
    return module


def enter(code: CodeType) -> None:
    """A measured file is about to be executed."""
    if guarded(inline_bodies.read, code):
        _tracer.expect_inline_bodies()
    _tracer.start()


def _flush_and_exit(exit_now: Callable[[int], None], status: int) -> None:
    guarded(log.flush)
    exit_now(status)


def _flush_and_send(send: Callable[..., None], *args: Any) -> None:
    """A pool's workers are ended by a signal, once they have sent their results."""
    if not log.is_runner:
        guarded(log.flush)
    send(*args)


def _after_fork() -> None:
    guarded(_tracer.after_fork)
    if not HAS_MONITORING:
        around(os, "_exit", _flush_and_exit)


_tracer = Monitor() if HAS_MONITORING else Tracer()
start = _tracer.start
log.before_flush.append(_tracer.flush)
atexit.register(guarded, log.flush)
os.register_at_fork(after_in_child=_after_fork)
if not HAS_MONITORING:
    when_imported(
        "multiprocessing.connection",
        lambda module: around(module.Connection, "_send_bytes", _flush_and_send),
    )
