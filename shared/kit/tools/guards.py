"""Notice a loop that is going nowhere. The model is told first, and stopped if it goes on."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from ..turn.endings import Stop
from ..turn.history import is_task, with_note
from ..turn.text import clip

LOOK_BACK = 24  # rounds
WARN_AFTER_FAILURES = 3
STOP_AFTER_FAILURES = 5
SAME_AGAIN = "[You made this call before and got the same result. Do something else, or answer.]"
KEEPS_FAILING = "[This keeps failing. Use another tool, or answer with what you have.]"
NOT_RUN_AGAIN = "Not run: this call keeps giving the same result, and nothing has changed since."

# What the guards know of one result. It is stored with the result, so it survives a restart.
Mark = dict[str, Any]

in_fixed_order = json.JSONEncoder(sort_keys=True, default=str).encode


class Refused(NamedTuple):
    """Why a call has no result of its own: `repeat`, or a reason that ends the turn."""

    reason: str
    particulars: str = ""

    @property
    def words(self) -> str:
        if self.reason == "repeat":
            return NOT_RUN_AGAIN
        return f"No result. {Stop(self.reason, self.particulars).detail}"


class Watch:
    """The recent rounds of this turn. The same call in a later turn is a new call."""

    def __init__(self, messages: Sequence[AnyMessage], look_back: int = LOOK_BACK) -> None:
        self.rounds: list[list[Mark]] = []  # the latest first
        marks: list[Mark] = []
        for message in reversed(messages):
            if message.type == "tool":
                if mark := message.response_metadata.get("guard"):
                    marks.append(mark)
            elif is_task(message) or len(self.rounds) == look_back:
                break
            elif marks:
                self.rounds.append(marks)
                marks = []

    def is_pointless(self, call: ToolCall) -> bool:
        """Whether the model was warned about this call, and nothing new has been seen since."""
        asked = None
        for marks in self.rounds:
            if not all(mark.get("repeat") for mark in marks):
                return False
            asked = asked or call_print(call)
            if any(mark["call"] == asked for mark in marks):
                return True
        return False

    def mark(self, call: ToolCall, result: ToolMessage, tool: str, refusal: Refused | None) -> None:
        """Note what `result` shows and, if that is no progress, say so in it."""
        mark: Mark = {"call": call_print(call), "result": _fingerprint(str(result.content))}
        if refusal:
            mark |= {"refused": refusal.reason, "why": refusal.particulars, "repeat": True}
        else:
            seen = (old for marks in self.rounds for old in marks if old["call"] == mark["call"])
            if any(old["result"] == mark["result"] for old in seen):
                mark["repeat"] = True
                result.content = with_note(result, SAME_AGAIN).content
            mark["ok" if result.status == "success" else "failed"] = tool
            if "failed" in mark and self.failures(tool) + 1 >= WARN_AFTER_FAILURES:
                result.content = with_note(result, KEEPS_FAILING).content
        result.response_metadata = {**result.response_metadata, "guard": mark}

    def failures(self, tool: str) -> int:
        """In how many rounds the tool has failed since it last worked."""
        count = 0
        for marks in self.rounds:
            if any(mark.get("ok") == tool for mark in marks):
                break
            if tool == "" and any("ok" in mark for mark in marks):  # a call that named no real tool
                break
            count += any(mark.get("failed") == tool for mark in marks)
        return count


def going_nowhere(messages: Sequence[AnyMessage]) -> Stop | None:
    """Why the loop should end after the round that `messages` ends with, if it should."""
    if not messages or messages[-1].type != "tool":
        return None
    if all("ok" in mark for marks in Watch(messages, look_back=1).rounds for mark in marks):
        return None
    watch = Watch(messages)
    last, *earlier = watch.rounds
    for reason in ("outcome_unknown", "tool_call_limit"):
        if refused := [mark["why"] for mark in last if mark.get("refused") == reason]:
            return Stop(reason, " ".join(filter(None, refused)))
    if all(mark.get("refused") == "repeat" for mark in last):
        is_same = {mark["call"] for mark in last} == {mark["call"] for mark in earlier[0]}
        return Stop("repeated_call" if is_same else "oscillation")
    for tool in {mark["failed"] for mark in last if "failed" in mark}:
        if watch.failures(tool) >= STOP_AFTER_FAILURES:
            return Stop("failing_tool", f"It was {clip(tool, 80)}." if tool else "")
    return None


def call_print(call: ToolCall) -> str:
    return _fingerprint(in_fixed_order([call["name"], call["args"]]))


def _fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
