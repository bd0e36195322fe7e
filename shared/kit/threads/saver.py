"""LangGraph's checkpointers, for sync and async callers alike."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from ..approval.ledger import Ledger
from ..storage.sqlite import Sqlite


class Saver(BaseCheckpointSaver[str]):
    """Gives a sync checkpointer its async methods, and a ledger."""

    ledger: Ledger  # where the gate and the tools of any graph on this saver find it

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for checkpoint in await asyncio.to_thread(lambda: [*self.list(*args, **kwargs)]):
            yield checkpoint

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await asyncio.to_thread(self.put_writes, *args, **kwargs)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aget_delta_channel_history(self, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_delta_channel_history, **kwargs)


class FileSaver(Saver, SqliteSaver):
    def __init__(self, database: Sqlite, ledger: Ledger) -> None:
        SqliteSaver.__init__(self, database.connection)
        self.lock = database.mutex  # one connection, so one lock
        self.ledger = ledger
