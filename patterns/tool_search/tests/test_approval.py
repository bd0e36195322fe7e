"""Tests that need the kit's approval."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, ScriptedModel, calling, guarded
from ..graph import build_graph
from .test_graph import FIND, THREAD, ask, through


@pytest.mark.parametrize(
    "line",
    [
        calling(("pay", {"account": "A", "amount": 5})),
        through("pay", {"account": "A", "amount": 5}),
        through("functions.Pay", '{"account": "A", "amount": 5}'),
    ],
)
def test_a_tool_that_was_not_offered_waits_for_approval(tools, paid, line):
    model, gate = ScriptedModel([line, "Done."]), Approval(["pay"])
    graph = build_graph(model, tools=tools, approval=gate, checkpointer=InMemorySaver())
    (call,) = graph.invoke(ask(), THREAD)["__interrupt__"][0].value["pending"]
    assert (call["name"], call["args"], paid) == ("pay", {"account": "A", "amount": 5}, [])

    graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)
    assert paid == [("A", 5)]


def test_a_guard_holds_for_a_found_tool_and_a_search_is_no_untrusted_text(tools, paid):
    payments = [through("pay", {"account": "A", "amount": amount}) for amount in (1, 2)]
    model = ScriptedModel([FIND, payments[0], through("inbox", {}), payments[1], "Done."])
    result = build_graph(model, tools=[guarded(tools[0]), *tools[1:]]).invoke(ask())
    assert paid == [("A", 1)] and "from inbox" in result["refused"][0]
