"""The files that an agent's host loads by itself, and which wfm does not repeat to it."""

import os

from wfm import globs
from wfm.agents.base import Agent
from wfm.memory.bank import Bank


def loaded_docs(bank: Bank, agent: Agent) -> set[str]:
    """Those that it loads at the start, and those that it loads on reaching their files."""
    if not bank.project_docs:
        return set()
    from wfm.memory.briefing.instructions import Instructions  # Slow to import, for a hook.

    # `CLAUDE.md` is often a symlink to `AGENTS.md`.
    at_start = ((bank.root / path).resolve() for path in Instructions(bank, agent).loaded)
    later = filter(globs.matcher(agent.instruction_files), bank.project_docs)
    return {*(os.path.relpath(file, bank.root) for file in at_start), *later}
