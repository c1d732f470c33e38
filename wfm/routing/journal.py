"""The requests that `wfm route` found no workflow for, kept outside the repository.

`route` may write no tracked file, and must answer without importing pydantic.
"""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wfm import files, user_dirs
from wfm.redaction.redact import Redactor

_MOST = 200


def masked(root: Path, request: str) -> str:
    return Redactor.for_checkout(root)(request)


def entry(root: Path, request: str) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "id": f"{now:%Y-%m-%d}_{secrets.token_hex(4)}",
        "at": now.isoformat(timespec="microseconds"),
        "request": masked(root, request),
    }


def note(root: Path, request: str) -> None:
    _save(root, [*read(root), entry(root, request)][-_MOST:])


def forget(root: Path, masked_request: str) -> None:
    _save(root, [noted for noted in read(root) if noted.get("request") != masked_request])


def read(root: Path) -> list[dict[str, Any]]:
    entries = files.load_state(file(root)).get("unrouted")
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []


def _save(root: Path, entries: list[dict[str, Any]]) -> None:
    files.save_state(file(root), {"unrouted": entries})


def file(root: Path) -> Path:
    return user_dirs.cache_directory(root.resolve()) / "unrouted.json"
