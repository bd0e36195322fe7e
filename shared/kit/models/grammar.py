"""Grammars that let llama.cpp write nothing but a valid reply.

They are GBNF, written here: `xllamacpp` turns a schema only into an LLGuidance grammar, under
which some models can't end their turn. Formats and most bounds are left to validation.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

Schema = Mapping[str, Any]
Spec = Mapping[str, Any]  # a tool's name, description and parameters

MAX_DEPTH = 8
MOST_COUNTED = 50  # llama.cpp writes a counted repeat out in full
JSON_RULES = r"""
value ::= object | array | string | number | boolean | null
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
array ::= "[" (value (", " value)*)? "]"
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,17})
number ::= integer ("." [0-9]{1,17})?
boolean ::= "true" | "false"
null ::= "null"
"""


def json_grammar(schema: Schema) -> str:
    return f"root ::= {_rule(schema, schema)}{JSON_RULES}"


def step_grammar(specs: Sequence[Spec], must_call: bool) -> str:
    """A thought, and then a call of a real tool with arguments that fit it, or the answer.

    A thought that starts with "I need" names the one or two tools that follow. Left free to add
    calls, a small model adds ones that nobody asked for.
    """
    names = [_quoted(spec["name"]) for spec in specs]
    calls = [
        rf'"\nAction: " {name} "\nAction Input: " {_rule(spec["parameters"], spec["parameters"])}'
        for name, spec in zip(names, specs, strict=True)
    ]
    one = " | ".join(f'{name} "." call-{number}' for number, name in enumerate(names))
    ending = "call" if must_call else r'(call | "\nFinal Answer: " .+)'
    rules = [
        rf'root ::= "Thought: " ("I need " ({one} | two) | [^I\n] [^\n]{{1,400}} {ending})',
        'two ::= name " and " name "." call call',
        f"name ::= {' | '.join(names)}",
        f"call ::= {' | '.join(f'call-{number}' for number in range(len(calls)))}",
        *(f"call-{number} ::= {call}" for number, call in enumerate(calls)),
    ]
    return "\n".join(rules) + JSON_RULES


def _rule(schema: Any, root: Schema, depth: int = 0) -> str:
    if not isinstance(schema, dict) or depth > MAX_DEPTH:
        return "value"
    if "$ref" in schema:
        return _rule(root.get("$defs", {}).get(schema["$ref"].split("/")[-1]), root, depth + 1)
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return _either([_quoted(json.dumps(value, ensure_ascii=False)) for value in values])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return _either([_rule(option, root, depth + 1) for option in options])
    kind = schema.get("type")
    if isinstance(kind, list):
        return _either([_rule(schema | {"type": one}, root, depth) for one in kind])
    if "properties" in schema:
        return _object(schema, root, depth + 1)
    if kind == "array":
        item = _rule(schema.get("items"), root, depth + 1)
        most = schema.get("maxItems", 0)
        more = f"{{0,{most - 1}}}" if 0 < most <= MOST_COUNTED else "*"
        return f'("[" ({item} (", " {item}){more}){"" if schema.get("minItems") else "?"} "]")'
    return kind if kind in ("object", "string", "integer", "number", "boolean", "null") else "value"


def _object(schema: Schema, root: Schema, depth: int) -> str:
    fields = {
        name: f"{_quoted(json.dumps(name, ensure_ascii=False) + ': ')} {_rule(field, root, depth)}"
        for name, field in schema["properties"].items()
    }
    required, names = schema.get("required", []), list(fields)
    starts = []
    for position, first in enumerate(names):  # in the schema's order, up to the first required one
        rest = (f' (", " {fields[n]}){"" if n in required else "?"}' for n in names[position + 1 :])
        starts.append(fields[first] + "".join(rest))
        if first in required:
            return f'("{{" {_either(starts)} "}}")'
    return f'("{{" {_either(starts)}? "}}")' if starts else '"{}"'


def _either(rules: list[str]) -> str:
    return f"({' | '.join(rules)})"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
