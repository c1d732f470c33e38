"""Which paths are wfm's to check."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from wfm.layout import META_PATH
from wfm.memory.bank import CORE_DIRECTORIES, CORE_FILES, Bank

FINDINGS_FILE = "actionable_findings.json"

PATHSPECS = (
    *(f":(icase){directory}" for directory in CORE_DIRECTORIES),
    META_PATH,
    f":(glob)**/{FINDINGS_FILE}",
)
"""A commit that touches none of these needs no check."""

_CORE_NAMES = {
    spelling: name
    for name, others in CORE_FILES.items()
    for spelling in (name.lower(), *(f"{other}.md" for other in others))
}


def core_name(path: str) -> str | None:
    """Which of the core files `path` is, under any of its names."""
    directory, _, name = path.lower().rpartition("/")
    is_placed = directory in CORE_DIRECTORIES
    return _CORE_NAMES.get(re.sub(r"[-_ ]", "", name)) if is_placed else None


def bank_among(paths: Collection[str], on_disk: Bank) -> Bank:
    """The bank as `paths` lay it out. The work tree may have lost what is staged."""
    counts = Counter(path.rpartition("/")[0] for path in sorted(paths) if core_name(path))
    if not counts:
        return on_disk
    core = max(counts, key=lambda directory: (counts[directory], directory == on_disk.core))
    top = core.partition("/")[0]
    is_home = top.lower() == ".cline" or core.lower() == ".windsurf/core"
    return replace(on_disk, core=core, home=top if is_home else on_disk.home)
