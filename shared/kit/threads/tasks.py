"""What a turn may start with: a text, content blocks, or a message."""

import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import HumanMessage

from ..storage.database import map_text
from ..turn.errors import SetupError
from ..turn.request import is_text, task_of
from ..turn.text import encodable

Task = str | Sequence[Any] | HumanMessage


def message_of(task: Task) -> HumanMessage:
    """It gets a new id, since a message whose id the thread knows would replace an earlier one."""
    message, content = (task, task.content) if isinstance(task, HumanMessage) else (None, task)
    if not isinstance(content, str):
        if not (isinstance(content, Sequence) and all(map(_is_block, content))):
            raise SetupError("A task is a string, a list of content blocks, or a HumanMessage.")
        content = list(content)
    fields = {"content": map_text(content, encodable), "id": str(uuid.uuid4())}
    message = (message or HumanMessage("")).model_copy(update=fields)
    if not (task_of([message]).strip() or has_attachments(message)):
        raise SetupError("The task is empty.")
    return message


def has_attachments(message: HumanMessage) -> bool:
    return not isinstance(message.content, str) and not all(map(is_text, message.content))


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return isinstance(block, str)
    return "type" in block and (not is_text(block) or isinstance(block.get("text"), str))
