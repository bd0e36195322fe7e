"""Tests that need the kit's approval."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, ScriptedModel, SetupError, as_tool, calling, history_fault
from ..graph import build_graph
from ..team import Specialist
from .test_graph import FIND, PAY, TASK, THREAD, look_up, team


def approve(graph, paused):
    (call,) = paused["__interrupt__"][0].value["pending"]
    return graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)


def test_a_gated_tool_waits_and_finished_tasks_are_not_done_again():
    script = [calling(FIND, PAY), "Found.", calling(("pay", {"amount": 40})), "Paid.", "Settled."]
    paid = []
    graph = team(
        ScriptedModel(script), paid, approval=Approval(["pay"]), checkpointer=InMemorySaver()
    )
    paused = graph.invoke(TASK, THREAD)
    assert paid == []

    result = approve(graph, paused)
    assert (paid, result["answer"], result["usage"]["model_calls"]) == ([40], "Settled.", 5)


def test_a_new_message_is_refused_while_a_specialists_call_waits():
    paid, model = [], ScriptedModel([calling(PAY), calling(("pay", {"amount": 40})), "All right."])
    graph = team(model, paid, approval=Approval(["pay"]), checkpointer=InMemorySaver())
    graph.invoke(TASK, THREAD)
    with pytest.raises(SetupError, match="waiting for approval of: pay"):
        graph.invoke({"messages": [("user", "Any news?")]}, THREAD)

    assert paid == [] and graph.get_state(THREAD).interrupts


def test_an_unknown_outcome_ends_the_whole_turn():
    paid, model = [], ScriptedModel([calling(PAY, FIND), calling(("pay", {"amount": 40}))])
    gate = {"approval": Approval(["pay"]), "checkpointer": InMemorySaver()}
    graph = team(model, paid, delay=1, tool_timeout=0.2, **gate)
    result = approve(graph, graph.invoke(TASK, THREAD))

    assert (result["reason"], paid, len(model.requests)) == ("outcome_unknown", [40], 2)
    assert "pay(amount=40)" in result["answer"] and history_fault(result["messages"]) is None


def test_a_gate_holds_for_a_tool_that_was_renamed():
    renamed = as_tool(look_up)
    renamed.name, renamed.metadata = "old_look_up", {"also_named": "look_up"}
    model = ScriptedModel([calling(PAY), calling(("old_look_up", {"number": 7}))])
    gate = {"approval": Approval(["look_up"]), "checkpointer": InMemorySaver()}

    assert "__interrupt__" in team(model, tools=[renamed], **gate).invoke(TASK, THREAD)


def test_mistakes_are_refused_when_the_graph_is_built():
    model = ScriptedModel([])
    with pytest.raises(SetupError, match="at least one"):
        build_graph(model, specialists={})
    with pytest.raises(SetupError, match="can't be a name"):
        build_graph(model, specialists={"a b": Specialist("Works.")})
    with pytest.raises(SetupError, match="no such tool"):
        team(model, approval=Approval(["pya"]), checkpointer=InMemorySaver())
