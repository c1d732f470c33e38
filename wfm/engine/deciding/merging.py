"""Merges the findings of several workflows, which may have seen one problem in different words."""

import re
from collections import defaultdict
from collections.abc import Iterable

from wfm.engine.deciding.ledger import LINKS, WEIGHTS, Entry

_ALIKE = 0.6
# A finding about more lines than this is compared by its first ones.
_SPAN = 50


def merged(findings: Iterable[Entry]) -> dict[str, Entry]:
    """By id. Of duplicates, one with a fix is kept, with the graver severity."""
    kept: dict[str, Entry] = {}
    stands_for: dict[str, str] = {}
    on_line: dict[tuple[str, int], list[str]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: "suggested_fix" not in finding):
        first: int = finding["line_start"]
        last = min(finding.get("line_end") or first, first + _SPAN)
        lines = [(finding["file_path"], line) for line in range(first, last + 1)]
        near = (kept[id] for line in lines for id in on_line[line])
        if twin := next((other for other in near if _are_one(other, finding)), None):
            twin["severity"] = max(twin["severity"], finding["severity"], key=WEIGHTS.__getitem__)
            also = f"Also found as {finding['id']}: {finding['title']}"
            twin["description"] = f"{twin.get('description', '')}\n\n{also}".strip()
            stands_for[finding["id"]] = twin["id"]
            twin["blocks"], twin["blocked_by"] = (twin[key] + finding[key] for key in LINKS)
        else:
            kept[finding["id"]] = dict(finding)
            for line in lines:
                on_line[line].append(finding["id"])
    return _relinked(kept, stands_for)


def _are_one(first: Entry, second: Entry) -> bool:
    """They share a line. Two different fixes both stay, and `implement` settles which lands."""
    if first["source_workflow"] == second["source_workflow"]:
        return False
    if "suggested_fix" in second:
        keys = ("current_code", "suggested_fix")
        return all(first.get(key, "").split() == second.get(key, "").split() for key in keys)
    ours, theirs = (set(re.findall(r"\w{3,}", f["title"].lower())) for f in (first, second))
    is_alike = len(ours & theirs) > _ALIKE * min(len(ours), len(theirs))
    return is_alike or first["category"] == second["category"]


def _relinked(kept: dict[str, Entry], stands_for: dict[str, str]) -> dict[str, Entry]:
    for id, entry in kept.items():
        for key in LINKS:
            linked = dict.fromkeys(stands_for.get(other, other) for other in entry[key])
            entry[key] = [other for other in linked if other != id]
    return kept
