import asyncio
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import Budget, ScriptedModel, calling, history_fault
from ..graph import build_graph
from ..team import Agent

TASK = {"messages": [("user", "I paid twice for order 7.")]}
THREAD = {"configurable": {"thread_id": "t"}}
TO_DESK, TO_BILLING, TO_REPAIRS = ((f"transfer_to_{n}", {}) for n in ("desk", "billing", "repairs"))


def look_up(order: int) -> str:
    """Find an order."""
    return f"Order {order} cost 40 euros."


def team(model, refunded=None, delay=0, **options):
    def refund(amount: int) -> str:
        """Pay money back."""
        refunded.append(amount)
        time.sleep(delay)
        return "Refunded."

    agents = {
        "desk": Agent("General questions.", tools=[look_up]),
        "billing": Agent("Charges and refunds.", tools=[refund]),
        "repairs": Agent("Broken things."),
    }
    return build_graph(model, agents=agents, **options)


def test_the_agent_that_takes_over_answers_with_its_own_tools():
    model = ScriptedModel([calling(TO_BILLING), "I'll look into it."])
    result = asyncio.run(team(model).ainvoke(TASK))

    assert (result["answer"], result["path"]) == ("I'll look into it.", ["desk", "billing"])
    assert model.requests[1].tools == ["transfer_to_desk", "transfer_to_repairs", "refund"]


def test_the_next_turn_stays_with_that_agent_and_another_thread_does_not():
    model = ScriptedModel([calling(TO_BILLING), "Which card?", "Thank you."])
    graph = team(model, checkpointer=InMemorySaver())
    graph.invoke(TASK, THREAD)

    assert graph.invoke({"messages": [("user", "The blue one.")]}, THREAD)["path"] == ["billing"]
    assert "You are billing." in model.requests[-1].text
    assert graph.invoke(TASK, {"configurable": {"thread_id": "other"}})["agent"] == "desk"


def test_a_thread_whose_agent_is_gone_goes_to_the_first():
    saver, model = InMemorySaver(), ScriptedModel([calling(TO_BILLING), "Hello."])
    team(model, checkpointer=saver).invoke(TASK, THREAD)
    smaller = {"desk": Agent("General questions."), "repairs": Agent("Broken things.")}
    graph = build_graph(model, agents=smaller, checkpointer=saver)

    assert graph.invoke(TASK, THREAD)["agent"] == "desk"


def test_a_call_beside_a_transfer_is_answered():
    model = ScriptedModel([calling(TO_BILLING, ("look_up", {"order": 7})), "It was 40."])
    result = team(model).invoke(TASK)

    assert "Order 7 cost 40 euros." in model.requests[-1].text
    assert (result["agent"], result["answer"]) == ("billing", "It was 40.")


def test_of_two_transfers_in_one_reply_the_first_counts():
    model = ScriptedModel([calling(TO_BILLING, TO_REPAIRS), "Billing here."])
    result = team(model).invoke(TASK)

    assert (result["path"], result["answer"]) == (["desk", "billing"], "Billing here.")
    assert "only the first transfer" in model.requests[-1].text


def test_a_transfer_to_nobody_goes_back_to_the_agent():
    model = ScriptedModel([calling(("transfer_to_legal", {})), "I'll help you myself."])
    result = team(model).invoke(TASK)

    assert (result["status"], result["path"]) == ("answered", ["desk"])


def test_ping_pong_is_refused_and_the_agent_may_still_answer():
    model = ScriptedModel([calling(TO_BILLING), calling(TO_DESK), calling(TO_BILLING), "Fine."])
    result = team(model).invoke(TASK)

    assert (result["answer"], result["path"]) == ("Fine.", ["desk", "billing", "desk"])
    assert "Answer it yourself" in model.requests[-1].text


def pass_it_on(asked):
    return calling((asked.tools[0], {})) if asked.tools else "Nobody took this."


@pytest.mark.parametrize(
    ("budget", "reason", "calls"),
    [
        (Budget(), "oscillation", 5),
        (Budget(model_calls=3), "model_call_limit", 3),
        (Budget(tool_calls=1), "tool_call_limit", 3),
    ],
)
def test_agents_that_never_answer_are_stopped(budget, reason, calls):
    model = ScriptedModel([pass_it_on])
    result = team(model, budget=budget).invoke(TASK)

    assert (result["status"], result["reason"], len(model.requests)) == ("stopped", reason, calls)
    assert result["answer"] == "Nobody took this." and history_fault(result["messages"]) is None
