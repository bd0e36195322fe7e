"""Run turns on durable threads, and decide on the calls that wait."""

import asyncio
import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from langgraph.store.base import BaseStore

from ..approval.decisions import Decision, Record
from ..storage.database import lock_of
from ..storage.sqlite import Sqlite
from ..turn.errors import ApprovalWaiting, NotYourThread, SetupError
from ..turn.owners import context_for, owner_in
from ..turn.state import Graph
from .opening import open_at, store_location
from .tasks import Task, message_of
from .turns import UNSTORED, Event, Listener, Thread, ThreadBusy, Turn, decided_calls

THREAD_ID = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,200}")


class Threads:
    """The store at `where`, or at `PATTERNBOOK_DB`, or in the user's data folder.

    `where` is a SQLite file's path, or a `postgresql://` URL. Build graphs with
    `checkpointer=threads.checkpointer`. Each method that reads or runs has an async twin with an
    `a` in front.
    """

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

    def run(
        self,
        graph: Graph,
        task: Task,
        *,
        thread: str | None = None,
        context: Any = None,
        options: Mapping[str, Any] | None = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        """Run one turn, on a new thread or on `thread`. It is refused while a call waits there.

        `task` is a text, a list of LangChain's content blocks, or a `HumanMessage`.
        `context` is LangGraph's runtime context. If it has an `owner`, the thread is theirs alone.
        `options` is plain data to keep with the thread, such as how to build its graph again.
        `on_event` hears each step as it happens and, with `tokens`, each piece of streamed text,
        with its message's `id`. A `discard` event takes back the pieces that have its `id`.
        """
        with closing(self._start(graph, task, thread, context, options)) as turn:
            return self._drive(turn, context, on_event, tokens)

    def resume(
        self,
        graph: Graph,
        thread: str,
        decision: Decision | None = None,
        *,
        calls: Sequence[str] | None = None,
        context: Any = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        """Go on after a crash or a pause. With no `decision`, a call that waits keeps waiting.

        Pass the ids that the person saw as `calls`. Otherwise it covers all that wait now.
        """
        with closing(self._resume(graph, thread, decision, calls, context)) as turn:
            return self._drive(turn, context, on_event, tokens)

    async def arun(
        self,
        graph: Graph,
        task: Task,
        *,
        thread: str | None = None,
        context: Any = None,
        options: Mapping[str, Any] | None = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        start = asyncio.to_thread(self._start, graph, task, thread, context, options)
        async with aclosing(await start) as turn:
            return await self._adrive(turn, context, on_event, tokens)

    async def aresume(
        self,
        graph: Graph,
        thread: str,
        decision: Decision | None = None,
        *,
        calls: Sequence[str] | None = None,
        context: Any = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        start = asyncio.to_thread(self._resume, graph, thread, decision, calls, context)
        async with aclosing(await start) as turn:
            return await self._adrive(turn, context, on_event, tokens)

    def get(self, thread: str) -> Thread:
        return self._thread(self._row(thread))

    def all(self) -> list[Thread]:
        """Every thread, the latest first."""
        return list(map(self._thread, self._db.rows("SELECT * FROM threads ORDER BY updated DESC")))

    def waiting(self) -> list[Thread]:
        """The threads that wait for a decision, the longest waiting first."""
        query = "SELECT * FROM threads WHERE status IN ('paused', 'running') ORDER BY updated"
        return [thread for thread in map(self._thread, self._db.rows(query)) if thread.pending]

    def decisions(self, thread: str) -> list[Record]:
        return self.ledger.records(self._row(thread)["thread"])

    def events(self, thread: str) -> list[Event]:
        """What happened in all its turns, with long texts shortened."""
        query = "SELECT event FROM events WHERE thread = ? ORDER BY position"
        return [
            json.loads(row["event"]) for row in self._db.rows(query, self._row(thread)["thread"])
        ]

    def delete(self, thread: str) -> None:
        """Delete a thread with its checkpoints, events and decisions."""
        self._row(thread)
        if not (lock := self._db.try_lock(lock_of(thread))):
            raise ThreadBusy(f"Thread {thread} is busy: another run is working on it.")
        try:
            self.checkpointer.delete_thread(thread)  # first: a gate without its ledger could rerun
            self.ledger.forget(thread)
            for table in ("events", "threads"):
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

    async def adelete(self, thread: str) -> None:
        await asyncio.to_thread(self.delete, thread)

    def _start(
        self,
        graph: Graph,
        task: Task,
        thread: str | None,
        context: Any,
        options: Mapping[str, Any] | None,
    ) -> Turn:
        message = message_of(task)
        thread = secrets.token_hex(4) if thread is None else _valid(thread)
        with self._locked(graph, thread) as turn:
            for row in self._db.rows("SELECT * FROM threads WHERE thread = ?", thread):
                _check_access(row, graph, owner_in(context, graph.context_schema))
                if waiting := self._thread(row).pending:
                    raise ApprovalWaiting.on(thread, waiting)
                if row["status"] in ("paused", "running"):
                    turn.recap = _already_run(self.ledger.records(thread))
                if row["status"] == "running":
                    turn.warning = _unknown_outcomes(self.ledger.records(thread))
            turn.start(message, owner_in(context, graph.context_schema), options or {})
        return turn

    def _resume(
        self,
        graph: Graph,
        thread: str,
        decision: Decision | None,
        calls: Sequence[str] | None,
        context: Any,
    ) -> Turn:
        if decision is not None and not isinstance(decision, Decision):
            raise SetupError('A decision is a Decision, such as Decision("approve").')
        # Read before the lock is taken, so that it can't cover a gate that came up meanwhile.
        seen = [call["id"] for call in self.get(thread).pending] if calls is None else calls
        with self._locked(graph, thread) as turn:
            row = self._row(thread)
            caller = row["owner"] if context is None else owner_in(context, graph.context_schema)
            _check_access(row, graph, caller)
            turn.owners_context = context_for(row["owner"], graph.context_schema)
            now, is_open = self._thread(row), row["status"] in ("paused", "running")
            if decision and now.pending and seen:
                for call in decided_calls(now.pending, decision, seen):
                    self.ledger.decide(thread, call, decision)
            elif decision and not (is_open and self._repeats_an_approval(now, decision, seen)):
                raise SetupError(f"Thread {thread} is {now.status}, and no such call is waiting.")
            turn.has_work = is_open and (
                decision is not None or now.status != "paused" or not now.pending
            )
            if turn.has_work:
                turn.go_on(now, row["started_from"])
        return turn

    def _repeats_an_approval(self, now: Thread, decision: Decision, calls: Sequence[str]) -> bool:
        """After a crash the same command may come again. Any other would be silently ignored."""
        records = [self.ledger.record(now.thread, call) for call in calls]
        agrees = all(record and record.decision.action == "approve" for record in records)
        return decision.action == "approve" and agrees and not now.pending

    @contextmanager
    def _locked(self, graph: Graph, thread: str) -> Iterator[Turn]:
        """A turn that keeps its lock, unless setting it up fails."""
        turn = Turn(self._db, self.checkpointer, graph, thread)
        try:
            yield turn
        except BaseException:
            turn.close()
            raise

    def _drive(self, turn: Turn, context: Any, on_event: Listener | None, tokens: bool) -> Thread:
        if turn.has_work:
            on_event = on_event or _ignore
            on_event(turn.opening)
            options = turn.stream_options(tokens, context)
            with closing(turn.graph.stream(turn.input, turn.config, **options)) as parts:  # type: ignore[type-var]
                for event in filter(None, map(turn.read, parts)):
                    turn.record(event)
                    on_event(event)
            turn.end()
        return self.get(turn.thread)

    async def _adrive(
        self, turn: Turn, context: Any, on_event: Listener | None, tokens: bool
    ) -> Thread:
        if turn.has_work:
            on_event = on_event or _ignore
            on_event(turn.opening)
            options = turn.stream_options(tokens, context)
            async with aclosing(turn.graph.astream(turn.input, turn.config, **options)) as parts:  # type: ignore[type-var]
                async for part in parts:
                    if (event := turn.read(part)) and event["event"] not in UNSTORED:
                        await asyncio.to_thread(turn.record, event)
                    if event:
                        on_event(event)
            await asyncio.to_thread(turn.end)
        return await self.aget(turn.thread)

    def _row(self, thread: str) -> dict[str, Any]:
        for row in self._db.rows("SELECT * FROM threads WHERE thread = ?", _valid(thread)):
            return row
        raise SetupError(f"There is no thread {thread} in {self.location}.")

    def _thread(self, row: dict[str, Any]) -> Thread:
        name, status = row["thread"], row["status"]
        thread = Thread(
            name,
            row["pattern"],
            status,
            row["task"],
            row["updated"],
            json.loads(row["options"]),
            **json.loads(row["result"]),
        )
        if status == "running" and (lock := self._db.try_lock(lock_of(name))):
            lock.release()
            status = "interrupted"
        pending = [call for call in thread.pending if not self.ledger.record(name, call["id"])]
        return replace(thread, status=status, pending=pending)


def _ignore(event: Event) -> None:
    pass


def _valid(thread: str) -> str:
    if not isinstance(thread, str) or not THREAD_ID.fullmatch(thread) or not thread.strip():
        raise SetupError("A thread's id is 1 to 200 printable characters.")
    return thread


def _already_run(records: Sequence[Record]) -> str:
    """An overtaken turn takes its nested agents' messages with it, and their receipts."""
    calls = [f"{r.call['name']} {json.dumps(r.args)}" for r in records if r.outcome != "not_run"]
    listed = "; ".join(calls[-10:])
    return f"These approved calls were started and must not be repeated: {listed}" if calls else ""


def _unknown_outcomes(records: Sequence[Record]) -> str:
    calls = [f"{r.call['name']} {json.dumps(r.args)}" for r in records if r.outcome == "unknown"]
    return (
        f"The outcome of an earlier approved call is unknown: {'; '.join(calls)}" if calls else ""
    )


def _check_access(row: dict[str, Any], graph: Graph, owner: str | None) -> None:
    if row["owner"] != owner:
        raise NotYourThread(f"Thread {row['thread']} belongs to someone else.")
    if row["pattern"] != graph.name:
        raise SetupError(f"Thread {row['thread']} belongs to {row['pattern']}, not {graph.name}.")
