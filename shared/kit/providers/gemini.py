"""Give Gemini a tool's JSON Schema whole."""

from importlib import import_module
from typing import Any

from ..turn.history import to_json

ANY_ITEM = [{"type": kind} for kind in ("string", "number", "boolean", "object")]


def declared(tools: list[Any]) -> list[Any]:
    """LangChain would convert them to Gemini's own schema, which has no numeric enum or tuple."""
    types = import_module("google.genai.types")  # by name, so that a copy does not require it
    functions = [
        types.FunctionDeclaration(
            name=spec["name"],
            description=spec.get("description"),
            parameters_json_schema=_accepted(spec.get("parameters")),
        )
        for spec in (tool["function"] for tool in tools if "function" in tool)
    ]
    built_in = [tool for tool in tools if "function" not in tool]
    return [*built_in, types.Tool(function_declarations=functions)]


def _accepted(schema: Any) -> Any:
    """Every array needs `items`, and only texts and numbers may be listed as a value's choices."""
    if isinstance(schema, list):
        return [_accepted(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    for key in {"items", "prefixItems", "anyOf", "oneOf", "allOf"} & schema.keys():
        schema[key] = _accepted(schema[key])
    for key in {"properties", "$defs"} & schema.keys():
        schema[key] = {name: _accepted(one) for name, one in schema[key].items()}
    if isinstance(schema.get("items"), list):  # a tuple, as older drafts spell it
        schema["prefixItems"] = schema.pop("items")
    if "array" in schema.get("type", ()) and not schema.get("items"):
        schema["items"] = {"anyOf": schema.get("prefixItems") or ANY_ITEM}
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if any(type(choice) not in (str, int, float) for choice in schema.get("enum", ())):
        choices = f"One of: {to_json(schema.pop('enum'))}"
        schema["description"] = f"{schema.get('description', '')} {choices}".strip()
    return schema
