"""Read a conversation, and keep it in the shape that providers accept."""

import json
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
from .text import clip

RECALLED = 6  # messages
LEFT_OPEN = (
    "No result: a new message came first. A call that was still waiting for approval is rejected. "
    "One that had been approved or started may have taken effect: don't repeat it unasked."
)


def feedback(text: str) -> HumanMessage:
    """A message to the model from the program. It is not the start of a turn."""
    return HumanMessage(text, response_metadata={"feedback": True})


def is_task(message: AnyMessage) -> bool:
    return message.type == "human" and "feedback" not in message.response_metadata


def task_position(messages: Sequence[AnyMessage]) -> int:
    """Where the current turn starts."""
    return next((i for i in reversed(range(len(messages))) if is_task(messages[i])), 0)


def task_of(messages: Sequence[AnyMessage]) -> str:
    """What the user asked in the current turn."""
    return str(messages[task_position(messages)].text) if messages else ""


def request_of(messages: Sequence[AnyMessage]) -> str:
    """The task as one text. In a later turn it follows the last few things that were said."""
    before = messages[: task_position(messages)]
    said = [m for m in before if is_task(m) or (m.type == "ai" and not calls_of(m))][-RECALLED:]
    if not said:
        return task_of(messages)
    lines = [f"{'Assistant' if m.type == 'ai' else 'User'}: {clip(m.text, 2_000)}" for m in said]
    return "\n".join(["The conversation so far:", *lines, "", f"Now: {task_of(messages)}"])


def calls_of(message: AnyMessage) -> list[ToolCall]:
    """The tool calls in a message. Only a model's reply has any."""
    return message.tool_calls if message.type == "ai" else []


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
