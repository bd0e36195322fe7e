"""One request to a model: reserved on the meter, under a deadline, and paid for afterwards."""

import math
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage
from langchain_core.runnables.config import merge_configs
from langgraph.constants import TAG_NOSTREAM

from ..trust.images import OPENING, without_made_up_images
from ..trust.sources import Sources
from ..turn.endings import Stop
from ..turn.metering import watcher
from ..turn.prices import Price, price_in, spending
from ..turn.private import merge_lists, mute
from ..turn.running import current_node, setting
from ..turn.state import WRITTEN_AFTER
from ..turn.streams import discard, handlers_of, with_handler_first
from ..turn.waiting import OutOfTime, on_thread, within
from .endpoint import Endpoint, Names
from .replies import THOUGHT_ANEW, flaw_of
from .sizes import message_tokens

SMALLEST_REPLY = 32
EXPECTED_REPLY = 500


@dataclass(frozen=True)
class Reply:
    """What a model or a step gave or, in `stop`, why it gave nothing that can be used.

    After a stop, `text` is a nested graph's work so far, or else empty.
    """

    message: AIMessage = field(default_factory=lambda: AIMessage(""))
    stop: Stop | None = None
    value: Any = None  # the parsed object, for a typed reply
    work: Sequence[AnyMessage] = ()  # a nested graph's tool calls and results
    results: Mapping[str, Any] = field(default_factory=dict)  # a nested graph's own fields

    @property
    def text(self) -> str:
        return self.message.text.strip()


@dataclass
class Request:
    messages: Sequence[AnyMessage]
    prompt: str
    tools: Names = ()
    wrapping_up: bool = False
    schema: dict[str, Any] | None = None
    stream: bool = False  # whether its text shows under `stream_mode="messages"`
    is_resent: bool = False  # whether the next request will start with this one, as an agent's does
    window: int = 0  # in estimated tokens
    thinks_anew: bool = False  # whether the server has refused the model's earlier thinking


async def attempt(endpoint: Endpoint, request: Request, view: list[AnyMessage], size: int) -> Reply:
    """Send `view`, of about `size` tokens. Raises `OutOfTime`, or what the model's client does."""
    node, started = current_node(), time.monotonic()
    if not endpoint.is_priced and math.isfinite(node.meter.left("cost")):
        return Reply(stop=Stop("cost_limit", "The model has no known price."))
    reading = int(size * endpoint.tokens_per_estimate)
    reply_limit = affordable(endpoint, request.wrapping_up, after_reading=reading)
    writing = int(max(SMALLEST_REPLY, min(EXPECTED_REPLY, reply_limit)))
    cost = endpoint.price(reading, writing, {}) if endpoint.price else 0
    held = {"tokens": reading + writing, "cost": cost}
    if stop := node.meter.reserve(wrapping_up=request.wrapping_up, model_calls=1, **held):
        return Reply(stop=stop)
    witness, tap, hold = _Witness(endpoint.price), _StreamTap(request.stream), None
    try:
        if node.purse:
            taken = await on_thread(node.purse.hold, endpoint.prices, reading)
            if isinstance(taken, Stop):
                node.meter.charge(model_calls=-1, **{name: -one for name, one in held.items()})
                return Reply(stop=taken)
            hold, reply_limit = taken, min(reply_limit, taken.reply_tokens)
        with setting(watcher, witness if endpoint.may_switch else None):
            message = await _send(endpoint, request, view, reply_limit, tap)
        if message.response_metadata.get("system_fingerprint") == "fp_ollama":
            from ..providers.ollama import check_window

            await check_window(endpoint, size, node.meter.left("seconds", request.wrapping_up))
    except BaseException as error:
        node.meter.charge(model_calls=-1, **{name: -amount for name, amount in held.items()})
        tap.take_back()
        if hold:
            await on_thread(hold.settle_after, error)
        raise
    spent = spending(message, size, message_tokens(message), witness.price)
    node.meter.pay(spent, held)
    if hold:
        await on_thread(hold.settle, spent["cost"])
    endpoint.calibrate(estimated=size, reported=spent["input_tokens"])

    streamed = merge_lists([], tap.pieces) or []
    reply = endpoint.repair(message, streamed, endpoint.schemas(request.tools), request.messages)
    if (flaw := flaw_of(reply)) in ("filtered", "invalid_format"):  # the provider has withdrawn it
        reply = reply.model_copy(update={"content": "", "tool_calls": []})
    elif (text := without_made_up_images(reply.text, request.prompt)) != reply.text:
        reply = reply.model_copy(update={"content": text})
    if not reply.tool_calls and (source := Sources(current_node()).untrusted):
        reply.response_metadata[WRITTEN_AFTER] = source  # a caller may keep only the answers
    if request.thinks_anew:
        reply.response_metadata[THOUGHT_ANEW] = True
    is_changed = flaw or reply.id != message.id or reply.text != message.text
    if request.stream and (is_changed or tap.has_muted):
        tap.take_back(message)
        reply.id = str(uuid.uuid4())  # LangGraph shows a message again only under a new id
    seconds = round(time.monotonic() - started, 3)
    node.tell("reply", text=reply.text.strip(), calls=reply.tool_calls, seconds=seconds, **spent)
    return Reply(reply)


