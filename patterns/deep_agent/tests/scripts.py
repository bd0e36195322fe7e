"""What the tests share."""

from ...kit import ScriptedModel, calling
from ..graph import build_graph

TASK = {"messages": [("user", "Audit the shop, please.")]}
THREAD = {"configurable": {"thread_id": "t"}}


def call(tool, /, **arguments):
    return calling((tool, arguments))


def told(*replies, **options):
    """The text of each result that these replies get."""
    result = build_graph(ScriptedModel([*replies, "Done."]), **options).invoke(TASK)
    return [message.text for message in result["messages"] if message.type == "tool"]
