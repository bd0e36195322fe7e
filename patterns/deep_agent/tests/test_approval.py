"""Tests that need the kit's approval."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import (
    Approval,
    ScriptedModel,
)
from ..graph import build_graph
from .scripts import TASK, THREAD, call
from .test_graph import HELP, sender


def decide(graph, paused, **decision):
    (waiting,) = paused["__interrupt__"][0].value["pending"]
    return graph.invoke(Command(resume={waiting["id"]: decision}), THREAD)


def test_a_gate_holds_inside_a_helper():
    sent = []
    model = ScriptedModel([HELP, call("send", to="Ann"), "Sent it.", "Done."])
    graph = build_graph(
        model, tools=[sender(sent)], approval=Approval(["send"]), checkpointer=InMemorySaver()
    )
    paused = graph.invoke(TASK, THREAD)
    assert sent == []
    assert decide(graph, paused, action="approve")["answer"] == "Done." and sent == ["Ann"]


@pytest.mark.parametrize(
    ("decision", "tasks"),
    [({"action": "reject"}, []), ({"action": "edit", "args": {"task": "Rest."}}, ["Rest."])],
)
def test_asking_a_helper_can_be_gated(decision, tasks):
    helper, gate = ScriptedModel(["Fine."]), Approval(["ask_helper"])
    graph = build_graph(
        ScriptedModel([HELP, "Done."]),
        helper_model=helper,
        approval=gate,
        checkpointer=InMemorySaver(),
    )
    assert decide(graph, graph.invoke(TASK, THREAD), **decision)["status"] == "answered"
    assert [request.messages[-1].text for request in helper.requests] == tasks
