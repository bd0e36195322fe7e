"""Open a database by its file or URL."""

import sqlite3
import sys
import time
from collections.abc import Collection
from functools import partial
from pathlib import Path

from ..kit import SetupError
from .csv_tables import CSV_SUFFIXES, add_tables, text_of
from .database import Database, Limits
from .sqlite import SQLite

SCRIPT_SECONDS = 60
KINDS = "a SQLite file, a .sql script, a CSV file, a folder of CSV files or a postgresql:// URL"


def open_database(
    where: str | Path, tables: Collection[str] | None = None, limits: Limits = Limits()
) -> Database:
    """With `tables`, no others can be read. A script or CSV files are loaded into memory."""
    address = str(where).removeprefix("sqlite:///")
    if address.startswith(("postgresql://", "postgres://")):
        try:
            from .postgres import Postgres
        except ImportError:
            install = f'"{sys.executable}" -m pip install "psycopg[binary]"'
            raise SetupError(f"Postgres needs a driver. Install it with: {install}") from None
        return Postgres(address, tables, limits)
    if not address or "://" in address or "password=" in address:  # never repeat a password
        raise SetupError(f"The database must be {KINDS}.")
    path = Path(address).expanduser()
    try:
        if path.is_dir() or path.suffix.lower() in CSV_SUFFIXES:
            return SQLite(partial(add_tables, path), tables, limits)
        if not path.is_file():
            raise SetupError(f"There is no file {path}.")
        is_script = path.suffix.lower() == ".sql"
        return SQLite(partial(_run_script, path) if is_script else path, tables, limits)
    except OSError as error:
        raise SetupError(f"{error.filename or path} can't be read: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise SetupError(
            f"SQLite can't read {path}: {error}. The database must be {KINDS}."
        ) from None


def _run_script(file: Path, connection: sqlite3.Connection) -> None:
    script, deadline = text_of(file), time.monotonic() + SCRIPT_SECONDS
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # so that it can write no file
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    connection.executescript(script)
