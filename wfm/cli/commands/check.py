"""`wfm check`: its options and its output."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from wfm.cli.help import examples
from wfm.cli.options import flag, json_option
from wfm.cli.output import print_json, safe, say, styled, warn
from wfm.errors import InputError
from wfm.git.objects import commit_id
from wfm.paths import CONTRACT_PATH
from wfm.text import count, join_first

if TYPE_CHECKING:
    from wfm.maintenance.check import Inspection
    from wfm.maintenance.check_contract import Grading
    from wfm.maintenance.check_fix import ContractFixResult
    from wfm.workflows.contract.violations import Grade


_COLOURS = {"COMPLIANT": "green", "PARTIAL": "yellow", "NON_COMPLIANT": "red"}


@click.command(
    "check",
    epilog=examples("wfm check --stale --base origin/main", "wfm check --fix --agent claude"),
)
@click.argument("names", metavar="[WORKFLOW]...", nargs=-1)
@flag("--staged", help="Check the staged files, as the pre-commit hook does.")
@click.option(
    "--base",
    metavar="REV",
    help="Count only the contract violations and stale notes added since REV.",
)
@flag("--stale", help="Also fail for stale notes, in AGENTS.md and decision records too.")
@flag("--fix", help="Mask the secrets in the work tree, and fix workflows on a branch.")
@click.option("--agent", metavar="AGENT", help="The agent for violations with no automatic fix.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "sarif"], case_sensitive=False),
    help="Default: text.",
)
@json_option
def check(
    names: tuple[str, ...],
    staged: bool,
    base: str | None,
    stale: bool,
    fix: bool,
    agent: str | None,
    output_format: str | None,
    as_json: bool,
) -> int:
    """Grade the workflows, and find secrets and damaged memory files, records or settings.

    With WORKFLOW, a name or a file, it only grades those.
    """
    from wfm.maintenance.check import inspect, mask_work_tree
    from wfm.memory import ignored
    from wfm.memory.bank import Bank

    output_format = output_format or ("json" if as_json else "text")
    if agent and not fix:
        raise InputError("--agent needs --fix", "add --fix")
    if stale and names:
        raise InputError("--stale checks notes, not workflows", "leave out WORKFLOW or --stale")
    if fix and output_format == "sarif":
        raise InputError("SARIF cannot report on --fix", "use --format json, or leave --fix out")
    inspection, fixed = (
        inspect(Bank.open(), staged=staged, base=base, names=names, stale=stale),
        None,
    )
    masked = mask_work_tree(Bank.open()) if fix and not names else []
    if fix and inspection.grading and inspection.grading.counted:
        fixed = _fix_workflows(inspection, agent)
    if masked or (fixed and fixed.edited):
        inspection = inspect(Bank.open(), staged=staged, base=base, names=names, stale=stale)
    inspection = inspection.with_grades(fixed.after) if fixed and not staged else inspection
    # Ignored files are never part of a commit, so the pre-commit hook does not warn about them.
    warnings = [] if staged or names else ignored.warnings(Bank.open())
    if output_format == "sarif":
        say(json.dumps(inspection.as_sarif(), indent=2))
    elif output_format == "json" or as_json:
        print_json(_as_json(inspection, masked, fixed) | {"warnings": warnings})
    else:
        for path in masked:
            say(f"Masked the secrets in {safe(path)}{'; stage it again' if staged else ''}.")
        _print_result(inspection, fixed, staged=staged)
        warn(*warnings)
    return 3 if fixed and fixed.waiting else 1 if inspection.violations else 0


def _fix_workflows(inspection: "Inspection", agent: str | None) -> "ContractFixResult":
    from wfm.cli.output import Progress
    from wfm.maintenance.check_fix import fix_violations

    failing = {violation.path for violation in inspection.violations}
    with Progress() as progress:
        names = [grade.name for grade in inspection.grades if grade.file in failing]
        return fix_violations(names, agent=agent, progress=progress)


def _as_json(
    inspection: "Inspection", masked: list[str], fixed: "ContractFixResult | None"
) -> dict[str, Any]:
    from wfm.workflows.contract.grading import outdated_workflows

    before = {grade.name: grade.status for grade in fixed.before} if fixed else {}
    return {
        "violations": [{"path": v.path, "message": v.message} for v in inspection.violations],
        "workflows": [
            grade.as_json() | ({"before": before.get(grade.name, grade.status)} if fixed else {})
            for grade in inspection.grades
        ],
        "fixed": masked + (fixed.edited if fixed else []),
        "contract": inspection.grading.contract.version if inspection.grading else None,
        "drift": [
            {"version": v, "workflows": n} for v, n in outdated_workflows(inspection.grades).items()
        ],
        "branch": fixed and fixed.branch,
        "run": fixed.waiting.run if fixed and fixed.waiting else None,
        "notes": fixed.notes if fixed else [],
    }


def _print_result(
    inspection: "Inspection", fixed: "ContractFixResult | None", *, staged: bool
) -> None:
    lines = [*_grade_table(inspection.grades, fixed)]
    lines += [""] if lines and inspection.violations else []
    lines += (safe(violation.describe()) for violation in inspection.violations)
    lines += [] if inspection.violations else ["No violations" + _merge_suffix(fixed)]
    advice = [*_outdated_advice(inspection.grading)] if inspection.grading else []
    if fixed:
        advice += _fix_summary(fixed, staged)
    elif inspection.grading:
        advice += _fix_advice(inspection.grading)
    say("\n".join([*lines, *([""] if advice else []), *map(safe, advice)]))


def _grade_table(grades: list["Grade"], fixed: "ContractFixResult | None") -> Iterator[str]:
    """Yield a row for each workflow. More than five compliant built-in ones share one line."""
    built_in = [grade for grade in grades if grade.origin == "built-in" and not grade.gaps]
    built_in = built_in if built_in[5:] else []
    rows = [grade for grade in grades if grade not in built_in]
    before = {grade.name: grade for grade in fixed.before} if fixed else {}
    width = max((len(grade.name) for grade in rows), default=0)
    for grade in rows:
        remark = grade.exemption or (count(len(grade.gaps), "violation") if grade.gaps else "")
        if old := before.get(grade.name):
            remark = f"{remark} (was {old.status}, {count(len(old.gaps), 'violation')})".lstrip()
        status = styled(f"{grade.status:{13 if remark else 0}}", _COLOURS.get(grade.status))
        yield f"{safe(grade.name):{width}}  {status}  {safe(remark)}".rstrip()
    if built_in:
        tally = Counter(grade.status for grade in built_in)
        yield f"Built in: {', '.join(f'{n} {status}' for status, n in sorted(tally.items()))}."


def _merge_suffix(fixed: "ContractFixResult | None") -> str:
    return ", once the branch is merged." if fixed and fixed.branch else "."


def _outdated_advice(graded: "Grading") -> Iterator[str]:
    from wfm.workflows.contract.grading import outdated_workflows

    current = graded.contract.version
    for version, names in outdated_workflows(graded.grades).items():
        listed = join_first(names, 10)
        yield f"The contract is {current}, and these were written for {version}: {listed}."
        yield f"  1. Update them to {current}: `wfm check --fix`."
        if not any(g.name in names and g.gaps[-1].rule == "deprecated" for g in graded.grades):
            yield f'  2. Accept {version}: add "{version}" to `compatible:` in {CONTRACT_PATH}.'
            yield f'  3. Stop them until they are updated: add "{version}" to `deprecated:` there.'


def _fix_advice(graded: "Grading") -> Iterator[str]:
    from wfm.git.repo import Repo
    from wfm.workflows.contract import fixes, grading

    own = [
        violation
        for grade in graded.grades
        if grade.origin == "project"
        for violation in grade.gaps
    ]
    if old := len(own) - len(graded.counted):
        yield f"Not counted: {count(old, 'older violation')}, which `wfm check` lists."
    if not graded.counted:
        return
    repo = Repo.discover(graded.catalog.root)
    if commit_id(repo.root, branch := grading.fixes_branch(repo)):
        yield f"Fixes are waiting to be merged: `git merge {branch}`."
        return
    resolved = {
        violation.id
        for fix in fixes.find_fixes(graded.catalog, graded.grades)
        for violation in fix.resolves
    }
    mechanical = sum(violation.id in resolved for violation in graded.counted)
    if mechanical:
        yield f"`wfm check --fix` fixes {count(mechanical, 'violation')} automatically."
    if rest := len(graded.counted) - mechanical:
        yield f"`wfm check --fix --agent AGENT` hands {count(rest, 'violation')} to an agent."


def _fix_summary(fixed: "ContractFixResult", staged: bool) -> Iterator[str]:
    yield from fixed.notes
    for path in fixed.edited:
        yield f"Fixed {path} in the work tree{'; stage it again' if staged else ''}."
    if now := fixed.waiting:
        yield f"Run {now.run} is {now.status}: {now.message}"
        yield f"Next: {', or '.join(f'`{choice}`' for choice in now.choices)}."
        yield f"When it has ended, `git merge {now.branch}`, and `wfm check --fix` again."
        return
    if fixed.branch:
        yield f"These grades are for {fixed.branch}; your own branch is unchanged."
        yield f"Next: review `git diff ...{fixed.branch}`, then `git merge {fixed.branch}`."
    if left := sum(len(grade.gaps) for grade in fixed.after):
        how = "`wfm check --fix` tries again" if fixed.agent else "`wfm check --fix --agent AGENT`"
        yield f"Left: {count(left, 'violation')} with no mechanical fix. Edit the files, or {how}."
