"""The findings and gaps of a run, which roles add to and pass verdicts on."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wfm.findings.dedupe import DuplicateIndex, Identity

WEIGHTS = {"CRITICAL": 16, "HIGH": 4, "MEDIUM": 2, "LOW": 1}
# How much of its weight a gap counts for, in each of its states.
GAP_STATES = {
    **dict.fromkeys(("OPEN", "IN_PROGRESS", "BLOCKED", "PROPOSED", "NEEDS_REVISION"), 1.0),
    "USER_DEFERRED": 0.5,
    **dict.fromkeys(("ACCEPTED", "RESOLVED", "WONT_FIX"), 0.0),
}
LINKS = ("blocks", "blocked_by")
_DIVERGING_BELOW = -8
_AFTER_VERDICT = {"accept": "ACCEPTED", "revise": "NEEDS_REVISION", "reject": "REJECTED"}

Entry = dict[str, Any]


@dataclass(frozen=True)
class Ledger:
    prefix: str
    """The prefix of the findings' ids."""
    findings: Mapping[str, Entry] = field(default_factory=dict)
    gaps: Mapping[str, Entry] = field(default_factory=dict)

    def with_answer(self, answer: Mapping[str, Any], source: str) -> "Ledger":
        findings, gaps = dict(self.findings), dict(self.gaps)
        ids: dict[str, str] = {}
        added = []
        for finding in answer.get("findings", ()):
            known = finding.get("id") in self.findings
            id = finding["id"] if known else f"{self.prefix}-{len(findings) + 1:03}"
            first = findings[id]["source_round"] if known else source
            findings[id] = {**finding, "id": id, "state": "PROPOSED", "source_round": first}
            ids[finding.get("id", id)] = id
            added.append(findings[id])
        # Within one answer, findings refer to each other by whatever ids their author made up.
        for finding, key in itertools.product(added, LINKS):
            finding[key] = [ids.get(other, other) for other in finding.get(key, ())]
        for gap in answer.get("gaps", ()):
            id = gap["id"] if gap.get("id") in gaps else _gap_id(gap, len(gaps) + 1)
            gaps[id] = {"state": "OPEN", **gaps.get(id, {}), **gap, "id": id}
        for verdict in answer.get("verdicts", ()):
            id, state = verdict["id"], _AFTER_VERDICT[verdict["verdict"]]
            entries = findings if id in findings else gaps
            state = "NEEDS_REVISION" if entries is gaps and state == "REJECTED" else state
            severity = verdict.get("severity") or entries[id]["severity"]
            entries[id] = entries[id] | {
                "state": state,
                "severity": severity,
                "note": verdict.get("reason", ""),
            }
        return Ledger(self.prefix, findings, gaps)

    @property
    def active(self) -> list[Entry]:
        return [entry for entry in self.findings.values() if entry["state"] != "REJECTED"]

    @property
    def disputed(self) -> list[Entry]:
        return [entry for entry in self.findings.values() if entry["state"] == "NEEDS_REVISION"]

    @property
    def unjudged(self) -> list[Entry]:
        entries = (*self.findings.values(), *self.gaps.values())
        return [entry for entry in entries if entry["state"] == "PROPOSED"]

    @property
    def open_gaps(self) -> list[Entry]:
        still_open = (gap for gap in self.gaps.values() if GAP_STATES[gap["state"]])
        return sorted(still_open, key=lambda gap: -WEIGHTS[gap["severity"]])

    @property
    def weight(self) -> float:
        return sum(WEIGHTS[gap["severity"]] * GAP_STATES[gap["state"]] for gap in self.open_gaps)


@dataclass(frozen=True)
class Round:
    """The gaps that one round opened and closed."""

    opened: int
    closed: int
    net: float
    """The weight of the gaps that were closed, less that of the new ones."""
    weight: float
    new_critical: bool
    progressed: bool

    @classmethod
    def between(cls, before: Ledger, after: Ledger, *, edited: bool) -> "Round":
        new = [gap for id, gap in after.gaps.items() if id not in before.gaps]
        were_open = {gap["id"] for gap in (*before.open_gaps, *new)}
        closed = were_open - {gap["id"] for gap in after.open_gaps}
        # Where there are gaps, they are the measure: an edit that closes none is not progress.
        settled = _count_judged(after) > _count_judged(before)
        progressed = bool(closed) if after.gaps else edited or settled
        critical = any(gap["severity"] == "CRITICAL" for gap in new)
        net = before.weight - after.weight
        return cls(len(new), len(closed), net, after.weight, critical, progressed)


def convergence(ledger: Ledger, rounds: list[Round]) -> dict[str, Any]:
    """Whether the gaps are converging. `rounds` ends with the one in progress."""
    last = rounds[-1]
    undeferred = [gap for gap in ledger.open_gaps if gap["state"] != "USER_DEFERRED"]
    if not undeferred:
        state = "COMPLETE"
    elif len(rounds) == 1:
        state = "STARTING"
    elif last.new_critical or last.net < _DIVERGING_BELOW:
        state = "DIVERGING"
    elif last.net > 0:
        state = "CONVERGING"
    else:
        state = "STALLED" if len(rounds) > 2 and rounds[-2].net <= 0 else "FLAT"
    return {
        "state": state,
        "weight": _plain(ledger.weight),
        "net": _plain(last.net),
        "open": len(undeferred),
        "blocking": sum(gap["severity"] in ("CRITICAL", "HIGH") for gap in undeferred),
    }


def merge_duplicates(findings: Iterable[Entry]) -> dict[str, Entry]:
    """Merge the findings of several workflows, and return them by id.

    Of duplicates, one with a fix is kept, with the higher severity. Two different fixes both
    stay, and `implement` decides which lands.
    """
    kept: dict[str, Entry] = {}
    merged_into: dict[str, str] = {}
    index = DuplicateIndex[Entry](reworded=True)
    for finding in sorted(findings, key=lambda finding: "suggested_fix" not in finding):
        identity = Identity.from_record(finding, finding["title"], _fix_words(finding))
        source = finding["source_workflow"]
        if twin := next((f for f in index.find(identity) if f["source_workflow"] != source), None):
            twin["severity"] = max(twin["severity"], finding["severity"], key=WEIGHTS.__getitem__)
            also = f"Also found as {finding['id']}: {finding['title']}"
            twin["description"] = f"{twin.get('description', '')}\n\n{also}".strip()
            twin["blocks"], twin["blocked_by"] = (twin[key] + finding[key] for key in LINKS)
            merged_into[finding["id"]] = twin["id"]
        else:
            kept[finding["id"]] = dict(finding)
            index.add(identity, kept[finding["id"]])
    return _relinked(kept, merged_into)


def _fix_words(finding: Entry) -> tuple[tuple[str, ...], ...] | None:
    if "suggested_fix" not in finding:
        return None
    return tuple(tuple(finding.get(key, "").split()) for key in ("current_code", "suggested_fix"))


def _count_judged(ledger: Ledger) -> int:
    return sum(entry["state"] in ("ACCEPTED", "REJECTED") for entry in ledger.findings.values())


def _gap_id(gap: Entry, number: int) -> str:
    category = re.sub("[^A-Z]", "", gap.get("category", "").upper())[:10]
    return f"GAP-{category if len(category) > 1 else 'GEN'}-{number:03}"


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number


def _relinked(kept: dict[str, Entry], merged_into: dict[str, str]) -> dict[str, Entry]:
    for id, entry in kept.items():
        for key in LINKS:
            linked = dict.fromkeys(merged_into.get(other, other) for other in entry[key])
            entry[key] = [other for other in linked if other != id]
    return kept
