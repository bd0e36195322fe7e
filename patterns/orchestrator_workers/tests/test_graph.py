import asyncio
import json
import threading
import time

import pytest
from langgraph.graph import START, StateGraph

from ...kit import Budget, Result, ScriptedModel, SetupError
from ..graph import build_graph
from ..workers import GENERALIST, Worker

TASK = {"messages": [("user", "Compare tea and coffee.")]}


def plan(*tasks, worker="generalist"):
    return json.dumps({"subtasks": [{"task": task, "worker": worker} for task in tasks]})


def team(request):
    """Plays every worker, and then the orchestrator that joins."""
    if "Notes:" in request.text:
        return "Joined."
    part = request.text.rpartition(": ")[2]
    time.sleep(0.05 if part == "slow" else 0)
    return ValueError("Gone.") if part == "broken" else f"About {part}."


def graph_of(*steps):
    return StateGraph(Result).add_sequence(steps).add_edge(START, steps[0][0]).compile()


def test_reports_are_joined_once_in_the_order_of_the_plan():
    model = ScriptedModel([plan("slow", "quick", "quick", " "), team])
    result = build_graph(model).invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "Joined.")
    assert "## slow\n\nAbout slow.\n\n## quick\n\nAbout quick." in model.requests[-1].text
    assert result["usage"]["model_calls"] == 4


def test_a_worker_of_many_steps_does_not_make_it_join_twice():
    long = graph_of(("look", lambda _: {}), ("write", lambda _: {"answer": "Dug up."}))
    subtasks = [{"task": "tea", "worker": "digger"}, {"task": "coffee", "worker": "generalist"}]
    model = ScriptedModel([json.dumps({"subtasks": subtasks}), team])

    build_graph(model, workers={**GENERALIST, "digger": Worker("Digs.", long)}).invoke(TASK)

    [joining] = [request.text for request in model.requests if "Notes:" in request.text]
    assert "Dug up." in joining
    assert "About coffee." in joining


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_a_nested_pattern_spends_from_the_same_budget(way):
    inner = build_graph(ScriptedModel([plan(), "Inner."]))
    model = ScriptedModel([plan("tea", "coffee", worker="inner"), "Joined."])
    graph = build_graph(model, workers={"inner": Worker("Nests.", inner)}, concurrency=1)

    result = graph.invoke(TASK) if way == "invoke" else asyncio.run(graph.ainvoke(TASK))

    # The second worker gets no valid plan in three tries: 1 + 2 + 4 + 1 calls.
    assert (result["answer"], result["usage"]["model_calls"]) == ("Joined.", 8)


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_as_many_workers_run_at_once_as_allowed_and_no_more(way):
    running, seen, both_there = [], [], threading.Barrier(2, timeout=5)

    def worker(request):
        running.append(request)
        both_there.wait()
        time.sleep(0.02)
        seen.append(len(running))
        running.pop()
        return "Done."

    graph = build_graph(ScriptedModel([plan(*"abcd"), *[worker] * 4, "Joined."]), concurrency=2)
    result = graph.invoke(TASK) if way == "invoke" else asyncio.run(graph.ainvoke(TASK))

    assert (result["answer"], max(seen)) == ("Joined.", 2)


@pytest.mark.parametrize(
    "plans",
    [[plan()], [plan(*map(str, range(500)))] * 3, [plan("tea", worker="nobody")] * 3],
    ids=["empty", "huge", "unknown worker"],
)
def test_without_a_usable_plan_one_worker_has_the_whole_task(plans):
    model = ScriptedModel([*plans, "Both are fine."])
    result = build_graph(model).invoke(TASK)

    assert (result["answer"], result["subtasks"]) == ("Both are fine.", [])
    assert model.requests[-1].messages[-1].text == "Compare tea and coffee."


def test_a_failed_worker_is_named_in_the_answer():
    result = build_graph(ScriptedModel([plan("tea", "broken"), team])).invoke(TASK)

    assert result["answer"].startswith("Joined.\n\nNot finished:\n- broken (generalist): ")
    assert (result["status"], result["reason"]) == ("failed", "model_error")


def test_a_graph_that_raises_is_a_failed_worker():
    workers = {"generalist": Worker("Breaks.", graph_of(("divide", lambda _: 1 / 0)))}
    result = build_graph(ScriptedModel([plan("tea")]), workers=workers).invoke(TASK)

    assert result["reason"] == "function_failed"
    assert "ZeroDivisionError" in result["detail"]


def test_at_a_limit_a_call_is_left_to_join():
    model = ScriptedModel([plan("tea", "coffee", "milk"), team])
    result = build_graph(model, budget=Budget(model_calls=3)).invoke(TASK)

    assert result["answer"].startswith("Joined.")
    assert (result["reason"], len(model.requests)) == ("model_call_limit", 3)


def test_if_joining_fails_the_reports_are_the_answer():
    model = ScriptedModel([plan("tea"), team, ValueError("Gone.")])
    result = build_graph(model).invoke(TASK)

    assert (result["status"], result["answer"]) == ("failed", "## tea\n\nAbout tea.")


@pytest.mark.parametrize("options", [{"workers": {}}, {"max_subtasks": 0}, {"concurrency": 0}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(SetupError):
        build_graph(ScriptedModel([]), **options)


def test_with_one_call_that_call_does_the_work_as_the_prompt_asks():
    model = ScriptedModel(["Du thé."])
    result = build_graph(model, prompt="In French.", budget=Budget(model_calls=1)).invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "Du thé.")
    assert "In French." in model.requests[0].text
