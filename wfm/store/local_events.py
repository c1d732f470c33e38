"""The full data of the events that a run's log holds only in part. It is never committed."""

import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from wfm.layout import LOCAL, SESSIONS_PATH
from wfm.store import links
from wfm.store.files import load_cached
from wfm.store.homes import Home
from wfm.store.runs import Event

_FOLDER = "full"


def file_name(event: Event) -> str:
    """Within the run's local folder."""
    return f"{_FOLDER}/{event.digest()[:16]}.json"


def completed(folder: Path, events: Sequence[Event]) -> list[Event]:
    """`events`, each with its full data if that is here. Their digests are not the log's."""
    kept = {f"{_FOLDER}/{f.name}": f for f in links.records(folder, f"{LOCAL}/{_FOLDER}", "*.json")}
    files = (kept.get(file_name(event)) if kept else None for event in events)
    return [
        event.model_copy(update={"data": data}) if file and (data := load_cached(file)) else event
        for event, file in zip(events, files, strict=True)
    ]


def copy_out(home: Home) -> None:
    """Keep the data of a work tree's runs for the dashboard, as that tree is to be removed."""
    for folder in home.root.glob(f"{SESSIONS_PATH}/*/*/{LOCAL}/{_FOLDER}"):
        with contextlib.suppress(OSError):  # It is disposable.
            target = folder_beside(home, folder.parent.parent.name) / LOCAL / _FOLDER
            shutil.copytree(folder, target, dirs_exist_ok=True)


def folder_beside(home: Home, run: str) -> Path:
    """It stands for the run's folder once the work tree is gone."""
    return home.root.parent / "kept" / run
