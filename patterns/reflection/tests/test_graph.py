import json

import pytest

from ...kit import Budget, ScriptedModel, SetupError, calling
from ..graph import build_graph

TASK = {"messages": [("user", "Name the port.")]}


def verdict(word):
    return json.dumps({"reason": f"It is {word}.", "verdict": word})


def scoring(**scores):
    return lambda task, answer: (scores[answer], f"{answer} is off.")


def look_up() -> str:
    return "It is Oslo."


def test_each_attempt_reads_all_the_lessons_and_the_last_feedback():
    model = ScriptedModel(["Rome", "Go north.", "Bern", "Find a coast.", "Oslo"])
    result = build_graph(model, check=scoring(Rome=0, Bern=0, Oslo=1)).invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "Oslo")
    assert result["lessons"] == ["Go north.", "Find a coast."]
    assert all(text in model.requests[-1].text for text in [*result["lessons"], "Bern is off."])
    assert {attempt["checked_by"] for attempt in result["attempts"]} == {"function"}


def test_the_best_attempt_is_returned_and_not_the_last():
    model = ScriptedModel(["Rome", "A lesson.", "Bern", "A lesson.", "Linz"])
    result = build_graph(model, check=scoring(Rome=0.2, Bern=0.7, Linz=0.1)).invoke(TASK)

    assert (result["reason"], result["answer"]) == ("check_failed", "Bern")
    assert len(model.requests) == 5  # no lesson after the last attempt


@pytest.mark.parametrize("check", [None, lambda task, answer: None])
def test_without_an_outside_check_the_model_judges_the_work(check):
    first = [calling(("look_up", {})), "Rome", verdict("wrong"), "Read the result."]
    model = ScriptedModel([*first, "Oslo", verdict("right")])
    result = build_graph(model, tools=[look_up], check=check).invoke(TASK)

    assert (result["answer"], result["attempts"][-1]["checked_by"]) == ("Oslo", "model")
    assert all("look_up(): It is Oslo." in request.text for request in model.requests[2:5])


def test_the_same_attempt_is_not_judged_twice():
    model = ScriptedModel(["Rome", verdict("wrong"), "A lesson.", "Rome", verdict("right")])

    assert build_graph(model, max_attempts=2).invoke(TASK)["reason"] == "check_failed"


def test_an_agent_that_got_stuck_learns_from_that():
    def line(request):
        if "Lessons from" in request.text:
            return "Oslo"
        return calling(("look_up", {})) if request.tools else "Ask only once."

    graph = build_graph(ScriptedModel([line]), tools=[look_up], check=scoring(Oslo=1))
    result = graph.invoke(TASK)

    assert result["answer"] == "Oslo" and "repeating" in result["attempts"][0]["feedback"]


@pytest.mark.parametrize("check", [lambda *_: 1 / 0, lambda *_: ["yes"], lambda *_: (2, "")])
def test_a_broken_check_passes_nothing(check):
    result = build_graph(ScriptedModel(["Rome"]), check=check).invoke(TASK)

    assert (result["reason"], result["answer"]) == ("function_failed", "Rome")


@pytest.mark.parametrize("calls", [1, 2])
def test_at_a_limit_the_best_so_far_is_the_answer(calls):
    model = ScriptedModel(["Rome", "A lesson."])
    graph = build_graph(model, check=lambda *_: False, budget=Budget(model_calls=calls))
    result = graph.invoke(TASK)

    assert (result["reason"], result["answer"]) == ("model_call_limit", "Rome")


@pytest.mark.parametrize("bad", [{"max_attempts": 0}, {"check": 7}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(SetupError):
        build_graph(ScriptedModel([]), **bad)
