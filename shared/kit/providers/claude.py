"""Claude's prompt cache, its signed thinking, and the turns that it pauses."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from ..calls.attempt import Reply, Request
from ..calls.replies import THOUGHT_ANEW, flaw_of
from ..turn.endings import Stop
from ..turn.prices import is_claude
from ..turn.private import names_of_model

CACHE = {"cache_control": {"type": "ephemeral"}}
THINKING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content", "reasoning_details")
MOST_PAUSES = 10


def with_caching(model: Any) -> Any:
    """Have the whole request cached, unless the model turns that off or has a way of its own."""
    names, extra_body = names_of_model(model), getattr(model, "extra_body", None) or {}
    is_wanted = is_claude(names) and (model.metadata or {}).get("prompt_caching", True)
    if not is_wanted or "cache_control" in (getattr(model, "model_kwargs", None) or {}):
        return model
    provider = names.get("ls_provider", "")
    if provider.startswith(("anthropic", "amazon_bedrock", "openrouter")):
        return model.bind(**CACHE)
    is_routed = provider == "openai" and "anthropic/" in names["ls_model_name"]
    return model.bind(extra_body=CACHE | extra_body) if is_routed else model


def without_void_thinking(view: list[AnyMessage], is_all_void: bool) -> list[AnyMessage]:
    """Claude refuses a thinking block once the prompt, a tool or a message before it has changed.

    Thinking that was left out must stay out, so the first reply after a refusal carries a mark.
    """
    marked = (at for at, message in enumerate(view) if THOUGHT_ANEW in message.response_metadata)
    start = len(view) if is_all_void else max(marked, default=0)
    return [*map(_without_thinking, view[:start]), *view[start:]]


def _without_thinking(message: AnyMessage) -> AnyMessage:
    if message.type != "ai":
        return message
    content = message.content
    if isinstance(content, list):
        content = [one for one in content if isinstance(one, str) or one["type"] not in THINKING]
    others = {name: one for name, one in message.additional_kwargs.items() if name not in THINKING}
    return message.model_copy(update={"content": content, "additional_kwargs": others})


async def continued(
    paused: AIMessage, request: Request, send: Callable[[Request], Awaitable[Reply]]
) -> Reply:
    """Send a paused reply back until it is finished, and make one reply of its parts."""
    for _ in range(MOST_PAUSES):
        reply = await send(replace(request, messages=[*request.messages, paused], stream=False))
        if reply.stop:
            return reply
        whole = {"id": str(uuid.uuid4()), "content": [*_blocks(paused), *_blocks(reply.message)]}
        paused = reply.message.model_copy(update=whole)
        if flaw_of(paused) != "paused":
            return Reply(paused)
    return Reply(stop=Stop("cut_off", f"The provider paused it over {MOST_PAUSES} times."))


def _blocks(message: AIMessage) -> list[Any]:
    content = message.content
    return content if isinstance(content, list) else [{"type": "text", "text": content}]
