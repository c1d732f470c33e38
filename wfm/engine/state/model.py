"""What is known of a run. `fold` builds it from the events, and nothing else changes it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from wfm.config import Limits, Role
from wfm.engine.findings import Ledger, Round
from wfm.git.snapshot import Snapshot
from wfm.workflows.model import Graph, Phase, Workflow
from wfm.workflows.templates import Command

EventData = dict[str, Any]
"""Of an event."""
Status = Literal["running", "waiting", "paused", "completed", "failed", "aborted"]
PhaseStep = Literal[
    "pending", "confirming", "confirmed", "open", "approving", "routing", "passed", "skipped"
]


class Handoff(BaseModel, defer_build=True):
    source: str
    source_run: str
    target: str
    fields: dict[str, Any]
    missing: list[str]


@dataclass(frozen=True)
class HandoffUse:
    """A handoff, once the run that received it has completed."""

    source: str
    source_run: str
    missing: list[str]
    given: int
    """Items: each element of a list, and each other field."""
    used: int
    unused: list[str]
    """The fields of which no item was used."""


class ChildResult(BaseModel, defer_build=True):
    """What a sub-workflow that has ended leaves for those that follow it."""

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
    signals: list[str]
    friction: list[str]


class HandoffContext(BaseModel, defer_build=True):
    """A run's place among workflows that follow one another."""

    followed_by: list[str] = []
    context: dict[str, Any] = {}
    received: list[Handoff] = []


class RunConfig(BaseModel, defer_build=True):
    """All that is fixed when a run begins, whatever happens to the files that it came from."""

    workflow: str
    definitions: dict[str, dict[str, Any]]
    """The workflow, and those that it can start."""
    request: str
    inputs: dict[str, dict[str, Any]]
    """For each of the definitions."""
    commands: dict[str, str]
    timeout: float
    autonomy: str
    base: str | None
    branch: str | None
    unwatched: list[str]
    """The directories of wfm's own records, which evidence ignores."""
    harness: dict[str, str]
    """A digest of each script or recipe that the commands run."""
    parent: str | None = None
    relay: HandoffContext = HandoffContext()


class HeadlessConfig(BaseModel, defer_build=True):
    """How wfm drives agents through a run."""

    branch: str
    agent: str
    model: str | None = None
    roles: dict[str, Role] = {}
    limits: Limits
    chosen_limits: dict[str, float] = {}
    """Those of them that were given as options, and so outlast a change of the settings."""


@dataclass(frozen=True)
class Refusal:
    gate: str
    message: str
    output: str = ""
    is_fault: bool = False
    """A tool did not work, which says nothing about the work."""
    path: str | None = None
    """The protected file that has changed."""
    remedy: Literal["delete", "restore", "undo"] | None = None
    """What it asks for `targets`. An agent's hooks allow that, though they are protected."""
    targets: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Freeze:
    """Paths that must stay as they were in `tree`."""

    tree: str
    patterns: list[str]
    exceptions: list[str] = field(default_factory=list)
    of_tests: bool = False
    """More tests may be added."""


@dataclass(frozen=True)
class PassedGate:
    """A gate that has passed, and must hold on the tree that the run ends with."""

    phase: str
    gate: int | None
    """`None` for one of a sub-workflow's."""
    tree: str | None
    command: Command

    @staticmethod
    def all_in(event: EventData) -> "list[PassedGate]":
        return [
            PassedGate(event["phase"], given["gate"], event["tree"], Command(**given["command"]))
            for given in event.get("claims", ())
        ]


@dataclass
class Feedback:
    """Why the run has come back, until the phase that it came from has passed."""

    kind: str
    text: str
    origin: str
    is_delivered: bool = False
    """A complaint is for the first agent after it. A reviewer further on is not to act on it."""


@dataclass(frozen=True)
class Question:
    text: str
    phase: str


