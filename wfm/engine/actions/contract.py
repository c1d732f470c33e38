"""The action `check_contract`."""

import shlex
from typing import Any

from wfm.engine.actions import ActionContext, action
from wfm.errors import WfmError
from wfm.globs import matching
from wfm.text import as_tuple, did_you_mean

_STEPS = ("inventory", "alignment", "cross_spec", "recommendations")


@action(
    inputs={"scope": [], "step": "recommendations"},
    output={
        "corpus": ["text"],
        "grades": "table",
        "disputes": ["text"],
        "findings": "findings",
    },
)
def check_contract(context: ActionContext) -> dict[str, Any]:
    """Checks the workflows in `scope` against the contract, as `wfm check` does, by `step`.

    `inventory` lists them in `corpus`, `alignment` gives their `grades`, `cross_spec` gives the
    `disputes` over categories between them, and `recommendations` a finding for each violation.
    """
    # Loading a workflow imports its actions, and these import the loader.
    from wfm.workflows.catalog import Catalog
    from wfm.workflows.contract import fixes, grading, reports

    if (step := context.inputs["step"]) not in _STEPS:
        raise WfmError(f'check_contract has no step "{step}"', did_you_mean(str(step), _STEPS))
    catalog, scope = Catalog(context.checkout.root), as_tuple(context.inputs["scope"])
    # A project with no workflows of its own is asking about the built-in ones.
    entries = (catalog.own or catalog.entries).values()
    corpus = [entry.shown for entry in entries]
    corpus = matching(corpus, scope) if scope and catalog.own else corpus
    if step == "inventory":
        return {"corpus": corpus}
    grades = [g for g in grading.grade_all(catalog, own_only=bool(catalog.own)) if g.file in corpus]
    violations = [
        violation for grade in grades if grade.origin == "project" for violation in grade.gaps
    ]
    if step == "alignment":
        rows = [{"workflow": g.name, "status": g.status, "gaps": len(g.gaps)} for g in grades]
        return {"grades": rows}
    if step == "cross_spec":
        return {
            "disputes": [
                violation.describe()
                for violation in violations
                if violation.rule == "shared_categories"
            ]
        }
    findings = reports.as_findings(violations, fixes.find_fixes(catalog, grades))
    for finding in findings:
        finding["title"] = f"{finding['id']} {finding['title']}"  # The run gives ids of its own.
        recheck = ["wfm", "check", "--base", context.base or "HEAD", finding["file_path"]]
        finding["verify_command"] = shlex.join(recheck)
    return {"findings": findings}
