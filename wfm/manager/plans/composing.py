"""Writes a plan as a workflow, with no I/O. All that holds for a run then holds for a plan."""

from collections.abc import Iterator
from typing import Any

from wfm.engine.acts.starting import LEVELS
from wfm.engine.deciding.state import Pin
from wfm.manager.plans.result import Part
from wfm.workflows.model import Workflow

FIXING = "fix_findings"

_Phase = dict[str, Any]

_SUMMARY = {
    "workflows": "run.context.workflow_chain",
    "outcomes": "run.context.results or none",
    "minutes": "run.context.total_duration_mins",
    "duplicates_merged": "run.context.duplicates or none",
    "handoffs": "run.context.handoffs",
    "files_created": "run.context.files_created",
    "files_modified": "run.context.files_modified",
    "decisions": "run.context.decisions_made",
    "signals": "run.context.patterns_observed",
    "friction": "run.context.friction_points",
}
_SO_FAR = (
    "{% for done in run.context.workflow_chain | default([]) %}"
    "{{ done.workflow }} {{ done.outcome }}"
    "{% if done.findings %} with {{ done.findings }} finding{{ 's' if done.findings > 1 else '' }}"
    "{% endif %}; {% endfor %}"
    "{% if run.context.duplicates | default(0) %}"
    "{{ run.context.duplicates }} found twice and merged; {% endif %}"
    "health: {{ run.context.patterns_observed | default([]) | join('; ') or 'normal' }}."
)
_FIXES: list[_Phase] = [
    {
        "id": "accept_findings",
        "when": "findings",
        "action": "accept_findings",
        "with": {"findings": "{{ run.context.findings }}"},
    },
    {
        "id": FIXING,
        "when": "accepted",
        "workflow": FIXING,
        "with": {"plan": "{{ accepted }}"},
        "output": {"branch": "optional text", "resolved": ["text"], "not_fixed": ["text"]},
    },
]


def compose(request: str, stages: list[list[Part]], pins: list[Pin], *, check_in: bool) -> Pin:
    """`pins` are those of the parts, and of `FIXING` if the findings are to be fixed."""
    if len(pins) == 1:
        return pins[0]
    definitions = {name: each for pin in pins for name, each in pin.definitions.items()}
    # A part gets its inputs from its phase. They must not reach a run of it that another starts.
    inputs = {pin.workflow: pin.inputs[pin.workflow] for pin in pins}
    inputs |= {n: values for pin in pins for n, values in pin.inputs.items() if n != pin.workflow}
    parts = [{"request": p.request, "inputs": p.inputs} for stage in stages for p in stage]
    plan = _workflow(stages, definitions, check_in=check_in)
    return pins[0].model_copy(
        update={
            "workflow": plan.name,
            "definitions": {plan.name: plan.pinned(), **definitions},
            "request": request,
            "inputs": {plan.name: {"parts": parts}, **inputs},
            "autonomy": min((pin.autonomy for pin in pins), key=LEVELS.index),
        }
    )


def _workflow(stages: list[list[Part]], definitions: dict[str, Any], *, check_in: bool) -> Workflow:
    fixes = FIXING in definitions
    kinds = {definitions[part.workflow].get("kind") for stage in stages for part in stage}
    summary = _SUMMARY | ({"fixes_on_branch": "branch"} if fixes else {})
    return Workflow.model_validate(
        {
            "name": "whole_plan" if "plan" in definitions else "plan",
            "kind": "analysis" if "analysis" in kinds and not fixes else "implementation",
            "summary": ", then ".join(" and ".join(p.workflow for p in stage) for stage in stages),
            "inputs": {"parts": []},
            "let": summary,
            "report": [*summary, *(["resolved", "not_fixed"] if fixes else [])],
            "phases": [*_phases(stages, fixes=fixes, check_in=check_in), *(_FIXES * fixes)],
        }
    )


def _phases(stages: list[list[Part]], *, fixes: bool, check_in: bool) -> Iterator[_Phase]:
    names = [[part.workflow for part in stage] for stage in stages] + [["the fixes"]] * fixes
    for number, stage in enumerate(stages, 1):
        earlier = [name for before in names[: number - 1] for name in before]
        for at, part in enumerate(stage, len(earlier)):
            # Taken from an input, since a request must not be read as a template.
            given = {key: f"{{{{ parts[{at}].inputs['{key}'] }}}}" for key in part.inputs}
            yield {
                "id": part.workflow,
                "workflow": part.workflow,
                "with": {"request": f"{{{{ parts[{at}].request }}}}", **given},
                "follows": earlier,
                "parallel_group": f"stage_{number}" if len(stage) > 1 else None,
            }
        if number < len(names):
            done, ahead = f"Stage {number} of {len(names)} is done", " and ".join(names[number])
            waits = {
                "approval": "always",
                "when": "true" if check_in else "run.autonomy == 'assist'",
            }
            yield {
                "id": f"check_in_{number}",
                "action": "check",
                "announce": f"{done}: {_SO_FAR} Next: {ahead}.",
                "gates": [waits],
            }
