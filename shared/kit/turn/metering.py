"""Count the calls that the kit did not make: those of your nodes, tools and nested graphs."""

import math
import time
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from .endings import Stop, Stopped
from .prices import Price, price_in, spending
from .running import current_node

# LangChain adds this handler to every call made while it is set, whatever the call's config.
watcher: ContextVar[BaseCallbackHandler | None] = ContextVar("watcher", default=None)
register_configure_hook(watcher, inheritable=False)


class _OthersCalls(BaseCallbackHandler):
    run_inline = True
    ignore_chain = True

    def __init__(self) -> None:
        self._started: dict[UUID, tuple[float, int, Price | None, Any]] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, metadata: Any = None, **_: Any
    ) -> None:
        if "wraps_a_model" in (metadata or {}):  # the model inside it reports for itself
            return
        meter, price = current_node().meter, price_in(metadata or {})
        reading = count_tokens_approximately(messages[0])
        if not price and math.isfinite(meter.left("cost")):
            raise Stopped(Stop("cost_limit", "A nested model has no known price."))
        held = {"tokens": reading, "cost": price(reading, 0, {}) if price else 0}
        if stop := meter.reserve(wrapping_up=False, model_calls=1, **held):
            raise Stopped(stop)
        meter.charge(**{name: -amount for name, amount in held.items()})
        hold = (purse := current_node().purse) and purse.hold([price], reading)
        if isinstance(hold, Stop):
            meter.charge(model_calls=-1)
            raise Stopped(hold)
        self._started[run_id] = time.monotonic(), reading, price, hold

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if not (started := self._started.pop(run_id, None)):
            return
        node, (since, reading, price, hold) = current_node(), started
        reply = getattr(response.generations[0][0], "message", AIMessage(""))
        spent = spending(reply, reading, count_tokens_approximately([reply]), price)
        node.meter.pay(spent)
        if hold:
            hold.settle(spent["cost"])
        seconds = round(time.monotonic() - since, 3)
        node.tell("reply", text=reply.text, calls=reply.tool_calls, seconds=seconds, **spent)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if started := self._started.pop(run_id, None):  # a failed attempt costs only time
            current_node().meter.charge(model_calls=-1)
            if hold := started[-1]:
                hold.settle_after(error)

    def on_tool_start(self, *_: Any, **__: Any) -> None:
        if current_node().may_only_read:
            raise Stopped(Stop("tool_call_limit", "No tool runs while a call waits for approval."))
        if stop := current_node().reserve_tool_call():
            raise Stopped(stop)

    def on_tool_end(self, output: Any, *, name: str = "", **_: Any) -> None:
        current_node().tell(
            "result",
            id=getattr(output, "tool_call_id", ""),
            name=name,
            text=str(getattr(output, "text", output)),
            ok=getattr(output, "status", "success") == "success",
            seconds=0,
        )


class _CallsInsideTools(_OthersCalls):
    ignore_agent = True  # LangChain's name for tool events. The toolbox has counted this tool.


OTHERS_CALLS, CALLS_INSIDE_TOOLS = _OthersCalls(), _CallsInsideTools()
