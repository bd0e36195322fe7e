"""The store in Postgres: its tables, and LangGraph's checkpointer and store on its session."""

import asyncio
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import Item, Op, Result
from langgraph.store.postgres import PostgresStore

from ..approval.ledger import Ledger
from ..storage.database import lock_of
from ..storage.postgres import UNSTORABLE, Postgres, escaped, unescaped
from .migrations import ADDED_IN_FORMAT_2, migrate, too_new
from .saver import Saver

FORMAT = 2
TABLES = """
CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO format VALUES (1);
CREATE TABLE threads (
    thread TEXT PRIMARY KEY, pattern TEXT, owner TEXT, options TEXT NOT NULL, task TEXT NOT NULL,
    started_from TEXT, status TEXT NOT NULL, result TEXT NOT NULL, updated FLOAT8 NOT NULL
);
CREATE INDEX open_threads ON threads (updated) WHERE status IN ('paused', 'running');
CREATE TABLE events (position BIGSERIAL PRIMARY KEY, thread TEXT NOT NULL, event TEXT NOT NULL);
CREATE INDEX events_of_thread ON events (thread);
"""


def open_schema(url: str) -> Postgres:
    database = Postgres(url)
    try:
        with database.setting_up() as session:
            if not database.has_table("format"):
                session.execute(TABLES)
            if database.rows("SELECT 1 FROM format WHERE version > ?", FORMAT):
                raise too_new(database.location)
            if database.rows("SELECT 1 FROM format WHERE version < ?", FORMAT):
                database.create(ADDED_IN_FORMAT_2)
                database.change("UPDATE format SET version = ?", FORMAT)
            _migrate(database, "checkpoint_migrations", PostgresSaver.MIGRATIONS)
    except BaseException:
        database.close()
        raise
    return database


def _migrate(database: Postgres, log: str, migrations: Sequence[str]) -> None:
    with database.setting_up() as session:
        if not database.has_table(log):  # asked first: a role may have no right to create
            session.execute(f"CREATE TABLE {log} (v INTEGER PRIMARY KEY)")
        migrate(session.execute, log, migrations, database.location)


class _OnSession:
    """Has LangGraph's classes work on the store's session, in place of a connection of theirs."""

    _db: Postgres

    def setup(self) -> None:
        """Opening it has done that."""

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        with self._db.transaction() as session, session.cursor(binary=True) as cursor:
            yield cursor


@dataclass
class _AsBlob:
    """LangGraph keeps a plain text or number in JSONB, which takes no NUL and no NaN."""

    value: str | float


class ServerSaver(_OnSession, Saver, PostgresSaver):
    def __init__(self, database: Postgres, ledger: Ledger) -> None:
        PostgresSaver.__init__(self, None)  # type: ignore[arg-type]
        self._db, self.ledger = database, ledger

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, *args: Any, **kwargs: Any) -> Any:
        values = {name: _storable(value) for name, value in checkpoint["channel_values"].items()}
        with self._db.transaction(lock_of(config["configurable"]["thread_id"])):
            return super().put(config, {**checkpoint, "channel_values": values}, *args, **kwargs)

    def put_writes(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> None:
        with self._db.transaction(lock_of(config["configurable"]["thread_id"])):
            super().put_writes(config, *args, **kwargs)

    def delete_thread(self, thread_id: str) -> None:
        with self._db.transaction(lock_of(thread_id)):
            super().delete_thread(thread_id)

    def list(self, *args: Any, **kwargs: Any) -> Iterator[CheckpointTuple]:
        return iter([*super().list(*args, **kwargs)])  # a slow reader must not hold the session

    def _dump_blobs(
        self, thread_id: str, checkpoint_ns: str, values: dict[str, Any], versions: Any
    ) -> Any:
        plain = {name: v.value if isinstance(v, _AsBlob) else v for name, v in values.items()}
        return super()._dump_blobs(thread_id, checkpoint_ns, plain, versions)


def _storable(value: Any) -> Any:
    is_odd_text = isinstance(value, str) and UNSTORABLE.search(value)
    is_odd_number = isinstance(value, float) and not math.isfinite(value)
    return _AsBlob(value) if is_odd_text or is_odd_number else value


class ServerStore(_OnSession, PostgresStore):
    def __init__(self, database: Postgres) -> None:
        PostgresStore.__init__(self, None)  # type: ignore[arg-type]
        self._db = database
        _migrate(database, "store_migrations", self.MIGRATIONS)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return list(map(_as_given, super().batch(escaped(list(ops)))))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)


def _as_given(result: Any) -> Any:
    if isinstance(result, list):
        return list(map(_as_given, result))
    if not isinstance(result, Item):
        return unescaped(result)
    for name in ("namespace", "key", "value"):
        setattr(result, name, unescaped(getattr(result, name)))
    return result
