"""Open the store's file. One that is newer, damaged or someone else's is left as it is."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from langgraph.checkpoint.sqlite import SqliteSaver

from ..storage.sqlite import Sqlite, cause_of
from ..turn.errors import SetupError
from .migrations import ADDED_IN_FORMAT_2

FORMAT = 2
APPLICATION_ID = 0x50624B31
LARGEST_CHECKED = 64 * 2**20  # checking reads the whole file, so larger ones are taken on trust

TABLES = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE threads (
    thread TEXT PRIMARY KEY, pattern TEXT, owner TEXT, options TEXT NOT NULL, task TEXT NOT NULL,
    started_from TEXT, status TEXT NOT NULL, result TEXT NOT NULL, updated REAL NOT NULL
);
CREATE TABLE events (position INTEGER PRIMARY KEY, thread TEXT NOT NULL, event TEXT NOT NULL);
CREATE INDEX events_of_thread ON events (thread);
COMMIT;
"""


def open_store(path: Path) -> Sqlite:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists() or path.stat().st_size == 0:
            _create(path)
        version, database = _checked_version(path), Sqlite(path)
        if version < FORMAT:
            database.create(ADDED_IN_FORMAT_2)
            database.change(f"PRAGMA user_version = {FORMAT}")
        return database
    except OSError as error:
        raise SetupError(f"The store {path} can't be opened: {error.strerror}.") from None
    except sqlite3.Error as error:
        cause = f"{cause_of(error)}. It was left untouched"
        raise SetupError(f"The store {path} can't be opened: {cause}.") from None


def _create(path: Path) -> None:
    """Made under another name and then moved, so that nobody ever sees half a store."""
    folder = path.with_name(f"{path.name}-locks")
    folder.mkdir(mode=0o700, exist_ok=True)
    with FileLock(folder / "creating", mode=0o600):
        if path.exists() and path.stat().st_size:
            return
        draft = folder / "draft"
        for leftover in folder.glob("draft*"):
            leftover.unlink()
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(TABLES)
            SqliteSaver(connection).setup()
        draft.replace(path)


def _checked_version(path: Path) -> int:
    # Through SQLite alone: closing the file by other means would drop this process's locks on it.
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as header:
            (owner,) = header.execute("PRAGMA application_id").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_IOERR_READ"):
            owner = None
        else:
            owner = APPLICATION_ID  # perhaps in the middle of a write: the next look decides
    if owner != APPLICATION_ID:
        raise SetupError(f"{path} is not a patternbook store. It was left untouched.")
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise SetupError(
                f"The store {path} has format {version}, which is newer than this patternbook "
                f"reads ({FORMAT}). Upgrade patternbook. The file was left untouched."
            )
        if path.stat().st_size <= LARGEST_CHECKED:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split())[:100])
    return int(version)
