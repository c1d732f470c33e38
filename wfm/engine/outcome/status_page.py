"""`status.md`: a run that has ended, for people."""

import json
from collections.abc import Iterator
from typing import Any

from wfm.engine.outcome import retrospective
from wfm.engine.outcome.digest import RunDigest
from wfm.engine.outcome.digesting import digest
from wfm.engine.outcome.metrics import ExecutionMetrics
from wfm.engine.run import Run
from wfm.wording import count, escaped, one_line, some

_FATES = {
    "HIGH": "proposed at once",
    "MEDIUM": "proposed once three runs show it",
    "LOW": "only logged",
}


def lines(run: Run, measured: ExecutionMetrics) -> Iterator[str]:
    state = run.state
    yield f"# {measured.workflow} {run.id}: {measured.outcome}\n"
    yield f"{_text(state.pin.request, 2000)}\n"
    if measured.reason:
        yield f"**{_text(measured.reason)}**\n"
    yield (
        f"Version {_text(measured.version)}, {measured.autonomy}, {count(measured.rounds, 'round')}"
        f", {measured.working_seconds:.0f} s of work, about {state.tokens['total']:,} tokens.\n"
    )
    if state.changed:
        yield f"Changed: {_text(some(state.changed, 30), 2000)}\n"
    rows = [[p.id, p.role, p.status, p.visits, sum(p.refusals.values())] for p in measured.phases]
    yield from _table("Phases", ["Phase", "Role", "Result", "Visits", "Refusals"], rows)
    checks = [event.data for event in run.events if event.kind == "checked"]
    rows = [
        [c["phase"], c["command"], c["outcome"], c["exit_code"], c["tree"][:12]] for c in checks
    ]
    yield from _table("Evidence", ["Phase", "Command", "Result", "Exit code", "Tree"], rows)
    rows = [list(decision.values()) for decision in measured.decisions]
    yield from _table("Decisions", ["Act", "Phase", "By"], rows)
    for title, found in (("Findings", state.ledger.findings), ("Gaps", state.ledger.gaps)):
        rows = [
            [e["id"], e["severity"], e["state"], e["title"], e.get("note")] for e in found.values()
        ]
        yield from _table(title, ["Id", "Severity", "State", "Title", "Note"], rows)
    yield from _table("Results", ["Name", "Value"], list(map(list, measured.results.items())))
    rows = [
        [id, name, value]
        for id, values in state.values.items()
        for name, value in values.items()
        if value not in ("", []) and name.isidentifier()
    ]
    yield from _table("Answers", ["Phase", "Field", "Value"], rows)
    yield from _retrospective(digest(state, run.events))


def _retrospective(run: RunDigest) -> Iterator[str]:
    rows = list(map(list, retrospective.measures(run)))
    columns = ["Dimension", "Measure", "Value", "Benchmark", "Status"]
    yield from _table("Retrospective", columns, rows)
    remarks = retrospective.review(run)
    for remark in remarks:
        yield f"### {remark.dimension}: {_text(remark.issue)}\n"
        yield f"- Evidence: {_text(remark.evidence)}"
        yield f"- Suggested action: {_text(remark.action)}"
        yield f"- Confidence: {remark.confidence}, so it is {_FATES[remark.confidence]}\n"
    if not remarks:
        yield "The review found nothing to change.\n"


def _table(title: str, columns: list[str], rows: list[list[Any]]) -> Iterator[str]:
    if rows:
        yield f"## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}"
        yield from (f"| {' | '.join(map(_text, row))} |" for row in rows)
        yield ""


def _text(value: Any, width: int = 600) -> str:
    """Whatever an agent wrote stays text on a forge's page."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escaped(one_line("" if value is None else text, width))
