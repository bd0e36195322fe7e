"""Hold each server's connection open on the kit's shared loop, until the program leaves."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from ...kit.turn.text import clip, one_line
from ...kit.turn.waiting import on_shared_loop, run_to_end
from ..terminal import console
from .file import Server

START_SECONDS = 30
CLOSE_SECONDS = 6
MOST_PAGES = 100
LOG_TAIL = 100_000  # bytes
KEEPER = Path(__file__).with_name("keeper.py")


class Connection:
    def __init__(self, server: Server, secrets: Sequence[str]) -> None:
        self.server, self._secrets = server, secrets
        self.tools: list[Tool] = []
        self.fault = ""  # why it did not start
        self._client: Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._scope: anyio.CancelScope | None = None
        self._settled = asyncio.Event()
        self._refusal = ""

    async def open(self) -> None:
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + START_SECONDS)
        self._task = asyncio.create_task(self._hold(self._scope))
        await self._settled.wait()

    async def close(self) -> None:
        if self._task and self._scope:
            self._client = None
            self._scope.cancel()
            await asyncio.wait([self._task], timeout=CLOSE_SECONDS)

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            if not self._client:
                raise ConnectionError("the connection is closed")
            return await self._client.call_tool(tool, arguments)
        except Exception:
            if self._scope and self._scope.cancel_called:
                await asyncio.Event().wait()  # Ctrl-C: no failure to record as the call's result
            raise

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, httpx2.HTTPError | httpx2.InvalidURL):  # its words may quote the URL
            return type(error).__name__
        return self.hide(one_line(error, self._secrets)).rstrip(".")

    async def _hold(self, scope: anyio.CancelScope) -> None:
        """One task enters and leaves the client, as its library demands."""
        why = f"it did not answer within {START_SECONDS} seconds"
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    stack.enter_context(scope)
                    client = await stack.enter_async_context(await self._new_client(stack, log))
                    self.tools, self._client = await _all_tools(client), client
                    scope.deadline = float("inf")
                    self._settled.set()
                    await anyio.sleep_forever()
            except Exception as error:
                why = self._refusal or self._last_words(log) or self.explain(error)
        self._client = None
        if not self._settled.is_set():
            self.fault = f"The MCP server {self.server.name!r} did not start: {why.rstrip('.')}."
            self._settled.set()

    async def _new_client(self, stack: AsyncExitStack, log: TextIO) -> Client:
        server = self.server
        if server.url:
            web = httpx2.AsyncClient(
                headers=server.headers,
                timeout=httpx2.Timeout(START_SECONDS, read=None),  # each call has its own deadline
                event_hooks={"response": [self._note_refusal]},
            )
            await stack.enter_async_context(web)
            return Client(
                streamable_http_client(server.url, http_client=web, keep_open_on_network_error=True)
            )
        keeper = [sys.executable, "-I", "-S", str(KEEPER), str(os.getpid())]
        program, *words = server.command if os.name == "nt" else [*keeper, *server.command]
        how = StdioServerParameters(command=program, args=words, env=server.env, cwd=server.folder)
        return Client(stdio_client(how, errlog=log))

    async def _note_refusal(self, response: httpx2.Response) -> None:
        self._refusal = f"it answered HTTP {response.status_code}" if response.is_error else ""

    def _last_words(self, log: TextIO) -> str:
        """The line of its standard error that most likely says why it ended."""
        with suppress(OSError):
            log.seek(max(os.fstat(log.fileno()).st_size - LOG_TAIL, 0))
            lines = [line.strip() for line in self.hide(log.read()).splitlines() if line.strip()]
            telling = [line for line in lines if "error" in line.lower()] or lines
            return clip(telling[-1], 300) if telling else ""
        return ""


def connect(servers: Sequence[Server]) -> list[Connection]:
    """Start them all at once, and wait until each is ready or has failed."""
    secrets = sorted(set[str]().union(*(s.secrets() for s in servers)), key=len, reverse=True)
    connections = [Connection(server, secrets) for server in servers]
    console.before_leaving(lambda: _wait_for([one.close() for one in connections]))
    _wait_for([one.open() for one in connections])
    return connections


def _wait_for(jobs: list[Coroutine[Any, Any, None]]) -> None:
    async def together() -> None:
        await asyncio.gather(*map(on_shared_loop, jobs))

    run_to_end(together())


async def _all_tools(client: Client) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(MOST_PAGES if client.server_capabilities.tools else 0):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return list(tools.values())
