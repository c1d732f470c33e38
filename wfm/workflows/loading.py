"""Turns a draft into a workflow that is known to be sound."""

import difflib
import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wfm.errors import InputError
from wfm.store import yamlfile
from wfm.store.yamlfile import Location
from wfm.workflows import structure, usage
from wfm.workflows.model import Gate, Phase, Workflow
from wfm.workflows.reading import Draft, read_text


@dataclass(frozen=True)
class Loaded:
    workflow: Workflow
    place: Callable[[Location], str]
    notices: list[str]


def outline(draft: Draft) -> Workflow:
    """The front matter alone."""
    try:
        return Workflow.model_validate(draft.front)
    except ValidationError as error:
        location, problem, hint = yamlfile.complaint(error, Workflow)
        hint = hint or "docs/reference/workflow-format.md describes every key"
        raise InputError(f"{draft.place(location)}: {problem}", hint) from None


def complete(draft: Draft, root: Path, configured: Collection[str]) -> Loaded:
    """`configured` are the names of the project's commands."""
    bare = outline(draft)
    phases = [_filled(phase, ("phases", at), draft, root) for at, phase in enumerate(bare.phases)]
    workflow = bare.model_copy(update={"phases": tuple(phases)})
    for fault in itertools.chain(structure.faults(workflow), usage.faults(workflow, configured)):
        place = draft.place(fault.location)
        if fault.location[-1] == "prompt":
            prompt = draft.prompts.get(workflow.phases[int(fault.location[1])].id)
            place = f"{prompt.path}:{prompt.line + fault.line - 1}" if prompt else place
        raise InputError(f"{place}: {fault.message}", fault.hint)
    # Blank lines were kept until now, for the line numbers.
    phases = [p.model_copy(update={"prompt": p.prompt and p.prompt.strip()}) for p in phases]
    return Loaded(bare.model_copy(update={"phases": tuple(phases)}), draft.place, draft.notices)


def _filled(phase: Phase, here: Location, draft: Draft, root: Path) -> Phase:
    gates = tuple(
        _with_schema(gate, draft.place((*here, "gates", at)), root) if gate.json_schema else gate
        for at, gate in enumerate(phase.gates)
    )
    if phase.doer != "agent":
        return phase.model_copy(update={"gates": gates})
    section = draft.prompts.get(phase.id)
    prompt = section.text if section else phase.prompt or ""
    if not prompt.strip():
        close = difflib.get_close_matches(phase.id, draft.prompts.keys() - {phase.id}, n=1)
        raise InputError(
            f'{draft.place(here)}: phase "{phase.id}" has no prompt',
            f"write it under a heading `## {phase.id}`"
            + (f'; there is "{close[0]}"' if close else ""),
        )
    return phase.model_copy(update={"gates": gates, "prompt": prompt})


def _with_schema(gate: Gate, place: str, root: Path) -> Gate:
    """A schema in a file of its own is read now, so that it is pinned with the workflow."""
    import jsonschema  # Slow to import.

    schema: Any = gate.json_schema
    if isinstance(schema, str):
        if not (root / schema).is_file() or not (root / schema).resolve().is_relative_to(root):
            raise InputError(
                f"{place}: no file {schema}", "give its path from the repository's root"
            )
        schema = yamlfile.load(read_text(root / schema, schema).expandtabs(2), schema).value
    try:
        if not isinstance(schema, dict) or not schema:
            raise jsonschema.SchemaError("it has no keywords")
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(
            f"{place}: this is no JSON Schema: {error.message}", "`output:` is a shorter way"
        ) from None
    return gate.model_copy(update={"json_schema": schema})
