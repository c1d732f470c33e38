"""Cheap signs that an earlier answer still holds."""

import contextlib
import zlib
from collections.abc import Iterable

from wfm.errors import InputError
from wfm.memory.bank import Bank
from wfm.store import stamps

# Raise it when the rules or the caches' layout change.
_RULES = 2


def edition(bank: Bank) -> str:
    """What every cache depends on. Deepening a shallow clone changes the past, and not HEAD."""
    return f"{_RULES} {bank.directories} {stamps.of(bank.checkout.common_dir / 'shallow')}"


def notes(bank: Bank) -> dict[str, bytes]:
    """One that cannot be read is for `wfm memory verify` to report."""
    found = {}
    for note in bank.files:
        if note != bank.index:
            with contextlib.suppress(OSError, InputError):
                found[note] = bank.read(note)
    return found


def of_bank(bank: Bank) -> str:
    contents = [(note, zlib.crc32(data)) for note, data in notes(bank).items()]
    return f"{edition(bank)} {bank.checkout.head} {_digest(contents)}"


def of_files(bank: Bank, paths: Iterable[str]) -> int:
    root = str(bank.root)
    return _digest(stamps.each(f"{root}/{path}" for path in paths))


def modified(bank: Bank, path: str) -> int:
    stamp = stamps.of(f"{bank.root}/{path}")
    return stamp[0] if stamp else 0


def _digest(value: object) -> int:
    return zlib.crc32(repr(value).encode())
