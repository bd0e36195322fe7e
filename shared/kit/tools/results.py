"""Turn whatever a tool returns into a message that a model can read and a checkpoint can hold."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage, convert_to_messages
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command
from pydantic import BaseModel

from ..turn.request import is_text, medium_of
from ..turn.state import WRITTEN_AFTER
from ..turn.text import clip, encodable, without_keys

LONGEST_RESULT = 20_000  # characters
MOST_ITEMS = 20_000  # of a generator, which may have no end
TOO_LONG = "[The result was too long. Ask for a smaller part if you need the rest.]"
NO_OUTPUT = "(no output)"
COMMANDS = "commands"  # where a result carries what else its tool asked of the graph
SOURCES = {"base64", "url", "file_id", "source", "data", "image_url", "file", "input_audio"}


def as_content(value: Any) -> Any:
    """Text or content blocks. LangChain's own `str` would lose the values of an array or a row."""
    if isinstance(value, (str, ToolMessage, Command)) or value is None:
        return value or ""
    if isinstance(value, BaseMessage):  # a tool that asks a model
        return value.text
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    items = [value] if _is_attachment(value) else value
    if isinstance(items, list) and items:
        if all(isinstance(item, ToolMessage | Command) for item in items):
            return items
        if all(map(_is_block, items)) and not all(isinstance(item, str) for item in items):
            return [{"type": "text", "text": one} if isinstance(one, str) else one for one in items]
    try:
        return json.dumps(value, ensure_ascii=False, default=_as_json)
    except (TypeError, ValueError, RecursionError):
        return str(value)


def as_result(call: ToolCall, output: Any, longest: int = LONGEST_RESULT) -> ToolMessage:
    """`output` is what LangChain gives for a call: a message, a `Command`, or a list of them."""
    results, commands = [], []
    for one in output if isinstance(output, list) else [output]:
        if isinstance(one, Command):
            own, one = _split(call, one)
            results += own
            commands += [one] if one.update or one.goto else []
        else:
            results.append(one)
    first = results[0] if results else ToolMessage("Done.", tool_call_id="")
    return ToolMessage(
        _readable(first.content, longest),
        tool_call_id=call["id"],
        name=call["name"],
        status=first.status,
        artifact=_storable(first.artifact),
        additional_kwargs={COMMANDS: commands} if commands else {},
    )


def _split(call: ToolCall, command: Command[Any]) -> tuple[list[Any], Command[Any]]:
    """The call's own result, and the rest of the command. One for the parent graph stays whole."""
    if not isinstance(command.update, dict) or not (given := command.update.get("messages")):
        return [], command
    messages = convert_to_messages(given if isinstance(given, list) else [given])
    own = [one for one in messages if getattr(one, "tool_call_id", None) == call["id"]]
    others = [one for one in messages if one.type != "tool"]
    for one in others:  # whatever its role, it is a tool's text and not the user's
        one.response_metadata |= {"feedback": True, WRITTEN_AFTER: call["name"]}
    rest = command.update | {"messages": others}
    if not others:
        del rest["messages"]
    return own, command if command.graph else dataclasses.replace(command, update=rest)


def _readable(content: Any, longest: int) -> Any:
    text, attached = content, []
    if not isinstance(content, str):
        attached = [block for block in content if _is_attachment(block)]
        text = "\n".join(_text_of(block) for block in content if not _is_attachment(block))
    text = without_keys(text)
    if len(text) > longest:
        text = f"{clip(text, longest)}\n{TOO_LONG}"
    text = encodable(text) if text.strip() else "(attached)" if attached else NO_OUTPUT
    return [{"type": "text", "text": text}, *attached] if attached else text


def _text_of(block: Any) -> str:
    if isinstance(block, str):
        return block
    return block["text"] if _is_block(block) else json.dumps(block, default=_as_json)


def _is_block(item: Any) -> bool:
    is_words = isinstance(item, dict) and is_text(item) and isinstance(item.get("text"), str)
    # A row of the user's own can have a `type` and a `text` too.
    is_words = is_words and item.keys() <= {"type", "text", "id", "annotations", "extras"}
    return isinstance(item, str) or is_words or _is_attachment(item)


def _is_attachment(item: Any) -> bool:
    if not medium_of(item) or not (sources := SOURCES & item.keys()):
        return False
    return sources != {"url"} or set(item) <= {"type", "url", "mime_type", "id", "extras"}


def _as_json(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    for convert in _CONVERSIONS:
        with suppress(AttributeError, TypeError):
            return convert(value)
    if isinstance(value, Iterable):
        return list(islice(value, MOST_ITEMS))
    has_own_words = str(value) != object.__repr__(value)
    fields = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    return str(value) if has_own_words or not fields else fields


def _table(frame: Any) -> Any:
    """A pandas table. Its index is data too, unless it only numbers the rows."""
    return frame.reset_index(drop=type(frame.index).__name__ == "RangeIndex").to_dict("records")


def _mapping(value: Any) -> Mapping[Any, Any]:
    return {str(key): value[key] for key in value.keys()}  # noqa: SIM118 (a row iterates over values)


# For pandas, Polars, SQLAlchemy's rows, SQLite's rows and other mappings, and NumPy.
_CONVERSIONS = (
    _table,
    lambda v: v.to_dicts(),
    lambda v: v._asdict(),
    _mapping,
    lambda v: v.tolist(),
)


def _storable(artifact: Any) -> Any:
    """The artifact itself, or else as much of it as a checkpoint can hold."""
    if artifact is None:
        return None
    with suppress(Exception):
        JsonPlusSerializer().dumps_typed(artifact)
        return artifact
    with suppress(TypeError, ValueError, RecursionError):
        text = encodable(json.dumps(artifact, ensure_ascii=False, default=_as_json))
        return json.loads(
            text, parse_int=lambda digits: int(digits) if len(digits) < 19 else digits
        )
    return None
