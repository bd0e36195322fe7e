"""Keep a thread to the user who began it."""

from collections.abc import Mapping
from typing import Any

from .errors import NotYourThread


def owner_in(context: Any, schema: Any = None) -> str | None:
    """The `owner` of LangGraph's runtime context, if it has one."""
    if isinstance(context, dict) and schema:
        context = schema(**context)  # as LangGraph itself does
    owner = context.get("owner") if isinstance(context, dict) else getattr(context, "owner", None)
    return None if owner is None else str(owner)


def caller_of(context: Any, config: Mapping[str, Any], schema: Any = None) -> str | None:
    """Whose call this is: by the runtime context, or else by the server's sign-in."""
    signed_in = config["configurable"].get("langgraph_auth_user")
    return owner_in(context, schema) or getattr(signed_in, "identity", None)


def admit(owner: str | None, caller: str | None, is_resuming: bool = False) -> None:
    """Staff resume a thread with no context. Anything else takes the thread's own owner."""
    if owner != caller and not (is_resuming and caller is None):
        raise NotYourThread("This thread belongs to someone else.")


def context_for(owner: str | None, schema: Any) -> Any:
    """The context with which staff go on with an owner's thread."""
    return schema.for_owner(owner) if owner and hasattr(schema, "for_owner") else None
