"""`wfm status` and `history`, and the `Position` that every command on a run returns.

Nothing here changes a run.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wfm.config import uses_wfm
from wfm.engine import outcome, prompts
from wfm.engine.prompt_lessons import lessons_for
from wfm.engine.reports import metrics
from wfm.engine.state.model import EventData, Refusal, RunState, Status
from wfm.engine.subworkflows import run_tree
from wfm.engine.subworkflows.run_tree import Need, Turn, pending_turns
from wfm.engine.workflow_run import Cwd, WorkflowRun, checkout_of, find_run
from wfm.git.hooks import blocking_hooks
from wfm.git.repo import Repo
from wfm.locks import is_locked
from wfm.paths import FINDINGS_FILE
from wfm.runs import index
from wfm.runs.index import RunSummary
from wfm.text import count, join_first, one_line
from wfm.workflows import validate
from wfm.workflows.model import Phase, Workflow
from wfm.workflows.variables import gate_fields

if TYPE_CHECKING:
    from wfm.checks.checkout_watch import CheckoutWatch

_STATUS: dict[Need, Status] = {"agent": "running", "wfm": "running", "resume": "paused"}
_COMMAND = re.compile(r"\{\{\s*commands\.(\w+)\s*\}\}")


@dataclass
class Position:
    """Where a run is, and what can happen next. Its fields are the keys of `--json`."""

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
    proved: bool | None = None
    """Whether tests hold the run's change. `None` for a run that builds nothing."""
    diff: str = ""
    """The run's change, for whoever is asked to approve it."""
    evidence: str = ""
    """What the tests show of that change."""
    tokens: dict[str, int] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    """The commands that the run may execute, when a person should review them."""
    autonomy: str | None = None
    folder: str | None = None
    branch: str | None = None
    """The branch of a headless run."""
    work_tree: str | None = None
    usage: dict[str, float] = field(default_factory=dict)
    plan: dict[str, Any] | None = None
    """The workflow plan that `run` made for a request."""
    other_runs: list[str] = field(default_factory=list)
    exit_code: int = 0
    checkout_changes: list[str] = field(default_factory=list)
    """The user's files that changed while commands ran in the run's work tree."""

    def add_writes(self, watch: "CheckoutWatch") -> None:
        if written := watch.error():
            self.checkout_changes = watch.changed
            self.notices.append(written.describe())
            self.exit_code = self.exit_code or written.exit_code


def new_notices(root: WorkflowRun) -> list[str]:
    """What happened during this command that the user should know."""
    events = (
        event
        for run in run_tree.loaded_runs(root)
        for event in run.full_events[run.events_before :]
    )
    parts = (_NOTICES[event.kind](event.data) for event in events if event.kind in _NOTICES)
    return [notice for notice in parts if notice]


def current_position(
    root: WorkflowRun,
    chosen: Turn | None = None,
    *,
    with_prompt: bool = True,
    with_diff: bool = False,
) -> Position:
    """The position from the run's state. `chosen` selects one of several open phases.

    A person's prompt is the diff to approve, which `with_diff` gives without an agent's prompt.
    """
    state = root.state
    position = Position(
        run=root.id,
        workflow=state.workflow.name,
        status=None,
        notices=new_notices(root),
        phases=[{"id": id, "status": progress.step} for id, progress in state.phases.items()],
        tokens=dict(state.tokens),
        autonomy=state.autonomy,
        folder=root.writer.tracked_directory,
        branch=state.headless.branch if state.headless else None,
        work_tree=str(root.root) if root.has_own_work_tree else None,
        usage=state.usage,
        proved=state.proved,
    )
    if state.ending:
        _describe_end(root, position)
        return position
    waiting = pending_turns(root)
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
        if turn.need == "approval" and (with_prompt or with_diff) and turn.run.state.changed:
            position.diff = outcome.diff_for_review(turn.run)
            position.evidence = outcome.evidence(turn.run)
        position.choices = [f"wfm {choice} --run {root.id}" for choice in choices]
    return position


def describe_hooks(checkout: Repo) -> list[str]:
    """The commit hooks that a headless run executes."""
    return [f"your {hook.name} hook, {hook}" for hook in blocking_hooks(checkout)]


def describe_commands(state: RunState) -> list[str]:
    """What a run may execute, for review: each template, then the values that could fill it."""
    config, found = state.config, []
    for definition in config.definitions.values():
        workflow = Workflow.model_validate(definition)
        for _, template, _ in validate.commands(workflow):
            found.append(_COMMAND.sub(lambda match: config.commands.get(match[1], ""), template))
        found += [f"wfm's action {phase.action}" for phase in workflow.phases if phase.action]
    found = [line for line in dict.fromkeys(found) if line.strip() and line != "wfm's action check"]
    if headless := state.headless:
        found += [headless.agent, *(role.agent for role in headless.roles.values() if role.agent)]
    if "setup" in config.commands and (headless or state.has_prove_gate):
        found.append(config.commands["setup"])
    open_ended = " ".join(line for line in found if "{" in line)
    values = {f"commands.{name}": text for name, text in config.commands.items()}
    for given in ({"request": config.request}, *config.inputs.values(), *state.values.values()):
        values |= given
    # Any `let` may expand to any of these values.
    has_let = any(definition.get("let") for definition in config.definitions.values())
    used = [
        name
        for name in (values if open_ended else ())
        if re.search(rf"\b{re.escape(name.split('.')[0])}\b", open_ended)
        or (has_let and name.startswith("commands."))
    ]
    filled = [passed.command for passed in state.passed_gates.values()]
    found += [config.notify] if config.notify else []
    # A passed gate is rechecked with its recorded command, so show that too.
    found += [c.script + "".join(f" ({k}={v})" for k, v in c.values.items()) for c in filled]
    return [*dict.fromkeys(found), *(f"where {name} is {values[name]!r}" for name in used)]


