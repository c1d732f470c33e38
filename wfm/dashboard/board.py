"""Collects everything that the dashboard shows. It writes nothing but caches."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from wfm.dashboard import findings
from wfm.dashboard.findings import FindingsSection
from wfm.dashboard.runs import RunReader, RunRow, RunsSection
from wfm.dashboard.text import ReadErrors
from wfm.dashboard.trends import Trends
from wfm.git.refs import unmerged_branches
from wfm.git.repo import Repo
from wfm.learning import history, patterns
from wfm.learning.history import History
from wfm.learning.patterns import PatternReport
from wfm.learning.proposals import listing
from wfm.learning.proposals.listing import Proposal
from wfm.memory import task_log, verify
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, read_documents
from wfm.memory.staleness.stale import Stale, find_stale
from wfm.memory.verify import MemoryProblem
from wfm.memory.working_memory import TASKS_BEFORE_BEHIND, WorkingMemory
from wfm.paths import SESSIONS_PATH
from wfm.runs import index
from wfm.text import count

MAX_UNCACHED = 500
"""How many uncached finished runs to read. In a fresh clone, all of them are uncached."""
_VERBS = {"approval": "Approve", "answer": "Answer", "decision": "Decide", "resume": "Resume"}


@dataclass(frozen=True)
class MemorySection:
    """The health of the memory bank."""

    files: int
    size: int
    kinds: Counter[str]
    """How many notes, decisions, tasks and errors wfm has written."""
    problems: list[MemoryProblem]
    stale: list[Stale]
    focus: str
    next_steps: list[str]
    open_tasks: list[task_log.Task]
    failed_task: MemoryDocument | None
    tasks_since_focus: int

    @property
    def is_behind(self) -> bool:
        return self.tasks_since_focus >= TASKS_BEFORE_BEHIND

    @property
    def unhealthy_files(self) -> int:
        """How many files are damaged or stale."""
        return len({p.path for p in self.problems} | {stale.path for stale in self.stale})


@dataclass(frozen=True)
class ActionItem:
    """Something that waits for a person."""

    tone: str
    verb: str
    title: str
    detail: str
    anchor: str
    command: str


@dataclass
class Board:
    """The page's data. A section that cannot be read stays empty, and `errors` says why."""

    project: str
    branch: str | None
    head: str | None
    written: str
    unread: int = 0
    """Finished runs beyond `MAX_UNCACHED`, which no figure includes."""
    errors: ReadErrors = field(default_factory=ReadErrors)
    needs: list[ActionItem] = field(default_factory=list)
    runs: RunsSection = field(default_factory=lambda: RunsSection([], 0, 0))
    trends: Trends = field(default_factory=lambda: Trends([]))
    findings: FindingsSection = field(default_factory=lambda: FindingsSection({}))
    memory: MemorySection | None = None
    survey: PatternReport | None = None
    proposals: list[Proposal] = field(default_factory=list)
    """Pending proposals first, and within each group the newest first."""


def gather(repo: Repo) -> Board:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    board = Board(repo.root.name, repo.branch, repo.head, now)
    errors, past, finished = board.errors, History(), {}
    with errors.capture("the history"):
        finished = {folder.run: folder for folder in index.finished_runs(repo)}
        past = history.load(repo, at_most=MAX_UNCACHED)
        board.unread = past.unread
        errors.add(*past.warnings)
    with errors.capture("the list of runs"):
        board.runs = RunReader(repo, past, finished, errors).read()
    with errors.capture("the memory bank"):
        board.memory = _read_memory(Bank.open(repo.root))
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
    # git does not see a squash as a merge, but the run's record arrives with it.
    landed = {run.branch for run in board.runs.rows if _has_record(repo, run.workflow, run.id)}
    board.needs = [
        *_run_items(board.runs.rows),
        *_proposal_items(board.proposals),
        *_branch_items(board.runs.rows, _unmerged(repo) - landed),
        *_memory_items(board.memory),
    ]
    return board


def _read_memory(bank: Bank) -> MemorySection | None:
    """Return `None` if there is no bank and no lost file."""
    problems = verify.find_problems(bank)
    if not (bank.files or problems):
        return None
    working = WorkingMemory.load(bank)
    documents = read_documents(bank, "note", "decision", "task", "error")
    return MemorySection(
        files=len(bank.files),
        size=sum(len(bank.read(path)) for path in bank.files),
        kinds=Counter(document.fact("kind") for document in documents),
        problems=problems,
        stale=find_stale(bank),
        focus=working.focus,
        next_steps=working.next_steps,
        open_tasks=task_log.open_tasks(bank),
        failed_task=working.failed_task,
        tasks_since_focus=working.tasks_since_focus(),
    )


def _run_items(runs: Sequence[RunRow]) -> Iterator[ActionItem]:
    for run in runs:
        if (position := run.position) and position.waiting_for:
            verb, message = (
                _VERBS.get(position.waiting_for, "Decide"),
                position.message.partition("\n")[0],
            )
            command = run.choices[0]
            yield ActionItem(
                "wait", verb, run.request, f"{run.workflow}: {message}", _anchor(run), command
            )
    # Only the latest run's failure counts: whoever started a later run has seen the others.
    latest = max(runs, key=lambda run: run.began, default=None)
    if latest and latest.state and latest.status == "failed":
        why = f"{latest.workflow}: {(latest.state.ending or {}).get('reason', 'it failed')}"
        command = shlex.join(["wfm", "status", "--run", latest.id])
        yield ActionItem("bad", "Failed", latest.request, why, _anchor(latest), command)


def _proposal_items(proposals: Sequence[Proposal]) -> Iterator[ActionItem]:
    for proposal in proposals:
        if proposal.status == "pending" and not proposal.stale:
            detail = f"{proposal.workflow}: {proposal.observation}"
            # Merging its pull request is the approval.
            command = f"wfm proposals {'sync' if proposal.url else f'approve {proposal.id}'}"
            yield ActionItem(
                "wait", "Proposal", proposal.title, detail, f"proposal-{proposal.id}", command
            )


def _branch_items(runs: Sequence[RunRow], unmerged: Collection[str]) -> Iterator[ActionItem]:
    for run in runs:
        if run.branch in unmerged and run.status in ("completed", "verified", "not_verified"):
            checked = (
                "was not verified" if run.status == "not_verified" else "has passed its checks"
            )
            detail = f"{run.workflow}: its branch {checked}, and is not merged here."
            command = shlex.join(["git", "log", "-p", f"..{run.branch}"])
            yield ActionItem("good", "Review", run.request, detail, _anchor(run), command)


def _memory_items(memory: MemorySection | None) -> Iterator[ActionItem]:
    if memory and memory.problems:
        title = f"{count(len(memory.problems), 'memory file')} with problems"
        detail = memory.problems[0].describe()
        yield ActionItem("bad", "Repair", title, detail, "memory", "wfm memory verify")
    if memory and memory.stale:
        title = count(len({stale.path for stale in memory.stale}), "stale note")
        detail = memory.stale[0].describe()
        yield ActionItem("plain", "Update", title, detail, "memory", "wfm session start")


def _anchor(run: RunRow) -> str:
    return f"run-{run.id}"


def _has_record(repo: Repo, workflow: str, run: str) -> bool:
    return (repo.root / SESSIONS_PATH / workflow / run).is_dir()


def _unmerged(repo: Repo) -> set[str]:
    return unmerged_branches(repo.root) if repo.head else set()
