"""The files that are checked: the bank's, and the project's own docs for agents."""

import contextlib

from wfm.errors import InputError
from wfm.memory.bank import Bank


def readable_notes(bank: Bank) -> dict[str, bytes]:
    """The notes on disk that can be read. `wfm memory verify` reports the others."""
    found = {}
    for note in (*bank.files, *bank.project_docs):
        if note != bank.index:
            with contextlib.suppress(OSError, InputError):
                found[note] = bank.read(note)
    return found
