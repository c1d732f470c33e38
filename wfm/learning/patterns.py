"""The patterns that the records show now, and where each stands."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from wfm import symlinks
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError, WfmError
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.learning.detectors import detect, rank
from wfm.learning.detectors.base import DetectorInput
from wfm.learning.history import History, load
from wfm.learning.observation import MIN_OCCURRENCES, Observation
from wfm.learning.proposals import create, store
from wfm.learning.proposals.create import EvidenceCutoff
from wfm.learning.proposals.records import now
from wfm.learning.proposals.store import ProposalState, ProposalStore
from wfm.models import Record
from wfm.paths import MANAGER_PATH
from wfm.redaction.redact import Redactor
from wfm.routing import requests
from wfm.runs.log import new_run_id
from wfm.text import count, did_you_mean, one_line
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import Workflow

# MERGED learning.verdicts: A person's word on a pattern. Each is a new file, and the latest stands.


DECISIONS_PATH = f"{MANAGER_PATH}/patterns/decisions"


class PatternDecision(Record):
    pattern: str
    status: Literal["confirmed", "dismissed"]
    at: str
    by: str
    why: str
    key: str
    kind: str
    workflow: str | None
    description: str
    """As it was seen then. The pattern itself is worked out from the runs, and may fade."""

    def save(self, root: Path) -> str:
        path = f"{DECISIONS_PATH}/{new_run_id()}_{self.status}.json"
        write_atomically(symlinks.writable(root, path), self.encode())
        return path


def _read_decisions(root: Path, warnings: list[str]) -> dict[str, PatternDecision]:
    """By the key of the pattern."""
    found = []
    for file in symlinks.regular_files(root, DECISIONS_PATH, "*.json"):
        try:
            found.append(PatternDecision.decode(file.read_bytes(), f"{DECISIONS_PATH}/{file.name}"))
        except InputError as error:
            warnings.append(f"{error.message} ({error.hint}); it is left out")
    return {verdict.key: verdict for verdict in sorted(found, key=lambda verdict: verdict.at)}


PatternStatus = Literal["observed", "confirmed", "dismissed"]
STATUSES: tuple[PatternStatus, ...] = ("confirmed", "observed", "dismissed")
_DUE = "`wfm learn` proposes an amendment"
"""The outlook of a pattern that only waits for that."""


@dataclass(frozen=True)
class Pattern:
    seen: Observation
    verdict: PatternDecision | None = None

    @property
    def status(self) -> PatternStatus:
        """Enough evidence confirms it, unless a person has spoken."""
        if self.verdict:
            return self.verdict.status
        return "confirmed" if self.seen.is_established else "observed"

    @property
    def is_ripe(self) -> bool:
        return self.status == "confirmed" and self.seen.confidence != "LOW"

    def document(self) -> dict[str, Any]:
        seen, verdict = self.seen, self.verdict
        return {
            "id": seen.id,
            "type": seen.kind,
            "workflow": seen.workflow,
            "phase": seen.phase,
            "status": self.status,
            "confidence": seen.confidence,
            "description": seen.description,
            "frequency": len(seen.evidence),
            "runs": [each.run for each in seen.evidence],
            "evidence": list(map(asdict, seen.evidence)),
            "amendment": seen.change.type if seen.change else None,
            "advice": seen.advice,
            "decision": verdict and verdict.model_dump(include={"by", "at", "why"}),
            "key": seen.key,
        }


@dataclass(frozen=True)
class PatternReport:
    checkout: Repo
    history: History
    docket: ProposalStore
    patterns: list[Pattern]
    """The best established first."""
    warnings: list[str]

    def find(self, typed: str) -> Pattern:
        known = {pattern.seen.id: pattern for pattern in self.patterns}
        if found := known.get("P-" + typed.strip().lower().removeprefix("p-")):
            return found
        hint = did_you_mean(typed, known) if known else "the runs so far show none"
        raise InputError(f'no pattern is "{typed}"', hint)

    def proposal_of(self, pattern: Pattern) -> str | None:
        matter = self._matters.get(pattern.seen.key)
        return self.docket.labels()[matter.problem] if matter else None

    def outlook(self, pattern: Pattern) -> str:
        """What has come of it, or will."""
        seen = pattern.seen
        matter = self._matters.get(seen.key)
        # What shows after an amendment has come back since, and may be proposed anew.
        is_due = pattern.is_ripe and seen.change and (not matter or matter.status == "approved")
        if is_due:
            from wfm.learning.proposals.create import why_not_proposable  # Slow to import.

            return why_not_proposable(self.checkout, self.docket, seen, self.history) or _DUE
        if matter:
            return f"proposal {self.proposal_of(pattern)} is {matter.status}"
        if pattern.status == "dismissed":
            return ""
        if seen.confidence == "LOW" or not seen.change:
            return seen.advice and f"advice: {seen.advice}"
        more = count(MIN_OCCURRENCES - len(seen.evidence), "more run")
        return f"proposed after {more} like this, or `wfm patterns confirm {seen.id}`"

    @functools.cached_property
    def _matters(self) -> dict[str, ProposalState]:
        return {matter.case.key: matter for matter in self.docket.matters()}


def find_patterns(checkout: Repo, history: History | None = None) -> PatternReport:
    """It writes nothing to the repository."""
    history, docket = history or load(checkout), store.read_store(checkout)
    warnings = [*history.warnings, *docket.warnings]
    catalog = Catalog(checkout.root)

    @functools.cache
    def workflow(name: str) -> Workflow | None:
        try:
            return catalog.load(name).workflow if name in catalog.entries else None
        except InputError as error:
            warnings.append(f"{error.message}; no amendment to {name} can be proposed")
            return None

    records = DetectorInput(history, workflow, requests.unrouted(checkout.root, warnings.append))
    found = {seen.key: seen for seen in _unaddressed(records, create.evidence_cutoffs(docket))}
    said = _read_decisions(checkout.root, warnings)
    for key, verdict in said.items():
        if verdict.status == "dismissed":  # It stays listed, so that it can be taken back.
            faded = (verdict.kind, verdict.workflow, None)
            found.setdefault(key, Observation(key, *faded, "LOW", verdict.description, ()))
    patterns = [Pattern(seen, said.get(seen.key)) for seen in sorted(found.values(), key=rank)]
    return PatternReport(checkout, history, docket, patterns, warnings)


def _unaddressed(
    records: DetectorInput, amendments: Sequence[EvidenceCutoff]
) -> Iterator[Observation]:
    """What an amendment has dealt with is looked for afresh, in the runs since."""
    history = records.history

    @functools.cache
    def since(own: tuple[EvidenceCutoff, ...]) -> dict[str, Observation]:
        later = records.without(lambda run: any(reset.covers(run, history) for reset in own))
        return {seen.key: seen for seen in detect(later)}

    for seen in detect(records):
        own = tuple(reset for reset in amendments if reset.concerns(seen))
        # A comparison of wordings needs the runs on both sides of an amendment.
        if not own or seen.kind == "EFFECTIVE_PROMPTS":
            yield seen
        elif afresh := since(own).get(seen.key):
            yield afresh


def patterns(*, cwd: Cwd = ".") -> PatternReport:
    """What the finished runs show: observed, confirmed and dismissed. It changes nothing."""
    return find_patterns(Repo.discover(cwd))


def record_decision(
    checkout: Repo, pattern: Pattern, status: Literal["confirmed", "dismissed"], why: str
) -> str | None:
    """Returns the path of the new record, unless a person has said just that already."""
    if os.environ.get("WFM_RUN"):
        raise WfmError("only a person can judge a pattern", "tell the user what you think of it")
    seen, mask = pattern.seen, Redactor.for_checkout(checkout.root)
    why, earlier = one_line(mask(why), 2000), pattern.verdict
    if earlier and earlier.status == status and why in ("", earlier.why):
        return None
    return PatternDecision(
        pattern=seen.id,
        status=status,
        at=now(),
        by=checkout.user_name or "a person",
        why=why,
        key=seen.key,
        kind=seen.kind,
        workflow=seen.workflow,
        description=seen.description,
    ).save(checkout.root)
