"""Know which messages have been checked, and hand on nothing else."""

import hashlib
from collections.abc import Collection, Sequence

from langchain_core.messages import AnyMessage

from ..kit import calls_of


def fingerprint(role: str, text: str) -> str:
    return hashlib.sha256(f"{role} {text}".encode(errors="replace")).hexdigest()[:32]


def said_in(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Only text is checked, so images, tool calls and other fields are left behind."""
    said = (m for m in messages if m.type in ("system", "human", "ai") and not calls_of(m))
    return [with_text(message, str(message.text)) for message in said]


def unchecked(messages: Sequence[AnyMessage], passed: Collection[str]) -> list[AnyMessage]:
    """The task, and any history that the caller sent with it."""
    said, known = said_in(messages), set(passed)
    is_known = [fingerprint(message.type, message.text) in known for message in said]
    is_task = [message is said[-1] and message.type != "ai" for message in said]
    return [m for m, old, task in zip(said, is_known, is_task, strict=True) if task or not old]


def with_text(message: AnyMessage, text: str) -> AnyMessage:
    """It keeps the id, so in an update it replaces the message."""
    return type(message)(content=text, id=message.id)  # type: ignore[call-arg]
