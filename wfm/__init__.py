"""Agents propose, git proves.

The names in `__all__` are the public API. Every module below this one is private.
"""

from typing import TYPE_CHECKING, Any

from wfm.errors import InputError, WfmError
from wfm.version import VERSION

if TYPE_CHECKING:
    from wfm.dashboard.page import write_dashboard
    from wfm.engine.approvals import abort, answer, approve, modify, reject, retry, skip, switch
    from wfm.engine.headless.launch import resume
    from wfm.engine.resume import checkpoint
    from wfm.engine.start import start
    from wfm.engine.status import Position, history, status
    from wfm.engine.submit import ask, next_step, submit
    from wfm.extras.prose_workflows.importer import import_workflow
    from wfm.findings.implement import implement
    from wfm.findings.model import Finding
    from wfm.findings.plan import Choice, Plan, Remedy, Reviewer
    from wfm.findings.report import Report
    from wfm.findings.revert import RevertReport, revert
    from wfm.findings.sources import Source
    from wfm.learning.learn import decide_pattern, learn
    from wfm.learning.patterns import patterns
    from wfm.learning.proposals.decide import decide_proposal
    from wfm.learning.proposals.listing import proposals
    from wfm.learning.proposals.review import open_proposal, sync_proposals
    from wfm.maintenance.connect import Connection, connect
    from wfm.memory.errors import record_error
    from wfm.memory.init import init
    from wfm.memory.recall import recall
    from wfm.memory.remember import remember
    from wfm.memory.restore import restore_memory
    from wfm.memory.save import save
    from wfm.memory.seal import seal_memory
    from wfm.memory.sessions import session_end, session_start, set_focus
    from wfm.memory.tasks import task_done, task_resume, task_start
    from wfm.memory.verify import verify_memory
    from wfm.routing.plan import WorkflowPlan, plan_for
    from wfm.routing.router import route
    from wfm.routing.run import run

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
    "Choice": "wfm.findings.plan:Choice",
    "Connection": "wfm.maintenance.connect:Connection",
    "Finding": "wfm.findings.model:Finding",
    "Plan": "wfm.findings.plan:Plan",
    "Position": "wfm.engine.status:Position",
    "Remedy": "wfm.findings.plan:Remedy",
    "Report": "wfm.findings.report:Report",
    "RevertReport": "wfm.findings.revert:RevertReport",
    "Reviewer": "wfm.findings.plan:Reviewer",
    "Source": "wfm.findings.sources:Source",
    "WorkflowPlan": "wfm.routing.plan:WorkflowPlan",
    "abort": "wfm.engine.approvals:abort",
    "answer": "wfm.engine.approvals:answer",
    "approve": "wfm.engine.approvals:approve",
    "ask": "wfm.engine.submit:ask",
    "checkpoint": "wfm.engine.resume:checkpoint",
    "connect": "wfm.maintenance.connect:connect",
    "decide_pattern": "wfm.learning.learn:decide_pattern",
    "decide_proposal": "wfm.learning.proposals.decide:decide_proposal",
    "history": "wfm.engine.status:history",
    "implement": "wfm.findings.implement:implement",
    "import_workflow": "wfm.extras.prose_workflows.importer:import_workflow",
    "init": "wfm.memory.init:init",
    "learn": "wfm.learning.learn:learn",
    "modify": "wfm.engine.approvals:modify",
    "next_step": "wfm.engine.submit:next_step",
    "open_proposal": "wfm.learning.proposals.review:open_proposal",
    "patterns": "wfm.learning.patterns:patterns",
    "plan_for": "wfm.routing.plan:plan_for",
    "proposals": "wfm.learning.proposals.listing:proposals",
    "recall": "wfm.memory.recall:recall",
    "record_error": "wfm.memory.errors:record_error",
    "reject": "wfm.engine.approvals:reject",
    "remember": "wfm.memory.remember:remember",
    "restore_memory": "wfm.memory.restore:restore_memory",
    "resume": "wfm.engine.headless.launch:resume",
    "retry": "wfm.engine.approvals:retry",
    "revert": "wfm.findings.revert:revert",
    "route": "wfm.routing.router:route",
    "run": "wfm.routing.run:run",
    "save": "wfm.memory.save:save",
    "seal_memory": "wfm.memory.seal:seal_memory",
    "session_end": "wfm.memory.sessions:session_end",
    "session_start": "wfm.memory.sessions:session_start",
    "set_focus": "wfm.memory.sessions:set_focus",
    "skip": "wfm.engine.approvals:skip",
    "start": "wfm.engine.start:start",
    "status": "wfm.engine.status:status",
    "submit": "wfm.engine.submit:submit",
    "switch": "wfm.engine.approvals:switch",
    "sync_proposals": "wfm.learning.proposals.review:sync_proposals",
    "task_done": "wfm.memory.tasks:task_done",
    "task_resume": "wfm.memory.tasks:task_resume",
    "task_start": "wfm.memory.tasks:task_start",
    "verify_memory": "wfm.memory.verify:verify_memory",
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
