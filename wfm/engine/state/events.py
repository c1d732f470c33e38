"""`(state, event) -> state`, with no I/O.

The run is in a state that can be carried on from after any one event, so a kill can come anywhere.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from wfm.engine.findings import Ledger
from wfm.engine.state.model import (
    ChildResult,
    EventData,
    Feedback,
    Freeze,
    HandoffUse,
    HeadlessConfig,
    PassedGate,
    PhaseState,
    Question,
    Refusal,
    RunConfig,
    RunState,
)
from wfm.engine.subworkflows import handoff
from wfm.git.snapshot import Snapshot
from wfm.runs.log import Event
from wfm.workflows.model import Workflow
from wfm.workflows.output_schema import LEDGERS

# MERGED engine.deciding.fold.people: Events of a person's acts, and of pausing and resuming.


def approved(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    if progress.step in ("pending", "confirming"):
        progress.step = "confirmed"
    progress.approved_tree = data["tree"]


def asked(state: RunState, data: EventData) -> None:
    state.question = Question(data["question"], data["phase"])


def answered(state: RunState, data: EventData) -> None:
    state.answers.append({"question": data["question"], "answer": data["answer"]})
    state.question = None
    if state.workflow.phase(data["phase"]).ask:
        state.phases[data["phase"]].submitted = {"answer": data["answer"]}


def modified(state: RunState, data: EventData) -> None:
    state.notes += data["notes"]
    state.allowed += data.get("allow", ())
    for phase in state.at("open") if data.get("allow") else ():
        if phase.doer == "agent":  # Or its prompt would still say to ask for this.
            state.phases[phase.id].refusals = []
    state.ledger = state.ledger.with_answer({"gaps": data.get("gaps", ())}, "")


def retried(state: RunState, data: EventData) -> None:
    for progress in state.phases.values():
        progress.attempts = 0
        # An end has taken its children with it.
        progress.child = None if state.ending else progress.child
    state.ending, state.recheck_failures, state.faults = None, 0, 0
    if data["kind"] == "retry":
        state.jumps = Counter({r: n for r, n in state.jumps.items() if r.endswith("/rounds")})


def paused(state: RunState, data: EventData) -> None:
    state.pause = data


def resumed(state: RunState, data: EventData) -> None:
    """Whoever resumes has a fresh context."""
    if (state.pause or {}).get("kind") == "cost":
        state.cost_allowed_from = state.usage.get("cost", 0)
    state.pause, state.autonomy = None, data.get("autonomy") or state.autonomy
    state.context_tokens, state.shown, state.contexts = 0, set(), state.contexts + 1
    state.has_seen_handoff = False
    for progress in state.phases.values():
        progress.context_tokens = progress.unreported = 0


def adopted(state: RunState, data: EventData) -> None:
    """What passed elsewhere is checked here again before the run can end."""
    state.last_passes = {}
    state.passed_gates = {
        key: replace(claim, tree=None) for key, claim in state.passed_gates.items()
    }
    for progress in state.phases.values():
        progress.step = "pending" if progress.step == "confirmed" else progress.step
        progress.cleared = progress.cleared | {"tree": None}
    # The new files that were found here count as there before. Only `work` is the run's.
    found, work = data.get("files", {}), set(data.get("work", ()))
    earlier = {path: entry for path, entry in found.items() if path not in work}
    for id, tree in state.trees.items():
        added = earlier if id == state.first_tree else found
        state.trees[id] = replace(tree, files={**added, **tree.files})
    state.private_files.update(data.get("unnamed", ()))


# MERGED engine.deciding.fold.phases: Events that move a phase through its steps, and the run
# through its phases.


def confirming(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    progress.step, progress.approved_tree = "confirming", None


def outdated(state: RunState, data: EventData) -> None:
    """What a release would publish is no longer what was checked and approved."""
    state.phases[data["phase"]].step = "pending"


def opened(state: RunState, data: EventData) -> None:
    id = data["phase"]
    old = state.phases[id]
    state.phases[id] = PhaseState(
        step="open",
        visits=old.visits + 1,
        attempts=old.attempts,
        start=state.tree,
        first_start=old.first_start or state.tree,
        announced=data.get("announce", ""),
        items=data.get("items", []),
        results=old.results,
        baselines=old.baselines,
    )
    state.passed_gates = {
        key: claim for key, claim in state.passed_gates.items() if claim.phase != id
    }
    state.freezes = {k: f for k, f in state.freezes.items() if not (k[0] == id and f.of_tests)}
    state.awaited_tests.pop(id, None)


def froze(state: RunState, data: EventData) -> None:
    state.freezes[data["phase"], data["gate"]] = Freeze(**data["freeze"])


def baselined(state: RunState, data: EventData) -> None:
    state.phases[data["phase"]].baselines[data["gate"]] = data


def delegated(state: RunState, data: EventData) -> None:
    state.phases[data["phase"]].child = data["child"]
    state.children.add(data["child"])


def collected(state: RunState, data: EventData) -> None:
    """A child has ended. What it has proved and protected now binds this run."""
    state.children.discard(data["child"])
    _keep_evidence(state, data)
    if "account" in data:
        state.child_results[data["phase"]] = ChildResult.model_validate(data["account"])
        accounts = [state.child_results[id] for id in state.phases if id in state.child_results]
        own = {id: f for id, f in state.ledger.findings.items() if "source_workflow" not in f}
        theirs = handoff.merged_findings(accounts)
        state.ledger = replace(state.ledger, findings=own | theirs)
        state.context = handoff.combined_context(state, accounts, theirs) | {
            "findings": list(theirs.values())
        }


def skipped(state: RunState, data: EventData) -> None:
    id = data["phase"]
    state.phases[id].step, state.phases[id].refusals = "skipped", []
    state.values.pop(id, None)
    if data.get("person"):
        state.passed_gates = {
            key: claim for key, claim in state.passed_gates.items() if claim.phase != id
        }
        state.intervention, state.faults = None, 0
        state.pause = None if (state.pause or {}).get("phase") == id else state.pause
        state.question = None if state.question and state.question.phase == id else state.question
    if state.feedback and state.feedback.origin == id:
        state.feedback = None


def submitted(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    progress.submitted, progress.refusals = data["answer"], []


def working(state: RunState, data: EventData) -> None:
    state.running_command = data


def checked(state: RunState, data: EventData) -> None:
    shown = data["command"]
    if data["outcome"] == "passed" and data.get("holds", True):
        state.last_passes[shown] = data["tree"]
    else:
        state.last_passes.pop(shown, None)
    if data["outcome"] in ("passed", "failed"):
        state.faults = 0


def refused(state: RunState, data: EventData) -> None:
    refusals = [Refusal(**refusal) for refusal in data["refusals"]]
    progress = state.phases[data["phase"]]
    is_fault = all(refusal.is_fault for refusal in refusals)
    state.faults = state.faults + 1 if is_fault else 0
    if data.get("again"):
        state.failed_recheck, state.recheck_failures = (
            (data["phase"], refusals),
            state.recheck_failures + 1,
        )
        progress.step = "pending" if progress.step in ("confirming", "confirmed") else progress.step
    else:
        progress.step, progress.refusals, progress.submitted = "open", refusals, None
        progress.attempts += not is_fault
        progress.approved_tree = None


def mended(state: RunState, data: EventData) -> None:
    state.failed_recheck = None


def rechecked(state: RunState, data: EventData) -> None:
    state.passed_gates = {
        key: replace(claim, tree=data["tree"]) for key, claim in state.passed_gates.items()
    }


def cleared(state: RunState, data: EventData) -> None:
    """Every gate but the approval has passed."""
    progress = state.phases[data["phase"]]
    progress.step, progress.cleared, progress.refusals = "approving", data, []
    state.faults = 0


def passed(state: RunState, data: EventData) -> None:
    id = data["phase"]
    phase, progress = state.workflow.phase(id), state.phases[id]
    answer = progress.submitted or {}
    state.ledger = state.ledger.with_answer(answer, f"round_{len(state.rounds) + 1}")
    values = {name: value for name, value in answer.items() if name not in LEDGERS}
    state.values.pop(id, None)
    state.values[id] = values | data.get("values", {})
    _keep_evidence(state, data)
    state.faults = 0
    progress.submitted, progress.refusals, progress.approved_tree = None, [], None
    if phase.doer == "agent":
        state.memories, state.has_seen_handoff = [], True
    if state.feedback and state.feedback.origin == id:
        state.feedback = None
    elif state.feedback and state.feedback.kind == "sent back" and phase.doer == "agent":
        state.feedback.is_delivered = True
    if phase.each:
        item = progress.items[progress.index]
        named = item if isinstance(item, dict) else {"item": item}
        progress.results.append(named | state.values[id])
    if progress.index + 1 < len(progress.items):
        _next_item(progress, state.tree)
    else:
        progress.step = "routing" if phase.then or phase.rounds else "passed"


def _keep_evidence(state: RunState, data: EventData) -> None:
    id = data["phase"]
    for claim in PassedGate.all_in(data):
        state.passed_gates[id, claim.gate, claim.command.shown] = claim
    for gate, freeze in data.get("freezes", {}).items():
        state.freezes[id, int(gate)] = Freeze(**freeze)
    for command, tests in data.get("awaited", {}).items():
        state.awaited_tests.setdefault(id, {}).setdefault(command, []).extend(tests)
    state.harness = data.get("harness", state.harness)


def _next_item(progress: PhaseState, tree: str) -> None:
    progress.index += 1
    progress.step, progress.attempts, progress.child = "open", 0, None
    progress.start, progress.first_start, progress.baselines = tree, tree, {}


def went_on(state: RunState, data: EventData) -> None:
    state.phases[data["phase"]].step = "passed"
    for id in data.get("over", ()):
        if not state.phases[id].is_done:
            skipped(state, {"phase": id})


def jumped(state: RunState, data: EventData) -> None:
    """Back, that is."""
    source, kind, targets = data["phase"], data["kind"], state.graph.members(data["to"])
    progress = state.phases[source]
    if targets == [source] and progress.step == "approving" and progress.items:
        # A person has sent one item back, and not those before it.
        progress.step, progress.submitted, progress.child = "open", None, None
    else:
        _rewind(state, targets, is_forced=kind == "retried")
    if kind == "round":
        state.rounds.append(state.round_so_far(state.ledger))
        state.round_start = (state.ledger, state.tree)
        for inner in set(state.graph.loop(source, data["to"])) - {source}:
            del state.jumps[f"{inner}/rounds"]
    else:
        state.feedback = Feedback(kind, data["why"], source)
    state.jumps[data["by_rule"]] += 1
    state.failed_recheck = None


def _rewind(state: RunState, targets: list[str], *, is_forced: bool) -> None:
    repeated = state.graph.onward(targets)
    for id in repeated:
        progress = state.phases[id]
        progress.step, progress.refusals, progress.attempts = "pending", [], 0
        progress.results = progress.results if id in targets else []
        progress.is_forced, progress.approved_tree = is_forced and id in targets, None
    if state.question and state.question.phase in repeated:
        state.question = None


def ended(state: RunState, data: EventData) -> None:
    state.ending = data
    state.pause = state.question = state.intervention = None


# MERGED engine.deciding.fold.trees: Events about the working tree.


def tree(state: RunState, data: EventData) -> None:
    """Holds only what differs from the tree that was seen before."""
    files = {**(state.trees[state.tree].files if state.tree else {}), **data["files"]}
    kept = {path: entry for path, entry in files.items() if entry is not None}
    state.tree, state.trees[data["id"]] = data["id"], Snapshot(data["id"], kept)
    state.first_tree = state.first_tree or state.tree
    state.upstream_files |= data.get("theirs", {})
    _note_unnamed(state, data)


def rebased(state: RunState, data: EventData) -> None:
    """The trees that were seen cannot be compared with the new base, so all begins here."""
    now = state.tree = state.first_tree = data["id"]
    state.config = state.config.model_copy(update={"base": data["base"]})
    state.trees, state.upstream_files = {now: Snapshot(now, data["files"])}, {}
    state.freezes = {key: replace(freeze, tree=now) for key, freeze in state.freezes.items()}
    for progress in state.phases.values():
        progress.start = progress.first_start = now if progress.visits else ""
    state.partial_trees = set()
    _note_unnamed(state, data)


def _note_unnamed(state: RunState, data: EventData) -> None:
    state.private_files.difference_update(data["files"])
    state.private_files.update(data.get("unnamed", ()))
    if "left_out" in data:
        state.partial_trees.add(data["id"])


def littered(state: RunState, data: EventData) -> None:
    state.artifacts.update(data["paths"])


def renamed(state: RunState, data: EventData) -> None:
    old, new = data["old"], data["new"]
    state.renames = {first: new if last == old else last for first, last in state.renames.items()}
    state.renames[old] = new
    findings = {
        id: finding | {"file_path": new} if finding.get("file_path") == old else finding
        for id, finding in state.ledger.findings.items()
    }
    state.ledger = replace(state.ledger, findings=findings)


# MERGED engine.deciding.fold.watching: Events about what a run uses, and about its health.


def led(state: RunState, data: EventData) -> None:
    state.headless = HeadlessConfig.model_validate(data)


def used(state: RunState, data: EventData) -> None:
    for name, figure in data["usage"].items():
        state.usage[name] = round(state.usage.get(name, 0) + figure, 6)


def rolled_back(state: RunState, data: EventData) -> None:
    """Only for the record: the tree is as it was."""


def agent_committed(state: RunState, data: EventData) -> None:
    """Only for the record: these commits are no person's."""


