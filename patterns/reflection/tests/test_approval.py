"""Tests that need the kit's approval."""

import time

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, ScriptedModel, calling
from ..graph import build_graph
from .test_graph import TASK, scoring

THREAD = {"configurable": {"thread_id": "t"}}


def test_a_call_of_unknown_outcome_ends_the_attempts():
    def pay() -> str:
        time.sleep(0.3)
        return "Paid."

    graph = build_graph(
        ScriptedModel(["Rome", "Pay first.", calling(("pay", {}))]),
        tools=[pay],
        check=scoring(Rome=0.5),
        approval=Approval(["pay"]),
        tool_timeout=0.02,
        checkpointer=InMemorySaver(),
    )
    (call,) = graph.invoke(TASK, THREAD)["__interrupt__"][0].value["pending"]
    result = graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)

    assert (result["reason"], result["usage"]["model_calls"]) == ("outcome_unknown", 3)
    assert "Check pay() by hand" in result["answer"]
