"""Takes secrets and this machine's paths out of an outcome, before it is kept or shown."""

from dataclasses import replace
from pathlib import Path

from wfm.store.known_values import MASK
from wfm.store.redact import TOKEN_SHAPES, Redactor
from wfm.terminal.driver import Outcome


def masked(outcome: Outcome, root: Path) -> Outcome:
    scenario, divergence = outcome.scenario, outcome.divergence
    redact = Redactor.for_checkout(root, scenario.env)
    if divergence:
        divergence = replace(
            divergence,
            expected=redact(divergence.expected),
            actual=redact(divergence.actual),
            screen=_screen(divergence.screen, redact),
        )
    scenario = scenario.model_copy(update={"command": redact(scenario.command), "env": {}})
    return replace(outcome, scenario=scenario, divergence=divergence)


def _screen(screen: str, redact: Redactor) -> str:
    """Row by row, and behind a bar, as the redactor cuts long text and strips its indent."""
    rows = TOKEN_SHAPES.sub(MASK, screen).split("\n")  # A private key spans rows.
    return "\n".join(redact(f"|{row}")[1:] for row in rows)
