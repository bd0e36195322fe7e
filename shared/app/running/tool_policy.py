"""The flags that remove, trust or guard tools. Each takes a name or a glob."""

from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.tools import BaseTool

from ...kit import any_destination, guarded, trusted
from ...kit.approval.gate import matching, names_of
from ..errors import WrongCall, unknown
from .options import Options

GIVEN = ("allow_tool", "deny_tool", "trusted", "any_destination", "guard")
POLICY = (*GIVEN, "earlier_allowed", "earlier_denied", "earlier_guards")


class Marks(NamedTuple):
    """What the flags say of one tool."""

    is_trusted: bool
    takes_any_destination: bool
    is_guarded_whole: bool
    allowed: dict[str, list[str]]  # each guarded argument, with the values that the flags list


def check_names(tools: Sequence[BaseTool], options: Options) -> None:
    names = [name for tool in tools for name in names_of(tool)]
    for value in (value for flag in GIVEN for value in getattr(options, flag)):
        if not matching(glob := value.partition(":")[0].strip(), names):
            raise unknown("tool", glob, names)


def with_policy(tools: Sequence[BaseTool], options: Options) -> list[BaseTool]:
    allowed = options.allow_tool or options.earlier_allowed or ["*"]
    denied = [*options.deny_tool, *options.earlier_denied]
    kept = [one for one in tools if _is_named(one, allowed) and not _is_named(one, denied)]
    return [_marked(tool.model_copy(), marks_of(tool, options)) for tool in kept]


def marks_of(tool: BaseTool, options: Options) -> Marks:
    is_whole = False
    allowed: dict[str, list[str]] = {}
    for guard in (*options.earlier_guards, *options.guard):
        glob, colon, listed = guard.partition(":")
        if not _is_named(tool, [glob]):
            continue
        is_whole |= not colon
        for part in listed.split(",") if colon else ():
            name, sign, value = map(str.strip, part.partition("="))
            if not name:
                raise WrongCall("--guard takes TOOL, TOOL:ARG,ARG or TOOL:ARG=VALUE.")
            allowed.setdefault(name, []).extend([value] if sign else [])
    is_trusted, is_free = _is_named(tool, options.trusted), _is_named(tool, options.any_destination)
    return Marks(is_trusted, is_free, is_whole, allowed)


def _marked(tool: BaseTool, marks: Marks) -> BaseTool:
    tool = trusted(tool) if marks.is_trusted else tool
    tool = any_destination(tool) if marks.takes_any_destination else tool
    tool = guarded(tool) if marks.is_guarded_whole else tool
    return guarded(tool, **marks.allowed) if marks.allowed else tool


def _is_named(tool: BaseTool, globs: Sequence[str]) -> bool:
    return any(matching(glob.strip(), names_of(tool)) for glob in globs)
