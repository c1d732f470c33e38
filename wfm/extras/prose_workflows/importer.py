"""`wfm workflows import`: turns a process that is written as prose into a workflow that runs."""

import filecmp
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from wfm.errors import InputError
from wfm.extras.prose_workflows import read
from wfm.extras.prose_workflows.read import Prose, ProsePart
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.markdown import FENCE, LABEL, Line
from wfm.paths import META_PATH, WORKFLOW_SUFFIX, canonical
from wfm.text import join_first, one_line
from wfm.workflows import load, templates
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading, rules
from wfm.workflows.contract.violations import Grade
from wfm.workflows.load import has_front_matter, read_text

_PERSON = re.compile(r"(?i)^(?:user|human)\b|\b(?:approval|sign.?off)\b")
_REFERENCE = "Reference"
_GUIDE = (
    "Where this refers to other parts of the process, they are in {path}. "
    "wfm keeps the session folder: give as your answer what you are told to write there."
)


@dataclass(frozen=True)
class ImportedWorkflow:
    name: str
    path: str
    original: str
    """The path of the unchanged prose."""
    phases: list[str]
    roles: list[str]
    grade: Grade
    notes: list[str]


def import_workflow(
    file: str | os.PathLike[str], *, name: str | None = None, cwd: str | os.PathLike[str] = "."
) -> ImportedWorkflow:
    """Write a draft to `specs/meta/`. Prose at that path is kept as `*.prose.md`."""
    root, source = Repo.discover(cwd).root, Path(cwd, file).absolute()
    text = read_text(source, str(file))
    if has_front_matter(text) or not text.strip():
        what = "is in wfm's format already" if text.strip() else "is empty"
        raise InputError(f"{file} {what}", "give a Markdown file that describes a process")
    name = canonical(re.sub(r"[\W_]+", "_", name or source.stem).strip("_"))
    if not 0 < len(name) <= 64:
        raise InputError(f'"{name}" cannot name a workflow', "give --name, of up to 64 letters")
    catalog = Catalog(root)
    path = (
        catalog.own[name].shown if name in catalog.own else f"{META_PATH}/{name}{WORKFLOW_SUFFIX}"
    )
    target, backup = root / path, root / f"{path[:-3]}.prose.md"
    replaces_source = target.exists() and target.samefile(source)
    has_backup = replaces_source and backup.is_file() and filecmp.cmp(backup, source, shallow=False)
    if not has_backup and os.path.lexists(taken := backup if replaces_source else target):
        raise InputError(f"{taken.relative_to(root)} exists", "give --name, or move it away")
    contract = grading.load_contract(catalog)
    front, body = _draft(Prose(name, text, contract), text, path)
    notes = _prepare_override(front, catalog)
    matter = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=100)
    data = f"---\n{matter}---\n{body}".encode()
    drafted = catalog.with_file(path, data)
    try:
        drafted.load(name)
    except InputError as error:
        hint = f"nothing was written; {error.hint}"
        raise InputError(f"{file} gives an invalid draft: {error.message}", hint) from None
    if replaces_source:
        write_atomically(backup, source.read_bytes())
    write_atomically(target, data)
    original = str(backup.relative_to(root) if replaces_source else file)
    grade = grading.grade(drafted, drafted.own[name], contract)
    phases = [phase["id"] for phase in front["phases"]]
    return ImportedWorkflow(
        name, path, original, phases, list(front.get("roles", ())), grade, notes
    )


def _draft(prose: Prose, text: str, path: str) -> tuple[dict[str, Any], str]:
    everything = _as_prompt_lines(prose, text)
    roles = read.find_roles(prose)
    steps = read.find_steps(prose) or [ProsePart("work", prose.root.lines)]
    phases: list[dict[str, Any]] = []
    sections, used = [], set()
    for step in steps:
        ids = [_REFERENCE.lower(), *(phase["id"] for phase in phases)]
        id = step.id if step.id and step.id not in ids else f"{step.id or 'step'}_{len(ids)}"
        role = _role_of(step, roles)
        phases.append({"id": id} | ({"role": role.id} if role else {}))
        if _PERSON.search(step.name):
            phases[-1]["gates"] = [{"approval": True}]
        # A role is described to its agent each time, since each phase has a context of its own.
        parts = [step, role] if role and role != step else [step]
        used |= {line.number for part in parts for line in part.lines}
        texts = (
            _join_lines([everything[line.number - 1] for line in part.lines]) for part in parts
        )
        prompt = templates.literal("\n\n".join(texts))
        sections.append(f"## {id}\n{prompt}\n\n{_GUIDE.format(path=path)}\n")
    if rest := _join_lines([line for n, line in enumerate(everything, start=1) if n not in used]):
        sections.append(f"## {_REFERENCE}\n{rest}\n")
    if prose.kind == "implementation":
        tests = {"passes": "{{ commands.test }}", "when": "commands.test"}
        phases[-1]["gates"] = [tests, *phases[-1].get("gates", ())]
    front = _front_matter(prose) | {"roles": {role.id: read.describe_role(role) for role in roles}}
    front = {key: value for key, value in front.items() if value} | {"phases": phases}
    return front, "\n".join(sections)


