"""`wfm mcp`."""

import signal
from pathlib import Path

import click

from wfm.cli.help import examples
from wfm.cli.options import flag
from wfm.cli.output import is_interactive, print_json, say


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
    """Serve wfm's tools and the memory bank to an agent, by MCP on stdin and stdout."""
    import asyncio

    from wfm.mcp.server import Server

    server = Server(directory.resolve())
    if as_json:
        tools = asyncio.run(server.list_tools())
        print_json({"tools": [t.model_dump(by_alias=True, exclude_none=True) for t in tools]})
        return
    if is_interactive():
        say("This is for an agent to start: see `wfm connect`. Ctrl-C ends it.", err=True)
    # Unwinding would wait for a thread that reads stdin. A kill loses nothing, and ends any gate.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, signal.SIG_DFL)
    # While it serves, the SDK points descriptors 0 and 1 away from the protocol, for children too.
    server.run("stdio")
