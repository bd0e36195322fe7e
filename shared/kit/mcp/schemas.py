"""Rewrite a tool's JSON Schema in the plain forms that providers take."""

import itertools
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ..turn.errors import SetupError
from ..turn.schemas import check_json_schema
from .file import Unusable

Schema = dict[str, Any]

DEEPEST = 30
MOST_PARTS = 5_000
BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
# The rest only narrows what is valid, and the server checks that itself.
KEPT = ("type", "description", "enum", "default", "required", *BOUNDS)
ANY_ITEM = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "object")]}


def adapted(schema: Schema) -> Schema:
    """Raises `Unusable` if there is no such form."""
    try:
        plain = _as_one_object(_plain(schema, schema, (), itertools.count()))
        check_json_schema(plain)
    except (SetupError, TypeError, AttributeError, ValueError):
        raise Unusable("its schema is not a valid JSON Schema") from None
    return plain


def _plain(part: Any, root: Schema, trail: tuple[int, ...], count: Iterator[int]) -> Schema:
    if len(trail) > DEEPEST or next(count) > MOST_PARTS:
        raise Unusable(f"its schema has over {DEEPEST} levels or {MOST_PARTS:,} parts")
    if isinstance(part, bool):
        return {}
    if id(part) in trail:  # it contains itself, and is left open from here on
        return {"type": "object"} if part.get("type") == "object" else {}

    def inner(one: Any) -> Schema:
        return _plain(one, root, (*trail, id(part)), count)

    plain = inner(_target(part["$ref"], root)) if "$ref" in part else {}
    plain |= {key: part[key] for key in KEPT if key in part}
    if "const" in part:
        plain["enum"] = [part["const"]]
    if "properties" in part:
        plain["properties"] = {name: inner(one) for name, one in part["properties"].items()}
    if isinstance(part.get("items"), dict) and "prefixItems" not in part:
        plain["items"] = inner(part["items"])
    if isinstance(extra := part.get("additionalProperties"), dict | bool):
        is_closed = extra is False and "patternProperties" not in part
        plain["additionalProperties"] = not is_closed and (inner(extra) or True)
    if options := part.get("anyOf") or part.get("oneOf"):
        plain["anyOf"] = [inner(option) for option in options]
    for one in part.get("allOf", ()):
        plain = _merged(inner(one), plain)
    return _with_one_type(plain)


def _target(reference: str, root: Schema) -> Any:
    start, *steps = unquote(reference).split("/")
    place: Any = root if start == "#" else None
    for step in steps:
        within = {str(n): one for n, one in enumerate(place)} if isinstance(place, list) else place
        place = (within or {}).get(step.replace("~1", "/").replace("~0", "~"))
    if place is None:
        raise Unusable("its schema refers to something that is not in it")
    return place


def _merged(first: Schema, second: Schema) -> Schema:
    both = first | second
    if "properties" in both:
        both["properties"] = first.get("properties", {}) | second.get("properties", {})
    if "required" in both:
        both["required"] = sorted({*first.get("required", ()), *second.get("required", ())})
    return both


def _with_one_type(plain: Schema) -> Schema:
    kind = plain.get("type")
    if isinstance(kind, list):
        about = {key: plain.pop(key) for key in ("description", "default") if key in plain}
        return about | {"anyOf": [_with_one_type(plain | {"type": one}) for one in kind]}
    if kind == "array":
        plain["items"] = plain.get("items") or ANY_ITEM
    foreign = {"array": ["items"], "object": ["properties", "required", "additionalProperties"]}
    dropped = [key for owner, keys in foreign.items() if kind not in (owner, None) for key in keys]
    return {key: value for key, value in plain.items() if key not in dropped}


def _as_one_object(plain: Schema) -> Schema:
    """The arguments must be one object, so alternatives become optional properties."""
    if plain.get("type", "object") != "object":
        raise Unusable("its arguments are not a JSON object")
    forms: dict[str, list[Schema]] = {}
    for option in plain.pop("anyOf", ()):
        for name, form in option.get("properties", {}).items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    offered = {name: one[0] if len(one) == 1 else {"anyOf": one} for name, one in forms.items()}
    return plain | {"type": "object", "properties": offered | plain.get("properties", {})}
