"""Detects what workflows lack: advice on a kind of gap, a workflow, or a useful handoff."""

import re
from collections.abc import Iterator

from wfm.engine.reports.digest import GapDigest, RunDigest
from wfm.learning.detectors.base import (
    DetectorInput,
    confidence_of,
    group_by_run,
    make_key,
    most_common,
    recurs,
)
from wfm.learning.observation import MIN_OCCURRENCES, Evidence, Observation
from wfm.learning.proposals.changes import Advise, Change, ChangeHandoff, NewWorkflow
from wfm.routing.requests import UnroutedRequest
from wfm.text import count, join_first, one_line
from wfm.words import topic_words

_MIN_USED_SHARE = 0.5
_QUESTION = re.compile(r"(?i)\s*(?:what|when|where|which|who|why|how)\b")


def recurring_gaps(records: DetectorInput) -> Iterator[Observation]:
    for name, runs in records.recent():
        for category, hits in group_by_run(runs, _by_category).items():
            if not recurs(hits, runs):
                continue
            gaps = [gap for each in hits.values() for gap in each]
            evidence = tuple(
                Evidence(run, join_first([gap.title for gap in each], 3))
                for run, each in hits.items()
            )
            # Advise the phase that edits files. If there is none, advise an earlier search.
            writers = (p.id for run in runs for p in run.phases if p.edited and p.doer == "agent")
            phase = (*most_common(writers), gaps[0].phase)[0]
            advice = f"Gaps about {category} keep turning up. Check for that kind in particular."
            quotes = most_common(gap.title for gap in gaps)
            yield Observation(
                make_key("gaps", name, category),
                "RECURRING_GAP_TYPES",
                name,
                phase,
                confidence_of(evidence),
                f"{count(len(gaps), 'gap')} about {category}, in {len(hits)} of {len(runs)} runs",
                evidence,
                Advise(workflow=name, phase=phase, advice=advice, quotes=quotes, aim="rounds"),
            )


def missing_workflows(records: DetectorInput) -> Iterator[Observation]:
    for topic, requests in _topics([u for u in records.unrouted if not _QUESTION.match(u.request)]):
        shared = (
            w for w in topic_words(requests[0].request) if _all_have(requests[:MIN_OCCURRENCES], w)
        )
        name = "_".join([word for word in shared if word.isascii()][:2])[:60]
        texts = tuple(dict.fromkeys(one_line(each.request, 200) for each in requests))
        evidence = tuple(Evidence(each.id, one_line(each.request, 200)) for each in requests)
        yield Observation(
            make_key("unrouted", topic),
            "MISSING_WORKFLOW_COVERAGE",
            None,
            None,
            confidence_of(evidence),
            f'no workflow fitted {len(requests)} requests that say "{topic}"',
            evidence,
            NewWorkflow(workflow=name, requests=texts) if name else None,
        )


def unused_handoffs(records: DetectorInput) -> Iterator[Observation]:
    """Handoffs that are mostly unused. A missing field is reported by the run's review."""
    for name, runs in records.recent():
        groups = group_by_run(runs, lambda run: ((h.source, h) for h in run.handoffs if h.given))
        for source, hits in groups.items():
            poor = {run: h for run, (h, *_) in hits.items() if h.used < _MIN_USED_SHARE * h.given}
            if not recurs(poor, [run for run in runs if run.run in hits]):
                continue
            evidence = tuple(
                Evidence(run, f"named {h.used} of the {count(h.given, 'item')} from {h.source_run}")
                for run, h in poor.items()
            )
            never = set.intersection(*(set(each[0].unused) for each in hits.values()))
            change: Change | None = None
            if never:
                change = ChangeHandoff(workflow=source, target=name, drop=tuple(sorted(never)))
            elif phases := records.agent_phases(name):
                advice = f"Work through all that {source} has handed over, and name each item."
                change = Advise(workflow=name, phase=phases[0].id, advice=advice, aim="success")
            yield Observation(
                make_key("unused", source, name),
                "HANDOFF_FAILURES",
                change.workflow if change else source,
                None,
                "MEDIUM",
                f"{name} made use of under half of what {source} gave it, "
                f"in {len(poor)} of {len(hits)} runs",
                evidence,
                change,
            )


def _by_category(run: RunDigest) -> Iterator[tuple[str, GapDigest]]:
    """A run's gaps with their categories. LOW gaps are always found, so they do not count."""
    for gap in (gap for gap in run.gaps if gap.severity != "LOW"):
        category = " ".join(topic_words(gap.category)) or gap.category.lower()
        if category not in ("", "general", "other"):
            yield category, gap


def _all_have(requests: list[UnroutedRequest], word: str) -> bool:
    return all(word in topic_words(each.request) for each in requests)


def _topics(requests: list[UnroutedRequest]) -> Iterator[tuple[str, list[UnroutedRequest]]]:
    """Group requests by the first word that enough share, so that a group keeps its name."""
    topics: dict[str, list[UnroutedRequest]] = {}
    waiting: dict[str, dict[str, UnroutedRequest]] = {}
    for request in requests:
        own = topic_words(request.request)[:100]
        if known := next((word for word in own if word in topics), None):
            topics[known].append(request)
            continue
        for word in own:
            waiting.setdefault(word, {})[request.id] = request
        if founded := next((word for word in own if len(waiting[word]) >= MIN_OCCURRENCES), None):
            topics[founded] = list(waiting[founded].values())
            for member in topics[founded]:
                for word in topic_words(member.request)[:100]:
                    del waiting[word][member.id]
    return iter(topics.items())
