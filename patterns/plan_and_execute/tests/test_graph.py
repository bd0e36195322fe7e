import asyncio
import json
import threading
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import Budget, ScriptedModel, SetupError, calling
from ..graph import build_graph

TASK = {"messages": [("user", "Arrange the trip.")]}
THREAD = {"configurable": {"thread_id": "t"}}


def plan(*steps):
    """Each step is (id, task, *needs)."""
    return json.dumps({"steps": [{"id": i, "task": t, "needs": needs} for i, t, *needs in steps]})


def team(*plans, **steps):
    """Steps run in any order, so this model answers by what it is asked."""
    plans = list(plans)

    def line(request):
        if "Example plan" in request.text:
            return plans.pop(0) if len(plans) > 1 else plans[0]
        if "Use only these results" in request.text:
            return "All arranged."
        task = step_in(request)
        reply = steps.get(task, f"{task} is done.")
        return reply(request) if callable(reply) else reply

    return ScriptedModel([line])


def using(tool, **arguments):
    def line(request):
        last = request.messages[-1]
        return last.text if last.type == "tool" else calling((tool, arguments))

    return line


def briefs(model, task):
    return [
        request.text
        for request in model.requests
        if len(request.messages) == 2 and step_in(request) == task
    ]


def step_in(request):
    return request.messages[1].text.partition("\n\nDo only this step")[0].splitlines()[-1]


def run(graph, is_async):
    return asyncio.run(graph.ainvoke(TASK, THREAD)) if is_async else graph.invoke(TASK, THREAD)


def test_a_step_reads_the_results_that_it_needs_and_no_others():
    model = team(plan(("c", "pack", "a"), ("a", "fly"), ("b", "stay")))
    result = build_graph(model).invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "All arranged.")
    (brief,) = briefs(model, "pack")
    assert "fly is done." in brief and "stay is done." not in brief
    assert result["usage"]["model_calls"] == 5


@pytest.mark.parametrize("is_async", [False, True])
def test_independent_steps_run_at_once(is_async):
    both = threading.Barrier(2, timeout=10)

    def meet() -> str:
        both.wait()
        return "Met."

    model = team(plan(("a", "fly"), ("b", "stay")), fly=using("meet"), stay=using("meet"))
    result = run(build_graph(model, tools=[meet]), is_async)

    assert [report["text"] for report in result["reports"]] == ["Met.", "Met."]


@pytest.mark.parametrize("is_async", [False, True])
def test_concurrency_bounds_the_steps_that_run_at_once(is_async):
    events = []

    def work() -> str:
        events.append("start")
        time.sleep(0.03)
        events.append("end")
        return "Worked."

    model = team(plan(("a", "fly"), ("b", "stay")), fly=using("work"), stay=using("work"))
    run(build_graph(model, tools=[work], concurrency=1, checkpointer=InMemorySaver()), is_async)

    assert events == ["start", "end", "start", "end"]


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (plan(("a", "fly", "b"), ("b", "stay", "a")), "in a cycle"),
        (plan(("a", "fly", "a")), "in a cycle"),
        (plan(("a", "fly", "z")), "no planned step"),
        (plan(("a", "fly"), ("a", "stay")), "is taken"),
        (plan(("a", "fly"), ("b", " ")), "has no task"),
    ],
)
def test_a_plan_that_cannot_run_goes_back(bad, fault):
    model = team(bad, plan(("a", "walk")))
    result = build_graph(model).invoke(TASK)

    assert fault in model.requests[1].text
    assert [report["step"]["task"] for report in result["reports"]] == ["walk"]


def test_without_a_usable_plan_one_agent_has_the_whole_task():
    model = team(plan(("a", "fly", "a")), **{"Arrange the trip.": "Arranged alone."})
    result = build_graph(model).invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "Arranged alone.")
    assert "cycle" in result["detail"] and not briefs(model, "fly")


def test_a_new_plan_keeps_finished_steps_even_if_it_lists_them_again():
    first = plan(("a", "stay"), ("b", "fly"), ("c", "pack", "a", "b"))
    second = plan(("x", "stay"), ("b", "drive"), ("c", "pack", "x", "b"))
    model = team(first, second, fly="FAILED: no seats.")
    result = build_graph(model).invoke(TASK)

    assert (result["status"], result["plans"]) == ("answered", 2)
    assert len(briefs(model, "stay")) == 1 and "no seats" in model.requests[3].text
    (brief,) = briefs(model, "pack")
    assert "stay is done." in brief and "drive is done." in brief


def test_replanning_ends():
    result = build_graph(team(plan(("a", "fly")), fly="FAILED: no seats.")).invoke(TASK)

    assert (result["status"], result["reason"], result["plans"]) == ("stopped", "step_failed", 3)


def test_with_no_new_plan_left_the_steps_that_can_still_run_do():
    steps = plan(("a", "fly"), ("b", "stay"), ("c", "land", "a"), ("d", "dine", "b"))
    model = team(steps, fly="FAILED: no seats.")
    result = build_graph(model, max_replans=0).invoke(TASK)

    assert result["status"] == "stopped" and briefs(model, "dine")
    assert result["answer"].endswith("Not done: fly\nNot done: land")


def test_the_steps_share_one_budget_which_keeps_a_call_for_the_answer():
    model = team(plan(("a", "fly"), ("b", "stay", "a")))
    result = build_graph(model, budget=Budget(model_calls=3)).invoke(TASK)

    assert (result["reason"], len(model.requests)) == ("model_call_limit", 3)
    assert result["answer"].startswith("All arranged.") and "Not done: stay" in result["answer"]


@pytest.mark.parametrize("bad", [{"max_steps": 0}, {"max_replans": -1}, {"concurrency": 0}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(SetupError):
        build_graph(team(), **bad)


@pytest.mark.parametrize(("notes", "is_shown"), [(1, False), (20, True)])
def test_a_step_reads_the_request_only_if_it_is_too_long_to_restate(notes, is_shown):
    model = team(plan(("a", "fly"), ("b", "stay")))
    build_graph(model).invoke({"messages": [("user", "Mind this note. " * notes)]})

    assert ("Mind this note." in briefs(model, "fly")[0]) == is_shown
