"""The to-do list. The model writes it, and is reminded of it after it has left the window."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command
from pydantic import Field
from typing_extensions import TypedDict

from ..kit import Toolbox, with_note

MOST_TODOS = 50
REMIND_EVERY = 4  # rounds


class Todo(TypedDict):
    task: Annotated[str, Field(max_length=300)]
    status: Literal["pending", "in_progress", "done"]


@tool
def write_todos(
    todos: Annotated[list[Todo], Field(max_length=MOST_TODOS)],
    call_id: Annotated[str, InjectedToolCallId],
) -> Command[Any]:
    """Replace your to-do list."""
    result = ToolMessage(_still_to_do(todos) or "Nothing is left to do.", tool_call_id=call_id)
    result.artifact = todos
    return Command(update={"todos": todos, "messages": [result]})


write_todos.metadata = {"idempotent": True, "stays_inside": True}


def with_reminders(messages: Sequence[AnyMessage], toolbox: Toolbox) -> list[AnyMessage]:
    """What the model reads: every few rounds, a result also has the list as it was at the time.

    A reminder stays where it is, so the provider's cache holds. It is never stored, since in a
    trusted tool's result it would make the model's own words trusted.
    """
    shown, reminder, rounds = list(messages), "", 0
    for at, message in enumerate(messages):
        rounds += message.type == "ai"
        if message.type != "tool":
            continue
        if message.name == write_todos.name and isinstance(message.artifact, list):
            reminder, rounds = _still_to_do(message.artifact), 0
        elif reminder and rounds >= REMIND_EVERY and not toolbox.direct_answer([message]):
            shown[at], rounds = with_note(message, f"[{reminder}]"), 0
    return shown


def _still_to_do(todos: Sequence[Todo]) -> str:
    lines = [f"- {todo['task']} ({todo['status']})" for todo in todos if todo["status"] != "done"]
    return "\n".join(["Still on your to-do list:", *lines]) if lines else ""