def affordable(endpoint: Endpoint, wrapping_up: bool, after_reading: int | None = None) -> float:
    """How many tokens the budget leaves to read or, `after_reading` so many, to write."""
    meter, price = current_node().meter, endpoint.price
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


class _StreamTap(BaseCallbackHandler):
    """Keeps the raw text of streamed calls, and ends a stream that nobody waits for any more."""

    run_inline = True

    def __init__(self, is_shown: bool) -> None:
        self.pieces: list[Any] = []
        self.raise_error = self.abandoned = self.has_muted = False
        self._node, self._tail = current_node(), ""
        self._is_shown = is_shown
        self._shown_ids: set[str | None] = set()

    def on_llm_new_token(self, token: Any, *, run_id: Any, chunk: Any = None, **_: Any) -> None:
        if self.abandoned:
            self.raise_error = True
            raise OutOfTime
        if isinstance(message := getattr(chunk, "message", None), AIMessageChunk):
            self.pieces += message.tool_call_chunks
            if message.text and self._is_shown:
                self._shown_ids.add(message.id)
                self._mute_at_an_image(message.text, run_id)

    def _mute_at_an_image(self, text: str, run_id: Any) -> None:
        """A screen would fetch it at once. The reply comes again, whole, once it is checked."""
        self._tail = self._tail[-8:] + text
        if not self.has_muted and OPENING.search(self._tail) and Sources(self._node).untrusted:
            self.has_muted = True
            mute(handlers_of(self._node.config), run_id)

    def on_llm_error(self, *_: Any, **__: Any) -> None:
        """A wrapper may try again by itself, or turn to a fallback."""
        self.pieces = []
        self.take_back()

    def take_back(self, whole: AIMessage | None = None) -> None:
        shown, self._shown_ids = self._shown_ids, set()
        for message_id in shown or ([whole.id] if whole and whole.text else []):
            discard(message_id)


async def _send(
    endpoint: Endpoint,
    request: Request,
    view: list[AnyMessage],
    reply_limit: float,
    tap: _StreamTap,
) -> AIMessage:
    node = current_node()
    model = endpoint.runnable(request.tools, reply_limit, request.schema, request.is_resent)
    if endpoint.has_claude or request.thinks_anew:
        from ..providers.claude import without_void_thinking

        view = without_void_thinking(view, request.thinks_anew)
    config = node.config
    if endpoint.streams or handlers_of(config):
        tags = [] if request.stream else [TAG_NOSTREAM]
        config = with_handler_first(merge_configs(config, {"tags": tags}), tap)
    try:
        message = await within(
            node.meter.left("seconds", request.wrapping_up),
            on_thread(model.invoke, view, config) if node.is_sync else model.ainvoke(view, config),
        )
    finally:
        tap.abandoned = True
    if not isinstance(message, AIMessage):
        raise TypeError(f"the model returned {type(message).__name__}, not an AIMessage")
    return message
