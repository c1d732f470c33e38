"""Joins a run of `implement` to the agent that writes its missing fixes."""

import functools
import shlex
from collections.abc import Sequence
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
from wfm.findings.agent_fixes.session import SELF, AcceptedPlan, SessionReplay, StoredSource
from wfm.findings.report import Outcome, Report
from wfm.findings.run import ImplementRun
from wfm.findings.sources import Source

_USUAL_AGENTS = 4
_OF_VERIFICATION = (
    *("verify", "no_worse", "allow_failing", "setup", "copy", "timeout"),
    *("jobs", "cluster"),
)


class StoppedError(WfmError):
    exit_code = 130


@dataclass(frozen=True)
class AgentOptions:
    name: str
    model: str | None
    jobs: int
    limits: Limits
    landing: SessionReplay | None


def choose_agent(
    agent: str | SessionReplay | None, model: str | None, jobs: int | None, config: Config
) -> AgentOptions | None:
    """The settings' agent is no default here: one that was not asked for would cost money."""
    jobs = _USUAL_AGENTS if jobs is None else jobs
    if jobs < 1:
        raise InputError(
            "--jobs must be at least 1", "give how many work trees may be busy at once"
        )
    if model and agent in (None, SELF):
        raise InputError("--model is for an agent that wfm starts", "name one with --agent")
    if agent is None:
        return None
    if isinstance(agent, SessionReplay):
        return AgentOptions(SELF, None, jobs, config.limits, agent)
    if agent != SELF:
        agents.get_driver(agent)
    return AgentOptions(agent, model or config.model_for(agent), jobs, config.limits, None)


def open_fixer(run: ImplementRun, agent_options: AgentOptions, stack: ExitStack) -> AgentFixer:
    how = run.verification
    commands = [*how.verify, *how.no_worse]

    def another_tree() -> Workspace:
        run.progress("preparing a scratch work tree for the agent")
        opened = open_workspace(run.base.repo, run.base.base, how.workspace_setup, commands)
        return stack.enter_context(opened)

    writer: FixWriter
    if agent_options.landing:
        assert run.plan
        agent_options.landing.require_accepted(run.plan)
        writer = agent_options.landing
    else:
        agent = agents.get_driver(agent_options.name)
        writer = HeadlessWriter(
            agent,
            agent_options.model,
            agent_options.limits,
            agent_options.jobs,
            run.id,
            another_tree,
            run.progress,
        )
    keep = functools.partial(run.writer.write, records.DRAFTS)
    return AgentFixer(
        writer, run.tracker, {f.id for f in run.for_agent}, commands, not how.skip, keep
    )


def save_for_session(run: ImplementRun, sources: Sequence[Source], found_at: str | None) -> Report:
    """Keep the accepted plan for the `fix_findings` workflow, which lands it."""
    assert run.plan
    how, wanted = run.verification, run.selection
    options = {
        "cwd": str(run.cwd),
        "scan": run.scanners,
        "found_at": found_at,
        "group": run.grouping.value,
        "verify_commits": run.verify_commits,
        "no_verify": how.skip,
        "no_cache": not how.cache,
        "severity": wanted.severity.value,
        **{name: getattr(how, name) for name in _OF_VERIFICATION},
        **{name: getattr(wanted, name) for name in ("categories", "ids", "include_low")},
        "paths": [_from_anywhere(pattern, run) for pattern in wanted.paths],
    }
    kept = list(map(StoredSource.of, sources))
    AcceptedPlan(id=run.id, plan=run.plan, sources=kept, options=options).save(run.base.repo)
    return run.report(Outcome.ACCEPTED)


def saved_drafts_hint(run: ImplementRun) -> list[str]:
    """What to tell someone whose run has ended before the agent's work could land."""
    file = run.writer.directory / records.DRAFTS
    told = f"the agent's fixes are kept: `wfm implement {shlex.quote(str(file))}` lands them"
    return [told] if file.is_file() else []


def _from_anywhere(pattern: str, run: ImplementRun) -> str:
    return f"{run.base.repo.root}{pattern}" if pattern.startswith("/") else pattern
