"""The requests that `wfm route` found no workflow for, kept outside the repository.

`route` may write no tracked file, and must answer without importing pydantic.
"""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wfm import files, user_dirs
from wfm.redaction.redact import Redactor

_MAX_ENTRIES = 200


def redact(root: Path, request: str) -> str:
    return Redactor.for_checkout(root)(request)


def make_entry(root: Path, request: str) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "id": f"{now:%Y-%m-%d}_{secrets.token_hex(4)}",
        "at": now.isoformat(timespec="microseconds"),
        "request": redact(root, request),
    }


def append(root: Path, request: str) -> None:
    _save(root, [*read(root), make_entry(root, request)][-_MAX_ENTRIES:])


def remove(root: Path, masked_request: str) -> None:
    _save(root, [noted for noted in read(root) if noted.get("request") != masked_request])


def read(root: Path) -> list[dict[str, Any]]:
    entries = files.load_state(file(root)).get("unrouted")
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []


def file(root: Path) -> Path:
    return user_dirs.cache_directory(root.resolve()) / "unrouted.json"


def _save(root: Path, entries: list[dict[str, Any]]) -> None:
    files.save_state(file(root), {"unrouted": entries})
