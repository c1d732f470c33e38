"""The results of scenarios: redacted, and rendered as text and as findings."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from wfm.extras.terminal.scenario import Scenario
from wfm.redaction.redact import MASK, TOKEN_SHAPES, Redactor
from wfm.text import count, fenced_block, join_first, one_line


class DivergenceKind(StrEnum):
    SPEC_DIVERGENCE = "SpecDivergence"
    """The program shows the wrong text, or does not exit as expected."""
    STATE_MISMATCH = "StateMismatch"
    """The text is right, but the highlight or the cursor is not."""
    CRASH = "Crash"
    NOT_STARTED = "NotStarted"


@dataclass(frozen=True)
class Divergence:
    step: int
    """Counted from 1."""
    line: int
    expected: str
    actual: str
    screen: str
    kind: DivergenceKind


@dataclass(frozen=True)
class ScenarioResult:
    scenario: Scenario
    divergence: Divergence | None = None


_SEVERITY = {
    DivergenceKind.CRASH: "CRITICAL",
    DivergenceKind.NOT_STARTED: "CRITICAL",
    DivergenceKind.SPEC_DIVERGENCE: "HIGH",
    DivergenceKind.STATE_MISMATCH: "MEDIUM",
}
_MAX_SCREENS = 5
_MAX_LISTED = 25


def redact_result(outcome: ScenarioResult, root: Path) -> ScenarioResult:
    """Remove secrets and this machine's paths, before the result is stored or shown."""
    scenario, divergence = outcome.scenario, outcome.divergence
    redact = Redactor.for_checkout(root, scenario.env)
    if divergence:
        divergence = replace(
            divergence,
            expected=redact(divergence.expected),
            actual=redact(divergence.actual),
            screen=_redact_screen(divergence.screen, redact),
        )
    scenario = scenario.model_copy(update={"command": redact(scenario.command), "env": {}})
    return replace(outcome, scenario=scenario, divergence=divergence)


def as_text(outcomes: Sequence[ScenarioResult]) -> str:
    if not outcomes:
        return "No scenario was played."
    failed = [(each.scenario, each.divergence) for each in outcomes if each.divergence]
    commands = dict.fromkeys(f"`{one_line(each.scenario.command, 80)}`" for each in outcomes)
    lines = [
        f"{len(outcomes) - len(failed):,} of {count(len(outcomes), 'scenario')} passed, "
        f"running {join_first(list(commands), 3)}."
    ]
    for number, (scenario, divergence) in enumerate(failed[:_MAX_LISTED]):
        place, name = f"{scenario.path}:{divergence.line}", one_line(scenario.name, 80)
        lines.append(f"{place}: {divergence.kind.value} at step {divergence.step} of {name}")
        if number < _MAX_SCREENS:
            lines += [f"  expected: {divergence.expected}", f"  actual: {divergence.actual}"]
            lines += (f"  | {row}".rstrip() for row in divergence.screen.splitlines())
    if len(failed) > _MAX_SCREENS:
        lines.append(f"`wfm dashboard` shows all {len(failed):,}, each with its screen.")
    return "\n".join(lines)


def as_findings(outcomes: Iterable[ScenarioResult]) -> list[dict[str, object]]:
    return [_finding(each.scenario, each.divergence) for each in outcomes if each.divergence]


def without_output(text: str, mask: Callable[[str], str]) -> str:
    """Drop the screen from `as_text` or a finding's description, and mask the actual values."""
    bare = re.sub(r"\n  \|.*", "", text.partition("\n\n```")[0])
    return re.sub(r"(?m)^(  actual: |- Actual: )(.*)", lambda seen: seen[1] + mask(seen[2]), bare)


def _finding(scenario: Scenario, divergence: Divergence) -> dict[str, object]:
    name = one_line(scenario.name, 80)
    summary = f"expected {divergence.expected}"
    if divergence.kind is DivergenceKind.NOT_STARTED:
        summary = divergence.actual
    return {
        "file_path": scenario.path,
        "line_start": divergence.line,
        "category": divergence.kind.value,
        "severity": _SEVERITY[divergence.kind],
        "confidence": "HIGH",
        "title": one_line(f"{name}: {summary}", 120),
        "description": _description(scenario, divergence),
        "related_files": [path for path in (scenario.source, scenario.spec) if path],
        "expected_outcome": f'The scenario "{name}" in {scenario.path} passes',
    }


def _description(scenario: Scenario, divergence: Divergence) -> str:
    facts = (
        f"Step {divergence.step} of {len(scenario.steps)} diverged.\n\n"
        f"- Command: {one_line(scenario.command, 300)}\n"
        f"- Expected: {divergence.expected}\n"
        f"- Actual: {divergence.actual}"
    )
    return f"{facts}\n\n{fenced_block(divergence.screen, 'text')}" if divergence.screen else facts


def _redact_screen(screen: str, redact: Redactor) -> str:
    """Redact each row behind a `|`, since the redactor cuts long text and strips its indent."""
    rows = TOKEN_SHAPES.sub(MASK, screen).split("\n")  # A private key spans rows.
    return "\n".join(redact(f"|{row}")[1:] for row in rows)
