"""What the hook remembers of an agent's session. It is in the cache, and can be lost."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from wfm import user_dirs
from wfm.agents.hooks import HookEvent
from wfm.files import load_state, save_state
from wfm.locks import lock_directory
from wfm.text import short_hash

BriefingReason = Literal["start", "repeated", "compacted", "full"]

_STATE_FILE = "state.json"
_DUPLICATE_SECONDS = 5
_MAX_AGE_SECONDS = 14 * 24 * 3600


class SessionState:
    """Not a dataclass: that import would add a tenth to the time of the hook after each tool."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.began = time.time()
        self.recent: dict[str, float] = {}
        """When the latest events were answered. Without unique ids, all are of one kind."""
        self.pending_context = ""
        """Context that the agent would have dropped. It waits for an event that accepts context."""
        self.briefing_due: BriefingReason | None = None
        """Why a briefing is due, if one is."""
        self.has_started = False
        self.last_prompt = ""
        """The id of the last prompt that was taken from the transcript."""
        self.tokens = 0
        self.tokens_when_briefed = 0
        self.window: int | None = None
        self.has_reloaded = False
        self.recalled: list[str] = []
        self.lessons: dict[str, list[str]] = {}
        """The keys of the lessons given in each context, by subagent. The main one is ""."""
        self.is_indexing = False
        """A build of the lessons' index did not finish. The next prompt allows another try."""
        self.errors: list[str] = []
        self.failed_checks: list[str] = []
        """The shell scripts whose last run was recorded as a failed check."""
        self.runs: dict[str, bool] = {}
        """The runs that it has worked on. True if it did so after its last blocked stop."""
        self.blocked_phases: list[str] = []
        """Each `RUN PHASE` at which its stop has been blocked."""
        self.was_blocked = False
        """Whether a stop has been blocked since the user's last prompt."""
        self.known_tree = ""
        """With `prove_before_stop`: the tree when the turn began, or at the last stop."""
        self.is_in_turn = False

    def save(self) -> bool:
        """Returns whether the state could be written."""
        state = {key: value for key, value in vars(self).items() if key != "folder"}
        save_state(self.folder / _STATE_FILE, state)
        return load_state(self.folder / _STATE_FILE) == state

    def others(self) -> list["SessionState"]:
        return [_load(folder) for folder in _folders(self.folder.parent) if folder != self.folder]

    def is_duplicate(self, event: HookEvent) -> bool:
        """Whether this event has only just been answered, as when two settings name the hook."""
        if event.has_unique_id:
            return _digest(event) in self.recent
        return 0 <= time.time() - self.recent.get(_digest(event), 0) < _DUPLICATE_SECONDS

    def record_event(self, event: HookEvent) -> None:
        kind = "" if event.has_unique_id else event.kind
        kept = [item for item in self.recent.items() if item[0].startswith(kind)]
        self.recent = dict(kept[-20:]) | {_digest(event): time.time()}


@contextlib.contextmanager
def open_session(root: Path, id: str) -> Iterator[SessionState]:
    """Load a session under its lock, as agents run hooks in parallel, and save it on exit."""
    folder = user_dirs.cache_directory(root / ".git") / "agents" / short_hash(id, 16)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                _remove_old(folder.parent)
            stack.enter_context(lock_directory(folder))
        session = _load(folder)
        try:
            yield session
        finally:
            session.save()


def _load(folder: Path) -> SessionState:
    session, saved = SessionState(folder), load_state(folder / _STATE_FILE)
    if saved.keys() <= vars(session).keys() - {"folder"}:  # Or another version of wfm wrote it.
        vars(session).update(saved)
    return session


def _folders(parent: Path) -> list[Path]:
    return [file.parent for file in parent.glob(f"*/{_STATE_FILE}")]


def _remove_old(parent: Path) -> None:
    for folder in _folders(parent):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _MAX_AGE_SECONDS:
                (folder / _STATE_FILE).unlink()
                folder.rmdir()


def _digest(event: HookEvent) -> str:
    tool = event.tool
    facts = event.id, event.text, tool.scripts, tool.reads, [change.path for change in tool.changes]
    return f"{event.kind}-{short_hash(ascii(facts), 16)}"
