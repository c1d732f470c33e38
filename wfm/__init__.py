"""Agents propose, git proves.

The names in `__all__` are the public API. Every module below this one is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from wfm.errors import InputError, WfmError
from wfm.version import VERSION

if TYPE_CHECKING:
    from wfm.conductor.launching import resume
    from wfm.contracts.importing import import_workflow
    from wfm.dashboard.page import write_dashboard
    from wfm.engine.acts.by_agent import ask, checkpoint, next_step, submit
    from wfm.engine.acts.by_person import (
        abort,
        answer,
        approve,
        modify,
        reject,
        retry,
        skip,
        switch,
    )
    from wfm.engine.acts.looking import history, status
    from wfm.engine.acts.starting import start
    from wfm.engine.telling.position import Position
    from wfm.events.connecting.connect import Connection, connect
    from wfm.findings.implement import implement
    from wfm.findings.model import Finding
    from wfm.findings.planning.review import Choice, Plan, Remedy, Reviewer
    from wfm.findings.report import Report
    from wfm.findings.revert import RevertReport, revert
    from wfm.findings.sources import Source
    from wfm.learning.lessons import decide_pattern, learn
    from wfm.learning.patterns import patterns
    from wfm.learning.proposals.deciding import decide_proposal
    from wfm.learning.proposals.listing import proposals
    from wfm.learning.proposals.reviewing import open_proposal, sync_proposals
    from wfm.manager.plans.drafting import plan_for
    from wfm.manager.plans.result import WorkflowPlan
    from wfm.manager.plans.running import run
    from wfm.manager.routing.router import route
    from wfm.memory.failures import record_error
    from wfm.memory.init import init
    from wfm.memory.notes import recall, remember
    from wfm.memory.session_events import session_end, session_start, set_focus
    from wfm.memory.task_events import task_done, task_resume, task_start
    from wfm.memory.upkeep import restore_memory, save, seal_memory, verify_memory

__version__ = VERSION
__all__ = [
    "Choice",
    "Connection",
    "Finding",
    "InputError",
    "Plan",
    "Position",
    "Remedy",
    "Report",
    "RevertReport",
    "Reviewer",
    "Source",
    "WfmError",
    "WorkflowPlan",
    "abort",
    "answer",
    "approve",
    "ask",
    "checkpoint",
    "connect",
    "decide_pattern",
    "decide_proposal",
    "history",
    "implement",
    "import_workflow",
    "init",
    "learn",
    "modify",
    "next_step",
    "open_proposal",
    "patterns",
    "plan_for",
    "proposals",
    "recall",
    "record_error",
    "reject",
    "remember",
    "restore_memory",
    "resume",
    "retry",
    "revert",
    "route",
    "run",
    "save",
    "seal_memory",
    "session_end",
    "session_start",
    "set_focus",
    "skip",
    "start",
    "status",
    "submit",
    "switch",
    "sync_proposals",
    "task_done",
    "task_resume",
    "task_start",
    "verify_memory",
    "write_dashboard",
]

_MODULES = {
    "events.connecting.connect": ["Connection", "connect"],
    "conductor.launching": ["resume"],
    "engine.acts.by_agent": ["ask", "checkpoint", "next_step", "submit"],
    "engine.acts.looking": ["history", "status"],
    "engine.acts.by_person": [
        "abort",
        "answer",
        "approve",
        "modify",
        "reject",
        "retry",
        "skip",
        "switch",
    ],
    "engine.telling.position": ["Position"],
    "engine.acts.starting": ["start"],
    "findings.implement": ["implement"],
    "findings.model": ["Finding"],
    "findings.planning.review": ["Choice", "Plan", "Remedy", "Reviewer"],
    "findings.report": ["Report"],
    "findings.revert": ["RevertReport", "revert"],
    "findings.sources": ["Source"],
    "contracts.importing": ["import_workflow"],
    "dashboard.page": ["write_dashboard"],
    "learning.lessons": ["decide_pattern", "learn"],
    "learning.patterns": ["patterns"],
    "learning.proposals.deciding": ["decide_proposal"],
    "learning.proposals.listing": ["proposals"],
    "learning.proposals.reviewing": ["open_proposal", "sync_proposals"],
    "manager.plans.drafting": ["plan_for"],
    "manager.plans.result": ["WorkflowPlan"],
    "manager.plans.running": ["run"],
    "manager.routing.router": ["route"],
    "memory.failures": ["record_error"],
    "memory.init": ["init"],
    "memory.notes": ["recall", "remember"],
    "memory.session_events": ["session_end", "session_start", "set_focus"],
    "memory.task_events": ["task_done", "task_resume", "task_start"],
    "memory.upkeep": ["restore_memory", "save", "seal_memory", "verify_memory"],
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts without pydantic and libgit2."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"wfm.{module}"), name)
    raise AttributeError(f"module 'wfm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
