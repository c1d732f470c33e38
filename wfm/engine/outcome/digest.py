"""A finished run in a few hundred bytes: all that its review and the detectors of patterns read."""

from pydantic import BaseModel, ConfigDict, Field


class Fact(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class PhaseDigest(Fact):
    id: str
    role: str | None = None
    doer: str = "agent"
    status: str = "passed"
    visits: int = 1
    seconds: float = 0.0
    tokens: int = 0
    prompt: str = ""
    """A digest of its wording, which tells one formulation from another."""
    edited: bool = False
    """Whether a file changed while it was open."""
    skipped_by_person: bool = False


class Refused(Fact):
    """One kind of gate of one phase."""

    phase: str
    gate: str
    times: int = 1
    message: str = ""
    """The last, with the line of the output that names the cause."""
    is_fault: bool = False
    """A tool did not work, which says nothing about the work."""
    is_final: bool = False
    """The run ended while this stood."""


class Check(Fact):
    """A gate's command that really ran."""

    phase: str
    gate: int
    command: str
    tree: str
    passed: bool = True
    seconds: float = 0.0


class Asked(Fact):
    phase: str
    question: str
    answer: str | None = None
    is_planned: bool = False
    """The workflow itself asks it."""


class Backtrack(Fact):
    phase: str
    to: str
    kind: str = "sent back"
    """By the workflow; or by a person: `rejected`, `modified` or `retried`."""
    why: str = ""


class Gap(Fact):
    category: str
    severity: str = "MEDIUM"
    title: str = ""
    phase: str = ""
    """Which found it."""
    is_late: bool = False
    """An earlier phase or round had already listed gaps, and missed this one."""
    is_open: bool = False


class Handoff(Fact):
    """What the run received from another."""

    source: str
    source_run: str
    missing: tuple[str, ...] = ()
    given: int = 0
    used: int = 0
    unused: tuple[str, ...] = ()


SWITCHED = "switched to "
"""Begins the stored `reason` of a run that `wfm switch` ended, so it cannot change."""


class RunDigest(Fact):
    run: str
    workflow: str
    version: str = "1.0.0"
    kind: str = "implementation"
    request: str = ""
    outcome: str = "completed"
    reason: str = ""
    stopped_at: str | None = None
    """The phase at which it failed or was aborted."""
    stopped_by_person: bool = False
    parent: str | None = None
    children: tuple[str, ...] = ()
    base: str | None = None
    """The commit that it began at."""
    branch: str | None = None
    agent: str | None = None
    """The one that wfm led. `None` if an agent led."""

    began: str
    ended: str
    seconds: float = 0.0
    working_seconds: float = 0.0
    """Less waiting for a person, and less breaks."""
    rounds: int = 1
    expected_rounds: int | None = None
    """`None` if the workflow states no expectations."""
    expected_minutes: float | None = None
    tokens: int = 0
    cost: float | None = None

    phases: tuple[PhaseDigest, ...] = ()
    refusals: tuple[Refused, ...] = ()
    checks: tuple[Check, ...] = ()
    questions: tuple[Asked, ...] = ()
    backtracks: tuple[Backtrack, ...] = ()
    signals: tuple[str, ...] = ()
    handoffs: tuple[Handoff, ...] = ()

    gaps: tuple[Gap, ...] = ()
    weights: tuple[float, ...] = ()
    """Of the open gaps, after each round."""
    ran_out_at: str | None = None
    """The last phase of a loop that reached its limit before its goal was met."""
    loop_start: str | None = None
    """The first phase of that loop."""
    verdicts: int = 0
    objections: int = 0
    """Those verdicts that did not accept."""
    objected_to: str | None = None
    """The phase whose work drew the first objection."""
    reasons: tuple[str, ...] = ()
    """Of the first few objections."""
    findings: int = 0
    fixable: int = 0
    """Those findings that come with a fix."""
    files_changed: int = 0
    artifacts: int = 0
    """How many gates ask for files, in phases that were reached."""
    withheld: tuple[str, ...] = ()
    """The fields that it was to hand to a following workflow, and had no value for."""
    saw: dict[str, str] = Field(default_factory=dict)
    """For an analysis, the blob of each file that differed from `base` when it ended."""

    def phase(self, id: str | None) -> PhaseDigest | None:
        return next((phase for phase in self.phases if phase.id == id), None)

    @property
    def is_clean(self) -> bool:
        """It completed, and nothing was refused or done again."""
        return self.outcome == "completed" and not (self.refusals or self.backtracks)
