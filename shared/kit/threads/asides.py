"""Answer a message that comes while a call waits for approval, and leave that call waiting."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    messages_from_dict,
    messages_to_dict,
)
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver

from ..storage.database import Database
from ..turn.history import calls_of, open_calls, to_json
from ..turn.running import ONLY_READS, SIDE_TURNS
from ..turn.state import WRITTEN_AFTER
from ..turn.text import encodable
from .turns import Event, Thread, Turn

WAITING = "I have asked for a person's approval, and am still waiting. This has not been done: {}"
NO_ANSWER = "Your request is still waiting for approval."


class SideTurn(Turn):
    """It runs on a copy of the state, in memory, so the paused checkpoint stays the latest."""

    def start_beside(self, paused: Thread, task: HumanMessage) -> None:
        state = self.graph.get_state(self.config).values
        history, earlier = state.get("messages", []), asides_of(self._db, self.thread)
        if open_calls(history):
            history = history[: max(at for at, one in enumerate(history) if calls_of(one))]
        calls = "; ".join(f"{call['name']} {to_json(call['args'])}" for call in paused.pending)
        # The copy has no notes on what the paused turn has read, so none of it is trusted.
        note = AIMessage(WAITING.format(calls), response_metadata={WRITTEN_AFTER: "this thread"})
        saver: Any = _saver_with(state | {"messages": history}, self.thread)
        saver.ledger = self._saver.ledger
        self.graph = self.graph.copy({"checkpointer": saver})
        self.config["configurable"] |= {ONLY_READS: True, SIDE_TURNS: earlier}
        self.input = {"messages": [note, *earlier, task]}
        self.opening, self._task_id = {"event": "task", "text": ""}, str(task.id)

    def record(self, event: Event) -> None:
        """The paused turn's events stay in one piece."""

    def end(self) -> None:
        messages = self._values.get("messages", [])
        said = list(dropwhile(lambda one: one.id != self._task_id, messages))
        if said and self._interrupts:  # a side turn can't be resumed
            said = [said[0], AIMessage(NO_ANSWER, id=str(uuid.uuid4()))]
        statement = "INSERT INTO asides (thread, messages) VALUES (?, ?)"
        self._write(statement, self.thread, encodable(to_json(messages_to_dict(said))))

    def outcome(self, stored: Thread) -> Thread:
        usage = self._values.get("usage") or stored.usage
        answer = self._values.get("answer") or NO_ANSWER
        detail = self._values.get("detail")
        return replace(stored, answer=answer, usage=usage, detail=detail, outputs=self._outputs())


def _saver_with(state: dict[str, Any], thread: str) -> InMemorySaver:
    saver, saved = InMemorySaver(), empty_checkpoint()
    saved["channel_values"] = state
    saved["channel_versions"] = dict.fromkeys(state, saver.get_next_version(None, None))
    place: Any = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
    saver.put(place, saved, {"source": "update", "step": -1}, saved["channel_versions"])
    return saver


def asides_of(database: Database, thread: str) -> Sequence[AnyMessage]:
    """The messages of side turns, which join the thread's history at its next turn."""
    rows = database.rows("SELECT messages FROM asides WHERE thread = ? ORDER BY rowid", thread)
    said: list[Any] = messages_from_dict(
        [one for row in rows for one in json.loads(row["messages"])]
    )
    return said
