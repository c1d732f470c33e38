"""What travels along workflows that follow one another, from the accounts of those that ended."""

from typing import Any

from wfm.engine.findings import Entry, merge_duplicates
from wfm.engine.state import Account, Relay, State
from wfm.workflows.model import Phase, canonical

_FINDING_COLUMNS = ("id", "severity", "category", "file_path", "line_start", "title")
_DOCUMENTS = (".md", ".markdown", ".mdx", ".rst", ".adoc")


def of_phase(state: State, phase: Phase) -> Relay:
    """What the run of `phase` is told of its place among the others."""
    name = canonical(phase.workflow or "")
    later = (p for p in state.workflow.phases if phase.id in (p.follows or ()))
    earlier = [state.accounts[id] for id in phase.follows or () if id in state.accounts]
    return Relay(
        followed_by=[canonical(other.workflow or "") for other in later],
        context=summed(state, earlier, findings_of(earlier)) if earlier else {},
        received=[h for account in earlier for h in account.handoffs if h.target == name],
    )


def findings_of(chain: list[Account]) -> dict[str, Entry]:
    return merge_duplicates(finding for account in chain for finding in account.findings)


def summed(state: State, chain: list[Account], findings: dict[str, Entry]) -> dict[str, Any]:
    def of_all(field: str) -> list[Any]:
        return [item for account in chain for item in getattr(account, field)]

    created = dict.fromkeys(of_all("files_created"))
    modified = [path for path in dict.fromkeys(of_all("files_modified")) if path not in created]
    return {
        "session_id": state.id,
        "request": state.pin.request,
        "workflow_chain": [
            account.model_dump(include={"workflow", "run", "outcome", "rounds", "minutes"})
            | {"findings": len(account.findings)}
            for account in chain
        ],
        "results": {account.workflow: account.results for account in chain if account.results},
        "specs_touched": [path for path in (*created, *modified) if path.endswith(_DOCUMENTS)],
        "gaps_found": of_all("gaps"),
        "recommendations": [
            {key: f.get(key, "") for key in _FINDING_COLUMNS} for f in findings.values()
        ],
        "duplicates": len(of_all("findings")) - len(findings),
        "decisions_made": of_all("decisions"),
        "total_rounds": sum(account.rounds for account in chain),
        "total_duration_mins": round(sum(account.minutes for account in chain), 1),
        "files_created": list(created),
        "files_modified": modified,
        "handoffs": of_all("drew_on"),
        "patterns_observed": of_all("signals"),
        "friction_points": of_all("friction"),
    }
