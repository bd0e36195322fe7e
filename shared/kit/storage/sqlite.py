"""A SQLite connection that threads can share, with the operating system's locks."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .database import BUSY_SECONDS, Database, Lock


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.path, self.location = path, str(path)
        self.connection = sqlite3.connect(path, timeout=BUSY_SECONDS, check_same_thread=False)
        self.connection.execute("PRAGMA secure_delete = ON")  # what is deleted is really gone
        self.mutex = threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.mutex, self.connection:
            yield self.connection

    def create(self, tables: Mapping[str, str]) -> None:
        for name, columns in tables.items():
            self.change(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")

    def rows(self, query: str, *values: Any) -> list[dict[str, Any]]:
        with self.transaction() as connection:
            cursor = connection.execute(query, values)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    def change(self, statement: str, *values: Any, under: str | None = None) -> bool:
        with self.transaction() as connection:  # a live process can't lose a file's lock
            return connection.execute(statement, values).rowcount > 0

    def try_lock(self, name: str, seconds: float = 0) -> Lock | None:
        folder = self.path.with_name(f"{self.path.name}-locks")
        folder.mkdir(mode=0o700, exist_ok=True)
        file = folder / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:24]
        lock = FileLock(file, thread_local=False, mode=0o600)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            return None
        return lock

    def close(self) -> None:
        """Leave one whole file. SQLite does that itself only when its last connection closes."""
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, 1, uri=True)) as other:
            other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if self.mutex.acquire(timeout=1):  # at Ctrl-C, the interrupted code may hold it
            self.connection.close()
            self.mutex.release()


def cause_of(error: sqlite3.Error) -> str:
    """SQLite reports a disk with no room in several ways, and none of them means damage."""
    name = getattr(error, "sqlite_errorname", "")
    if name in (
        "SQLITE_FULL",
        "SQLITE_IOERR_WRITE",
        "SQLITE_IOERR_SHMSIZE",
        "SQLITE_IOERR_SHMOPEN",
    ):
        return "the disk is full, or a limit on the size of files was reached"
    is_damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or not name
    return f"it is damaged ({error})" if is_damaged else str(error)
