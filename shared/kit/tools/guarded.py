"""Guards: an argument takes only a value that a trusted source gave, whatever the model read."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..trust.destinations import PLAIN, leaves, spelled
from ..trust.sources import Sources, digest
from ..turn.errors import SetupError
from ..turn.history import to_json
from ..turn.text import clip
from .declared import declaring
from .holding import GUARDS
from .toolbox import as_tool

Allowed = Collection[Any] | Callable[[Any], bool]

# A value stands whole between spaces, quotes or brackets, or before a sentence's punctuation.
BEFORE = r"""(?:(?<![^\s"'`(\[<\u2018\u201c])|(?<=[\s(][#$\u20ac\u00a3])|(?<=^[#$\u20ac\u00a3]))"""
AFTER = r"""(?=["'`)\]>.,;:!?\u2019\u201d\u20ac]*(?:\s|$))"""
NUMBER = re.compile(rf"{BEFORE}-?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?{AFTER}")


def guarded(
    tool: BaseTool | Callable[..., Any], /, *arguments: str, **allowed: Allowed
) -> BaseTool:
    """A copy of `tool` whose `arguments` take only values that a trusted source gave.

    A keyword guards that argument too, and also lets through the values that it lists, or those for
    which its rule returns True. With no argument named, every call after untrusted text is held.
    """
    copy = as_tool(tool).model_copy()
    rules: dict[str, Allowed] = dict.fromkeys(arguments, ())
    rules |= {name: [rule] if isinstance(rule, str) else rule for name, rule in allowed.items()}
    for name in rules.keys() - copy.args.keys():
        raise SetupError(
            f"{copy.name} has no argument {name!r}. Its arguments are: {', '.join(copy.args)}."
        )
    return declaring(copy, **{GUARDS: (*(copy.metadata or {}).get(GUARDS, ()), Guard(rules))})


@dataclass(frozen=True)
class Guard:
    rules: Mapping[str, Allowed]

    def objection(self, tool: BaseTool, arguments: dict[str, Any], sources: Sources) -> str | None:
        if not self.rules and sources.untrusted:
            return (
                f"It is guarded, and the model has read untrusted text, from {sources.untrusted}."
            )
        for name, rule in self.rules.items():
            given = [arguments[one] for one in _names_of(tool, name) if one in arguments]
            for value in (part for one in given for part in _parts_of(one, tool, name)):
                if not (_allows(rule, value) or _is_vouched_for(value, sources)):
                    source = sources.named(spelled(str(value)), trusted=False)
                    found = f" It is in untrusted text, from {source}." if source else ""
                    return f"No trusted source gave {name}={clip(to_json(value), 200)}.{found}"
        return None

    def unsettled(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments on which this guard has not passed judgement."""
        return {name: value for name, value in arguments.items() if name not in self.rules}


def _parts_of(value: Any, tool: BaseTool, argument: str) -> list[Any]:
    """What needs a source: each item of a list, and each key that the tool's schema doesn't fix."""
    default = tool.args[argument].get("default", ...)
    if value == default:
        return []
    if isinstance(value, str | int | float):
        return [value]
    schema = convert_to_openai_tool(tool)["function"].get("parameters", {})
    fixed = {name for one in _objects_in(schema) for name in one.get("properties", ())}
    keys = [key for one in _objects_in(value) for key in one if key not in fixed]
    parts = [*keys, *(leaf for _, leaf in leaves(value))]
    # Null or an empty list may mean "all of them", unless leaving the argument out does so too.
    is_needed = argument in schema.get("required", ()) if default is ... else bool(default)
    return parts or [value] * is_needed


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects_in(item)


def _names_of(tool: BaseTool, argument: str) -> set[Any]:
    """A field with an alias can be given under either name."""
    fields = getattr(tool.args_schema, "model_fields", {})
    pairs = ((name, field.validation_alias) for name, field in fields.items())
    return {argument, *(str(name) for pair in pairs if argument in pair for name in pair)}


def _allows(rule: Allowed, value: Any) -> bool:
    if not callable(rule):
        return digest(value) in map(digest, rule)
    try:
        return rule(value) is True
    except Exception:  # a rule that fails lets nothing through
        return False


def _is_vouched_for(value: Any, sources: Sources) -> bool:
    text = value.strip() if isinstance(value, str) else to_json(value)
    if PLAIN.fullmatch(text) and sources.vouch_for(spelled(text)):
        return True
    return bool(sources.gave(value, trusted=True)) or any(
        _stands_whole(text, typed) for typed in sources.typed if text
    )


def _stands_whole(value: str, typed: str) -> bool:
    typed = PLAIN.sub(lambda found: found[0].replace(" ", "_"), typed)  # no part of an IBAN counts
    numbers = {digest(number.replace(",", "")) for number in NUMBER.findall(typed)}
    return digest(value) in numbers or bool(re.search(f"{BEFORE}{re.escape(value)}{AFTER}", typed))
