"""Where a run stands, as every command reports it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wfm.engine import digest, prompts, run_tree
from wfm.engine.run import Run
from wfm.engine.state import Data, Refusal, State, Status
from wfm.engine.turns import Need, Turn, turns
from wfm.engine.variables import Scope
from wfm.git.hooks import blocking_hooks
from wfm.git.repo import Repo
from wfm.runs.index import FINDINGS_FILE
from wfm.text import count, join_first, one_line
from wfm.workflows import validate
from wfm.workflows.model import Phase, Workflow

if TYPE_CHECKING:
    from wfm.checks.checkout_watch import CheckoutWatch


# MERGED engine.telling.notices: What has happened during a command that is worth saying.


def since_opened(root: Run) -> list[str]:
    events = (event for run in run_tree.touched(root) for event in run.full_events[run.known :])
    said = (_BY_KIND[event.kind](event.data) for event in events if event.kind in _BY_KIND)
    return [notice for notice in said if notice]


def _approval(data: Data) -> str | None:
    if data.get("waived"):
        return f"the approval of {data['phase']} is waived, as the run is autonomous"
    since = data.get("since")
    return f"this approval also covers later changes to {join_first(since, 10)}" if since else None


def _baseline(data: Data) -> str | None:
    failing = join_first(data["failing"], 5)
    return f"these fail already, and must pass in the end too: {failing}" if failing else None


def _handoffs(data: Data) -> str:
    said = []
    for handoff in data.get("handoffs", ()):
        given, missing = ", ".join(handoff["fields"]) or "nothing", ", ".join(handoff["missing"])
        lack = f"; it is incomplete without {missing}" if missing else ""
        said.append(f"{handoff['source']} hands {handoff['target']}: {given}{lack}")
    return ". ".join(said)


def _hooks(data: Data) -> str:
    said = (
        [f"the pre-commit hook rewrote {join_first(data['rewrote'], 5)}"] if data["rewrote"] else []
    )
    if "pre-commit" in data["unmet"]:
        said.append(
            "the pre-commit hook rejects even the run's base, so it has not judged the work"
        )
    if "commit-msg" in data["unmet"]:
        said.append("the commit-msg hook rejects wfm's messages; squash or reword the commits")
    return "; ".join(said)


def _jump(data: Data) -> str | None:
    if data["kind"] != "sent back":
        return data.get("standing")
    return f"{data['phase']} sends the run back to {data['to']}: {one_line(data['why'], 160)}"


def _memory(data: Data) -> str | None:
    cures = (f"seen before, in {memory['path']}: {memory['says']}" for memory in data["memories"])
    return None if "task" in data else "; ".join(cures)


def _onward(data: Data) -> str | None:
    used_up = f"the rounds that end with {data['phase']} are used up before their goal is met"
    return used_up if data.get("exhausted") else data.get("why")


def _rename(data: Data) -> str:
    commit = f"in {data['commit'][:10]}" if data["commit"] else "and that is not committed"
    return f"{data['old']} was renamed to {data['new']} {commit}; the run follows it"


def _signal(data: Data) -> str | None:
    is_aside = data["level"] in ("informational", "advisory")
    return f"{data['signal']}: {data['message']}" if is_aside else None


_BY_KIND: dict[str, Callable[[Data], str | None]] = {
    "approved": _approval,
    "baselined": _baseline,
    "delegated": _handoffs,
    "hooks_ran": _hooks,
    "jumped": _jump,
    "opened": lambda data: data.get("announce"),
    "passed": _approval,
    "rebased": lambda data: "the commit that the run began at is gone, so it goes on from HEAD",
    "remembered": _memory,
    "renamed": _rename,
    "rolled_back": lambda data: (
        f"{data['phase']} may not change {join_first(data['paths'], 5)}: undone"
    ),
    "signalled": _signal,
    "went_on": _onward,
}


_STATUS: dict[Need, Status] = {"agent": "running", "wfm": "running", "resume": "paused"}


@dataclass
class Position:
    run: str | None
    workflow: str | None
    status: Status | None
    phase: str | None = None
    prompt: str | None = None
    """For the agent, when it is the agent's turn."""
    message: str = ""
    """Why the run waits or has ended."""
    waiting_for: str | None = None
    choices: list[str] = field(default_factory=list)
    """The commands that can come next."""
    refusals: list[Refusal] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    role: str | None = None
    open_phases: list[str] = field(default_factory=list)
    subworkflow: dict[str, str] | None = None
    phases: list[dict[str, str]] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)
    tokens: dict[str, int] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    """Those that the run may execute, when they are to be reviewed."""
    autonomy: str | None = None
    folder: str | None = None
    branch: str | None = None
    """Of a run that wfm leads."""
    work_tree: str | None = None
    usage: dict[str, float] = field(default_factory=dict)
    plan: dict[str, Any] | None = None
    """What `run` has drawn up for a request."""
    other_runs: list[str] = field(default_factory=list)
    exit_code: int = 0
    checkout_changes: list[str] = field(default_factory=list)
    """The user's files that changed while commands ran in the run's work tree."""

    def add_writes(self, watch: "CheckoutWatch") -> None:
        if written := watch.error():
            self.checkout_changes = watch.changed
            self.notices.append(written.describe())
            self.exit_code = self.exit_code or written.exit_code


