"""The record of decisions and of started calls. It is what keeps a call from running twice."""

import base64
import json
import os
import sqlite3
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from langchain_core.messages import ToolCall, ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ..storage.addresses import is_postgres, postgres_part
from ..storage.database import Database, Lock, lock_of
from ..storage.sqlite import Sqlite
from ..turn.errors import SetupError
from ..turn.waiting import on_thread
from .decisions import Decision, Pending, Record

# The format's version is in the tables' names, since they may share a file with other tables.
TABLES = {
    "decisions_v1": "thread TEXT NOT NULL, call TEXT NOT NULL, shown TEXT NOT NULL,"
    " decision TEXT NOT NULL, at TEXT NOT NULL, PRIMARY KEY (thread, call)",
    "claims_v1": "thread TEXT NOT NULL, call TEXT NOT NULL, result TEXT,"
    " PRIMARY KEY (thread, call)",
}
RECORDS = """
SELECT shown, decision, at, claims_v1.call IS NOT NULL AS claimed, result
FROM decisions_v1 LEFT JOIN claims_v1 USING (thread, call) WHERE thread = ?
"""

Result = dict[str, Any]  # a call's `text` and `status`


@dataclass(frozen=True)
class Claim:
    """`async with` a claim that is yours. If it ends before `finish`, the outcome is unknown."""

    state: Literal["yours", "running", "finished", "unknown"]
    result: Result | None = None
    lock: Lock | None = None

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        if self.lock:
            await on_thread(self.lock.release)


class Ledger:
    """Kept in a SQLite file or at a `postgresql://` URL, which all who run the graph share."""

    def __init__(self, where: str | os.PathLike[str] | Database) -> None:
        try:
            self._db = where if isinstance(where, Database) else _open(where)
            self._db.create(TABLES)
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"The ledger can't be opened: {error}.") from None

    def decide(self, thread: str, call: Pending, decision: Decision) -> bool:
        """The first decision on a call stands. False if there already was one."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = (call["id"], json.dumps(call), json.dumps(asdict(decision)), now)
        statement = "INSERT INTO decisions_v1 VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        return self._write(statement, thread, *row)

    def withdraw(self, thread: str, call: str) -> None:
        """Take back a decision that can't be carried out, such as an invalid edit."""
        self._write("DELETE FROM decisions_v1 WHERE thread = ? AND call = ?", thread, call)

    def record(self, thread: str, call: str) -> Record | None:
        return next(map(_record, self._db.rows(f"{RECORDS} AND call = ?", thread, call)), None)

    def records(self, thread: str) -> list[Record]:
        return list(map(_record, self._db.rows(f"{RECORDS} ORDER BY decisions_v1.rowid", thread)))

    def claim(self, thread: str, call: str) -> Claim:
        """Take the sole right to run a call, or learn what came of whoever took it."""
        if not (lock := self._db.try_lock(f"call {thread} {call}")):
            return Claim("running")
        with ExitStack() as unless_yours:
            unless_yours.callback(lock.release)
            # The row is what keeps a call from running twice. The lock only says it still runs.
            statement = "INSERT INTO claims_v1 VALUES (?, ?, NULL) ON CONFLICT DO NOTHING"
            if self._write(statement, thread, call):
                unless_yours.pop_all()
                return Claim("yours", lock=lock)
            result = self.result(thread, call)
        return Claim("finished", result) if result else Claim("unknown")

    def finish(self, thread: str, call: str, result: Result) -> None:
        """What a call returned is worth keeping even from a run that has lost its thread."""
        self._db.change(
            "INSERT INTO claims_v1 VALUES (?, ?, ?)"
            " ON CONFLICT (thread, call) DO UPDATE SET result = excluded.result",
            *(thread, call, json.dumps(result)),
        )

    def result(self, thread: str, call: str) -> Result | None:
        query = "SELECT result FROM claims_v1 WHERE thread = ? AND call = ?"
        return next(
            (json.loads(r["result"] or "null") for r in self._db.rows(query, thread, call)), None
        )

    def message(self, thread: str, key: str, call: ToolCall) -> ToolMessage | None:
        return as_message(call, kept) if (kept := self.result(thread, key)) else None

    def give_back(self, thread: str, call: str) -> None:
        """Undo a claim on a call that did not start, or that paused and must go on later."""
        self._db.change("DELETE FROM claims_v1 WHERE thread = ? AND call = ?", thread, call)

    def tidy(self, thread: str) -> None:
        """After a turn, drop the results that were only kept in case of a crash."""
        self._write(
            "DELETE FROM claims_v1 WHERE thread = ?"
            " AND call NOT IN (SELECT call FROM decisions_v1 WHERE thread = ?)",
            thread,
            thread,
        )

    def forget(self, thread: str) -> None:
        self._write("DELETE FROM decisions_v1 WHERE thread = ?", thread)
        self.tidy(thread)

    def _write(self, statement: str, thread: str, *values: Any) -> bool:
        return self._db.change(statement, thread, *values, under=lock_of(thread))


def _open(path: str | os.PathLike[str]) -> Database:
    if is_postgres(path):
        database: Database = postgres_part("storage.postgres").Postgres(str(path))
        return database
    if str(path) in ("", ":memory:"):
        raise SetupError("A ledger needs a file, or it would forget which approved calls have run.")
    file = Path(path).expanduser().resolve()
    if not file.exists():
        file.touch(mode=0o600)
    return Sqlite(file)


def _record(row: dict[str, Any]) -> Record:
    result = json.loads(row["result"] or "null")
    return Record(
        call=json.loads(row["shown"]),
        decision=Decision(**json.loads(row["decision"])),
        at=row["at"],
        outcome="ran" if result else "unknown" if row["claimed"] else "not_run",
        result=result and result["text"],
    )


def as_record(result: ToolMessage) -> Result:
    """JSON, with the whole message beside it in LangGraph's own form, where that holds more."""
    record: Result = {"text": str(result.text), "status": result.status, "artifact": None}
    if result.artifact is None and isinstance(result.content, str) and not result.additional_kwargs:
        return record
    kind, data = JsonPlusSerializer().dumps_typed(result)
    return record | {"message": [kind, base64.b64encode(data).decode()]}


def as_message(call: ToolCall, record: Result) -> ToolMessage:
    if whole := record.get("message"):
        message: ToolMessage = JsonPlusSerializer().loads_typed(
            (whole[0], base64.b64decode(whole[1]))
        )
        return message
    kept = {name: record[name] for name in ("status", "artifact")}
    return ToolMessage(record["text"], tool_call_id=call["id"], name=call["name"], **kept)
