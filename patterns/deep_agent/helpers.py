"""The tool by which the agent hands a task to a helper."""

from collections.abc import Sequence
from typing import Annotated

from langchain_core.messages import AnyMessage
from langchain_core.tools import tool
from pydantic import Field

from ..kit import task_position, work_in


@tool(response_format="content_and_artifact")
def ask_helper(task: Annotated[str, Field(min_length=1)]) -> tuple[str, str]:
    """Give one part of the work to a helper, who has your tools and files and sees only `task`."""
    # It only accepts the task, so that limits and approval apply as they do to any call. The graph
    # runs the helper as a node, which has no tool's deadline and can pause for a person.
    return "A helper takes the task.", task


ask_helper.metadata = {"idempotent": True, "stays_inside": True}  # the helper's calls are checked


def retries(messages: Sequence[AnyMessage], task: str) -> int:
    """How often this turn gave work again, after a helper's failure or in the same words.

    A retry gets the results of the tool calls made before it, so their effects are not repeated.
    """
    work = work_in(messages[task_position(messages) :])
    asked = [(call, result) for call, result in work if call["name"] == ask_helper.name]
    tasks = [*(str(call["args"].get("task")) for call, _ in asked), task]
    return sum(result.status == "error" for _, result in asked) + len(tasks) - len(set(tasks))
