"""The coding agents that wfm knows. To add one, write its module and list it in `AGENTS`.

An agent's hook imports this package on every tool call. So the agents' modules, `base`, `hooks` and
`stream` import nothing slow at the top: no dataclasses, pathlib or subprocess.
"""

import re
from typing import TYPE_CHECKING

from wfm.agents import claude, cline, codex, copilot, cursor, gemini, opencode
from wfm.agents.base import HINTS, Agent, AgentError
from wfm.errors import InputError
from wfm.text import did_you_mean

if TYPE_CHECKING:
    from wfm.agents.headless import Driver

AGENTS: dict[str, Agent] = {
    module.AGENT.name: module.AGENT
    for module in (claude, codex, gemini, opencode, copilot, cline, cursor)
}
COMMAND_DRIVERS = ("acp", "cmd")
"""The drivers that take any program, as `acp:COMMAND` and `cmd:COMMAND`."""

_SHELL_WORDS = {"cd", "exec", "export", "set", "read", "exit", "trap", "eval", "source", "."}
_SHELL_WORDS |= {"if", "for", "while", "until", "case", "command", "unset", "ulimit", "umask"}


def headless_agents() -> list[str]:
    """The names of the agents that wfm can start itself."""
    return [agent.name for agent in AGENTS.values() if agent.session]


def driver_choices() -> list[str]:
    """What `get_driver` accepts, as help texts list it."""
    return [*headless_agents(), *(f"{name}:COMMAND" for name in COMMAND_DRIVERS)]


def get_driver(spec: str) -> "Driver":
    """The driver for an agent's name, `acp:COMMAND` or `cmd:COMMAND`."""
    from wfm.agents import cmd, headless

    name, command = _parse(spec)
    if name == "acp":
        from wfm.agents import acp  # Its library is slow to load.

        return acp.AcpDriver(command)
    return cmd.CommandDriver(command) if name == "cmd" else headless.StreamDriver(AGENTS[name])


def require_driver(spec: str) -> "Driver":
    """Like `get_driver`, but raises `AgentError` now if the agent's program is not installed."""
    import shutil

    name, command = _parse(spec)
    program = _program_in(command) if command else AGENTS[name].program
    if program and shutil.which(program) is None:
        raise not_installed(program)
    return get_driver(spec)


def not_installed(program: str) -> AgentError:
    install = {agent.program: agent.install for agent in AGENTS.values()}.get(program)
    hint = f"install it with `{install}`, or choose another agent" if install else HINTS["missing"]
    return AgentError("missing", f'the agent\'s program "{program}" is not installed', hint)


def _parse(spec: str) -> tuple[str, str]:
    name, colon, command = spec.partition(":")
    name = name.strip().lower()
    is_agent = name in headless_agents()
    if (is_agent and not colon) or (name in COMMAND_DRIVERS and command.strip()):
        return name, command
    if name in COMMAND_DRIVERS:
        raise InputError(f'the agent "{spec}" names no command', f'write "{name}:COMMAND"')
    typed = f"{name}:COMMAND" if colon and not is_agent else re.split("[-_: ]", spec)[0]
    raise InputError(f'unknown agent "{spec}"', did_you_mean(typed, driver_choices()))


def _program_in(command: str) -> str | None:
    """The command's first word, unless only a shell in the agent's directory could resolve it."""
    word = command.split()[0]
    is_plain = re.fullmatch(r"(?:/(?:[\w.-]*/)*)?[\w.-]+", word) and word not in _SHELL_WORDS
    return word if is_plain else None
