"""Importing this sets a process to be recorded: it waits for runners and for measured files."""

from __future__ import annotations

import os
import sys

from . import request
from .log import log
from .patching import guarded, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_ATTACHED = {
    "_pytest.config": "pytest_plugin",
    "unittest": "unittest_hooks",
    "coverage.collector": "project_coverage",
}
_RUNNER_FOLDERS = ("/_pytest/", "/unittest/main.py")
_VARIABLES = {name: value for name, value in os.environ.items() if name.startswith("WFM_PYTHON_")}
_has_run_project = False


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "exec":
        guarded(_on_exec, args[0])
    elif event == "open":
        guarded(_on_open, *args)


def _on_exec(code: Any) -> None:
    global _has_run_project
    filename = code.co_filename
    if not _has_run_project and request.is_project_code(filename):
        _has_run_project = True
        log.write('["project"]\n')
    if (number := request.source_number(filename)) is not None:
        log.add_import(number)
        _load("tracing").enter(code)


def _on_open(path: Any, mode: str | None, flags: int) -> None:
    name = path if isinstance(path, (str, bytes, int)) else os.fspath(path)
    if not isinstance(name, str) or flags & (os.O_WRONLY | os.O_TRUNC):
        return
    kind = "source read" if name.endswith(".py") else "opened" if log.suite else None
    if kind and (found := request.measured_path(name)) and (log.in_test or _is_called_by_project()):
        log.write(f'["{kind}", {request.MEASURED[found]}]\n')


def _is_called_by_project() -> bool:
    """A script of the project's that started the runner does not count."""
    frame: FrameType | None = sys._getframe()
    while frame and not any(folder in frame.f_code.co_filename for folder in _RUNNER_FOLDERS):
        if request.is_project_code(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def _pass_variables(event: str, args: tuple[Any, ...]) -> None:
    """tox gives its commands only the variables that it knows."""
    if event == "subprocess.Popen" and isinstance(env := args[3], dict):
        startup, path = _VARIABLES["WFM_PYTHON_STARTUP"], env.get("PYTHONPATH")
        env.update(_VARIABLES, PYTHONPATH=f"{startup}:{path}" if path else startup)


def _load(name: str) -> Any:
    return __import__(f"{__package__}.{name}", fromlist=["*"])


def _attach(theirs: str, ours: str) -> None:
    when_imported(theirs, lambda module: _load(ours).attach(module))


for _names in _ATTACHED.items():
    _attach(*_names)
if not log.suite:
    when_imported("tox.run", lambda _: sys.addaudithook(_pass_variables))
os.register_at_fork(after_in_child=log.after_fork)
if request.MEASURED:
    sys.addaudithook(_audit)
