"""Run one tool once, and turn whatever it does into an observation."""

import asyncio
import dataclasses
import inspect
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextvars import ContextVar
from itertools import islice
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolRuntime
from pydantic import BaseModel, ValidationError

from ..turn.history import error_result
from ..turn.metering import CALLS_INSIDE_TOOLS, watcher
from ..turn.private import has_own_async_form, injector_for, with_wrapped_code
from ..turn.running import RunningNode, setting
from ..turn.schemas import json_schema_faults, validation_faults
from ..turn.text import one_line
from ..turn.waiting import OutOfTime, on_shared_loop, run_to_end, within
from .blocking import never_blocking_past
from .declared import may_repeat
from .effects import unknown_outcome
from .keys import config_for
from .results import MOST_ITEMS, as_content, as_result

NO_ANSWER = re.compile("Timeout|ConnectionReset|Disconnected|ReadError|RemoteProtocolError")
NEVER_SENT = re.compile("ConnectTimeout|PoolTimeout")

_deadline: ContextVar[float] = ContextVar("deadline")


class ReadyTool:
    def __init__(self, tool: BaseTool) -> None:
        self.tool, self._inject = tool, injector_for(tool)
        self._wrapped = with_wrapped_code(tool, self._around_sync, self._around_async)
        self._result: Callable[..., ToolMessage] = (tool.metadata or {}).get("as_result", as_result)
        self.parameters = convert_to_openai_tool(tool)["function"].get("parameters", {})
        fields = getattr(tool.args_schema, "model_fields", {})
        self._aliases = {
            name: alias
            for name, field in fields.items()
            if isinstance(alias := field.validation_alias, str)
        }
        self._known = {*self.parameters.get("properties", {}), *self._aliases.values()}
        has_hidden = any({name, self._aliases.get(name)}.isdisjoint(self._known) for name in fields)
        schema = tool.tool_call_schema if has_hidden else tool.args_schema or tool.tool_call_schema
        self._model = schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None

    def fault_in(self, arguments: dict[str, Any]) -> str | None:
        """What is wrong with the arguments, if anything."""
        if isinstance(schema := self.tool.args_schema, dict):
            return json_schema_faults(arguments, schema) or None
        if isinstance(self.tool, Tool) or "kwargs" in self._known:
            return None
        # Pydantic would drop a misspelt optional argument, and run the tool without it.
        takes_extras = getattr(schema, "model_config", {}).get("extra") == "allow"
        if (unknown := arguments.keys() - self._known) and not takes_extras:
            return f"there is no argument {', '.join(sorted(unknown))}"
        try:
            if self._model:
                self._model.model_validate(arguments, by_name=True)
        except ValidationError as error:
            return validation_faults(error)
        except Exception as error:  # the user's own validator
            return one_line(error)
        return None

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Valid arguments as the tool will get them: converted, and with their defaults."""
        if not self._model:
            return dict(arguments)
        return self._model.model_validate(arguments, by_name=True).model_dump()

    async def run(
        self, call: ToolCall, node: RunningNode, seconds: float, has_own_limit: bool
    ) -> ToolMessage:
        """Raises `OutOfTime` after `seconds`."""
        if (config := config_for(node, call)) is not node.config:
            node = dataclasses.replace(node, config=config)
        with setting(watcher, CALLS_INSIDE_TOOLS):
            if not self._prefers_async(node):
                return await within(seconds, node.start(self._run_sync, call, node))  # type: ignore[no-any-return]
            with setting(_deadline, time.monotonic() + seconds if has_own_limit else math.inf):
                return await within(seconds, node.start(self._run_async, call, node))  # type: ignore[no-any-return]

    def _run_sync(self, call: ToolCall, node: RunningNode) -> ToolMessage:
        try:
            return self._result(call, self._wrapped.invoke(self._input(call, node), node.config))
        except GraphBubbleUp:  # an interrupt is LangGraph's to handle
            raise
        except BaseException as error:
            return self._failure(call, error)

    async def _run_async(self, call: ToolCall, node: RunningNode) -> ToolMessage:
        try:
            output = await self._wrapped.ainvoke(self._input(call, node), node.config)
            return self._result(call, output)
        except (GraphBubbleUp, OutOfTime):
            raise
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return self._failure(call, error)

    def _around_sync(self, code: Callable[..., Any]) -> Callable[..., Any]:
        async def elsewhere(value: Any) -> Any:
            return await on_shared_loop(_awaited(value))

        def run(*args: Any, **kwargs: Any) -> Any:
            value = code(*args, **kwargs)
            if isinstance(value, (Awaitable, AsyncIterator)):  # async code behind a sync decorator
                value = run_to_end(elsewhere(value))
            return self._as_content(value)

        return run

    def _around_async(self, code: Callable[..., Any]) -> Callable[..., Any]:
        async def content(*args: Any, **kwargs: Any) -> Any:
            try:
                return self._as_content(await _awaited(code(*args, **kwargs)))
            except (SystemExit, KeyboardInterrupt) as error:  # in a task, it would end the loop
                raise RuntimeError(one_line(error)) from None

        async def run(*args: Any, **kwargs: Any) -> Any:
            return await never_blocking_past(_deadline.get(), content(*args, **kwargs))

        return run

    def _as_content(self, value: Any) -> Any:
        has_artifact = self.tool.response_format != "content" and isinstance(value, tuple)
        return (as_content(value[0]), *value[1:]) if has_artifact else as_content(value)

    def _failure(self, call: ToolCall, error: BaseException) -> ToolMessage:
        words = one_line(error)
        if isinstance(error, ToolException):  # written for the model
            words = words.partition(": ")[2] or words
        if _was_cut_off(error) and not may_repeat(self.tool):
            return unknown_outcome(call, f"got no answer ({words})")
        if isinstance(error, ToolException):
            return error_result(call, f"Error: {words}")
        advice = "Change the arguments, use another tool, or answer without it."
        return error_result(call, f"Error: {call['name']} failed with {words}\n{advice}")

    def _input(self, call: ToolCall, node: RunningNode) -> Any:
        arguments = {self._aliases.get(name, name): value for name, value in call["args"].items()}
        given = {**call, "args": arguments, "type": "tool_call"}
        if not self._inject:
            return given
        runtime: Any = ToolRuntime(
            state=dict(node.state),
            context=node.runtime.context,
            config=node.config,
            stream_writer=node.runtime.stream_writer,
            tool_call_id=call["id"],
            store=node.runtime.store,
        )
        return self._inject(given, runtime)

    def _prefers_async(self, node: RunningNode) -> bool:
        if isinstance(self.tool, (StructuredTool, Tool)):
            return self.tool.coroutine is not None and not (node.is_sync and self.tool.func)
        return has_own_async_form(self.tool, BaseTool)


async def _awaited(value: Any) -> Any:
    while inspect.isawaitable(value):
        value = await value
    if not isinstance(value, AsyncIterator):
        return value
    items = []
    async for item in value:
        items.append(item)
        if len(items) == MOST_ITEMS:
            break
    return items


def _was_cut_off(error: BaseException) -> bool:
    """Whether a request may have arrived, though its answer did not. Each library has its names."""
    chain = list(islice(_causes(error), 10))
    kinds = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    status = getattr(getattr(error, "response", None), "status_code", getattr(error, "code", 0))
    return status in (502, 504) or bool(NO_ANSWER.search(kinds) and not NEVER_SENT.search(kinds))


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    for inner in (error.__cause__, *error.args):  # `requests` and `urllib` pass it as an argument
        if isinstance(inner, BaseException):
            yield from _causes(inner)
