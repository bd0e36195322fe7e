"""Run the guarded graph out of sight, and take nothing from it but its answer."""

import math
import time
from typing import Any

from langchain_core.messages import AnyMessage

from ..kit import Graph, Result, Stop, run_function, run_nested, unstreamed


async def consult(inner: Graph, messages: list[AnyMessage]) -> tuple[str, str | None]:
    """The inner graph's unchecked answer and, if it ended early, the reason."""

    async def inner_graph() -> dict[str, Any]:
        # After a crash it starts afresh, so each start is a later attempt than the one before.
        return await run_nested(inner, {"messages": messages}, attempt=time.time_ns())

    # A pattern keeps to the time limit by itself, and then has an ending worth waiting for.
    is_pattern = inner.channels.keys() >= Result.__required_keys__
    with unstreamed(unstored=True):
        result = await run_function(inner_graph, seconds=math.inf if is_pattern else None)
    if isinstance(result, Stop):
        return result.for_users, result.reason
    if result.keys() >= Result.__required_keys__ and result["answer"]:
        return result["answer"], result["reason"]
    last = (result.get("messages") or [None])[-1]
    if getattr(last, "type", None) == "ai" and last.text.strip():
        return str(last.text), None
    return "The inner graph gave no answer.", "function_failed"
