"""Computes a run's state from its events: `(state, event) -> state`, with no I/O.

The state after any single event is one that the run can continue from, so a kill can come anywhere.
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
    RunProof,
    RunState,
)
from wfm.engine.subworkflows import handoff
from wfm.git.snapshot import Snapshot
from wfm.runs.log import Event
from wfm.workflows.model import Workflow
from wfm.workflows.output_schema import LEDGERS

CORRUPT_LOG_ERRORS = (LookupError, ValueError, TypeError, AttributeError, StopIteration)
"""What `fold` can raise on events that wfm did not write."""


def _on_approved(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    if progress.step in ("pending", "confirming"):
        progress.step = "confirmed"
    progress.approved_tree = data["tree"]
    state.approved_tree = state.approved_tree if data.get("waived") else data["tree"]


def _on_question_asked(state: RunState, data: EventData) -> None:
    state.question = Question(data["question"], data["phase"])


def _on_question_answered(state: RunState, data: EventData) -> None:
    state.answers.append({"question": data["question"], "answer": data["answer"]})
    state.question = None
    if state.workflow.phase(data["phase"]).ask:
        state.phases[data["phase"]].submitted = {"answer": data["answer"]}


def _on_scope_modified(state: RunState, data: EventData) -> None:
    state.notes += data["notes"]
    state.allowed += data.get("allow", ())
    for phase in state.at("open") if data.get("allow") else ():
        if phase.performer == "agent":  # Otherwise its prompt would still ask for this.
            state.phases[phase.id].refusals = []
    state.ledger = state.ledger.with_answer({"gaps": data.get("gaps", ())}, "")


def _on_retried(state: RunState, data: EventData) -> None:
    for progress in state.phases.values():
        progress.attempts = 0
        # The children of a run that has ended were aborted.
        progress.child = None if state.ending else progress.child
    state.ending, state.recheck_failures, state.faults = None, 0, 0
    if data["kind"] == "retry":
        state.jumps = Counter({r: n for r, n in state.jumps.items() if r.endswith("/rounds")})


def _on_paused(state: RunState, data: EventData) -> None:
    state.pause = data


def _on_resumed(state: RunState, data: EventData) -> None:
    """A resumed run has a fresh agent context, so its token budgets start again."""
    if (state.pause or {}).get("kind") == "cost":
        state.cost_allowed_from = state.usage.get("cost", 0)
    state.pause, state.autonomy = None, data.get("autonomy") or state.autonomy
    state.context_tokens, state.shown, state.contexts = 0, set(), state.contexts + 1
    state.has_seen_handoff = False
    for progress in state.phases.values():
        progress.context_tokens = progress.unreported = 0


def _on_adopted(state: RunState, data: EventData) -> None:
    """Gates that passed elsewhere must pass here again before the run can end."""
    state.proof = state.proof and replace(state.proof, tree=None)
    state.last_passes = {}
    state.passed_gates = {
        key: replace(gate_pass, tree=None) for key, gate_pass in state.passed_gates.items()
    }
    for progress in state.phases.values():
        progress.step = "pending" if progress.step == "confirmed" else progress.step
        progress.cleared = progress.cleared | {"tree": None}
    # New files in this checkout count as older than the run, except those in `work`.
    found, work = data.get("files", {}), set(data.get("work", ()))
    earlier = {path: entry for path, entry in found.items() if path not in work}
    for id, tree in state.trees.items():
        added = earlier if id == state.first_tree else found
        state.trees[id] = replace(tree, files={**added, **tree.files})
    state.private_files.update(data.get("unnamed", ()))


def _on_confirmation_requested(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    progress.step, progress.approved_tree = "confirming", None


def _on_release_outdated(state: RunState, data: EventData) -> None:
    """What a release would publish is no longer what was checked and approved."""
    state.phases[data["phase"]].step = "pending"


def _on_phase_opened(state: RunState, data: EventData) -> None:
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
    )
    state.passed_gates = {
        key: gate_pass for key, gate_pass in state.passed_gates.items() if gate_pass.phase != id
    }
    state.freezes = {k: f for k, f in state.freezes.items() if not (k[0] == id and f.of_tests)}
    state.awaited_tests.pop(id, None)


def _on_paths_protected(state: RunState, data: EventData) -> None:
    state.freezes[data["phase"], data["gate"]] = Freeze(**data["freeze"])


def _on_child_started(state: RunState, data: EventData) -> None:
    state.phases[data["phase"]].child = data["child"]
    state.children.add(data["child"])


def _on_child_collected(state: RunState, data: EventData) -> None:
    """A sub-workflow has ended. Its passed gates and protected paths now apply to this run."""
    state.children.discard(data["child"])
    if "proved" in data:
        state.child_proofs[data["child"]] = data["proved"]
        files = state.trees[state.tree].files
        edited = state.changed_since(state.phases[data["phase"]].start)
        state.files_of_children |= {path: files.get(path) for path in edited}
    _keep_evidence(state, data)
    if "account" in data:
        state.child_results[data["phase"]] = ChildResult.model_validate(data["account"])
        results = [state.child_results[id] for id in state.phases if id in state.child_results]
        own = {id: f for id, f in state.ledger.findings.items() if "source_workflow" not in f}
        inherited = handoff.merged_findings(results)
        state.ledger = replace(state.ledger, findings=own | inherited)
        state.context = handoff.combined_context(state, results, inherited) | {
            "findings": list(inherited.values())
        }


def _on_phase_skipped(state: RunState, data: EventData) -> None:
    id = data["phase"]
    state.phases[id].step, state.phases[id].refusals = "skipped", []
    state.phases[id].skipped_because = data["why"] if data.get("person") else None
    state.values.pop(id, None)
    if data.get("person"):
        # What the skipped phase has changed is not held to an earlier phase's proof either.
        is_current = state.proof and state.proof.tree == state.tree and state.proof.phase != id
        state.proof = state.proof if is_current else None
        state.passed_gates = {
            key: gate_pass for key, gate_pass in state.passed_gates.items() if gate_pass.phase != id
        }
        state.intervention, state.faults = None, 0
        state.pause = None if (state.pause or {}).get("phase") == id else state.pause
        state.question = None if state.question and state.question.phase == id else state.question
    if state.feedback and state.feedback.origin == id:
        state.feedback = None


def _on_answer_submitted(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    progress.submitted, progress.refusals = data["answer"], []


def _on_command_started(state: RunState, data: EventData) -> None:
    state.running_command = {"on": "a command"} | data


def _on_command_finished(state: RunState, data: EventData) -> None:
    shown = data["command"]
    if data["outcome"] == "passed" and data.get("holds", True):
        state.last_passes[shown] = data["tree"]
    else:
        state.last_passes.pop(shown, None)
    if data["outcome"] in ("passed", "failed"):
        state.faults = 0


def _on_refused(state: RunState, data: EventData) -> None:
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
        progress.refused_answer = progress.submitted or progress.refused_answer
        progress.step, progress.refusals, progress.submitted = "open", refusals, None
        progress.attempts += not is_fault
        progress.approved_tree = None


def _on_recheck_fix_submitted(state: RunState, data: EventData) -> None:
    state.failed_recheck = None


def _on_recheck_passed(state: RunState, data: EventData) -> None:
    state.passed_gates = {
        key: replace(gate_pass, tree=data["tree"]) for key, gate_pass in state.passed_gates.items()
    }


def _on_proved(state: RunState, data: EventData) -> None:
    state.proof = RunProof(**data)
    if data["phase"] in state.values:
        state.values[data["phase"]] |= state.proof.variables


def _on_awaiting_approval(state: RunState, data: EventData) -> None:
    progress = state.phases[data["phase"]]
    progress.step, progress.cleared, progress.refusals = "approving", data, []
    state.faults = 0


def _on_phase_passed(state: RunState, data: EventData) -> None:
    id = data["phase"]
    phase, progress = state.workflow.phase(id), state.phases[id]
    data = progress.cleared if data.get("as_cleared") else data
    answer = progress.submitted or {}
    state.ledger = state.ledger.with_answer(answer, f"round_{len(state.rounds) + 1}")
    values = {name: value for name, value in answer.items() if name not in LEDGERS}
    state.values.pop(id, None)
    state.values[id] = values | data.get("values", {})
    _keep_evidence(state, data)
    state.faults = 0
    progress.submitted, progress.refusals, progress.approved_tree = None, [], None
    if phase.performer == "agent":
        state.memories, state.has_seen_handoff = [], True
    if state.feedback and state.feedback.origin == id:
        state.feedback = None
    elif state.feedback and state.feedback.kind == "sent back" and phase.performer == "agent":
        state.feedback.is_delivered = True
    if phase.each:
        item = progress.items[progress.index]
        named = item if isinstance(item, dict) else {"item": item}
        progress.results.append(named | state.values[id])
    if progress.index + 1 < len(progress.items):
        _next_item(progress, state.tree)
    else:
        progress.step = "routing" if phase.then or phase.rounds else "passed"


def _on_continued(state: RunState, data: EventData) -> None:
    state.phases[data["phase"]].step = "passed"
    for id in data.get("over", ()):
        if not state.phases[id].is_done:
            _on_phase_skipped(state, {"phase": id})


def _on_jumped_back(state: RunState, data: EventData) -> None:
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


def _on_ended(state: RunState, data: EventData) -> None:
    state.ending = data
    state.pause = state.question = state.intervention = None


def _on_tree_changed(state: RunState, data: EventData) -> None:
    """The event holds only the files that differ from the previous tree."""
    files = {**(state.trees[state.tree].files if state.tree else {}), **data["files"]}
    kept = {path: entry for path, entry in files.items() if entry is not None}
    state.tree, state.trees[data["id"]] = data["id"], Snapshot(data["id"], kept)
    state.first_tree = state.first_tree or state.tree
    state.upstream_files |= data.get("theirs", {})
    _update_private_files(state, data)


def _on_rebased(state: RunState, data: EventData) -> None:
    """Earlier trees cannot be compared with the new base, so this tree becomes the first."""
    now = state.tree = state.first_tree = data["id"]
    state.config = state.config.model_copy(update={"base": data["base"]})
    state.trees, state.upstream_files = {now: Snapshot(now, data["files"])}, {}
    state.freezes = {key: replace(freeze, tree=now) for key, freeze in state.freezes.items()}
    for progress in state.phases.values():
        progress.start = progress.first_start = now if progress.visits else ""
    state.partial_trees = set()
    _update_private_files(state, data)


def _on_artifacts_added(state: RunState, data: EventData) -> None:
    state.artifacts.update(data["paths"])


def _on_file_renamed(state: RunState, data: EventData) -> None:
    old, new = data["old"], data["new"]
    state.renames = {first: new if last == old else last for first, last in state.renames.items()}
    state.renames[old] = new
    findings = {
        id: finding | {"file_path": new} if finding.get("file_path") == old else finding
        for id, finding in state.ledger.findings.items()
    }
    state.ledger = replace(state.ledger, findings=findings)


def _on_headless_configured(state: RunState, data: EventData) -> None:
    state.headless = HeadlessConfig.model_validate(data)


def _on_usage_reported(state: RunState, data: EventData) -> None:
    for name, figure in data["usage"].items():
        state.usage[name] = round(state.usage.get(name, 0) + figure, 6)


def _no_state_change(state: RunState, data: EventData) -> None:
    """For events that only the readers of the log use."""


def _on_files_set_aside(state: RunState, data: EventData) -> None:
    """Files that are not on the branch have left the work tree, so every check runs again."""
    state.last_passes = {}
    state.passed_gates = {
        key: replace(gate_pass, tree=None) for key, gate_pass in state.passed_gates.items()
    }


def _on_artifacts_removed(state: RunState, data: EventData) -> None:
    state.artifacts.difference_update(data["paths"])


def _on_tokens_counted(state: RunState, data: EventData) -> None:
    """A figure that the agent reports replaces the phase's estimates since its last report."""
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


