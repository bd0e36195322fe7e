"""A specialist, and the tool by which the supervisor asks it."""

from langchain_core.tools import BaseTool, StructuredTool

from ..kit import Member, Tools, as_tool

TASK = {"type": "string", "minLength": 1}


class Specialist(Member):
    """The supervisor gives it a task, and reads its report."""


def ask_tool(name: str, specialist: Specialist, shared: Tools) -> BaseTool:
    """It has no function: the graph's `delegate` node carries the call out."""
    description = specialist.introduction
    if is_an_agent := isinstance(specialist.prompt, str):
        names = [as_tool(tool).name for tool in (*specialist.tools, *shared)]
        description += f" Its tools: {', '.join(names) or 'none'}."
    return StructuredTool(
        name=f"ask_{name}",
        description=description,
        args_schema={"type": "object", "properties": {"task": TASK}, "required": ["task"]},
        # Asking an agent changes nothing by itself: each of its own calls is checked.
        metadata={"stays_inside": True, "read_only": is_an_agent},
    )
