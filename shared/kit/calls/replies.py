"""Repair a model's reply, so that it can be acted on, stored and sent back."""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolCall

from ..turn.text import clip, encodable
from .arguments import fit_to_schema, read_arguments
from .markup import without_reasoning, written_calls

Schemas = Mapping[str, Mapping[str, Any]]  # each tool's parameters, by its name
RawCall = Mapping[str, Any]  # name, id and args, as they came

CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}
CUT_OFF |= {"context_window_exceeded", "model_context_window_exceeded", "continuation"}
FILTERED = {"content_filter", "content_filtered", "refusal", "guardrail_intervened"}
FILTERED |= {"safety", "recitation", "prohibited_content", "blocklist", "spii"}
FILTERED |= {"model_armor", "escalation", "pup_limited_disabled"}
MALFORMED = {"schema_enforcement_failed", "malformed_model_output", "malformed_tool_use"}
MALFORMED |= {"malformed_function_call", "malformed_response", "missing_thought_signature"}
MALFORMED |= {"unexpected_tool_call", "too_many_tool_calls", "other"}
FINISH_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call")
FORMAT_BREAK = "format_break"  # the name of a call whose arguments say what was wrong with a reply
CORRECTED_TEXT = "corrected_text"  # a stream can't take back what it has sent
THOUGHT_ANEW = "thought_anew"  # marks a reply that was written without any earlier thinking
NOT_OFFERED = "There is no tool named {name} in this round. The tools are: {tools}."
CUT_OFF_CALL = "Your reply was cut off, so this call was not run. Send it again, shorter."


def flaw_of(reply: AIMessage) -> str | None:
    """Why a repaired reply can't be used: `paused`, or the reason that a run would end with."""
    finish = finish_of(reply)
    is_blocked = (reply.response_metadata.get("prompt_feedback") or {}).get("block_reason")
    if is_blocked or finish & FILTERED or reply.additional_kwargs.get("refusal"):
        return "filtered"
    if finish & MALFORMED:
        return "invalid_format"
    if reply.tool_calls:
        return None
    if "pause_turn" in finish:
        return "paused"
    if finish & CUT_OFF:
        return "cut_off"
    return None if reply.text.strip() else "empty_reply"


def unusable_calls(reply: AnyMessage) -> Mapping[str | None, str]:
    """What to tell the model about each call that must not be run, by its id."""
    return dict(reply.response_metadata.get("unusable_calls", {}))


def repair(
    reply: AIMessage, streamed: Sequence[RawCall], schemas: Schemas, history: Sequence[AnyMessage]
) -> AIMessage:
    """`streamed` has the raw calls: LangChain's parser completes a stream's cut-off arguments."""
    text = without_reasoning(
        encodable(reply.additional_kwargs.get(CORRECTED_TEXT, str(reply.text)))
    )
    raw_calls = list(streamed) or [*reply.tool_calls, *reply.invalid_tool_calls]
    if not schemas:
        raw_calls = []
    elif not raw_calls:
        words, written = written_calls(text, schemas)
        if written and not _was_read(text.strip().removeprefix(words).strip(), history):
            text, raw_calls = words, [{"name": name, "args": args} for name, args in written]
    calls, unusable = _read_calls(raw_calls, schemas, history, bool(finish_of(reply) & CUT_OFF))
    is_repeated = reply.id in [message.id for message in history]  # it would replace that one
    dropped = ("tool_calls", "function_call", "parsed", CORRECTED_TEXT)
    return reply.model_copy(
        update={
            "id": str(uuid.uuid4()) if is_repeated else reply.id,
            "content": _content(reply, text, calls),
            "tool_calls": calls,
            "invalid_tool_calls": [],
            "additional_kwargs": _without(reply.additional_kwargs, dropped),
            "response_metadata": _without(
                reply.response_metadata, ("token_usage", "unusable_calls")
            )
            | ({"unusable_calls": unusable} if unusable else {}),
        }
    )


def _was_read(markup: str, history: Sequence[AnyMessage]) -> bool:
    """A call that the model has read in a task or an observation is a quotation."""
    return any(message.type in ("human", "tool") and markup in message.text for message in history)


def _read_calls(
    raw_calls: Sequence[RawCall], schemas: Schemas, history: Sequence[AnyMessage], cut_off: bool
) -> tuple[list[ToolCall], dict[str, str]]:
    calls, unusable = [], {}
    taken = {call["id"] for old in history if old.type == "ai" for call in old.tool_calls}
    for raw in raw_calls:
        call_id = raw.get("id")
        if not isinstance(call_id, str) or not call_id.strip() or call_id in taken:
            call_id = uuid.uuid4().hex[:9]  # Mistral takes nine letters or digits, and no other id
        taken.add(call_id)
        name, arguments = tool_name(raw.get("name"), schemas), read_arguments(raw.get("args"))
        if cut_off or arguments is None:
            unusable[call_id] = CUT_OFF_CALL if cut_off else _unreadable(raw)
            arguments = {}
        if name not in schemas and call_id not in unusable:
            unusable[call_id] = NOT_OFFERED.format(name=name, tools=", ".join(schemas))
        arguments = fit_to_schema(arguments, schemas.get(name, {}))
        calls.append(ToolCall(name=name, args=arguments, id=call_id, type="tool_call"))
    return calls, unusable


def tool_name(written: Any, schemas: Schemas) -> str:
    """The one tool that `written` can mean, or else a name that providers will take back."""
    if isinstance(written, str) and written in schemas:
        return written
    name = re.sub(
        r"^(functions?|tools?|default_api)[.:]|<\|.*|\(\)$", "", str(written or "").strip()
    )
    matches = [known for known in schemas if _letters(known) == _letters(name)]
    return (
        matches[0] if len(matches) == 1 else re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"
    )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _unreadable(raw: RawCall) -> str:
    if raw.get("name") == FORMAT_BREAK:
        return str(raw["args"])
    sent = clip(encodable(raw["args"]), 300) if isinstance(raw["args"], str) else "such values"
    return f"The arguments must be one valid JSON object, not: {sent}\nSend the call again."


def _content(reply: AIMessage, text: str, calls: list[ToolCall]) -> Any:
    """The content with its text and calls repaired. Providers want it back in its own order."""
    if isinstance(reply.content, str):
        return text
    unplaced = {call["id"]: call for call in calls}
    is_text_new = text != reply.text
    new_text = [{"type": "text", "text": text}] if text and is_text_new else []
    blocks: list[Any] = []
    for block in reply.content:
        kind = "text" if isinstance(block, str) else block.get("type")
        if kind == "text" and is_text_new:
            blocks, new_text = blocks + new_text, []
        elif isinstance(block, str) or kind not in CALL_BLOCKS:
            blocks.append(block)
        elif call := unplaced.pop(block.get("id"), None):  # a call with a new id has no block
            repaired = {"name": call["name"], "input": call["args"]} if kind == "tool_use" else call
            blocks.append({**_without(block, ("partial_json", "error")), **repaired})
    return blocks + new_text


def finish_of(reply: AIMessage) -> set[str]:
    reported = reply.response_metadata
    # LangChain's own name for an ending is "other" wherever it knows none, even for a good one.
    common = {reported.get("normalized_finish_reason", "other")} - {"other"}
    return common | {str(reported[name]).lower() for name in FINISH_FIELDS if name in reported}


def _without(mapping: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
