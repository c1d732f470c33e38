"""A command that is killed and typed again acts once: a second `skip` must not pass over the next
phase, nor a second `approve` sign what nobody has seen.

An act's events are held back and appended at once. Just before that, a note names the command and
the heads that the logs are leaving. It stays until a command has carried the run on and answered.
"""

import contextlib
import hashlib
from collections.abc import Callable, Iterator

from wfm.engine.deciding.state import Pin
from wfm.engine.run import Run
from wfm.engine.subworkflows import family
from wfm.git.checkout import Checkout
from wfm.layout import LOCAL
from wfm.store import places
from wfm.store.files import load_cached, save_cached
from wfm.store.locks import lock_if_free
from wfm.store.runs import new_run_id

NOTICE = "this command was cut short before; it is finished now, and was not done twice"
_NOTE = "unanswered"


def key(*command: object) -> str:
    return hashlib.sha256(ascii(command).encode()).hexdigest()


def is_on_record(root: Run, command: str) -> bool:
    """If so, what the killed command recorded counts as this one's, and is reported."""
    note = root.folder / LOCAL / _NOTE
    noted, *left = note.read_text("ascii", "replace").split(" ") if note.is_file() else [""]
    runs = list(family.touched(root))
    if noted != command or any(run.events[-1].digest() in left for run in runs):
        return False
    for run in runs:
        since = (number for number, event in enumerate(run.events) if event.previous in left)
        run.known = next(since, run.known)
    return True


def hold(root: Run) -> None:
    for run in family.touched(root):
        run.held = []


def commit(root: Run, command: str) -> None:
    runs = list(family.touched(root))
    if left := [str(event.previous) for run in runs for event in run.held or ()]:
        root.keep_here(_NOTE, " ".join([command, *left]))
    for run in runs:
        run.release()


def forget(root: Run) -> None:
    if (note := root.folder / LOCAL / _NOTE).is_file() and root.is_ours:
        note.unlink()


def is_unused(run: Run) -> bool:
    """Whether no command but the one that began it has worked on it."""
    has_answered = any(event.kind == "stands" for event in run.events[:-1])
    return run.is_ours and not (has_answered or any("person" in e.data for e in run.events))


@contextlib.contextmanager
def run_id(
    checkout: Checkout, pin: Pin, agent: str, take_over: Callable[[str, bool], bool]
) -> Iterator[tuple[str, bool]]:
    """The id for a new run; or, with `True`, that of the one which a killed command began.

    `take_over` gets that id, and whether the command was the same. It says whether the run goes
    on, and clears away one that was only half made.
    """
    folder = places.cache_directory(checkout.git_dir) / "beginning" / pin.workflow
    note, command = folder / ("led" if agent else "started"), key(pin.model_dump(), agent)
    with contextlib.ExitStack() as stack:
        is_held = False
        with contextlib.suppress(OSError):  # An agent's sandbox may forbid the cache.
            folder.mkdir(parents=True, exist_ok=True)
            is_held = stack.enter_context(lock_if_free(folder))
        if not is_held:
            yield new_run_id(), False
            return
        noted = load_cached(note)
        is_repeat = bool(noted) and take_over(noted["run"], noted["command"] == command)
        id = noted["run"] if is_repeat else new_run_id()
        save_cached(note, {"run": id, "command": command})
        yield id, is_repeat
        with contextlib.suppress(OSError):
            note.unlink()
