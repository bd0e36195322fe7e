"""How to test an agent with no key: script the model, and look at what it was sent."""

import asyncio
import threading

from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from ...kit import Budget, ScriptedModel, calling
from ..graph import build_graph


@tool
def divide(a: int, b: int) -> int:
    """Divide two numbers."""
    return a // b


def asking(task):
    return {"messages": [("user", task)]}


def dividing(a, b):
    return calling(("divide", {"a": a, "b": b}))


def counting_for_ever(request):
    return dividing(len(request.messages), 2) if request.tools else "I got this far."


def test_a_task_that_needs_no_tool_costs_one_model_call():
    result = build_graph(ScriptedModel(["Hello."]), tools=[divide]).invoke(asking("Hi"))

    assert (result["status"], result["answer"]) == ("answered", "Hello.")
    assert (result["usage"]["model_calls"], result["usage"]["tool_calls"]) == (1, 0)


def test_a_second_call_can_use_the_result_of_the_first():
    def halve_it(request):
        return dividing(int(request.messages[-1].text), 2)

    model = ScriptedModel([dividing(84, 2), halve_it, lambda request: request.messages[-1].text])

    assert build_graph(model, tools=[divide]).invoke(asking("Go"))["answer"] == "21"


def test_the_calls_of_one_reply_run_at_once():
    both_running = threading.Barrier(2, timeout=5)

    def meet(name: str) -> str:
        """Wait for the other call."""
        both_running.wait()
        return f"{name} was there"

    model = ScriptedModel([calling(("meet", {"name": "a"}), ("meet", {"name": "b"})), "Done."])
    build_graph(model, tools=[meet]).invoke(asking("Go"))

    assert model.requests[-1].text.endswith("a was there\nb was there")


def test_a_tool_error_is_an_observation():
    model = ScriptedModel([dividing(1, 0), "That has no value."])
    result = build_graph(model, tools=[divide]).invoke(asking("What is 1 / 0?"))

    assert result["status"] == "answered"
    assert model.requests[-1].messages[-1].status == "error"


def test_at_the_cap_a_last_call_without_tools_answers_from_the_work():
    model = ScriptedModel([counting_for_ever])
    graph = build_graph(model, tools=[divide], budget=Budget(model_calls=3))
    result = graph.invoke(asking("Count"))

    assert (result["status"], result["reason"]) == ("stopped", "model_call_limit")
    assert result["answer"] == "I got this far."
    assert [bool(request.tools) for request in model.requests] == [True, True, False]
    assert "divide(a=4, b=2) returned: 2" in model.requests[-1].text


def test_a_thread_remembers_the_conversation_but_not_the_spending():
    model = ScriptedModel(["Noted.", "It is 9."])
    graph = build_graph(model, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "t"}}
    graph.invoke(asking("My number is 9."), thread)
    result = asyncio.run(graph.ainvoke(asking("What is my number?"), thread))

    assert "My number is 9." in model.requests[-1].text
    assert result["usage"]["model_calls"] == 1


def test_a_typed_answer():
    class Total(BaseModel):
        amount: int

    graph = build_graph(ScriptedModel(['{"amount": 42}']), response_format=Total)

    assert graph.invoke(asking("Add up"))["structured_response"] == Total(amount=42)


def test_a_return_direct_tool_ends_the_loop():
    direct = divide.model_copy(update={"return_direct": True})
    result = build_graph(ScriptedModel([dividing(84, 2)]), tools=[direct]).invoke(asking("Go"))

    assert (result["answer"], result["usage"]["model_calls"]) == ("42", 1)
