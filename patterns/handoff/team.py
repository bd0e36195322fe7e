"""An agent of the team, and the tool by which its peers pass the conversation to it."""

from langchain_core.tools import BaseTool, StructuredTool

from ..kit import Member

TRANSFER = "transfer_to_"


class Agent(Member):
    """Its `examples` are requests that are meant for it, as a list."""


def transfer_tool(name: str, agent: Agent) -> BaseTool:
    """It does nothing but end its agent's loop. The graph's `transfer` node writes its result."""
    examples = [
        {"question": request, "args": {}, "result": "Transferred.", "answer": "One moment, please."}
        for request in agent.examples
    ]
    return StructuredTool.from_function(
        lambda: None,
        name=f"{TRANSFER}{name}",
        description=f"Pass the conversation to {name}. {agent.description}",
        return_direct=True,
        metadata={"examples": examples, "read_only": True},
    )
