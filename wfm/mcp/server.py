"""Joins the tools and the resources to the SDK."""

import asyncio
from pathlib import Path
from typing import Any

from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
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
from wfm.errors import InputError
from wfm.mcp import resources, results
from wfm.mcp.tools import HINTS, Tools
from wfm.wording import nearest, some

_INSTRUCTIONS = """\
wfm keeps this project's memory, and leads you through workflows whose checks it runs itself.
Where a prompt or a hint names a command such as `wfm submit`, call the tool of that name.
Only the user approves, answers, skips or retries: when a run waits for them, stop and say so."""


class Server(MCPServer[Any]):
    def __init__(self, cwd: Path) -> None:
        super().__init__(
            "wfm", instructions=_INSTRUCTIONS, version=wfm.__version__, log_level="WARNING"
        )
        self.cwd = cwd
        for name, hints in HINTS.items():
            method = getattr(Tools(cwd), name)
            self.add_tool(method, description=" ".join(method.__doc__.split()), annotations=hints)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """The SDK drops an argument that it does not know, which would lose a misnamed answer."""
        known = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in known:
            hint = f"the tools are {', '.join(known)}; to approve or skip is for the user"
            raise MCPError(INVALID_PARAMS, f'no tool is called "{name}": {hint}')
        for stray in arguments.keys() - known[name].keys():
            problem = f'{name} takes no argument "{stray}"'
            return results.failure(InputError(problem, nearest(stray, known[name])))
        # Models often give null for what they mean to leave out.
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            return await super().call_tool(name, given, context)
        except ToolError as error:
            if not isinstance(invalid := error.__cause__, ValidationError):
                raise
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
            hint = f"{name} takes {', '.join(known[name])}"
            return results.failure(InputError(some(list(problems), 5), hint))

    async def list_resources(self) -> list[Resource]:
        return await asyncio.to_thread(resources.listed, self.cwd)

    async def list_resource_templates(self) -> list[ResourceTemplate]:
        return [resources.TEMPLATE]

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[Any, Any] | None = None
    ) -> list[ReadResourceContents]:
        text = await asyncio.to_thread(resources.read, self.cwd, str(uri))
        return [ReadResourceContents(text, resources.MARKDOWN)]
