"""The runs that the page shows in full: the open ones, then the newest, each with its children."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wfm import symlinks
from wfm.dashboard import evidence
from wfm.dashboard.evidence import EvidenceRow
from wfm.dashboard.text import ReadErrors
from wfm.dashboard.timeline import (
    Convergence,
    Timeline,
    convergence,
    implement_timeline,
    workflow_timeline,
)
from wfm.engine import status
from wfm.engine.reports import metrics
from wfm.engine.state.events import fold
from wfm.engine.state.model import RunState
from wfm.engine.status import Position
from wfm.findings.records import WORKFLOW as IMPLEMENT
from wfm.git.repo import Repo
from wfm.learning.history import History, ImplementDigest
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.runs import index, locations, log
from wfm.runs.index import FinishedRun, FoundRun
from wfm.runs.log import Event, read_events, read_segments, segment_paths
from wfm.text import count

MAX_OPEN = 30
MAX_FINISHED = 60
"""Sub-workflows count too."""
MAX_CHILDREN = 30
"""Under one run, however deep."""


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
    """The one that wfm made for it."""
    state: RunState | None = None
    """`None` for a run of `implement`."""
    summary: str = ""
    phase_tokens: dict[str, int] = field(default_factory=dict)
    convergence: Convergence | None = None
    position: Position | None = None
    """Of an open run that no other has started."""
    children: list["RunRow"] = field(default_factory=list)
    children_left_out: int = 0

    @property
    def family(self) -> Iterator["RunRow"]:
        yield self
        for child in self.children:
            yield from child.family

    @property
    def choices(self) -> list[str]:
        """They are offered for pasting into a shell, and a folder can have any name."""
        given = self.position.choices if self.position else []
        return [choice.replace(self.id, shlex.quote(self.id)) for choice in given]

    @property
    def tokens(self) -> int:
        return sum(run.state.tokens["total"] for run in self.family if run.state)


@dataclass(frozen=True)
class RunsSection:
    shown: list[RunRow]
    total: int
    """Of those that no other has started."""
    open: int

    @property
    def everyone(self) -> list[RunRow]:
        return [member for run in self.shown for member in run.family]


@dataclass
class RunReader:
    checkout: Repo
    history: History
    finished: Mapping[str, FinishedRun]
    damage: ReadErrors
    _met: set[str] = field(default_factory=set)
    _home: locations.RunLocation | None = None
    """Where the finished run that is being read had its work tree, if wfm led it."""

    def read(self) -> RunsSection:
        # Those that wait for a person must not be the ones that are left out.
        open_runs = sorted(index.open_runs(self.checkout), key=lambda s: s.status == "running")
        shown = list(self._open(open_runs[:MAX_OPEN]))
        self._note_unreadable({standing.run for standing in open_runs})
        history, room = self.history, MAX_FINISHED
        # A run whose parent's record is gone stands on its own.
        parents = self.finished.keys() | self._met | {standing.run for standing in open_runs}
        kept = (run for run in history.runs if run.run not in history.pruned)
        tops = {run.run: run.began for run in kept if run.parent not in parents}
        implementations = {done.run: done for done in history.implementations}
        tops |= {id: done.began for id, done in implementations.items()}
        for id in sorted(tops, key=tops.__getitem__, reverse=True):
            with self.damage.noted(self.finished[id].place):
                done, self._home = (
                    implementations.get(id),
                    locations.locate(self.checkout, id, ""),
                )
                shown.append(self._implement(done) if done else self._workflow(id, MAX_CHILDREN))
                room -= len(list(shown[-1].family))
            if room <= 0:
                break
        return RunsSection(shown, len(tops) + len(open_runs), len(open_runs))

    def _open(self, runs: Sequence[index.RunSummary]) -> Iterator[RunRow]:
        led = {home.run: home for home in locations.headless_runs(self.checkout)} if runs else {}
        for standing in runs:
            home = led.get(standing.run)
            place = f"{SESSIONS_PATH}/{standing.workflow}/{standing.run}"
            folder = (home.root if home else self.checkout.root) / place
            with self.damage.noted(place):
                run = self._workflow(standing.run, MAX_CHILDREN, folder)
                run.position = status.observed_position(self.checkout, FoundRun(folder, home))
                run.status = run.position.status or run.status
                yield run

    def _note_unreadable(self, known: set[str]) -> None:
        """An open run whose first event is damaged is on no list."""
        accounted = known | self._met | self.finished.keys()
        everything = self.checkout.root.glob(f"{SESSIONS_PATH}/*/*")
        others = (f for f in everything if f.name not in accounted and any(segment_paths(f)))
        own = (folder for folder in others if symlinks.is_link_free(self.checkout.root, folder))
        for folder in sorted(own)[-MAX_OPEN:]:
            with self.damage.noted(_place(folder)):
                fold(folder.name, self._events(folder.name, folder))

    def _events(self, id: str, folder: Path | None = None) -> list[Event]:
        self._met.add(id)
        if folder:
            files = read_segments(folder)
            return log.with_full_data(folder, read_events(files, _place(folder)))
        files = next(index.read_finished(self.checkout, [done := self.finished[id]]))
        events = read_events(files, done.place)
        places = [self.checkout.root / done.place]
        if home := self._home:
            places += [home.root / done.place, locations.kept_folder(home, id)]
        here = next((place for place in places if (place / LOCAL).is_dir()), places[0])
        return log.with_full_data(here, events)

    def _workflow(self, id: str, room: int, folder: Path | None = None) -> RunRow:
        """`folder` is that of an open run, which the history does not know."""
        events = self._events(id, folder)
        state = fold(id, events)
        measured = metrics.measure(state, events)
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
        )
        children = [e.data["child"] for e in events if e.kind == "delegated"]
        for child in reversed([child for child in children if child not in self._met]):
            beside = index.sibling_folder(folder, child) if folder and room > 0 else None
            if room > 0 and (beside or child in self.history.by_id):
                with self.damage.noted(f"run {child}"):
                    run.children.insert(0, self._workflow(child, room - 1, beside))
                    room -= len(list(run.children[0].family))
        run.children_left_out = len(children) - len(run.children)
        return run

    def _implement(self, done: ImplementDigest) -> RunRow:
        events = self._events(done.run)
        landed = sum(tally.resolved for tally in done.tallies)
        total = landed + sum(t.failed + t.stale + t.skipped + t.manual for t in done.tallies)
        sources = ", ".join(dict.fromkeys(tally.source for tally in done.tallies if tally.source))
        return RunRow(
            id=done.run,
            workflow=IMPLEMENT,
            request=f"{landed:,} of {count(total, 'finding')} fixed"
            + (f", from {sources}" if sources else ""),
            status=done.outcome,
            began=done.began,
            timeline=implement_timeline(events),
            evidence=evidence.implement_evidence(events),
            branch=done.branch,
        )


def _place(folder: Path) -> str:
    return f"{SESSIONS_PATH}/{folder.parent.name}/{folder.name}"
