"""Tests that need the kit's approval."""

import time

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, Budget, ScriptedModel, calling
from ..graph import build_graph
from .test_graph import TASK, THREAD, briefs, plan, team, using


def approve(paused):
    approvals = {
        pause.id: {call["id"]: {"action": "approve"} for call in pause.value["pending"]}
        for pause in paused["__interrupt__"]
    }
    return Command(resume=approvals)


def test_gated_calls_in_parallel_steps_wait_and_run_once():
    paid = []

    def pay(amount: int) -> str:
        paid.append(amount)
        return "Paid."

    steps = plan(("a", "fly"), ("b", "stay"), ("c", "pack"))
    model = team(steps, fly=using("pay", amount=1), stay=using("pay", amount=2))
    graph = build_graph(
        model, tools=[pay], approval=Approval(["pay"]), checkpointer=InMemorySaver()
    )
    paused = graph.invoke(TASK, THREAD)
    assert (len(paused["__interrupt__"]), paid) == (2, [])

    result = graph.invoke(approve(paused), THREAD)
    assert (result["status"], sorted(paid)) == ("answered", [1, 2])
    assert len(briefs(model, "pack")) == 1


def test_a_call_of_unknown_outcome_is_never_planned_again():
    def pay() -> str:
        time.sleep(0.3)
        return "Paid."

    model = team(plan(("a", "stay"), ("b", "fly")), stay="FAILED: full.", fly=using("pay"))
    graph = build_graph(
        model,
        tools=[pay],
        approval=Approval(["pay"]),
        tool_timeout=0.02,
        checkpointer=InMemorySaver(),
    )
    result = graph.invoke(approve(graph.invoke(TASK, THREAD)), THREAD)

    assert (result["reason"], result["plans"]) == ("outcome_unknown", 1)
    assert "Check pay() by hand" in result["answer"]


def test_a_step_that_finished_beside_a_pause_still_counts():
    def pay(amount: int) -> str:
        return "Paid."

    model = team(plan(("a", "fly"), ("c", "pack")), fly=using("pay", amount=1))
    graph = build_graph(
        model, tools=[pay], approval=Approval(["pay"]), checkpointer=InMemorySaver()
    )
    result = graph.invoke(approve(graph.invoke(TASK, THREAD)), THREAD)

    assert result["usage"]["model_calls"] == len(model.requests)


def test_steps_that_wait_for_a_turn_after_a_pause_still_share_the_budget():
    def pay(amount: int) -> str:
        return "Paid."

    def line(request):
        if not request.tools:
            return "Done."
        return calling(("pay", {"amount": len(request.messages)}))

    model = ScriptedModel([plan(("a", "one"), ("b", "two"), ("c", "three")), line])
    options = {"approval": Approval(["pay"]), "budget": Budget(model_calls=7), "concurrency": 1}
    graph = build_graph(model, tools=[pay], checkpointer=InMemorySaver(), **options)
    result = graph.invoke(TASK, THREAD)
    while "__interrupt__" in result:
        result = graph.invoke(approve(result), THREAD)

    assert result["usage"]["model_calls"] == len(model.requests) <= 7
