"""What the caller sent: the task, its attachments, system messages and earlier turns."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from .history import calls_of, is_task, task_position
from .text import clip

RECALLED = 6  # messages
TEXT_BLOCKS = ("text", "input_text")
MEDIA = re.compile("image|audio|video|file|document")


def task_of(messages: Sequence[AnyMessage]) -> str:
    """What the user asked in the current turn, as text."""
    content = messages[task_position(messages)].content if messages else ""
    if isinstance(content, str):
        return content
    texts = (one if isinstance(one, str) else one["text"] for one in content if is_text(one))
    return "\n".join(texts)


def request_of(messages: Sequence[AnyMessage]) -> str:
    """The task as one text. In a later turn it follows the last few things that were said."""
    if not (said := earlier_turns(messages)[-RECALLED:]):
        return task_of(messages)
    lines = [f"{'Assistant' if m.type == 'ai' else 'User'}: {clip(m.text, 2_000)}" for m in said]
    return "\n".join(["The conversation so far:", *lines, "", f"Now: {task_of(messages)}"])


def earlier_turns(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """What the user and the assistant said before this turn, without the work in between."""
    said: list[AnyMessage] = []
    for message in messages[: task_position(messages)]:
        if is_task(message):
            said.append(message)
        elif message.type == "human" and said and said[-1].type == "ai":
            said.pop()  # a draft that a check sent back
        elif message.type == "ai" and message.text and not calls_of(message):
            said.append(AIMessage(message.text))
    return said


def in_place_of_the_task(
    text: str, messages: Sequence[AnyMessage], with_earlier_turns: bool = True
) -> list[AnyMessage]:
    """A conversation that asks `text`, with all else that the caller sent."""
    system = [message for message in messages if message.type == "system"]
    content = messages[task_position(messages)].content if messages else ""
    attached = [] if isinstance(content, str) else [one for one in content if not is_text(one)]
    asked = HumanMessage([{"type": "text", "text": text}, *attached] if attached else text)
    return [*system, *(earlier_turns(messages) if with_earlier_turns else []), asked]


def is_text(block: Any) -> bool:
    return isinstance(block, str) or block.get("type") in TEXT_BLOCKS


def medium_of(block: Any) -> str | None:
    """`image`, `audio`, `video` or `file`, in any provider's spelling. None for anything else."""
    found = isinstance(block, dict) and MEDIA.search(str(block.get("type")))
    return found[0].replace("document", "file") if found else None
