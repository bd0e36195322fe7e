"""The record of a turn's calls that have effects. It keeps each of them from running twice.

It is kept in the graph's own checkpointer, in a namespace beside the thread's. So it lasts as long
as the thread does, whichever checkpointer that is.
"""

import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakKeyDictionary

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.errors import GraphBubbleUp
from typing_extensions import TypedDict

from ..turn.budget import Meter
from ..turn.history import calls_of, error_result, task_position, with_note
from ..turn.running import RunningNode
from ..turn.waiting import on_thread
from .guards import Refused

FORMAT = 1
UNKNOWN = (
    "Its outcome is unknown: it may or may not have taken effect, so it will not be run again. "
    "Check with another tool if you can, or else tell the user."
)
ALREADY_MADE = "[This call was already made for this request, so it was not run again.]"
NOT_KEPT: dict[str, Any] = {"content": "It ran, and its result was not kept.", "artifact": None}
ANSWERS_USED = "answers_used"  # in a recorded result: how often its tool called `interrupt`

State = Literal["started", "finished", "replayed", "not_run"]
Outcome = ToolMessage | Refused

_records: WeakKeyDictionary[Meter, "Record"] = WeakKeyDictionary()  # a meter lasts for one turn


class Entry(TypedDict):
    key: str  # of this one call
    action: str  # two fingerprints of the tool and its arguments: the required ones, and all
    attempt: list[int]  # it grows when a pattern tries again, or a new message overtakes the turn
    state: State
    result: ToolMessage | None


@dataclass
class Effect:
    """One call of a tool that is not declared safe to repeat."""

    record: "Record"
    node: RunningNode
    call: ToolCall
    key: str
    action: str

    async def once(self, run: Callable[[ToolCall], Awaitable[Outcome]]) -> Outcome:
        """Run the call, unless it has run or may have."""
        if own := await self._own_result():
            self.node.meter.charge(tool_calls=1)
            return own
        if settled := await self.settled():
            return settled
        self.record.running.add(self.key)
        try:
            await self._note("started")
            await self.ended(outcome := await run(self.call))
        except GraphBubbleUp:  # the tool paused, and LangGraph starts it again with the answer
            await self._note("not_run")
            raise
        finally:
            self.record.running.discard(self.key)
        return outcome

    async def settled(self) -> ToolMessage | None:
        """The result to give in place of running the call, since the same one ran or may have."""
        if result := self.earlier_result():
            await self._note("replayed", result)
            return result
        alike = self.record.alike(self.action)
        if any(
            one["state"] == "started" and one["key"] not in self.record.running for one in alike
        ):
            return unknown_outcome(self.call, "was started before, and never ended")
        return None

    def earlier_result(self) -> ToolMessage | None:
        """What an earlier attempt got. One that makes the call more often than that may go on."""
        same = [one for one in self.record.alike(self.action) if one["action"] == self.action]
        worked = [one for one in same if one["result"] and one["result"].status == "success"]
        now = self._attempt()
        before = [one for one in worked if one["attempt"] < now and one["state"] == "finished"]
        made = sum(one["attempt"] == now for one in worked)
        if made >= len(before) or not (result := before[made]["result"]):
            return None
        noted: Any = with_note(result, ALREADY_MADE).content
        call = self.call
        return ToolMessage(
            noted, tool_call_id=call["id"], name=call["name"], artifact=result.artifact
        )

    async def ended(self, outcome: Outcome | None) -> None:
        """With no outcome, nobody knows what came of it."""
        if isinstance(outcome, Refused):
            await self._note("not_run")
        elif outcome is None or outcome.response_metadata.get("outcome") == "unknown":
            await self._note("started")
        else:
            await self._note("finished", outcome)

    async def _own_result(self) -> ToolMessage | None:
        """This very call finished, and then a pause or a crash kept its step from ending."""
        for entry in self.record.alike(self.action):
            if entry["key"] == self.key and entry["result"]:
                return _copy_of(entry["result"])
        ledger = self.node.ledger  # where a store in format 1 kept it
        return (
            await on_thread(ledger.message, self.node.thread, self.key, self.call)
            if ledger
            else None
        )

    async def _note(self, state: State, result: ToolMessage | None = None) -> None:
        kept, attempt = result and _copy_of(result), self._attempt()
        entry = Entry(key=self.key, action=self.action, attempt=attempt, state=state, result=kept)
        await self.record.add(entry, self.node)

    def _attempt(self) -> list[int]:
        return [self.record.task, *self.node.attempts]


