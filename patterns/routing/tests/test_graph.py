import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from ...kit import Budget, ScriptedModel, SetupError
from ..graph import Route, build_graph

TASK = {"messages": [("user", "Where is my parcel?")]}
ROUTES = {
    "billing": Route("Charges.", "You are an accountant.", examples=["I paid twice."]),
    "order_status": Route("Deliveries.", lambda task: f"Looked up: {task}"),
}


def routing_to(handler, **options):
    model = ScriptedModel(["desk"])
    return build_graph(model, routes={"desk": Route("Everything.", handler)}, **options)


def graph_of(node):
    return StateGraph(MessagesState).add_node("only", node).add_edge(START, "only").compile()


def test_a_prompt_route_answers_under_its_own_prompt():
    model = ScriptedModel(['{"route": "billing"}', "Refunded."])
    result = build_graph(model, routes=ROUTES).invoke(TASK)

    assert (result["route"], result["answer"]) == ("billing", "Refunded.")
    assert "Charges." in model.requests[0].text and "I paid twice." in model.requests[0].text
    assert "You are an accountant." in model.requests[1].text


@pytest.mark.parametrize("reply", ['{"route": "order_status"}', "Order status.", '"ORDER-STATUS"'])
def test_a_function_route_takes_one_model_call_however_it_is_spelled(reply):
    result = build_graph(ScriptedModel([reply]), routes=ROUTES).invoke(TASK)

    assert (result["route"], result["answer"]) == ("order_status", "Looked up: Where is my parcel?")
    assert result["usage"]["model_calls"] == 1


@pytest.mark.parametrize("label", ["other", "weather", "not billing"])
def test_none_of_these_and_an_unknown_label_take_the_fallback(label):
    model = ScriptedModel([f'{{"route": "{label}"}}', "A general answer."])
    result = build_graph(model, routes=ROUTES).invoke(TASK)

    assert (result["route"], result["label"]) == ("other", label)
    assert (result["status"], result["answer"]) == ("answered", "A general answer.")


def test_the_fallback_can_be_your_own():
    routes = ROUTES | {"Other": Route("The rest.", lambda _: "A person will reply.")}
    result = build_graph(ScriptedModel(["weather"]), routes=routes).invoke(TASK)

    assert (result["route"], result["answer"]) == ("Other", "A person will reply.")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("calls", "reason"), [(3, None), (2, "model_call_limit")])
def test_another_pattern_shares_the_budget_and_gives_its_ending(calls, reason, is_async):
    inner = build_graph(ScriptedModel(["billing", "Refunded."]), routes=ROUTES)
    graph = routing_to(inner, budget=Budget(model_calls=calls))
    result = asyncio.run(graph.ainvoke(TASK)) if is_async else graph.invoke(TASK)

    assert (result["route"], result["reason"]) == ("desk", reason)
    assert result["usage"]["model_calls"] == calls


def test_any_graph_of_messages_can_be_a_route_and_can_pause():
    asks = graph_of(lambda _: {"messages": [("ai", interrupt("What shall I say?"))]})
    graph = routing_to(asks, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}

    assert graph.invoke(TASK, thread)["__interrupt__"][0].value == "What shall I say?"
    result = graph.invoke(Command(resume="It is on its way."), thread)
    assert (result["answer"], result["usage"]["model_calls"]) == ("It is on its way.", 1)


@pytest.mark.parametrize(
    "handler", [lambda _: 1 / 0, lambda _: None, graph_of(lambda _: 1 / 0), graph_of(lambda _: {})]
)
def test_a_handler_that_breaks_or_says_nothing_stops_the_run(handler):
    result = routing_to(handler).invoke(TASK)

    assert (result["route"], result["reason"]) == ("desk", "function_failed")


@pytest.mark.parametrize(
    ("routes", "words"),
    [
        ({}, "at least one route"),
        ({"a_b": Route("One."), "A-b": Route("Two.")}, "same name"),
        ({"a:b": Route("One.")}, "name needs"),
        ({"a": Route(" ")}, "description"),
        ({"a": Route("One.", StateGraph(MessagesState))}, "compiled graph"),
    ],
)
def test_routes_that_cannot_work_are_refused(routes, words):
    with pytest.raises(SetupError, match=words):
        build_graph(ScriptedModel([]), routes=routes)


def test_must_choose_keeps_the_fallback_off_the_menu():
    model = ScriptedModel(["nonsense", "Hello."])
    graph = build_graph(model, routes={"tea": Route("Tea.")}, must_choose=True)

    assert graph.invoke({"messages": [("user", "Hi")]})["route"] == "other"
    assert "other" not in model.requests[0].text
