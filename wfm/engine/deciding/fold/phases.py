"""Events that move a phase through its steps, and the run through its phases."""

from dataclasses import replace

from wfm.engine.deciding import relay
from wfm.engine.deciding.state import (
    Account,
    Claim,
    Data,
    Feedback,
    Freeze,
    Progress,
    Refusal,
    State,
)
from wfm.workflows.shapes import LEDGERS


def confirming(state: State, data: Data) -> None:
    progress = state.phases[data["phase"]]
    progress.step, progress.approved_tree = "confirming", None


def outdated(state: State, data: Data) -> None:
    """What a release would publish is no longer what was checked and approved."""
    state.phases[data["phase"]].step = "pending"


def opened(state: State, data: Data) -> None:
    id = data["phase"]
    old = state.phases[id]
    state.phases[id] = Progress(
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
    state.claims = {key: claim for key, claim in state.claims.items() if claim.phase != id}
    state.freezes = {k: f for k, f in state.freezes.items() if not (k[0] == id and f.of_tests)}
    state.awaited_tests.pop(id, None)


def froze(state: State, data: Data) -> None:
    state.freezes[data["phase"], data["gate"]] = Freeze(**data["freeze"])


def baselined(state: State, data: Data) -> None:
    state.phases[data["phase"]].baselines[data["gate"]] = data


def delegated(state: State, data: Data) -> None:
    state.phases[data["phase"]].child = data["child"]
    state.children.add(data["child"])


def collected(state: State, data: Data) -> None:
    """A child has ended. What it has proved and protected now binds this run."""
    state.children.discard(data["child"])
    _keep_evidence(state, data)
    if "account" in data:
        state.accounts[data["phase"]] = Account.model_validate(data["account"])
        accounts = [state.accounts[id] for id in state.phases if id in state.accounts]
        own = {id: f for id, f in state.ledger.findings.items() if "source_workflow" not in f}
        theirs = relay.findings_of(accounts)
        state.ledger = replace(state.ledger, findings=own | theirs)
        state.context = relay.summed(state, accounts, theirs) | {"findings": list(theirs.values())}


def skipped(state: State, data: Data) -> None:
    id = data["phase"]
    state.phases[id].step, state.phases[id].refusals = "skipped", []
    state.values.pop(id, None)
    if data.get("person"):
        state.claims = {key: claim for key, claim in state.claims.items() if claim.phase != id}
        state.intervention, state.faults = None, 0
        state.pause = None if (state.pause or {}).get("phase") == id else state.pause
        state.question = None if state.question and state.question.phase == id else state.question
    if state.feedback and state.feedback.origin == id:
        state.feedback = None


def submitted(state: State, data: Data) -> None:
    progress = state.phases[data["phase"]]
    progress.submitted, progress.refusals = data["answer"], []


def working(state: State, data: Data) -> None:
    state.busy = data


def checked(state: State, data: Data) -> None:
    shown = data["command"]
    if data["outcome"] == "passed" and data.get("holds", True):
        state.proofs[shown] = data["tree"]
    else:
        state.proofs.pop(shown, None)
    if data["outcome"] in ("passed", "failed"):
        state.faults = 0


def refused(state: State, data: Data) -> None:
    refusals = [Refusal(**refusal) for refusal in data["refusals"]]
    progress = state.phases[data["phase"]]
    is_fault = all(refusal.is_fault for refusal in refusals)
    state.faults = state.faults + 1 if is_fault else 0
    if data.get("again"):
        state.mending, state.mends = (data["phase"], refusals), state.mends + 1
        progress.step = "pending" if progress.step in ("confirming", "confirmed") else progress.step
    else:
        progress.step, progress.refusals, progress.submitted = "open", refusals, None
        progress.attempts += not is_fault
        progress.approved_tree = None


def mended(state: State, data: Data) -> None:
    state.mending = None


def rechecked(state: State, data: Data) -> None:
    state.claims = {key: replace(claim, tree=data["tree"]) for key, claim in state.claims.items()}


def cleared(state: State, data: Data) -> None:
    """Every gate but the approval has passed."""
    progress = state.phases[data["phase"]]
    progress.step, progress.cleared, progress.refusals = "approving", data, []
    state.faults = 0


def passed(state: State, data: Data) -> None:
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
        state.memories, state.is_briefed = [], True
    if state.feedback and state.feedback.origin == id:
        state.feedback = None
    elif state.feedback and state.feedback.kind == "sent back" and phase.doer == "agent":
        state.feedback.is_heard = True
    if phase.each:
        item = progress.items[progress.index]
        named = item if isinstance(item, dict) else {"item": item}
        progress.results.append(named | state.values[id])
    if progress.index + 1 < len(progress.items):
        _next_item(progress, state.tree)
    else:
        progress.step = "routing" if phase.then or phase.rounds else "passed"


def _keep_evidence(state: State, data: Data) -> None:
    id = data["phase"]
    for claim in Claim.all_in(data):
        state.claims[id, claim.gate, claim.command.shown] = claim
    for gate, freeze in data.get("freezes", {}).items():
        state.freezes[id, int(gate)] = Freeze(**freeze)
    for command, tests in data.get("awaited", {}).items():
        state.awaited_tests.setdefault(id, {}).setdefault(command, []).extend(tests)
    state.harness = data.get("harness", state.harness)


def _next_item(progress: Progress, tree: str) -> None:
    progress.index += 1
    progress.step, progress.attempts, progress.child = "open", 0, None
    progress.start, progress.first_start, progress.baselines = tree, tree, {}


def went_on(state: State, data: Data) -> None:
    state.phases[data["phase"]].step = "passed"
    for id in data.get("over", ()):
        if not state.phases[id].is_done:
            skipped(state, {"phase": id})


def jumped(state: State, data: Data) -> None:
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
    state.mending = None


def _rewind(state: State, targets: list[str], *, is_forced: bool) -> None:
    repeated = state.graph.onward(targets)
    for id in repeated:
        progress = state.phases[id]
        progress.step, progress.refusals, progress.attempts = "pending", [], 0
        progress.results = progress.results if id in targets else []
        progress.is_forced, progress.approved_tree = is_forced and id in targets, None
    if state.question and state.question.phase in repeated:
        state.question = None


def ended(state: State, data: Data) -> None:
    state.ending = data
    state.pause = state.question = state.intervention = None
