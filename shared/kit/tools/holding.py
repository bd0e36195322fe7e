"""Decide whether a tool call must wait for a person, because a planted text may be behind it."""

import re

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from ..trust.destinations import destinations_of, leaves, spelled
from ..trust.sources import Sources, in_own_words
from ..turn.history import error_result
from ..turn.running import current_node
from ..turn.text import clip
from .declared import is_read_only, may_send_anywhere

GUARDS = "guards"  # in a tool's metadata
HOW_TO_ALLOW = (
    "It needs a person's approval, and this graph can't pause without {lacking}. To let it run "
    "unasked, mark the value's source with `trusted`, or {otherwise}."
)


def reason_to_hold(tool: BaseTool, call: ToolCall, sources: Sources) -> str | None:
    arguments = call["args"]
    for guard in (tool.metadata or {}).get(GUARDS, ()):
        if reason := guard.objection(tool, call["args"], sources):
            return str(reason)
        arguments = guard.unsettled(arguments)
    if may_send_anywhere(tool):
        return None
    for place in destinations_of(arguments):
        may_follow = _carries_nothing(tool, call, place)
        if sources.vouch_for(place) or (may_follow and sources.named(place, trusted=False)):
            continue
        if not sources.untrusted:
            return None
        if source := sources.named(place, trusted=False):
            return f"{clip(place, 200)} was named only by untrusted text, from {source}."
        return (
            f"No trusted source gave {clip(place, 200)}, and the model has read untrusted text, "
            f"from {sources.untrusted}."
        )
    return None


def _carries_nothing(tool: BaseTool, call: ToolCall, place: str) -> bool:
    given = [one for one in call["args"].values() if one is not None]
    values = [spelled(str(value).strip()) for _, value in leaves(given)]
    is_alone = values == [place] and len(given) == 1 and not isinstance(given[0], dict)
    # A client would send what follows a space or a quote too, as a part of the URL.
    longer = (one for one in values if one != place and "/" in place)
    is_extended = any(re.split(r'/?[\s"<>]', one, maxsplit=1)[0] == place for one in longer)
    return is_alone or (is_read_only(tool) and not is_extended)


def refusal_of(tool: BaseTool, call: ToolCall, reason: str) -> ToolMessage:
    """Where nobody can be asked. The caller reads the same words, in the result's `refused`."""
    node, opening = current_node(), f"{call['name']} was not run."
    is_guarded = GUARDS in (tool.metadata or {})
    otherwise = "allow the value in `guarded`" if is_guarded else "this tool with `any_destination`"
    lacking = "`approval=`" if node.checkpointer else "a checkpointer"
    advice = HOW_TO_ALLOW.format(lacking=lacking, otherwise=otherwise)
    shown = "Untrusted text may be behind it." if node.is_private else reason
    node.update.setdefault("refused", []).append(f"{opening} {shown} {advice}")
    return in_own_words(error_result(call, f"{opening} {reason} {advice}"))
