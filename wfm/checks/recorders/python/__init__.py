"""The recorder for pytest, unittest and any other Python process.

`startup/` goes on `PYTHONPATH`, so each process imports its `sitecustomize`. That reads the request
from the recorder's folder and writes logs there, which `logs` reads.
"""

import functools
import importlib.util
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from wfm.checks.recorders.base import Recorder
from wfm.checks.recorders.python.logs import read_logs
from wfm.checks.recording import Recording
from wfm.languages.environment import prepend
from wfm.languages.python_env import STARTUP_VARIABLE
from wfm.process import Completed

_STARTUP = Path(__file__).with_name("startup")


class PythonRecorder(Recorder):
    def prepare(self, env: Mapping[str, str]) -> dict[str, str]:
        request = self.request
        self._write("settings", [f"{self.root.resolve()}/", request.on_failure])
        self._write("measure", request.measure)
        if request.only is not None:
            self._write("only", request.only)
        if any(path.endswith(".py") for path in request.measure):
            # A copy, since the project may load the same file, and it initialises only once.
            for library in _c_tracers():
                shutil.copyfile(library, self.folder / library.name)
        variables = {
            "PYTHONPATH": env.get("PYTHONPATH", ""),
            STARTUP_VARIABLE: str(_STARTUP),
            "WFM_PYTHON_RECORDER": str(self.folder),
            "WFM_PYTHON_LOG": "",  # wfm may itself be running in a recorded test.
        }
        prepend(variables, "PYTHONPATH", [_STARTUP])
        return variables

    def collect(self, done: Completed, recording: Recording) -> None:
        if logs := sorted(self.folder.glob("*.log")):
            read_logs(logs, self.request, self.root, recording)

    def _write(self, name: str, values: Iterable[str]) -> None:
        text = "".join(f"{value}\0" for value in values)
        (self.folder / name).write_bytes(text.encode("utf-8", "surrogatepass"))


@functools.cache
def _c_tracers() -> list[Path]:
    """coverage.py's extension module, which is used without the rest of its package."""
    spec = importlib.util.find_spec("coverage")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    return list(folder.glob("tracer.*.so")) if folder else []
