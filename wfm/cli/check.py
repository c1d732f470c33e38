"""`wfm check`."""

import json
from typing import TYPE_CHECKING, Any

import click

from wfm.cli.guide import examples
from wfm.cli.options import flag, json_option
from wfm.cli.text import print_json, safe, say, warn
from wfm.errors import InputError

if TYPE_CHECKING:
    from wfm.events.checking.check import Inspection
    from wfm.manager.healing import Healing


@click.command(
    "check", epilog=examples("wfm check --base origin/main", "wfm check --fix --agent claude")
)
@click.argument("names", metavar="[WORKFLOW]...", nargs=-1)
@flag("--staged", help="Judge what is staged, as the pre-commit hook does.")
@click.option("--base", metavar="REV", help="Fail only for the gaps added since this revision.")
@flag("--fix", help="Mask the secrets in the work tree, and close the gaps on a branch.")
@click.option("--agent", metavar="AGENT", help="For the gaps that have no mechanical fix.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif"], case_sensitive=False),
    help="Default: text.",
)
@json_option
def check(
    names: tuple[str, ...],
    staged: bool,
    base: str | None,
    fix: bool,
    agent: str | None,
    form: str | None,
    as_json: bool,
) -> int:
    """Grade the workflows, and find a damaged bank, secrets, or broken records or settings.

    With WORKFLOW, a name or a file, it only grades those.
    """
    from wfm.cli import grades
    from wfm.events.checking.check import inspect
    from wfm.events.checking.masking import mask_work_tree
    from wfm.memory import ignored
    from wfm.memory.bank import Bank

    form = form or ("json" if as_json else "text")
    if agent and not fix:
        raise InputError("--agent is for --fix", "add --fix")
    if fix and form == "sarif":
        raise InputError("SARIF cannot report on --fix", "use --format json, or leave --fix out")
    found, healing = inspect(Bank.open(), staged=staged, base=base, names=names), None
    masked = mask_work_tree(Bank.open()) if fix and not names else []
    if fix and found.grading and found.grading.counted:
        healing = _heal(found, agent)
    if masked or (healing and healing.edited):
        found = inspect(Bank.open(), staged=staged, base=base, names=names)
    found = found.healed(healing.after) if healing and not staged else found
    # Not at each commit, which no ignored file is part of.
    warnings = [] if staged or names else ignored.warnings(Bank.open())
    if form == "sarif":
        say(json.dumps(found.as_sarif(), indent=2))
    elif form == "json" or as_json:
        print_json(_document(found, masked, healing) | {"warnings": warnings})
    else:
        for path in masked:
            say(f"Masked the secrets in {safe(path)}{'; stage it again' if staged else ''}.")
        grades.show(found, healing, staged=staged)
        warn(*warnings)
    return 3 if healing and healing.waiting else 1 if found.violations else 0


def _heal(found: "Inspection", agent: str | None) -> "Healing":
    from wfm.cli.progress import Progress
    from wfm.manager.healing import heal

    failing = {violation.path for violation in found.violations}
    with Progress() as progress:
        names = [grade.name for grade in found.grades if grade.file in failing]
        return heal(names, agent=agent, progress=progress)


def _document(found: "Inspection", masked: list[str], healing: "Healing | None") -> dict[str, Any]:
    from wfm.contracts.grading import drifted

    before = {grade.name: grade.status for grade in healing.before} if healing else {}
    return {
        "violations": [{"path": v.path, "message": v.message} for v in found.violations],
        "workflows": [
            grade.as_json() | ({"before": before.get(grade.name, grade.status)} if healing else {})
            for grade in found.grades
        ],
        "fixed": masked + (healing.edited if healing else []),
        "contract": found.grading.contract.version if found.grading else None,
        "drift": [{"version": v, "workflows": n} for v, n in drifted(found.grades).items()],
        "branch": healing and healing.branch,
        "run": healing.waiting.run if healing and healing.waiting else None,
        "notes": healing.notes if healing else [],
    }
