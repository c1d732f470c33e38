"""Whether one phase needs another, from what the workflow says and what its runs did."""

import re
from collections.abc import Iterable

from wfm.engine.outcome.digest import RunDigest
from wfm.workflows.model import Phase, Workflow
from wfm.workflows.shapes import LEDGERS
from wfm.workflows.variables import answer_shape, blanks

_LEDGER_VIEWS = {"findings", "unjudged", "disputed", "gaps", "convergence"}
_NAME = re.compile(r"\w[\w-]*")
_LOOKS_BACK = r"summary|previous|earlier|above|last (?:phase|step)"


def needs(workflow: Workflow, phase: Phase, earlier: Phase, runs: Iterable[RunDigest]) -> bool:
    """In doubt it does: records cannot show which files an agent read."""
    is_plain = earlier.doer in ("agent", "run") and not (earlier.release or earlier.confirm)
    steers = earlier.then or earlier.rounds or any(gate.approval for gate in earlier.gates)
    has_edited = any((done := run.phase(earlier.id)) and done.edited for run in runs)
    if not is_plain or steers or has_edited or earlier.id in (phase.depends_on or ()):
        return True
    gives = {earlier.id, *blanks(workflow, earlier)}
    if answer_shape(workflow, earlier).keys() & LEDGERS:
        gives |= {*_LEDGER_VIEWS, "verdicts"}
    if gives & _read_by(workflow, phase) or gives & {"verdicts"} & {*(phase.output or ())}:
        return True
    if phase.doer != "agent" or phase.sees is not None:
        return False
    # By default an agent is shown the answer before its own. A mere summary may go unread.
    mentions = re.search(rf"(?i)\b(?:{earlier.id}|{_LOOKS_BACK})\b", phase.prompt or "")
    return bool(mentions or (earlier.output and blanks(workflow, earlier)))


def _read_by(workflow: Workflow, phase: Phase) -> set[str]:
    """Every name in its templates and expressions, and in the `let`s that those name."""
    prose = {"prompt", "ask", "announce"}
    code = re.findall(r"(?s)\{[{%].*?[%}]\}", " ".join(getattr(phase, k) or "" for k in prose))
    settings = phase.model_dump(exclude={*prose, "id", "role", "output"}, exclude_defaults=True)
    names = set(_NAME.findall(f"{code} {list(settings.values())}"))
    for name, expression in reversed(workflow.let.items()):
        names |= set(_NAME.findall(expression)) if name in names else set()
    return names
