"""One turn on a stored thread, from taking its lock to recording how it ended."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from pydantic_core import to_jsonable_python

from ..approval.decisions import Pending
from ..storage.database import Database, lock_of
from ..turn.errors import SetupError
from ..turn.history import calls_of, task_position, to_json
from ..turn.prices import cached_in
from ..turn.request import task_of
from ..turn.running import LIMITS
from ..turn.state import Graph, Usage
from ..turn.text import clip, encodable
from ..turn.waiting import on_thread
from .pauses import Question, waiting_for
from .saver import Saver
from .tasks import has_attachments

Event = dict[str, Any]
Listener = Callable[[Any], None]  # it is given each `TurnEvent`

STORED_TEXT = 500  # characters of each event; the whole text is in the checkpoints
UNSTORED = ("token", "discard", "start", "progress")  # these are only for those who watch
TOLD = ("reply", "start", "result", "notice", "discard")  # by the kit's nodes
COMMON = ("answer", "reason", "detail", "usage")
NO_USAGE = Usage(
    model_calls=0,
    tool_calls=0,
    input_tokens=0,
    cached_tokens=0,
    output_tokens=0,
    cost=None,
    seconds=0,
)
NOT_RESULTS = ("messages", "status", "summary", "facts", "thread_owner")
START = """
INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?, 'running', ?, ?) ON CONFLICT (thread) DO UPDATE SET
    options = excluded.options, task = excluded.task, started_from = excluded.started_from,
    status = excluded.status, result = excluded.result, updated = excluded.updated
