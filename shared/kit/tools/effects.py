"""The record of a turn's calls that have effects. It keeps each of them from running twice.

It is kept in the graph's own checkpointer, in a namespace beside the thread's. So it lasts as long
as the thread does, whichever checkpointer that is.
"""

from collections.abc import Sequence
from typing import Any, Literal
from weakref import WeakKeyDictionary

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langgraph.checkpoint.base import empty_checkpoint
from typing_extensions import TypedDict

from ..turn.budget import Meter
from ..turn.history import calls_of, error_result, task_position, with_note
from ..turn.running import RunningNode
from ..turn.waiting import on_thread

FORMAT = 1
UNKNOWN = (
    "Its outcome is unknown: it may or may not have taken effect, so it will not be run again. "
    "Check with another tool if you can, or else tell the user."
)
ALREADY_MADE = "[This call was already made for this request, so it was not run again.]"
NOT_KEPT: dict[str, Any] = {
    "content": "It ran, and its result was not kept.",
    "artifact": None,
    "additional_kwargs": {},
}

State = Literal["started", "finished", "replayed", "not_run"]


class Entry(TypedDict):
    key: str  # of this one call
    action: str  # the same for all calls of this tool with these arguments
    attempt: list[int]  # it grows when a pattern tries again, or a new message overtakes the turn
    state: State
    result: ToolMessage | None


_of_turn: WeakKeyDictionary[Meter, "Effects"] = WeakKeyDictionary()


class Effects:
    def __init__(self, messages: Sequence[AnyMessage]) -> None:
        self._task = task_position(messages)
        self._namespace = f"effects-v{FORMAT}:{_last_answer(messages[: self._task])}"
        self._entries: dict[str, Entry] = {}
        self._alike: dict[str, dict[str, Entry]] = {}
        self._is_loaded = False
        self.running: set[str] = set()  # the keys of the calls that this run is waiting for

    @classmethod
    async def of(cls, node: RunningNode) -> "Effects":
        """The outermost graph's, so that every agent inside it shares one."""
        top = node.outermost()
        if (meter := top.meter.outermost()) not in _of_turn:
            _of_turn.setdefault(meter, cls(top.read("messages") or []))
        await _of_turn[meter]._load(node)
        return _of_turn[meter]

    def own_result(self, key: str) -> ToolMessage | None:
        """This very call finished, and then a pause or a crash kept its step from ending."""
        entry = self._entries.get(key)
        return entry["result"].model_copy(deep=True) if entry and entry["result"] else None

    def is_unknown(self, action: str) -> bool:
        same = self._alike.get(_core_of(action), {}).values()
        return any(one["state"] == "started" and one["key"] not in self.running for one in same)

    def earlier_result(self, node: RunningNode, call: ToolCall, action: str) -> ToolMessage | None:
        """What an earlier attempt got. One that makes the call more often than that may go on."""
        alike, now = self._alike.get(_core_of(action), {}).values(), self._attempt(node)
        same = [one for one in alike if one["action"] == action]
        worked = [one for one in same if one["result"] and one["result"].status == "success"]
        before = [one for one in worked if one["attempt"] < now and one["state"] == "finished"]
        made = sum(one["attempt"] == now for one in worked)
        if made >= len(before) or not (result := before[made]["result"]):
            return None
        noted: Any = with_note(result, ALREADY_MADE)
        return ToolMessage(
            noted.content, tool_call_id=call["id"], name=call["name"], artifact=result.artifact
        )

    async def note(
        self,
        node: RunningNode,
        key: str,
        action: str,
        state: State,
        result: ToolMessage | None = None,
    ) -> None:
        kept = result and result.model_copy(deep=True)
        entry = Entry(key=key, action=action, attempt=self._attempt(node), state=state, result=kept)
        self._add(entry)
        if not (saver := node.outermost().checkpointer):
            return
        if kept and node.is_private:
            entry = {**entry, "result": kept.model_copy(update=NOT_KEPT)}
        saved = empty_checkpoint()
        saved["channel_values"], saved["channel_versions"] = {"call": entry}, {"call": saved["id"]}
        what = self._place(node), saved, {"source": "update", "step": -1}, saved["channel_versions"]
        await (on_thread(saver.put, *what) if _is_sync(node) else saver.aput(*what))

    async def _load(self, node: RunningNode) -> None:
        if self._is_loaded or not (saver := node.outermost().checkpointer):
            return
        place = self._place(node)
        if _is_sync(node):
            saved = await on_thread(lambda: list(saver.list(place)))
        else:
            saved = [one async for one in saver.alist(place)]
        if not self._is_loaded:  # a sibling may have got here first, and gone on
            for one in reversed(saved):
                self._add(one.checkpoint["channel_values"]["call"])
            self._is_loaded = True

    def _add(self, entry: Entry) -> None:
        self._entries[entry["key"]] = entry
        # A new dict, since a parallel branch may be reading the old one.
        core = _core_of(entry["action"])
        self._alike[core] = self._alike.get(core, {}) | {entry["key"]: entry}

    def _attempt(self, node: RunningNode) -> list[int]:
        return [self._task, *node.attempts]

    def _place(self, node: RunningNode) -> Any:
        thread = node.outermost().thread
        return {"configurable": {"thread_id": thread, "checkpoint_ns": self._namespace}}


def _core_of(action: str) -> str:
    return action.partition(" ")[0]


def _is_sync(node: RunningNode) -> bool:
    return node.is_sync or node.outermost().is_sync


def unknown_outcome(call: ToolCall, what_happened: str) -> ToolMessage:
    result = error_result(call, f"Error: {call['name']} {what_happened}. {UNKNOWN}")
    result.response_metadata = {"outcome": "unknown"}
    return result


def _last_answer(earlier: Sequence[AnyMessage]) -> str:
    """A turn that never ended has no answer, so the turn that overtakes it shares its record."""
    answers = (
        message.id or str(position)
        for position, message in reversed(list(enumerate(earlier)))
        if message.type == "ai" and not calls_of(message)
        if "recap" not in message.response_metadata
    )
    return next(answers, "first")
