"""Run one tool once, and turn whatever it does into an observation."""

import asyncio
import dataclasses
import functools
import json
import re
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from pydantic import BaseModel, ValidationError

from ..turn.history import error_result, to_json
from ..turn.nodes import Step
from ..turn.schemas import json_schema_faults, validation_faults
from ..turn.text import clip, encodable, one_line, without_keys
from ..turn.waiting import within
from .declared import may_repeat
from .effects import unknown_outcome
from .keys import config_for

LONGEST_RESULT = 20_000  # characters
TOO_LONG = "[The result was too long. Ask for a smaller part if you need the rest.]"
NO_ANSWER = re.compile("Timeout|ConnectionReset|Disconnected|ReadError|RemoteProtocolError")
NEVER_SENT = re.compile("ConnectTimeout|PoolTimeout")


class ReadyTool:
    def __init__(self, tool: BaseTool) -> None:
        self.tool, self._awaitable = tool, _unable_to_exit(tool)
        self.parameters = convert_to_openai_tool(tool)["function"].get("parameters", {})
        declared = getattr(tool.args_schema, "model_fields", {})
        self._has_injected = bool(declared.keys() - self.parameters.get("properties", {}).keys())

    def fault_in(self, arguments: dict[str, Any]) -> str | None:
        """What is wrong with the arguments, if anything."""
        schema, known = self.tool.args_schema, self.parameters.get("properties", {})
        if isinstance(schema, dict):
            return json_schema_faults(arguments, schema) or None
        if isinstance(self.tool, Tool) or "kwargs" in known:
            return None
        # Pydantic would drop a misspelt optional argument, and run the tool without it.
        if (unknown := arguments.keys() - known.keys()) and not self._takes_extras():
            return f"there is no argument {', '.join(sorted(unknown))}"
        try:
            if model := self._model():
                model.model_validate(arguments)
        except ValidationError as error:
            return validation_faults(error)
        except Exception as error:  # the user's own validator
            return one_line(error)
        return None

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Valid arguments as the tool will get them: converted, and with their defaults."""
        model = self._model()
        return model.model_validate(arguments).model_dump() if model else dict(arguments)

    async def run(self, call: ToolCall, step: Step, seconds: float) -> ToolMessage:
        """Raises `OutOfTime` after `seconds`."""
        if (config := config_for(step, call)) is not step.config:
            step = dataclasses.replace(step, config=config)
        work = self._run_async if self._prefers_async(step) else self._run_sync
        result: ToolMessage = await within(seconds, step.start(work, call, step))
        return result

    def _model(self) -> type[BaseModel] | None:
        own = None if self._has_injected else self.tool.args_schema
        schema = own or self.tool.tool_call_schema
        return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None

    def _run_sync(self, call: ToolCall, step: Step) -> ToolMessage:
        try:
            return _observation(call, self.tool.invoke(self._input(call, step), step.config))
        except GraphBubbleUp:  # an interrupt is LangGraph's to handle
            raise
        except BaseException as error:
            return self._failure(call, error)

    async def _run_async(self, call: ToolCall, step: Step) -> ToolMessage:
        try:
            return _observation(
                call, await self._awaitable.ainvoke(self._input(call, step), step.config)
            )
        except GraphBubbleUp:
            raise
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return self._failure(call, error)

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

    def _input(self, call: ToolCall, step: Step) -> Any:
        """Bare arguments where that is enough, since then the tool's own value comes back."""
        tool = self.tool
        if self._has_injected:
            return _with_injected(tool, call, step)
        wants_call = tool.response_format != "content" or tool.handle_tool_error
        return {**call, "args": dict(call["args"])} if wants_call else dict(call["args"])

    def _prefers_async(self, step: Step) -> bool:
        if isinstance(self.tool, StructuredTool | Tool):
            return self.tool.coroutine is not None and not (step.is_sync and self.tool.func)
        return type(self.tool)._arun is not BaseTool._arun

    def _takes_extras(self) -> bool:
        return bool(getattr(self.tool.args_schema, "model_config", {}).get("extra") == "allow")


def _unable_to_exit(tool: BaseTool) -> BaseTool:
    """LangChain runs an async tool in a task of its own, where `sys.exit` would end the loop."""

    @functools.wraps(tool._arun)
    async def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return await tool._arun(*args, **kwargs)
        except (SystemExit, KeyboardInterrupt) as error:
            raise RuntimeError(one_line(error)) from None

    copy = tool.model_copy()
    vars(copy)["_arun"] = guarded
    return copy


def _with_injected(tool: BaseTool, call: ToolCall, step: Step) -> ToolCall:
    """Fill in `ToolRuntime`, `InjectedState` and `InjectedStore` arguments, as `ToolNode` does."""
    from langgraph.prebuilt import ToolNode, ToolRuntime

    runtime: Any = ToolRuntime(
        state=dict(step.state),
        context=step.runtime.context,
        config=step.config,
        stream_writer=step.runtime.stream_writer,
        tool_call_id=call["id"],
        store=step.runtime.store,
    )
    return ToolNode([tool])._inject_tool_args({**call, "args": dict(call["args"])}, runtime)


def _observation(call: ToolCall, value: Any) -> ToolMessage:
    status, artifact = "success", None
    if isinstance(value, ToolMessage):
        status, artifact, value = value.status, _plain(value.artifact), value.text
    text = without_keys(_as_text(value))
    if len(text) > LONGEST_RESULT:
        text = f"{clip(text, LONGEST_RESULT)}\n{TOO_LONG}"
    text = encodable(text) if text.strip() else "(no output)"
    return ToolMessage(
        text, tool_call_id=call["id"], name=call["name"], status=status, artifact=artifact
    )


def _as_text(value: Any) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list) and value and all(_is_text_block(block) for block in value):
        return "\n".join(block["text"] for block in value)
    try:
        return json.dumps(value, ensure_ascii=False, default=_as_json)
    except (TypeError, ValueError, RecursionError):
        return str(value)


def _is_text_block(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and "text" in block


def _as_json(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _plain(artifact: Any) -> Any:
    """An artifact as data that a checkpoint can hold."""
    try:
        return json.loads(encodable(to_json(artifact)), parse_int=_small_int)
    except (TypeError, ValueError, RecursionError):
        return None


def _small_int(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits


def _was_cut_off(error: BaseException) -> bool:
    """Whether a request may have arrived, though its answer did not. Each library has its names."""
    chain = filter(None, [error, error.__cause__])
    kinds = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    return bool(NO_ANSWER.search(kinds)) and not NEVER_SENT.search(kinds)
