"""The setup commands (init, connect, hooks), and the two that agents call (hook, mcp)."""

import signal
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wfm
from wfm.agents import AGENTS
from wfm.cli.help import Group, examples
from wfm.cli.options import flag, json_option
from wfm.cli.output import is_interactive, print_json, print_result, safe, say, styled, warn
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH
from wfm.text import count

if TYPE_CHECKING:
    from wfm.memory.init import Initialised

_CONNECT_HELP = f"""Give a coding agent wfm's hooks, MCP server, skill and /workflow command.

AGENT is one of {", ".join(AGENTS)}.
Any other name, or `other`, gets the skill and a block in AGENTS.md.
Your own settings are kept. Run it again to update or repair wfm's entries.
"""


@click.command(
    "init", epilog=examples("wfm init", 'wfm init --test "npm test" --lint "npx eslint ."')
)
@click.option("--test", metavar="CMD", help="The test command. Default: detected.")
@click.option("--lint", metavar="CMD", help="The lint command. Default: detected.")
@json_option
def init(as_json: bool, **options: Any) -> None:
    """Set up the memory bank and the settings, or adopt an existing bank.

    It overwrites nothing and commits nothing, and is safe to run again.
    """
    result = wfm.init(**options)
    print_result(result, as_json, _init_lines(result))


@click.command(
    "connect",
    help=_CONNECT_HELP,
    epilog=examples("wfm connect claude codex", "wfm connect cursor --undo"),
)
@click.argument("agents", metavar="AGENT...", nargs=-1)
@flag("--undo", help="Remove wfm's entries.")
@json_option
def connect(agents: tuple[str, ...], undo: bool, as_json: bool) -> int:
    from wfm.maintenance.connect import connect

    report = connect(*agents, undo=undo)
    if as_json:
        print_json(asdict(report))
        return 0
    names = safe(", ".join(agent.agent for agent in report.agents))
    if report.files:
        say(f"Disconnected {names}." if undo else f"Connected {names}. Commit these to share them:")
    else:
        say(f"Nothing to undo for {names}." if undo else f"Already connected: {names}.")
    for file in report.files:
        say(f"  {styled(file.change, 'green')}  {safe(file.path)}")
    for agent in (agent for agent in report.agents if agent.by_hand):
        say("\n" + styled(f"Manual steps for {agent.agent}:", bold=True))
        for step in agent.by_hand:
            say(f"  - {safe(step)}")
        if agent.command:
            say(f"  Then type `{agent.command}` with a request, `status` or `approve`.")
    warn(*report.warnings)
    return 0


@click.group("hooks", cls=Group, epilog=examples("wfm hooks install"))
def hooks() -> None:
    """Install or remove the git hooks and the merge driver."""


@hooks.command("install", epilog=examples("wfm hooks install"))
@json_option
def install(as_json: bool) -> int:
    """Add wfm's hooks after any that you have. Run it again to repair them."""
    from wfm.maintenance.install_hooks import install

    report = install(Repo.discover())
    if as_json:
        print_json(asdict(report))
        return 0
    say(f"Installed: {', '.join([*report.installed, 'merge driver'])}.")
    if report.chained:
        say(f"Your own hooks still run: {', '.join(report.chained)}.")
    if report.to_add:
        say("git takes its hooks from a folder that wfm does not manage (see core.hooksPath).")
        say("Add each line at the top of its file, after any #! line; make a new file executable.")
    for file, line in report.to_add.items():
        say(f"\n{styled(file, bold=True)}\n{line}")
    _print_notes(report.notes)
    return 0


@hooks.command("uninstall", epilog=examples("wfm hooks uninstall"))
@json_option
def uninstall(as_json: bool) -> int:
    """Remove wfm's hooks, and restore yours."""
    from wfm.maintenance.install_hooks import uninstall

    report = uninstall(Repo.discover())
    if as_json:
        print_json(asdict(report))
        return 0
    say(f"Removed: {', '.join(report.removed)}." if report.removed else "Nothing was installed.")
    _print_notes(report.notes)
    return 0


@click.command(
    "hook",
    epilog=examples("wfm hook claude < event.json", after=f"AGENT is one of {', '.join(AGENTS)}."),
)
@click.argument("agent")
@json_option
def hook(agent: str, as_json: bool) -> int:
    """Handle a coding agent's hook event. `wfm connect` sets this up.

    The event comes on stdin, as JSON. Bad input or an internal error never blocks the agent.
    """
    # This command exists for the help. `wfm.__main__` handles an agent's call without click.
    from wfm.events import agent_hook

    return agent_hook.main([agent])


@click.command("mcp", epilog=examples("wfm mcp --directory shop"))
@click.option(
    "--directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The project, for a host that starts its servers elsewhere.",
)
@flag("--json", "as_json", help="Print the tools as one JSON object, and do not serve.")
def mcp(directory: Path, as_json: bool) -> None:
    """Serve wfm's tools and the memory bank to an agent, over MCP on stdin and stdout."""
    import asyncio

    from wfm.mcp.server import Server

    server = Server(directory.resolve())
    if as_json:
        tools = asyncio.run(server.list_tools())
        print_json({"tools": [t.model_dump(by_alias=True, exclude_none=True) for t in tools]})
        return
    if is_interactive():
        say("Agents start this server: see `wfm connect`. Press Ctrl-C to stop.", err=True)
    # Unwinding would wait for a thread that reads stdin. Exiting at once loses nothing.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, signal.SIG_DFL)
    # While it serves, descriptors 0 and 1 point away from the protocol, for children too.
    server.run("stdio")


def _init_lines(result: "Initialised") -> Iterator[str]:
    if result.adopted:
        yield f"Adopted {count(len(result.adopted), 'file')} in place."
    yield from (f"Created {path}" for path in result.created)
    for name, command in result.commands.items():
        source = f" (from {result.test_source})" if name == "test" and result.test_source else ""
        yield f"{name.title()} command: {command}{source}"
    if "test" not in result.commands:
        yield f"No test command was found: set commands.test in {CONFIG_PATH}"
    yield from (f"warning: {warning}" for warning in result.warnings)
    if result.created:
        yield "\nNext: `wfm save` to commit this, `wfm hooks install`, and `wfm session start`."
    else:
        yield "wfm is already set up here."


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        say(f"{styled('note:', 'cyan')} {safe(note)}")