def hooks_ran(state: RunState, data: EventData) -> None:
    """Only for the record: the commit hooks have seen the whole change."""


def set_aside(state: RunState, data: EventData) -> None:
    """Files that are not on the branch have left the work tree, so every check runs again."""
    state.last_passes = {}
    state.passed_gates = {
        key: replace(claim, tree=None) for key, claim in state.passed_gates.items()
    }


def unlittered(state: RunState, data: EventData) -> None:
    """Files that a check made have turned out to be part of the work."""
    state.artifacts.difference_update(data["paths"])


def spent(state: RunState, data: EventData) -> None:
    """Tokens. A figure that the agent reports replaces the phase's estimates since its last."""
    progress, tokens = state.phases[data["phase"]], data["tokens"]
    state.tokens[data["on"]] += tokens
    if data["on"] == "reported":
        tokens, progress.unreported = tokens - progress.unreported, 0
    else:
        progress.unreported += tokens
    state.tokens["total"] += tokens
    state.context_tokens += tokens
    progress.context_tokens += tokens
    if digest := data.get("digest"):
        state.shown.add(digest)


def signalled(state: RunState, data: EventData) -> None:
    state.raised_signals.add(data["key"])
    if data["level"] == "blocking":
        state.intervention = data
    elif data["level"] == "checkpoint":
        state.pause = {"kind": "budget", "reason": data["message"]}


