"""The state of a run. Only `replay.fold` and `replay.apply` change it.

The field names of the pydantic models, `HandoffUse`, `Refusal`, `Freeze` and `RunProof` are stored
in logs.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from wfm.checks.test_files import test_patterns
from wfm.config import Limits, Role
from wfm.engine.findings import Ledger, Round
from wfm.git.snapshot import Snapshot
from wfm.workflows.model import Graph, Phase, Workflow
from wfm.workflows.templates import ShellCommand

EventData = dict[str, Any]
Status = Literal["running", "waiting", "paused", "completed", "failed", "aborted"]
PhaseStep = Literal[
    "pending", "confirming", "confirmed", "open", "approving", "routing", "passed", "skipped"
]


class Handoff(BaseModel, defer_build=True):
    """The named fields that one workflow passes to a later one."""

    source: str
    source_run: str
    target: str
    fields: dict[str, Any]
    missing: list[str]


@dataclass(frozen=True)
class HandoffUse:
    """How much of a handoff the receiving run used, measured when it completes."""

    source: str
    source_run: str
    missing: list[str]
    given: int
    """The number of items. Each element of a list is one, and so is each other field."""
    used: int
    unused: list[str]
    """The fields of which no item was used."""


class ChildResult(BaseModel, defer_build=True):
    """The result of a finished sub-workflow, for the workflows that follow it."""

    workflow: str
    run: str
    outcome: str
    rounds: int
    minutes: float
    results: dict[str, Any]
    findings: list[dict[str, Any]]
    gaps: list[dict[str, Any]]
    decisions: list[str]
    files_created: list[str]
    files_modified: list[str]
    handoffs: list[Handoff]
    drew_on: list[dict[str, str]]
    """How much it used of each handoff that it received."""
    signals: list[str]
    friction: list[str]


class HandoffContext(BaseModel, defer_build=True):
    """What a sub-workflow receives from earlier workflows, and which ones follow it."""

    followed_by: list[str] = []
    context: dict[str, Any] = {}
    received: list[Handoff] = []


class RunConfig(BaseModel, defer_build=True):
    """Everything that is fixed when a run starts. Later edits to its sources have no effect."""

    workflow: str
    definitions: dict[str, dict[str, Any]]
    """The workflow, and those that it can start."""
    request: str
    inputs: dict[str, dict[str, Any]]
    """The input values of each workflow in `definitions`."""
    commands: dict[str, str]
    timeout: float
    autonomy: str
    base: str | None
    branch: str | None
    unwatched: list[str]
    """The directories of wfm's own records, which snapshots leave out."""
    harness: dict[str, str]
    """A digest of each script or recipe that the commands run."""
    parent: str | None = None
    relay: HandoffContext = HandoffContext()
    """What a sub-workflow receives from the workflows before it."""
    notify: str | None = None
    """The command to run when the run ends or waits for a person."""


class HeadlessConfig(BaseModel, defer_build=True):
    """The branch, agents and limits of a headless run."""

    branch: str
    agent: str
    model: str | None = None
    roles: dict[str, Role] = {}
    limits: Limits
    chosen_limits: dict[str, float] = {}
    """The limits that were given as options. They override later changes to the settings."""
    web: bool = False
    """Whether a person has allowed the web, for the phases that ask for it."""


@dataclass(frozen=True)
class Refusal:
    """One reason why a phase did not pass."""

    gate: str
    message: str
    output: str = ""
    is_fault: bool = False
    """A tool failed, which says nothing about the work."""
    path: str | None = None
    """The protected file that has changed."""
    remedy: Literal["delete", "restore", "undo"] | None = None
    """What to do with `targets`. An agent's hooks allow this even if they are protected."""
    targets: list[str] = field(default_factory=list)

    @property
    def lines_shown(self) -> int:
        """How many of the output's last lines to show. A proof's are few, and all matter."""
        return 150 if self.gate == "prove" else 30


@dataclass(frozen=True)
class RunProof:
    """The verdict of the latest `prove` gate that passed."""

    phase: str
    gate: int
    tree: str | None
    proved: bool
    summary: str
    """The evidence, or what is missing."""

    @property
    def variables(self) -> dict[str, Any]:
        return {"proved": self.proved, "proof_summary": self.summary}

    def describe(self) -> str:
        return f"{'Proved' if self.proved else 'Not proved'}: {self.summary}."


@dataclass(frozen=True)
class Freeze:
    """Paths that must stay as they were in `tree`."""

    tree: str
    patterns: list[str] = field(default_factory=lambda: list(test_patterns()))
    exceptions: list[str] = field(default_factory=list)
    of_tests: bool = False
    """The paths are tests, so new ones may be added."""
    repaired: dict[str, str] = field(default_factory=dict)
    """For each repaired file, the entry that is accepted, or the one tree in which it is."""


