"""`wfm hooks`."""

from dataclasses import asdict

import click

from wfm.agents import AGENTS
from wfm.cli.help import Group, examples
from wfm.cli.options import json_option
from wfm.cli.output import print_json, safe, say, styled
from wfm.events import agent_hook
from wfm.git.repo import Repo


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
        say("git takes its hooks from a folder that is not wfm's to change (see core.hooksPath).")
        say("Add each line at the top of its file, after any #! line; make a new file executable.")
    for file, line in report.to_add.items():
        say(f"\n{styled(file, bold=True)}\n{line}")
    _print_notes(report.notes)
    return 0


@hooks.command("uninstall", epilog=examples("wfm hooks uninstall"))
@json_option
def uninstall(as_json: bool) -> int:
    """Remove wfm's hooks, and put yours back as they were."""
    from wfm.maintenance.install_hooks import uninstall

    report = uninstall(Repo.discover())
    if as_json:
        print_json(asdict(report))
        return 0
    say(f"Removed: {', '.join(report.removed)}." if report.removed else "Nothing was installed.")
    _print_notes(report.notes)
    return 0


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        say(f"{styled('note:', 'cyan')} {safe(note)}")


# MERGED cli.hook: `wfm hook`, for the help. An agent's own call is taken by `wfm/__main__.py`,
# before click.


@click.command(
    "hook",
    epilog=examples("wfm hook claude < event.json", after=f"AGENT is one of {', '.join(AGENTS)}."),
)
@click.argument("agent")
@json_option
def hook(agent: str, as_json: bool) -> int:
    """Answer a coding agent's event in its own protocol. `wfm connect` sets this up.

    The event comes on stdin, as JSON. Bad input or a fault never blocks the agent.
    """
    return agent_hook.main([agent])
