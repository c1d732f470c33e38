"""`wfm patterns`: what the detectors find in the history, with people's decisions on it."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from wfm import symlinks
from wfm.base_models import Record
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError, WfmError
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.learning.detectors import detect, rank
from wfm.learning.detectors.base import DetectorInput
from wfm.learning.history import History, load
from wfm.learning.observation import MIN_OCCURRENCES, Observation
from wfm.learning.proposals import create
from wfm.learning.proposals.create import EvidenceCutoff
from wfm.learning.proposals.records import now
from wfm.learning.proposals.store import ProposalState, ProposalStore, read_store
from wfm.paths import MANAGER_PATH
from wfm.redaction.redact import Redactor
from wfm.routing import requests
from wfm.runs.log import new_run_id
from wfm.text import count, did_you_mean, one_line
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import Workflow

DECISIONS_PATH = f"{MANAGER_PATH}/patterns/decisions"

PatternStatus = Literal["observed", "confirmed", "dismissed"]
STATUSES: tuple[PatternStatus, ...] = ("confirmed", "observed", "dismissed")


class PatternDecision(Record):
    """A person's decision on a pattern. Each is a new file, and the latest counts."""

    pattern: str
    status: Literal["confirmed", "dismissed"]
    at: str
    by: str
    why: str
    key: str
    kind: str
    workflow: str | None
    description: str
    """A copy, since the pattern is derived from the runs and may disappear."""

    def save(self, root: Path) -> str:
        path = f"{DECISIONS_PATH}/{new_run_id()}_{self.status}.json"
        write_atomically(symlinks.writable(root, path), self.encode())
        return path


@dataclass(frozen=True)
class Pattern:
    seen: Observation
    verdict: PatternDecision | None = None

    @property
    def status(self) -> PatternStatus:
        """A person's decision, or else whether the evidence confirms it."""
        if self.verdict:
            return self.verdict.status
        return "confirmed" if self.seen.is_established else "observed"

    @property
    def is_ready(self) -> bool:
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
    store: ProposalStore
    """The proposals."""
    patterns: list[Pattern]
    """Sorted by confidence, and then by the amount of evidence."""
    warnings: list[str]

    def find(self, typed: str) -> Pattern:
        known = {pattern.seen.id: pattern for pattern in self.patterns}
        if found := known.get("P-" + typed.strip().lower().removeprefix("p-")):
            return found
        hint = did_you_mean(typed, known) if known else "the runs so far show none"
        raise InputError(f'there is no pattern "{typed}"', hint)

    def proposal_of(self, pattern: Pattern) -> str | None:
        state = self._states.get(pattern.seen.key)
        return self.store.labels()[state.problem] if state else None

    def is_due(self, pattern: Pattern) -> bool:
        """Whether `wfm learn` would create a proposal for it."""
        return self._is_candidate(pattern) and not self._obstacle(pattern)

    def outlook(self, pattern: Pattern) -> str:
        """What happened to the pattern, or what will happen next."""
        seen = pattern.seen
        state = self._states.get(seen.key)
        if self._is_candidate(pattern):
            return self._obstacle(pattern) or "`wfm learn` proposes an amendment"
        if state:
            return f"proposal {self.proposal_of(pattern)} is {state.status}"
        if pattern.status == "dismissed":
            return ""
        if seen.confidence == "LOW" or not seen.change:
            return seen.advice and f"advice: {seen.advice}"
        more = count(MIN_OCCURRENCES - len(seen.evidence), "more run")
        return f"proposed after {more} like this, or `wfm patterns confirm {seen.id}`"

    def _is_candidate(self, pattern: Pattern) -> bool:
        """A pattern that shows after its amendment has come back, and may be proposed again."""
        state = self._states.get(pattern.seen.key)
        is_unproposed = not state or state.status == "approved"
        return pattern.is_ready and pattern.seen.change is not None and is_unproposed

    def _obstacle(self, pattern: Pattern) -> str | None:
        return create.why_not_proposable(self.checkout, self.store, pattern.seen, self.history)

    @functools.cached_property
    def _states(self) -> dict[str, ProposalState]:
        return {state.content.key: state for state in self.store.states()}


def patterns(*, cwd: Cwd = ".") -> PatternReport:
    """What the finished runs show: observed, confirmed and dismissed. It changes nothing."""
    return find_patterns(Repo.discover(cwd))


def find_patterns(checkout: Repo, history: History | None = None) -> PatternReport:
    """Run the detectors. This writes nothing to the repository."""
    history, store = history or load(checkout), read_store(checkout)
    warnings = [*history.warnings, *store.warnings]
    catalog = Catalog(checkout.root)

    @functools.cache
    def workflow(name: str) -> Workflow | None:
        try:
            return catalog.load(name).workflow if name in catalog.entries else None
        except InputError as error:
            warnings.append(f"{error.message}; no amendment to {name} can be proposed")
            return None

    records = DetectorInput(history, workflow, requests.unrouted(checkout.root, warnings.append))
    found = {
        seen.key: seen for seen in _unaddressed(records, create.evidence_cutoffs(store, history))
    }
    decisions = _read_decisions(checkout.root, warnings)
    for key, verdict in decisions.items():
        if verdict.status == "dismissed":  # It stays listed, so that the decision can be undone.
            place = (verdict.kind, verdict.workflow, None)
            found.setdefault(key, Observation(key, *place, "LOW", verdict.description, ()))
    patterns = [Pattern(seen, decisions.get(seen.key)) for seen in sorted(found.values(), key=rank)]
    return PatternReport(checkout, history, store, patterns, warnings)


def record_decision(
    checkout: Repo, pattern: Pattern, status: Literal["confirmed", "dismissed"], why: str
) -> str | None:
    """Save a decision, and return its path. Returns `None` if it repeats the latest one."""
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


def _read_decisions(root: Path, warnings: list[str]) -> dict[str, PatternDecision]:
    """The latest decision on each pattern, by its key."""
    found = []
    for file in symlinks.regular_files(root, DECISIONS_PATH, "*.json"):
        try:
            found.append(PatternDecision.decode(file.read_bytes(), f"{DECISIONS_PATH}/{file.name}"))
        except InputError as error:
            warnings.append(f"{error.message} ({error.hint}); it is left out")
    return {verdict.key: verdict for verdict in sorted(found, key=lambda verdict: verdict.at)}


def _unaddressed(
    records: DetectorInput, cutoffs: Sequence[EvidenceCutoff]
) -> Iterator[Observation]:
    """The observations. For a problem that was amended, only later runs count."""
    history = records.history

    @functools.cache
    def since(own: tuple[EvidenceCutoff, ...]) -> dict[str, Observation]:
        later = records.without(lambda run: any(cutoff.covers(run, history) for cutoff in own))
        return {seen.key: seen for seen in detect(later)}

    for seen in detect(records):
        own = tuple(cutoff for cutoff in cutoffs if cutoff.concerns(seen))
        # A comparison of wordings needs the runs on both sides of an amendment.
        if not own or seen.kind == "EFFECTIVE_PROMPTS":
            yield seen
        elif afresh := since(own).get(seen.key):
            yield afresh
