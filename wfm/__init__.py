"""Agents propose, git proves.

The names that are imported below are the public API. Every module under this one is private.
"""

import importlib
import re
from typing import TYPE_CHECKING, Any

from wfm.version import VERSION

if TYPE_CHECKING:
    from wfm.dashboard.page import write_dashboard as write_dashboard
    from wfm.engine.approvals import abort as abort
    from wfm.engine.approvals import answer as answer
    from wfm.engine.approvals import approve as approve
    from wfm.engine.approvals import modify as modify
    from wfm.engine.approvals import reject as reject
    from wfm.engine.approvals import retry as retry
    from wfm.engine.approvals import skip as skip
    from wfm.engine.approvals import switch as switch
    from wfm.engine.headless.launch import resume as resume
    from wfm.engine.resume import checkpoint as checkpoint
    from wfm.engine.start import start as start
    from wfm.engine.status import Position as Position
    from wfm.engine.status import history as history
    from wfm.engine.status import status as status
    from wfm.engine.submit import ask as ask
    from wfm.engine.submit import next_step as next_step
    from wfm.engine.submit import submit as submit
    from wfm.errors import InputError as InputError
    from wfm.errors import WfmError as WfmError
    from wfm.extras.prose_workflows.importer import import_workflow as import_workflow
    from wfm.findings.implement import implement as implement
    from wfm.findings.model import Finding as Finding
    from wfm.findings.plan import Choice as Choice
    from wfm.findings.plan import Plan as Plan
    from wfm.findings.plan import Remedy as Remedy
    from wfm.findings.plan import Reviewer as Reviewer
    from wfm.findings.report import Report as Report
    from wfm.findings.revert import RevertReport as RevertReport
    from wfm.findings.revert import revert as revert
    from wfm.findings.sources import Source as Source
    from wfm.learning.learn import decide_pattern as decide_pattern
    from wfm.learning.learn import learn as learn
    from wfm.learning.patterns import patterns as patterns
    from wfm.learning.proposals.decide import decide_proposal as decide_proposal
    from wfm.learning.proposals.listing import proposals as proposals
    from wfm.learning.proposals.review import open_proposal as open_proposal
    from wfm.learning.proposals.review import sync_proposals as sync_proposals
    from wfm.maintenance.connect import Connection as Connection
    from wfm.maintenance.connect import connect as connect
    from wfm.memory.errors import record_error as record_error
    from wfm.memory.init import init as init
    from wfm.memory.recall import recall as recall
    from wfm.memory.remember import remember as remember
    from wfm.memory.restore import restore_memory as restore_memory
    from wfm.memory.save import save as save
    from wfm.memory.seal import seal_memory as seal_memory
    from wfm.memory.sessions import next_steps as next_steps
    from wfm.memory.sessions import session_end as session_end
    from wfm.memory.sessions import session_start as session_start
    from wfm.memory.sessions import set_focus as set_focus
    from wfm.memory.tasks import task_done as task_done
    from wfm.memory.tasks import task_resume as task_resume
    from wfm.memory.tasks import task_start as task_start
    from wfm.memory.tidy import tidy_memory as tidy_memory
    from wfm.memory.verify import verify_memory as verify_memory
    from wfm.proof.prove import prove as prove
    from wfm.proof.report import Proof as Proof
    from wfm.routing.plan import WorkflowPlan as WorkflowPlan
    from wfm.routing.plan import plan_for as plan_for
    from wfm.routing.router import route as route
    from wfm.routing.run import run as run
else:
    # Running those imports would load all of wfm, which is too slow for a hook or a command. So the
    # list is read from this file, and each name is imported on first use. lazy-loader does the
    # same from a stub, but would add 2.4 ms to every tool call of an agent.
    with open(__file__, encoding="utf-8") as _source:  # noqa: PTH123 - pathlib is slow to import.
        _IMPORTS = re.findall(r"from (wfm\S+) import \W*(\w+) as ", _source.read())
    _MODULES = {name: module for module, name in _IMPORTS}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'wfm' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = VERSION
