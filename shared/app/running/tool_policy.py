"""The flags that remove, trust or guard tools. Each takes a name or a glob."""

from collections.abc import Sequence

from langchain_core.tools import BaseTool

from ...kit import any_destination, guarded, trusted
from ...kit.approval.gate import matching, names_of
from ..errors import WrongCall, unknown
from .options import Options

GIVEN = ("allow_tool", "deny_tool", "trusted", "any_destination", "guard")
POLICY = (*GIVEN, "earlier_allowed", "earlier_denied", "earlier_guards")


def with_policy(tools: Sequence[BaseTool], options: Options) -> list[BaseTool]:
    names = [name for tool in tools for name in names_of(tool)]
    for value in (value for flag in GIVEN for value in getattr(options, flag)):
        if not matching(glob := value.partition(":")[0].strip(), names):
            raise unknown("tool", glob, names)
    allowed = options.allow_tool or options.earlier_allowed or ["*"]
    denied = [*options.deny_tool, *options.earlier_denied]
    kept = [one for one in tools if _is_named(one, allowed) and not _is_named(one, denied)]
    return [_declared(tool.model_copy(), options) for tool in kept]


def _declared(tool: BaseTool, options: Options) -> BaseTool:
    if _is_named(tool, options.trusted):
        trusted(tool)
    if _is_named(tool, options.any_destination):
        any_destination(tool)
    allowed: dict[str, list[str]] = {}
    for guard in (*options.earlier_guards, *options.guard):
        glob, colon, listed = guard.partition(":")
        if not _is_named(tool, [glob]):
            continue
        if not colon:
            tool = guarded(tool)
        for part in listed.split(",") if colon else ():
            name, sign, value = map(str.strip, part.partition("="))
            if not name:
                raise WrongCall("--guard takes TOOL, TOOL:ARG,ARG or TOOL:ARG=VALUE.")
            allowed.setdefault(name, []).extend([value] if sign else [])
    return guarded(tool, **allowed) if allowed else tool


def _is_named(tool: BaseTool, globs: Sequence[str]) -> bool:
    return any(matching(glob.strip(), names_of(tool)) for glob in globs)
