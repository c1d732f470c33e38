"""The dashboard's runs: the open ones, then the newest, each with its sub-workflows."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from wfm import symlinks, user_dirs
from wfm.dashboard import evidence
from wfm.dashboard.evidence import EvidenceRow
from wfm.dashboard.proofs import ProofView
from wfm.dashboard.text import ReadErrors
from wfm.dashboard.timeline import (
    Convergence,
    Timeline,
    convergence,
    implement_timeline,
    workflow_timeline,
)
from wfm.engine import outcome, status
from wfm.engine.definitions import DefinitionFinder
from wfm.engine.reports import metrics
from wfm.engine.state.model import RunState
from wfm.engine.state.replay import fold
from wfm.engine.status import Position
from wfm.files import load_state
from wfm.findings.records import DETAILS, Details
from wfm.findings.records import WORKFLOW as IMPLEMENT
from wfm.findings.report import Problem
from wfm.git.repo import Repo
from wfm.learning.history import History, ImplementDigest
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.proof.report import Proof
from wfm.runs import index, locations, log
from wfm.runs.index import FinishedRun, FoundRun
from wfm.runs.log import Event, read_events, read_segments, segment_paths
from wfm.text import count

MAX_OPEN = 30
MAX_FINISHED = 60
"""Including sub-workflows."""
MAX_CHILDREN = 30
"""Sub-workflows shown under one run, at any depth."""


@dataclass
class RunRow:
    id: str
    workflow: str
    request: str
    status: str
    began: str
    timeline: Timeline
    evidence: list[EvidenceRow]
    branch: str | None = None
    """The branch that wfm created for the run."""
    untested_branch: str | None = None
    state: RunState | None = None
    """`None` for a run of `implement`."""
    summary: str = ""
    phase_tokens: dict[str, int] = field(default_factory=dict)
    convergence: Convergence | None = None
    position: Position | None = None
    """Set only for an open top-level run."""
    proof: ProofView | None = None
    """The latest that this machine has made of the run's change."""
    unstarted_check: str = ""
    """The command of the latest check, if that could not start."""
    problem: Problem | None = None
    """Why a run of `implement` on this machine was not verified."""
    failed_command: str = ""
    """The command of that run's last check, if it failed."""
    children: list["RunRow"] = field(default_factory=list)
    children_left_out: int = 0

    @property
    def family(self) -> Iterator["RunRow"]:
        yield self
        for child in self.children:
            yield from child.family

    @property
    def choices(self) -> list[str]:
        """The next commands, with the run id quoted: they are pasted into a shell."""
        given = self.position.choices if self.position else []
        return [choice.replace(self.id, shlex.quote(self.id)) for choice in given]

    @property
    def ending(self) -> list[str]:
        """What a completed workflow run has proved and left out, or why one did not complete."""
        if not (self.state and self.state.ending):
            return []
        if self.status == "completed":
            return list(outcome.describe_ending(self.state))
        return [reason] if (reason := self.state.ending.get("reason")) else []

    @property
    def tokens(self) -> int:
        return sum(run.state.tokens["total"] for run in self.family if run.state)


@dataclass(frozen=True)
class RunsSection:
    rows: list[RunRow]
    total: int
    """The number of top-level runs."""
    open: int

    @property
    def all_rows(self) -> list[RunRow]:
        return [member for run in self.rows for member in run.family]


