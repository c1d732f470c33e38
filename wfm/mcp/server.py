"""The MCP server: registers the tools, and serves the memory bank's files as resources."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError, ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import (
    INVALID_PARAMS,
    CallToolResult,
    InputRequiredResult,
    Resource,
    ResourceTemplate,
)
from pydantic import AnyUrl, ValidationError

import wfm
from wfm.agents.policy.checkout import find_wfm_root
from wfm.errors import InputError, WfmError
from wfm.mcp import calls, stdio
from wfm.mcp.tools import ANNOTATIONS, Tools
from wfm.memory.bank import Bank
from wfm.text import UNSAFE_CHARACTERS, did_you_mean, join_first

_MARKDOWN = "text/markdown"
_PREFIX = "wfm://memory/"

_TEMPLATE = ResourceTemplate(
    uri_template=f"{_PREFIX}{{+path}}",
    name="memory",
    description="A file of the memory bank, by the path that a tool returned.",
    mime_type=_MARKDOWN,
)


_INSTRUCTIONS = """\
wfm keeps this project's memory, and guides you through workflows whose checks it runs itself.
Where a prompt or a hint names a command such as `wfm submit`, call the tool of that name.
If `submit` or `prove` times out, its checks go on: call it again with the same arguments.
Only the user can approve, answer, skip or retry. When a run is waiting, stop and tell the user."""
_NOT_IN_USE = """
This project does not use wfm yet. Call only `prove` here, unless the user asks for more."""


class Server(MCPServer[Any]):
    def __init__(self, cwd: Path) -> None:
        # A plugin starts the server in every project, where `briefing` would create a bank.
        instructions = _INSTRUCTIONS + ("" if find_wfm_root(str(cwd)) else _NOT_IN_USE)
        super().__init__(
            "wfm", instructions=instructions, version=wfm.__version__, log_level="WARNING"
        )
        self.cwd = cwd
        for name, annotations in ANNOTATIONS.items():
            method = getattr(Tools(cwd), name)
            self.add_tool(
                method, description=" ".join(method.__doc__.split()), annotations=annotations
            )

    async def run_stdio_async(self) -> None:
        server = self._lowlevel_server
        async with stdio.streams() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Reject unknown arguments. The SDK would drop them, and so lose a misnamed answer."""
        known = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in known:
            hint = f"the tools are {', '.join(known)}; only the user can approve or skip"
            raise MCPError(INVALID_PARAMS, f'no tool is called "{name}": {hint}')
        for unknown in arguments.keys() - known[name].keys():
            problem = f'{name} takes no argument "{unknown}"'
            return calls.failure(InputError(problem, did_you_mean(unknown, known[name])))
        # Models often give null for what they mean to leave out.
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            return await super().call_tool(name, given, context)
        except ToolError as error:
            if not isinstance(invalid := error.__cause__, ValidationError):
                raise
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
            hint = f"{name} takes {', '.join(known[name])}"
            return calls.failure(InputError(join_first(list(problems), 5), hint))

    async def list_resources(self) -> list[Resource]:
        return await asyncio.to_thread(_list_bank_files, self.cwd)

    async def list_resource_templates(self) -> list[ResourceTemplate]:
        return [_TEMPLATE]

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[Any, Any] | None = None
    ) -> list[ReadResourceContents]:
        text = await asyncio.to_thread(_read_bank_file, self.cwd, str(uri))
        return [ReadResourceContents(text, _MARKDOWN)]


def _list_bank_files(cwd: Path) -> list[Resource]:
    """List the resources. Hosts do so at start-up in any folder, so no bank is not an error."""
    try:
        paths = [path for path in Bank.open(cwd).files if not UNSAFE_CHARACTERS.search(path)]
    except (WfmError, OSError):
        return []
    return [Resource(uri=_PREFIX + quote(path), name=path, mime_type=_MARKDOWN) for path in paths]


def _read_bank_file(cwd: Path, uri: str) -> str:
    """Read a resource. The URI is looked up in the bank's file list, so it cannot escape it."""
    try:
        bank, path = Bank.open(cwd), unquote(uri.removeprefix(_PREFIX))
        if uri.startswith(_PREFIX) and path in bank.files:
            return bank.text(path)
    except WfmError as error:
        raise ResourceError(f"{error.message}: {error.hint}") from None
    except OSError as error:
        raise ResourceError(f"{uri}: {error.strerror}") from None
    raise ResourceNotFoundError(f"{uri} is not a memory bank file: use `recall` to find one")