def _front_matter(prose: Prose) -> dict[str, Any]:
    purpose, version = (
        prose.header_value("purpose|summary|description|goal"),
        prose.header_value("version"),
    )
    summary = one_line(purpose.text if purpose else prose.title, 200)
    contract, categories = prose.contract, {}
    for category in prose.categories:
        known = contract.category(category.name) or rules.corrected_category(
            category.name, contract
        )
        usual = contract.categories.get(known or "", "MEDIUM")
        name = known if known and known != "Other" else category.name
        categories[name] = category.severity or usual
    findings = {"categories": categories, "verify": "{{ commands.test }}"}
    return {
        "name": prose.name,
        "version": version and version.text,
        "kind": prose.kind,
        "summary": summary,
        "contract": prose.profile.written_for,
        "examples": [summary] if summary else [],
        "findings": findings if prose.kind == "analysis" else {},
    }


def _role_of(step: ProsePart, roles: Sequence[ProsePart]) -> ProsePart | None:
    """The role that the step's name or first lines mention, or else the only role."""
    for words in (step.name, " ".join(line.text for line in step.lines[:3])):
        named = [r for r in roles if re.search(rf"(?i)\b{r.id.replace('_', '.')}\b", words)]
        if len(named) == 1:
            return named[0]
    return roles[0] if len(roles) == 1 else None


def _prepare_override(front: dict[str, Any], catalog: Catalog) -> list[str]:
    """Copy the overridden workflow's examples, and the inputs that callers pass, to the draft."""
    if (name := front["name"]) not in catalog.entries:
        return []
    shipped = Catalog(catalog.root, alone=True)
    replaced = load.parse_front_matter(shipped.draft(name))
    workflows = (load.parse_front_matter(shipped.draft(other)) for other in shipped.entries)
    calls = [
        (w.name, p) for w in workflows for p in w.phases if canonical(p.workflow or "") == name
    ]
    if passed := [key for key in replaced.inputs if any(key in p.arguments for _, p in calls)]:
        front["inputs"] = {key: replaced.inputs[key].default for key in passed}
        earlier = ["summary", *(["findings"] if front["kind"] == "analysis" else [])]
        for at, phase in enumerate(front["phases"]):
            phase["sees"] = [*passed, *(earlier if at else ())]
    front["phases"] = front.pop("phases")  # The long lists go last.
    front["examples"] = [*front.pop("examples", ()), *replaced.examples]
    note = f"It replaces the {catalog.entries[name].origin} {name}; --name would keep both."
    if callers := join_first(list(dict.fromkeys(caller for caller, _ in calls)), 5):
        note += f" It is also called by {callers}, and may not give all that is needed there."
    return [note]


def _as_prompt_lines(prose: Prose, text: str) -> list[str]:
    """`##` begins a phase, so headings move down, and outer fences grow to hold inner ones."""
    lines, read = text.split("\n"), prose.root.lines
    for section in prose.root.walk():
        if 0 < section.level < LABEL and lines[section.line - 1].lstrip().startswith("#"):
            lines[section.line - 1] = f"{'#' * min(section.level + 2, 6)} {section.heading}"
    block: list[Line] = []
    for line in read:
        block += [line] if line.depth else []
        fence = FENCE.fullmatch(line.text)
        if block[1:] and line.depth == 1 and fence and not fence[3].strip():
            if any(inner.depth > 1 for inner in block):
                for edge in (block[0], line):
                    lines[edge.number - 1] = edge.text.replace(fence[2], fence[2] + fence[2][0], 1)
            block = []
    return lines


def _join_lines(lines: Sequence[str]) -> str:
    """Join the lines, and close any open fence, which would swallow the phases that follow."""
    text = re.sub(r"\n\n---\s*\Z", "", "\n".join(lines)).strip("\n")
    opened = ""
    for fence in filter(None, map(FENCE.fullmatch, lines)):
        closes = opened and fence[2].startswith(opened) and not fence[3].strip()
        opened = "" if closes else opened or fence[2]
    return f"{text}\n{opened}".rstrip()
