"""Choose the store, and open its parts on SQLite or on Postgres."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs
from langgraph.store.base import BaseStore

from ..approval.ledger import Ledger
from ..storage.addresses import URL, is_postgres, postgres_part, without_password
from ..storage.database import Database
from ..turn.errors import SetupError
from .file import open_store
from .saver import FileSaver, Saver

Parts = tuple[Database, Saver, Callable[[], BaseStore]]  # the last one opens the memories


def store_location(where: str | os.PathLike[str] | None) -> Path | str:
    """A file's path, or a URL."""
    default = os.environ.get("PATTERNBOOK_DB", "")
    chosen = where or default or platformdirs.user_data_path("patternbook") / "threads.db"
    if is_postgres(chosen):
        # A printed command names the store without its password.
        is_default = URL.fullmatch(default) and without_password(default) == chosen
        return default if is_default else str(chosen)
    if str(chosen) == ":memory:":
        raise SetupError("The store must be a SQLite file or a postgresql:// URL.")
    return Path(os.path.realpath(os.path.expanduser(chosen)))  # noqa: PTH111 (it never raises)


def open_at(location: Path | str) -> Parts:
    return _in_file(location) if isinstance(location, Path) else _in_postgres(location)


def _in_file(path: Path) -> Parts:
    database = open_store(path)

    def memories() -> BaseStore:
        from .memories import SharedStore  # slow to import, and most graphs need none

        return SharedStore(database)

    return database, FileSaver(database, Ledger(database)), memories


def _in_postgres(url: str) -> Parts:
    postgres = postgres_part("threads.postgres")
    database = postgres.open_schema(url)
    saver = postgres.ServerSaver(database, Ledger(database))
    return database, saver, lambda: postgres.ServerStore(database)
