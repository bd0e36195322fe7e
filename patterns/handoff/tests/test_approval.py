"""Tests that need the kit's approval."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, ScriptedModel, SetupError, as_tool, calling, history_fault
from ..graph import build_graph
from ..team import Agent
from .test_graph import TASK, THREAD, TO_BILLING, TO_REPAIRS, look_up, team

REFUND = ("refund", {"amount": 40})


def approve(graph, paused):
    (call,) = paused["__interrupt__"][0].value["pending"]
    return graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)


def test_a_transfer_waits_for_the_gated_call_beside_it():
    refunded = []
    model = ScriptedModel([calling(TO_BILLING), calling(REFUND, TO_REPAIRS), "Repairs here."])
    graph = team(model, refunded, approval=Approval(["refund"]), checkpointer=InMemorySaver())
    paused = graph.invoke(TASK, THREAD)
    assert (refunded, paused["agent"]) == ([], "billing")

    result = approve(graph, paused)
    assert (refunded, result["agent"], result["usage"]["model_calls"]) == ([40], "repairs", 3)


def test_after_an_unknown_outcome_nobody_takes_over():
    refunded, model = [], ScriptedModel([calling(TO_BILLING), calling(REFUND, TO_REPAIRS)])
    gate = {"approval": Approval(["refund"]), "checkpointer": InMemorySaver()}
    graph = team(model, refunded, delay=1, tool_timeout=0.2, **gate)
    result = approve(graph, graph.invoke(TASK, THREAD))

    assert (result["reason"], result["agent"], refunded) == ("outcome_unknown", "billing", [40])
    assert history_fault(result["messages"]) is None


def test_a_gate_holds_for_a_tool_that_was_renamed():
    renamed = as_tool(look_up)
    renamed.name, renamed.metadata = "old_look_up", {"also_named": "look_up"}
    model = ScriptedModel([calling(TO_BILLING), calling(("old_look_up", {"order": 7}))])
    gate = {"approval": Approval(["look_up"]), "checkpointer": InMemorySaver()}

    assert "__interrupt__" in team(model, tools=[renamed], **gate).invoke(TASK, THREAD)


def test_mistakes_are_refused_when_the_graph_is_built():
    model = ScriptedModel([])
    with pytest.raises(SetupError, match="at least two"):
        build_graph(model, agents={"desk": Agent("Everything.")})
    with pytest.raises(SetupError, match="can't be a name"):
        build_graph(model, agents={"desk": Agent("This."), "a b": Agent("That.")})
    with pytest.raises(SetupError, match="no such tool"):
        team(model, approval=Approval(["refnud"]), checkpointer=InMemorySaver())
