"""A specialist, and the tool by which the supervisor asks it."""

from langchain_core.tools import BaseTool, StructuredTool

from ..kit import Member, Tools, as_tool

TASK = {"type": "string", "minLength": 1}


class Specialist(Member):
    """Its `examples` are tasks with their reports, as a mapping."""


def ask_tool(name: str, specialist: Specialist, shared: Tools) -> BaseTool:
    """It has no function: the graph's `delegate` node carries the call out."""
    description = specialist.description
    if isinstance(specialist.prompt, str):
        names = [as_tool(tool).name for tool in (*specialist.tools, *shared)]
        description += f" Its tools: {', '.join(names) or 'none'}."
    reports = specialist.examples if isinstance(specialist.examples, dict) else {}
    examples = [
        {"question": task, "args": {"task": task}, "result": report, "answer": report}
        for task, report in reports.items()
    ]
    return StructuredTool(
        name=f"ask_{name}",
        description=description,
        args_schema={"type": "object", "properties": {"task": TASK}, "required": ["task"]},
        metadata={"examples": examples},
    )
