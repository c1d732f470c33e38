"""What a sub-workflow leaves for those that follow it."""

from collections import Counter
from collections.abc import Iterator

from wfm.engine.deciding.fold import seconds_between
from wfm.engine.deciding.ledger import LINKS, Entry
from wfm.engine.deciding.state import Account
from wfm.engine.outcome import closing, metrics
from wfm.engine.run import Run
from wfm.engine.subworkflows import handoffs
from wfm.git import objects
from wfm.wording import count, one_line
from wfm.workflows.model import canonical

_TEXT = 300


def account_of(child: Run, parent: Run) -> Account:
    state, name = child.state, child.state.workflow.name
    is_complete = state.outcome == "completed"
    has_findings = is_complete and state.workflow.kind == "analysis"
    created = _created(child)
    return Account(
        workflow=name,
        run=child.id,
        outcome=state.outcome,
        rounds=len(state.rounds) + 1,
        minutes=round(seconds_between(child.events[0], child.events[-1]) / 60, 1),
        results={
            key: one_line(value, _TEXT) if isinstance(value, str) else value
            for key, value in metrics.results(child.as_stored().state).items()
            if not isinstance(value, list | dict)
        },
        findings=_findings(child, parent) if has_findings else [],
        gaps=[
            {key: gap[key] for key in ("id", "state", "severity", "title")}
            for gap in state.ledger.gaps.values()
        ],
        decisions=[f"{name}: {one_line(text, _TEXT)}" for text in _decisions(child)],
        files_created=created,
        files_modified=[path for path in state.changed if path not in created],
        handoffs=handoffs.offered(state) if is_complete else [],
        drew_on=[
            {"from": use.source, "to": name, "used": f"{use.used} of {use.given}"}
            | {"missing": ", ".join(use.missing)}
            for use in state.handoff_use or ()
        ],
        signals=[
            f"{name}: {event.data['signal']}: {event.data['message']}"
            for event in child.events
            if event.kind == "signalled"
        ],
        friction=[f"{name}: {text}" for text in _friction(child)],
    )


def _findings(child: Run, parent: Run) -> list[Entry]:
    """They keep their ids, unless another workflow numbers its own in the same way."""
    findings, prefix = closing.final_findings(child), child.state.workflow.findings.prefix
    pin, phases = parent.state.pin, parent.state.workflow.phases
    sources = [pin.definitions[canonical(p.workflow)] for p in phases if p.workflow]
    sources = [each for each in sources if each.get("kind") == "analysis"]
    sources += [pin.definitions[pin.workflow]] * any("findings" in (p.output or ()) for p in phases)
    if sum(each.get("findings", {}).get("prefix") == prefix for each in sources) == 1:
        return findings
    suffix = f"-{child.id[-4:]}"
    return [
        finding
        | {"id": finding["id"] + suffix}
        | {key: [other + suffix for other in finding[key]] for key in LINKS}
        for finding in findings
    ]


def _created(child: Run) -> list[str]:
    state = child.state
    before = state.trees[state.first_tree].files if state.tree else {}
    base = state.pin.base
    committed = objects.files_at(child.root, base) if base and state.changed else {}
    return [path for path in state.changed if not before.get(path, path in committed)]


def _decisions(child: Run) -> Iterator[str]:
    for event in child.events:
        data = event.data
        if event.kind == "answered":
            yield f"{data['question']} {data['answer']}"
        elif event.kind in ("approved", "skipped", "jumped") and data.get("person"):
            act, why = data.get("kind", event.kind), data.get("why")
            yield f"a person {act} {data['phase']}" + (f": {why}" if why else "")


def _friction(child: Run) -> Iterator[str]:
    refused = Counter(event.data["phase"] for event in child.events if event.kind == "refused")
    yield from (f"{phase} was refused {count(n, 'time')}" for phase, n in refused.items())
    for event in child.events:
        if event.kind == "jumped" and event.data["kind"] == "sent back":
            yield f"{event.data['phase']} sent the run back to {event.data['to']}"