@dataclass(frozen=True)
class PassedGate:
    """A gate that has passed, and must pass again if the tree changes before the run ends."""

    phase: str
    gate: int | None
    """Its index in the phase, or `None` if it was inherited from a sub-workflow."""
    tree: str | None
    command: ShellCommand
    allow_failing: bool = False
    """Set only if it was inherited."""

    @staticmethod
    def all_in(event: EventData) -> "list[PassedGate]":
        return [
            PassedGate(
                event["phase"],
                given["gate"],
                event["tree"],
                _as_command(given["command"]),
                given.get("allow_failing", False),
            )
            for given in event.get("claims", ())
        ]


def _as_command(stated: str | dict[str, Any]) -> ShellCommand:
    return ShellCommand(stated, stated) if isinstance(stated, str) else ShellCommand(**stated)


@dataclass
class Feedback:
    """Why the run was sent back. It is shown until the phase `origin` passes."""

    kind: str
    text: str
    origin: str
    is_delivered: bool = False
    """The first agent after the jump has seen it. Later agents should not act on it."""


@dataclass(frozen=True)
class Question:
    text: str
    phase: str


@dataclass
class PhaseState:
    step: PhaseStep = "pending"
    visits: int = 0
    attempts: int = 0
    """The number of refused attempts since the phase last began."""
    start: str = ""
    """The tree when the phase last began."""
    first_start: str = ""
    submitted: dict[str, Any] | None = None
    refused_answer: dict[str, Any] = field(default_factory=dict)
    cleared: dict[str, Any] = field(default_factory=dict)
    """The gates' results, while the phase waits for approval."""
    approved_tree: str | None = None
    """The tree that a person approved, until the executor acts on the approval."""
    is_forced: bool = False
    """A person has sent the run here, so its `when` no longer decides."""
    announced: str = ""
    skipped_because: str | None = None
    """A person's reason, which may be empty. `None` if no person skipped it."""
    refusals: list[Refusal] = field(default_factory=list)
    items: list[Any] = field(default_factory=list)
    index: int = 0
    results: list[dict[str, Any]] = field(default_factory=list)
    child: str | None = None
    context_tokens: int = 0
    """The phase's tokens in the agent's current context."""
    unreported: int = 0
    """How many of its tokens are estimates, which a figure from the agent would replace."""

    @property
    def is_done(self) -> bool:
        return self.step in ("passed", "skipped")


