"""What the bank's files are expected to hold.

The index says so for everyone, but only the default branch may rewrite it. What wfm wrote or
accepted on another branch is noted in this work tree's cache, until a commit vouches for it.
"""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping

from wfm.files import load_state, save_state
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.text import with_lf

_ROW = re.compile(r"^\| `(.+)` \| ([0-9a-f]{64}) \|\s*$", re.MULTILINE)
ABSENT = ""


def checksum(data: bytes) -> str:
    """Line ends do not count, as git may convert them."""
    return hashlib.sha256(with_lf(data)).hexdigest()


def current(bank: Bank, path: str) -> str:
    return checksum(bank.read(path)) if path in bank.files else ABSENT


def indexed(bank: Bank) -> dict[str, str]:
    data = bank.read(bank.index) if bank.index in bank.files else b""
    return dict(_rows(data, bank.location.prefixes))


def indexed_at_head(bank: Bank) -> dict[str, str]:
    return dict(_rows(bank.checkout.show("HEAD", bank.index) or b"", bank.location.prefixes))


@functools.lru_cache(maxsize=1)
def _rows(index: bytes, folders: tuple[str, ...]) -> dict[str, str]:
    """Those that name a memory file. One command asks for them up to ten times."""
    rows = _ROW.findall((markers.find_block(index) or b"").decode(errors="surrogateescape"))
    return {
        path: sum
        for path, sum in rows
        if path.startswith(folders) and path.lower().endswith(".md") and "/../" not in path
    }


def table(sums: Mapping[str, str]) -> str:
    rows = (f"| `{path}` | {sums[path]} |" for path in sorted(sums) if sums[path])
    return "\n".join(["| File | SHA-256 |", "|---|---|", *rows])


def accepted(bank: Bank) -> dict[str, str]:
    return load_state(bank.cache / "accepted.json")


def accept(bank: Bank, paths: Iterable[str]) -> None:
    if sums := {path: current(bank, path) for path in paths}:
        save_state(bank.cache / "accepted.json", accepted(bank) | sums, needs_room=True)