def _on_signal(state: RunState, data: EventData) -> None:
    state.raised_signals.add(data["key"])
    if data["level"] == "blocking":
        state.intervention = data
    elif data["level"] == "checkpoint":
        state.pause = {"kind": "budget", "reason": data["message"]}


def _on_signal_resolved(state: RunState, data: EventData) -> None:
    state.upstream_files |= (state.intervention or {}).get("theirs", {})
    state.intervention, state.faults = None, 0
    state.last_review = (len(state.rounds), state.working_seconds)


def _on_memories_recalled(state: RunState, data: EventData) -> None:
    state.task, state.memories = data.get("task", state.task), data["memories"]


def _on_handoff_use_measured(state: RunState, data: EventData) -> None:
    state.handoff_use = [HandoffUse(**use) for use in data["handoffs"]]


def _on_status_reported(state: RunState, data: EventData) -> None:
    """The event lets the run index read the status without folding the log."""
    state.reported_status = (data["status"], data["phase"])


def fold(id: str, events: Sequence[Event]) -> RunState:
    """Build the state of run `id` from its whole log."""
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
    """Update `state` in place with one event."""
    if state.is_working and event.kind not in ("resumed", "adopted"):
        state.working_seconds += seconds_between(previous, event)
    if event.kind not in ("tree", "littered", "stands"):
        state.running_command = None
    HANDLERS[event.kind](state, event.data)


