"""Know which messages have been checked, and hand on nothing else."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from langchain_core.messages import AnyMessage

from ..kit import calls_of

WITHHELD = "[This message was withheld.]"


def said_in(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Tool calls and a message's other fields are not checked, so they are left behind."""
    said = (m for m in messages if m.type in ("system", "human", "ai") and not calls_of(m))
    return [_holding(one, one.content if one.type == "human" else str(one.text)) for one in said]


def unchecked(messages: Sequence[AnyMessage], passed: Collection[str]) -> list[AnyMessage]:
    """The task, and any history that the caller sent with it."""
    said, known = said_in(messages), set(passed)
    task = said[-1] if said and said[-1].type != "ai" else None
    marks = zip(said, fingerprints(said), strict=True)
    return [message for message, mark in marks if message is task or mark not in known]


def fingerprints(messages: Sequence[AnyMessage]) -> list[str]:
    marked = (f"{one.type} {''.join(texts_in([one]))}" for one in messages)
    return [hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32] for text in marked]


def texts_in(messages: Sequence[AnyMessage]) -> list[str]:
    """Those of attached text files too. An image or a PDF has none."""
    blocks = (block for message in messages for block in _blocks(message))
    return [one if isinstance(one, str) else one["text"] for one in blocks if _has_text(one)]


def with_texts(messages: Sequence[AnyMessage], texts: Sequence[str]) -> list[AnyMessage]:
    """The same messages, with `texts` in the places that `texts_in` took them from."""
    remaining = iter(texts)
    changed = [[_with_text(block, remaining) for block in _blocks(one)] for one in messages]
    return [
        _holding(message, blocks[0] if isinstance(message.content, str) else blocks)
        for message, blocks in zip(messages, changed, strict=True)
    ]


def withheld(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return [_holding(message, WITHHELD) for message in messages]


def _blocks(message: AnyMessage) -> Sequence[Any]:
    return [message.content] if isinstance(message.content, str) else message.content


def _has_text(block: Any) -> bool:
    return isinstance(block, str) or isinstance(block.get("text"), str)


def _with_text(block: Any, texts: Iterator[str]) -> Any:
    if not _has_text(block):
        return block
    return next(texts) if isinstance(block, str) else {**block, "text": next(texts)}


def _holding(message: AnyMessage, content: Any) -> AnyMessage:
    """It keeps the id, so in an update it replaces the message."""
    return type(message)(content=content, id=message.id)  # type: ignore[call-arg]
