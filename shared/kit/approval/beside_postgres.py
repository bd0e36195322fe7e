"""A ledger in the database and schema of one of LangGraph's own Postgres checkpointers."""

import asyncio
from collections.abc import Callable
from typing import Any

from psycopg.conninfo import make_conninfo

from ..storage.postgres import Postgres
from ..turn.private import cursor_of
from ..turn.waiting import on_thread
from .ledger import Ledger

SCHEMA = "SELECT nspname::text FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid"
SCHEMA += " WHERE pg_class.oid = 'checkpoints'::regclass"


async def opener_for(saver: Any) -> Callable[[], Ledger]:
    """It gets a session of its own: a pool's connections come and go, and locks with them."""
    if not isinstance(saver.lock, asyncio.Lock):
        return await on_thread(_ask, saver)
    async with cursor_of(saver) as cursor:
        await cursor.execute(SCHEMA)
        return _opener(cursor.connection.info, (await cursor.fetchone())["nspname"])


def _ask(saver: Any) -> Callable[[], Ledger]:
    with cursor_of(saver) as cursor:
        return _opener(cursor.connection.info, cursor.execute(SCHEMA).fetchone()["nspname"])


def _opener(info: Any, schema: str) -> Callable[[], Ledger]:
    address = make_conninfo(info.dsn, password=info.password or None)
    location = f"postgresql://{info.host}:{info.port}/{info.dbname}"
    return lambda: Ledger(Postgres(address, schema, location))
