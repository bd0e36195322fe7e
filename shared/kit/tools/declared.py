"""What a tool says of itself, in its `metadata`: by our names, or by those of MCP's hints."""

from collections.abc import Callable
from typing import Any, TypeVar

from langchain_core.tools import BaseTool

T = TypeVar("T", bound=BaseTool | Callable[..., Any])


def read_only(tool: T) -> T:
    """Declare that a function or tool changes nothing, so that a call may safely be repeated."""
    return _declaring(tool, read_only=True)


def idempotent(tool: T) -> T:
    """Declare that making the same call twice has the effect of making it once."""
    return _declaring(tool, idempotent=True)


def may_repeat(tool: BaseTool) -> bool:
    return _says(tool, "read_only", "readOnlyHint", "idempotent", "idempotentHint")


def is_destructive(tool: BaseTool) -> bool:
    return _says(tool, "destructiveHint") and not _says(tool, "read_only", "readOnlyHint")


def _declaring(tool: T, **facts: bool) -> T:
    vars(tool)["metadata"] = (getattr(tool, "metadata", None) or {}) | facts
    return tool


def _says(tool: BaseTool, *names: str) -> bool:
    return any((tool.metadata or {}).get(name) is True for name in names)
