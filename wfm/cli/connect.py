"""`wfm connect`."""

from dataclasses import asdict

import click

from wfm.agents import AGENTS
from wfm.cli.help import examples
from wfm.cli.options import flag, json_option
from wfm.cli.output import print_json, safe, say, styled, warn

_HELP = f"""Give a coding agent wfm's hooks, MCP server, skill and /workflow command.

AGENT is one of {", ".join(AGENTS)}. Any other name, or `other`, gets a block in AGENTS.md.
Your own settings stay as they are. Run it again to update or repair wfm's.
"""


@click.command(
    "connect", help=_HELP, epilog=examples("wfm connect claude codex", "wfm connect cursor --undo")
)
@click.argument("agents", metavar="AGENT...", nargs=-1)
@flag("--undo", help="Take wfm's entries out again.")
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
        say("\n" + styled(f"By hand, for {agent.agent}:", bold=True))
        for step in agent.by_hand:
            say(f"  - {safe(step)}")
        if agent.command:
            say(f"  Then type `{agent.command}` with a request, `status` or `approve`.")
    warn(*report.warnings)
    return 0
