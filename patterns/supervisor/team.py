"""Who the specialists are, which tools and gates each has, and how the supervisor asks them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import Field

from ..kit import Approval, SetupError, Tools, as_tool
from .assignments import receipt

NAME = re.compile(r"[A-Za-z0-9_-]{1,50}")  # it becomes part of a tool's name


@dataclass(frozen=True)
class Specialist:
    """The supervisor chooses by `description`. `examples` show a small model tasks and reports."""

    description: str
    prompt: str = ""
    tools: Tools = ()
    examples: Mapping[str, str] = field(default_factory=dict)
    model: BaseChatModel | None = None


class Team:
    def __init__(
        self, specialists: Mapping[str, Specialist], shared: Tools, approval: Approval | None
    ) -> None:
        if not specialists:
            raise SetupError("A supervisor needs at least one specialist.")
        for name in specialists:
            if not NAME.fullmatch(name):
                raise SetupError(f"{name!r} can't be a name: use up to 50 of a-z, 0-9, _ and -.")
        self._specialists = specialists
        self.tools = {
            name: [as_tool(tool) for tool in (*specialist.tools, *shared)]
            for name, specialist in specialists.items()
        }
        self.approvals = approval.among(self.tools) if approval else {}

    def ways_to_ask(self) -> list[BaseTool]:
        return [self._way_to_ask(name, one) for name, one in self._specialists.items()]

    def _way_to_ask(self, name: str, specialist: Specialist) -> BaseTool:
        def ask(task: Annotated[str, Field(min_length=1)]) -> tuple[str, dict[str, str]]:
            return receipt(name, task)

        its_tools = ", ".join(tool.name for tool in self.tools[name]) or "none"
        examples = [
            {"question": task, "args": {"task": task}, "result": report, "answer": report}
            for task, report in specialist.examples.items()
        ]
        return StructuredTool.from_function(
            ask,
            name=f"ask_{name}",
            description=f"{specialist.description} Its tools: {its_tools}.",
            return_direct=True,  # ends the supervisor's loop after this round
            response_format="content_and_artifact",
            metadata={"examples": examples, "read_only": True},
        )
