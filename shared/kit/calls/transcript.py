"""Tell a history as plain text, for calls that are made without tools."""

from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from ..turn.history import describe, work_in
from ..turn.text import clip
from .sizes import text_tokens

SHORTEST_ENTRY = 200


def transcript(messages: Sequence[AnyMessage], room: int) -> str:
    """At most about `room` tokens. Long entries are shortened first, and then the middle goes."""
    calls = {id(result): call for call, result in work_in(messages)}
    entries = []
    for message in messages:
        if message.response_metadata.get("guard", {}).get("repeat"):
            continue  # it says nothing new
        if id(message) in calls:
            entries.append(f"{clip(describe(calls[id(message)]), 300)} returned: {message.text}")
        elif message.text.strip():
            entries.append(f"{'Assistant' if message.type == 'ai' else 'User'}: {message.text}")
    text, limit = "\n".join(entries), max(map(len, entries), default=0)
    while text_tokens(text) > room and limit > SHORTEST_ENTRY:
        limit = max(limit * 3 // 4, SHORTEST_ENTRY)
        text = "\n".join(clip(entry, limit) for entry in entries)
    tokens = text_tokens(text)
    return text if tokens <= room else clip(text, max(len(text) * room // max(tokens, 1), 0))