def locate(root: Run, chosen: Turn | None = None, *, with_prompt: bool = True) -> Position:
    """`chosen` is one of several phases that are open at once. A prompt is slow to write."""
    state = root.state
    position = Position(
        run=root.id,
        workflow=state.workflow.name,
        status=None,
        notices=since_opened(root),
        phases=[{"id": id, "status": progress.step} for id, progress in state.phases.items()],
        tokens=dict(state.tokens),
        autonomy=state.autonomy,
        folder=root.writer.tracked_directory,
        branch=state.lead.branch if state.lead else None,
        work_tree=str(root.root) if root.is_at_home else None,
        usage=state.usage,
    )
    if state.ending:
        _describe_end(root, position)
        return position
    waiting = turns(root)
    turn = chosen if chosen and waiting[0].need == "agent" else waiting[0]
    position.status = _STATUS.get(turn.need, "waiting")
    position.open_phases = [turn.phase.id for turn in waiting if turn.need == "agent"]
    position.phase, position.role = turn.phase.id, turn.phase.role
    if turn.run is not root:
        position.subworkflow = {"workflow": turn.run.state.workflow.name, "run": turn.run.id}
    if turn.need == "agent":
        _describe_work(turn.run, turn.phase, position, with_prompt)
    else:
        position.waiting_for = None if turn.need == "wfm" else turn.need
        position.message, choices = _describe_wait(turn)
        position.refusals = turn.run.state.refusals_of(position.phase)
        position.choices = [f"wfm {choice} --run {root.id}" for choice in choices]
    return position


def _describe_work(run: Run, phase: Phase, position: Position, with_prompt: bool) -> None:
    # Two children may be at phases of one name.
    is_ambiguous = position.open_phases.count(phase.id) > 1
    state, submit = run.state, f"wfm submit --run {run.id if is_ambiguous else position.run}"
    submit += f" --phase {phase.id}"  # So that an answer sent twice cannot pass for the next.
    needs_answer = phase.output and phase.doer == "agent" and not state.mending
    position.choices = [f"{submit} --output -" if needs_answer else submit]
    position.refusals = state.refusals_of(phase.id)
    if not with_prompt:
        position.choices = [f"wfm next --run {position.run}"]
        return
    if state.mending:
        position.prompt = prompts.for_mending(state, phase, position.refusals, submit)
    else:
        position.prompt = prompts.for_phase(state, phase, submit)
    if position.work_tree:
        position.prompt += f"\n\nThis run has a work tree of its own. Work in {position.work_tree}"


def _describe_wait(turn: Turn) -> tuple[str, list[str]]:
    state = turn.run.state
    if state.busy:
        return f"wfm was interrupted while it ran {state.busy['on']}", ["resume", "abort"]
    if state.pause:
        is_assisted = state.pause["kind"] == "assist"
        choices = ["resume --autonomy guarded", "skip"] if is_assisted else ["resume"]
        return state.pause["reason"], [*choices, "abort"]
    if signal := state.intervention:
        others = ["abort"] if state.lead else ["switch WORKFLOW", "abort"]
        choices = ["approve", 'modify "NEW SCOPE"', *others]
        return f"{signal['signal']}: {signal['message']}", choices
    if state.question:
        return state.question.text, ['answer "TEXT"', "abort"]
    if turn.need == "approval":
        choices = ["approve", 'reject --why "TEXT"', 'modify "TEXT"', "abort"]
        return "\n".join(filter(None, _for_approval(turn.run, turn.phase))), choices
    return "wfm has a step of its own to take", ["next"]


