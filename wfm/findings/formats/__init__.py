"""One module for each report format. To add one, write it and list it here."""

from collections.abc import Iterator
from typing import Any, Protocol

from wfm.findings.formats import (
    agent,
    ast_grep,
    clang_tidy,
    clippy,
    diff,
    eslint,
    go_vet,
    golangci,
    rdjson,
    review,
    ruff,
    sarif,
    semgrep,
)
from wfm.findings.model import Finding, Malformed


class Format(Protocol):
    def recognises(self, document: Any) -> bool:
        """`document` is parsed JSON, a list of such for JSON lines, or else the plain text."""

    def read(self, document: Any) -> Iterator[Finding | Malformed]: ...


# Agents' shapes are the loosest, so they come last. `audit` takes the text that none of these does.
FORMATS: tuple[Format, ...] = (
    *(diff, clang_tidy, sarif, ruff, eslint, semgrep, clippy),
    *(golangci, go_vet, ast_grep, rdjson, review, agent),
)
