"""Decide whether a tool call must wait for a person, because a planted text may be behind it."""

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from ..trust.destinations import destinations_of, spelled
from ..trust.sources import Sources, in_own_words
from ..turn.history import error_result
from ..turn.running import current_node
from ..turn.text import clip
from .declared import is_read_only, may_send_anywhere

GUARDS = "guards"  # in a tool's metadata
HOW_TO_ALLOW = (
    "It needs a person's approval, and the graph has no checkpointer to pause with. To let it run "
    "unasked, mark the value's source with `trusted`, or this tool with `any_destination`."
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
        if not sources.untrusted or sources.vouch_for(place):
            continue
        source = sources.gave(place, trusted=False)
        is_alone = [spelled(str(one).strip()) for one in call["args"].values()] == [place]
        if source and (is_alone or is_read_only(tool)):  # nothing can travel with it
            continue
        if source:
            return f"{clip(place, 200)} was named only by untrusted text, from {source}."
        return (
            f"No trusted source gave {clip(place, 200)}, and the model has read untrusted text, "
            f"from {sources.untrusted}."
        )
    return None


def refusal_of(call: ToolCall, reason: str) -> ToolMessage:
    """Where nobody can be asked. The caller reads the same words, in the result's `refused`."""
    node, opening = current_node(), f"{call['name']} was not run."
    shown = "Untrusted text may be behind it." if node.is_private else reason
    node.update.setdefault("refused", []).append(f"{opening} {shown} {HOW_TO_ALLOW}")
    return in_own_words(error_result(call, f"{opening} {reason} {HOW_TO_ALLOW}"))
