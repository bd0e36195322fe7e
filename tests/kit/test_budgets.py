import itertools
import operator
import threading
import time
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from patternbook.kit import (
    Budget,
    Caller,
    Result,
    ScriptedModel,
    SetupError,
    begin,
    calling,
    load_model,
    metered,
)
from patternbook.react_agent.graph import build_graph
from tests.server import Response, call, reply

PRICED = {"metadata": {"price": (10, 30)}}


def busy(size=1, width=1):
    """A model that always has something new to do."""
    numbers = itertools.count()

    def line(request):
        notes = [("note", {"text": f"{next(numbers)} " + "word " * size}) for _ in range(width)]
        return calling(*notes) if request.tools else "So far so good."

    return line


def test_calls_are_limited_by_default(agent):
    result = agent(ScriptedModel([busy()]))
    assert (result["reason"], result["usage"]["model_calls"]) == ("model_call_limit", 25)


def test_none_lifts_a_limit(agent):
    model = ScriptedModel([busy()] * 60 + ["Done."])
    assert agent(model, budget=Budget(model_calls=None))["usage"]["model_calls"] == 61


def test_with_a_limit_of_one_that_call_does_the_work(agent):
    assert agent(ScriptedModel(["Yes."]), budget=Budget(model_calls=1))["status"] == "answered"
    result = agent(ScriptedModel([busy()]), budget=Budget(model_calls=1))
    assert (result["usage"]["model_calls"], result["reason"]) == (1, "model_call_limit")
    assert "noted 0" in result["answer"]


def test_a_batch_is_cut_at_the_limit_on_tool_calls(agent):
    result = agent(ScriptedModel([busy(width=3)]), budget=Budget(tool_calls=4))
    assert (result["reason"], len(agent.notes)) == ("tool_call_limit", 4)


def test_using_every_tool_call_is_not_an_early_end(agent):
    assert agent(ScriptedModel([busy(), "Done."]), budget=Budget(tool_calls=1))["reason"] is None


@pytest.mark.parametrize("limit", [1_500, 8_000, 30_000])
def test_tokens_leave_room_for_the_wrap_up(agent, limit):
    result = agent(ScriptedModel([busy(100)]), budget=Budget(tokens=limit))
    assert (result["reason"], result["answer"]) == ("token_limit", "So far so good.")
    assert result["usage"]["input_tokens"] + result["usage"]["output_tokens"] <= limit


def test_cost_leaves_room_for_the_wrap_up(agent):
    result = agent(ScriptedModel([busy(100)], **PRICED), budget=Budget(cost=0.1))
    usage = result["usage"]
    assert (result["reason"], result["answer"]) == ("cost_limit", "So far so good.")
    assert 0.05 < usage["cost"] <= 0.1
    assert usage["cost"] == pytest.approx(
        usage["input_tokens"] / 1e5 + usage["output_tokens"] * 3e-5
    )


def test_an_unknown_price_is_none_and_refuses_a_cost_limit(agent):
    assert agent(ScriptedModel(["Hi."]))["usage"]["cost"] is None
    with pytest.raises(SetupError, match="--price"):
        build_graph(ScriptedModel(["Hi."]), budget=Budget(cost=1))


def test_a_listed_price_is_used(agent, server):
    model = load_model("openai:gpt-4o-mini", base_url=server.play(reply("Hi.")).address)
    assert agent(model)["usage"]["cost"] == pytest.approx((100 * 0.15 + 10 * 0.6) / 1e6)


def test_tokens_are_estimated_where_the_server_reports_none(any_way, server):
    server.play(lambda r: reply(None, call("note", {"text": "x" * len(str(r))}), usage=None))
    result = any_way(load_model("openai:m", base_url=server.address), budget=Budget(tokens=9_000))
    assert result["reason"] == "token_limit"
    assert sum(len(str(request)) for request in server.requests) / 4 < 9_000


def test_a_reply_may_not_be_longer_than_the_budget_allows(agent, server):
    agent(
        load_model("openai:m", base_url=server.play(reply("Hi.")).address),
        budget=Budget(tokens=900),
    )
    assert server.requests[0]["max_tokens"] < 900


def test_a_server_that_hangs_ends_at_the_time_limit(any_way, server):
    server.play(reply(None, call("note", {"text": "a"})), Response(hangs=True))
    result = any_way(load_model("openai:m", base_url=server.address), budget=Budget(seconds=1.5))
    assert (result["status"], result["reason"]) == ("stopped", "time_limit")
    assert "noted a" in result["answer"]


def test_a_slow_tool_leaves_time_for_the_wrap_up(agent):
    def wait() -> None:
        threading.Event().wait(30)

    model = ScriptedModel([calling(("wait", {})), "Nothing came."])
    result = agent(model, tools=[wait], budget=Budget(seconds=1))
    assert (result["reason"], result["answer"]) == ("time_limit", "Nothing came.")


def test_each_turn_has_a_whole_budget(agent):
    options = {"budget": Budget(model_calls=3), "checkpointer": InMemorySaver()}
    graph = build_graph(ScriptedModel([busy()]), tools=[agent.note], **options)
    for _ in range(2):
        result = agent.turn(graph, "Go", {"configurable": {"thread_id": "t"}})
        assert result["usage"]["model_calls"] == 3


def test_a_nested_agent_spends_from_the_outer_budget(agent):
    inner_model = ScriptedModel([busy()])
    inner = build_graph(inner_model, tools=[agent.note])

    def delegate() -> str:
        return inner.invoke({"messages": [("user", "Go")]})["answer"]

    outer_model = ScriptedModel([calling(("delegate", {})), "Wrapped up."])
    result = agent(outer_model, tools=[delegate], budget=Budget(model_calls=6))
    assert len(inner_model.requests) + len(outer_model.requests) == 6
    assert (result["usage"]["model_calls"], result["answer"]) == (6, "Wrapped up.")


@pytest.mark.parametrize("concurrency", [1, 8])
def test_parallel_branches_share_one_meter(concurrency):
    class State(Result):
        texts: Annotated[list, operator.add]

    budget, model = (
        Budget(model_calls=3),
        ScriptedModel([lambda _: time.sleep(0.01) or AIMessage("x")]),
    )
    caller, node = Caller(model, budget), metered(budget)

    async def branch(_):
        return {"texts": [(await caller.write("Go")).text]}

    graph = StateGraph(State).add_node("begin", node(begin)).add_node("branch", node(branch))
    graph.add_edge(START, "begin").add_conditional_edges(
        "begin", lambda _: [Send("branch", {})] * 8
    )
    result = graph.compile().invoke({"messages": []}, {"max_concurrency": concurrency})
    assert result["texts"].count("x") == len(model.requests) == 3


@pytest.mark.parametrize("limits", [{"model_calls": 0}, {"seconds": -1}, {"cost": float("nan")}])
def test_a_senseless_limit_is_refused(limits):
    with pytest.raises(SetupError):
        Budget(**limits)
