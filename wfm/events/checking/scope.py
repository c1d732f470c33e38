"""Which paths are wfm's to check."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from wfm.layout import CORE_DIRECTORIES, META_PATH
from wfm.memory.bank import Bank
from wfm.store.bank_location import BankLocation, core_name, home_of

FINDINGS_FILE = "actionable_findings.json"

PATHSPECS = (
    *(f":(icase){directory}" for directory in CORE_DIRECTORIES),
    META_PATH,
    f":(glob)**/{FINDINGS_FILE}",
)
"""A commit that touches none of these needs no check."""


def bank_among(paths: Collection[str], on_disk: Bank) -> Bank:
    """The bank as `paths` lay it out. The work tree may have lost what is staged."""
    counts = Counter(path.rpartition("/")[0] for path in sorted(paths) if core_name(path))
    if not counts:
        return on_disk
    core = max(counts, key=lambda directory: (counts[directory], directory == on_disk.core))
    return replace(on_disk, location=BankLocation(home_of(core, otherwise=on_disk.home), core))
