"""Closes the gaps whose fix follows from the file, the contract and the project's settings.

A fix is offered only after the mended text has been graded: it closes gaps and opens none.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.checks.detect import detect_test_command
from wfm.extras.prose_workflows.read import Prose
from wfm.extras.prose_workflows.rules import find_test_command, session_folder, wrong_folders
from wfm.git import diff
from wfm.markdown import LABEL
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading, rules
from wfm.workflows.contract.model import Contract
from wfm.workflows.contract.violations import ContractViolation, Grade, new_violations
from wfm.workflows.edit import EditError, FrontMatter
from wfm.workflows.model import version_order


@dataclass(frozen=True)
class ContractFix:
    """One edit for all that it closes, since several additions go to the same place."""

    file: str
    before: str
    after: str
    closes: Sequence[ContractViolation]

    @property
    def patch(self) -> str:
        return diff.patch(self.file, self.before.encode(), self.after.encode()).decode()


def find_fixes(catalog: Catalog, grades: Sequence[Grade]) -> list[ContractFix]:
    own = [grade for grade in grades if grade.gaps and grade.origin == "project"]
    contract = grading.load_contract(catalog)
    return [mend for grade in own if (mend := _mend(catalog, grade, contract))]


def _mend(catalog: Catalog, grade: Grade, contract: Contract) -> ContractFix | None:
    def gaps_with(text: str) -> Sequence[ContractViolation]:
        changed = catalog.with_file(grade.file, text.encode())
        return grading.grade(changed, changed.own[grade.name], contract).gaps

    rules = {gap.rule for gap in grade.gaps}
    if grade.format == "prose":
        text = _respelt(grade, contract) if "known_categories" in rules else grade.text
        text = _with_output(Prose(grade.name, text, contract), text, gaps_with(text), catalog)
    else:
        text = _with_verify(grade.text) if "verification" in rules else grade.text
    left = gaps_with(text)
    if left and all(gap.part == "VERSION" for gap in left):
        left = gaps_with(text := _with_version(text, left[0], contract.version))
    # One file alone cannot show whether it agrees with the others.
    still = {"shared_categories", *(gap.rule for gap in left)}
    closes = [gap for gap in grade.gaps if gap.rule not in still]
    is_sound = closes and not new_violations(left, grade.gaps)
    return ContractFix(grade.file, grade.text, text, closes) if is_sound else None


def _respelt(grade: Grade, contract: Contract) -> str:
    text = grade.text
    for name in (category.name for category in grade.profile.categories):
        if known := rules.corrected_category(name, contract):
            spelt = "_".join(rules.split_words(known)).upper() if name.isupper() else known
            text = re.sub(rf"\b{re.escape(name)}\b", spelt, text)
    return text


def _with_output(
    prose: Prose, text: str, gaps: Sequence[ContractViolation], catalog: Catalog
) -> str:
    parts = list(_additions(prose, {gap.rule for gap in gaps}, catalog))
    if not parts or any(gap.rule == "runnable" for gap in gaps):
        return text
    lines = text.rstrip("\n").split("\n")
    if prose.output_sections:
        home = prose.output_sections[0]
        level, end, added = home.level, home.lines[-1].number, []
    else:
        levels = [s.level for s in prose.sections[2:] if s.level < LABEL]
        level = min(levels, default=2)
        history = [s.line - 1 for s in prose.history if s.level <= level]
        end, added = history[-1] if history else len(lines), [f"{'#' * level} Output Artifacts"]
    for heading, body in parts:
        added += [f"{'#' * (level + 1)} {heading}" if level < LABEL - 1 else f"**{heading}**", body]
    end = min(end, len(lines))
    while end > 2 and (not lines[end - 1].strip() or lines[end - 2 : end] == ["", "---"]):
        end -= 1  # The rule between two sections stays between them.
    spacing = [""] if lines[end:] and lines[end].strip() else []
    ending = text[len(text.rstrip("\n")) :]
    return "\n".join([*lines[:end], "", "\n\n".join(added), *spacing, *lines[end:]]) + ending


def _additions(prose: Prose, rules: set[str], catalog: Catalog) -> Iterator[tuple[str, str]]:
    contract, file = prose.contract, prose.contract.outputs.get(prose.kind)
    # To move a file that the text puts elsewhere is its author's decision.
    if file and rules & {"delivers", "output", "handoff"} and not wrong_folders(prose, file):
        path = f"{session_folder(prose)}{file}"
        holds = (
            "It lists the findings that stand, and is written even if there are none."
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
    """The configured one, the file's own, the one for this kind of project, or a neighbour's."""
    files = [file.name for file in catalog.root.iterdir()]
    neighbours = (catalog.project_file(entry.shown) or b"" for entry in catalog.own.values())
    return (
        catalog.config.commands.test
        or find_test_command(line.text for line in prose.lines)
        or detect_test_command(catalog.root, files)
        or find_test_command(data.decode(errors="replace") for data in neighbours)
    )


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _with_verify(text: str) -> str:
    front = FrontMatter(text)
    with contextlib.suppress(EditError):
        front.set(["findings", "verify"], "{{ commands.test }}")
    return str(front)


def _with_version(text: str, drift: ContractViolation, current: str) -> str:
    """A workflow that was written for a later contract may rely on what this one lacks."""
    if version_order(drift.subjects[0]) > version_order(current):
        return text
    lines = text.split("\n")
    lines[drift.line - 1] = re.sub(
        r"\d+(?:\.\d+)*", lambda _: current, lines[drift.line - 1], count=1
    )
    return "\n".join(lines)
