"""Loads a workflow file: splits it into front matter and prompts, and validates the result."""

import difflib
import itertools
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wfm import base_models, markdown, readers, yamlfile
from wfm.errors import InputError
from wfm.text import did_you_mean
from wfm.workflows import plugins, validate
from wfm.workflows.model import Gate, Phase, Workflow
from wfm.yamlfile import MAX_BYTES, Location

_MAX_LINES = 20_000


@dataclass(frozen=True)
class Prompt:
    text: str
    path: str
    line: int
    """The number of the text's first line."""


@dataclass
class WorkflowDraft:
    """A workflow before validation. Overrides, adapters and skills change it in place."""

    front: Any
    place: Callable[[Location], str]
    """`FILE:LINE` of a location in `front`."""
    prompts: dict[str, Prompt] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    """Messages to show when a run starts."""
    prompt_additions: dict[str, list[Prompt]] = field(default_factory=dict)
    """The paragraphs that overrides append to each phase's prompt."""


@dataclass(frozen=True)
class LoadedWorkflow:
    workflow: Workflow
    place: Callable[[Location], str]
    notices: list[str]


def read_text(file: Path, shown: str) -> str:
    if not file.is_file():
        raise InputError(f"{shown}: no such file", "check the path")
    return decode_text(readers.read_file_prefix(file, MAX_BYTES), shown)


def decode_text(data: bytes, shown: str) -> str:
    readers.check_size(len(data), MAX_BYTES, shown)
    text = readers.decode_strict(data, shown)
    if text.count("\n") > _MAX_LINES:
        raise InputError(f"{shown}: more than {_MAX_LINES:,} lines", "is this the right file?")
    return text


def has_front_matter(text: str) -> bool:
    """Whether the file is meant to run, unlike a process that is written as prose."""
    if matter := markdown.front_matter(text, expected=True):
        # It may be a site generator's, and the rest prose.
        return bool(re.search(r"(?mi)^(?:phases|steps) *:(?! *\d)|[-\[{] *id *:", matter.source))
    if not (opened := re.match(r"\s*+---\s*+", text)):
        return bool(re.search(r"(?mi)^phases *:[ \t]*\n\s*- id *:", text))
    first_lines = text[opened.end() :].partition("\n\n")[0]
    has_id = re.search(r"(?mi)^[ \t]*- id *:", first_lines)
    return bool(has_id or re.search(r"(?mi)^(?:phases|kind|steps) *:", text))


def parse_draft(text: str, path: str) -> WorkflowDraft:
    if not (matter := markdown.front_matter(text, expected=True)):
        raise InputError(
            f"{path}:1: there is no front matter",
            "begin the file with a `---` line, then its name and phases, then another `---`",
        )
    # Blank lines in place of the opening, so that YAML counts lines as the file does.
    document = yamlfile.load("\n" * text.count("\n", 0, matter.start) + matter.source, path)
    document.require_readable()
    body = "\n" * text.count("\n", 0, matter.body_start) + text[matter.body_start :]
    return WorkflowDraft(document.value, document.place, _sections(body, path))


def parse_front_matter(draft: WorkflowDraft) -> Workflow:
    """Validate the front matter alone, without prompts or cross-references."""
    try:
        return Workflow.model_validate(draft.front)
    except ValidationError as error:
        location, problem, hint = base_models.first_problem(error, Workflow)
        hint = hint or "docs/reference/workflow-format.md describes every key"
        raise InputError(f"{draft.place(location)}: {problem}", hint) from None


def load_draft(draft: WorkflowDraft, root: Path, configured: Collection[str]) -> LoadedWorkflow:
    """Validate a draft fully. `configured` are the names of the project's commands."""
    bare = parse_front_matter(draft)
    phases = [
        _complete_phase(phase, ("phases", at), draft, root) for at, phase in enumerate(bare.phases)
    ]
    workflow = bare.model_copy(update={"phases": tuple(phases)})
    for problem in itertools.chain(
        validate.structure_problems(workflow), validate.usage_problems(workflow, configured)
    ):
        place = draft.place(problem.location)
        if problem.location[-1] == "prompt":
            phase = bare.phases[int(problem.location[1])]
            place = _prompt_place(draft, phase, problem.line) or place
        raise InputError(f"{place}: {problem.message}", problem.hint)
    # Blank lines were kept until now, for the line numbers.
    phases = [p.model_copy(update={"prompt": p.prompt and p.prompt.strip()}) for p in phases]
    return LoadedWorkflow(
        bare.model_copy(update={"phases": tuple(phases)}), draft.place, draft.notices
    )


