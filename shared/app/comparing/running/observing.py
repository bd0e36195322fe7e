"""Watch any graph through LangChain's callbacks: what it spends, calls and retrieves."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import LLMResult

from ....kit import Budget
from ....kit.ready.search import quoted_hit
from ....kit.threads.turns import Event
from ....kit.turn.budget import Meter
from ....kit.turn.endings import Stop, Stopped
from ....kit.turn.prices import Price, price_in, spending
from ....kit.turn.text import one_line
from .purse import Purse, Spent


class _Asked(NamedTuple):
    since: float
    reading: int  # tokens, as estimated
    price: Price | None
    node: str
    is_typed: bool  # a typed answer may come as a tool call, and is none


class Observer(BaseCallbackHandler):
    """For one turn. It holds the graph to `budget`, and ends it when the purse is empty.

    The kit's graphs report their own steps. For any other, `tells` makes the same events here.
    """

    run_inline = True

    def __init__(self, budget: Budget, price: Price | None, purse: Purse, tells: bool) -> None:
        self.meter = Meter(budget, None, has_wrap_up=False)
        self.events: list[Event] = []
        self.ran: list[dict[str, Any]] = []  # the calls whose tool was started
        self.hits: list[tuple[int, str]] = []  # of retrievers, after how many replies
        self.is_spent = False
        self._price, self._purse, self._tells = price, purse, tells
        self._asked: dict[UUID, _Asked] = {}
        self._started: dict[UUID, tuple[float, Event]] = {}
        self._replies = 0

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, metadata: Any = None, **more: Any
    ) -> None:
        about: Mapping[str, Any] = metadata or {}
        price = (self._price if "wraps_a_model" in about else None) or price_in(about)
        if self.is_spent:
            raise Stopped(Stop("cost_limit"))
        if not price and math.isfinite(self.meter.left("cost")):
            raise Stopped(Stop("cost_limit", "The graph's model has no known price."))
        reading = count_tokens_approximately(messages[0])
        held = {"tokens": reading, "cost": price(reading, 0, {}) if price else 0}
        self._reserve(model_calls=1, **held)
        self.meter.charge(**{name: -amount for name, amount in held.items()})
        is_typed = "ls_structured_output_format" in (more.get("options") or {})
        node = about.get("langgraph_node", "")
        self._asked[run_id] = _Asked(time.monotonic(), reading, price, node, is_typed)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if not (asked := self._asked.pop(run_id, None)):
            return
        reply = getattr(response.generations[0][0], "message", AIMessage(""))
        spent = spending(reply, asked.reading, count_tokens_approximately([reply]), asked.price)
        self.meter.pay(spent)
        self._replies += 1
        calls = [] if asked.is_typed else reply.tool_calls
        told = {"node": asked.node, "text": reply.text.strip(), "calls": calls}
        self._tell({"event": "reply", **told, **spent}, asked.since)
        try:
            self._purse.charge(spent["cost"])
        except Spent:
            self.is_spent = True

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if self._asked.pop(run_id, None):  # a failed attempt costs only time
            self.meter.charge(model_calls=-1)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **about: Any) -> None:
        self._reserve(tool_calls=1)
        name, inputs = serialized["name"], about.get("inputs")
        self.ran.append(
            {"name": name, "arguments": {"input": input_str} if inputs is None else inputs}
        )
        node = (about.get("metadata") or {}).get("langgraph_node", "")
        result = {"event": "result", "node": node, "id": about.get("tool_call_id") or ""}
        self._started[run_id] = time.monotonic(), result | {"name": name}

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        is_done = getattr(output, "status", "success") == "success"
        self._tell_result(run_id, str(getattr(output, "text", output)), is_done)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._tell_result(run_id, one_line(error), False)

    def on_retriever_end(self, documents: Sequence[Document], **_: Any) -> None:
        self.hits += [(self._replies, quoted_hit(hit)) for hit in documents]

    def _reserve(self, **amounts: float) -> None:
        if stop := self.meter.reserve(wrapping_up=False, **amounts):
            raise Stopped(stop)

    def _tell_result(self, run_id: UUID, text: str, is_done: bool) -> None:
        if started := self._started.pop(run_id, None):
            self._tell(started[1] | {"text": text, "ok": is_done}, started[0])

    def _tell(self, event: Event, since: float) -> None:
        if self._tells:
            self.events.append(event | {"seconds": round(time.monotonic() - since, 3)})
