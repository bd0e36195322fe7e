"""A tool with which an agent asks its user a question."""

from langchain_core.tools import tool
from langgraph.types import interrupt

from ..turn.running import running_node

ASK_IN_THE_ANSWER = "The user has not seen this. Ask them in your answer, and they will reply."


@tool
def ask_user(question: str, choices: list[str] | None = None) -> str:
    """Ask the user for something that only they know, and wait. `choices` suggests answers."""
    if (node := running_node.get()) and node.is_private:
        return ASK_IN_THE_ANSWER  # a pause would take the question and its answer past the checks
    schema = {"type": "string", "minLength": 1} | ({"examples": choices} if choices else {})
    asked = {"question": question, "choices": choices or []}
    return str(interrupt(asked, response_schema=schema))


# The answer is the user's own word, and the question goes to nobody else.
ask_user.metadata = {"idempotent": True, "trusted": True, "any_destination": True}
