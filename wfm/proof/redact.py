"""Masks a proof that leaves this machine, in a comment or as SARIF."""

from pathlib import Path
from typing import Any

from wfm.proof.report import Proof
from wfm.redaction.redact import Redactor

_FIXED = {"base", "tree", "require", "evidence", "kind"}


def public(proof: Proof, root: Path) -> Proof:
    """The proof without secrets, this machine's paths or a command's output."""
    redact = Redactor.for_checkout(root)
    # A message comes from a failing test, which may print any setting.
    by_key = {"path": redact.mask, "message": redact.mask_every_value}

    def masked(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: masked(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [masked(item, key) for item in value]
        is_text = isinstance(value, str) and key not in _FIXED
        return by_key.get(key, redact)(value) if is_text else value

    document = proof.model_dump()
    if document["error"]:
        document["error"]["detail"] = None
    return Proof.model_validate(masked(document, ""))
