"""Let in only the holder of `PATTERNBOOK_TOKEN`: your backend, which says whose request it is.

Servers load this file by its path, and Aegra lets everyone in if that fails. So it has no relative
import, and does nothing at import that could raise.
"""

import hmac
import os
from collections.abc import Mapping
from typing import Any

from langgraph_sdk import Auth

SHORTEST_TOKEN = 16

auth = Auth()


def server_token() -> str | None:
    token = os.environ.get("PATTERNBOOK_TOKEN", "").strip()
    return token if len(token) >= SHORTEST_TOKEN else None


@auth.authenticate
async def authenticate(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
    sent = {_text(name).lower(): _text(value) for name, value in headers.items()}
    token, given = server_token(), sent.get("authorization", "")
    if not token or not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        raise Auth.exceptions.HTTPException(401, "Send the header: Authorization: Bearer TOKEN")
    user = sent.get("x-user-id", "").strip()
    if not 0 < len(user) <= 200 or not user.isprintable():
        wanted = "Say whose request this is in the header X-User-Id: 1 to 200 printable characters."
        raise Auth.exceptions.HTTPException(401, wanted)
    return {"identity": user, "is_authenticated": True}


@auth.on.threads
async def only_own_threads(ctx: Auth.types.AuthContext, value: Any) -> Any:
    """The server marks a new thread or run with its owner, and finds only the caller's."""
    owner = {"owner": ctx.user.identity}
    value["metadata"] = (value.get("metadata") or {}) | owner
    return owner


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
