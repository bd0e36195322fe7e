"""How to test a gate: look at what waits, decide, and count the effects."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import PositiveFloat

from ...kit import Approval, ScriptedModel, SetupError, calling
from ..graph import build_graph

THREAD = {"configurable": {"thread_id": "t"}}
TASK = {"messages": [("user", "Refund my order.")]}


class Shop:
    def __init__(self, amount):
        def refund(order: str, amount: PositiveFloat) -> None:
            """Pay money back."""
            self.refunded.append(amount)

        self.refunded = []
        self.model = ScriptedModel(
            [calling(("refund", {"order": "A2", "amount": amount})), "Done."]
        )
        approval = Approval({"refund": lambda arguments: arguments["amount"] > 100})
        self.graph = build_graph(
            self.model, tools=[refund], approval=approval, checkpointer=InMemorySaver()
        )
        self.result = self.graph.invoke(TASK, THREAD)

    def decide(self, **decision):
        (call,) = self.result["__interrupt__"][0].value["pending"]
        self.result = self.graph.invoke(Command(resume={call["id"]: decision}), THREAD)


def test_a_small_refund_asks_nobody():
    assert Shop(100).refunded == [100]


def test_a_large_refund_waits_until_it_is_approved():
    shop = Shop(250)
    assert shop.refunded == []

    shop.decide(action="approve")
    assert (shop.refunded, shop.result["status"]) == ([250], "answered")


def test_the_model_reads_why_it_was_rejected():
    shop = Shop(250)
    shop.decide(action="reject", reason="The chair was not returned.")

    assert shop.refunded == []
    assert "The chair was not returned." in shop.model.requests[-1].text


def test_an_edit_runs_only_if_it_is_valid():
    shop = Shop(250)
    shop.decide(action="edit", args={"order": "A2", "amount": -5})
    assert "greater than 0" in shop.result["__interrupt__"][0].value["fault"]

    shop.decide(action="edit", args={"order": "A2", "amount": 125})
    assert shop.refunded == [125]


def test_by_default_every_tool_waits():
    def wipe() -> None:
        raise AssertionError("It ran.")

    model = ScriptedModel([calling(("wipe", {}))])
    result = build_graph(model, tools=[wipe], checkpointer=InMemorySaver()).invoke(TASK, THREAD)

    assert result["__interrupt__"][0].value["pending"][0]["name"] == "wipe"


def test_it_refuses_to_build_without_a_checkpointer():
    def wipe() -> None:
        """Wipe everything."""

    with pytest.raises(SetupError, match="checkpointer"):
        build_graph(ScriptedModel(["Hi."]), tools=[wipe])
