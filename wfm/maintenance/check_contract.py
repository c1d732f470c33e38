"""The workflows' grades, and which of their violations count against a change."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wfm.errors import InputError
from wfm.git import history, objects
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH, canonical
from wfm.redaction.detect import mask_secrets
from wfm.text import did_you_mean
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading
from wfm.workflows.contract.model import Contract
from wfm.workflows.contract.violations import (
    ContractViolation,
    Grade,
    added_by_change,
    new_violations,
)


@dataclass(frozen=True)
class Grading:
    catalog: Catalog
    contract: Contract
    grades: list[Grade]
    counted: list[ContractViolation]
    """The violations that fail the check: only the added ones, if there is a base."""


def grade_workflows(catalog: Catalog, checkout: Repo, bases: Sequence[str] | None) -> Grading:
    """Raises `InputError` if the contract file is invalid."""
    contract = grading.load_contract(catalog)
    grades = grading.grade_all(catalog, contract, own_only=bases is not None)
    grades = [replace(grade, gaps=list(map(_mask_violation, grade.gaps))) for grade in grades]
    own = [grade for grade in grades if grade.origin == "project" or catalog.overrides(grade.name)]
    # The base is held to today's contract, so a stricter contract adds no violation by itself.
    befores = [
        grading.grade_all(_catalog_at(checkout, base), contract, own_only=True)
        for base in (bases or () if any(grade.gaps for grade in own) else ())
    ]
    return Grading(catalog, contract, grades, added_by_change(own, *befores))


def select_workflows(found: Grading, names: Sequence[str]) -> Grading:
    known = [grade.name for grade in found.grades]
    wanted = {canonical(name.rpartition("/")[2]) for name in names}
    if unknown := sorted(wanted - {*known, *found.catalog.entries}):
        raise InputError(f'no workflow is called "{unknown[0]}"', did_you_mean(unknown[0], known))
    grades = [grade for grade in found.grades if grade.name in wanted]
    files = {grade.file for grade in grades}
    return replace(found, grades=grades, counted=[g for g in found.counted if g.file in files])


def replace_grades(found: Grading, after: Sequence[Grade]) -> Grading:
    fresh = {
        grade.file: replace(grade, gaps=list(map(_mask_violation, grade.gaps))) for grade in after
    }
    counted = [violation for violation in found.counted if violation.file not in fresh]
    for grade in (grade for grade in found.grades if grade.file in fresh):
        excused = [violation for violation in grade.gaps if violation not in found.counted]
        counted += new_violations(fresh[grade.file].gaps, excused)
    return replace(found, grades=[fresh.get(g.file, g) for g in found.grades], counted=counted)


def base_commits(checkout: Repo, *, staged: bool, base: str | None) -> list[str] | None:
    if base is None:
        merging = staged and checkout.merging
        return [commit for commit in (checkout.head, merging) if commit] if staged else None
    if not (commit := objects.commit_id(checkout.root, base)):
        hint = "give a branch or a commit; in a shallow clone, fetch it first"
        raise InputError(f'--base: "{base}" is not a commit in this repository', hint)
    # A violation that the base has fixed since the merge base was not added by the branch.
    return [history.common_ancestor(checkout.root, [commit, "HEAD"]) or commit]


def _catalog_at(checkout: Repo, commit: str) -> Catalog:
    files = grading.files_at(checkout, commit)
    with contextlib.suppress(InputError):
        return Catalog(checkout.root, files, alone=True)
    without_broken_settings = files | {CONFIG_PATH: b""}
    return Catalog(checkout.root, without_broken_settings, alone=True)


def _mask_violation(violation: ContractViolation) -> ContractViolation:
    """Mask secrets, since an error may quote the text that it could not read."""
    message, hint = (
        mask_secrets(text.encode(errors="replace")).decode()
        for text in (violation.message, violation.hint)
    )
    return replace(violation, message=message, hint=hint)
