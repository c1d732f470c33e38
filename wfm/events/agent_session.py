"""What the hook remembers of an agent's session. It is in the cache, and can be lost."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wfm import user_dirs
from wfm.agents.hooks import Event
from wfm.files import load_state, save_state
from wfm.locks import lock_directory
from wfm.text import short_hash

_STATE = "state.json"
_TWIN_SECONDS = 5
_KEPT_SECONDS = 14 * 24 * 3600


@dataclass
class Session:
    folder: Path
    began: float = field(default_factory=time.time)
    recent: dict[str, float] = field(default_factory=dict)
    """The latest events of one kind, each with the time when it was answered."""
    held: str = ""
    """Context that the host would have dropped. It waits for an event that is heard."""
    owed: str = ""
    """Why a briefing is due, if one is."""
    tokens: int = 0
    tokens_when_briefed: int = 0
    window: int | None = None
    has_reloaded: bool = False
    recalled: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    runs: dict[str, bool] = field(default_factory=dict)
    """Those that it has worked on, each with whether it has done so since its last refusal."""
    refused: list[str] = field(default_factory=list)
    """The phases, each after its run, at which it has been refused a stop."""
    was_refused: bool = False
    """A stop, since the person last spoke."""

    def save(self) -> bool:
        """Whether it could be kept."""
        state = {key: value for key, value in asdict(self).items() if key != "folder"}
        save_state(self.folder / _STATE, state)
        return load_state(self.folder / _STATE) == state

    def others(self) -> list["Session"]:
        return [_load(folder) for folder in _folders(self.folder.parent) if folder != self.folder]

    def is_twin(self, event: Event) -> bool:
        """Whether this event has only just been answered, as when two settings name the hook."""
        return 0 <= time.time() - self.recent.get(_digest(event), 0) < _TWIN_SECONDS

    def note(self, event: Event) -> None:
        alike = [item for item in self.recent.items() if item[0].startswith(event.kind)]
        self.recent = dict(alike[-20:]) | {_digest(event): time.time()}


@contextlib.contextmanager
def opened(root: Path, id: str) -> Iterator[Session]:
    """Under its lock, since hosts run hooks at once. Where it cannot be kept, it starts afresh."""
    folder = user_dirs.cache_directory(root / ".git") / "agents" / short_hash(id, 16)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                _forget_old(folder.parent)
            stack.enter_context(lock_directory(folder))
        session = _load(folder)
        try:
            yield session
        finally:
            session.save()


def _load(folder: Path) -> Session:
    try:
        return Session(folder, **load_state(folder / _STATE))
    except TypeError:  # Another version of wfm wrote it.
        return Session(folder)


def _folders(parent: Path) -> list[Path]:
    return [file.parent for file in parent.glob(f"*/{_STATE}")]


def _forget_old(parent: Path) -> None:
    for folder in _folders(parent):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                (folder / _STATE).unlink()
                folder.rmdir()


def _digest(event: Event) -> str:
    return f"{event.kind}-{short_hash(ascii((event.id, event.text, event.tool.scripts)), 16)}"
