"""Run another graph, or the user's own function, inside a node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers._streaming import _StreamingCallbackHandler
from langgraph.errors import GraphBubbleUp

from .endings import Stop
from .nodes import _step, current_step
from .state import Graph
from .text import one_line
from .waiting import OutOfTime, on_thread, within


async def run_nested(
    graph: Graph, given: dict[str, Any], context: Any = None, *, attempt: int = 0
) -> dict[str, Any]:
    """It shares the outer budget and checkpointer, and its pauses reach the outer caller.

    Number each `attempt` at the same work, and a call that an earlier one made is not run again.
    """
    step = current_step()
    config = step.config.copy()  # it has no limit where the outer graph set none
    if own_limit := (graph.config or {}).get("recursion_limit"):
        config["recursion_limit"] = own_limit
    # With "exit", LangGraph stores a nested graph's work only if that pauses or raises.
    is_unstored = step.is_private and step.checkpointer
    options: Any = {"context": context} | ({"durability": "exit"} if is_unstored else {})
    with as_attempt(attempt):
        if step.is_sync:  # a sync checkpointer has no async methods
            result = await on_thread(lambda: graph.invoke(given, config, **options))
        else:
            result = await graph.ainvoke(given, config, **options)
    return dict(result)


@contextmanager
def as_attempt(number: int) -> Iterator[None]:
    """Inside a node: a tool call that an attempt with a lower number made is not run again."""
    step = current_step()
    token = _step.set(replace(step, attempts=(*step.attempts, number)) if number else step)
    try:
        yield
    finally:
        _step.reset(token)


async def run_function(
    function: Callable[..., Any], *args: Any, seconds: float | None = None
) -> Any:
    """Its value or, if it fails or outlasts `seconds` (by default, the budget), a `Stop`."""
    step, name = current_step(), getattr(function, "__name__", "A function")
    try:
        return await within(seconds or step.meter.left("seconds"), step.start(function, *args))
    except GraphBubbleUp:
        raise
    except OutOfTime:
        return Stop("time_limit", f"{name} did not end in time.")
    except (Exception, SystemExit) as error:
        return Stop("function_failed", f"{name} raised {one_line(error)}")


@contextmanager
def unstreamed(*, unstored: bool = False) -> Iterator[None]:
    """Inside a node: keep the graphs, model calls and notes within this block out of every stream.

    With `unstored`, a graph inside it is checkpointed only if it pauses. The budget, pauses and
    tracers work as ever.
    """
    step = current_step()
    runtime = step.runtime.override(stream_writer=lambda _: None)
    configurable = {**step.config["configurable"], "__pregel_runtime": runtime}
    configurable.pop("__pregel_stream", None)
    callbacks = _without_streams(step.config.get("callbacks"))
    config: RunnableConfig = {**step.config, "configurable": configurable, "callbacks": callbacks}
    is_private = step.is_private or unstored
    step_token = _step.set(replace(step, config=config, runtime=runtime, is_private=is_private))
    config_token = var_child_runnable_config.set(config)  # LangGraph merges this one in too
    try:
        yield
    finally:
        var_child_runnable_config.reset(config_token)
        _step.reset(step_token)


def _without_streams(callbacks: Any) -> Any:
    """Tokens, tool events and `astream_events` travel by callback, not by the graph's stream."""
    if not isinstance(callbacks, BaseCallbackManager):
        return [one for one in callbacks or () if not isinstance(one, _StreamingCallbackHandler)]
    manager = callbacks.copy()
    manager.handlers = _without_streams(manager.handlers)
    manager.inheritable_handlers = _without_streams(manager.inheritable_handlers)
    return manager
