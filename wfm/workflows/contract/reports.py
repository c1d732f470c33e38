"""Gaps as findings and as SARIF, each of which `wfm implement` reads."""

import difflib
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from wfm.workflows.contract.fixes import ContractFix
from wfm.workflows.contract.model import built_in_contract
from wfm.workflows.contract.violations import ContractViolation

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def as_findings(
    gaps: Iterable[ContractViolation], mends: Sequence[ContractFix]
) -> list[dict[str, Any]]:
    patches = {gap.id: mend.patch for mend in mends for gap in mend.closes}
    return [
        {
            "id": gap.id,
            "file_path": gap.file,
            "line_start": gap.line,
            "category": "Documentation",
            "severity": "HIGH" if gap.fatal else "MEDIUM",
            "confidence": "HIGH",
            "title": gap.message,
            "description": f"{gap.message}; {gap.hint}",
            **({"suggested_fix": patches[gap.id]} if gap.id in patches else {}),
        }
        for gap in gaps
    ]


def as_sarif(
    gaps: Sequence[ContractViolation],
    mends: Sequence[ContractFix],
    others: Iterable[tuple[str, int, str]],
    version: str,
) -> dict[str, Any]:
    """`others` are the file, line and message of each violation that is no gap."""
    fixes = {gap.id: _fix(mend) for mend in mends for gap in mend.closes}
    results = [
        _result(gap.rule, gap.file, gap.line, f"{gap.id}: {gap.message}; {gap.hint}")
        | {"level": "error" if gap.fatal else "warning", "properties": {"id": gap.id}}
        | {"partialFingerprints": {"wfmGap/v1": _fingerprint(gap)}}
        | ({"fixes": [fixes[gap.id]]} if gap.id in fixes else {})
        for gap in gaps
    ]
    results += [_result("violation", *other) | {"level": "error"} for other in others]
    about = {name: rule.about for name, rule in built_in_contract().rules.items()}
    about["violation"] = "wfm's files are whole, and hold no secret."
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in about.items()]
    driver = {"name": "wfm", "version": version, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(rule: str, file: str, line: int, message: str) -> dict[str, Any]:
    place = {"artifactLocation": _artifact(file), "region": {"startLine": line}}
    return {
        "ruleId": rule,
        "message": {"text": message},
        "locations": [{"physicalLocation": place}],
    }


def _artifact(file: str) -> Mapping[str, str]:
    return {"uri": quote(os.fsencode(file))}


def _fingerprint(gap: ContractViolation) -> str:
    return hashlib.sha256(os.fsencode(f"{gap.file}\0{gap.rule}")).hexdigest()[:16]


def _fix(mend: ContractFix) -> dict[str, Any]:
    """Each replacement quotes a line at least, so that it is refused if the file has changed."""
    old, new = mend.before.split("\n"), mend.after.split("\n")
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
    change = {"artifactLocation": _artifact(mend.file), "replacements": replacements}
    closed = ", ".join(gap.id for gap in mend.closes)
    return {"description": {"text": f"Close {closed}"}, "artifactChanges": [change]}
