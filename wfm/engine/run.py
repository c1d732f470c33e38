"""One run on disk: its folder, its log, and the state that the log gives."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wfm import readers, symlinks
from wfm.checks import ignored_tests
from wfm.checks.artifacts import ARTIFACTS
from wfm.engine import redact
from wfm.engine.events import DAMAGE, apply, fold
from wfm.engine.redact import Withholding
from wfm.engine.state import Pin, State
from wfm.errors import InputError
from wfm.files import load_state, write_atomically
from wfm.git import objects, snapshot
from wfm.git.command import split_paths
from wfm.git.repo import Repo
from wfm.git.snapshot import Snapshot
from wfm.globs import matcher
from wfm.paths import LOCAL, SESSIONS_PATH
from wfm.redaction.redact import Redactor
from wfm.runs import locations, log
from wfm.runs.index import STATUS_FILE
from wfm.runs.log import Event, RunWriter, read_events
from wfm.user_dirs import is_in_cache

_HEADS = "heads"
_STAND_INS = "stand-ins.json"


class Run:
    def __init__(
        self, checkout: Repo, writer: RunWriter, events: list[Event], *, in_full: bool = True
    ) -> None:
        self.checkout = checkout
        self.root = checkout.root
        self.writer = writer
        self.folder = writer.directory
        self.id = self.folder.name
        self.events = events
        """As the log has them."""
        is_here = in_full and (self.folder / LOCAL).is_dir() and not self._is_brought
        self.full_events = log.with_full_data(self.folder, events) if is_here else [*events]
        """With what stays on this machine. Their digests are not the log's."""
        self.state = fold(self.id, self.full_events)
        self.known = len(events)
        """How many events there were before this command."""
        self.held: list[Event] | None = None
        """While this is a list, events gather in it, to be stored at once by `release`."""
        self.parent: Run | None = None
        self.children: dict[str, Run] = {}
        self.say: Callable[[str], None] = lambda message: None

    @staticmethod
    def shelf(checkout: Repo, pin: Pin) -> Path:
        """Where the runs of its workflow have their folders."""
        return symlinks.writable(checkout.root, f"{SESSIONS_PATH}/{pin.workflow}")

    @classmethod
    def create(
        cls,
        checkout: Repo,
        id: str,
        pin: Pin,
        parent: "Run | None" = None,
        /,
        **more: dict[str, Any],
    ) -> Self:
        """`more` are further events, by their kinds, without which the run must not exist."""
        writer = RunWriter(cls.shelf(checkout, pin).parent, pin.workflow, id)
        run = cls(checkout, writer, [writer.following("began", pin.model_dump())], in_full=False)
        run.parent = parent
        if parent:
            run.withholding.stand_ins |= parent.withholding.stand_ins
        stored, full = run._both_forms("began", pin.model_dump())
        run.events, run.full_events, run.state = [stored], [full], fold(id, [full])
        run.held = [stored]
        writer.carry_on(run.events[0], None)
        for kind, facts in more.items():
            run.record(kind, **facts)
        run.release()
        return run

    @classmethod
    def open(cls, checkout: Repo, folder: Path) -> Self:
        writer = RunWriter(folder.parent.parent, folder.parent.name, folder.name)
        place = writer.tracked_directory
        segments = {
            file.name: readers.read_file(file, str(file))
            for file in symlinks.regular_files(folder, ".", "events-*")
        }
        events = read_events(segments, place)
        if not events or events[0].kind != "began":
            raise InputError(f"{place} is no run of a workflow", "`wfm history` lists the runs")
        try:
            run = cls(checkout, writer, events)
        except DAMAGE as error:
            raise InputError(
                f"{place}: its log cannot be followed ({type(error).__name__}: {error})",
                "restore it from git, or upgrade wfm if a newer one wrote it",
            ) from None
        # A committed segment never changes, and one that a kill cut short takes no more.
        last = json.dumps(events[-1].previous).encode()
        usable = (
            name
            for name, data in segments.items()
            if name not in run.tracked and data.endswith(b"\n") and last in data
        )
        writer.carry_on(events[-1], next(usable, None))
        return run

    @cached_property
    def tracked(self) -> set[str]:
        """Also by a submodule, or in other letters, which some file systems take for these."""
        inside = self.writer.tracked_directory
        listing = ("ls-files", "-z", "--recurse-submodules", "--", f":(icase,literal){inside}")
        paths = split_paths(self.checkout.git("--no-literal-pathspecs", *listing))
        return {path[len(inside) + 1 :] for path in paths}

    @property
    def is_ours(self) -> bool:
        """Whether wfm wrote the log's last event in this checkout. If not, its commands and its
        evidence are someone else's word."""
        return not self._is_brought and self._has_vouched(self.events[-1].digest())

    @property
    def _is_brought(self) -> bool:
        """Whether a branch has supplied what only this checkout should have."""
        return any(path.lower().startswith(LOCAL) for path in self.tracked)

    def vouch(self, *heads: str | None) -> None:
        self.keep_here(_HEADS, "".join(f"{head}\n" for head in heads))

    def _has_vouched(self, head: str) -> bool:
        heads = self.folder / LOCAL / _HEADS
        return heads.is_file() and head.encode() in heads.read_bytes().split()

    def record(self, event_kind: str, /, **data: Any) -> None:
        event, full = self._both_forms(event_kind, data)
        apply(self.state, full, self.events[-1])
        if self.held is None:
            self._store([event])
        else:
            self.held.append(event)
            self.writer.carry_on(event, None)
        self.events.append(event)
        self.full_events.append(full)

    def _both_forms(self, kind: str, data: dict[str, Any]) -> tuple[Event, Event]:
        """The next event as the log will have it, and in full, which is kept here first."""
        withholding = self.withholding
        for child in self.children.values():
            withholding.stand_ins |= child.withholding.stand_ins
        local = withholding.local(data)
        stored = withholding.stored(kind, local, self.state.workflow)
        stored = redact.without_names(kind, stored, self.state, self._relatives())
        event = self.writer.following(kind, stored)
        if withholding.has_news():
            self.keep_here(_STAND_INS, json.dumps(withholding.stand_ins))
        if event.data != local:
            self.keep_here(log.full_data_name(event), json.dumps(local))
        return event, event.model_copy(update={"data": local})

    def without_untracked(self, text: str) -> str:
        """For a text that is committed, and is not made from the log."""
        return redact.masked_text(text, self.state, self._relatives())

    def _relatives(self) -> list[State]:
        """Of the runs above it, and of the children that this command has read."""
        found, above = [child.state for child in self.children.values()], self.parent
        while above:
            found, above = [*found, above.state], above.parent
        return found

    def as_stored(self) -> "Run":
        """As another clone sees it. Whatever is committed beside the log is made from this."""
        stored = Run(self.checkout, self.writer, list(self.events), in_full=False)
        for id, child in self.children.items():
            stored.children[id] = child.as_stored()
            stored.children[id].parent = stored
        return stored

    def release(self) -> None:
        held, self.held = self.held, None
        if held:
            self._store(held)

    def stand(self, status: str, phase: str | None) -> None:
        if self.state.stands != (status, phase) and not (self.folder / STATUS_FILE).exists():
            self.record("stands", status=status, phase=phase, number=len(self.events))

    def _store(self, events: list[Event]) -> None:
        """Every head is vouched for, since a kill may come before or after they are stored."""
        before, kinds = events[0].previous, {event.kind for event in events}
        # Merely closing somebody else's log must not make its commands ours to retry.
        if not before or self._has_vouched(before) or kinds & {"adopted", "ended"}:
            self.vouch(before, *(event.digest() for event in events))
        self.writer.store(*events)

    def keep_here(self, name: str, text: str) -> None:
        """Write a file that is for this checkout alone."""
        if (self.folder / LOCAL).is_symlink():
            raise InputError(f"{self.writer.tracked_directory}/{LOCAL} is a symlink", "delete it")
        if not (ignore := self.folder / LOCAL / ".gitignore").exists():
            write_atomically(ignore, b"*\n")
        write_atomically(self.folder / LOCAL / name, text.encode())

    def peek(self) -> Snapshot:
        """The working tree as it is now."""
        pin = self.state.pin
        return snapshot.take(
            self.checkout, pin.base, without=pin.unwatched, is_litter=self.is_litter
        )

    def is_litter(self, path: str) -> bool:
        return path in self.state.litter or matcher(ARTIFACTS)(path)

    def look(self, now: Snapshot | None = None) -> Snapshot:
        """The same, put on record."""
        now, state = now or self.peek(), self.state
        if not (self.folder / LOCAL / ignored_tests.AT_START).exists():
            self.keep_here(ignored_tests.AT_START, ignored_tests.serialize(self.root))
        before = state.trees.get(state.tree, Snapshot("", {}))
        # The same tree has other files if the log has left some out.
        if now.tree != before.tree or now.files != before.files:
            files = {path: now.files.get(path) for path in now.changed_since(before)}
            base = state.pin.base
            merged = (
                snapshot.upstream_changes(self.checkout, base)
                if base and base != self.checkout.head
                else {}
            )
            theirs = {path: merged[path] for path in files if files[path] == merged.get(path, "-")}
            unnamed = redact.unnamed_among(files, now, state, self._relatives())
            more = {"theirs": theirs, "unnamed": unnamed}
            self.record("tree", id=now.tree, files=files, **{k: v for k, v in more.items() if v})
        return now

    def unknown_files(self) -> dict[str, Any]:
        """For the event that takes the run up in this checkout."""
        state, base = self.state, self.state.pin.base
        if not state.tree or self._lacks_base():
            return {}
        now = self.peek()
        tracked_only = snapshot.take(
            self.checkout,
            base,
            without=state.pin.unwatched,
            is_litter=lambda path: path in now.untracked or self.is_litter(path),
        )
        return redact.found_on_adoption(
            now,
            state,
            now.files.keys() - (objects.files_at(self.root, base) if base else {}),
            is_same_tree=state.tree in (now.tree, tracked_only.tree),
            is_cloned=all(file.name in self.tracked for file in self.folder.glob("events-*")),
        )

    def _lacks_base(self) -> bool:
        """After a squash, or in a shallow clone, the commit that the run began at may be gone."""
        base = self.state.pin.base
        return base is not None and objects.commit_id(self.root, base) is None

    def rebase_if_needed(self) -> None:
        pin, head = self.state.pin, self.checkout.head
        if self._lacks_base():
            now = snapshot.take(
                self.checkout, head, without=pin.unwatched, is_litter=self.is_litter
            )
            files, unnamed = dict(now.files), sorted(now.untracked)
            self.record("rebased", base=head, id=now.tree, files=files, unnamed=unnamed)

    @property
    def is_at_home(self) -> bool:
        """Whether this is the work tree that wfm made for it."""
        return self.state.lead is not None and is_in_cache(self.root, self.checkout.common_dir)

    @property
    def environment(self) -> dict[str, str]:
        """What its commands get besides this process's own."""
        return load_state(locations.environment_file(self.root)) if self.is_at_home else {}

    @cached_property
    def redact(self) -> Redactor:
        return Redactor.for_checkout(self.root)

    @cached_property
    def withholding(self) -> Withholding:
        known = {} if self._is_brought else load_state(self.folder / LOCAL / _STAND_INS)
        return Withholding(self.root, self.redact, known)
