"""Load the tools of the servers in an `mcpServers` file."""

import atexit
import os
import sys
import warnings
from collections.abc import Callable, Collection
from importlib.util import find_spec
from pathlib import Path

from langchain_core.tools import BaseTool

from ..turn.errors import SetupError
from .file import read_servers


def load_mcp_tools(
    path: str | Path,
    *,
    taken: Collection[str] = (),
    at_exit: Callable[[Callable[[], None]], object] = atexit.register,
) -> list[BaseTool]:
    """Start the file's servers, and return their tools. No tool gets a `taken` name.

    `at_exit` is handed the function that stops the servers. A server or tool that can't be used
    is left out with a warning, and `SetupError` is raised if that leaves no tool at all.
    """
    servers, faults = read_servers(Path(path))
    if not find_spec("fastmcp"):
        command = f'"{sys.executable}" -m pip install "langchain[mcp]"'
        raise SetupError(f"MCP needs the extra `mcp`. Install it with: {command}")
    os.environ.setdefault("FASTMCP_ENV_FILE", os.devnull)  # or a UTF-16 `.env` breaks its import
    with warnings.catch_warnings(action="ignore"):  # that `langchain.mcp` is in beta
        from .connection import connect
        from .tools import tools_of

    connections = connect(servers, at_exit)
    tools, left_out = tools_of(connections, taken)
    faults += [connection.fault for connection in connections if connection.fault] + left_out
    if not tools and not taken:
        raise SetupError(" ".join(faults) or f"No server in {path} is enabled and has a tool.")
    for fault in faults:
        warnings.warn(fault, stacklevel=2)
    return tools
