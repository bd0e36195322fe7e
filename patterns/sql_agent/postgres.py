"""Postgres, where a query is a cursor in a read-only transaction that is never committed."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any

from psycopg.connection import Connection
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import Error, QueryCanceled
from psycopg.postgres import types

from ..kit import SetupError
from .database import Limits, QueryError, Rows, Table, chosen, within_limits
from .rights import too_many_rights

DEFAULTS: dict[str, Any] = {"connect_timeout": 10, "client_encoding": "UTF8"}
BATCH = 20  # rows
LONGEST_TEXT = 2**30
NUMBERS = ("bool", "int2", "int4", "int8", "float4", "float8", "numeric")
KEPT_AS_THEY_ARE = {types[name].oid for name in NUMBERS}
BAD_URL = (
    "The URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/NAME. "
    "In a password, write @ as %40, / as %2F and % as %25."
)
COLUMNS = """
SELECT c.oid::regclass::text, quote_ident(a.attname), format_type(a.atttypid, NULL), (
    SELECT min(confrelid::regclass::text) FROM pg_constraint
    WHERE contype = 'f' AND conrelid = c.oid AND a.attnum = ANY (conkey))
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 1, a.attnum
"""


class Postgres:
    dialect = "PostgreSQL"

    def __init__(
        self, url: str, tables: Collection[str] | None = None, limits: Limits = Limits()
    ) -> None:
        self._limits = limits
        try:
            self._parameters: dict[str, Any] = DEFAULTS | conninfo_to_dict(url)
        except (Error, UnicodeError):  # its message would quote the password
            raise SetupError(BAD_URL) from None
        if any("@" in self._parameters.get(part, "") for part in ("host", "port", "dbname")):
            raise SetupError(BAD_URL)  # a part of the password was taken for one of these
        try:
            with self._transaction() as connection:
                self.tables = chosen(_tables_in(connection), tables)
                self._only = None if tables is None else [table.name for table in self.tables]
                if fault := too_many_rights(connection, self._only):
                    raise SetupError(fault)
        except Error as error:
            hint = " Set PGPASSWORD." if "no password supplied" in str(error) else ""
            raise SetupError(f"Postgres can't be used: {_words_of(error)}.{hint}") from None

    def query(self, sql: str) -> Rows:
        try:
            with self._transaction() as connection:
                if fault := too_many_rights(connection, self._only):  # they may have changed
                    raise QueryError(fault)
                return self._read(connection, sql.rstrip("; \t\r\n"))
        except QueryCanceled:
            raise self._limits.too_slow() from None
        except Error as error:
            raise QueryError(_words_of(error)) from None

    @contextmanager
    def _transaction(self) -> Iterator[Connection[Any]]:
        """A new session each time, so that no setting or lock outlasts its query."""
        with closing(Connection.connect(**self._parameters)) as connection:
            connection.read_only = True
            yield connection

    def _read(self, connection: Connection[Any], sql: str) -> Rows:
        deadline = time.monotonic() + self._limits.seconds

        def run(statement: str) -> Any:
            # The server's timeout is for one statement, and a query could change it for the next.
            if (left := deadline - time.monotonic()) <= 0:
                raise self._limits.too_slow()
            connection.execute(f"SET LOCAL statement_timeout = {math.ceil(left * 1000)}")
            # The server takes only one command in a prepared statement.
            return connection.execute(statement.encode(errors="replace"), prepare=True)

        # A cursor can only be a SELECT with no write in its WITH. This one is never read from.
        run(f"DECLARE as_written NO SCROLL CURSOR FOR {sql}")
        if not (columns := run("FETCH 0 FROM as_written").description):
            raise QueryError("The query selects no column.")
        # The server cuts each value to the limit, so that a huge one never arrives here.
        longest = min(self._limits.bytes, LONGEST_TEXT)
        cells = ", ".join(
            f"c{at}" if column.type_code in KEPT_AS_THEY_ARE else f"left(c{at}::text, {longest})"
            for at, column in enumerate(columns)
        )
        names = ", ".join(f"c{at}" for at in range(len(columns)))
        run(f"DECLARE bounded NO SCROLL CURSOR FOR SELECT {cells} FROM ({sql}\n) AS q({names})")
        batches = iter(lambda: run(f"FETCH {BATCH} FROM bounded").fetchall(), [])
        rows = (row for batch in batches for row in batch)
        return within_limits([column.name for column in columns], rows, self._limits)


def _tables_in(connection: Connection[Any]) -> list[Table]:
    tables = []
    for name, group in groupby(connection.execute(COLUMNS), key=lambda row: row[0]):
        columns = list(group)
        references = {column: other for _, column, _, other in columns if other}
        tables.append(Table(name, {column: kind for _, column, kind, _ in columns}, references))
    return tables


def _words_of(error: Error) -> str:
    words = f"{error.diag.message_primary or error} {error.diag.message_hint or ''}"
    return " ".join(words.split())
