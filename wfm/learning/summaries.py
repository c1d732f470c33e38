"""`state.json`, the execution history, the lists of patterns and the metrics.

They are derived from the records, hold no clock time, and are never read back. Only the default
branch rewrites them unasked, which is why branches do not conflict.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any

from wfm import paths, symlinks, version
from wfm.base_models import encode_rows
from wfm.engine.reports.digest import HandoffDigest, RunDigest
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.learning.history import History, predecessors
from wfm.learning.patterns import STATUSES, PatternReport, find_patterns
from wfm.local_state import LocalState
from wfm.memory.summaries import may_rewrite
from wfm.paths import MANAGER_PATH
from wfm.runs import index
from wfm.text import with_lf
from wfm.version import FORMAT, VERSION

_SUMMARY_GLOBS = ("state.json", "execution_history/*.json", "patterns/*.json", "metrics/*.json")
_WRITTEN_ON = "manager-summaries.json"
_ATTRIBUTES = ".gitattributes"
_COLUMNS = {"run", "workflow", "version", "outcome", "began", "working_seconds", "rounds", "parent"}

Document = dict[str, Any]


def render(checkout: Repo, found: PatternReport | None = None) -> dict[str, bytes]:
    """The content of each summary, by path. There are none until there is a run or a pattern."""
    found = found or find_patterns(checkout)
    if not (found.history.began or found.patterns):
        return {}
    marked = "".join(f"/{place} merge=wfm linguist-generated=true\n" for place in _SUMMARY_GLOBS)
    return {f"{MANAGER_PATH}/{_ATTRIBUTES}": marked.encode()} | {
        f"{MANAGER_PATH}/{name}": _encode(document) for name, document in _documents(found)
    }


def rewrite(checkout: Repo, found: PatternReport | None = None) -> list[str]:
    """Write the summaries, on any branch. Returns the paths that changed."""
    wanted = render(checkout, found)
    present = {path: with_lf((checkout.root / path).read_bytes()) for path in _on_disk(checkout)}
    for path, data in present.items():
        version.require_readable_json(data, path)
    changed = [path for path in wanted | present if wanted.get(path) != present.get(path)]
    for path in changed:
        _write_or_delete(checkout, path, wanted.get(path))
    if changed:
        LocalState(checkout.git_dir).save(_WRITTEN_ON, {"branch": checkout.branch})
    return changed


def refresh(checkout: Repo, found: PatternReport) -> list[str]:
    """Write the summaries, unless they could conflict."""
    if may_rewrite(checkout, paths.MANAGER_STATE_PATH, is_asked_for=True):
        return rewrite(checkout, found)
    discard_carried_over(checkout)
    return []


def discard_carried_over(checkout: Repo) -> None:
    """Undo summaries that came along, uncommitted, from another branch: they would conflict."""
    written_on = LocalState(checkout.git_dir).load(_WRITTEN_ON).get("branch", checkout.branch)
    if checkout.branch and written_on != checkout.branch and not checkout.on_default_branch:
        for path in checkout.status().keys() & _on_disk(checkout):
            _write_or_delete(checkout, path, checkout.show("HEAD", path))


def _on_disk(checkout: Repo) -> list[str]:
    """The paths of the existing summaries, without any file that wfm did not write."""
    patterns = (f"{MANAGER_PATH}/{place}".rpartition("/")[::2] for place in _SUMMARY_GLOBS)
    found = (
        file for pattern in patterns for file in symlinks.regular_files(checkout.root, *pattern)
    )
    ours = [file for file in found if paths.is_summary(file.read_bytes())]
    ours += symlinks.regular_files(checkout.root, MANAGER_PATH, _ATTRIBUTES)
    return [file.relative_to(checkout.root).as_posix() for file in ours]


def _write_or_delete(checkout: Repo, path: str, data: bytes | None) -> None:
    if data is None:
        (checkout.root / path).unlink(missing_ok=True)
    else:
        write_atomically(symlinks.writable(checkout.root, path), data)


def _encode(document: Document) -> bytes:
    """Encode a summary. Each run takes one line, so that a new one is a diff of one line."""
    head = {"format": FORMAT, "note": paths.SUMMARY_MARK}
    if document.keys() != {"runs"}:
        return json.dumps(head | document, indent=2).encode() + b"\n"
    return b"".join(encode_rows(head, "runs", document["runs"]))


def _documents(found: PatternReport) -> Iterator[tuple[str, Document]]:
    history = found.history
    yield "state.json", _state(found)
    months = defaultdict(list)
    for row in sorted(_rows(history), key=lambda row: (row["began"], row["run"])):
        months["".join(c for c in row["began"][:7] if c.isdigit() or c == "-")].append(row)
    yield from ((f"execution_history/{m}.json", {"runs": rows}) for m, rows in months.items())
    for status in STATUSES:
        listed = [pattern.document() for pattern in found.patterns if pattern.status == status]
        yield f"patterns/{status}.json", {"patterns": listed}
    stats = {name: _workflow_stats(runs) for name, runs in history.by_workflow.items()}
    yield "metrics/workflow_stats.json", {"workflows": stats, "findings": _finding_stats(history)}
    yield "metrics/handoff_stats.json", {"handoffs": list(_handoff_stats(history))}


def _state(found: PatternReport) -> Document:
    history, runs = found.history, found.history.runs
    pairs = Counter(
        (a.workflow, history.by_id[b].workflow) for b, a in predecessors(history).items()
    )
    going = index.open_runs(found.checkout)
    ends = [run.ended for run in runs] + [run.ended for run in history.implementations]
    return {
        "manager_version": VERSION,
        "last_active": max(ends, default=None),
        "total_sessions": len(history.began),
        "workflows_managed": list(history.by_workflow),
        "active_session": next((each.run for each in going if not each.is_over), None),
        "pending_proposals": sum(state.status == "pending" for state in found.store.states()),
        "patterns_confirmed": sum(pattern.status == "confirmed" for pattern in found.patterns),
        "cumulative_metrics": {
            "total_rounds_executed": sum(run.rounds for run in runs),
            "avg_rounds_per_session": _mean([run.rounds for run in runs]),
            "workflow_success_rate": _mean([run.outcome == "completed" for run in runs]),
            "most_common_sequence": max(sorted(pairs), key=pairs.__getitem__, default=[]),
        },
    }


def _rows(history: History) -> Iterator[Document]:
    for run in history.runs:
        refusals = sum(refusal.times for refusal in run.refusals)
        yield run.model_dump(include=_COLUMNS) | {"refusals": refusals}
    for done in history.implementations:
        landed = {"resolved": sum(tally.resolved for tally in done.tallies)}
        yield (
            {"run": done.run, "workflow": "implement"} | done.model_dump(include=_COLUMNS) | landed
        )


def _workflow_stats(runs: list[RunDigest]) -> Document:
    refusals = Counter[str]()
    for refusal in (refusal for run in runs for refusal in run.refusals):
        refusals[f"{refusal.phase}/{refusal.gate}"] += refusal.times
    return {
        "runs": len(runs),
        "outcomes": dict(sorted(Counter(run.outcome for run in runs).items())),
        "success_rate": _mean([run.outcome == "completed" for run in runs]),
        "avg_rounds": _mean([run.rounds for run in runs]),
        "median_minutes": round(median(run.working_seconds for run in runs) / 60, 1),
        "median_tokens": round(median(run.tokens for run in runs)),
        "backtracks": sum(len(run.backtracks) for run in runs),
        "questions": sum(len(run.questions) for run in runs),
        "refusals": dict(sorted(refusals.items())),
    }


def _finding_stats(history: History) -> Document:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tally in (tally for run in history.implementations for tally in run.tallies):
        counts[tally.source].update(tally.model_dump(exclude={"source", "category", "reasons"}))
    return dict(sorted(counts.items()))


def _handoff_stats(history: History) -> Iterator[Document]:
    before = predecessors(history)
    following: defaultdict[tuple[str, str], dict[str, RunDigest]] = defaultdict(dict)
    given: defaultdict[tuple[str, str], list[HandoffDigest]] = defaultdict(list)
    for run in history.runs:
        if run.run in before and before[run.run].workflow != run.workflow:
            following[before[run.run].workflow, run.workflow][run.run] = run
        for handoff in run.handoffs:
            following[handoff.source, run.workflow][run.run] = run
            given[handoff.source, run.workflow].append(handoff)
    for (source, target), runs in sorted(following.items()):
        handoffs = given[source, target]
        yield {
            "from": source,
            "to": target,
            "runs": len(runs),
            "success_rate": _mean([run.outcome == "completed" for run in runs.values()]),
            "context_usage_rate": _mean([h.used / h.given for h in handoffs if h.given]),
            "incomplete": sum(bool(handoff.missing) for handoff in handoffs),
        }


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 2) if values else None
