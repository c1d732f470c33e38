"""Mechanical fixes for a workflow in plain prose: spellings, and additions to its outputs."""

import re
from collections.abc import Callable, Iterator, Sequence

from wfm.checks.detect import guess_test_command
from wfm.extras.prose_workflows.read import Prose
from wfm.extras.prose_workflows.rules import find_test_command, session_folder, wrong_folders
from wfm.markdown import LABEL
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import rules
from wfm.workflows.contract.model import Contract
from wfm.workflows.contract.violations import ContractViolation, Grade


def fix_prose(
    catalog: Catalog,
    grade: Grade,
    contract: Contract,
    violations_in: Callable[[str], Sequence[ContractViolation]],
) -> str:
    """Return the fixed text. `violations_in` grades a candidate text."""
    is_misspelt = any(violation.rule == "known_categories" for violation in grade.gaps)
    text = _with_corrected_categories(grade, contract) if is_misspelt else grade.text
    return _with_output(Prose(grade.name, text, contract), text, violations_in(text), catalog)


def _with_corrected_categories(grade: Grade, contract: Contract) -> str:
    text = grade.text
    for name in (category.name for category in grade.profile.categories):
        if known := rules.corrected_category(name, contract):
            spelling = "_".join(rules.split_words(known)).upper() if name.isupper() else known
            text = re.sub(rf"\b{re.escape(name)}\b", spelling, text)
    return text


def _with_output(
    prose: Prose, text: str, violations: Sequence[ContractViolation], catalog: Catalog
) -> str:
    parts = list(_additions(prose, {violation.rule for violation in violations}, catalog))
    if not parts or any(violation.rule == "runnable" for violation in violations):
        return text
    lines = text.rstrip("\n").split("\n")
    if prose.output_sections:
        section = prose.output_sections[0]
        level, end, added = section.level, section.lines[-1].number, []
    else:
        levels = [s.level for s in prose.sections[2:] if s.level < LABEL]
        level = min(levels, default=2)
        history = [s.line - 1 for s in prose.history if s.level <= level]
        end, added = history[-1] if history else len(lines), [f"{'#' * level} Output Artifacts"]
    for heading, body in parts:
        added += [f"{'#' * (level + 1)} {heading}" if level < LABEL - 1 else f"**{heading}**", body]
    end = min(end, len(lines))
    while end > 2 and (not lines[end - 1].strip() or lines[end - 2 : end] == ["", "---"]):
        end -= 1  # A horizontal rule between two sections stays between them.
    spacing = [""] if lines[end:] and lines[end].strip() else []
    ending = text[len(text.rstrip("\n")) :]
    return "\n".join([*lines[:end], "", "\n\n".join(added), *spacing, *lines[end:]]) + ending


def _additions(prose: Prose, rules: set[str], catalog: Catalog) -> Iterator[tuple[str, str]]:
    contract, file = prose.contract, prose.contract.outputs.get(prose.kind)
    # If the text puts the file elsewhere, only its author may move it.
    if file and rules & {"delivers", "output", "handoff"} and not wrong_folders(prose, file):
        path = f"{session_folder(prose)}{file}"
        holds = (
            "It lists the findings that were not rejected, and is written even if there are none."
            if prose.kind == "analysis"
            else "It gives the outcome, the prompts used and the number of issues found."
        )
        yield "Handoff File", f"A run ends by writing `{path}`.\n{holds}"
    if "fields" in rules:
        required, optional = map(_quoted, (contract.fields.required, contract.fields.optional))
        yield "Finding Fields", f"Each finding has {required}.\nIt may have {optional}."
    unrated = [c.name for c in prose.categories if not c.severity]
    known = {name: contract.category(name) or "" for name in unrated}
    if "severities" in rules and all(known.values()):
        rows = (f"| `{name}` | {contract.categories[known[name]]} |" for name in known)
        table = "\n".join(["| Category | Severity |", "|---|---|", *rows])
        yield "Usual Severities", f"As the workflow contract has them:\n\n{table}"
    if "verification" in rules and (test := _test_command(prose, catalog)):
        yield (
            "Verifying a Finding",
            f"A finding's `verify_command` is `{test}`, narrowed to the tests of its `file_path`.\n"
            f"If it cannot be narrowed, fall back on `{test}` as it is.",
        )


def _test_command(prose: Prose, catalog: Catalog) -> str | None:
    """The test command: configured, named in the file, detected, or named by another workflow."""
    files = [file.name for file in catalog.root.iterdir()]
    neighbours = (catalog.project_file(entry.shown) or b"" for entry in catalog.own.values())
    return (
        catalog.config.commands.test
        or find_test_command(line.text for line in prose.lines)
        or guess_test_command(catalog.root, files)
        or find_test_command(data.decode(errors="replace") for data in neighbours)
    )


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
