"""One module for each report format. To add one, write it and list it here."""

from collections.abc import Iterator
from typing import Any, Protocol

from wfm.findings.formats import agent, clippy, diff, eslint, review, ruff, sarif, semgrep
from wfm.findings.model import Finding, Malformed


class Format(Protocol):
    def recognises(self, document: Any) -> bool:
        """`document` is parsed JSON, a list of such for JSON lines, or else the plain text."""

    def read(self, document: Any) -> Iterator[Finding | Malformed]: ...


# Agents' shapes are the loosest, so they come last.
FORMATS: tuple[Format, ...] = (diff, sarif, ruff, eslint, semgrep, clippy, review, agent)
