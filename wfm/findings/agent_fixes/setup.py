"""Sets up the agent that writes the missing fixes of a run of `implement`."""

import functools
import shlex
from contextlib import ExitStack
from dataclasses import dataclass

from wfm import agents
from wfm.checks.workspace import Workspace, open_workspace
from wfm.config import Config, Limits
from wfm.errors import InputError, WfmError
from wfm.findings import records
from wfm.findings.agent_fixes.fixer import AgentFixer
from wfm.findings.agent_fixes.headless import HeadlessWriter
from wfm.findings.agent_fixes.prompts import FixWriter
from wfm.findings.agent_fixes.session import SELF, SessionReplay
from wfm.findings.run import ImplementRun

_DEFAULT_JOBS = 4


class StoppedError(WfmError):
    exit_code = 130


@dataclass(frozen=True)
class FixAgentOptions:
    name: str
    model: str | None
    jobs: int
    limits: Limits
    replay: SessionReplay | None = None


def choose_agent(
    agent: str | None, model: str | None, jobs: int | None, config: Config
) -> FixAgentOptions | None:
    """Validate the agent's options. The configured agent is no default, since it costs money."""
    jobs = _DEFAULT_JOBS if jobs is None else jobs
    if model and agent in (None, SELF):
        raise InputError("--model is for an agent that wfm starts", "name one with --agent")
    if agent is None:
        return None
    if agent != SELF:
        agents.get_driver(agent)
    return FixAgentOptions(agent, model or config.model_for(agent), jobs, config.limits)


def open_fixer(run: ImplementRun, options: FixAgentOptions, stack: ExitStack) -> AgentFixer:
    how = run.verification
    commands = [*how.verify, *how.no_worse]

    def another_tree() -> Workspace:
        run.progress("preparing a scratch work tree for the agent")
        opened = open_workspace(run.base.repo, run.base.base, how.workspace_setup, commands)
        return stack.enter_context(opened)

    writer: FixWriter
    if options.replay:
        assert run.plan
        options.replay.require_accepted(run.plan)
        writer = options.replay
    else:
        agent = agents.get_driver(options.name)
        writer = HeadlessWriter(
            agent,
            options.model,
            options.limits,
            options.jobs,
            run.id,
            another_tree,
            run.progress,
        )
    save_drafts = functools.partial(run.writer.write, records.DRAFTS)
    assigned = {finding.id for finding in run.for_agent}
    return AgentFixer(
        writer, run.tracker, assigned, commands, not how.skip, save_drafts, run.redact
    )


def saved_drafts_hint(run: ImplementRun) -> list[str]:
    """How to land the saved drafts, if the run has ended with any."""
    file = run.writer.directory / records.DRAFTS
    hint = f"the agent's fixes are kept: `wfm implement {shlex.quote(str(file))}` lands them"
    return [hint] if file.is_file() else []
