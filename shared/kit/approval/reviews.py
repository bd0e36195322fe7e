"""LangChain's format for reviewing tool calls, which Agent Chat UI and `create_agent` speak."""

from collections.abc import Sequence
from typing import Any

from .decisions import Decision, Pending

ALLOWED = ["approve", "edit", "reject"]


def as_review(calls: Sequence[Pending], waiting: Sequence[Pending]) -> dict[str, Any]:
    """Its answers go by position, so a call keeps its place after it has been decided."""
    requests = [
        {"name": call["name"], "args": call["args"], "description": _about(call, call in waiting)}
        for call in calls
    ]
    configs = [{"action_name": call["name"], "allowed_decisions": ALLOWED} for call in calls]
    return {"action_requests": requests, "review_configs": configs}


def read_review(answer: Any, calls: Sequence[Pending]) -> dict[str, Decision]:
    """The decisions by their calls' ids. There are none unless every call has a clear one."""
    if not isinstance(answer, list) or len(answer) != len(calls):
        return {}
    read = {call["id"]: _read(one, call) for call, one in zip(calls, answer, strict=True)}
    return {key: one for key, one in read.items() if one} if all(read.values()) else {}


def written_as_review(decision: Decision, call: Pending) -> dict[str, Any]:
    if decision.action == "edit":
        return {"type": "edit", "edited_action": {"name": call["name"], "args": decision.args}}
    return {"type": decision.action} | ({"message": decision.reason} if decision.reason else {})


def _read(answer: Any, call: Pending) -> Decision | None:
    match answer:
        case {"type": "approve"}:
            return Decision("approve")
        case {"type": "reject"}:
            return Decision.read({"action": "reject", "reason": answer.get("message") or ""})
        case {"type": "edit", "edited_action": {"name": name, "args": args}} if (
            name == call["name"]
        ):
            return Decision.read({"action": "edit", "args": args})
    return None


def _about(call: Pending, is_waiting: bool) -> str:
    if not is_waiting:
        return "This call has been decided already, and that decision stands."
    return call.get("why", "This call needs a person's approval.")
