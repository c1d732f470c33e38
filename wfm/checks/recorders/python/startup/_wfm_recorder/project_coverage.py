"""Shares a process with the project's own coverage.py, and leaves its report as it would be.

Before Python 3.12 only one of the two can trace. Theirs does, and is made to trace the measured
files too. Those that it would have left out, and wfm's own, are hidden whenever it saves its data.
"""

from __future__ import annotations

import copy
import os
import sys

from . import request
from .log import log
from .patching import around, guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_OWN_FILES = os.path.realpath(os.path.dirname(os.path.dirname(__file__))) + "/"
_MUST_SHARE = not hasattr(sys, "monitoring") and bool(request.MEASURED)


class SharedCollector:
    def __init__(self, collector: Any) -> None:
        self._collector, self._should_trace = collector, collector.should_trace
        self._numbers: dict[str, int] = {}
        self._added: set[str] = set()
        self._taken: dict[str, Any] = {}
        """What has been moved out of the collector's data, to tell one test from the next."""
        # How arcs are stored varies with the version, so a copy of the collector decodes them.
        self._decoder = decoder = copy.copy(collector)
        decoder.covdata, decoder.tracers, decoder.file_tracers = self, [], {}
        decoder._activity, decoder.mapped_file_dict = lambda: True, dict
        around(collector, "flush_data", self._save)
        if _MUST_SHARE:
            from . import tracing

            for each in (collector, *getattr(collector, "tracers", ())):
                each.should_trace = self._disposition
            around(collector, "pause", lambda pause: (pause(), guarded(tracing.start))[0])
            log.before_flush.append(lambda: guarded(self._take))
            os.register_at_fork(after_in_child=lambda: guarded(self._move))

    def add_lines(self, files: dict[str, Any]) -> None:
        for name, lines in files.items():
            log.add_lines(self._numbers[name], list(lines))

    def add_arcs(self, files: dict[str, Any]) -> None:
        self.add_lines({name: {to for _, to in arcs if to > 0} for name, arcs in files.items()})

    def add_file_tracers(self, files: dict[str, str]) -> None:
        """The decoder calls this, like the two above, on what it takes for a `CoverageData`."""

    def _disposition(self, filename: str, frame: FrameType) -> Any:
        disposition = self._should_trace(filename, frame)
        number = guarded(request.source_number, filename)
        if number is not None and not disposition.file_tracer:
            if not disposition.trace:
                disposition.trace, disposition.source_filename = True, f"{filename} (wfm)"
                self._added.add(disposition.source_filename)
            self._numbers[disposition.source_filename] = number
        return disposition

    def _move(self) -> dict[str, Any]:
        data = self._collector.data
        moved = {name: data[name].copy() for name in list(self._numbers) if data.get(name)}
        for name, items in moved.items():
            if isinstance(items, set):
                data[name] -= items
            else:  # A dictionary, before version 6.
                data[name].clear()
            if name not in self._added:
                self._taken.setdefault(name, type(items)()).update(items)
        return moved

    def _take(self) -> None:
        if moved := self._move():
            self._decoder.data = moved
            type(self._decoder).flush_data(self._decoder)

    def _save(self, flush_data: Callable[[], bool]) -> bool:
        guarded(self._take)
        data = self._collector.data
        while self._taken:
            name, items = self._taken.popitem()
            data.setdefault(name, type(items)()).update(items)
        self._collector.data = {
            name: items
            for name, items in data.copy().items()
            if name not in self._added and not name.startswith(_OWN_FILES)
        }
        try:
            return flush_data()
        finally:
            self._collector.data = data


def attach(module: Any) -> None:
    def start(original: Callable[[Any], None], collector: Any) -> None:
        if "flush_data" not in vars(collector):
            guarded(SharedCollector, collector)
        original(collector)

    around(module.Collector, "start", start)
    for collector in module.Collector._collectors:  # A .pth file may have started one.
        SharedCollector(collector)
