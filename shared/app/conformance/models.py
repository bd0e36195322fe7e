"""Scripted models that suit any pattern, since they answer from the request alone."""

import itertools
import json
from typing import Any

from langchain_core.messages import AIMessage

from ...kit import calling
from ...kit.testing import Request

TOOL = "conformance_probe"
SCHEMA_FOLLOWS = "JSON Schema: "


class Plausible:
    """Calls the probe tool once, fills any schema in, and otherwise writes something new."""

    def __init__(self, is_greedy: bool = False, is_varied: bool = False) -> None:
        self.is_greedy = is_greedy  # it never stops calling, and nothing passes its judgement
        self.is_varied = is_varied or is_greedy  # no two of its texts are the same
        self.numbers = itertools.count(1)

    def __call__(self, request: Request) -> str | AIMessage:
        number = next(self.numbers)
        if TOOL in request.tools and (self.is_greedy or request.messages[-1].type != "tool"):
            return calling((TOOL, {"number": number}))
        if SCHEMA_FOLLOWS in request.text:
            schema, _ = json.JSONDecoder().raw_decode(request.text.rpartition(SCHEMA_FOLLOWS)[2])
            return json.dumps(self._instance(schema, schema.get("$defs", {})))
        return "A plausible reply." + (f" Number {number}." if self.is_varied else "")

    def _instance(self, schema: dict[str, Any], known: dict[str, Any]) -> Any:
        if "$ref" in schema:
            return self._instance(known[schema["$ref"].rpartition("/")[2]], known)
        if "enum" in schema or "const" in schema:
            return schema.get("enum", [schema.get("const")])[0]
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self._instance(options[0], known)
        match schema.get("type"):
            case "object":
                fields = schema.get("properties", {})
                return {
                    name: self._instance(fields[name], known) for name in schema.get("required", [])
                }
            case "array":
                count = min(max(schema.get("minItems", 0), 2), schema.get("maxItems", 2**10))
                return [self._instance(schema.get("items", {}), known) for _ in range(count)]
            case "integer" | "number":
                return schema.get("minimum", 1) if self.is_greedy else schema.get("maximum", 1)
            case "boolean":
                return not self.is_greedy
        return f"Plausible text {next(self.numbers)}"


GARBAGE: list[str | AIMessage] = [
    "",
    "\x00{[<tool_call> \ud83d ``` %s {0} {task}",
    '{"unexpected": [null]}',
    AIMessage("", invalid_tool_calls=[{"name": None, "args": "{{{", "id": None, "error": None}]),
    calling(("no_such_tool", {"x": 1})),
]
