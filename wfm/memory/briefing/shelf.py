"""What a briefing rests on. To check it takes no reading of a note, and no look into a finished
run, so a warm briefing takes little longer in a bank of ten times the size."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wfm.git import glance
from wfm.layout import SESSIONS_PATH
from wfm.memory import ignored
from wfm.memory.bank import Bank
from wfm.memory.staleness.stale import consulted_paths
from wfm.store import stamps
from wfm.store.shelf import Shelf


def shelf_for(bank: Bank, budget: int) -> Shelf:
    checkout, root = bank.checkout, bank.root
    with ThreadPoolExecutor(2) as beside:
        edited = beside.submit(glance.edited, checkout, outside=[*bank.directories, SESSIONS_PATH])
        untracked = beside.submit(glance.untracked, checkout, outside=SESSIONS_PATH)
        shelf = Shelf(checkout, "briefing")
        # git may be ignoring the rules.
        rules = [top.resolve() for top in root.iterdir() if top.name.lower() == ".clinerules"]
        stamped = stamps.each([*rules, bank.cache / "accepted.json"])
        for folder in (*rules, *(root / directory for directory in bank.directories)):
            stamped += stamps.within(folder)
    uncommitted = [*(row[3:] for row in edited.result()), *untracked.result()]
    seen = bank.location.prefixes
    stamped += stamps.each(f"{root}/{path}" for path in uncommitted if not path.startswith(seen))
    facts = [budget, checkout.default_branch, edited.result(), uncommitted, ignored.dangers(bank)]
    shelf.depend_on(facts, stamped)
    return shelf


def also_watched(bank: Bank) -> Iterator[Path]:
    """Of a record that git does not track only the name is told, which its folder vouches for."""
    records = (
        p for p, state in bank.status.items() if p.startswith(SESSIONS_PATH) and state != "??"
    )
    return (bank.root / path for path in (*consulted_paths(bank), *records))
