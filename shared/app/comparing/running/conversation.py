"""Take any graph through one turn, and through the pauses in it, by LangGraph's own means."""

import asyncio
import math
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.types import Command
from pydantic_core import to_jsonable_python

from ....kit import Graph
from ....kit.threads.tasks import message_of
from ....kit.threads.turns import UNSTORED
from ....kit.turn.endings import Stop, Stopped
from ....kit.turn.history import calls_of, task_position, to_json
from ....kit.turn.state import Result, Usage
from ....kit.turn.text import one_line
from .observing import Observer
from .script import Script, Unscripted

THREAD: Any = {"configurable": {"thread_id": "case"}}
OF_THE_KIT = {"answer", "status", "reason", "usage"}
MOST_PAUSES = 1_000
MOST_THREADS = 512  # for the sync nodes of all the runs


@dataclass
class Ending:
    status: str
    answer: str = ""
    reason: str | None = None
    detail: str | None = None
    usage: Usage | None = None  # if the graph has kept count itself
    state: Mapping[str, Any] = field(default_factory=dict)


def is_built_on_the_kit(graph: Graph) -> bool:
    """A copy has a kit of its own, so this goes by the state."""
    return graph.channels.keys() >= OF_THE_KIT


def plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str, bytes_mode="base64", inf_nan_mode="null")


def own_results(state: Mapping[str, Any], has_kit: bool) -> dict[str, Any]:
    common = Result.__annotations__.keys() - {"structured_response"} if has_kit else {"messages"}
    return {name: value for name, value in state.items() if name not in common}


class Turn:
    def __init__(
        self,
        graph: Graph,
        context: Any,
        observer: Observer,
        others: Sequence[BaseCallbackHandler] = (),
    ) -> None:
        self._graph = graph.with_config(callbacks=[*others, observer])
        self._observer, self._has_kit = observer, is_built_on_the_kit(graph)
        self._options: dict[str, Any] = {
            "stream_mode": ["custom", "values"],
            "context": context,
            "subgraphs": True,
            "version": "v2",
        }
        self._state: Mapping[str, Any] = {}
        self._questions: dict[str, Any] = {}

    def take(self, task: str, script: Script) -> Ending:
        given: Any = {"messages": [message_of(task)]}
        try:
            for _ in range(MOST_PAUSES):
                self._stream(given)
                if not self._questions and (self._has_kit or not self._is_at_a_breakpoint()):
                    return self._ending()
                given = self._resumption(script)
            raise Stopped(Stop("no_progress", f"It paused {MOST_PAUSES:,} times."))
        except Unscripted as pause:
            return Ending("paused", "", pause.reason, pause.detail, state=self._state)
        except Stopped as stopped:
            return Ending(
                "stopped", "", stopped.stop.reason, stopped.stop.detail, None, self._state
            )
        except (Exception, SystemExit) as error:  # one broken case must not cost the others
            return Ending("failed", "", "pattern_error", one_line(error), state=self._state)

    def _stream(self, given: Any) -> None:
        self._questions = {}
        if self._has_kit:  # it keeps to its time limit, and runs async nodes, by itself
            for part in self._graph.stream(given, THREAD, **self._options):
                self._read(part)
            return
        seconds = self._observer.meter.left("seconds")
        running = asyncio.run_coroutine_threadsafe(self._astream(given), _loop())
        try:
            error = running.result(None if math.isinf(seconds) else max(seconds, 0))
        except TimeoutError:
            running.cancel()
            raise Stopped(Stop("time_limit")) from None
        if error:
            raise error

    async def _astream(self, given: Any) -> BaseException | None:
        try:
            async for part in self._graph.astream(given, THREAD, **self._options):
                self._read(part)
        except (Exception, Stopped, SystemExit) as error:
            return error
        return None

    def _read(self, part: Any) -> None:
        data = part["data"]
        if part["type"] == "values" and not part["ns"]:
            self._state = data if isinstance(data, Mapping) else vars(data)
            self._questions |= {pause.id: pause.value for pause in part["interrupts"]}
        elif part["type"] == "custom" and self._has_kit:
            is_a_step = isinstance(data, dict) and data.get("event") not in (None, *UNSTORED)
            self._observer.events += [data] * is_a_step

    def _is_at_a_breakpoint(self) -> bool:
        return bool(self._graph.get_state(THREAD).next)

    def _resumption(self, script: Script) -> Command[Any] | None:
        script.notes = []
        if self._questions:
            replies = {id: script.reply_to(asked) for id, asked in self._questions.items()}
        else:  # `interrupt_before`, past which all the waiting calls run, or none
            calls = [call for last in self._messages()[-1:] for call in calls_of(last)]
            if {action for action, _ in script.decide(calls)} != {"approve"}:
                raise Unscripted("needs_approval", "It waits at a breakpoint.")
        self._observer.events += [{"event": "notice", "text": note} for note in script.notes]
        return Command(resume=replies) if self._questions else None

    def _ending(self) -> Ending:
        state = self._state
        if self._has_kit:
            status, answer = state.get("status") or "answered", state.get("answer") or ""
            reason, detail, usage = map(state.get, ("reason", "detail", "usage"))
            return Ending(status, answer, reason, detail, usage, state)
        return Ending("answered", self._answer(), state=state)

    def _answer(self) -> str:
        if isinstance(answer := self._state.get("answer"), str) and answer:
            return answer
        messages = self._messages()
        last = next(reversed(messages[task_position(messages) :]), None)
        if last is None or last.type == "human" or calls_of(last):
            return ""
        typed = self._state.get("structured_response")
        return to_json(plain(typed)) if last.type == "tool" and typed else str(last.text)

    def _messages(self) -> list[Any]:
        return messages_in(self._state)


def messages_in(state: Mapping[str, Any]) -> list[BaseMessage]:
    try:
        return convert_to_messages(state.get("messages") or [])
    except (ValueError, TypeError, NotImplementedError):  # the graph keeps something else there
        return []


_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    """One for all the runs, since an async client binds to the loop that first used it."""
    with _starting:
        return _started_loop()


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(MOST_THREADS))

    def run_for_good() -> None:
        while True:
            with suppress(SystemExit):  # from a node that calls `sys.exit`
                loop.run_forever()

    threading.Thread(target=run_for_good, daemon=True).start()
    return loop
