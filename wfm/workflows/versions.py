"""The versions of workflows and of the contract, which are free text."""

import re


def raised(version: str) -> str:
    """The next minor version."""
    if not (found := re.match(r"(\D*\d+)(?:\.(\d+)((?:\.\d+)*))?", version)):
        return f"{version}.1"
    return f"{found[1]}.{int(found[2] or 0) + 1}{'.0' * (found[3] or '').count('.')}"


def version_order(version: str) -> tuple[int, ...]:
    numbers = [int(number) for number in re.findall(r"\d{1,18}", version)]
    return (*numbers, *[0] * (4 - len(numbers)))
