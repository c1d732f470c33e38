"""What the `implement` tool does with its arguments."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import wfm
from wfm.manager.plans.running import write_fixes
from wfm.mcp import results
from wfm.mcp.results import Document


def implement(
    sources: Sequence[str],
    findings: Sequence[Document],
    cwd: Path,
    progress: Callable[[str], None],
    **options: Any,
) -> Document:
    if not (sources or findings):
        raise wfm.InputError("no findings were given", "give `sources` or `findings`")
    own = [wfm.Source("findings", json.dumps(findings).encode())] if findings else []
    report = wfm.implement(*dict.fromkeys(sources), *own, cwd=cwd, progress=progress, **options)
    if report.outcome == "accepted":
        return results.of_position(write_fixes(report, cwd=cwd, progress=progress))
    return results.of_report(report)
