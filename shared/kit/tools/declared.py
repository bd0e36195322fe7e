"""What a tool says of itself, in its `metadata`: by our names, or by those of MCP's hints."""

from collections.abc import Callable
from typing import Any, TypeVar

from langchain_core.tools import BaseTool

T = TypeVar("T", bound=BaseTool | Callable[..., Any])


def read_only(tool: T) -> T:
    """Declare that a function or tool changes nothing, so that a call may safely be repeated."""
    return declaring(tool, read_only=True)


def idempotent(tool: T) -> T:
    """Declare that making the same call twice has the effect of making it once."""
    return declaring(tool, idempotent=True)


def trusted(tool: T) -> T:
    """Declare that no outsider can write what a tool returns, as with your own address book."""
    return declaring(tool, trusted=True)


def any_destination(tool: T) -> T:
    """Let a tool take any URL, address or number, even one that only untrusted text named."""
    return declaring(tool, any_destination=True)


def is_read_only(tool: BaseTool) -> bool:
    return _says(tool, "read_only", "readOnlyHint")


def is_trusted(tool: BaseTool) -> bool:
    return _says(tool, "trusted")


def stays_inside(tool: BaseTool) -> bool:
    """It neither sends nor fetches anything. Nor does it vouch: a calculator gives any number."""
    return _says(tool, "stays_inside")


def may_send_anywhere(tool: BaseTool) -> bool:
    return _says(tool, "any_destination", "stays_inside")


def may_repeat(tool: BaseTool) -> bool:
    return _says(tool, "read_only", "readOnlyHint", "idempotent", "idempotentHint")


def is_destructive(tool: BaseTool) -> bool:
    return _says(tool, "destructiveHint") and not is_read_only(tool)


def declaring(tool: T, **facts: Any) -> T:
    vars(tool)["metadata"] = (getattr(tool, "metadata", None) or {}) | facts
    return tool


def _says(tool: BaseTool, *names: str) -> bool:
    return any((tool.metadata or {}).get(name) is True for name in names)
