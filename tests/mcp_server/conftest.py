"""This folder is not called `mcp`, which would hide the SDK."""

import contextlib
import json
import os
import sys

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation


class Host:
    """The SDK's client, for tests that are not asynchronous."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def ask(self, method, *args):
        return self.portal.call(getattr(self.client, method), *args)

    def begin(self, tool, on_progress=None, **arguments):
        async def heard(progress, total, message):
            on_progress and on_progress(message)

        return self.portal.start_task_soon(
            lambda: self.client.call_tool(tool, arguments, progress_callback=heard)
        )

    def call(self, tool, **arguments):
        return self._document(self.begin(tool, **arguments).result(60), is_error=False)

    def error(self, tool, **arguments):
        return self._document(self.begin(tool, **arguments).result(60), is_error=True)["error"]

    def _document(self, result, is_error):
        assert bool(result.is_error) == is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content


@pytest.fixture
def serve(shared_training):
    """Starts `wfm mcp` in a directory, or else serves it from this process, which is quicker."""
    with start_blocking_portal() as portal, contextlib.ExitStack() as stack:

        def connect(cwd, *flags, stdio=False, name="test"):
            from wfm.mcp.server import Server

            program = StdioServerParameters(
                command=sys.executable,
                args=["-m", "wfm", "mcp", *flags],
                cwd=cwd,
                env=dict(os.environ),
            )
            info = Implementation(name=name, version="1")
            client = Client(program if stdio else Server(cwd), client_info=info)
            return Host(portal, stack.enter_context(portal.wrap_async_context_manager(client)))

        yield connect
