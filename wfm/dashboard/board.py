"""Collects everything that the dashboard shows. It writes nothing but caches."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from wfm.config import uses_wfm
from wfm.dashboard import findings, needs
from wfm.dashboard.findings import FindingsSection
from wfm.dashboard.memory import MemorySection, read_memory
from wfm.dashboard.needs import ActionItem
from wfm.dashboard.runs import RunReader, RunsSection
from wfm.dashboard.text import ReadErrors
from wfm.dashboard.trends import Trends
from wfm.git.repo import Repo
from wfm.learning import history, patterns
from wfm.learning.history import History
from wfm.learning.patterns import PatternReport
from wfm.learning.proposals import listing
from wfm.learning.proposals.listing import Proposal
from wfm.memory.bank import Bank
from wfm.runs import index
from wfm.runs.pending import PendingWork, pending_work

MAX_UNCACHED = 500
"""How many uncached finished runs to read. In a fresh clone, all of them are uncached."""


@dataclass
class Board:
    """The page's data. A section that cannot be read stays empty, and `errors` says why."""

    project: str
    branch: str | None
    head: str | None
    written: str
    is_set_up: bool
    unread: int = 0
    """Finished runs beyond `MAX_UNCACHED`, which no figure includes."""
    errors: ReadErrors = field(default_factory=ReadErrors)
    needs: list[ActionItem] = field(default_factory=list)
    runs: RunsSection = field(default_factory=lambda: RunsSection([], 0, 0))
    trends: Trends = field(default_factory=lambda: Trends([]))
    findings: FindingsSection = field(default_factory=FindingsSection)
    memory: MemorySection | None = None
    survey: PatternReport | None = None
    proposals: list[Proposal] = field(default_factory=list)
    """Pending proposals first, and within each group the newest first."""

    @property
    def is_new(self) -> bool:
        return not (self.runs.total or self.trends.trees or self.proposals or self.errors.notes)


def gather(repo: Repo) -> Board:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    board = Board(repo.root.name, repo.branch, repo.head, now, uses_wfm(repo.root))
    errors, past, finished = board.errors, History(), {}
    with errors.capture("the history"):
        finished = {folder.run: folder for folder in index.finished_runs(repo)}
        past = history.load(repo, at_most=MAX_UNCACHED)
        board.unread = past.unread
        errors.add(*past.warnings)
    with errors.capture("the list of runs"):
        board.runs = RunReader(repo, past, finished, errors).read()
    with errors.capture("the memory bank"):
        board.memory = read_memory(Bank.open(repo.root))
    with errors.capture("the patterns"):
        board.survey = patterns.find_patterns(repo, past)
        errors.add(*board.survey.warnings)
    with errors.capture("the proposals"):
        listed = listing.all_proposals(repo, past)
        by_age = sorted(listed.proposals, key=lambda p: (p.status == "pending", p.raised))
        board.proposals = by_age[::-1]
        errors.add(*listed.warnings)
    board.trends = Trends.from_history(past)
    board.findings = findings.read_findings(repo, past, finished, board.runs.all_rows, errors)
    pending = PendingWork([], [])
    with errors.capture("the branches and the open findings"):
        pending = pending_work(repo)
    board.needs = [
        *needs.of_runs(board.runs.rows),
        *needs.of_proposals(board.proposals),
        *needs.of_branches(pending.branches, board.runs.all_rows, board.findings),
        *needs.of_findings(pending.findings),
        *(needs.of_memory(board.memory) if board.memory else ()),
    ]
    return board
