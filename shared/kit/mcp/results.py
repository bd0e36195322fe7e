"""Bring a server's result into a form that any model can take: one text, and then its images."""

import json
from collections.abc import Callable
from typing import Any

from mcp import types

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # providers refuse other kinds


def readable(result: types.CallToolResult, hide: Callable[[str], str]) -> types.CallToolResult:
    images = [block for block in result.content if _is_image(block)]
    texts = [_as_text(block) for block in result.content if not _is_image(block)]
    text, data = hide("\n".join(texts)), result.structured_content
    if data is not None and not _is_repeated(data, texts):
        if text:  # as one JSON value, which a program can use too
            is_mergeable = isinstance(data, dict) and "text" not in data
            data = {"text": text} | (data if is_mergeable else {"data": data})
        text = hide(json.dumps(data, ensure_ascii=False))
        for image in images:  # some servers repeat them in the data
            text = text.replace(json.dumps(_bytes_of(image)), '"(attached)"')
    if result.is_error and not text:
        text = "The tool failed, and did not say why."
    content = [types.TextContent(text=text), *images]
    return types.CallToolResult(content=content, is_error=result.is_error)


def _is_repeated(data: Any, texts: list[str]) -> bool:
    """Servers wrap a value that is no object, as in {"result": 5}, and split a list into blocks."""
    values = [_parsed(text) for text in texts]
    forms = [texts, values, "\n".join(texts), *values] if texts else []
    return data in forms or (
        isinstance(data, dict) and len(data) == 1 and any(one in forms for one in data.values())
    )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _is_image(block: Any) -> bool:
    return bool(_bytes_of(block)) and getattr(block, "resource", block).mime_type in IMAGES


def _bytes_of(block: Any) -> str:
    part = getattr(block, "resource", block)
    return getattr(part, "data", "") or getattr(part, "blob", "")


def _as_text(block: Any) -> str:
    if isinstance(block, types.ResourceLink):
        facts = (block.name, block.uri, block.mime_type, block.description)
        return f"[link: {', '.join(filter(None, facts))}]"
    part = getattr(block, "resource", block)
    return (
        part.text
        if hasattr(part, "text")
        else f"[{part.mime_type or block.type}, which can't be shown]"
    )
