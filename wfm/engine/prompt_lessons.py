"""Chooses the lessons for a phase's prompt: those on the files that the request and plans name."""

import re
from collections.abc import Iterable

from wfm.engine.state.model import RunState
from wfm.engine.state.variables import strings_in
from wfm.engine.workflow_run import WorkflowRun
from wfm.workflows.model import Phase

_MAY_NAME_A_PATH = re.compile(r"\w[./]\w|\w/")


def lessons_for(
    run: WorkflowRun, phase: Phase, agent: str | None = None, *, has_context: bool = False
) -> str:
    """A list for the prompt. An agent that `has_context` has seen the run's earlier prompts."""
    state, progress = run.state, run.state.phases[phase.id]
    answered = [id for id in state.values if state.workflow.phase(id).performer == "agent"]
    item = " ".join(strings_in(progress.items[progress.index : progress.index + 1]))
    text = f"{item} {_named(state, answered)}"
    if phase.performer != "agent" or not _MAY_NAME_A_PATH.search(text):
        return ""
    from wfm.memory import lessons  # `wfm status` imports this module, and needs no bank.
    from wfm.memory.bank import Bank

    bank = Bank.in_checkout(run.checkout)
    index = lessons.current_index(bank, run.checkout.git_dir)
    found = index.about(index.named_in(text), agent)
    if has_context and answered:
        earlier = index.about(index.named_in(_named(state, answered[:-1])), agent)
        found = [lesson for lesson in found if lesson not in earlier]
    return lessons.show(bank, found).text if found else ""


def _named(state: RunState, phases: Iterable[str]) -> str:
    """The request, and the agent's answers in these phases."""
    return " ".join([state.config.request, *strings_in([state.values[id] for id in phases])])
