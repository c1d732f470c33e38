"""Agents propose, git proves.

The names in `__all__` are the public API. Every module below this one is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from wfm.errors import InputError, WfmError

if TYPE_CHECKING:
    from wfm.findings.implement import implement
    from wfm.findings.model import Finding
    from wfm.findings.planning.review import Choice, Plan, Remedy, Reviewer
    from wfm.findings.report import Report
    from wfm.findings.revert import RevertReport, revert
    from wfm.findings.sources import Source

__version__ = "0.1.0"
__all__ = [
    "Choice",
    "Finding",
    "InputError",
    "Plan",
    "Remedy",
    "Report",
    "RevertReport",
    "Reviewer",
    "Source",
    "WfmError",
    "implement",
    "revert",
]

_MODULES = {
    "implement": ["implement"],
    "model": ["Finding"],
    "report": ["Report"],
    "revert": ["revert", "RevertReport"],
    "planning.review": ["Choice", "Plan", "Remedy", "Reviewer"],
    "sources": ["Source"],
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts without pydantic and libgit2."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"wfm.findings.{module}"), name)
    raise AttributeError(f"module 'wfm' has no attribute {name!r}")
