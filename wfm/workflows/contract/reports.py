"""Violations as findings and as SARIF, each of which `wfm implement` reads."""

import difflib
import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import Any

from wfm import sarif_log
from wfm.workflows.contract.fixes import ContractFix
from wfm.workflows.contract.model import built_in_contract
from wfm.workflows.contract.violations import ContractViolation


def as_findings(
    violations: Iterable[ContractViolation], fixes: Sequence[ContractFix]
) -> list[dict[str, Any]]:
    patches = {violation.id: fix.patch for fix in fixes for violation in fix.resolves}
    return [
        {
            "id": violation.id,
            "file_path": violation.file,
            "line_start": violation.line,
            "category": "Documentation",
            "severity": "HIGH" if violation.fatal else "MEDIUM",
            "confidence": "HIGH",
            "title": violation.message,
            "description": f"{violation.message}; {violation.hint}",
            **({"suggested_fix": patches[violation.id]} if violation.id in patches else {}),
        }
        for violation in violations
    ]


def as_sarif(
    violations: Sequence[ContractViolation],
    fixes: Sequence[ContractFix],
    others: Iterable[tuple[str, int, str]],
    version: str,
) -> dict[str, Any]:
    """`others` are the file, line and message of each problem outside the contract."""
    sarif_fixes = {violation.id: _sarif_fix(fix) for fix in fixes for violation in fix.resolves}
    results = [_violation_result(each, sarif_fixes.get(each.id)) for each in violations]
    results += [sarif_log.result("violation", *other) | {"level": "error"} for other in others]
    about = {name: rule.about for name, rule in built_in_contract().rules.items()}
    about["violation"] = "wfm's files are intact, and hold no secret."
    rules = [{"id": id, "shortDescription": sarif_log.message(text)} for id, text in about.items()]
    return sarif_log.log({"name": "wfm", "version": version, "rules": rules}, results)


def _violation_result(violation: ContractViolation, fix: dict[str, Any] | None) -> dict[str, Any]:
    message = f"{violation.id}: {violation.message}; {violation.hint}"
    return {
        **sarif_log.result(violation.rule, violation.file, violation.line, message),
        "level": "error" if violation.fatal else "warning",
        "properties": {"id": violation.id},
        "partialFingerprints": {"wfmGap/v1": _fingerprint(violation)},
        **({"fixes": [fix]} if fix else {}),
    }


def _fingerprint(violation: ContractViolation) -> str:
    return hashlib.sha256(os.fsencode(f"{violation.file}\0{violation.rule}")).hexdigest()[:16]


def _sarif_fix(fix: ContractFix) -> dict[str, Any]:
    """A SARIF fix. Each replacement quotes a line or more, so a changed file is detected."""
    old, new = fix.before.split("\n"), fix.after.split("\n")
    replacements = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(2):
        (_, start, _, first, _), (_, _, end, _, last) = group[0], group[-1]
        region = {"startLine": start + 1, "startColumn": 1, "endLine": end}
        quoted = {
            "endColumn": len(old[end - 1]) + 1,
            "snippet": {"text": "\n".join(old[start:end])},
        }
        inserted = {"text": "\n".join(new[first:last])}
        replacements.append({"deletedRegion": region | quoted, "insertedContent": inserted})
    change = {"artifactLocation": sarif_log.artifact(fix.file), "replacements": replacements}
    ids = ", ".join(violation.id for violation in fix.resolves)
    return {"description": {"text": f"Fix {ids}"}, "artifactChanges": [change]}
