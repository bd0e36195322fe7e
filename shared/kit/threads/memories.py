"""LangGraph's SQLite store, for sync and async callers and for several processes at once."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import orjson
from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from ..storage.database import map_text
from ..storage.sqlite import Sqlite
from ..turn.text import encodable
from .migrations import migrate


class SharedStore(SqliteStore):
    def __init__(self, database: Sqlite) -> None:
        super().__init__(database.connection, deserializer=orjson.loads)  # type: ignore[arg-type]
        self._db = database
        self.setup()

    def setup(self) -> None:
        with self._cursor() as cursor:
            cursor.execute("CREATE TABLE IF NOT EXISTS store_migrations (v INTEGER PRIMARY KEY)")
            migrate(cursor.execute, "store_migrations", self.MIGRATIONS, self._db.location)
        self.is_setup = True

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return super().batch(map_text(list(ops), encodable))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    @contextmanager
    def _cursor(self, *, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._db.transaction() as connection, closing(connection.cursor()) as cursor:
            # After a plain BEGIN, a read that turns into a write fails instead of waiting.
            cursor.execute("BEGIN IMMEDIATE")
            yield cursor
