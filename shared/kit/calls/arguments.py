"""Read a call's arguments however they were encoded, where there is only one reading."""

import ast
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..turn.text import encodable

MAX_DEPTH = 32
MAX_PYTHON_LITERAL = 100_000
FENCED = re.compile(r"\A\s*```[\w-]*[ \t]*\n?(.*?)```\s*\Z", re.DOTALL)
JSON_WORDS = {"true": True, "false": False, "null": None}


def unfenced(text: str) -> str:
    return (match[1] if (match := FENCED.match(text)) else text).strip()


def read_arguments(raw: Any) -> dict[str, Any] | None:
    """The arguments as plain data, or None. Nothing that is missing is ever filled in."""
    try:
        for _ in range(3):  # some servers encode them twice
            if isinstance(raw, str):
                raw = read_value(raw) if raw.strip() else None
        if isinstance(raw, list) and len(raw) == 1:
            raw = raw[0]
        if raw is None or raw == []:
            return {}
        return dict(_storable(raw)) if isinstance(raw, dict) else None
    except ValueError:
        return None


def read_value(text: str) -> Any:
    """One whole value, written as JSON or as a Python literal. Raises `ValueError` otherwise."""
    text = unfenced(text)
    try:
        with suppress(json.JSONDecodeError):
            return _only_json_value(text)
        if len(text) <= MAX_PYTHON_LITERAL:
            return literal(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("not a value") from error
    raise ValueError("not a value")


def literal(node: ast.expr) -> Any:
    """Like `ast.literal_eval`, with JSON's words and JavaScript's bare keys."""
    match node:
        case ast.Name(id=word) if word in JSON_WORDS:
            return JSON_WORDS[word]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [literal(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            names = [k.id if isinstance(k, ast.Name) else k and literal(k) for k in keys]
            return _without_clashes(list(zip(names, map(literal, values), strict=True)))
    return ast.literal_eval(node)


def fit_to_schema(arguments: dict[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Undo what models do to values: a list sent as text, or text sent as a number."""
    properties = parameters.get("properties") or {}
    return {name: _fit(value, types_of(properties.get(name))) for name, value in arguments.items()}


def types_of(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    named = schema.get("type", [])
    options = (types_of(option) for option in schema.get("anyOf", []))
    return set([named] if isinstance(named, str) else named).union(*options)


def _fit(value: Any, types: set[str]) -> Any:
    if isinstance(value, str) and types and "string" not in types:
        with suppress(ValueError):
            return _storable(read_value(value))
    if type(value) is int and types - {"null"} == {"string"}:
        return str(value)
    return value


def _only_json_value(text: str) -> Any:
    """Streams sometimes put `{}` before the arguments, or send them twice."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_clashes)
    value, end = decoder.raw_decode(text)
    while text := text[end:].lstrip():
        following, end = decoder.raw_decode(text)
        if value != {} and following not in ({}, value):
            raise ValueError("more than one value")
        value = value or following
    return value


def _without_clashes(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs) and any(merged[key] != value for key, value in pairs):
        raise ValueError("one key with two values")
    return merged


def _storable(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    match value:
        case dict():
            return {encodable(str(key)): _storable(item, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item, depth + 1) for item in value]
        case str():
            return encodable(value)
        case int():
            return value if abs(value) < 2**63 else str(value)  # checkpoints hold 64 bits
        case float() if math.isfinite(value):
            return value
        case None:
            return None
    raise ValueError("not plain data")
