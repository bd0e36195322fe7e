"""Run turns on durable threads, and give a paused one its decisions and answers."""

import asyncio
import json
import os
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, aclosing, closing, contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from ..approval.decisions import Decision, Record
from ..storage.database import lock_of
from ..turn.budget import Budget
from ..turn.errors import ApprovalWaiting, NotYourThread, SetupError
from ..turn.graphs import CompiledPattern
from ..turn.history import open_calls, to_json
from ..turn.owners import context_for, owner_in
from ..turn.running import LIMITS, PURSE, SIDE_TURNS
from ..turn.state import WRITTEN_AFTER, Graph
from .asides import SideTurn, asides_of
from .events import TurnEvent, events_of
from .pauses import Question, answer_for, calls_in, check_decision, decided_calls, reviews_for
from .records import StoredThreads, valid_id
from .spending import Purse
from .tasks import Task, message_of
from .turns import UNSTORED, Event, Listener, Thread, ThreadBusy, Turn

LOCK_SECONDS = 0.25  # listing threads takes each lock for an instant
OPEN = ("paused", "running", "interrupted")


class Threads(StoredThreads):
    """The store at `where`, or at `PATTERNBOOK_DB`, or in the user's data folder.

    `where` is a SQLite file's path, or a `postgresql://` URL. Build graphs with
    `checkpointer=threads.checkpointer`. Each method that reads or runs has an async twin with an
    `a` in front.

    `daily_limit` is what each owner may spend in a day (UTC), in dollars, or a function that gives
    that for an owner. `context_for(owner)` makes the runtime context when staff resume a turn.
    """

    def __init__(
        self,
        where: str | os.PathLike[str] | None = None,
        *,
        daily_limit: float | Callable[[str | None], float | None] | None = None,
        context_for: Callable[[str], Any] | None = None,
    ) -> None:
        super().__init__(where)
        self._daily_limit, self._context_for = daily_limit, context_for

    def run(
        self,
        graph: Graph,
        task: Task,
        *,
        thread: str | None = None,
        context: Any = None,
        options: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        """Run one turn, on a new thread or on `thread`.

        While a call waits there, this is a side turn: it can only read, and the call waits on.
        `task` is a text, a list of LangChain's content blocks, or a `HumanMessage`.
        `context` is LangGraph's runtime context. If it has an `owner`, the thread is theirs alone.
        `options` is plain data to keep with the thread, such as how to build its graph again.
        `budget` lowers the graph's limits for this request.
        `on_event` hears each step as it happens and, with `tokens`, each piece of streamed text,
        with its message's `id`. A `discard` event takes back the pieces that have its `id`.
        """
        with closing(self._start(graph, task, thread, context, options, budget)) as turn:
            return self._drive(turn, context, on_event, tokens)

    def resume(
        self,
        graph: Graph,
        thread: str,
        decision: Decision | None = None,
        *,
        calls: Sequence[str] | None = None,
        answer: Any = None,
        question: str | None = None,
        context: Any = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        """Go on after a crash or a pause. With no `decision`, a call that waits keeps waiting.

        Pass the ids that the person saw as `calls`. Otherwise it covers all that wait now.
        An `answer` is for the `question` with that id, or else for the first that waits.
        """
        with closing(
            self._resume(graph, thread, decision, calls, answer, question, context)
        ) as turn:
            return self._drive(turn, context, on_event, tokens)

    async def arun(
        self,
        graph: Graph,
        task: Task,
        *,
        thread: str | None = None,
        context: Any = None,
        options: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        start = asyncio.to_thread(self._start, graph, task, thread, context, options, budget)
        async with aclosing(await start) as turn:
            return await self._adrive(turn, context, on_event, tokens)

    async def aresume(
        self,
        graph: Graph,
        thread: str,
        decision: Decision | None = None,
        *,
        calls: Sequence[str] | None = None,
        answer: Any = None,
        question: str | None = None,
        context: Any = None,
        on_event: Listener | None = None,
        tokens: bool = False,
    ) -> Thread:
        start = asyncio.to_thread(
            self._resume, graph, thread, decision, calls, answer, question, context
        )
        async with aclosing(await start) as turn:
            return await self._adrive(turn, context, on_event, tokens)

    def astream(self, graph: Graph, task: Task, **options: Any) -> AsyncIterator[TurnEvent]:
        """`arun`, as an iterator of its events. The turn goes on if you stop reading."""
        return events_of(partial(self.arun, graph, task, **options))

    def astream_resume(
        self, graph: Graph, thread: str, decision: Decision | None = None, **options: Any
    ) -> AsyncIterator[TurnEvent]:
        """`aresume`, as an iterator of its events."""
        return events_of(partial(self.aresume, graph, thread, decision, **options))

    def _start(
        self,
        graph: Graph,
        task: Task,
        thread: str | None,
        context: Any,
        options: Mapping[str, Any] | None,
        budget: Budget | None,
    ) -> Turn:
        message, owner = message_of(task), owner_in(context, graph.context_schema)
        thread = secrets.token_hex(4) if thread is None else valid_id(thread)
        with self._locked(graph, thread) as turn:
            self._limit(turn, owner, asdict(budget) if budget else {})
            for row in self._db.rows("SELECT * FROM threads WHERE thread = ?", thread):
                _check_access(row, graph, owner)
                if (now := self._thread(row, holds_lock=True)).pending:
                    if not isinstance(graph, CompiledPattern):  # nothing could hold its tools back
                        raise ApprovalWaiting.on(thread, now.pending)
                    side = SideTurn(self._db, self.checkpointer, graph, thread, turn.lock)
                    side.config = turn.config
                    side.start_beside(now, message)
                    return side
                turn.config["configurable"][SIDE_TURNS] = asides = asides_of(self._db, thread)
                turn.before = [*asides, *_left_unanswered(now.questions, turn)]
                if now.status in OPEN and (recap := _already_run(self.ledger.records(thread))):
                    turn.before.append(AIMessage(recap, response_metadata={"recap": True}))
                if row["status"] == "running":
                    turn.warning = _unknown_outcomes(self.ledger.records(thread))
            turn.start(message, owner, options or {})
        return turn

    def _resume(
        self,
        graph: Graph,
        thread: str,
        decision: Decision | None,
        calls: Sequence[str] | None,
        answer: Any,
        question: str | None,
        context: Any,
    ) -> Turn:
        if decision is not None and not isinstance(decision, Decision):
            raise SetupError('The decision must be a Decision, such as Decision("approve").')
        # Read before the lock is taken, so that it can't cover a gate that came up meanwhile.
        seen = [call["id"] for call in self.get(thread).pending] if calls is None else calls
        with self._locked(graph, thread) as turn:
            row = self._row(thread)
            owner, schema = row["owner"], graph.context_schema
            _check_access(row, graph, owner if context is None else owner_in(context, schema))
            if context is None and owner:
                make = self._context_for or partial(context_for, schema=schema)
                turn.owners_context = make(owner)
            now = self._thread(row, holds_lock=True)
            self._limit(turn, owner, now.limits)
            given = {} if answer is None else answer_for(now.questions, answer, question)
            if decision:
                self._decide(now, decision, seen)
            still_waits = now.status == "paused"
            turn.has_work = now.status in OPEN and bool(decision or given or not still_waits)
            if turn.has_work:
                turn.go_on(now, row["started_from"])
                if given := given | self._reviews(thread):
                    turn.input = Command(resume=given)
        return turn

    def _decide(self, now: Thread, decision: Decision, seen: Sequence[str]) -> None:
        if now.pending and seen:
            calls, pauses = decided_calls(now.pending, decision, seen), self._pauses(now.thread)
            for call in calls:
                check_decision(pauses, call, decision)
            for call in calls:
                self.ledger.decide(now.thread, call, decision)
        elif now.questions or not (
            now.status in OPEN and self._repeats_an_approval(now, decision, seen)
        ):
            raise SetupError(f"Thread {now.thread} is {now.status}, and no such call is waiting.")

    def _reviews(self, thread: str) -> dict[str, Any]:
        """`create_agent` runs its approved calls itself, so their outcome stays unknown here."""
        pauses = self._pauses(thread)
        values = reviews_for(pauses, partial(self.ledger.record, thread))
        for call in (call for pause in pauses if pause.id in values for call in calls_in(pause)):
            record = self.ledger.record(thread, call["id"])
            is_approved = record and record.decision.action != "reject"
            if is_approved and (lock := self.ledger.claim(thread, call["id"]).lock):
                lock.release()
        return values

    def _limit(self, turn: Turn, owner: str | None, limits: Mapping[str, float | None]) -> None:
        dollars = self._daily_limit(owner) if callable(self._daily_limit) else self._daily_limit
        if (limits or dollars is not None) and not isinstance(turn.graph, CompiledPattern):
            raise SetupError("A budget or a daily limit needs a pattern, or a MeteredGraph.")
        if dollars is not None and not (isinstance(dollars, int | float) and 0 <= dollars < 10**9):
            raise SetupError(f"A daily limit must be an amount in dollars, not {dollars!r}.")
        purse = None if dollars is None else Purse(self._db, owner or "", dollars)
        turn.config["configurable"] |= {LIMITS: limits, PURSE: purse}

    def _repeats_an_approval(self, now: Thread, decision: Decision, calls: Sequence[str]) -> bool:
        """After a crash the same command may come again. Any other would be silently ignored."""
        records = [self.ledger.record(now.thread, call) for call in calls]
        agrees = all(record and record.decision.action == "approve" for record in records)
        return decision.action == "approve" and agrees and not now.pending

    @contextmanager
    def _locked(self, graph: Graph, thread: str) -> Iterator[Turn]:
        """A turn that keeps its lock, unless setting it up fails."""
        if getattr(graph.checkpointer, "ledger", None) is not self.ledger:
            raise SetupError("Build the graph with checkpointer=threads.checkpointer.")
        if not (lock := self._db.try_lock(lock_of(thread), LOCK_SECONDS)):
            raise ThreadBusy(f"Thread {thread} is busy: another run is working on it.")
        (held := ExitStack()).callback(lock.release)
        try:
            yield Turn(self._db, self.checkpointer, graph, thread, held)
        except BaseException:
            held.close()
            raise

    def _drive(self, turn: Turn, context: Any, on_event: Listener | None, tokens: bool) -> Thread:
        on_event = on_event or _ignore
        if turn.has_work:
            on_event(turn.opening)
            options = turn.stream_options(tokens, context)
            with closing(turn.graph.stream(turn.input, turn.config, **options)) as parts:  # type: ignore[type-var]
                for event in filter(None, map(turn.read, parts)):
                    turn.record(event)
                    on_event(event)
            turn.end()
        outcome = turn.outcome(self.get(turn.thread))
        turn.close()  # whoever hears of the end may start the next turn at once
        return _announced(outcome, on_event)

    async def _adrive(
        self, turn: Turn, context: Any, on_event: Listener | None, tokens: bool
    ) -> Thread:
        on_event = on_event or _ignore
        if turn.has_work:
            on_event(turn.opening)
            options = turn.stream_options(tokens, context)
            async with aclosing(turn.graph.astream(turn.input, turn.config, **options)) as parts:  # type: ignore[type-var]
                async for part in parts:
                    if (event := turn.read(part)) and event["event"] not in UNSTORED:
                        await asyncio.to_thread(turn.record, event)
                    if event:
                        on_event(event)
            await asyncio.to_thread(turn.end)
        outcome = turn.outcome(await self.aget(turn.thread))
        await turn.aclose()
        return _announced(outcome, on_event)


def _announced(thread: Thread, on_event: Listener) -> Thread:
    if thread.status == "paused":
        on_event({"event": "pause", "pending": thread.pending, "questions": thread.questions})
    ending = {name: getattr(thread, name) for name in ("thread", "status", "reason", "detail")}
    on_event({"event": "end", "text": thread.answer, "usage": thread.usage, **ending})
    return thread


def _ignore(event: Event) -> None:
    pass


def _left_unanswered(questions: Sequence[Question], turn: Turn) -> list[AIMessage]:
    """The new message may be the answer, and a nested agent's question is not in the history."""
    if not questions:
        return []
    history = turn.graph.get_state(turn.config).values.get("messages", [])
    known = [call["args"].get("question") for call in open_calls(history)]
    asked = [q["text"] for q in questions if q["text"] not in (*known, to_json(q["value"]))]
    marks = {"recap": True, WRITTEN_AFTER: "an earlier turn"}  # its agent's notes are gone too
    return [AIMessage(f"I asked: {' '.join(asked)}", response_metadata=marks)] if asked else []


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
