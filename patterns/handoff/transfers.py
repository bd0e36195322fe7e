"""A transfer is a tool call. The tool only gives a receipt, and the graph writes the result."""

from collections.abc import Sequence

from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from typing_extensions import TypedDict

MARK = "handoff_to"  # the key of a receipt's artifact


class Transfer(TypedDict):
    to: str
    call_id: str


def transfer_tool(to: str, description: str, requests: Sequence[str]) -> BaseTool:
    def transfer() -> tuple[str, dict[str, str]]:
        return f"Asked {to} to take over.", {MARK: to}

    examples = [
        {"question": request, "args": {}, "result": "Transferred.", "answer": "One moment, please."}
        for request in requests
    ]
    return StructuredTool.from_function(
        transfer,
        name=f"transfer_to_{to}",
        description=f"Pass the conversation to {to}. {description}",
        return_direct=True,  # ends the agent's loop once every call of the reply has its result
        response_format="content_and_artifact",
        metadata={"examples": examples, "read_only": True},
    )


def take_transfer(work: Sequence[AnyMessage]) -> tuple[Transfer | None, list[AnyMessage]]:
    """The first transfer asked for, and `work` without its receipt: that call is open again."""
    first: Transfer | None = None
    rest: list[AnyMessage] = []
    for message in work:
        if not (asked := _transfer_in(message)):
            rest.append(message)
        elif first:
            rest.append(refused(asked, "only the first transfer of a reply counts."))
        else:
            first = asked
    return first, rest


def granted(asked: Transfer, note: str) -> ToolMessage:
    return ToolMessage(note, tool_call_id=asked["call_id"])


def refused(asked: Transfer, why: str) -> ToolMessage:
    return ToolMessage(f"Not transferred: {why}", tool_call_id=asked["call_id"], status="error")


def _transfer_in(message: AnyMessage) -> Transfer | None:
    if not isinstance(message, ToolMessage) or not isinstance(message.artifact, dict):
        return None
    to = message.artifact.get(MARK)
    is_receipt = to and message.name == f"transfer_to_{to}"
    return Transfer(to=str(to), call_id=message.tool_call_id) if is_receipt else None