"""


class ThreadBusy(SetupError):
    """A live process is running a turn on this thread."""


@dataclass(frozen=True)
class Thread:
    """Where a thread stands, with the result of its latest turn."""

    thread: str
    pattern: str | None
    status: str  # answered, stopped, failed, paused, running or interrupted
    task: str
    updated: float  # as `time.time()` gives it
    options: Mapping[str, Any]
    answer: str = ""
    reason: str | None = None
    detail: str | None = None
    usage: Usage = field(default_factory=NO_USAGE.copy)
    pending: Sequence[Pending] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)  # the pattern's own, as plain data
    questions: Sequence[Question] = ()
    owner: str | None = None
    limits: Mapping[str, float | None] = field(default_factory=dict)  # of the request's `budget`


class Turn:
    """Holds the thread's `lock` until `close`."""

    def __init__(
        self, database: Database, saver: Saver, graph: Graph, thread: str, lock: ExitStack
    ) -> None:
        self._db, self._saver, self.lock = database, saver, lock
        self.graph, self.thread = graph, thread
        self.config: RunnableConfig = {"configurable": {"thread_id": thread}}
        self.input: Any = None
        self.has_work = True
        self.warning = ""  # of an earlier turn that nobody has heard the end of
        self.before: list[AnyMessage] = []  # side turns, and the recap of an overtaken turn
        self.owners_context: Any = None
        self.opening: Event = {"event": "resume"}
        self._awaits_task, self._task_id = False, ""
        self._values: dict[str, Any] = {}
        self._interrupts: dict[str, Any] = {}

    def close(self) -> None:
        self.lock.close()

    async def aclose(self) -> None:
        await on_thread(self.close)  # which goes ahead even if the caller is cancelled

    def start(self, task: HumanMessage, owner: str | None, options: Mapping[str, Any]) -> None:
        # A graph that checks its input decides itself what of it may be kept.
        self._awaits_task = getattr(getattr(self.graph, "builder", None), "holds_input", False)
        kept = "" if self._awaits_task else task_of([task])
        row = (self.thread, self.graph.name, owner, json.dumps(options), kept, self._checkpoint())
        # The row has only the text, so it must tell `go_on` that there was more.
        so_far = {"outputs": {"has_attachments": True}} if has_attachments(task) else {}
        self._write(START, *row, json.dumps(so_far | self._limits()), time.time())
        self._task_id, self.input = str(task.id), {"messages": [*self.before, task]}
        self.opening = {"event": "task", "text": kept}
        self.record(self.opening)

    def go_on(self, thread: Thread, started_from: str | None) -> None:
        if self._checkpoint() == started_from:  # it died before even the task was saved
            if thread.outputs.get("has_attachments"):
                raise SetupError(
                    f"Thread {self.thread} was interrupted before its attachments were saved, and "
                    "nothing has run. Send the message again, with its attachments."
                )
            self.input = {"messages": [HumanMessage(thread.task)] if thread.task else []}
        self._write("UPDATE threads SET status = 'running' WHERE thread = ?", self.thread)

    def stream_options(self, tokens: bool, context: Any) -> dict[str, Any]:
        return {
            "stream_mode": ["custom", "values", *(["messages"] if tokens else [])],
            "context": self.owners_context if context is None else context,
            "subgraphs": True,
            "durability": "sync",  # a step is on disk before the next one starts
            "version": "v2",
        }

    def read(self, part: Any) -> Event | None:
        """Take in one part of the graph's stream, and return the event in it, if any."""
        data = part["data"]
        if part["type"] == "values" and not part["ns"]:
            self._values = data
            self._interrupts |= {pause.id: pause for pause in part["interrupts"]}
        elif part["type"] == "messages" and data[0].type == "AIMessageChunk" and data[0].text:
            if data[0].tool_call_chunks:
                return None  # a thought that comes whole with its calls, and is shown with them
            return {
                "event": "token",
                "id": data[0].id,
                "node": data[1].get("langgraph_node"),
                "text": str(data[0].text),
            }
        elif part["type"] == "custom":
            is_told = isinstance(data, dict) and data.get("event") in TOLD and "node" in data
            return data if is_told else {"event": "progress", "data": data}
        return None

    def record(self, event: Event) -> None:
        if event["event"] not in UNSTORED:
            stored = event | {"text": clip(str(event.get("text", "")), STORED_TEXT)}
            statement = "INSERT INTO events (thread, event) VALUES (?, ?)"
            self._write(statement, self.thread, encodable(to_json(stored)))

    def end(self) -> None:
        result = {name: self._values[name] for name in COMMON if name in self._values}
        if "answer" not in self._values:  # a graph that is not built on the kit
            result |= from_messages(self._values.get("messages", []))
        if self._awaits_task:
            self._keep_checked_task()
        result["outputs"] = self._outputs()
        status = self._values.get("status") or "answered"
        if self._interrupts:
            status = "paused"
            result |= waiting_for(list(self._interrupts.values()))
        else:
            self._saver.ledger.tidy(self.thread)
        if self.warning:
            result["detail"] = f"{result.get('detail') or ''} {self.warning}".strip()
        statement = "UPDATE threads SET status = ?, result = ?, updated = ? WHERE thread = ?"
        self._write(
            statement, status, json.dumps(result | self._limits()), time.time(), self.thread
        )
        if self.before:
            self._write("DELETE FROM asides WHERE thread = ?", self.thread)
        ending = {name: result.get(name) for name in ("reason", "detail", "usage")}
        self.record({"event": "end", "status": status, "text": result.get("answer", ""), **ending})

    def outcome(self, stored: Thread) -> Thread:
        return stored

    def _outputs(self) -> Any:
        own = {k: v for k, v in self._values.items() if k not in (*NOT_RESULTS, *COMMON)}
        own = {k: v for k, v in own.items() if v or k != "inner_results"}
        return to_jsonable_python(own, fallback=str)

    def _limits(self) -> dict[str, Any]:
        """They are kept with the turn, so that resuming it doesn't lift them."""
        return {"limits": limits} if (limits := self.config["configurable"].get(LIMITS)) else {}

    def _keep_checked_task(self) -> None:
        messages = self._values.get("messages", [])
        for task in (task_of([one]) for one in messages if one.id == self._task_id):
            self._write("UPDATE threads SET task = ? WHERE thread = ?", task, self.thread)
            latest = "SELECT max(position) FROM events WHERE thread = ? AND event = ?"
            event = to_json({"event": "task", "text": clip(task, STORED_TEXT)})
            statement = f"UPDATE events SET event = ? WHERE position = ({latest})"
            self._write(statement, event, self.thread, to_json(self.opening))

    def _write(self, statement: str, *values: Any) -> None:
        self._db.change(statement, *values, under=lock_of(self.thread))

    def _checkpoint(self) -> str | None:
        latest = self._saver.get_tuple(self.config)
        return latest.checkpoint["id"] if latest else None


def from_messages(messages: Sequence[AnyMessage]) -> dict[str, Any]:
    turn = messages[task_position(messages) :]
    replies = [message for message in turn if message.type == "ai"]
    tokens: list[Any] = [reply.usage_metadata or {} for reply in replies]
    usage = NO_USAGE | {
        "model_calls": len(replies),
        "tool_calls": sum(message.type == "tool" for message in turn),
        "input_tokens": sum(one.get("input_tokens", 0) for one in tokens),
        "cached_tokens": sum(map(cached_in, tokens)),
        "output_tokens": sum(one.get("output_tokens", 0) for one in tokens),
    }
    has_answer = turn and turn[-1].type != "human" and not calls_of(turn[-1])
    return {"answer": str(turn[-1].text) if has_answer else "", "usage": usage}
