"""What is kept of the runs that `wfm prune` has cleared: their digests, which learning reads."""

from pathlib import Path

from wfm.engine.outcome.digest import RunDigest
from wfm.errors import InputError
from wfm.layout import MANAGER_PATH
from wfm.store import links
from wfm.store.files import write_atomically
from wfm.store.record import Record
from wfm.store.runs import new_run_id

PRUNED_PATH = f"{MANAGER_PATH}/pruned"


class Pruned(Record, defer_build=True):
    commit: str | None
    """One that has the whole records."""
    runs: list[RunDigest]


def read(root: Path) -> tuple[dict[str, RunDigest], list[str]]:
    """The digests by run, and a warning for each file that cannot be read."""
    runs: dict[str, RunDigest] = {}
    warnings = []
    for file in links.records(root, PRUNED_PATH, "*.json"):
        try:
            record = Pruned.decode(file.read_bytes(), f"{PRUNED_PATH}/{file.name}")
            runs |= {run.run: run for run in record.runs}
        except InputError as error:
            warnings.append(f"{error.message} ({error.hint}); its runs are left out")
    return runs, warnings


def write(root: Path, record: Pruned) -> None:
    write_atomically(root / PRUNED_PATH / f"{new_run_id()}.json", record.encode(indent=None))
