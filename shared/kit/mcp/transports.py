"""Choose FastMCP's transport for a server."""

import os
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from typing import Any, TextIO

import httpx2
from fastmcp.client.transports import ClientTransport, SSETransport, StdioTransport
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from . import keeper
from .file import Server

LARGEST_EVENT = 32 * 2**20  # bytes: the library's 1 MB is too little for a screenshot


def transport_for(server: Server, log: TextIO, on_response: Callable[..., Any]) -> ClientTransport:
    def new_client(**_: Any) -> httpx2.AsyncClient:
        """FastMCP's own would carry the headers along a redirect to another host."""
        hooks = {"response": [on_response]}  # the start and each call have their own deadlines
        return httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks=hooks)

    if server.url and server.is_sse:
        return SSETransport(server.url, httpx_client_factory=new_client)  # type: ignore[arg-type]
    if server.url:
        return _LastingHttp(server.url, new_client)
    kept = [sys.executable, "-I", "-S", keeper.__file__, str(os.getpid()), *server.command]
    program, *words = server.command if os.name == "nt" else kept
    return StdioTransport(program, words, server.env, str(server.folder), log_file=log)


class _LastingHttp(ClientTransport):
    """With FastMCP's own, one network error would end the session for good."""

    def __init__(self, url: str, new_client: Callable[[], httpx2.AsyncClient]) -> None:
        self._url, self._new_client = url, new_client

    @asynccontextmanager
    async def connect_session(self, **options: Any) -> AsyncGenerator[ClientSession]:
        how: dict[str, Any] = {
            "keep_open_on_network_error": True,
            "max_sse_event_size": LARGEST_EVENT,
        }
        async with (
            self._new_client() as web,
            streamable_http_client(self._url, http_client=web, **how) as streams,
            ClientSession(*streams, **options) as session,
        ):
            yield session
