"""Read a conversation, and keep it in the shape that providers accept."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
)
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from .state import Update

LEFT_OPEN = (
    "No result: a new message came first. If this call had started, it may have taken effect, so "
    "don't repeat it unasked."
)


def feedback(text: str | list[Any]) -> HumanMessage:
    """A message to the model from the program. It is not the start of a turn."""
    return HumanMessage(text, id=str(uuid.uuid4()), response_metadata={"feedback": True})


def is_task(message: AnyMessage) -> bool:
    return message.type == "human" and "feedback" not in message.response_metadata


def task_position(messages: Sequence[AnyMessage]) -> int:
    """Where the current turn starts."""
    return next((i for i in reversed(range(len(messages))) if is_task(messages[i])), 0)


def calls_of(message: AnyMessage) -> list[ToolCall]:
    """The tool calls in a message. Only a model's reply has any."""
    return message.tool_calls if message.type == "ai" else []


def open_calls(messages: Sequence[AnyMessage]) -> list[ToolCall]:
    """The calls of the last reply that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if message.type != "tool":
            return [call for call in calls_of(message) if call["id"] not in answered]
        answered.add(message.tool_call_id)
    return []


def describe(call: ToolCall) -> str:
    """A call as a person reads it: `refund(amount=45)`."""
    arguments = (f"{name}={to_json(value)}" for name, value in call["args"].items())
    return f"{call['name']}({', '.join(arguments)})"


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def work_in(messages: Sequence[AnyMessage]) -> list[tuple[ToolCall, ToolMessage]]:
    """Each call that has a result, with that result."""
    calls = {call["id"]: call for message in messages for call in calls_of(message)}
    results = (message for message in messages if message.type == "tool")
    return [(calls[one.tool_call_id], one) for one in results if one.tool_call_id in calls]


def with_note(message: AnyMessage, note: str) -> AnyMessage:
    """A copy with `note` at its end. Some servers refuse a message of its own in that place."""
    content = message.content
    if isinstance(content, str):
        return message.model_copy(update={"content": f"{content}\n\n{note}"})
    return message.model_copy(update={"content": [*content, {"type": "text", "text": note}]})


def mend(messages: Sequence[AnyMessage]) -> Update:
    """The update that puts exactly one result right after each call. Empty if all is well."""
    mended: list[AnyMessage] = []
    unanswered: dict[str | None, int] = {}
    for message in messages:
        if message.type == "tool":
            if message.tool_call_id in unanswered:
                mended[unanswered.pop(message.tool_call_id)] = message
        elif not (isinstance(message, AIMessage) and not message.content and not calls_of(message)):
            mended.append(message)
            for call in calls_of(message):
                unanswered[call["id"]] = len(mended)
                mended.append(error_result(call, LEFT_OPEN))
    if [id(message) for message in mended] == [id(message) for message in messages]:
        return {}
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *mended]}


def error_result(call: ToolCall, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status="error")
