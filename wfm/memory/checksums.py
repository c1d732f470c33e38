"""The expected checksums of the bank's files.

The index lists them for every clone, but only the default branch may rewrite it. What wfm wrote or
accepted on another branch is listed in this work tree's state until it is committed.
"""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping

from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.text import with_lf

_ROW = re.compile(r"^\| `(.+)` \| ([0-9a-f]{64}) \|\s*$", re.MULTILINE)
ABSENT = ""


def checksum(data: bytes) -> str:
    """The SHA-256 with LF line ends, since git may convert them."""
    return hashlib.sha256(with_lf(data)).hexdigest()


def current(bank: Bank, path: str) -> str:
    return checksum(bank.read(path)) if path in bank.files else ABSENT


def indexed(bank: Bank) -> dict[str, str]:
    data = bank.read(bank.index) if bank.index in bank.files else b""
    return dict(_rows(data, bank.location.prefixes))


def indexed_at_head(bank: Bank) -> dict[str, str]:
    return dict(_rows(bank.checkout.show("HEAD", bank.index) or b"", bank.location.prefixes))


def table(sums: Mapping[str, str]) -> str:
    rows = (f"| `{path}` | {sums[path]} |" for path in sorted(sums) if sums[path])
    return "\n".join(["| File | SHA-256 |", "|---|---|", *rows])


def accepted(bank: Bank) -> dict[str, str]:
    """The checksums that this work tree has accepted since the index was written."""
    return bank.state.load("accepted.json")


def accept(bank: Bank, paths: Iterable[str]) -> None:
    if sums := {path: current(bank, path) for path in paths}:
        bank.state.save("accepted.json", accepted(bank) | sums, needs_room=True)


@functools.lru_cache(maxsize=1)
def _rows(index: bytes, folders: tuple[str, ...]) -> dict[str, str]:
    """The index rows that name a memory file. Cached, as one command asks up to ten times."""
    rows = _ROW.findall((markers.find_block(index) or b"").decode(errors="surrogateescape"))
    return {
        path: sum
        for path, sum in rows
        if path.startswith(folders) and path.lower().endswith(".md") and "/../" not in path
    }
