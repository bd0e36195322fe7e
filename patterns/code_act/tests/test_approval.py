"""Tests that need the kit's approval."""

import threading

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, ScriptedModel
from ..graph import build_graph
from .test_graph import PAY_ALL, TASK, Shop, program, retrying

THREAD = {"configurable": {"thread_id": "t"}}


def gated(shop, code, **options):
    model, gate = ScriptedModel([program(code), "Done."]), Approval(["pay"])
    return build_graph(
        model, tools=shop.tools, approval=gate, checkpointer=InMemorySaver(), **options
    )


def decide(graph, paused, **decision):
    (call,) = paused["__interrupt__"][0].value["pending"]
    return graph.invoke(Command(resume={call["id"]: decision}), THREAD)


def test_each_gated_call_pauses_and_no_call_is_made_twice():
    shop = Shop()
    graph = gated(shop, PAY_ALL)
    paused = graph.invoke(TASK, THREAD)
    assert shop.log == ["price a"]

    paused = decide(graph, paused, action="approve")
    result = decide(graph, paused, action="edit", args={"who": "b", "amount": 5})
    assert shop.log == ["price a", "pay a 10", "price b", "pay b 5"]
    assert result["messages"][2].text.startswith("10\n5\n")
    assert "A person changed" in result["messages"][2].text
    assert result["usage"]["tool_calls"] == 4


def test_the_same_gated_call_twice_needs_two_decisions():
    shop = Shop()
    graph = gated(shop, "pay('a', 1)\npay('a', 1)")
    paused = decide(graph, graph.invoke(TASK, THREAD), action="approve")
    result = decide(graph, paused, action="reject", reason="Once is enough.")

    assert shop.log == ["pay a 1"] and "Once is enough." in result["messages"][2].text


def test_an_unknown_outcome_ends_the_turn_though_the_code_would_retry():
    shop, never = Shop(), threading.Event()

    def pay() -> None:
        """Pay, slowly."""
        shop.log.append("pay")
        never.wait(1)

    shop.tools = [pay]
    graph = gated(shop, retrying("pay()"), tool_timeout=0.1)
    result = decide(graph, graph.invoke(TASK, THREAD), action="approve")
    assert (result["reason"], shop.log) == ("outcome_unknown", ["pay"])


def test_a_loop_cannot_keep_asking_for_a_call_that_was_rejected():
    graph = gated(Shop(), retrying("pay('a', 1)"))
    result = graph.invoke(TASK, THREAD)
    for _ in range(2):
        result = decide(graph, result, action="reject", reason="No.")

    assert result["reason"] == "repeated_call"
