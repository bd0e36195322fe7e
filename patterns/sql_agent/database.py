"""What the agent needs of a database. `sqlite.py` and `postgres.py` provide it."""

import json
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, Protocol

from ..kit import SetupError

LONGEST_DEADLINE = 86_400  # seconds


class QueryError(Exception):
    """Why a query has no result, in words for the model."""


@dataclass(frozen=True)
class Limits:
    """What one query may take. `bytes` is the size of its rows as JSON."""

    seconds: float = 10
    rows: int = 1_000
    bytes: int = 200_000

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= LONGEST_DEADLINE:
            raise SetupError(
                f"A query's time limit must be above 0, and at most {LONGEST_DEADLINE} seconds."
            )
        if self.rows < 1 or self.bytes < 1:
            raise SetupError("A query's limits on rows and bytes must be at least 1.")

    def too_slow(self) -> QueryError:
        return QueryError(f"The query was cancelled after {self.seconds:g} seconds.")


@dataclass(frozen=True)
class Table:
    """Its names are as a query must write them, so in quotes where they need any."""

    name: str
    columns: dict[str, str]  # each one's type
    references: dict[str, str] = field(default_factory=dict)  # the table that a column points to


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[list[Any]]
    is_cut: bool


class Database(Protocol):
    dialect: str
    tables: list[Table]  # those that may be read

    def query(self, sql: str) -> Rows:
        """Run one statement that only reads, or raise `QueryError`. Any thread may call it."""


def within_limits(columns: list[str], rows: Iterable[Sequence[Any]], limits: Limits) -> Rows:
    """Read rows until a limit is reached. The rest are never fetched."""
    kept: list[list[Any]] = []
    size = 0
    for row in rows:
        cells = [_as_json(cell) for cell in row]
        size += len(json.dumps(cells, ensure_ascii=False).encode()) + len(", ")
        if len(kept) == limits.rows or size > limits.bytes:
            return Rows(columns, kept, is_cut=True)
        kept.append(cells)
    return Rows(columns, kept, is_cut=False)


def _as_json(cell: Any) -> Any:
    """A number that JSON or a checkpoint can't hold becomes text."""
    if isinstance(cell, bytes):
        return f"\\x{cell.hex()}"
    if isinstance(cell, Decimal):
        if not cell.is_finite() or cell.copy_abs() >= 2**63:
            return str(cell)
        return int(cell) if cell == int(cell) else float(cell)
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def chosen(tables: list[Table], names: Collection[str] | None) -> list[Table]:
    """The tables with these names, or all of them. Letter case counts only where it must."""
    if not tables:
        raise SetupError("The database has no table that can be read.")
    if names is None:
        return tables
    if not names or isinstance(names, str):
        raise SetupError("tables must list at least one table.")
    by_name = {unquoted(table.name): table for table in tables}
    by_name = {name.lower(): table for name, table in by_name.items()} | by_name
    wanted = []
    for name in map(unquoted, names):
        if not (table := by_name.get(name) or by_name.get(name.lower())):
            hint = "".join(f" Did you mean {one}?" for one in get_close_matches(name, by_name, 1))
            raise SetupError(f"The database has no table {name!r} that can be read.{hint}")
        wanted.append(table)
    return [table for table in tables if table in wanted]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unquoted(name: str) -> str:
    return name.replace('"', "")
