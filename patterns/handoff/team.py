"""An agent of the team, and the tool by which its peers pass the conversation to it."""

from langchain_core.tools import BaseTool, StructuredTool

from ..kit import Member

TRANSFER = "transfer_to_"


class Agent(Member):
    """It talks to the user until it passes the conversation on."""


def transfer_tool(name: str, agent: Agent) -> BaseTool:
    """It does nothing but end its agent's loop. The graph's `transfer` node writes its result."""
    return StructuredTool.from_function(
        lambda: None,
        name=f"{TRANSFER}{name}",
        description=f"Pass the conversation to {name}. {agent.introduction}",
        return_direct=True,
        metadata={"read_only": True, "stays_inside": True},
    )