def seconds_between(earlier: Event, later: Event) -> float:
    span = datetime.fromisoformat(later.at) - datetime.fromisoformat(earlier.at)
    return max(span.total_seconds(), 0)


def _keep_evidence(state: RunState, data: EventData) -> None:
    id = data["phase"]
    for gate_pass in PassedGate.all_in(data):
        state.passed_gates[id, gate_pass.gate, gate_pass.command.shown] = gate_pass
    for gate, freeze in data.get("freezes", {}).items():
        state.freezes[id, int(gate)] = Freeze(**freeze)
    for command, tests in data.get("awaited", {}).items():
        state.awaited_tests.setdefault(id, {}).setdefault(command, []).extend(tests)
    state.harness = data.get("harness", state.harness)
    if "proof" in data:
        _on_proved(state, data["proof"])


def _next_item(progress: PhaseState, tree: str) -> None:
    progress.index += 1
    progress.refused_answer = {}
    progress.step, progress.attempts, progress.child = "open", 0, None
    progress.start, progress.first_start = tree, tree


def _rewind(state: RunState, targets: list[str], *, is_forced: bool) -> None:
    repeated = state.graph.with_descendants(targets)
    for id in repeated:
        progress = state.phases[id]
        progress.step, progress.refusals, progress.attempts = "pending", [], 0
        progress.results = progress.results if id in targets else []
        progress.is_forced, progress.approved_tree = is_forced and id in targets, None
    if state.question and state.question.phase in repeated:
        state.question = None


