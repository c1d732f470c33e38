"""The detectors' input, and the tests of evidence that they share."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from wfm.engine.reports.digest import RunDigest
from wfm.engine.reports.retrospective import Confidence
from wfm.learning.history import History
from wfm.learning.observation import MIN_OCCURRENCES, Evidence
from wfm.learning.proposals.compare import SIGNIFICANCE, rank_sum_p_value
from wfm.routing.requests import UnroutedRequest
from wfm.workflows.model import Phase, Workflow
from wfm.workflows.output_schema import LEDGERS
from wfm.workflows.variables import answer_shape, phase_variables

WINDOW = 50
"""Only a workflow's latest runs count, so a problem that has gone is forgotten."""
_HIGH_CONFIDENCE_RUNS = 8
_OVERALL_SHARE, _RECENT_SHARE = 0.3, 0.5

Item = TypeVar("Item")
Group = TypeVar("Group")

_LEDGER_VIEWS = {"findings", "unjudged", "disputed", "gaps", "convergence"}
_NAME = re.compile(r"\w[\w-]*")
_LOOKS_BACK = r"summary|previous|earlier|above|last (?:phase|step)"


@dataclass(frozen=True)
class DetectorInput:
    history: History
    workflow: Callable[[str], Workflow | None]
    """Loads a workflow's current definition. Returns `None` if it is missing or broken."""
    unrouted: Sequence[UnroutedRequest] = ()

    def recent(self) -> Iterator[tuple[str, list[RunDigest]]]:
        return ((name, runs[-WINDOW:]) for name, runs in self.history.by_workflow.items())

    def without(self, is_excluded: Callable[[str], bool]) -> Self:
        """A copy without the runs whose ids `is_excluded` accepts."""
        history = History(
            [run for run in self.history.runs if not is_excluded(run.run)],
            [run for run in self.history.implementations if not is_excluded(run.run)],
        )
        return replace(self, history=history, unrouted=())

    def agent_phases(self, name: str) -> list[Phase]:
        workflow = self.workflow(name)
        return (
            [phase for phase in workflow.phases if phase.performer == "agent"] if workflow else []
        )


def make_key(*parts: str | None) -> str:
    return "/".join(filter(None, parts))


def group_by_run(
    runs: Iterable[RunDigest], items: Callable[[RunDigest], Iterable[tuple[Group, Item]]]
) -> dict[Group, dict[str, list[Item]]]:
    """The items of each group, under the id of the run that they are from."""
    groups: dict[Group, dict[str, list[Item]]] = {}
    for run in runs:
        for group, item in items(run):
            groups.setdefault(group, {}).setdefault(run.run, []).append(item)
    return groups


def runs_reaching(runs: Iterable[RunDigest], phase: str) -> list[RunDigest]:
    return [r for r in runs if r.stopped_at == phase or ((p := r.phase(phase)) and p.visits)]


def recurs(hits: Collection[str], among: Sequence[RunDigest]) -> bool:
    """Whether `hits` are a large enough share of all the runs `among`, or of the latest ones."""
    if len(hits) >= max(
        MIN_OCCURRENCES, min(_OVERALL_SHARE * len(among), _HIGH_CONFIDENCE_RUNS + 2)
    ):
        return True
    seen = 0
    for looked, run in enumerate(reversed(among), start=1):
        seen += run.run in hits
        if seen >= MIN_OCCURRENCES and seen >= _RECENT_SHARE * looked:
            return True
    return False


def confidence_of(evidence: Sequence[Evidence]) -> Confidence:
    return "HIGH" if len(evidence) >= _HIGH_CONFIDENCE_RUNS else "MEDIUM"


def does_better(these: Sequence[bool], others: Sequence[bool]) -> bool:
    """Whether `these` succeed significantly more often than `others`, by Fisher's exact test."""
    if min(len(these), len(others)) < MIN_OCCURRENCES or all(others):
        return False
    return rank_sum_p_value(others, these) <= SIGNIFICANCE


def most_common(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(text for text, _ in Counter(filter(None, texts)).most_common(3))


def needs_phase(
    workflow: Workflow, phase: Phase, earlier: Phase, runs: Iterable[RunDigest]
) -> bool:
    """Whether `phase` depends on `earlier`. If unsure, assume so: what agents read is unknown."""
    is_plain = earlier.performer in ("agent", "run") and not (earlier.release or earlier.confirm)
    steers = earlier.then or earlier.rounds or any(gate.approval for gate in earlier.gates)
    has_edited = any((done := run.phase(earlier.id)) and done.edited for run in runs)
    if not is_plain or steers or has_edited or earlier.id in (phase.depends_on or ()):
        return True
    gives = {earlier.id, *phase_variables(workflow, earlier)}
    if answer_shape(workflow, earlier).keys() & LEDGERS:
        gives |= {*_LEDGER_VIEWS, "verdicts"}
    if gives & _names_read_by(workflow, phase) or gives & {"verdicts"} & {*(phase.output or ())}:
        return True
    if phase.performer != "agent" or phase.sees is not None:
        return False
    # By default an agent is shown the answer before its own. A mere summary may go unread.
    mentions = re.search(rf"(?i)\b(?:{earlier.id}|{_LOOKS_BACK})\b", phase.prompt or "")
    return bool(mentions or (earlier.output and phase_variables(workflow, earlier)))


def _names_read_by(workflow: Workflow, phase: Phase) -> set[str]:
    """Every name in a phase's templates and expressions, and in the `let`s that those use."""
    prose = {"prompt", "ask", "announce"}
    code = re.findall(r"(?s)\{[{%].*?[%}]\}", " ".join(getattr(phase, k) or "" for k in prose))
    settings = phase.model_dump(exclude={*prose, "id", "role", "output"}, exclude_defaults=True)
    names = set(_NAME.findall(f"{code} {list(settings.values())}"))
    for name, expression in reversed(workflow.let.items()):
        names |= set(_NAME.findall(expression)) if name in names else set()
    return names
