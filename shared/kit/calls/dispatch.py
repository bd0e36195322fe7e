"""Let a model call tools that its request does not list, through the one tool `call_tool`.

A call is stored under the real tool's name, so approval, guards and traces never see `call_tool`.
The model gets its own words back, since a provider's cache and signatures depend on them.
"""

import difflib
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NoReturn

from langchain_core.messages import AIMessage, AnyMessage, ToolCall
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from ..turn.state import Model
from .arguments import fit_to_schema
from .attempt import Reply
from .caller import Caller
from .endpoint import Endpoint
from .replies import FORMAT_BREAK, RawCall, Schemas, repair, tool_name, unusable_calls

CALL_TOOL = "call_tool"
AS_WRITTEN = "as_written"  # in a reply's `response_metadata`: the calls that were changed, by id
PARAMETERS = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["name"],
    "additionalProperties": False,
}


def dispatch_tool(names: Collection[str], search: str) -> BaseTool:
    """`call_tool`, for the tools of these `names`, which the tool named `search` finds."""

    def refuse(name: str, arguments: Any = None) -> NoReturn:
        """A call that names a real tool never gets here, so this can't get round a gate."""
        nearest = difflib.get_close_matches(name, names, n=1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        raise ToolException(f"There is no such tool.{hint} Use {search} to look for one.")

    return StructuredTool(
        name=CALL_TOOL,
        description=f"Run a tool that {search} has found. Give its name and its arguments.",
        args_schema=PARAMETERS,
        func=refuse,
        metadata={"read_only": True, "stays_inside": True},
    )


class Dispatcher(Caller):
    """A `Caller` whose model may call any of its tools, by name or through `dispatch_tool`."""

    async def ask(self, messages: Sequence[AnyMessage], prompt: str = "", **options: Any) -> Reply:
        return await super().ask(_as_written(messages), prompt, **options)

    def _endpoint_of(self, model: Model) -> Endpoint:
        endpoint = super()._endpoint_of(model)
        endpoint.repair = partial(_dispatched, endpoint.schemas(tuple(endpoint.tools)))
        return endpoint


def _dispatched(
    every: Schemas,
    reply: AIMessage,
    streamed: Sequence[RawCall],
    offered: Schemas,
    history: Sequence[AnyMessage],
) -> AIMessage:
    if CALL_TOOL not in offered:
        return repair(reply, streamed, offered, history)
    reply = repair(reply, streamed, every, history)
    calls = [_as_meant(call, every) for call in reply.tool_calls]
    changed = {old["id"]: old for old in reply.tool_calls if old not in calls}
    if not changed:
        return reply
    unusable = {key: why for key, why in unusable_calls(reply).items() if key not in changed}
    marks = reply.response_metadata | {AS_WRITTEN: changed, "unusable_calls": unusable}
    return reply.model_copy(update={"tool_calls": calls, "response_metadata": marks})


def _as_meant(call: ToolCall, every: Schemas) -> ToolCall:
    if call["name"] not in (*every, FORMAT_BREAK):  # the usual error would list every tool
        return {**call, "name": CALL_TOOL, "args": {"name": call["name"]}}
    if call["name"] != CALL_TOOL or call["args"].keys() - {"name", "arguments"}:
        return call
    name, arguments = tool_name(call["args"].get("name"), every), call["args"].get("arguments")
    if name == CALL_TOOL or name not in every or not isinstance(arguments, dict | None):
        return call
    return {**call, "name": name, "args": fit_to_schema(arguments or {}, every[name])}


def _as_written(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    shown, written = list(messages), dict[str | None, ToolCall]()
    for at, message in enumerate(messages):
        if message.type == "ai" and (written := message.response_metadata.get(AS_WRITTEN, {})):
            calls = [written.get(call["id"], call) for call in message.tool_calls]
            shown[at] = message.model_copy(update={"tool_calls": calls})
        elif message.type == "tool" and (call := written.get(message.tool_call_id)):
            shown[at] = message.model_copy(update={"name": call["name"]})
    return shown
