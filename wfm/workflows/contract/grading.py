"""Grades workflows against the contract."""

import itertools
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from wfm.errors import InputError
from wfm.git import objects
from wfm.git.repo import Repo
from wfm.git.staged import read_blobs, staged_files
from wfm.paths import CONTRACT_PATH, META_PATH, OVERRIDES_PATH, affects_grading
from wfm.text import count
from wfm.workflows.catalog import Catalog, WorkflowFile
from wfm.workflows.contract import rules
from wfm.workflows.contract.model import Contract, built_in_contract, extend_contract
from wfm.workflows.contract.violations import ContractViolation, Grade, Profile
from wfm.workflows.load import LoadedWorkflow

_PROSE_HANDLERS = {
    "check": "wfm.extras.prose_workflows.rules:check_prose",
    "fix": "wfm.extras.prose_workflows.fixes:fix_prose",
}


def load_contract(catalog: Catalog) -> Contract:
    return extend_contract(catalog.project_file(CONTRACT_PATH))


def grade_all(
    catalog: Catalog, contract: Contract | None = None, *, own_only: bool = False
) -> list[Grade]:
    """Grade the project's workflows in both formats, then those that they do not replace.

    With `own_only`, the latter are only those that the project has overrides for.
    """
    contract = contract or load_contract(catalog)
    own = [grade(catalog, entry, contract) for entry in catalog.own.values()]
    conflicts = list(rules.severity_conflicts([g for g in own if not g.exemption], contract))
    own = [_add_violations(g, (v for owner, v in conflicts if owner is g), contract) for g in own]
    others = [
        entry
        for name, entry in catalog.entries.items()
        if name not in catalog.own and (catalog.overrides(name) or not own_only)
    ]
    numbers = itertools.count(1)
    return [
        replace(
            g,
            gaps=[
                replace(violation, id=f"GAP-CONTRACT-{next(numbers):03}") for violation in g.gaps
            ],
        )
        for g in (*own, *(grade(catalog, entry, contract) for entry in others))
    ]


def grade(catalog: Catalog, entry: WorkflowFile, contract: Contract) -> Grade:
    """Grade one workflow without comparing it to others. Its violations have no ids yet."""
    text = ""
    try:
        text = catalog.read(entry)
        if not catalog.is_prose(entry):
            loaded = next(iter(catalog.load_family(entry.name).values()))
            return _grade_definition(entry, loaded, text, contract)
    except InputError as error:
        blank = Grade(entry.name, entry.shown, entry.origin, "wfm", Profile("unknown"), text)
        return replace(
            blank, gaps=[_with_rule_details(_load_violation(entry, error), blank, contract)]
        )
    profile, violations = prose_handler("check")(entry.name, text, contract)
    graded = Grade(entry.name, entry.shown, entry.origin, "prose", profile, text)
    return _finish_grade(graded, violations, contract)


def prose_handler(name: str) -> Callable[..., Any]:
    """Load a function of the extra that handles workflows in plain prose."""
    return cast(Callable[..., Any], pkgutil.resolve_name(_PROSE_HANDLERS[name]))


def check_before_run(catalog: Catalog, family: Mapping[str, LoadedWorkflow]) -> list[str]:
    """A notice for each PARTIAL workflow. Raises `InputError` for a NON_COMPLIANT one."""
    entries = [entry for name in family if (entry := catalog.entries.get(name))]
    # The built-in ones are graded by wfm's own tests.
    if not (entries := [entry for entry in entries if entry.origin != "built-in"]):
        return []
    contract, notices = load_contract(catalog), []
    for entry in entries:
        violations = _grade_definition(
            entry, family[entry.name], catalog.read(entry), contract
        ).gaps
        if fatal := next((violation for violation in violations if violation.fatal), None):
            what = f"{entry.name} does not meet the workflow contract: {fatal.message}"
            raise InputError(f"{fatal.file}:{fatal.line}: {what}", fatal.hint)
        if violations:
            notices.append(
                f"{entry.name} meets the workflow contract in part; "
                f"`wfm check {entry.name}` lists its {count(len(violations), 'violation')}"
            )
    return notices


def outdated_workflows(grades: Sequence[Grade]) -> dict[str, list[str]]:
    """The names of the workflows that were written for each version that is no longer accepted."""
    names: dict[str, list[str]] = {}
    for each in grades:
        if any(violation.part == "VERSION" for violation in each.gaps):
            names.setdefault(each.profile.written_for or "", []).append(each.name)
    return names


def fixes_branch(checkout: Repo) -> str:
    """Where `wfm check --fix` puts its work on the commit that is checked out."""
    return f"wfm/contract-fixes-{(checkout.head or '')[:7]}"


def staged_catalog(checkout: Repo) -> Catalog:
    """The project's workflows as they are staged."""
    return Catalog(checkout.root, _read_graded_files(checkout, staged_files(checkout)), alone=True)


def files_at(checkout: Repo, commit: str) -> dict[str, bytes]:
    """The files that affect grades, as `commit` has them."""
    overrides = objects.files_in(checkout.root, commit, OVERRIDES_PATH, recursive=True)
    return _read_graded_files(
        checkout, objects.files_in(checkout.root, commit, META_PATH) | overrides
    )


def _grade_definition(
    entry: WorkflowFile, loaded: LoadedWorkflow, text: str, contract: Contract
) -> Grade:
    if entry.origin != "project":
        contract = built_in_contract() if entry.origin == "built-in" else contract.for_plugins()
    profile = rules.definition_profile(loaded, text)
    graded = Grade(entry.name, entry.shown, entry.origin, "wfm", profile, text)
    return _finish_grade(graded, rules.definition_violations(loaded, contract), contract)


def _finish_grade(
    graded: Grade, violations: Iterable[ContractViolation], contract: Contract
) -> Grade:
    if reason := contract.exemption(graded.name, graded.profile.kind):
        return replace(graded, exemption=reason)
    return _add_violations(
        graded, [*violations, *rules.shared_violations(graded.profile, contract)], contract
    )


def _add_violations(
    graded: Grade, violations: Iterable[ContractViolation], contract: Contract
) -> Grade:
    """Add the violations whose rules apply to the workflow's kind, in the contract's order."""
    rules, kind = contract.rules, graded.profile.kind
    new = (
        _with_rule_details(violation, graded, contract)
        for violation in violations
        if kind in rules[violation.rule].kinds
    )
    ordered = sorted([*graded.gaps, *new], key=lambda violation: list(rules).index(violation.rule))
    return replace(graded, gaps=ordered)


def _with_rule_details(
    violation: ContractViolation, graded: Grade, contract: Contract
) -> ContractViolation:
    rule = contract.rules[violation.rule]
    return replace(violation, file=graded.file, part=rule.part, fatal=rule.fatal)


def _load_violation(entry: WorkflowFile, error: InputError) -> ContractViolation:
    own = re.match(rf"{re.escape(entry.shown)}(?::(\d+))?: ", error.message)
    message = error.message[own.end() if own else 0 :]
    line = int(own[1] or 1) if own else 1
    return ContractViolation(
        "runnable", line, message, error.hint or "fix it", (re.sub(r":\d+", "", message),)
    )


def _read_graded_files(checkout: Repo, blobs: Mapping[str, str]) -> dict[str, bytes]:
    ids = {path: id for path, id in blobs.items() if affects_grading(path)}
    data = read_blobs(checkout, ids.values())
    return {path: data[id] for path, id in ids.items()}
