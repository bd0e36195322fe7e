"""Run another graph, or the user's own function, inside a node."""

import inspect
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp

from .endings import Stop, Stopped
from .errors import NotYourThread
from .running import current_node, running_node, setting
from .streams import with_no_text_streamed
from .text import one_line
from .waiting import OutOfTime, on_thread, within

USUAL_RECURSION_LIMIT = 10_000


async def run_nested(graph: Runnable[Any, Any], given: dict[str, Any], context: Any = None) -> Any:
    """Run a graph on any input. It shares the budget and checkpointer, and it may pause.

    For a graph over `messages`, `Caller.run` does more: it also reads the ending.
    """
    node, own = current_node(), getattr(graph, "config", None) or {}
    config = node.config.copy()
    config["recursion_limit"] = own.get("recursion_limit", USUAL_RECURSION_LIMIT)
    options: dict[str, Any] = {} if context is None else {"context": context}
    if node.is_private and node.checkpointer:
        options["durability"] = "exit"  # a nested graph is then stored only if it pauses or raises
    if node.is_sync:  # a sync checkpointer has no async methods
        return await on_thread(lambda: graph.invoke(given, config, **options))
    return await graph.ainvoke(given, config, **options)


async def run_function(
    function: Callable[..., Any], *args: Any, seconds: float | None = None
) -> Any:
    """Its value or, if it fails or outlasts `seconds` (by default, the budget), a `Stop`."""

    async def awaited(value: Awaitable[Any]) -> Any:
        return await value

    async def call() -> Any:
        with with_no_text_streamed():  # what its own model calls write is not the answer
            node = current_node()
            value = await node.start(function, *args)
            return await node.start(awaited, value) if inspect.isawaitable(value) else value

    name = getattr(function, "__name__", "A function")
    return await guarded(call(), name, seconds or current_node().meter.left("seconds"))


async def guarded(work: Awaitable[Any], name: str, seconds: float) -> Any:
    """What `work` gives, or a `Stop`. A pause passes through."""

    async def caught() -> Any:  # inside the task, where `sys.exit` would end the event loop
        try:
            return await work
        except (GraphBubbleUp, NotYourThread):
            raise
        except Stopped as stopped:
            return stopped.stop
        except (Exception, SystemExit) as error:
            return Stop("function_failed", f"{name} raised {one_line(error)}")

    try:
        return await within(seconds, caught())
    except OutOfTime:
        return Stop("time_limit", f"{name} did not end in time.")


def as_attempt(number: int) -> AbstractContextManager[None]:
    """Inside a node: a tool call that an attempt with a lower number made is not run again."""
    node = current_node()
    later = replace(node, attempts=(*node.attempts, number))
    return setting(running_node, later if number else node)
