"""A request to a model, in a form that is the same for every provider, and how two differ."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_function

from ....kit.turn.history import to_json
from ..storing.lines import calls_in

Data = dict[str, Any]
ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
BEFORE, SHOWN = 30, 120  # characters of a text, around the place where it starts to differ


class Request(NamedTuple):
    messages: list[Data]
    tools: list[Data]


def request_of(messages: Sequence[BaseMessage], tools: Sequence[Any], schema: Any) -> Request:
    """Providers ask for a `schema` in ways of their own, so it takes the place of the tools."""
    specs = [{"name": "the reply's schema", "parameters": schema}] if schema else _specs(tools)
    return Request(*json.loads(json.dumps([list(map(as_data, messages)), specs], default=str)))


def as_data(message: BaseMessage) -> Data:
    """Without ids, which differ from run to run."""
    role = ROLES.get(message.type, getattr(message, "role", message.type))
    data: Data = {"role": role, "content": str(message.text)}
    if role == "assistant":
        data["calls"] = calls_in(getattr(message, "tool_calls", ()))
    return data | ({"name": message.name} if role == "tool" else {})


def _specs(tools: Sequence[Any]) -> list[Data]:
    specs = []
    for tool in tools:
        if declared := getattr(tool, "function_declarations", None):  # Gemini's own form
            specs += [one.model_dump(mode="json", exclude_none=True) for one in declared]
        elif isinstance(tool, Mapping) and {"function", "name", "toolSpec"} & tool.keys():
            specs.append(convert_to_openai_function(dict(tool.get("function", tool))))
    return specs


def likeness(a: Request, b: Request) -> tuple[int, int, int]:
    same = sum(one == other for one, other in zip(a.messages, b.messages, strict=False))
    start = _shared_start(to_json(a.messages), to_json(b.messages))
    return same, -abs(len(a.messages) - len(b.messages)), start


def changes(recorded: Request, now: Request) -> Iterator[str]:
    """Each as a sentence."""
    before, after = ({tool["name"]: tool for tool in one.tools} for one in (recorded, now))
    for name in before | after:
        if name not in after or name not in before:
            yield f"The tool {name} is {'new' if name in after else 'gone'}."
            continue
        for part in before[name] | after[name]:
            if (old := before[name].get(part, "")) != (new := after[name].get(part, "")):
                yield _changed(f"The {part.replace('_', ' ')} of {name}", old, new)
    if before == after and list(before) != list(after):
        yield "The tools are in another order."
    for number, (old, new) in enumerate(zip_longest(recorded.messages, now.messages), 1):
        if old != new:
            yield _changed_message(number, old, new)
            return  # all that follows may only have moved


def _changed_message(number: int, old: Data | None, new: Data | None) -> str:
    if old is None or new is None or old["role"] != new["role"]:
        was, now = (f"{one['role']}: {one['content']}" if one else "" for one in (old, new))
        return _changed(f"Message {number}", was, now)
    names = {"system": "The system prompt", "tool": f"The result of {new.get('name') or 'a tool'}"}
    what = names.get(new["role"], f"The {new['role']}'s message")
    if old["content"] == new["content"]:
        return _changed(what, old, new)
    return _changed(what, old["content"], new["content"])


def _changed(what: str, old: Any, new: Any) -> str:
    texts = [one if isinstance(one, str) else to_json(one) for one in (old, new)]
    start = max(_shared_start(*texts) - BEFORE, 0)
    was, now = (
        to_json("..." * bool(start) + text[start:][:SHOWN] + "..." * bool(text[start + SHOWN :]))
        for text in texts
    )
    return f"{what} changed from {was} to {now}."


def _shared_start(a: str, b: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, a, b)))
