"""One agent's turn at one phase: who does it, with what prompt and what permission."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from wfm import agents
from wfm.agents.base import Access, AgentError, Reply, Request
from wfm.config import Limits
from wfm.engine import prompts
from wfm.engine.gates import protected_paths
from wfm.engine.state.model import HeadlessConfig
from wfm.engine.state.variables import Scope
from wfm.engine.subworkflows.run_tree import pending_turns
from wfm.engine.workflow_run import WorkflowRun
from wfm.runs.protected_paths import PathRule, broken_rule, record_deny_reason
from wfm.workflows.model import Phase

PathPatterns = tuple[list[str], list[str]]
"""Patterns, with their exceptions."""


@dataclass(frozen=True)
class AgentStep:
    run: str
    workflow: str
    phase: Phase
    name: str
    """For people: the phase, and its workflow if that is part of another."""
    agent: str
    model: str | None
    prompt: str
    access: Access
    off_limits: list[PathPatterns]
    """Changes to these are rolled back."""
    rules: list[PathRule]


def next_steps(root: WorkflowRun, lead: HeadlessConfig) -> list[AgentStep]:
    """Those that can share the work tree. A phase that must find it unchanged goes first."""
    steps = [
        _step(turn.run, turn.phase, lead) for turn in pending_turns(root) if turn.need == "agent"
    ]
    reading = [step for step in steps if step.access == "read"]
    return reading or [step for step in steps if step.off_limits][:1] or steps


def _step(run: WorkflowRun, phase: Phase, lead: HeadlessConfig) -> AgentStep:
    state = run.state
    is_mending = bool(state.failed_recheck) or phase.doer != "agent"
    off_limits = [] if is_mending else _off_limits(run, phase)
    is_read_only = (["*"], []) in off_limits
    role = lead.roles.get(phase.role or "")
    agent = (role and role.agent) or lead.agent
    if is_mending:
        prompt = prompts.fix_prompt(state, phase, state.refusals_of(phase.id), None)
    else:
        prompt = prompts.phase_prompt(state, phase, None)
    return AgentStep(
        run=run.id,
        workflow=state.workflow.name,
        phase=phase,
        name=f"{state.workflow.name}/{phase.id}" if run.parent else phase.id,
        agent=agent,
        # One agent's model means nothing to another.
        model=(role and role.model) or (lead.model if agent == lead.agent else None),
        prompt=prompt,
        access=(not is_mending and phase.access) or ("read" if is_read_only else "write"),
        off_limits=off_limits,
        rules=protected_paths.rules(run, None if is_mending else phase),
    )


def _off_limits(run: WorkflowRun, phase: Phase) -> list[PathPatterns]:
    """An analysis changes nothing but what its gates ask for, unless they say otherwise."""
    found, state = protected_paths.unchanged_patterns(run, phase), run.state
    is_stated = phase.access == "write" or any(gate.unchanged for gate in phase.gates)
    if phase.access == "read" or not (is_stated or state.workflow.kind == "implementation"):
        scope = Scope(state, phase)
        wanted = [scope.paths(gate.file) for gate in phase.gates if gate.file]
        # A file that the answer will name could be any.
        found += [(["*"], [path for paths in wanted for path in paths])] if all(wanted) else []
    return [(fence, [*gaps, *state.allowed]) for fence, gaps in found]


# MERGED conductor.asking: Runs the agents of several steps at once.


MAX_AT_ONCE = 8
_POLL_SECONDS = 0.5

StepOutcome = Reply | AgentError


@dataclass(frozen=True)
class BatchSettings:
    """What the steps of one batch share."""

    run: str
    root: Path
    env: dict[str, str]
    commands: tuple[str, ...]
    background: str
    limits: Limits
    cost_left: float | None
    progress: Callable[[str], None]


def ask_all(
    steps: Sequence[AgentStep], setting: BatchSettings, is_called_off: Callable[[], bool]
) -> tuple[list[StepOutcome], bool]:
    """Each step's outcome, and whether Ctrl-C ended the wait. No agent outlives this."""
    stop, interrupted = threading.Event(), False
    share = setting.cost_left and setting.cost_left / len(steps)
    with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
        futures: list[Future[StepOutcome]] = []
        try:
            futures += [pool.submit(_ask, step, setting, share, stop) for step in steps]
            while wait(futures, _POLL_SECONDS).not_done and not is_called_off():
                pass
        except KeyboardInterrupt:
            interrupted = True
        finally:
            stop.set()
    return [future.result() for future in futures], interrupted


def _ask(
    step: AgentStep, setting: BatchSettings, max_cost: float | None, stop: threading.Event
) -> StepOutcome:
    if stop.is_set():
        return AgentError("stopped", f"{step.agent} was stopped")
    name = step.name
    setting.progress(f"{name}: {step.agent} begins" + (", read-only" * (step.access == "read")))
    request = Request(
        prompt="\n\n".join(filter(None, [step.prompt, setting.background])),
        cwd=setting.root,
        access=step.access,
        timeout=setting.limits.agent_timeout,
        env=setting.env
        | {"WFM_RUN": setting.run, "WFM_WORKFLOW": step.workflow, "WFM_PHASE": step.phase.id},
        model=step.model,
        max_turns=setting.limits.turns,
        max_cost=max_cost,
        commands=setting.commands,
        edit_deny_reason=lambda path: record_deny_reason(path) or broken_rule(step.rules, path),
        progress=lambda message: setting.progress(f"{name}: {message}"),
        stop=stop,
    )
    try:
        return agents.get_driver(step.agent).ask(request)
    except AgentError as error:
        return error
