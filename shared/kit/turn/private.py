"""Every private name of LangGraph and LangChain that the kit uses.

An upgrade of either may change them, so the versions are pinned, and this is the file to mend.
Only the protected methods that the kit's subclasses override stay with their classes.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any, get_type_hints

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tracers._streaming import _StreamingCallbackHandler as AnyStream
from langchain_core.utils._merge import merge_lists
from langgraph._internal._config import ensure_config
from langgraph._internal._runnable import RunnableCallable, RunnableSeq, coerce_to_runnable
from langgraph.graph.message import _messages_delta_reducer as add_message_batches
from langgraph.pregel._messages import StreamMessagesHandler as MessageStream
from langgraph.runtime import Runtime

__all__ = ["AnyStream", "MessageStream", "add_message_batches", "ensure_config", "merge_lists"]

INTERRUPT = "__interrupt__"


# The config of a running node


def is_nested(config: RunnableConfig) -> bool:
    return "__pregel_task_id" in config["configurable"]


def is_branch(config: RunnableConfig) -> bool:
    """Whether a `Send` started this node."""
    return "__pregel_push" in config["metadata"]["langgraph_triggers"]


def graph_path(config: RunnableConfig) -> str:
    return str(config["configurable"]["checkpoint_ns"]).rpartition("|")[0]


def checkpointer_in(config: RunnableConfig, default: Any = None) -> Any:
    return config["configurable"].get("__pregel_checkpointer", default)


def read_field(config: RunnableConfig, name: str) -> Any:
    try:
        return config["configurable"]["__pregel_read"]([name]).get(name)
    except KeyError:  # the state has no such field
        return None


def write_field(config: RunnableConfig, name: str, value: Any) -> None:
    config["configurable"]["__pregel_send"]([(name, value)])


def with_no_stream(config: RunnableConfig, runtime: Runtime[Any]) -> RunnableConfig:
    configurable = {**config["configurable"], "__pregel_runtime": runtime}
    configurable.pop("__pregel_stream", None)
    return {**config, "configurable": configurable}


def for_one_call(config: RunnableConfig, first_graph: int, asked: list[int]) -> RunnableConfig:
    """Its graphs count from `first_graph`, and each `interrupt` adds its number to `asked`."""
    configurable, numbers = config["configurable"], itertools.count(first_graph)
    shared = configurable["__pregel_scratchpad"]

    def counted() -> int:
        asked.append(shared.interrupt_counter())
        return asked[-1]

    scratchpad = replace(shared, subgraph_counter=numbers.__next__, interrupt_counter=counted)
    return {**config, "configurable": {**configurable, "__pregel_scratchpad": scratchpad}}


def resume_values(config: RunnableConfig) -> list[Any]:
    """What this node's next calls of `interrupt` will return, before any has been made."""
    scratchpad = config["configurable"]["__pregel_scratchpad"]
    return [
        one for one in (*scratchpad.resume, scratchpad.get_null_resume(False)) if one is not None
    ]


def pauses_in(writes: Sequence[Any]) -> list[Any]:
    """The interrupts in a checkpoint's pending writes, less those of tasks that have finished."""
    unfinished = (INTERRUPT, "__resume__", "__error__")
    finished = {task for task, name, _ in writes if name not in unfinished}
    return [
        pause
        for task, name, pauses in writes
        if name == INTERRUPT and task not in finished
        for pause in pauses
    ]


def has_a_next_node(values: Mapping[str, Any]) -> bool:
    """By a checkpoint's channel values."""
    return any(name.startswith("branch:to:") for name in values)


# Nodes


def as_runnable(node: Any) -> Runnable[Any, Any]:
    """It gets `config`, `runtime` and the rest if it asks for them, as under `add_node`."""
    return coerce_to_runnable(node, name=None, trace=False)


def instant(router: Callable[[Any], Any]) -> Runnable[Any, Any]:
    """For a router that only reads the state: it gets no thread and no span of its own."""

    async def inline(state: Any) -> Any:
        return router(state)

    return RunnableCallable(router, inline, trace=False)


def is_async_only(node: Runnable[Any, Any]) -> bool:
    return getattr(node, "func", True) is None


def work_of(node: Any) -> Any:
    """The runnable that a compiled node runs."""
    return node.bound


def wrap_node(node: Any, wrapper: Runnable[Any, Any], leaves: Callable[[Any], bool]) -> None:
    """Have a compiled node run as `wrapper`, and take no edge where its result `leaves`."""
    node.bound = wrapper
    node.node = RunnableSeq(wrapper, _Writers(node, leaves), trace_policy=node.trace_policy)


class _Writers(Runnable[Any, Any]):
    """A node's first writer stores its update, and the others are its edges."""

    def __init__(self, node: Any, leaves: Callable[[Any], bool]) -> None:
        self._update_only, self._all, self._leaves = node.writers[:1], node.flat_writers, leaves

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        for writer in self._update_only if self._leaves(input) else self._all:
            writer.invoke(input, config)
        return input

    async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        for writer in self._update_only if self._leaves(input) else self._all:
            await writer.ainvoke(input, config)
        return input


# Models


def names_of_model(model: Any, **call: Any) -> Mapping[str, Any]:
    """`ls_provider` and `ls_model_name`, as tracers get them."""
    return dict(model._get_ls_params(**call))


def messages_in(model: Any, model_input: Any) -> list[Any]:
    return list(model._convert_input(model_input).to_messages())


def is_chosen_by_config(model: Any) -> bool:
    """Whether it comes from `init_chat_model(configurable_fields=...)`."""
    return type(model).__name__ == "_ConfigurableModel"


def model_chosen_by(config: RunnableConfig, model: Any) -> Any:
    return model._model(config)


def known_providers() -> Mapping[str, Any]:
    # By name, as below, so that only a copy that loads models needs the package.
    return dict(import_module("langchain.chat_models.base")._BUILTIN_PROVIDERS)


def client_of(chat_ollama: Any) -> Any:
    return chat_ollama._client


def usage_from_openai(usage: dict[str, Any]) -> Any:
    return import_module("langchain_openai.chat_models.base")._create_usage_metadata(usage)


# Tools


def has_own_async_form(tool: Any, base: Any) -> bool:
    return type(tool)._arun is not base._arun


def code_of(tool: Any) -> Any:
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run


def with_wrapped_code(tool: Any, around_sync: Any, around_async: Any) -> Any:
    """A copy whose own code is wrapped, inside LangChain's validation and callbacks."""
    copy = tool.model_copy()
    for name, around in {"_run": around_sync, "_arun": around_async}.items():
        code = getattr(tool, name)
        wrapper = vars(copy)[name] = functools.wraps(code)(around(code))
        with suppress(NameError):  # once, or LangChain would evaluate them for every call
            wrapper.__annotations__ = get_type_hints(code, include_extras=True)
    return copy


def injector_for(tool: Any) -> Callable[[Any, Any], Any] | None:
    """What fills in `ToolRuntime`, `InjectedState` and `InjectedStore`, if the tool takes any."""
    from langgraph.prebuilt import ToolNode

    node = ToolNode([tool])
    wanted = node._injected_args[tool.name]
    return node._inject_tool_args if wanted.state or wanted.store or wanted.runtime else None


# Checkpointers


def cursor_of(postgres_saver: Any) -> Any:
    return postgres_saver._cursor()


def mute(handlers: list[Any], run_id: Any) -> None:
    """Keep the rest of one model call out of `stream_mode="messages"`."""
    for handler in (one for one in handlers if isinstance(one, MessageStream)):
        handler.metadata.pop(run_id, None)
