"""Lets the next command finish an edit of the bank that was killed between two of its files."""

import contextlib
from collections.abc import Iterator

from wfm.memory import checksums
from wfm.memory.bank import Bank
from wfm.memory.documents import documents
from wfm.store.files import clear_partial_files, load_cached, save_cached


@contextlib.contextmanager
def noting(bank: Bank) -> Iterator[None]:
    """Note each write before it is made, and forget them all when the edit is complete."""
    file = bank.cache / "unfinished.json"
    noted = load_cached(file)
    if noted:
        _take_over(bank, noted)

    def note(path: str, data: bytes) -> None:
        # The last but one too, as the write that is noted may never be made.
        noted[path] = [*noted.get(path, ())[-1:], checksums.checksum(data)]
        save_cached(file, noted)

    bank.before_writing = note
    yield
    if noted:
        with contextlib.suppress(OSError):
            file.unlink()


def _take_over(bank: Bank, noted: dict[str, list[str]]) -> None:
    clear_partial_files(bank.root, within=bank.directories)
    made = {path for path, sums in noted.items() if checksums.current(bank, path) in sums}
    # wfm opens and closes a log of its own in one go, so an open one is half made.
    for log in documents(bank, "task"):
        if log.path in made and log.fact("by") and log.fact("status") == "open":
            (bank.root / log.path).unlink()
            bank.files.remove(log.path)
            made.remove(log.path)
    bank.cut_short = frozenset(made)
