"""Turn the servers' tools into LangChain tools, each with a name of its own."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from mcp import types
from pydantic import Field

from ...kit.turn.waiting import on_shared_loop, run_to_end
from .connection import Connection
from .file import Unusable
from .schemas import adapted

LONGEST_NAME = 64


class ServerTool(BaseTool):
    """No `StructuredTool`, which would keep an argument called `config` for itself."""

    connection: Connection = Field(exclude=True, repr=False)
    name_on_server: str

    def _run(self, /, **arguments: Any) -> str:
        return run_to_end(self._arun(**arguments))

    async def _arun(self, /, **arguments: Any) -> str:
        connection = self.connection
        try:
            result = await on_shared_loop(connection.call(self.name_on_server, arguments))
        except Exception as error:
            raise ToolException(
                f"The MCP server {connection.server.name!r} gave no result "
                f"({connection.explain(error)})."
            ) from ConnectionResetError()  # so the agent knows that the call may have run
        text = connection.hide(_as_text(result))
        if result.is_error:
            raise ToolException(text or "The tool failed, and did not say why.")
        return text


def tools_of(
    connections: Sequence[Connection], taken: Collection[str]
) -> tuple[list[BaseTool], list[str]]:
    """The tools, and a line for each one that is left out."""
    offered = [(connection, tool) for connection in connections for tool in connection.tools]
    wanted = Counter([*taken, *(_legal(tool.name) for _, tool in offered)])
    used = set(wanted)
    tools: list[BaseTool] = []
    faults = []
    for connection, tool in offered:
        server, name = connection.server.name, _legal(tool.name)
        if wanted[name] > 1:  # neither keeps it, so a call can't reach the wrong server
            used.add(name := _unused(_legal(f"{server}_{tool.name}"), used))
        try:
            tools.append(_tool(name, tool, connection))
        except Unusable as error:
            faults.append(f"The tool {tool.name!r} of MCP server {server!r} was left out: {error}.")
    return tools, faults


def _tool(name: str, tool: types.Tool, connection: Connection) -> BaseTool:
    hints = (
        tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
    )
    return ServerTool(
        name=name,
        description=connection.hide(tool.description or tool.name),
        args_schema=_hidden(adapted(tool.input_schema), connection),
        metadata=hints | ({} if name == tool.name else {"also_named": tool.name}),
        connection=connection,
        name_on_server=tool.name,
    )


def _hidden(value: Any, connection: Connection) -> Any:
    """A server may give its key as an argument's default."""
    if isinstance(value, dict):
        allowed = ("enum", "const", "type", "required")  # hidden, these would refuse valid calls
        return {k: one if k in allowed else _hidden(one, connection) for k, one in value.items()}
    if isinstance(value, list):
        return [_hidden(one, connection) for one in value]
    return connection.hide(value) if isinstance(value, str) else value


def _legal(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return (plain if re.match(r"[A-Za-z_]", plain) else f"_{plain}")[:LONGEST_NAME]


def _unused(name: str, used: Collection[str]) -> str:
    numbered = (f"{name[: LONGEST_NAME - 6]}_{number}" for number in range(2, len(used) + 3))
    return name if name not in used else next(one for one in numbered if one not in used)


def _as_text(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(map(_block_as_text, result.content))


def _block_as_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.ResourceLink):
        return f"[link: {block.uri}]"
    part = block.resource if isinstance(block, types.EmbeddedResource) else block
    return getattr(part, "text", f"[{block.type}, which can't be shown]")