@dataclass
class RunReader:
    repo: Repo
    history: History
    finished: Mapping[str, FinishedRun]
    errors: ReadErrors
    _seen: set[str] = field(default_factory=set)
    _location: locations.RunLocation | None = None
    """The location of the finished run that is being read, if it was headless."""

    def read(self) -> RunsSection:
        # Waiting runs sort first, so that the limit drops running ones.
        open_runs = sorted(index.open_runs(self.repo), key=lambda s: s.status == "running")
        rows = list(self._open(open_runs[:MAX_OPEN]))
        self._note_unreadable({summary.run for summary in open_runs})
        history, budget = self.history, MAX_FINISHED
        # A run whose parent's record is gone counts as top-level.
        parents = self.finished.keys() | self._seen | {summary.run for summary in open_runs}
        kept = (run for run in history.runs if run.run not in history.pruned)
        top_level = {run.run: run.began for run in kept if run.parent not in parents}
        implementations = {digest.run: digest for digest in history.implementations}
        top_level |= {id: digest.began for id, digest in implementations.items()}
        for id in sorted(top_level, key=top_level.__getitem__, reverse=True):
            with self.errors.capture(self.finished[id].place):
                digest, self._location = (
                    implementations.get(id),
                    locations.locate(self.repo, id, ""),
                )
                rows.append(self._implement(digest) if digest else self._workflow(id, MAX_CHILDREN))
                budget -= len(list(rows[-1].family))
            if budget <= 0:
                break
        return RunsSection(rows, len(top_level) + len(open_runs), len(open_runs))

    def _open(self, runs: Sequence[index.RunSummary]) -> Iterator[RunRow]:
        headless = (
            {location.run: location for location in locations.headless_runs(self.repo)}
            if runs
            else {}
        )
        for summary in runs:
            location = headless.get(summary.run)
            place = f"{SESSIONS_PATH}/{summary.workflow}/{summary.run}"
            folder = (location.root if location else self.repo.root) / place
            with self.errors.capture(place):
                run = self._workflow(summary.run, MAX_CHILDREN, folder)
                run.position = status.observed_position(self.repo, FoundRun(folder, location))
                run.status = run.position.status or run.status
                yield run

    def _note_unreadable(self, known: set[str]) -> None:
        """Report open runs that the index omits because their first event is damaged."""
        accounted = known | self._seen | self.finished.keys()
        everything = self.repo.root.glob(f"{SESSIONS_PATH}/*/*")
        others = (f for f in everything if f.name not in accounted and any(segment_paths(f)))
        own = (folder for folder in others if symlinks.is_link_free(self.repo.root, folder))
        for folder in sorted(own)[-MAX_OPEN:]:
            with self.errors.capture(_place(folder)):
                fold(folder.name, self._workflow_events(folder.name, folder))

    def _events(self, id: str, folder: Path | None = None) -> list[Event]:
        self._seen.add(id)
        if folder:
            return log.with_full_data(folder, read_events(read_segments(folder), _place(folder)))
        files = next(index.read_finished(self.repo, [finished := self.finished[id]]))
        return log.with_full_data(self._local_folder(id), read_events(files, finished.place))

    def _local_folder(self, id: str) -> Path:
        """The folder of a finished run that has this machine's files of it, if any does."""
        places = [self.repo.root / self.finished[id].place]
        if location := self._location:
            places += [location.root / self.finished[id].place, locations.kept_folder(location, id)]
        return next((place for place in places if (place / LOCAL).is_dir()), places[0])

    def _proof(self, id: str, folder: Path) -> ProofView | None:
        with self.errors.capture(f"the proof of run {id}"):
            for file in symlinks.regular_files(folder, LOCAL, log.PROOF_FILE):
                if stored := load_state(file):
                    return ProofView(Proof.model_validate(stored))
        return None

    @cached_property
    def _definitions(self) -> DefinitionFinder:
        return DefinitionFinder(self.repo)

    def _workflow_events(self, id: str, folder: Path | None) -> list[Event]:
        return self._definitions.restore(self._events(id, folder), {})[0]

    def _workflow(self, id: str, budget: int, folder: Path | None = None) -> RunRow:
        """Build a workflow run's row. `folder` is given for an open run, which has no digest."""
        events = self._workflow_events(id, folder)
        state = fold(id, events)
        measured, check = metrics.measure(state, events), _last_check(events)
        run = RunRow(
            id=id,
            workflow=state.workflow.name,
            request=state.config.request,
            status=str(
                (state.ending or {}).get("status") or (state.reported_status or ["running"])[0]
            ),
            began=events[0].at,
            timeline=workflow_timeline(events),
            evidence=evidence.workflow_evidence(state.workflow, events),
            branch=state.headless.branch if state.headless else None,
            state=state,
            summary=str(measured.results.get("summary", "")),
            phase_tokens={phase.id: phase.tokens for phase in measured.phases},
            convergence=convergence(state, events),
            proof=self._proof(id, folder or self._local_folder(id)),
            unstarted_check=check["command"] if check.get("outcome") == "not_started" else "",
        )
        children = [e.data["child"] for e in events if e.kind == "delegated"]
        for child in reversed([child for child in children if child not in self._seen]):
            sibling = index.sibling_folder(folder, child) if folder and budget > 0 else None
            if budget > 0 and (sibling or child in self.history.by_id):
                with self.errors.capture(f"run {child}"):
                    run.children.insert(0, self._workflow(child, budget - 1, sibling))
                    budget -= len(list(run.children[0].family))
        run.children_left_out = len(children) - len(run.children)
        return run

    def _implement(self, digest: ImplementDigest) -> RunRow:
        events = self._events(digest.run)
        landed = sum(tally.resolved for tally in digest.tallies)
        held_back = sum(tally.held_back for tally in digest.tallies)
        total = sum(t.tried + t.stale + t.skipped + t.manual for t in digest.tallies)
        sources = ", ".join(dict.fromkeys(tally.source for tally in digest.tallies if tally.source))
        problem, check = None, _last_check(events)
        with self.errors.capture(f"run {digest.run}"):
            problem = local_details(self.repo, digest.run).problem
        return RunRow(
            id=digest.run,
            workflow=IMPLEMENT,
            request=f"{landed:,} of {count(total, 'finding')} fixed"
            + (f", {held_back:,} held back" if held_back else "")
            + (f", from {sources}" if sources else ""),
            status=digest.outcome,
            began=digest.began,
            timeline=implement_timeline(events),
            evidence=evidence.implement_evidence(events, digest),
            branch=digest.branch,
            untested_branch=digest.untested_branch,
            problem=problem,
            # It is offered for pasting, so it must not come from a record in the repository.
            failed_command=check["command"] if problem and check.get("passed") is False else "",
        )


def local_file(repo: Repo, run: str, name: str) -> Path | None:
    """A file of an `implement` run that was made on this machine."""
    folders = user_dirs.runs_directories(repo.common_dir)
    return next(filter(Path.is_file, (each / IMPLEMENT / run / name for each in folders)), None)


def local_details(repo: Repo, run: str) -> Details:
    file = local_file(repo, run, DETAILS)
    return Details.decode(file.read_bytes(), str(file)) if file else Details()


def _last_check(events: Sequence[Event]) -> dict[str, Any]:
    return next((event.data for event in reversed(events) if event.kind == "checked"), {})


def _place(folder: Path) -> str:
    return f"{SESSIONS_PATH}/{folder.parent.name}/{folder.name}"
