"""Drives coding agents headless: one file for each."""

import pkgutil
import re
import shutil

from wfm.agents.base import HINTS, AgentError, Driver
from wfm.errors import InputError
from wfm.text import did_you_mean

_PACKAGES = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
}
_BUILT_IN = {
    "claude": "wfm.agents.claude:CLAUDE_AGENT",
    "codex": "wfm.agents.codex:CODEX_AGENT",
    "gemini": "wfm.agents.gemini:GEMINI_AGENT",
}
_COMMAND_CLASSES = {"acp": "wfm.agents.acp:AcpAgent", "cmd": "wfm.agents.cmd:CommandAgent"}
_SHELL_WORDS = {"cd", "exec", "export", "set", "read", "exit", "trap", "eval", "source", "."}
_SHELL_WORDS |= {"if", "for", "while", "until", "case", "command", "unset", "ulimit", "umask"}


def get_driver(spec: str) -> Driver:
    """The agent for `claude`, `codex`, `gemini`, `acp:COMMAND` or `cmd:COMMAND`."""
    kind, command = _parse(spec)
    # Only the one that is asked for is imported, since the ACP library is slow to load.
    found = pkgutil.resolve_name((_COMMAND_CLASSES if command else _BUILT_IN)[kind])
    agent: Driver = found(command) if command else found
    return agent


def require_driver(spec: str) -> Driver:
    """Like `named`, but raises `AgentError` now if the agent's program is not installed."""
    kind, command = _parse(spec)
    program = _program(command) if command else kind
    if program and shutil.which(program) is None:
        raise not_installed(program)
    return get_driver(spec)


def not_installed(program: str) -> AgentError:
    hint = HINTS["missing"]
    if program in _PACKAGES:
        hint = f"install it with `npm install -g {_PACKAGES[program]}`, or choose another agent"
    return AgentError("missing", f'the agent\'s program "{program}" is not installed', hint)


def _parse(spec: str) -> tuple[str, str]:
    kind, colon, command = spec.partition(":")
    kind = kind.strip().lower()
    if (kind in _PACKAGES and not colon) or (kind in _COMMAND_CLASSES and command.strip()):
        return kind, command
    if kind in _COMMAND_CLASSES:
        raise InputError(f'the agent "{spec}" names no command', f'write "{kind}:COMMAND"')
    known = [*_PACKAGES, *(f"{name}:COMMAND" for name in _COMMAND_CLASSES)]
    typed = f"{kind}:COMMAND" if colon and kind not in _PACKAGES else re.split("[-_: ]", spec)[0]
    raise InputError(f'unknown agent "{spec}"', did_you_mean(typed, known))


def _program(command: str) -> str | None:
    """The first word, unless only a shell in the agent's own directory could tell what it is."""
    word = command.split()[0]
    plain = re.fullmatch(r"(?:/(?:[\w.-]*/)*)?[\w.-]+", word) and word not in _SHELL_WORDS
    return word if plain else None