def status(*, run: str | None = None, with_prompt: bool = True, cwd: Cwd = ".") -> Position:
    """The position of a run: by default the newest open one, or else the last."""
    checkout = Repo.discover(cwd)
    open_runs = index.open_runs(checkout)
    latest = open_runs or ([] if run else index.latest(checkout))
    if not (run or latest):
        choices = ["wfm workflows"] if uses_wfm(checkout.root) else ["wfm init", "wfm workflows"]
        return Position(None, None, None, message="No run yet.", choices=choices)
    position = observed_position(
        checkout, find_run(checkout, run or latest[0].run), with_prompt=with_prompt
    )
    position.other_runs = [summary.run for summary in open_runs if summary.run != position.run]
    return position


def observed_position(
    checkout: Repo, found: index.FoundRun, *, with_prompt: bool = True
) -> Position:
    """The position for a reader without the lock, which tells a busy run from a killed one."""
    root = WorkflowRun.open(checkout_of(checkout, found), found.folder)
    position = current_position(root, with_prompt=with_prompt, with_diff=True)
    running = next(
        filter(None, (member.state.running_command for member in run_tree.active_runs(root))), None
    )
    if running and is_locked(root.folder):
        position.status, position.waiting_for, position.choices = "running", None, []
        position.message = f"wfm is running {running['on']}; `wfm next` waits for the result"
    elif root.state.headless and position.status == "running":
        position.choices, position.prompt, position.message = (
            [],
            None,
            f"{root.state.headless.agent} is working",
        )
        if not (root.has_own_work_tree and is_locked(root.root.parent)):
            position.status, position.waiting_for = "paused", "resume"
            position.message = (
                "no agent is working: wfm was interrupted, or has handed the run over"
            )
            position.choices = [f"wfm resume --run {root.id}"]
    elif not (root.state.ending or root.is_trusted):
        position.notices.append("this run was last written elsewhere")
        position.choices = [f"wfm resume --run {root.id}"]
    return position


def history(*, limit: int | None = None, cwd: Cwd = ".") -> list[RunSummary]:
    """The runs of workflows in this checkout and on wfm's branches, newest first."""
    return index.all_runs(Repo.discover(cwd), limit)


def _approval_notice(data: EventData) -> str | None:
    if data.get("waived"):
        return f"the approval of {data['phase']} is waived, as the run is autonomous"
    since = data.get("since")
    return f"this approval also covers later changes to {join_first(since, 10)}" if since else None


def _passed_notice(data: EventData) -> str:
    values = data.get("values", {})
    red, gap = "; ".join(values.get("red_tests", ())), values.get("coverage_gap")
    parts = [_approval_notice(data), red and f"red: {red}", gap and f"coverage is unknown: {gap}"]
    return ". ".join(filter(None, parts))


def _repair_notice(data: EventData) -> str | None:
    paths = join_first(data.get("paths", ()), 5)
    return f"the repair of {paths} is accepted: its tests are no weaker" if paths else None


def _handoff_notice(data: EventData) -> str:
    parts = []
    for handoff in data.get("handoffs", ()):
        given, missing = ", ".join(handoff["fields"]) or "nothing", ", ".join(handoff["missing"])
        lack = f"; it is incomplete without {missing}" if missing else ""
        parts.append(f"{handoff['source']} hands {handoff['target']}: {given}{lack}")
    return ". ".join(parts)


def _hooks_notice(data: EventData) -> str:
    parts = (
        [f"the pre-commit hook rewrote {join_first(data['rewrote'], 5)}"] if data["rewrote"] else []
    )
    if "pre-commit" in data["unmet"]:
        parts.append(
            "the pre-commit hook rejects even the run's base, so it has not judged the work"
        )
    if "commit-msg" in data["unmet"]:
        parts.append("the commit-msg hook rejects wfm's messages; squash or reword the commits")
    return "; ".join(parts)


def _jump_notice(data: EventData) -> str | None:
    if data["kind"] != "sent back":
        return data.get("standing")
    return f"{data['phase']} sends the run back to {data['to']}: {one_line(data['why'], 160)}"


def _memory_notice(data: EventData) -> str | None:
    fixes = (f"seen before, in {memory['path']}: {memory['says']}" for memory in data["memories"])
    return None if "task" in data else "; ".join(fixes)


