"""A workflow run on disk (its folder, log and state), and finding the run that a command means."""

import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wfm import symlinks
from wfm.checks import ignored_tests
from wfm.checks.artifacts import is_artifact
from wfm.engine import definitions, redact
from wfm.engine.definitions import Definition, DefinitionFinder
from wfm.engine.redact import EventRedactor
from wfm.engine.state.model import RunConfig, RunState
from wfm.engine.state.replay import CORRUPT_LOG_ERRORS, apply, fold
from wfm.errors import InputError
from wfm.files import load_state, write_atomically
from wfm.git import objects, snapshot
from wfm.git.repo import Repo
from wfm.git.snapshot import Snapshot
from wfm.paths import LOCAL, SESSIONS_PATH, STATUS_FILE
from wfm.redaction.redact import Redactor
from wfm.runs import index, locations, log
from wfm.runs.index import FoundRun, RunSummary
from wfm.runs.log import Event, RunWriter, read_events, read_segments, segment_paths
from wfm.text import did_you_mean
from wfm.user_dirs import is_in_cache

_TRUSTED_HEADS_FILE = "heads"
_REPLACEMENTS_FILE = "stand-ins.json"
_OUTDATE_SNAPSHOTS = ("working", "littered", "unlittered", "rebased", "remembered")
"""The kinds of event after which a snapshot may differ from the one before."""
Cwd = str | os.PathLike[str]
Progress = Callable[[str], None]


