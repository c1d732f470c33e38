"""Imported once by the fork server, to do what every command would repeat."""

import gc
import importlib
from pathlib import Path

import wfm
from wfm.workflows.catalog import Catalog

_IMPORTED_LATE = ("filelock", "pathspec", "psutil", "toon_format")
_SLOW_TO_IMPORT = ("wfm.mcp", "wfm.agents.acp", "wfm.extras.cluster", "wfm.extras.embeddings")
_RUNS_IN_PROJECTS = "wfm.checks.recorders.python.startup"


def _import_wfm():
    for name in _IMPORTED_LATE:
        importlib.import_module(name)
    root = Path(wfm.__file__).parent
    for file in root.rglob("[!_]*.py"):
        name = ".".join(file.relative_to(root.parent).with_suffix("").parts)
        if not name.startswith((*_SLOW_TO_IMPORT, _RUNS_IN_PROJECTS)):
            importlib.import_module(name)


def _parse_built_in_workflows():
    catalog = Catalog(Path("/nonexistent"), alone=True)
    for name in catalog.entries:
        catalog.load(name)


gc.disable()
_import_wfm()
_parse_built_in_workflows()
gc.freeze()
gc.enable()
