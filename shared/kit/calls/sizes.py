"""Estimate tokens without a tokenizer. The estimate leans high for English prose."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AnyMessage

from ..turn.history import calls_of
from ..turn.request import medium_of

BYTES_PER_TOKEN = 3.5
TOKENS_PER_MESSAGE = 10
TOKENS_PER_CALL = 20
TOKENS_PER_ATTACHMENT = 1_000


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN)


def message_tokens(message: AnyMessage) -> int:
    content = message.content
    tokens = TOKENS_PER_MESSAGE
    tokens += text_tokens(content) if isinstance(content, str) else sum(map(_block_tokens, content))
    for call in calls_of(message):
        tokens += TOKENS_PER_CALL + text_tokens(str(call["args"]))
    return tokens


def tokens_in(messages: Iterable[AnyMessage]) -> int:
    return sum(map(message_tokens, messages))


class Tally(NamedTuple):
    """The size of a history. A history mostly grows at its end, so only that is sized again."""

    messages: Sequence[AnyMessage] = ()
    contents: Sequence[Any] = ()  # to notice a message that was rewritten in place
    tokens: int = 0

    def updated(self, messages: list[AnyMessage]) -> "Tally":
        known, contents = len(self.messages), [message.content for message in messages]
        if contents[:known] == self.contents and messages[:known] == self.messages:
            return Tally(messages, contents, self.tokens + tokens_in(messages[known:]))
        return Tally(messages, contents, tokens_in(messages))


def _block_tokens(block: object) -> int:
    return TOKENS_PER_ATTACHMENT if medium_of(block) else text_tokens(str(block))
