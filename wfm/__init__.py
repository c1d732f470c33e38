"""Agents propose, git proves.

The names in `__all__` are the public API. Every module below this one is private.
"""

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

_LAZY = {
    "Choice": "wfm.findings.planning.review:Choice",
    "Connection": "wfm.events.connecting.connect:Connection",
    "Finding": "wfm.findings.model:Finding",
    "Plan": "wfm.findings.planning.review:Plan",
    "Position": "wfm.engine.telling.position:Position",
    "Remedy": "wfm.findings.planning.review:Remedy",
    "Report": "wfm.findings.report:Report",
    "RevertReport": "wfm.findings.revert:RevertReport",
    "Reviewer": "wfm.findings.planning.review:Reviewer",
    "Source": "wfm.findings.sources:Source",
    "WorkflowPlan": "wfm.manager.plans.result:WorkflowPlan",
    "abort": "wfm.engine.acts.by_person:abort",
    "answer": "wfm.engine.acts.by_person:answer",
    "approve": "wfm.engine.acts.by_person:approve",
    "ask": "wfm.engine.acts.by_agent:ask",
    "checkpoint": "wfm.engine.acts.by_agent:checkpoint",
    "connect": "wfm.events.connecting.connect:connect",
    "decide_pattern": "wfm.learning.lessons:decide_pattern",
    "decide_proposal": "wfm.learning.proposals.deciding:decide_proposal",
    "history": "wfm.engine.acts.looking:history",
    "implement": "wfm.findings.implement:implement",
    "import_workflow": "wfm.contracts.importing:import_workflow",
    "init": "wfm.memory.init:init",
    "learn": "wfm.learning.lessons:learn",
    "modify": "wfm.engine.acts.by_person:modify",
    "next_step": "wfm.engine.acts.by_agent:next_step",
    "open_proposal": "wfm.learning.proposals.reviewing:open_proposal",
    "patterns": "wfm.learning.patterns:patterns",
    "plan_for": "wfm.manager.plans.drafting:plan_for",
    "proposals": "wfm.learning.proposals.listing:proposals",
    "recall": "wfm.memory.notes:recall",
    "record_error": "wfm.memory.failures:record_error",
    "reject": "wfm.engine.acts.by_person:reject",
    "remember": "wfm.memory.notes:remember",
    "restore_memory": "wfm.memory.upkeep:restore_memory",
    "resume": "wfm.conductor.launching:resume",
    "retry": "wfm.engine.acts.by_person:retry",
    "revert": "wfm.findings.revert:revert",
    "route": "wfm.manager.routing.router:route",
    "run": "wfm.manager.plans.running:run",
    "save": "wfm.memory.upkeep:save",
    "seal_memory": "wfm.memory.upkeep:seal_memory",
    "session_end": "wfm.memory.session_events:session_end",
    "session_start": "wfm.memory.session_events:session_start",
    "set_focus": "wfm.memory.session_events:set_focus",
    "skip": "wfm.engine.acts.by_person:skip",
    "start": "wfm.engine.acts.starting:start",
    "status": "wfm.engine.acts.looking:status",
    "submit": "wfm.engine.acts.by_agent:submit",
    "switch": "wfm.engine.acts.by_person:switch",
    "sync_proposals": "wfm.learning.proposals.reviewing:sync_proposals",
    "task_done": "wfm.memory.task_events:task_done",
    "task_resume": "wfm.memory.task_events:task_resume",
    "task_start": "wfm.memory.task_events:task_start",
    "verify_memory": "wfm.memory.upkeep:verify_memory",
    "write_dashboard": "wfm.dashboard.page:write_dashboard",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts without pydantic and libgit2."""
    if name in _LAZY:
        import pkgutil

        return pkgutil.resolve_name(_LAZY[name])
    raise AttributeError(f"module 'wfm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
