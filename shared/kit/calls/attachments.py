"""Put images and files where a model can read them, or say that it can't."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage

from ..turn.endings import Stop
from ..turn.history import feedback, task_position
from ..turn.request import is_text, medium_of

IN_THE_PROFILE = {"file": "pdf_inputs"}
FROM_TOOLS = "These are attached to the tool results above."


def unreadable_in(messages: Sequence[AnyMessage], profile: Mapping[str, Any]) -> Stop | None:
    """An answer that ignored the task's own attachment would mislead."""
    content = messages[task_position(messages)].content
    for block in [] if isinstance(content, str) else content:
        if not _can_read(block, profile):
            advice = "Choose a model that can, or send the content as text."
            return Stop("unreadable_attachment", f"It can't take this {medium_of(block)}. {advice}")
    return None


def as_sent(messages: list[AnyMessage], profile: Mapping[str, Any]) -> list[AnyMessage]:
    """Most providers take no image in a tool's result, so those follow in another message."""
    if all(isinstance(one.content, str) or one.type == "ai" for one in messages):
        return messages
    sent: list[AnyMessage] = []
    from_tools: list[Any] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if isinstance(message.content, list) and message.type != "ai":
            content: Any = [_spelled(block, profile) for block in message.content]
            if message.type == "tool":
                from_tools += filter(medium_of, content)
                content = [block for block in content if not medium_of(block)] or "(attached)"
            if isinstance(content, list) and all(
                block.keys() == {"type", "text"} for block in content
            ):
                content = "\n\n".join(block["text"] for block in content)
            message = message.model_copy(update={"content": content})
        sent.append(message)
        if from_tools and not (following and following.type == "tool"):
            sent.append(feedback([{"type": "text", "text": FROM_TOOLS}, *from_tools]))
            from_tools = []
    return sent


def _spelled(block: Any, profile: Mapping[str, Any]) -> dict[str, Any]:
    """In a form that every LangChain client knows."""
    if isinstance(block, str):
        return {"type": "text", "text": block}
    if is_text(block):
        return {**block, "type": "text"}
    if not _can_read(block, profile):
        return {"type": "text", "text": f"[An attached {medium_of(block)}, which you can't read.]"}
    if block.get("type") == "text-plain" and "text" in block:
        return {"type": "text", "text": f"Attached {block.get('title', 'text')}:\n{block['text']}"}
    if block.get("type") == "input_image" and "image_url" in block:
        return {"type": "image_url", "image_url": {"url": block["image_url"]}}
    return dict(block)


def _can_read(block: Any, profile: Mapping[str, Any]) -> bool:
    medium = medium_of(block)
    return not medium or profile.get(IN_THE_PROFILE.get(medium, f"{medium}_inputs")) is not False