class WorkflowRun:
    def __init__(
        self,
        checkout: Repo,
        writer: RunWriter,
        events: list[Event],
        *,
        in_full: bool = True,
        known: dict[str, Definition] | None = None,
    ) -> None:
        """`known` are the run's definitions, as far as they can be found."""
        self.checkout = checkout
        self.root = checkout.root
        self.writer = writer
        self.folder = writer.directory
        self.id = self.folder.name
        self.events = events
        """The events as the log stores them."""
        has_local_data = (
            in_full and (self.folder / LOCAL).is_dir() and not self._has_committed_local_files
        )
        self.full_events = log.with_full_data(self.folder, events) if has_local_data else [*events]
        """The events with the data that stays on this machine. Their digests are not the log's."""
        self.missing_definitions: list[str] = []
        """The workflows that the log refers to, and that this clone does not have."""
        if known is None:
            saved = (
                load_state(self.folder / LOCAL / definitions.LOCAL_FILE) if has_local_data else {}
            )
            restored, self.missing_definitions = DefinitionFinder(checkout).restore(
                self.full_events, saved
            )
        else:
            restored = definitions.with_definitions(self.full_events, known)
        self.state = fold(self.id, restored)
        self.events_before = len(events)
        """How many events there were before this command."""
        self.buffer: list[Event] | None = None
        """While this is a list, new events collect in it until `flush` stores them together."""
        self.parent: WorkflowRun | None = None
        self.children: dict[str, WorkflowRun] = {}
        self.progress: Callable[[str], None] = lambda message: None
        self._snapshots: dict[str, Snapshot] = {}

    @staticmethod
    def workflow_folder(checkout: Repo, config: RunConfig) -> Path:
        """The folder that holds all runs of the workflow."""
        return symlinks.writable(checkout.root, f"{SESSIONS_PATH}/{config.workflow}")

    @classmethod
    def create(
        cls,
        checkout: Repo,
        id: str,
        config: RunConfig,
        parent: "WorkflowRun | None" = None,
        /,
        **more: dict[str, Any],
    ) -> Self:
        """Start a log. `more` are further events, by kind, stored atomically with the first."""
        writer = RunWriter(cls.workflow_folder(checkout, config).parent, config.workflow, id)
        run = cls(
            checkout, writer, [writer.next_event("began", config.model_dump())], in_full=False
        )
        run.parent = parent
        if parent:
            run.event_redactor.replacements |= parent.event_redactor.replacements
        stored, full = run._make_event("began", config.model_dump())
        run.events, run.full_events, run.state = [stored], [full], fold(id, [full])
        run.buffer = [stored]
        writer.continue_after(run.events[0], None)
        for kind, facts in more.items():
            run.record(kind, **facts)
        run.flush()
        return run

    @classmethod
    def open(cls, checkout: Repo, folder: Path) -> Self:
        writer = RunWriter(folder.parent.parent, folder.parent.name, folder.name)
        place = writer.tracked_directory
        segments = read_segments(folder)
        events = read_events(segments, place)
        if not events or events[0].kind != "began":
            raise InputError(f"{place} is not a workflow run", "`wfm history` lists the runs")
        try:
            run = cls(checkout, writer, events)
        except CORRUPT_LOG_ERRORS as error:
            raise InputError(
                f"{place}: its log is damaged ({type(error).__name__}: {error})",
                "restore it from git, or upgrade wfm if a newer one wrote it",
            ) from None
        # Never append to a committed segment, or to one that a kill cut short.
        own = {name: data for name, data in segments.items() if name not in run.tracked}
        writer.continue_after(events[-1], log.appendable_segment(own, events[-1]))
        return run

    def require_definitions(self) -> None:
        """Raise an error unless this clone has all that it takes to continue the run."""
        if self.missing_definitions:
            raise definitions.missing_error(self.id, self.events[0].data, self.missing_definitions)

    def keep_definitions(self) -> None:
        """Save the definitions, so that an upgrade or an edit cannot stop the run in this clone."""
        self.write_local(definitions.LOCAL_FILE, json.dumps(self.state.config.definitions))

    @cached_property
    def tracked(self) -> set[str]:
        """The files in the run's folder that git tracks.

        This includes submodules, and names that differ only in case, as some file systems ignore
        case.
        """
        inside = self.writer.tracked_directory
        paths = self.checkout.tracked(inside, submodules=True, any_case=True)
        return {path[len(inside) + 1 :] for path in paths}

    @property
    def is_trusted(self) -> bool:
        """Whether wfm wrote the log's last event in this checkout.

        If not, a person must review its commands, and its passed gates are checked again.
        """
        return not self._has_committed_local_files and self._trusts(self.events[-1].digest())

    @property
    def _has_committed_local_files(self) -> bool:
        """Whether git tracks files that only this checkout should have written."""
        return any(path.lower().startswith(LOCAL) for path in self.tracked)

    def trust(self, *heads: str | None) -> None:
        """Note that this checkout wrote the events with these digests."""
        self.write_local(_TRUSTED_HEADS_FILE, "".join(f"{head}\n" for head in heads))

    def _trusts(self, head: str) -> bool:
        heads = self.folder / LOCAL / _TRUSTED_HEADS_FILE
        return heads.is_file() and head.encode() in heads.read_bytes().split()

    def record(self, event_kind: str, /, **data: Any) -> None:
        event, full = self._make_event(event_kind, data)
        apply(self.state, full, self.events[-1])
        if event_kind in _OUTDATE_SNAPSHOTS:
            self._latest_snapshots.clear()
        if self.buffer is None:
            self._store([event])
        else:
            self.buffer.append(event)
            self.writer.continue_after(event, None)
        self.events.append(event)
        self.full_events.append(full)

    def _make_event(self, kind: str, data: dict[str, Any]) -> tuple[Event, Event]:
        """The next event in its stored form and its full form. Saves the full form locally."""
        event_redactor = self.event_redactor
        for child in self.children.values():
            event_redactor.replacements |= child.event_redactor.replacements
        local = event_redactor.local_form(data)
        stored = event_redactor.stored_form(kind, local, self.state.workflow)
        stored = redact.omit_file_names(kind, stored, self.state, self._relatives())
        if kind == "began":
            stored = definitions.by_reference(self.checkout, stored)
        event = self.writer.next_event(kind, stored)
        if event_redactor.has_new_replacements():
            self.write_local(_REPLACEMENTS_FILE, json.dumps(event_redactor.replacements))
        if event.data != local:
            self.write_local(log.full_data_name(event), json.dumps(local))
        return event, event._replace(data=local)

    def _relatives(self) -> list[RunState]:
        """The states of the run's ancestors, and of its loaded children."""
        found, above = [child.state for child in self.children.values()], self.parent
        while above:
            found, above = [*found, above.state], above.parent
        return found

    def as_stored(self) -> "WorkflowRun":
        """The run as another clone sees it. Derive every committed file from this."""
        known = self.state.config.definitions
        stored = WorkflowRun(self.checkout, self.writer, [*self.events], in_full=False, known=known)
        for id, child in self.children.items():
            stored.children[id] = child.as_stored()
            stored.children[id].parent = stored
        return stored

    def flush(self) -> None:
        buffered, self.buffer = self.buffer, None
        if buffered:
            self._store(buffered)

    def record_status(self, status: str, phase: str | None, **more: Any) -> None:
        if (
            self.state.reported_status != (status, phase)
            and not (self.folder / STATUS_FILE).exists()
        ):
            self.record("stands", status=status, phase=phase, **more)

    def _store(self, events: list[Event]) -> None:
        """Trust the old head and the new ones, since a kill may come before or after the write."""
        before, kinds = events[0].previous, {event.kind for event in events}
        # Adding a status to someone else's log must not make its commands trusted.
        if not before or self._trusts(before) or kinds & {"adopted", "ended"}:
            self.trust(before, *(event.digest() for event in events))
        self.writer.store(*events)

    def write_local(self, name: str, text: str) -> None:
        """Write a file that git ignores, for this checkout alone."""
        if (self.folder / LOCAL).is_symlink():
            raise InputError(f"{self.writer.tracked_directory}/{LOCAL} is a symlink", "delete it")
        if not (ignore := self.folder / LOCAL / ".gitignore").exists():
            write_atomically(ignore, b"*\n")
        write_atomically(self.folder / LOCAL / name, text.encode())

    def take_snapshot(self) -> Snapshot:
        """The working tree as it is now."""
        config = self.state.config
        now = snapshot.take(
            self.checkout, config.base, without=config.unwatched, is_artifact=self.is_artifact
        )
        # In a run's own work tree, wfm also moves and restores files between events.
        if not is_in_cache(self.root, self.checkout.common_dir):
            self._latest_snapshots[self.id] = now
        return now

    @property
    def _latest_snapshots(self) -> dict[str, Snapshot]:
        """The snapshots that are still valid, by run. Related runs share one working tree."""
        return self.parent._latest_snapshots if self.parent else self._snapshots

    def is_artifact(self, path: str) -> bool:
        return path in self.state.artifacts or is_artifact(path)

    def record_tree(self, now: Snapshot | None = None) -> Snapshot:
        """Record the working tree if it has changed, and return it.

        Within one wfm command, a snapshot is reused until the run starts a command or an action.
        """
        now = now or self._latest_snapshots.get(self.id) or self.take_snapshot()
        state = self.state
        if not (self.folder / LOCAL / ignored_tests.AT_START).exists():
            self.write_local(ignored_tests.AT_START, ignored_tests.serialize(self.root))
        before = state.trees.get(state.tree, Snapshot("", {}))
        # The tree id can match while the file list differs, since the log omits private files.
        if now.tree != before.tree or now.files != before.files:
            files = {path: now.files.get(path) for path in now.changed_since(before)}
            base = state.config.base
            merged = (
                snapshot.upstream_changes(self.checkout, base)
                if base and base != self.checkout.head
                else {}
            )
            # An edit of a pulled file starts from their version, unless the user had edited it too.
            users = state.trees[state.first_tree].files if state.first_tree else files
            theirs = {
                path: merged[path]
                for path in files
                if path in merged and (files[path] == merged[path] or path not in users)
            }
            unnamed = redact.private_files_among(files, now, state, self._relatives())
            more = {"theirs": theirs, "unnamed": unnamed}
            self.record("tree", id=now.tree, files=files, **{k: v for k, v in more.items() if v})
        return now

    def unknown_files(self) -> dict[str, Any]:
        """The data of the `adopted` event: the files here that the log does not know."""
        state, base = self.state, self.state.config.base
        if not state.tree or self.lacks_base():
            return {}
        now = self.take_snapshot()
        tracked_only = snapshot.take(
            self.checkout,
            base,
            without=state.config.unwatched,
            is_artifact=lambda path: path in now.untracked or self.is_artifact(path),
        )
        return redact.files_on_adoption(
            now,
            state,
            now.files.keys() - (objects.files_at(self.root, base) if base else {}),
            is_same_tree=state.tree in (now.tree, tracked_only.tree),
            is_cloned=all(file.name in self.tracked for file in segment_paths(self.folder)),
        )

    def lacks_base(self) -> bool:
        """After a squash, or in a shallow clone, the commit that the run began at may be gone."""
        base = self.state.config.base
        return base is not None and objects.commit_id(self.root, base) is None

    def rebase_if_needed(self) -> None:
        config, head = self.state.config, self.checkout.head
        if self.lacks_base():
            now = snapshot.take(
                self.checkout, head, without=config.unwatched, is_artifact=self.is_artifact
            )
            files, unnamed = dict(now.files), sorted(now.untracked)
            self.record("rebased", base=head, id=now.tree, files=files, unnamed=unnamed)

    @property
    def has_own_work_tree(self) -> bool:
        """Whether the run is in the work tree that wfm made for it."""
        return self.state.headless is not None and is_in_cache(self.root, self.checkout.common_dir)

    @property
    def environment(self) -> dict[str, str]:
        """The variables that the run's commands get in addition to this process's."""
        return load_state(locations.environment_file(self.root)) if self.has_own_work_tree else {}

    @cached_property
    def redact(self) -> Redactor:
        return Redactor.for_checkout(self.root)

    @cached_property
    def event_redactor(self) -> EventRedactor:
        file = self.folder / LOCAL / _REPLACEMENTS_FILE
        is_own = os.path.lexists(file) and not self._has_committed_local_files
        return EventRedactor(self.root, self.redact, load_state(file) if is_own else {})


