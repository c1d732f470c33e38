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
        save_cached(file, noted, needs_room=True)

    bank.before_writing = note
    yield
    if noted:
        with contextlib.suppress(OSError):
            file.unlink()


def _take_over(bank: Bank, noted: dict[str, list[str]]) -> None:
    clear_partial_files(bank.root, within=bank.directories)
    made = {path for path, sums in noted.items() if checksums.current(bank, path) in sums}
    has_record = any(record.path in made for record in documents(bank, "session"))
    for log in documents(bank, "task"):
        # wfm closes a log of its own at once, and one of a session's work precedes its record.
        is_half_made = log.fact("status") == "open" or (log.fact("by") == "wfm" and not has_record)
        if log.path in made and log.fact("by") and is_half_made:
            (bank.root / log.path).unlink()
            bank.files.remove(log.path)
            made.remove(log.path)
    bank.cut_short = frozenset(made)
