"""Choose what the model sees of a long history. The stored history never changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from langchain_core.messages import AnyMessage

from ..turn.errors import SetupError
from ..turn.history import calls_of, is_task, task_position, with_note
from ..turn.text import clip
from .sizes import BYTES_PER_TOKEN, message_tokens, text_tokens, tokens_in

Strategy = Literal["trim", "summarize", "facts"]
SMALLEST_WINDOW = 256
LEFT_OUT = "[Earlier messages were left out to save space.]"


@dataclass(frozen=True)
class Context:
    """How a long run stays inside the model's window.

    `trim` leaves the oldest messages out. `summarize` has the model sum them up. `facts` keeps the
    named `fields` of every observation exactly, and little else. `tokens` is the size of the
    window, where the model's own is unknown or more than you want to pay for.
    """

    strategy: Strategy = "trim"
    tokens: int | None = None
    fields: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.strategy not in get_args(Strategy):
            raise SetupError(
                f"The context strategy must be trim, summarize or facts, not {self.strategy!r}."
            )
        if self.tokens is not None and self.tokens < SMALLEST_WINDOW:
            raise SetupError(f"The context window needs at least {SMALLEST_WINDOW} tokens.")
        if isinstance(self.fields, str):
            raise SetupError(f"`fields` must be a list of names, such as [{self.fields!r}].")
        if self.strategy == "facts" and not self.fields:
            raise SetupError("Name the fields to keep, as in facts:balance,due_date.")

    def facts_in(self, messages: Sequence[AnyMessage]) -> list[Any]:
        """The `fields` of each observation among these messages."""
        if not self.fields:
            return []
        from ..ready.facts import facts_in

        return facts_in(messages, self.fields)


class Cut(NamedTuple):
    dropped: list[AnyMessage]
    kept: list[AnyMessage]


def cut(messages: Sequence[AnyMessage], room: int) -> Cut:
    """Drop the oldest messages, but never the task, the last round, or half of a round.

    The cut moves in steps of half the room. Between steps the start of the prompt stays the
    same, so the provider's prompt cache hits.
    """
    sizes = [message_tokens(message) for message in messages]
    excess = sum(sizes) - room
    if excess <= 0:
        return Cut([], list(messages))
    step, task = max(room // 2, 1), task_position(messages)
    to_drop, start, passed = math.ceil(excess / step) * step, 0, 0
    for position, message in enumerate(messages):
        if is_task(message) or (position > task and message.type == "ai"):
            start = position
            if passed >= to_drop:
                break
        passed += sizes[position] if position != task else 0
    dropped = [message for position, message in enumerate(messages[:start]) if position != task]
    return Cut(dropped, [*([messages[task]] if start > task else []), *messages[start:]])


def noting_the_cut(kept: list[AnyMessage], memory: str) -> list[AnyMessage]:
    return [with_note(kept[0], f"{LEFT_OUT}\n{memory}".strip()), *kept[1:]]


def squeezed(messages: list[AnyMessage], room: int) -> list[AnyMessage]:
    """Shorten the longest texts, for when even the last round is too much."""
    limit = int(room * BYTES_PER_TOKEN)
    shortened = messages
    while tokens_in(shortened) > room and limit > 60:
        limit = limit * 4 // 5
        shortened = [_clipped(message, limit) for message in messages]
    return shortened


def _clipped(message: AnyMessage, limit: int) -> AnyMessage:
    if is_task(message) or not isinstance(message.content, str):
        return message
    update: dict[str, object] = {"content": clip(message.content, limit)}
    if calls := calls_of(message):
        update["tool_calls"] = [{**call, "args": _short(call["args"], limit)} for call in calls]
    return message.model_copy(update=update)


def _short(arguments: dict[str, object], limit: int) -> dict[str, object]:
    return {k: clip(str(v), limit) if len(str(v)) > limit else v for k, v in arguments.items()}


def recite(facts: Sequence[Any], room: int) -> str:
    """List kept facts for the model. If they don't all fit, the middle ones give way."""
    lines = list(dict.fromkeys(f"{f['source']}: {f['field']} = {f['value']}" for f in facts))
    keep = len(lines)
    shown = lines
    while keep and text_tokens("\n".join(shown)) > room:
        keep = keep * 9 // 10
        gap = f"[{len(lines) - keep} more left out]"
        shown = [*lines[: keep - keep // 2], gap, *lines[len(lines) - keep // 2 :]]
    return "\n".join(["Exact facts from them:", *shown]) if lines else ""
