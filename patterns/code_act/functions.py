"""Tools as a program sees them: Python functions that take and return plain data."""

import builtins
import inspect
import json
import keyword
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_core import from_json, to_json

from ..kit import SetupError, Toolbox

LARGEST_ARGUMENTS = 100_000  # bytes of JSON
FROM_IMPORT = re.compile(
    r"(?:^|(?<=; ))from (?P<module>[\w.]+) import (?P<names>[\w, ]+)(?:$|; *)", re.MULTILINE
)
TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
# How the kit marks a result, for a model to read. A program needs the bare value.
LONGEST_RESULT = 20_000
EDITED = "A person changed the arguments to "
NOTHING = "(no output)"
ALREADY_MADE = "\n\n[This call was already made for this request, so it was not run again.]"


class Functions:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self.names = {_identifier(tool.name): tool for tool in toolbox.tools}
        if len(self.names) < len(toolbox.tools):
            raise SetupError("Two tools would have the same name in Python. Rename one.")
        self._gives_text = {tool.name for tool in toolbox.tools if _returns(tool) == "str"}

    def listing(self) -> str:
        return "\n".join(_signature(name, tool) for name, tool in self.names.items()) or "None."

    def without_their_imports(self, code: str) -> str:
        """Small models import the functions, from a module that they make up."""

        def kept(line: re.Match[str]) -> str:
            is_ours = {name.strip() for name in line["names"].split(",")} <= self.names.keys()
            return "" if is_ours and line["module"] not in sys.stdlib_module_names else line[0]

        return FROM_IMPORT.sub(kept, code)

    def call(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The tool call that a function call stands for. Raises `TypeError` for the program."""
        tool = self.names[name]
        by_position = dict(zip(_parameters(tool).get("properties", {}), args, strict=False))
        if len(by_position) < len(args) or by_position.keys() & kwargs.keys():
            raise TypeError(f"{name}() got too many arguments, or one of them twice")
        arguments = _plain({**by_position, **kwargs})
        if misfit := self._toolbox.misfit(tool.name, arguments):
            raise TypeError(misfit)
        return {"name": tool.name, "args": arguments}

    def outcome(self, name: str, text: str, ok: bool) -> Any:
        """What the function returns or raises in the program, in Monty's terms."""
        text = text.removesuffix(ALREADY_MADE)
        if text.startswith(EDITED):
            text = text.partition("\n")[2]
        if not ok:
            return {"exception": RuntimeError(text)}
        if len(text) > LONGEST_RESULT:  # it was cut, and sums over half of it would look right
            return {"exception": RuntimeError(f"{name} ran, but its result is too long to pass on")}
        if name in self._gives_text:
            return {"return_value": "" if text == NOTHING else text}
        with suppress(ValueError):
            return {"return_value": from_json(text)}
        return {"return_value": None if text == NOTHING else text}


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) or hasattr(builtins, name) else name


def _parameters(tool: BaseTool) -> dict[str, Any]:
    return dict(convert_to_openai_tool(tool)["function"].get("parameters", {}))


def _returns(tool: BaseTool) -> str:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    hint = getattr(function, "__annotations__", {}).get("return", "Any")
    return hint if isinstance(hint, str) else inspect.formatannotation(hint)


def _signature(name: str, tool: BaseTool) -> str:
    parameters, arguments, notes = _parameters(tool), [], [tool.description]
    for argument, schema in parameters.get("properties", {}).items():
        schema = dict(schema) if isinstance(schema, dict) else {}
        if about := schema.pop("description", None):
            notes.append(f"{argument}: {about}")
        kind = TYPES.get(str(schema.get("type"))) if schema.keys() == {"type"} else None
        default = "" if argument in parameters.get("required", ()) else " = ..."
        arguments.append(f"{argument}: {kind or json.dumps(schema)}{default}")
    return f'def {name}({", ".join(arguments)}) -> {_returns(tool)}:\n    """{" ".join(notes)}"""'


def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
    """As JSON that a checkpoint can hold, and that a person can be shown."""
    try:
        if len(text := to_json(arguments)) > LARGEST_ARGUMENTS:
            raise ValueError(f"they are over {LARGEST_ARGUMENTS:,} bytes")
        from_json(text, allow_inf_nan=False)  # also refuses very deep nesting
        return dict(json.loads(text, parse_int=_small_int))
    except ValueError as error:
        raise TypeError(f"a tool's arguments must be plain JSON data: {error}") from None


def _small_int(digits: str) -> int:
    if abs(number := int(digits)) >= 2**63:
        raise ValueError("pass a number of this size as text")
    return number
