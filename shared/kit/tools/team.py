"""Several agents in one pattern: who they are, and which tools and gates each of them gets."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from langchain_core.tools import BaseTool
from pydantic import Field

from ..calls.steps import Step, checked_step
from ..turn.errors import SetupError
from ..turn.settings import Table, read_settings
from ..turn.state import Model
from .approver import Approver
from .toolbox import Tools, as_tool

NAME = re.compile(r"[A-Za-z0-9_-]{1,50}")  # it becomes part of a tool's name


@dataclass(frozen=True)
class Member:
    """The others choose it by its `description`.

    `prompt` makes it a ReAct agent with these `tools` and this `model`. A function or a compiled
    graph in its place does the work by itself. `examples` are requests that are meant for it.
    """

    description: str
    prompt: Step = ""
    tools: Tools = ()
    examples: Collection[str] = ()
    model: Model | None = None

    @property
    def introduction(self) -> str:
        examples = " ".join(f'"{example}"' for example in self.examples)
        return f"{self.description} For example: {examples}" if examples else self.description


M = TypeVar("M", bound=Member)


def team_of(
    members: Mapping[str, Member],
    shared: Tools,
    approval: Approver | None,
    build_agent: Callable[[str, Member, list[BaseTool], Approver | None], Step],
) -> dict[str, Step]:
    """What runs for each member: its own function or graph, or else the agent built for it."""
    for name, member in members.items():
        if not NAME.fullmatch(name):
            raise SetupError(f"{name!r} can't be a name: use up to 50 of a-z, 0-9, _ and -.")
        if not isinstance(member, Member):
            raise SetupError(f"{name} needs a description, as in ({name!r}, prompt or graph).")
        if not isinstance(checked_step(member.prompt, name), str) and member.tools:
            raise SetupError(
                f"{name} is a function or a graph, so it can't take `tools`. Give it the tools in "
                "its own code."
            )
    agents = {name: one for name, one in members.items() if isinstance(one.prompt, str)}
    tools = {name: [as_tool(t) for t in (*one.tools, *shared)] for name, one in agents.items()}
    gates = approval.among(tools) if approval else {}
    return {
        name: build_agent(name, one, tools[name], gates.get(name)) if name in agents else one.prompt
        for name, one in members.items()
    }


class _MemberTable(Table):
    description: str = Field(min_length=1)
    prompt: str = ""
    tools: list[str] = Field(default_factory=list)
    examples: list[str] | dict[str, str] = Field(default_factory=list)


def read_team(
    file: Path, kind: type[M], tools: Tools, is_strict: bool
) -> tuple[dict[str, M], Sequence[BaseTool]]:
    """The members in a TOML file, each with the tools that it names, and the other tools."""
    tables, at_hand = read_settings(file, dict[str, _MemberTable]), list(map(as_tool, tools))
    names, named = [tool.name for tool in at_hand], {n for t in tables.values() for n in t.tools}
    if is_strict and (missing := named - set(names)):
        raise SetupError(
            f"{file}: there is no tool {min(missing)!r}. The tools are: {', '.join(names)}."
        )
    members = {
        name: kind(
            t.description, t.prompt, [one for one in at_hand if one.name in t.tools], t.examples
        )
        for name, t in tables.items()
    }
    return members, [tool for tool in at_hand if tool.name not in named]
