"""Read and delete what is stored of threads."""

import asyncio
import json
import os
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from langchain_core.messages import AnyMessage
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.store.base import BaseStore
from langgraph.types import Interrupt

from ..approval.decisions import Record
from ..storage.database import lock_of
from ..storage.sqlite import Sqlite
from ..turn.errors import SetupError
from ..turn.private import has_a_next_node, pauses_in
from ..turn.state import Graph
from .asides import asides_of
from .opening import open_at, store_location
from .pauses import waiting_for
from .spending import Purse
from .turns import COMMON, Event, Thread, ThreadBusy, from_messages

THREAD_ID = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,200}")


class StoredThreads:
    def __init__(self, where: str | os.PathLike[str] | None = None) -> None:
        self._db, self.checkpointer, self._open_memories = open_at(store_location(where))
        self.ledger = self.checkpointer.ledger
        self.location = self._db.location  # the file's path, or the URL without its password

    @property
    def path(self) -> Path:
        if not isinstance(self._db, Sqlite):
            raise AttributeError("A store in Postgres has no path. See `location`.")
        return self._db.path

    @cached_property
    def store(self) -> BaseStore:
        """LangGraph's store, in the same database, for what outlives a thread."""
        return self._open_memories()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def get(self, thread: str) -> Thread:
        return self._thread(self._row(thread))

    def all(self) -> list[Thread]:
        """Every thread, the latest first."""
        return list(map(self._thread, self._db.rows("SELECT * FROM threads ORDER BY updated DESC")))

    def waiting(self) -> list[Thread]:
        """The threads that wait for a decision or an answer, the longest waiting first."""
        query = "SELECT * FROM threads WHERE status IN ('paused', 'running') ORDER BY updated"
        threads = map(self._thread, self._db.rows(query))
        return [thread for thread in threads if thread.pending or thread.questions]

    def decisions(self, thread: str) -> list[Record]:
        return self.ledger.records(self._row(thread)["thread"])

    def events(self, thread: str) -> list[Event]:
        """What happened in all its turns, with long texts shortened."""
        query = "SELECT event FROM events WHERE thread = ? ORDER BY position"
        return [
            json.loads(row["event"]) for row in self._db.rows(query, self._row(thread)["thread"])
        ]

    def messages(self, graph: Graph, thread: str) -> list[AnyMessage]:
        """The whole conversation, with any side turns at its end."""
        state = graph.get_state({"configurable": {"thread_id": self._row(thread)["thread"]}})
        history = list(state.values.get("messages", []))
        known = {message.id for message in history}
        return history + [one for one in asides_of(self._db, thread) if one.id not in known]

    def spent_today(self, owner: str | None) -> float:
        """In dollars, of the turns that ran under a `daily_limit`."""
        return Purse(self._db, owner or "").spent()

    def delete(self, thread: str) -> None:
        """Delete a thread with its checkpoints, events and decisions."""
        self._row(thread)
        if not (lock := self._db.try_lock(lock_of(thread))):
            raise ThreadBusy(f"Thread {thread} is busy: another run is working on it.")
        try:
            self.checkpointer.delete_thread(thread)  # first: a gate without its ledger could rerun
            self.ledger.forget(thread)
            for table in ("events", "asides", "threads"):
                statement = f"DELETE FROM {table} WHERE thread = ?"
                self._db.change(statement, thread, under=lock_of(thread))
        finally:
            lock.release()

    async def aget(self, thread: str) -> Thread:
        return await asyncio.to_thread(self.get, thread)

    async def aall(self) -> list[Thread]:
        return await asyncio.to_thread(self.all)

    async def awaiting(self) -> list[Thread]:
        return await asyncio.to_thread(self.waiting)

    async def adecisions(self, thread: str) -> list[Record]:
        return await asyncio.to_thread(self.decisions, thread)

    async def aevents(self, thread: str) -> list[Event]:
        return await asyncio.to_thread(self.events, thread)

    async def amessages(self, graph: Graph, thread: str) -> list[AnyMessage]:
        return await asyncio.to_thread(self.messages, graph, thread)

    async def aspent_today(self, owner: str | None) -> float:
        return await asyncio.to_thread(self.spent_today, owner)

    async def adelete(self, thread: str) -> None:
        await asyncio.to_thread(self.delete, thread)

    def _row(self, thread: str) -> dict[str, Any]:
        for row in self._db.rows("SELECT * FROM threads WHERE thread = ?", valid_id(thread)):
            return row
        raise SetupError(f"There is no thread {thread} in {self.location}.")

    def _thread(self, row: dict[str, Any], holds_lock: bool = False) -> Thread:
        name, result = row["thread"], json.loads(row["result"])
        if row["status"] == "paused" and (latest := self._latest(name)):
            result |= _standing_at(latest)  # it may have been resumed on the graph itself
        status = result.pop("status", row["status"])
        about = (row["task"], row["updated"], json.loads(row["options"]))
        thread = Thread(name, row["pattern"], status, *about, owner=row["owner"], **result)
        pending = [call for call in thread.pending if not self.ledger.record(name, call["id"])]
        questions = thread.questions
        is_decided = status == "paused" and not (pending or questions)
        if status == "running" or is_decided:
            status = "running" if not holds_lock and self._is_locked(name) else "interrupted"
            # A crash loses an answer that the graph had not taken in, so that question still waits.
            pauses = self._pauses(name) if questions and status == "interrupted" else []
            questions = [one for one in waiting_for(pauses)["questions"] if one in questions] or ()
        return replace(thread, status=status, pending=pending, questions=questions)

    def _is_locked(self, thread: str) -> bool:
        if lock := self._db.try_lock(lock_of(thread)):
            lock.release()
        return not lock

    def _pauses(self, thread: str) -> list[Interrupt]:
        return pauses_in(latest.pending_writes or ()) if (latest := self._latest(thread)) else []

    def _latest(self, thread: str) -> CheckpointTuple | None:
        return self.checkpointer.get_tuple({"configurable": {"thread_id": thread}})


def _standing_at(latest: CheckpointTuple) -> dict[str, Any]:
    if pauses := pauses_in(latest.pending_writes or ()):
        return waiting_for(pauses)
    values = latest.checkpoint["channel_values"]
    ending: dict[str, Any] = {"pending": [], "questions": [], "reason": None, "detail": None}
    if has_a_next_node(values):
        return ending | {"status": "running"}
    if "answer" not in values and isinstance(values.get("messages"), list):
        ending |= from_messages(values["messages"])
    ending |= {name: values[name] for name in COMMON if name in values}
    return ending | {"status": values.get("status") or "answered"}


def valid_id(thread: str) -> str:
    if not isinstance(thread, str) or not THREAD_ID.fullmatch(thread) or not thread.strip():
        raise SetupError("A thread's id must be 1 to 200 printable characters.")
    return thread