def decided(state: RunState, data: EventData) -> None:
    state.upstream_files |= (state.intervention or {}).get("theirs", {})
    state.intervention, state.faults = None, 0
    state.last_review = (len(state.rounds), state.working_seconds)


def remembered(state: RunState, data: EventData) -> None:
    state.task, state.memories = data.get("task", state.task), data["memories"]


def drew_on(state: RunState, data: EventData) -> None:
    state.handoff_use = [HandoffUse(**use) for use in data["handoffs"]]


def stands(state: RunState, data: EventData) -> None:
    """For readers that do not fold."""
    state.reported_status = (data["status"], data["phase"])


CORRUPT_LOG_ERRORS = (LookupError, ValueError, TypeError, AttributeError, StopIteration)
"""What following a log raises if its events are not as wfm wrote them."""

HANDLERS: dict[str, Callable[[RunState, EventData], None]] = {
    "tree": tree,
    "rebased": rebased,
    "littered": littered,
    "renamed": renamed,
    "confirming": confirming,
    "outdated": outdated,
    "opened": opened,
    "froze": froze,
    "baselined": baselined,
    "delegated": delegated,
    "collected": collected,
    "skipped": skipped,
    "submitted": submitted,
    "working": working,
    "checked": checked,
    "refused": refused,
    "mended": mended,
    "rechecked": rechecked,
    "cleared": cleared,
    "passed": passed,
    "went_on": went_on,
    "jumped": jumped,
    "ended": ended,
    "approved": approved,
    "asked": asked,
    "answered": answered,
    "modified": modified,
    "retried": retried,
    "paused": paused,
    "resumed": resumed,
    "adopted": adopted,
    "led": led,
    "used": used,
    "rolled_back": rolled_back,
    "agent_committed": agent_committed,
    "hooks_ran": hooks_ran,
    "set_aside": set_aside,
    "unlittered": unlittered,
    "spent": spent,
    "signalled": signalled,
    "decided": decided,
    "remembered": remembered,
    "drew_on": drew_on,
    "stands": stands,
}
"""The handler of each kind of event after the first. Logs hold the keys, so they never change."""


def fold(id: str, events: Sequence[Event]) -> RunState:
    config = RunConfig.model_validate(events[0].data)
    workflow = Workflow.model_validate(config.definitions[config.workflow])
    ledger = Ledger(f"{workflow.findings.prefix or 'F'}-{events[0].at[:4]}")
    progress = {phase.id: PhaseState() for phase in workflow.phases}
    state = RunState(
        id, config, workflow, progress, ledger, (ledger, ""), config.autonomy, config.harness
    )
    for previous, event in itertools.pairwise(events):
        apply(state, event, previous)
    return state


def apply(state: RunState, event: Event, previous: Event) -> None:
    if state.is_working and event.kind not in ("resumed", "adopted"):
        state.working_seconds += seconds_between(previous, event)
    if event.kind not in ("tree", "littered", "stands"):
        state.running_command = None
    HANDLERS[event.kind](state, event.data)


def seconds_between(earlier: Event, later: Event) -> float:
    span = datetime.fromisoformat(later.at) - datetime.fromisoformat(earlier.at)
    return max(span.total_seconds(), 0)
