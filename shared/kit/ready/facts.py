"""Keep named fields of observations exactly, so that the observations themselves can go."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AnyMessage
from typing_extensions import TypedDict

from ..turn.history import describe, to_json, work_in
from ..turn.text import clip

# A quoted text, a number with its separators, or else the words up to the next field.
VALUE = r"""("[^"\n]*"|'[^'\n]*'|[^\n]+?(?=[,;.]\s|[,;.]?$|[}|]|\s+\w+\s*[:=]))"""


class Fact(TypedDict):
    call_id: str
    source: str
    field: str
    value: str  # as the tool wrote it: 10.50 stays 10.50


def facts_in(messages: Sequence[AnyMessage], fields: Sequence[str]) -> list[Fact]:
    """The `fields` of each observation: keys of JSON at any depth, or `field: value` in text."""
    return [
        Fact(call_id=result.tool_call_id, source=clip(describe(call), 120), field=name, value=value)
        for call, result in work_in(messages)
        if result.status == "success"
        for name in fields
        for value in _values(str(result.text), name)
    ]


def _values(text: str, name: str) -> list[str]:
    try:
        return list(_in_json(json.loads(text, parse_float=str), name.lower()))
    except (ValueError, RecursionError):
        spelled = "[ _-]".join(map(re.escape, re.split("[ _-]", name)))
        pattern = rf"""(?<!\w){spelled}["'*]*\s*[:=][ \t*]*{VALUE}"""
        found = re.findall(pattern, text.replace("\r", ""), re.IGNORECASE | re.MULTILINE)
        return [value.strip("\"' ") for value in found]


def _in_json(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key.lower() == name:
                yield item if isinstance(item, str) else to_json(item)
            else:
                yield from _in_json(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _in_json(item, name)
