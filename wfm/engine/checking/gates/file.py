"""The gate `file`."""

import glob
from collections.abc import Iterator
from pathlib import Path

from wfm.engine.checking.gates.trial import GateKind, Trial
from wfm.engine.deciding.scope import Scope
from wfm.engine.deciding.state import Refusal
from wfm.workflows.model import Gate


def describe_file(scope: Scope, gate: Gate) -> str:
    paths = scope.paths(gate.file or ())
    return f"{', '.join(paths)} exists" if paths else "the files that you name exist"


def check_file(trial: Trial, gate: Gate) -> Iterator[Refusal]:
    """`file: PATHS` exist. A path may be a glob, which at least one file must match."""
    if not (paths := trial.scope.paths(gate.file or ())):
        yield Refusal("file", f"no file was named: `{' '.join(gate.file or ())}` is empty")
    for path in paths:
        if not exists(trial.run.root, path):
            yield Refusal("file", f"{path} does not exist in the repository; create it")


def exists(root: Path, path: str) -> bool:
    if "\0" in path or len(path) > 1000 or path.startswith("/") or ".." in path.split("/"):
        return False
    names = glob.iglob(path, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    wanted = Path.is_dir if path.endswith("/") else Path.is_file
    files = (root / name for group in ([path], names) for name in group)
    return any(wanted(file) and file.resolve().is_relative_to(root) for file in files)


FILE_GATE = GateKind(check_file, describe_file)
