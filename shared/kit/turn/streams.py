"""Decide what a graph's streams show of the work inside a node."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import RemoveMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.graph.message import push_message

from .private import AnyStream, MessageStream, with_no_stream
from .running import RunningNode, current_node, running_node, setting


@contextmanager
def unstreamed(*, unstored: bool = False) -> Iterator[None]:
    """Inside a node: keep the graphs, model calls and notes within this block out of every stream.

    With `unstored`, a graph inside it is checkpointed only if it pauses. The budget, pauses and
    tracers work as ever.
    """
    node = current_node()
    runtime = node.runtime.override(stream_writer=lambda _: None)
    quiet = replace(node, runtime=runtime, is_private=node.is_private or unstored)
    with _without(AnyStream, quiet, with_no_stream(node.config, runtime)):
        yield


def with_no_text_streamed() -> AbstractContextManager[None]:
    """Keep only messages and their tokens out of the stream. Progress still shows."""
    node = current_node()
    return _without(MessageStream, node, node.config) if _streams_text(node) else nullcontext()


def discard(message_id: str | None) -> None:
    """Inside a node: tell the readers of the stream to drop a reply that they were shown."""
    node = current_node()
    if message_id and _streams_text(node):
        node.tell("discard", id=message_id)
        push_message(RemoveMessage(message_id), state_key=None)


def with_handler_first(config: RunnableConfig, handler: Any) -> RunnableConfig:
    """So that `handler` sees each token before the stream does."""
    callbacks: Any = config.get("callbacks") or []
    if isinstance(callbacks, list):
        return {**config, "callbacks": [handler, *callbacks]}
    callbacks = callbacks.copy()
    callbacks.handlers.insert(0, handler)
    callbacks.inheritable_handlers.insert(0, handler)
    return {**config, "callbacks": callbacks}


def _streams_text(node: RunningNode) -> bool:
    return any(isinstance(one, MessageStream) for one in handlers_of(node.config))


def handlers_of(config: RunnableConfig) -> list[Any]:
    callbacks = config.get("callbacks")
    return callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else callbacks or []


@contextmanager
def _without(stream: type, node: RunningNode, config: RunnableConfig) -> Iterator[None]:
    """Tokens, tool events and `astream_events` travel by callback, not by the graph's stream."""

    def others(handlers: list[Any]) -> list[Any]:
        return [one for one in handlers if not isinstance(one, stream)]

    callbacks: Any = config.get("callbacks")
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        callbacks.handlers = others(callbacks.handlers)
        callbacks.inheritable_handlers = others(callbacks.inheritable_handlers)
    else:
        callbacks = others(callbacks or [])
    config = {**config, "callbacks": callbacks}
    # LangGraph merges the config of the context into any that it is given.
    with setting(running_node, replace(node, config=config)):  # noqa: SIM117
        with setting(var_child_runnable_config, config):
            yield
