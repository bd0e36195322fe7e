"""Put a chat completion's calls, reasoning and usage together from the pieces that arrived."""

import functools
import json
import re
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessageChunk, InvalidToolCall, ToolCall
from langchain_core.messages.tool import invalid_tool_call, tool_call, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk

from ..calls.arguments import read_arguments
from ..turn.private import usage_from_openai

# What DeepSeek, Kimi, OpenRouter and Gemini need back with a reply, or they refuse the thread.
SENT_BACK = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
CALL_EXTRAS = "tool_call_extras"


@dataclass
class _Call:
    index: Any
    id: str = ""
    name: str = ""
    arguments: str = ""
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return bool(self.arguments.strip()) and read_arguments(self.arguments) is not None


class Assembly:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._fields: dict[str, Any] = {}
        self._has_finished = False
        self.usage: dict[str, Any] | None = None

    def add(self, delta: dict[str, Any], is_whole: bool = False) -> None:
        for name in (*SENT_BACK, "refusal"):
            if (value := delta.get(name)) is not None:
                self._fields[name] = value if is_whole else _joined(self._fields.get(name), value)
        pieces = delta.get("tool_calls") or []
        if not pieces and delta.get("function_call"):  # the API's older form
            pieces = [{"function": delta["function_call"]}]
        for piece in [pieces] if isinstance(pieces, dict) else pieces:
            self._add_piece(piece, is_whole)

    def add_usage(self, usage: Any) -> None:
        """The last report counts: some servers repeat a running total in every chunk."""
        if isinstance(usage, dict) and any(usage.values()):
            counts = ("prompt_tokens", "completion_tokens", "total_tokens")
            self.usage = usage | {name: _count(usage.get(name)) for name in counts}

    def take_from(self, chunk: ChatGenerationChunk) -> ChatGenerationChunk:
        delta, usage = chunk.message.additional_kwargs.pop("wire", ({}, None))
        self.add(delta)
        self.add_usage(usage)
        if (chunk.generation_info or {}).get("finish_reason"):
            if self._has_finished:  # LangChain would join the two, into "lengthlength"
                chunk.generation_info = None
            self._has_finished = True
        return chunk

    def last_chunk(self) -> ChatGenerationChunk:
        calls = [
            tool_call_chunk(name=call.name, args=_clean(call.arguments), id=call.id, index=position)
            for position, call in enumerate(self._readable_first())
        ]
        message = AIMessageChunk(
            content="",
            tool_call_chunks=calls,
            additional_kwargs=self.extras(),
            usage_metadata=usage_from_openai(self.usage) if self.usage else None,
        )
        return ChatGenerationChunk(message=message)

    def calls(self) -> tuple[list[ToolCall], list[InvalidToolCall]]:
        readable, unreadable = [], []
        for call in self._calls:
            if (arguments := read_arguments(call.arguments)) is None:
                unreadable.append(
                    invalid_tool_call(name=call.name, args=call.arguments, id=call.id)
                )
            else:
                readable.append(tool_call(name=call.name, args=arguments, id=call.id))
        return readable, unreadable

    def extras(self) -> dict[str, Any]:
        of_calls = [call.extras for call in self._readable_first()]
        return self._fields | ({CALL_EXTRAS: of_calls} if any(of_calls) else {})

    def _readable_first(self) -> list[_Call]:
        """LangChain keeps unreadable calls after the others, and extras go back by position."""
        return sorted(self._calls, key=lambda call: read_arguments(call.arguments) is None)

    def _add_piece(self, piece: dict[str, Any], is_whole: bool) -> None:
        function = piece.get("function") or piece
        call_id, name = str(piece.get("id") or ""), str(function.get("name") or "")
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        call = None if is_whole else self._continued(piece.get("index"), call_id, name, arguments)
        if call is None:
            self._calls.append(call := _Call(piece.get("index")))
        call.id = call.id or call_id
        call.name = name if name.startswith(call.name) else call.name + name
        # A few servers send all the arguments so far in every chunk.
        is_restated = len(call.arguments) > 1 and arguments.startswith(call.arguments)
        call.arguments = arguments if is_restated else call.arguments + arguments
        call.extras |= {key: piece[key] for key in ("extra_content",) if piece.get(key)}

    def _continued(self, index: Any, call_id: str, name: str, arguments: str) -> _Call | None:
        """The call that a piece belongs to. Servers number them all 0, or not at all, or anew."""
        numbered = [call for call in self._calls if call.index == index]
        same_id = [call for call in numbered or self._calls if call_id and call.id == call_id]
        if not name:
            return next(reversed(same_id or numbered or self._calls), None)
        if not (candidates := [call for call in same_id or numbered if call.index == index]):
            return None
        last = candidates[-1]
        if not last.name:
            return last
        if call_id and last.id and call_id != last.id:
            return None
        if same_id and name == last.name and arguments == last.arguments:
            return last  # the whole call once more
        return None if last.is_complete or (last.arguments and name != last.name) else last


def text_of(content: Any) -> str:
    """Some servers send a list of parts, with the model's reasoning among them."""
    if not isinstance(content, list):
        return "" if content is None else str(content)
    parts = (part if isinstance(part, dict) else {"text": part} for part in content)
    return "".join(str(p.get("text") or "") for p in parts if p.get("type", "text") == "text")


def _clean(arguments: str) -> str:
    read = read_arguments(arguments)
    return arguments if read is None else json.dumps(read)


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | new
    if isinstance(new, list):
        return functools.reduce(_with_piece, new, old if isinstance(old, list) else [])
    return old + new if isinstance(old, str) and isinstance(new, str) else new


def _with_piece(blocks: list[Any], piece: Any) -> list[Any]:
    """OpenRouter streams a block of reasoning in pieces of one type and index."""
    for position, block in enumerate(blocks):
        if _place_of(piece) and _place_of(piece) == _place_of(block):
            texts = {
                k: block[k] + piece[k] for k in ("text", "summary") if block.get(k) and piece.get(k)
            }
            whole = block | {key: value for key, value in piece.items() if value} | texts
            return [*blocks[:position], whole, *blocks[position + 1 :]]
    return [*blocks, piece]


def _place_of(block: Any) -> tuple[Any, Any] | None:
    """Encrypted `data` comes whole, and several such blocks may have the same index."""
    is_a_piece = (
        isinstance(block, dict) and block.get("index") is not None and not block.get("data")
    )
    return (block.get("type"), block["index"]) if is_a_piece else None


def _count(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"\d+", str(value)) else None
