"""Runs the agents of several steps at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from wfm import agents
from wfm.agents.protocol import AgentError, Reply, Request
from wfm.conductor.steps import Step
from wfm.config import Limits
from wfm.store import guards

MAX_AT_ONCE = 8
_POLL_SECONDS = 0.5

Outcome = Reply | AgentError


@dataclass(frozen=True)
class Setting:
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
    steps: Sequence[Step], setting: Setting, is_called_off: Callable[[], bool]
) -> tuple[list[Outcome], bool]:
    """Each step's outcome, and whether Ctrl-C ended the wait. No agent outlives this."""
    stop, interrupted = threading.Event(), False
    share = setting.cost_left and setting.cost_left / len(steps)
    with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
        futures: list[Future[Outcome]] = []
        try:
            futures += [pool.submit(_ask, step, setting, share, stop) for step in steps]
            while wait(futures, _POLL_SECONDS).not_done and not is_called_off():
                pass
        except KeyboardInterrupt:
            interrupted = True
        finally:
            stop.set()
    return [future.result() for future in futures], interrupted


def _ask(step: Step, setting: Setting, max_cost: float | None, stop: threading.Event) -> Outcome:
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
        objection=lambda path: (
            guards.record_objection(path) or guards.broken_rule(step.rules, path)
        ),
        progress=lambda message: setting.progress(f"{name}: {message}"),
        stop=stop,
    )
    try:
        return agents.named(step.agent).ask(request)
    except AgentError as error:
        return error
