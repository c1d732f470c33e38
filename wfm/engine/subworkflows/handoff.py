"""What one workflow passes to those that follow it, and how much of that they use. No I/O."""

import contextlib
import re
from typing import Any

from wfm.engine.findings import Entry, merge_duplicates
from wfm.engine.state.model import ChildResult, Handoff, HandoffContext, HandoffUse, RunState
from wfm.engine.state.variables import Scope, strings_in
from wfm.errors import InputError
from wfm.paths import canonical
from wfm.workflows.model import Phase

_FINDING_COLUMNS = ("id", "severity", "category", "file_path", "line_start", "title")
_DOCUMENTS = (".md", ".markdown", ".mdx", ".rst", ".adoc")
MAX_ITEMS = 100
"""The most items that one field of a handoff holds."""
_NAMING_KEYS = ("id", "path", "file", "file_path", "name", "type")


def context_for(state: RunState, phase: Phase) -> HandoffContext:
    """What the sub-workflow of `phase` receives from earlier ones."""
    name = canonical(phase.workflow or "")
    later = (p for p in state.workflow.phases if phase.id in (p.follows or ()))
    earlier = [state.child_results[id] for id in phase.follows or () if id in state.child_results]
    return HandoffContext(
        followed_by=[canonical(other.workflow or "") for other in later],
        context=combined_context(state, earlier, merged_findings(earlier)) if earlier else {},
        received=[h for result in earlier for h in result.handoffs if h.target == name],
    )


def merged_findings(chain: list[ChildResult]) -> dict[str, Entry]:
    return merge_duplicates(finding for result in chain for finding in result.findings)


def combined_context(
    state: RunState, chain: list[ChildResult], findings: dict[str, Entry]
) -> dict[str, Any]:
    """The results of a chain of workflows, as templates see them in `run.context`."""

    def of_all(field: str) -> list[Any]:
        return [item for result in chain for item in getattr(result, field)]

    created = dict.fromkeys(of_all("files_created"))
    modified = [path for path in dict.fromkeys(of_all("files_modified")) if path not in created]
    return {
        "session_id": state.id,
        "request": state.config.request,
        "workflow_chain": [
            result.model_dump(include={"workflow", "run", "outcome", "rounds", "minutes"})
            | {"findings": len(result.findings)}
            for result in chain
        ],
        "results": {result.workflow: result.results for result in chain if result.results},
        "specs_touched": [path for path in (*created, *modified) if path.endswith(_DOCUMENTS)],
        "gaps_found": of_all("gaps"),
        "recommendations": [
            {key: f.get(key, "") for key in _FINDING_COLUMNS} for f in findings.values()
        ],
        "duplicates": len(of_all("findings")) - len(findings),
        "decisions_made": of_all("decisions"),
        "total_rounds": sum(result.rounds for result in chain),
        "total_duration_mins": round(sum(result.minutes for result in chain), 1),
        "files_created": list(created),
        "files_modified": modified,
        "handoffs": of_all("drew_on"),
        "patterns_observed": of_all("signals"),
        "friction_points": of_all("friction"),
    }


def outgoing_handoffs(state: RunState) -> list[Handoff]:
    """The handoffs from a completed run to the workflows that follow it."""
    scope, found = Scope(state), []
    for target, declared in state.workflow.handoffs.items():
        if canonical(target) not in state.config.relay.followed_by:
            continue
        fields = {}
        for name, expression in declared.items():
            with contextlib.suppress(InputError):
                if (value := scope.value(expression)) not in (None, ""):
                    fields[name] = value[:MAX_ITEMS] if isinstance(value, list) else value
        found.append(
            Handoff(
                source=state.workflow.name,
                source_run=state.id,
                target=canonical(target),
                fields=fields,
                missing=[name for name in declared if name not in fields],
            )
        )
    return found


def measure_use(handoff: Handoff, output: str) -> HandoffUse:
    """Count an item as used if `output` has its id, path or name, or most of its words."""
    output = output.lower()
    words = _words(output)

    def is_used(item: Any) -> bool:
        names = [item.get(key) for key in _NAMING_KEYS] if isinstance(item, dict) else [item]
        if any(name and _mentions(output, str(name).lower()) for name in names):
            return True
        own = _words(" ".join(strings_in(item)).lower())
        return " " in "".join(strings_in(item)) and len(own & words) > len(own) / 2

    uses = {
        name: [is_used(item) for item in (value if isinstance(value, list) else [value])]
        for name, value in handoff.fields.items()
    }
    return HandoffUse(
        source=handoff.source,
        source_run=handoff.source_run,
        missing=handoff.missing,
        given=sum(map(len, uses.values())),
        used=sum(map(sum, uses.values())),
        unused=[name for name, items in uses.items() if items and not any(items)],
    )


def _mentions(output: str, name: str) -> bool:
    return name in output and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", output))


def _words(text: str) -> set[str]:
    """The first four letters of each word, so that "opens" matches "open"."""
    return {word[:4] for word in re.findall(r"\w{4,}", text)}
