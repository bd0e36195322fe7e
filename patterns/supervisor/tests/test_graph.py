import asyncio
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import Budget, ScriptedModel, calling, history_fault
from ..graph import build_graph
from ..team import Specialist

TASK = {"messages": [("user", "Settle invoice 7, dear team.")]}
THREAD = {"configurable": {"thread_id": "t"}}
FIND = ("ask_clerk", {"task": "Find invoice 7."})
PAY = ("ask_payer", {"task": "Pay 40."})


def look_up(number: int) -> str:
    """Find an invoice."""
    return f"Ledger row {number}: 40 euros."


def team(model, paid=None, delay=0, **options):
    def pay(amount: int) -> str:
        """Pay money."""
        paid.append(amount)
        time.sleep(delay)
        return "Paid."

    specialists = {
        "clerk": Specialist("Finds invoices.", tools=[look_up]),
        "payer": Specialist("Pays.", tools=[pay]),
    }
    return build_graph(model, specialists=specialists, **options)


def test_a_specialist_has_its_own_tools_and_context():
    model = ScriptedModel([calling(FIND), calling(("look_up", {"number": 7})), "It is 40.", "40."])
    result = asyncio.run(team(model).ainvoke(TASK))

    _, clerk, _, supervisor = model.requests
    assert clerk.tools == ["look_up"] and "dear team" not in clerk.text
    assert supervisor.tools == ["ask_clerk", "ask_payer"]
    assert "It is 40." in supervisor.text and "Ledger row" not in supervisor.text
    assert (result["answer"], result["usage"]["model_calls"]) == ("40.", 4)


def test_the_tasks_of_one_reply_run_in_order_and_the_next_turn_starts_afresh():
    model = ScriptedModel([calling(FIND, PAY), "Found.", "Paid.", "Settled.", "You're welcome."])
    graph = team(model, checkpointer=InMemorySaver())

    assert [d["specialist"] for d in graph.invoke(TASK, THREAD)["delegations"]] == [
        "clerk",
        "payer",
    ]
    assert graph.invoke({"messages": [("user", "Thanks.")]}, THREAD)["delegations"] == []
    assert "Found." in model.requests[-1].text


def test_the_supervisor_is_told_of_a_specialist_that_does_not_exist():
    model = ScriptedModel([calling(("ask_lawyer", {"task": "Sue."}), FIND), "Found.", "Done."])
    result = team(model).invoke(TASK)

    assert "no tool named ask_lawyer" in model.requests[-1].text
    assert (result["answer"], len(result["delegations"])) == ("Done.", 1)


def test_the_supervisor_goes_on_after_a_specialist_fails():
    model = ScriptedModel([calling(FIND), "The invoice could not be looked up."])
    broken = Specialist("Finds invoices.", model=ScriptedModel([ValueError("It is gone.")]))
    result = build_graph(model, specialists={"clerk": broken}).invoke(TASK)

    assert "clerk did not finish" in model.requests[-1].text
    assert (result["status"], result["delegations"][0]["reason"]) == ("answered", "model_error")


def test_giving_the_same_task_again_and_again_is_stopped():
    model = ScriptedModel([lambda asked: calling(FIND) if "ask_clerk" in asked.tools else "No."])
    result = team(model).invoke(TASK)

    assert (result["reason"], len(result["delegations"])) == ("repeated_call", 2)


def never_done(asked):
    if "ask_clerk" in asked.tools:
        return calling(FIND, PAY)
    return calling(("look_up", {"number": len(asked.messages)})) if asked.tools else "So far, 40."


@pytest.mark.parametrize("limit", [1, 2, 3, 6])
def test_all_share_one_budget_whose_last_call_answers(limit):
    model = ScriptedModel([never_done])
    result = team(model, budget=Budget(model_calls=limit)).invoke(TASK)

    assert (result["reason"], len(model.requests)) == ("model_call_limit", limit)
    assert (result["answer"] == "So far, 40.") == (limit > 1)
    assert history_fault(result["messages"]) is None


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_giving_a_task_counts_as_a_tool_call(limit):
    result = team(ScriptedModel([never_done]), budget=Budget(tool_calls=limit)).invoke(TASK)

    assert (result["reason"], result["usage"]["tool_calls"]) == ("tool_call_limit", limit)
    assert history_fault(result["messages"]) is None
