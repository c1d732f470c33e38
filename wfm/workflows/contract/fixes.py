"""Fixes the violations whose fix follows from the file, the contract and the project's settings.

A fix is offered only after the new text has been graded: it removes violations and adds none.
"""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from wfm.git import diff
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading
from wfm.workflows.contract.model import Contract
from wfm.workflows.contract.violations import ContractViolation, Grade, new_violations
from wfm.workflows.edit import EditError, FrontMatter
from wfm.workflows.model import version_order


@dataclass(frozen=True)
class ContractFix:
    """All of a file's fixes as one edit, since several additions go to the same place."""

    file: str
    before: str
    after: str
    resolves: Sequence[ContractViolation]

    @property
    def patch(self) -> str:
        return diff.patch(self.file, self.before.encode(), self.after.encode()).decode()


def find_fixes(catalog: Catalog, grades: Sequence[Grade]) -> list[ContractFix]:
    own = [grade for grade in grades if grade.gaps and grade.origin == "project"]
    contract = grading.load_contract(catalog)
    return [fix for grade in own if (fix := _fix_workflow(catalog, grade, contract))]


def _fix_workflow(catalog: Catalog, grade: Grade, contract: Contract) -> ContractFix | None:
    def violations_in(text: str) -> Sequence[ContractViolation]:
        changed = catalog.with_file(grade.file, text.encode())
        return grading.grade(changed, changed.own[grade.name], contract).gaps

    text = grade.text
    if grade.format == "prose":
        text = grading.prose_handler("fix")(catalog, grade, contract, violations_in)
    elif any(violation.rule == "verification" for violation in grade.gaps):
        text = _with_verify(text)
    left = violations_in(text)
    if left and all(violation.part == "VERSION" for violation in left):
        left = violations_in(text := _with_version(text, left[0], contract.version))
    # A single file cannot show whether it agrees with the others.
    remaining = {"shared_categories", *(violation.rule for violation in left)}
    resolves = [violation for violation in grade.gaps if violation.rule not in remaining]
    is_improvement = resolves and not new_violations(left, grade.gaps)
    return ContractFix(grade.file, grade.text, text, resolves) if is_improvement else None


def _with_verify(text: str) -> str:
    front = FrontMatter(text)
    with contextlib.suppress(EditError):
        front.set(["findings", "verify"], "{{ commands.test }}")
    return str(front)


def _with_version(text: str, drift: ContractViolation, current: str) -> str:
    """State the current version, unless the stated one is later and may rely on newer rules."""
    if version_order(drift.subjects[0]) > version_order(current):
        return text
    lines = text.split("\n")
    lines[drift.line - 1] = re.sub(
        r"\d+(?:\.\d+)*", lambda _: current, lines[drift.line - 1], count=1
    )
    return "\n".join(lines)
