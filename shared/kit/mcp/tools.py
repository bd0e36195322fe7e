"""Turn the servers' tools into LangChain tools, each with a name of its own."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from mcp import types
from pydantic import Field

from ..turn.waiting import on_shared_loop, run_to_end
from .connection import Connection
from .file import Unusable
from .schemas import adapted

LONGEST_NAME = 64
# All that a server may put in a tool's `metadata`. Other keys there are the user's word.
HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class ServerTool(BaseTool):
    """LangChain's own is only async, tied to one loop, and keeps an argument called `config`."""

    connection: Connection = Field(exclude=True, repr=False)
    on_server: types.Tool = Field(exclude=True, repr=False)

    def _run(self, /, **arguments: Any) -> Any:
        return run_to_end(self._arun(**arguments))

    async def _arun(self, /, **arguments: Any) -> Any:
        words, *images = await on_shared_loop(self.connection.call(self.on_server, arguments))
        return [words, *images] if images else words["text"]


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
    said = tool.annotations.model_dump(by_alias=True) if tool.annotations else {}
    hints = {hint: said[hint] for hint in HINTS if said.get(hint) is not None}
    return ServerTool(
        name=name,
        description=connection.hide(tool.description or tool.name),
        args_schema=_hidden(adapted(tool.input_schema), connection),
        metadata=hints | ({} if name == tool.name else {"also_named": tool.name}),
        connection=connection,
        on_server=tool,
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
