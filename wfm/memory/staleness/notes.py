"""The files that are checked: the bank's, and the project's own docs for agents."""

import contextlib

from wfm.errors import InputError
from wfm.memory.bank import Bank
from wfm.memory.verify import MEANINGS


def why_unreadable(bank: Bank) -> str | None:
    """What is wrong with the first of the project's docs that is too large, or is not text."""
    for path in bank.project_docs:
        try:
            if b"\0" in bank.read(path):
                return f"{path}: {MEANINGS['binary']}"
        except InputError as error:
            return error.message
        except OSError as error:
            return f"{path}: {error.strerror}"
    return None


def readable_notes(bank: Bank) -> dict[str, bytes]:
    """The notes on disk that can be read. `wfm memory verify` reports the others."""
    found = {}
    for note in (*bank.files, *bank.project_docs):
        if note != bank.index:
            with contextlib.suppress(OSError, InputError):
                found[note] = bank.read(note)
    return found