class Record:
    def __init__(self, top: RunningNode) -> None:
        messages = top.read("messages") or []
        self.task, self._saver = task_position(messages), top.checkpointer
        self._is_sync, self._is_loaded = top.is_sync, not self._saver
        namespace = f"effects-v{FORMAT}:{_last_answer(messages[: self.task])}"
        self._place: Any = {"configurable": {"thread_id": top.thread, "checkpoint_ns": namespace}}
        self._entries: dict[str, dict[str, Entry]] = {}
        self.running: set[str] = set()  # the keys of the calls that this run is waiting for

    @classmethod
    async def of(cls, node: RunningNode) -> "Record":
        """The outermost graph's, so that every agent inside it shares one."""
        meter = node.meter.outermost()
        record = _records.get(meter) or _records.setdefault(meter, cls(node.outermost()))
        if not record._is_loaded:
            await record._load(node)
        return record

    def alike(self, action: str) -> list[Entry]:
        """The calls of the same tool that differ at most in optional arguments."""
        return list(self._entries.get(action.partition(" ")[0], {}).values())

    async def add(self, entry: Entry, node: RunningNode) -> None:
        self._keep(entry)
        if not self._saver:
            return
        if entry["result"] and node.is_private:
            extras = entry["result"].additional_kwargs
            count = {"additional_kwargs": {k: v for k, v in extras.items() if k == ANSWERS_USED}}
            entry = {**entry, "result": entry["result"].model_copy(update=NOT_KEPT | count)}
        saved = empty_checkpoint()
        saved["channel_values"], saved["channel_versions"] = {"call": entry}, {"call": saved["id"]}
        what = self._place, saved, {"source": "update", "step": -1}, saved["channel_versions"]
        is_sync = self._is_sync or node.is_sync
        await (on_thread(self._saver.put, *what) if is_sync else self._saver.aput(*what))

    async def _load(self, node: RunningNode) -> None:
        if self._is_sync or node.is_sync:
            saved = await on_thread(lambda: list(self._saver.list(self._place)))
        else:
            saved = [one async for one in self._saver.alist(self._place)]
        if not self._is_loaded:  # a sibling may have got here first, and gone on
            for one in reversed(saved):
                self._keep(one.checkpoint["channel_values"]["call"])
            self._is_loaded = True

    def _keep(self, entry: Entry) -> None:
        self._entries.setdefault(entry["action"].partition(" ")[0], {})[entry["key"]] = entry


def unknown_outcome(call: ToolCall, what_happened: str) -> ToolMessage:
    result = error_result(call, f"Error: {call['name']} {what_happened}. {UNKNOWN}")
    result.response_metadata = {"outcome": "unknown"}
    return result


def _copy_of(result: ToolMessage) -> ToolMessage:
    """The toolbox goes on to change the one that it has."""
    kept = copy.copy(result)
    vars(kept)["additional_kwargs"] = dict(result.additional_kwargs)
    return kept


def _last_answer(earlier: Sequence[AnyMessage]) -> str:
    """A turn that never ended has no answer, so the turn that overtakes it shares its record."""
    answers = (
        message.id or str(position)
        for position, message in reversed(list(enumerate(earlier)))
        if message.type == "ai" and not calls_of(message)
        if "recap" not in message.response_metadata
    )
    return next(answers, "first")
