"""Gathers all that the page shows. It writes nothing but caches."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from wfm.dashboard import findings, memory, needs
from wfm.dashboard.damage import Damage
from wfm.dashboard.findings import Findings
from wfm.dashboard.memory import Memory
from wfm.dashboard.needs import Need
from wfm.dashboard.runs import Reader, Runs
from wfm.dashboard.trends import Trends
from wfm.git.checkout import Checkout
from wfm.layout import SESSIONS_PATH
from wfm.learning import folders, history, patterns
from wfm.learning.history import History
from wfm.learning.patterns import Survey
from wfm.learning.proposals import listing
from wfm.learning.proposals.listing import Proposal
from wfm.memory.bank import Bank

MAX_UNCACHED = 500
"""Finished runs that are read for the first time, as all are in a fresh clone."""


@dataclass
class Board:
    """A part that cannot be read stays empty, and `damage` says why."""

    project: str
    branch: str | None
    head: str | None
    written: str
    unread: int = 0
    """Finished runs that count nowhere on the page."""
    damage: Damage = field(default_factory=Damage)
    needs: list[Need] = field(default_factory=list)
    runs: Runs = field(default_factory=lambda: Runs([], 0, 0))
    trends: Trends = field(default_factory=lambda: Trends([]))
    findings: Findings = field(default_factory=lambda: Findings({}))
    memory: Memory | None = None
    survey: Survey | None = None
    proposals: list[Proposal] = field(default_factory=list)
    """The pending ones, and then the rest; each newest first."""


def gather(checkout: Checkout) -> Board:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    board = Board(checkout.root.name, checkout.branch, checkout.head, now)
    damage, past, finished = board.damage, History(), {}
    with damage.noted("the history"):
        finished = {folder.run: folder for folder in folders.finished(checkout)}
        past = history.load(checkout, at_most=MAX_UNCACHED)
        board.unread = past.unread
        damage.add(*past.warnings)
    with damage.noted("the list of runs"):
        board.runs = Reader(checkout, past, finished, damage).read()
    with damage.noted("the memory bank"):
        board.memory = memory.read(Bank.open(checkout.root))
    with damage.noted("the patterns"):
        board.survey = patterns.survey(checkout, past)
        damage.add(*board.survey.warnings)
    with damage.noted("the proposals"):
        listed = listing.all_proposals(checkout, past)
        by_age = sorted(listed.proposals, key=lambda p: (p.status == "pending", p.raised))
        board.proposals = by_age[::-1]
        damage.add(*listed.warnings)
    board.trends = Trends.of(past)
    board.findings = findings.read(checkout, past, finished, board.runs.everyone, damage)
    # A squash leaves a branch unmerged for git, but it brings the run's record here.
    landed = {run.branch for run in board.runs.shown if _is_here(checkout, run.workflow, run.id)}
    board.needs = [
        *needs.of_runs(board.runs.shown),
        *needs.of_proposals(board.proposals),
        *needs.of_branches(board.runs.shown, _unmerged(checkout) - landed),
        *needs.of_memory(board.memory),
    ]
    return board


def _is_here(checkout: Checkout, workflow: str, run: str) -> bool:
    return (checkout.root / SESSIONS_PATH / workflow / run).is_dir()


def _unmerged(checkout: Checkout) -> set[str]:
    listing = ("for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2)", "refs/heads")
    return set(checkout.git(*listing).split()) if checkout.head else set()
