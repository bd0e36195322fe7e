"""SQLite, where an authorizer refuses all but reading while a statement is being compiled."""

import re
import sqlite3
import time
import uuid
import weakref
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from ..kit import SetupError
from .database import Limits, QueryError, Rows, Table, chosen, quoted, within_limits

LARGEST_VALUE = 1_000_000  # bytes. The deadline can't interrupt the work on a single value.
STEPS_BETWEEN_CHECKS = 100
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
JSON_TABLES = ("json_each('1')", "json_tree('1')")
ONLY_READING = "Refused: only one SELECT statement can be run. The database is read-only."
NOT_LISTED = "Refused: the query reads a table that is not among those you may use."
NAMES = r"""
SELECT name FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""


class SQLite:
    dialect = "SQLite"

    def __init__(
        self,
        source: Path | Callable[[sqlite3.Connection], object],
        tables: Collection[str] | None = None,
        limits: Limits = Limits(),
    ) -> None:
        """`source` is a database file, or a function that fills a database in memory."""
        self._limits, self._is_limited = limits, tables is not None
        if isinstance(source, Path):
            self._address = f"{source.absolute().as_uri()}?mode=ro"
        else:
            address = f"file:/{uuid.uuid4()}?vfs=memdb"
            keeper = sqlite3.connect(address, uri=True, check_same_thread=False)
            weakref.finalize(self, keeper.close)  # the data lasts while a connection is open
            source(keeper)
            keeper.commit()
            self._address = f"{address}&mode=ro"
        with closing(self._connect()) as connection:
            self.tables = chosen(_tables_in(connection), tables)
            allowed = self._allowed(connection)
            for table in self.tables if self._is_limited else ():
                if not _opened_by(connection, f"SELECT * FROM {table.name}") <= allowed:
                    raise SetupError(
                        f"The view {table.name} reads a table that is not in `tables`. SQLite "
                        "can't allow a view without its tables, so list those too."
                    )

    def query(self, sql: str) -> Rows:
        deadline = time.monotonic() + self._limits.seconds
        try:
            with closing(self._connect()) as connection:
                connection.execute("BEGIN")  # the schema can't change between check and query
                allowed = self._allowed(connection)
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_VALUE)
                connection.set_authorizer(_only_reading)
                connection.set_progress_handler(
                    lambda: time.monotonic() > deadline, STEPS_BETWEEN_CHECKS
                )
                if self._is_limited and not _opened_by(connection, sql) <= allowed:
                    raise QueryError(NOT_LISTED)
                with closing(connection.execute(sql)) as cursor:
                    if not cursor.description:
                        raise QueryError(ONLY_READING)
                    columns = [column[0] for column in cursor.description]
                    return within_limits(columns, cursor, self._limits)
        except (sqlite3.Error, ValueError) as error:
            if time.monotonic() > deadline:
                raise self._limits.too_slow() from None
            is_refused = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_AUTH
            raise QueryError(ONLY_READING if is_refused else str(error)) from None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address, uri=True, timeout=self._limits.seconds, isolation_level=None
        )
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    def _allowed(self, connection: sqlite3.Connection) -> set[object]:
        """All that a query may open: the stored tables, their indexes and the virtual tables.

        This also connects the virtual ones, which the authorizer would take for a write.
        """
        names = {table.name for table in self.tables}
        allowed: set[object] = set()
        virtual = list(JSON_TABLES)
        stored = "SELECT tbl_name, rootpage FROM sqlite_master WHERE type IN ('table', 'index')"
        for name, page in connection.execute(stored).fetchall():
            if _written(name) in names:
                allowed.add(page)
                virtual += [] if page else [quoted(name)]
        for name in virtual:
            allowed |= _opened_by(connection, f"SELECT * FROM {name}")
        return allowed


def _only_reading(action: int, first: str | None, second: str | None, *_: object) -> int:
    """What is not allowed here is refused: every write, ATTACH, PRAGMA and transaction."""
    is_allowed = (
        action in READING
        or (action == sqlite3.SQLITE_FUNCTION and second not in UNSAFE_FUNCTIONS)
        or (action == sqlite3.SQLITE_PRAGMA and first == "data_version")  # full-text search asks
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _opened_by(connection: sqlite3.Connection, sql: str) -> set[object]:
    """What the compiled statement opens: a stored table's page, or a virtual table's address.

    The authorizer would not do for this, since it isn't told of a table in `JOIN ... USING`.
    """
    return {
        address if step == "VOpen" else page
        for _, step, _, page, _, address, *_ in connection.execute(f"EXPLAIN {sql}")
        if step in ("OpenRead", "ReopenIdx", "VOpen")
    }


def _tables_in(connection: sqlite3.Connection) -> list[Table]:
    tables = []
    for (name,) in connection.execute(NAMES).fetchall():
        with suppress(sqlite3.OperationalError):  # a broken view, or one that needs an extension
            columns = connection.execute(
                "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1", [name]
            )
            keys = connection.execute(
                'SELECT "from", "table" FROM pragma_foreign_key_list(?)', [name]
            )
            types = {_written(column): kind.lower() for column, kind in columns}
            references = {_written(column): _written(other) for column, other in keys}
            tables.append(Table(_written(name), types, references))
    return tables


@cache
def _written(name: str) -> str:
    """In quotes, unless SQLite reads the bare word as a name. It doesn't so read `order`."""
    if re.fullmatch(r"[A-Za-z_]\w*", name):
        with closing(sqlite3.connect(":memory:")) as trial, suppress(sqlite3.Error):
            if trial.execute(f"SELECT {name} FROM (SELECT 7 AS {quoted(name)})").fetchone() == (7,):
                return name
    return quoted(name)
