"""One Postgres session that threads can share, with advisory locks that end when it does.

Writes go through the very session that holds the locks. So no write can land after its lock has
gone, and a process needs one connection however many runs it has.
"""

import hashlib
import re
import socket
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from psycopg.connection import Connection
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import Error, OperationalError
from psycopg.rows import DictRow, dict_row
from psycopg.sql import Identifier

from ..turn.errors import SetupError
from ..turn.text import without_secrets
from .addresses import BAD_URL, without_password
from .database import BUSY_SECONDS, Database, Lock, StoreUnavailable, map_text

SCHEMA = "patternbook"  # so that no table collides with the user's, or with LangGraph's own
POLL_SECONDS = 0.02
DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "fallback_application_name": SCHEMA}
# The server frees the locks of a machine that has vanished, and keeps those of a run that thinks.
SESSION = """
SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
    ('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
    ('idle_session_timeout', '0')
) AS wanted (name, value) USING (name)
"""
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff\uffff]")
ESCAPE = re.compile(r"\uffff([0-9a-f]{4})")

Session = Connection[DictRow]


class Postgres(Database):
    def __init__(self, address: str, schema: str = SCHEMA, location: str | None = None) -> None:
        try:
            self._parameters: dict[str, Any] = DEFAULTS | conninfo_to_dict(address)
        except (Error, UnicodeError):  # its message would quote the password
            raise SetupError(BAD_URL) from None
        self.location, self._schema = location or without_password(address), schema
        self._mutex = threading.RLock()
        self._held: dict[str, Session] = {}  # each lock, and the session that took it
        self._open_transaction: Session | None = None
        self._failed_at, self._failure, self._is_closed = float("-inf"), "", False
        try:
            self._session = self._connect()
        except Error as error:
            raise self._refusal(error) from None

    @contextmanager
    def transaction(self, under: str | None = None) -> Iterator[Session]:
        """One inside another is a part of it. For `under`, see `Database.change`."""
        asked_at = time.monotonic()
        with self._mutex:
            if self._open_transaction:
                yield self._open_transaction
                return
            if asked_at < self._failed_at:  # or all who queued would wait it out, one by one
                raise self._unavailable(self._failure)
            try:
                session = self._open_transaction = self._begin(under)
                with _deadline(session):
                    try:
                        yield session
                    except BaseException:
                        with suppress(Error):
                            session.rollback()
                        raise
                    session.commit()
            except Error as error:
                raise self._unavailable(self._cause(error)) from error
            finally:
                self._open_transaction = None

    @contextmanager
    def setting_up(self) -> Iterator[Session]:
        """One process at a time, and all or nothing."""
        try:
            with self.transaction() as session:
                session.execute("SELECT pg_advisory_xact_lock(%s)", [self._key("setting up")])
                query = "SELECT 1 FROM pg_namespace WHERE nspname = %s"
                if not session.execute(query, [self._schema]).fetchone():
                    session.execute(f"CREATE SCHEMA {Identifier(self._schema).as_string()}")
                yield session
        except StoreUnavailable as error:
            if error.__cause__ and not isinstance(error.__cause__, OperationalError):
                raise self._refusal(error.__cause__) from None
            raise

    def has_table(self, name: str) -> bool:
        query = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = ?"
        return bool(self.rows(query, self._schema, name))

    def create(self, tables: Mapping[str, str]) -> None:
        with self.setting_up() as session:
            for name, columns in tables.items():
                if not self.has_table(name):  # asked first: a role may have no right to create
                    # SQLite gives each table a `rowid`, which keeps the order of its rows.
                    session.execute(f"CREATE TABLE {name} ({columns}, rowid BIGSERIAL)")

    def rows(self, query: str, *values: Any) -> list[dict[str, Any]]:
        with self.transaction() as session:
            found = session.execute(query.replace("?", "%s"), escaped(values)).fetchall()
        return list(map(unescaped, found))

    def change(self, statement: str, *values: Any, under: str | None = None) -> bool:
        with self.transaction(under) as session:
            return session.execute(statement.replace("?", "%s"), escaped(values)).rowcount > 0

    def try_lock(self, name: str, seconds: float = 0) -> Lock | None:
        deadline = time.monotonic() + seconds
        while not (lock := self._lock_now(name)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        return lock

    def unlock(self, name: str) -> None:
        with self._mutex:
            session = self._held.pop(name)
            try:
                with _deadline(session):
                    session.execute("SELECT pg_advisory_unlock(%s)", [self._key(name)])
            except Error:
                session.close()  # one that has ended holds nothing

    def close(self) -> None:
        with self._mutex:
            self._is_closed = True
            self._session.close()

    def _lock_now(self, name: str) -> Lock | None:
        with self.transaction() as session:
            if name in self._held:  # Postgres would grant a session its own lock again
                return None
            if not self.rows("SELECT 1 WHERE pg_try_advisory_lock(?)", self._key(name)):
                return None
            self._held[name] = session
            return _AdvisoryLock(self, name)

    def _begin(self, under: str | None) -> Session:
        """Nothing is at stake in a BEGIN, so this is where a dropped connection is opened again."""
        if self._is_closed:
            raise StoreUnavailable(f"The store {self.location} was closed.")
        begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            f" SET LOCAL search_path = {Identifier(self._schema).as_string()}"
        )
        holder = self._held.get(under or "")
        if holder in (None, self._session):
            with suppress(Error), _deadline(self._session):
                self._session.execute(begin)
                return self._session
            self._session.close()
        if holder:  # another run may have had the lock meanwhile
            raise self._unavailable("the connection was lost, and with it the hold on the thread")
        try:
            self._session = self._connect()
        except Error as error:
            self._failed_at, self._failure = time.monotonic(), self._cause(error)
            raise
        with _deadline(self._session):
            self._session.execute(begin)
        return self._session

    def _connect(self) -> Session:
        parameters: dict[str, Any] = self._parameters | {"client_encoding": "UTF8"}
        session = Connection.connect(
            autocommit=True, prepare_threshold=None, row_factory=dict_row, **parameters
        )
        with _deadline(session):
            session.execute(SESSION)
        return session

    def _key(self, name: str) -> int:
        digest = hashlib.sha256(f"{self._schema} {name}".encode(errors="replace")).digest()
        return int.from_bytes(digest[:8], signed=True)

    def _cause(self, error: BaseException) -> str:
        first_line = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        return without_secrets(first_line, [self._parameters.get("password", "")])

    def _unavailable(self, cause: str) -> StoreUnavailable:
        return StoreUnavailable(f"The store {self.location} is unavailable: {cause}.")

    def _refusal(self, error: BaseException) -> SetupError:
        return SetupError(f"The store {self.location} can't be opened: {self._cause(error)}.")


class _AdvisoryLock:
    def __init__(self, database: Postgres, name: str) -> None:
        self._db, self._name = database, name
        # A cancelled caller may never receive its lock. On a thread, as this can run anywhere.
        unlocking = threading.Thread(target=database.unlock, args=[name], daemon=True)
        self._if_dropped = weakref.finalize(self, unlocking.start)
        self._if_dropped.atexit = False

    def release(self) -> None:
        if self._if_dropped.detach():
            self._db.unlock(self._name)


@contextmanager
def _deadline(session: Session) -> Iterator[None]:
    """Hang up on a server that has fallen silent. The driver alone would wait for ever."""
    with socket.socket(fileno=socket.dup(session.fileno())) as line:
        timer = threading.Timer(BUSY_SECONDS, _hang_up, [line])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def escaped(value: Any) -> Any:
    """Postgres's text takes no NUL or half character: each becomes U+FFFF and four hex digits."""
    return map_text(value, lambda text: UNSTORABLE.sub(lambda c: f"\uffff{ord(c[0]):04x}", text))


def unescaped(value: Any) -> Any:
    return map_text(value, lambda text: ESCAPE.sub(lambda code: chr(int(code[1], 16)), text))