def find_run(checkout: Repo, run: str | None, prefer: tuple[str, ...] = ()) -> FoundRun:
    """The run named `run`; else the only open run, or the only one with a status in `prefer`."""
    if not (found := index.find(checkout, run or _default_run(checkout, prefer).run)):
        known = [summary.run for summary in index.all_runs(checkout, 30)]
        raise InputError(
            f'unknown run "{run}"',
            did_you_mean(run or "", known) if known else "there is no run yet",
        )
    return found


def checkout_of(here: Repo, found: FoundRun) -> Repo:
    """The run's own work tree if it has one, and otherwise `here`."""
    if found.location and found.location.is_work_tree:
        return Repo.discover(found.location.root)
    return here


def root_folder_of(checkout: Repo, id: str) -> Path | None:
    found = index.folders_named(checkout.root, id)
    return index.top_level_folder(found[0]) if found else None


def _default_run(checkout: Repo, prefer: tuple[str, ...]) -> RunSummary:
    runs = index.open_runs(checkout)
    preferred = [summary for summary in runs if summary.status in prefer]
    if len(runs) == 1 or len(preferred) == 1:
        return (preferred or runs)[0]
    if runs:
        listed = "; ".join(summary.describe() for summary in runs[:10])
        raise InputError(f"several runs are open: {listed}", "name one with --run ID")
    if ended := index.latest(checkout):
        return ended[0]
    raise InputError("no run is open", '`wfm start WORKFLOW "REQUEST"` begins one')