def prompt_text(draft: WorkflowDraft, phase: Phase) -> str:
    """An agent phase's prompt, with what overrides add to it."""
    *earlier, last = (part.text for part in _prompt_parts(draft, phase))
    return "\n\n".join([*map(str.rstrip, earlier), last])


def find_skill(root: Path, reference: str, place: str) -> Prompt:
    """Read a skill, which is a file that replaces one phase's prompt.

    `reference` is `PLUGIN:NAME`, or a path in the repository: a file, or a folder that holds
    `SKILL.md`. `place` is where it was named.
    """
    if named := re.fullmatch(r"([\w.-]+):([\w-]+)", reference):
        if named[1] not in (installed := plugins.installed()):
            hint = f"install it beside wfm; {did_you_mean(named[1], installed)}"
            raise InputError(f'{place}: no plugin "{named[1]}" is installed', hint)
        root, base = installed[named[1]], installed[named[1]] / "skills" / named[2]
    else:
        base = root / reference
    options = (base, base / "SKILL.md", Path(f"{base}.md"))
    file = next(filter(os.path.isfile, options), None)  # False, not an error, for any name.
    if file is None or not file.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f'{place}: no skill "{reference}"',
            "name a Markdown file in the repository, a folder with SKILL.md, or PLUGIN:NAME",
        )
    shown = str(file) if named else file.relative_to(root).as_posix()
    text = read_text(file, shown)
    start = matter.body_start if (matter := markdown.front_matter(text, expected=True)) else 0
    return Prompt(text[start:], shown, text.count("\n", 0, start) + 1)


def _prompt_parts(draft: WorkflowDraft, phase: Phase) -> list[Prompt]:
    """A prompt in the front matter has no path here, as its lines are not the file's."""
    own = draft.prompts.get(phase.id) or Prompt(phase.prompt or "", "", 0)
    return [own, *draft.prompt_additions.get(phase.id, ())]


def _prompt_place(draft: WorkflowDraft, phase: Phase, line: int) -> str | None:
    """`FILE:LINE` of a line of `prompt_text`."""
    part, *later = _prompt_parts(draft, phase)
    while later and line > (length := part.text.rstrip().count("\n") + 2):
        part, line = later.pop(0), line - length
    return f"{part.path}:{part.line + line - 1}" if part.path else None


def _sections(body: str, path: str) -> dict[str, Prompt]:
    lines, tokens = body.split("\n"), markdown.parse(body, inline=False)
    headings = [
        (token.map[0], tokens[at + 1].content.strip("` ").lower())
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.markup == "##" and token.map and not token.level
    ]
    prompts: dict[str, Prompt] = {}
    ends = [start for start, _ in headings[1:]] + [len(lines)]
    for (start, name), end in zip(headings, ends, strict=False):
        if name in prompts:
            raise InputError(f'{path}:{start + 1}: "## {name}" is given twice', "merge the two")
        prompts[name] = Prompt("\n".join(lines[start + 1 : end]), path, start + 2)
    return prompts


def _complete_phase(phase: Phase, here: Location, draft: WorkflowDraft, root: Path) -> Phase:
    gates = tuple(
        _with_schema(gate, draft.place((*here, "gates", at)), root) if gate.json_schema else gate
        for at, gate in enumerate(phase.gates)
    )
    if phase.performer != "agent":
        return phase.model_copy(update={"gates": gates})
    if not (prompt := prompt_text(draft, phase)).strip():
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
            f"{place}: not a valid JSON Schema: {error.message}", "`output:` is a shorter way"
        ) from None
    return gate.model_copy(update={"json_schema": schema})
