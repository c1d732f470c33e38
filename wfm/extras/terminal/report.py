"""Divergences as findings and as text, for a person or an agent to act on."""

import re
from collections.abc import Callable, Iterable, Sequence

from wfm.extras.terminal.player import Divergence, Kind, Outcome
from wfm.extras.terminal.scenario import Scenario
from wfm.text import count, fenced, one_line, some

_SEVERITY = {
    Kind.CRASH: "CRITICAL",
    Kind.NOT_STARTED: "CRITICAL",
    Kind.SPEC_DIVERGENCE: "HIGH",
    Kind.STATE_MISMATCH: "MEDIUM",
}
_SCREENS = 5
_LISTED = 25


def as_text(outcomes: Sequence[Outcome]) -> str:
    if not outcomes:
        return "No scenario was played."
    failed = [(each.scenario, each.divergence) for each in outcomes if each.divergence]
    commands = dict.fromkeys(f"`{one_line(each.scenario.command, 80)}`" for each in outcomes)
    lines = [
        f"{len(outcomes) - len(failed):,} of {count(len(outcomes), 'scenario')} passed, "
        f"running {some(list(commands), 3)}."
    ]
    for number, (scenario, divergence) in enumerate(failed[:_LISTED]):
        place, name = f"{scenario.path}:{divergence.line}", one_line(scenario.name, 80)
        lines.append(f"{place}: {divergence.kind.value} at step {divergence.step} of {name}")
        if number < _SCREENS:
            lines += [f"  expected: {divergence.expected}", f"  actual: {divergence.actual}"]
            lines += (f"  | {row}".rstrip() for row in divergence.screen.splitlines())
    if len(failed) > _SCREENS:
        lines.append(f"`wfm dashboard` shows all {len(failed):,}, each with its screen.")
    return "\n".join(lines)


def as_findings(outcomes: Iterable[Outcome]) -> list[dict[str, object]]:
    return [_finding(each.scenario, each.divergence) for each in outcomes if each.divergence]


def without_output(text: str, mask: Callable[[str], str]) -> str:
    """`as_text` or a finding's description, with no screen, and with what was seen masked."""
    bare = re.sub(r"\n  \|.*", "", text.partition("\n\n```")[0])
    return re.sub(r"(?m)^(  actual: |- Actual: )(.*)", lambda seen: seen[1] + mask(seen[2]), bare)


def _finding(scenario: Scenario, divergence: Divergence) -> dict[str, object]:
    name = one_line(scenario.name, 80)
    summary = f"expected {divergence.expected}"
    if divergence.kind is Kind.NOT_STARTED:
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
    return f"{facts}\n\n{fenced(divergence.screen, 'text')}" if divergence.screen else facts
