"""Prompts, arguments and results, in the form in which they may leave the process."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from ..turn.history import calls_of
from ..turn.text import clip, encodable, without_secrets

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LONGEST_TEXT = 20_000
ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


def is_asked_for() -> bool:
    return os.environ.get(CAPTURE, "").strip().lower() in ("true", "span_only", "span_and_event")


def scrubbed(data: Any) -> Any:
    """Plain data, with the keys and passwords in its strings hidden."""
    if isinstance(data, str):
        return without_secrets(data)
    whole = "\n".join(_strings(data))
    if without_secrets(whole) == whole:  # the usual case, and much quicker than string by string
        return data
    if isinstance(data, dict):
        return {key: scrubbed(value) for key, value in data.items()}
    return [scrubbed(item) for item in data]


def as_attribute(value: Any) -> str:
    """A text, or else JSON. Secrets go first, as clipping could leave half of one."""
    if not isinstance(value, str):
        value = json.dumps(scrubbed(value), ensure_ascii=False, default=str, skipkeys=True)
    return clip(encodable(without_secrets(value)), LONGEST_TEXT)


def as_messages(messages: Iterable[BaseMessage]) -> str:
    """JSON in the shape of OpenTelemetry's GenAI conventions."""
    shaped = [{"role": ROLES.get(one.type, one.type), "parts": _parts(one)} for one in messages]
    return encodable(json.dumps(scrubbed(shaped), ensure_ascii=False, default=str))


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)


def _parts(message: BaseMessage) -> list[dict[str, Any]]:
    text = as_attribute(str(message.text))
    if isinstance(message, ToolMessage):
        return [{"type": "tool_call_response", "id": message.tool_call_id, "response": text}]
    calls = [
        {"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]}
        for call in calls_of(message)  # type: ignore[arg-type]
    ]
    return [{"type": "text", "content": text}, *calls] if text else calls
