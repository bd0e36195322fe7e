"""One request to a model: reserved on the meter, under a deadline, and paid for afterwards."""

import math
import time
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.runnables.config import merge_configs
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils._merge import merge_lists

from ..turn.endings import Stop
from ..turn.nodes import current_step
from ..turn.waiting import OutOfTime, on_thread, within
from .endpoint import Endpoint
from .prices import Price, price_in
from .replies import RawCall, flaw_of, repair
from .sizes import message_tokens

SMALLEST_REPLY = 32
EXPECTED_REPLY = 500


@dataclass(frozen=True)
class Reply:
    """The model's message or, in `stop`, the reason why there is no usable one."""

    message: AIMessage = field(default_factory=lambda: AIMessage(""))
    stop: Stop | None = None
    value: Any = None  # the parsed object, for a typed reply

    @property
    def text(self) -> str:
        return self.message.text.strip()


@dataclass
class Request:
    messages: Sequence[AnyMessage]
    prompt: str
    window: int
    with_tools: bool = False
    wrapping_up: bool = False
    schema: dict[str, Any] | None = None


async def attempt(endpoint: Endpoint, request: Request, view: list[AnyMessage], size: int) -> Reply:
    """Send `view`, of about `size` tokens. Raises `OutOfTime`, or what the model's client does."""
    step, started = current_step(), time.monotonic()
    reading = int(size * endpoint.tokens_per_estimate)
    reply_limit = affordable(endpoint, request.wrapping_up, after_reading=reading)
    writing = int(max(SMALLEST_REPLY, min(EXPECTED_REPLY, reply_limit)))
    cost = endpoint.price(reading, writing, {}) if endpoint.price else 0
    held = {"model_calls": 1, "tokens": reading + writing, "cost": cost}
    if stop := step.meter.reserve(wrapping_up=request.wrapping_up, **held):
        return Reply(stop=stop)
    witness = _Witness(endpoint.price)
    token = _witness.set(witness if endpoint.may_switch else None)
    try:
        message, streamed_calls = await _send(endpoint, request, view, reply_limit)
    except BaseException:
        step.meter.charge(**{name: -amount for name, amount in held.items()})
        raise
    finally:
        _witness.reset(token)

    spent = _spending(message, size, witness.price)
    endpoint.calibrate(estimated=size, reported=spent["input_tokens"])
    step.meter.charge(
        input_tokens=spent["input_tokens"],
        output_tokens=spent["output_tokens"],
        tokens=spent["input_tokens"] + spent["output_tokens"] - held["tokens"],
        cost=(spent["cost"] or 0) - held["cost"],
        unpriced=spent["cost"] is None,
    )
    schemas = endpoint.schemas if request.with_tools else {}
    reply = Reply(repair(message, streamed_calls, schemas, request.messages))
    if flaw_of(reply.message) == "filtered":  # what the provider withdrew is not passed on
        reply = Reply(reply.message.model_copy(update={"content": "", "tool_calls": []}))
    seconds = round(time.monotonic() - started, 3)
    step.tell("reply", text=reply.text, calls=reply.message.tool_calls, seconds=seconds, **spent)
    return reply


def affordable(endpoint: Endpoint, wrapping_up: bool, after_reading: int | None = None) -> float:
    """How many tokens the budget leaves to read or, `after_reading` so many, to write."""
    meter, price = current_step().meter, endpoint.price
    tokens = meter.left("tokens", wrapping_up) - (after_reading or 0)
    dollars = meter.left("cost", wrapping_up)
    if not price or math.isinf(dollars):
        return tokens
    per_token = (price(1000, 0, {}) if after_reading is None else price(0, 1000, {})) / 1000
    dollars -= price(after_reading or 0, 0, {})
    return min(tokens, dollars / per_token - 1) if per_token else tokens


class _Witness(BaseCallbackHandler):
    """Sees which model a wrapper calls in the end, since a fallback has a price of its own."""

    run_inline = True

    def __init__(self, price: Price | None) -> None:
        self.price = price

    def on_chat_model_start(self, *_: Any, metadata: Any = None, **__: Any) -> None:
        self.price = price_in(metadata or {})


_witness: ContextVar[_Witness | None] = ContextVar("witness", default=None)
register_configure_hook(_witness, inheritable=False)


class _StreamTap(BaseCallbackHandler):
    """Keeps the raw text of streamed calls, and ends a stream that nobody waits for any more."""

    run_inline = True

    def __init__(self) -> None:
        self.pieces: list[Any] = []
        self.raise_error = self.abandoned = False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if self.abandoned:
            self.raise_error = True
            raise OutOfTime
        if isinstance(message := getattr(chunk, "message", None), AIMessageChunk):
            self.pieces += message.tool_call_chunks


async def _send(
    endpoint: Endpoint, request: Request, view: list[AnyMessage], reply_limit: float
) -> tuple[AIMessage, Sequence[RawCall]]:
    step, tap = current_step(), _StreamTap()
    model, config = endpoint.runnable(request.with_tools, reply_limit, request.schema), step.config
    if endpoint.streams or getattr(config.get("callbacks"), "handlers", None):
        config = merge_configs(config, {"callbacks": [tap]})
    try:
        message = await within(
            step.meter.left("seconds", request.wrapping_up),
            on_thread(model.invoke, view, config) if step.is_sync else model.ainvoke(view, config),
        )
    finally:
        tap.abandoned = True
    if not isinstance(message, AIMessage):
        raise TypeError(f"the model returned {type(message).__name__}, not an AIMessage")
    return message, merge_lists([], tap.pieces) or []


def _spending(reply: AIMessage, estimated_input: int, price: Price | None) -> dict[str, Any]:
    """What a reply cost, with estimates where the server reported nothing."""
    reported = reply.usage_metadata or UsageMetadata(
        input_tokens=0, output_tokens=0, total_tokens=0
    )
    read = max(reported["input_tokens"], 0) or estimated_input
    written = max(reported["output_tokens"], 0) or message_tokens(reply)
    cost = price(read, written, reported.get("input_token_details") or {}) if price else None
    return {"input_tokens": read, "output_tokens": written, "cost": cost}