def _continued_notice(data: EventData) -> str | None:
    used_up = f"the rounds that end with {data['phase']} are used up before their goal is met"
    return used_up if data.get("exhausted") else data.get("why")


def _rename_notice(data: EventData) -> str:
    commit = f"in {data['commit'][:10]}" if data["commit"] else "and that is not committed"
    return f"{data['old']} was renamed to {data['new']} {commit}; the run follows it"


def _signal_notice(data: EventData) -> str | None:
    is_advisory = data["level"] in ("informational", "advisory")
    return f"{data['signal']}: {data['message']}" if is_advisory else None


def _describe_work(run: WorkflowRun, phase: Phase, position: Position, with_prompt: bool) -> None:
    # Two children may be at phases of one name.
    is_ambiguous = position.open_phases.count(phase.id) > 1
    state, submit = run.state, f"wfm submit --run {run.id if is_ambiguous else position.run}"
    submit += f" --phase {phase.id}"  # So a repeated answer cannot count for the next phase.
    has_fields = phase.output or gate_fields(phase, "tested", "changes")
    needs_answer = has_fields and phase.performer == "agent" and not state.failed_recheck
    position.choices = [f"{submit} --output -" if needs_answer else submit]
    position.refusals = state.refusals_of(phase.id)
    if not with_prompt:
        position.choices = [f"wfm next --run {position.run}"]
        return
    if state.failed_recheck:
        position.prompt = prompts.fix_prompt(state, phase, position.refusals, submit)
    else:
        now = run.take_snapshot() if _is_asked_again(run) and not run.lacks_base() else None
        lessons = lessons_for(run, phase, has_context=not now)
        position.prompt = prompts.phase_prompt(state, phase, submit, now, lessons)
    if position.work_tree:
        position.prompt += f"\n\nThis run has a work tree of its own. Work in {position.work_tree}"


def _is_asked_again(run: WorkflowRun) -> bool:
    """Whether the step was open before this command, and nothing has been submitted since."""
    kinds = {event.kind for event in run.events[run.events_before :]}
    return kinds.isdisjoint({"opened", "submitted", "refused"})


def _describe_wait(turn: Turn) -> tuple[str, list[str]]:
    state = turn.run.state
    if state.running_command:
        return f"wfm was interrupted while it ran {state.running_command['on']}", [
            "resume",
            "abort",
        ]
    if state.pause:
        is_assisted = state.pause["kind"] == "assist"
        choices = ["resume --autonomy guarded", "skip"] if is_assisted else ["resume"]
        return state.pause["reason"], [*choices, "abort"]
    if signal := state.intervention:
        others = ["abort"] if state.headless else ["switch WORKFLOW", "abort"]
        choices = ["approve", 'modify "NEW SCOPE"', *others]
        return f"{signal['signal']}: {signal['message']}", choices
    if state.question:
        return state.question.text, ['answer "TEXT"', "abort"]
    if turn.need == "approval":
        without = ["skip"] * (state.phases[turn.phase.id].step == "confirming")
        choices = ["approve", 'reject --why "TEXT"', 'modify "TEXT"', *without, "abort"]
        return "\n".join(filter(None, outcome.describe_approval(state, turn.phase))), choices
    return "wfm has a step of its own to take", ["next"]


def _describe_end(run: WorkflowRun, position: Position) -> None:
    state, ending = run.state, run.state.ending or {}
    position.status, position.phase = ending["status"], ending.get("phase")
    position.message, position.results = ending.get("reason", ""), metrics.reported_results(state)
    if position.status == "completed":
        position.message = "\n".join(outcome.describe_ending(state))
    if position.status == "failed":
        position.refusals = state.refusals_of(position.phase)
        commands = ["retry", "abort"] if state.headless else ["retry"]
        position.choices = [f"wfm {act} --run {run.id}" for act in commands]
    elif fixes := position.results.get("fixes_on_branch"):
        position.choices = [f"git merge {fixes}"]
    elif (run.folder / FINDINGS_FILE).exists():
        found = count(len(state.ledger.active), "finding")
        where = f"{found} in {position.folder}/{FINDINGS_FILE}"
        position.message = "\n".join(filter(None, [where, position.message]))
        has_fix = any("suggested_fix" in finding for finding in state.ledger.active)
        implement = f"wfm implement {run.id}" + ("" if has_fix else " --agent AGENT")
        position.choices = [implement] if state.ledger.active else []


_NOTICES: dict[str, Callable[[EventData], str | None]] = {
    "approved": _approval_notice,
    "checked": lambda data: data.get("excused"),
    "delegated": _handoff_notice,
    "froze": _repair_notice,
    "hooks_ran": _hooks_notice,
    "jumped": _jump_notice,
    "opened": lambda data: data.get("announce"),
    "passed": _passed_notice,
    "rebased": lambda data: "the commit that the run began at is gone, so it continues from HEAD",
    "remembered": _memory_notice,
    "renamed": _rename_notice,
    "rolled_back": lambda data: (
        f"{data['phase']} may not change {join_first(data['paths'], 5)}: undone"
    ),
    "signalled": _signal_notice,
    "went_on": _continued_notice,
}
