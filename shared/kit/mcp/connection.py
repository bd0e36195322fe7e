"""Hold each server's connection open on the kit's shared loop, with its keys out of sight."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

import httpx2
from fastmcp import Client
from fastmcp.telemetry import suppress_fastmcp_telemetry
from langchain.mcp import as_langchain_tool
from langchain_core.tools import ToolException
from mcp.types import Tool

from ..turn.text import clip, one_line
from ..turn.waiting import on_shared_loop, run_to_end
from .file import Server
from .results import readable
from .transports import transport_for

START_SECONDS = 30
STOP_SECONDS = 6
LOG_TAIL = 100_000  # bytes


class Connection(Client[Any]):
    def __init__(self, server: Server, secrets: Sequence[str]) -> None:
        self.server, self._secrets = server, secrets
        self.tools: list[Tool] = []
        self.fault = ""  # why it did not start
        self._refusal, self._is_stopped = "", False
        self._starting: asyncio.Task[None] | None = None
        self._log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        super().__init__(transport_for(server, self._log, self._note_refusal), log_handler=_unheard)

    async def start(self) -> None:
        self._starting = asyncio.create_task(self._start())
        try:
            await asyncio.wait_for(self._starting, START_SECONDS)
        except Exception as error:
            why = self._refusal or self._last_words() or self._explain(error)
            if isinstance(error, TimeoutError):
                why = f"it did not answer within {START_SECONDS} seconds"
            self.fault = f"The MCP server {self.server.name!r} did not start: {why.rstrip('.')}."
            await self.stop()

    async def stop(self) -> None:
        self._is_stopped = True
        if self._starting:
            self._starting.cancel()
        await asyncio.wait([asyncio.create_task(self.close())], timeout=STOP_SECONDS)  # type: ignore[no-untyped-call]
        self._log.close()

    async def call(self, tool: Tool, arguments: dict[str, Any]) -> list[Any]:
        """The result, as LangChain's content blocks."""
        try:
            if self._is_stopped or not self.is_connected():  # the library would start it again
                raise ConnectionError("the connection is closed")
            adapted: Any = await as_langchain_tool(tool, self)
            blocks, _ = await adapted.coroutine(**arguments)
            return list(blocks)
        except Exception as error:
            if isinstance(error, ToolException) and not error.__cause__:  # the tool's own words
                raise
            if self._is_stopped:  # after Ctrl-C, leave before this is recorded as the result
                await asyncio.sleep(STOP_SECONDS)
            raise ToolException(
                f"The MCP server {self.server.name!r} gave no result ({self._explain(error)})."
            ) from ConnectionResetError()  # so the agent knows that the call may have run

    async def call_tool(self, name: str, arguments: Any = None, **_: Any) -> Any:
        """What LangChain's tool calls. That would fail on audio, and drop data and links' names."""
        with suppress_fastmcp_telemetry():  # its spans quote errors, keys and all
            return readable(await self.call_tool_mcp(name, arguments), self.hide)

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    async def _start(self) -> None:
        await self.__aenter__()  # type: ignore[no-untyped-call]
        if self.server_capabilities and self.server_capabilities.tools:
            self.tools = list({tool.name: tool for tool in await self.list_tools()}.values())

    async def _note_refusal(self, response: httpx2.Response) -> None:
        self._refusal = f"it answered HTTP {response.status_code}" if response.is_error else ""

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, httpx2.HTTPError | httpx2.InvalidURL):  # its words may quote the URL
            return type(error).__name__
        inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        return (
            self._explain(inner) if inner else self.hide(one_line(error, self._secrets)).rstrip(".")
        )

    def _last_words(self) -> str:
        """The line of its standard error that most likely says why it ended."""
        self._log.seek(max(os.fstat(self._log.fileno()).st_size - LOG_TAIL, 0))
        lines = [line.strip() for line in self.hide(self._log.read()).splitlines() if line.strip()]
        telling = [line for line in lines if "error" in line.lower()] or lines
        return clip(telling[-1], 300) if telling else ""


def connect(servers: Sequence[Server], at_exit: Callable[..., object]) -> list[Connection]:
    """Start them all at once, and wait until each is ready or has failed."""
    secrets = sorted(set[str]().union(*(s.secrets() for s in servers)), key=len, reverse=True)
    connections = [Connection(server, secrets) for server in servers]
    at_exit(lambda: _wait_for([one.stop() for one in connections]))
    _wait_for([one.start() for one in connections])
    return connections


def _wait_for(jobs: list[Coroutine[Any, Any, None]]) -> None:
    async def together() -> None:
        await asyncio.gather(*map(on_shared_loop, jobs))

    run_to_end(together())


async def _unheard(message: object) -> None:
    """The library would print a server's log messages, which may quote its key."""