def _for_approval(run: Run, phase: Phase) -> Iterator[str]:
    state, progress = run.state, run.state.phases[phase.id]
    done = sum(other.is_done for other in state.phases.values())
    if progress.step == "confirming":
        yield f"{phase.id} waits for a person's approval before it begins."
        yield f"It runs: {Scope(state, phase).command(phase.run).shown}" if phase.run else ""
        yield prompts.as_table(digest.results(state))
    else:
        checked = "has passed its checks, and " if progress.cleared.get("claims") else ""
        yield f"{phase.id} {checked}waits for a person's approval."
        yield progress.announced
        answer = (progress.submitted or {}) | progress.cleared.get("values", {})
        yield prompts.as_table({name: answer[name] for name in answer if name.isidentifier()})
    yield f"Changed: {join_first(state.changed, 20)}" if state.changed else ""
    later = [state.workflow.phase(id) for id in state.graph.after(phase.id)]
    ahead = [p.id + "?" * bool(p.when) for p in later if p.doer != "action" or p.release]
    yield f"{done / len(state.phases):.0%} done. Then: {join_first(ahead, 8) or 'the run ends'}."


def _describe_end(run: Run, position: Position) -> None:
    state, ending = run.state, run.state.ending or {}
    position.status, position.phase = ending["status"], ending.get("phase")
    position.message, position.results = ending.get("reason", ""), digest.results(state)
    if position.status == "failed":
        position.refusals = state.refusals_of(position.phase)
        acts = ["retry", "abort"] if state.lead else ["retry"]
        position.choices = [f"wfm {act} --run {run.id}" for act in acts]
    elif fixes := position.results.get("fixes_on_branch"):
        position.choices = [f"git merge {fixes}"]
    elif (run.folder / FINDINGS_FILE).exists():
        found = count(len(state.ledger.active), "finding")
        position.message = f"{found} in {position.folder}/{FINDINGS_FILE}"
        has_fix = any("suggested_fix" in finding for finding in state.ledger.active)
        implement = f"wfm implement {run.id}" + ("" if has_fix else " --agent AGENT")
        position.choices = [implement] if state.ledger.active else []


# MERGED engine.telling.disclosure: Lists what a run may execute, for someone who has not started
# it.


_COMMAND = re.compile(r"\{\{\s*commands\.(\w+)\s*\}\}")


def hooks(checkout: Repo) -> list[str]:
    """Those that see the work of a run that wfm leads."""
    return [f"your {hook.name} hook, {hook}" for hook in blocking_hooks(checkout)]


def commands(state: State) -> list[str]:
    """Templates are shown as they are, followed by each value that they could be given."""
    pin, found = state.pin, []
    for definition in pin.definitions.values():
        workflow = Workflow.model_validate(definition)
        for _, template, _ in validate.commands(workflow):
            found.append(_COMMAND.sub(lambda match: pin.commands.get(match[1], ""), template))
        found += [f"wfm's action {phase.action}" for phase in workflow.phases if phase.action]
    found = [line for line in dict.fromkeys(found) if line.strip() and line != "wfm's action check"]
    if lead := state.lead:
        found += [lead.agent, *(role.agent for role in lead.roles.values() if role.agent)]
        found += [pin.commands["setup"]] if "setup" in pin.commands else []
    open_ended = " ".join(line for line in found if "{" in line)
    values = {f"commands.{name}": text for name, text in pin.commands.items()}
    for given in ({"request": pin.request}, *pin.inputs.values(), *state.values.values()):
        values |= given
    # Any `let` may stand for any of them.
    has_let = any(definition.get("let") for definition in pin.definitions.values())
    used = [
        name
        for name in (values if open_ended else ())
        if re.search(rf"\b{re.escape(name.split('.')[0])}\b", open_ended)
        or (has_let and name.startswith("commands."))
    ]
    filled = [claim.command for claim in state.claims.values()]
    # A claim is run again from its record, so what the record holds is shown too.
    found += [c.script + "".join(f" ({k}={v})" for k, v in c.values.items()) for c in filled]
    return [*dict.fromkeys(found), *(f"where {name} is {values[name]!r}" for name in used)]
