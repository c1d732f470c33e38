"""`wfm hook`, for the help. An agent's own call is taken by `wfm/__main__.py`, before click."""

import click

from wfm.cli.guide import examples
from wfm.cli.options import json_option
from wfm.events.agents import hook as door


@click.command(
    "hook",
    epilog=examples(
        "wfm hook claude < event.json", after=f"AGENT is one of {', '.join(door.AGENTS)}."
    ),
)
@click.argument("agent")
@json_option
def hook(agent: str, as_json: bool) -> int:
    """Answer a coding agent's event in its own protocol. `wfm connect` sets this up.

    The event comes on stdin, as JSON. Bad input or a fault never blocks the agent.
    """
    return door.main([agent])
