"""The autonomy levels, which say how much a run may do without a person."""

from typing import Final, Literal, get_args

from wfm.errors import InputError
from wfm.text import did_you_mean

AutonomyLevel = Literal["dry-run", "assist", "guarded", "autonomous"]
AUTONOMY_LEVELS: tuple[str, ...] = get_args(AutonomyLevel)
"""From the least autonomy to the most."""
DEFAULT_AUTONOMY: Final = "guarded"


def parse_autonomy(typed: str | None) -> str | None:
    level = typed and normalize_autonomy(typed)
    if level and level not in AUTONOMY_LEVELS:
        hint = did_you_mean(level, AUTONOMY_LEVELS)
        raise InputError(f'"{typed}" is not an autonomy level', hint)
    return level or None


def normalize_autonomy(typed: object) -> str:
    """`Dry_Run` is `dry-run`. The result need not be a level."""
    return str(typed).strip().lower().replace("_", "-")