def _update_private_files(state: RunState, data: EventData) -> None:
    state.private_files.difference_update(data["files"])
    state.private_files.update(data.get("unnamed", ()))
    if "left_out" in data:
        state.partial_trees.add(data["id"])


HANDLERS: dict[str, Callable[[RunState, EventData], None]] = {
    "tree": _on_tree_changed,
    "rebased": _on_rebased,
    "littered": _on_artifacts_added,  # A check or the set-up created these files.
    "renamed": _on_file_renamed,
    "confirming": _on_confirmation_requested,
    "outdated": _on_release_outdated,
    "opened": _on_phase_opened,
    "froze": _on_paths_protected,  # These paths may no longer change.
    "baselined": lambda state, data: None,  # Only older logs have it.
    "delegated": _on_child_started,
    "collected": _on_child_collected,
    "skipped": _on_phase_skipped,
    "submitted": _on_answer_submitted,
    "working": _on_command_started,
    "checked": _on_command_finished,
    "refused": _on_refused,
    "mended": _on_recheck_fix_submitted,  # An agent says that a failed recheck is fixed.
    "rechecked": _on_recheck_passed,
    "proved": _on_proved,  # The change was proved again, as its tree had changed.
    "cleared": _on_awaiting_approval,  # Every gate but the approval has passed.
    "passed": _on_phase_passed,
    "went_on": _on_continued,  # No jump back applies, so the run moves forward.
    "jumped": _on_jumped_back,
    "ended": _on_ended,
    "approved": _on_approved,
    "asked": _on_question_asked,
    "answered": _on_question_answered,
    "modified": _on_scope_modified,
    "retried": _on_retried,
    "paused": _on_paused,
    "resumed": _on_resumed,
    "adopted": _on_adopted,  # A person accepted a run that was written elsewhere.
    "led": _on_headless_configured,  # wfm starts the agents from here on.
    "used": _on_usage_reported,
    "rolled_back": _no_state_change,  # An agent's forbidden edits were undone.
    "agent_committed": _no_state_change,  # These commits are an agent's, not a person's.
    "hooks_ran": _no_state_change,  # The commit hooks ran on the whole change.
    "set_aside": _on_files_set_aside,
    "unlittered": _on_artifacts_removed,  # These files are work after all.
    "spent": _on_tokens_counted,
    "signalled": _on_signal,
    "decided": _on_signal_resolved,
    "remembered": _on_memories_recalled,
    "drew_on": _on_handoff_use_measured,  # How much of each handoff the run used.
    "stands": _on_status_reported,  # The status and phase at the end of a command.
}
"""The handler of each kind of event after the first. Logs hold the keys, so they never change."""