@dataclass
class RunState:
    id: str
    config: RunConfig
    workflow: Workflow
    phases: dict[str, PhaseState]
    ledger: Ledger
    round_start: tuple[Ledger, str]
    autonomy: str
    harness: dict[str, str]

    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each phase's answer, the latest last."""
    trees: dict[str, Snapshot] = field(default_factory=dict)
    tree: str = ""
    first_tree: str = ""
    artifacts: set[str] = field(default_factory=set)
    """Files that a check or the set-up created. They are not part of the work."""
    private_files: set[str] = field(default_factory=set)
    """The untracked files in `trees` whose names must stay out of the records."""
    partial_trees: set[str] = field(default_factory=set)
    """Trees recorded in another checkout, whose private files are unknown here."""
    upstream_files: dict[str, str] = field(default_factory=dict)
    """Entries that came from other people's commits, and so are not the run's work."""
    renames: dict[str, str] = field(default_factory=dict)

    passed_gates: dict[tuple[str, int | None, str], PassedGate] = field(default_factory=dict)
    last_passes: dict[str, str] = field(default_factory=dict)
    """The tree on which each command last passed."""
    freezes: dict[tuple[str, int], Freeze] = field(default_factory=dict)
    awaited_tests: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """By phase and command, the tests that were seen to fail and must be seen to pass."""
    allowed: list[str] = field(default_factory=list)
    proof: RunProof | None = None
    child_proofs: dict[str, bool] = field(default_factory=dict)
    """Whether each sub-workflow that builds something is proved, by its run."""
    files_of_children: dict[str, str | None] = field(default_factory=dict)
    """The entries of the files that those changed, as they left them."""
    approved_tree: str | None = None
    """The latest tree that a person has approved."""

    jumps: Counter[str] = field(default_factory=Counter)
    rounds: list[Round] = field(default_factory=list)
    feedback: Feedback | None = None
    notes: list[str] = field(default_factory=list)
    answers: list[dict[str, str]] = field(default_factory=list)
    memories: list[dict[str, str]] = field(default_factory=list)
    task: str | None = None
    children: set[str] = field(default_factory=set)
    """The sub-workflows whose results have not been collected yet."""
    child_results: dict[str, ChildResult] = field(default_factory=dict)
    """The results of finished sub-workflows, by phase."""
    context: dict[str, Any] = field(default_factory=dict)
    """The results in `child_results`, combined."""
    has_seen_handoff: bool = False
    """The agent's current context already holds what earlier workflows passed on."""
    handoff_use: list[HandoffUse] | None = None
    """One entry for each received handoff, once the run has completed."""

    running_command: dict[str, str] | None = None
    """The command that was started and has no recorded result yet."""
    question: Question | None = None
    intervention: dict[str, Any] | None = None
    pause: dict[str, str] | None = None
    failed_recheck: tuple[str, list[Refusal]] | None = None
    """The phase before which an earlier gate failed when checked again, and the refusals."""
    recheck_failures: int = 0
    ending: dict[str, Any] | None = None

    raised_signals: set[str] = field(default_factory=set)
    faults: int = 0
    working_seconds: float = 0
    """Excludes the time spent waiting for a person."""
    last_review: tuple[int, float] = (0, 0)
    """The round count and working seconds when a person last chose to continue."""
    tokens: Counter[str] = field(default_factory=Counter)
    context_tokens: int = 0
    contexts: int = 1
    shown: set[str] = field(default_factory=set)
    """Digests of the prompts in the agent's current context."""
    reported_status: tuple[str, str | None] | None = None

    headless: HeadlessConfig | None = None
    usage: dict[str, float] = field(default_factory=dict)
    """Tokens and cost, as the agents reported them."""
    cost_allowed_from: float = 0
    """The cost when a person last resumed past the limit. The limit counts from there."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.workflow)

    def at(self, *steps: PhaseStep) -> list[Phase]:
        return [phase for phase in self.workflow.phases if self.phases[phase.id].step in steps]

    def awaiting_agent(self) -> list[Phase]:
        """The open phases of an agent, and other phases whose refusal an agent must fix."""
        return [p for p in self.at("open") if p.performer == "agent" or self.phases[p.id].refusals]

    def refusals_of(self, phase: str | None) -> list[Refusal]:
        if self.failed_recheck:
            return self.failed_recheck[1]
        return self.phases[phase].refusals if phase else []

    def entries_of(self, name: str) -> list[dict[str, Any]]:
        """A list that any phase's answer may add to."""
        answers = (
            answer
            for id, values in self.values.items()
            for answer in self.phases[id].results or [values]
        )
        lists = (answer[name] for answer in answers if isinstance(answer.get(name), list))
        return [entry for entries in lists for entry in entries if isinstance(entry, dict)]

    def allows_failing(self, passed: PassedGate) -> bool:
        if passed.gate is None:
            return passed.allow_failing
        gate = self.workflow.phase(passed.phase).gates[passed.gate]
        return gate.allow_failing or bool(gate.prove)

    @property
    def has_prove_gate(self) -> bool:
        return any(gate.prove for phase in self.workflow.phases for gate in phase.gates)

    @property
    def code_not_from_children(self) -> list[str]:
        """The changed files, other than prose, that are not as a sub-workflow left them."""
        from wfm.checks.equivalence import is_prose  # Slow to import.

        files, theirs = self.trees[self.tree].files, self.files_of_children
        paths = sorted({*self.changed, *theirs})
        return [p for p in paths if files.get(p) != theirs.get(p, "-") and not is_prose(p)]

    @property
    def proved(self) -> bool | None:
        """Whether tests hold the run's change as it is now. `None` if it builds nothing."""
        if self.proof:
            return self.proof.proved and self.proof.tree == self.tree
        if self.child_proofs and not self.has_prove_gate:
            return all(self.child_proofs.values()) and not self.code_not_from_children
        implements = self.workflow.kind == "implementation" and self.changed
        builds = self.has_prove_gate or (implements and self.code_not_from_children)
        return False if builds else None

    @property
    def outcome(self) -> str:
        """The final status, or `open`."""
        return str(self.ending["status"]) if self.ending else "open"

    @property
    def is_halted(self) -> bool:
        return bool(self.ending or self.pause or self.question or self.intervention)

    @property
    def is_working(self) -> bool:
        return not self.is_halted and bool(
            self.running_command or self.failed_recheck or self.awaiting_agent()
        )

    @property
    def changed(self) -> list[str]:
        """The files that the run had changed at the last snapshot."""
        return self.changed_since(self.first_tree) if self.tree else []

    def changed_since(self, tree: str) -> list[str]:
        now = self.trees[self.tree]
        changed = (
            path for path in now.changed_since(self.trees[tree]) if path not in self.artifacts
        )
        return [
            path for path in changed if now.files.get(path) != self.upstream_files.get(path, "-")
        ]

    def round_so_far(self, ledger: Ledger) -> Round:
        before, tree = self.round_start
        return Round.between(before, ledger, edited=self.tree != (tree or self.first_tree))