@dataclass
class PhaseState:
    step: PhaseStep = "pending"
    visits: int = 0
    attempts: int = 0
    """Those that were refused, in this visit."""
    start: str = ""
    """The tree when this visit began."""
    first_start: str = ""
    submitted: dict[str, Any] | None = None
    cleared: dict[str, Any] = field(default_factory=dict)
    """What its gates found, while that awaits approval."""
    approved_tree: str | None = None
    """The tree that a person has approved, until the driver has acted on that."""
    is_forced: bool = False
    """A person has sent the run here, so its `when` no longer decides."""
    announced: str = ""
    refusals: list[Refusal] = field(default_factory=list)
    items: list[Any] = field(default_factory=list)
    index: int = 0
    results: list[dict[str, Any]] = field(default_factory=list)
    baselines: dict[int, dict[str, Any]] = field(default_factory=dict)
    child: str | None = None
    context_tokens: int = 0
    """Its tokens in the present context."""
    unreported: int = 0
    """How many of those are estimates that an agent's own figure would replace."""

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
    private_files: set[str] = field(default_factory=set)
    """The untracked files of `trees` that no record may name."""
    partial_trees: set[str] = field(default_factory=set)
    """The trees that were seen elsewhere with such files, whose names this checkout lacks."""
    upstream_files: dict[str, str] = field(default_factory=dict)
    """What has come in with other people's commits, and so is no work of the run's."""
    renames: dict[str, str] = field(default_factory=dict)

    passed_gates: dict[tuple[str, int | None, str], PassedGate] = field(default_factory=dict)
    last_passes: dict[str, str] = field(default_factory=dict)
    """The tree on which each command last passed."""
    freezes: dict[tuple[str, int], Freeze] = field(default_factory=dict)
    awaited_tests: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """By phase and command, the tests that were seen to fail and must be seen to pass."""
    allowed: list[str] = field(default_factory=list)

    jumps: Counter[str] = field(default_factory=Counter)
    rounds: list[Round] = field(default_factory=list)
    feedback: Feedback | None = None
    notes: list[str] = field(default_factory=list)
    answers: list[dict[str, str]] = field(default_factory=list)
    memories: list[dict[str, str]] = field(default_factory=list)
    task: str | None = None
    children: set[str] = field(default_factory=set)
    """Those whose end this run has not yet taken note of."""
    child_results: dict[str, ChildResult] = field(default_factory=dict)
    """By phase."""
    context: dict[str, Any] = field(default_factory=dict)
    """The sum of those."""
    has_seen_handoff: bool = False
    """The agent's present context holds what earlier workflows have passed on."""
    handoff_use: list[HandoffUse] | None = None
    """One for each handoff that it received, once it has completed."""

    running_command: dict[str, str] | None = None
    """The command that was started, and of which no result is on record."""
    question: Question | None = None
    intervention: dict[str, Any] | None = None
    pause: dict[str, str] | None = None
    failed_recheck: tuple[str, list[Refusal]] | None = None
    """Earlier evidence that did not hold when it was checked again, and before which phase."""
    recheck_failures: int = 0
    ending: dict[str, Any] | None = None

    raised_signals: set[str] = field(default_factory=set)
    faults: int = 0
    working_seconds: float = 0
    """Seconds, less those spent waiting."""
    last_review: tuple[int, float] = (0, 0)
    """The rounds and the seconds at which a person last chose to go on."""
    tokens: Counter[str] = field(default_factory=Counter)
    context_tokens: int = 0
    contexts: int = 1
    shown: set[str] = field(default_factory=set)
    """Digests of the prompts in the present context."""
    reported_status: tuple[str, str | None] | None = None

    headless: HeadlessConfig | None = None
    usage: dict[str, float] = field(default_factory=dict)
    """As the agents have reported it."""
    cost_allowed_from: float = 0
    """What had been spent when a person last let the run go on."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.workflow)

    def at(self, *steps: PhaseStep) -> list[Phase]:
        return [phase for phase in self.workflow.phases if self.phases[phase.id].step in steps]

    def awaiting_agent(self) -> list[Phase]:
        """An agent also mends what a command or wfm itself was refused for."""
        return [p for p in self.at("open") if p.doer == "agent" or self.phases[p.id].refusals]

    def refusals_of(self, phase: str | None) -> list[Refusal]:
        if self.failed_recheck:
            return self.failed_recheck[1]
        return self.phases[phase].refusals if phase else []

    @property
    def outcome(self) -> str:
        """How it has ended, or else `open`."""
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
        """The files that the run had changed when wfm last looked."""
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
