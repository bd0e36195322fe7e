import pytest

from ...kit import Budget, ScriptedModel, SetupError
from ..graph import Step, build_graph

TASK = {"messages": [("user", "tides")]}


def names_the_moon(text):
    return None if "moon" in text else "Name the moon."


STEPS = {"outline": Step("Outline {task}."), "text": Step("Write it up.", names_the_moon)}


def test_each_step_gets_the_text_before_it():
    model = ScriptedModel(["1. Gravity", "The moon pulls."])
    result = build_graph(model, steps=STEPS).invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "The moon pulls.")
    assert result["results"] == {"outline": "1. Gravity", "text": "The moon pulls."}
    assert model.requests[1].messages[-1].text == "Write it up.\n\n1. Gravity"


def test_slots_are_filled_once_and_other_braces_stay():
    steps = {"a": Step("Go."), "b": Step("On."), "c": Step('{A} {previous} {task} {{a}} {"n": 1}')}
    model = ScriptedModel(["{task}", "second", "third"])
    build_graph(model, steps=steps).invoke(TASK)

    assert model.requests[2].messages[-1].text == '{task} second tides {a} {"n": 1}'


def test_a_failed_check_retries_with_its_reason():
    model = ScriptedModel(["1. Gravity", "Water moves.", "The moon pulls."])
    result = build_graph(model, steps=STEPS).invoke(TASK)

    assert result["answer"] == "The moon pulls."
    assert "Water moves." in model.requests[2].text and "Name the moon." in model.requests[2].text


@pytest.mark.parametrize("retries", [0, 2, 20])
def test_when_the_retries_run_out_it_stops_with_the_work_so_far(retries):
    model = ScriptedModel(["1. Gravity", "Water moves."])
    result = build_graph(model, steps=STEPS, retries=retries).invoke(TASK)

    assert (result["reason"], result["answer"]) == ("check_failed", "1. Gravity")
    assert (result["draft"], len(model.requests)) == ("Water moves.", 2 + retries)
    assert "Step 'text': Name the moon." in result["detail"]


def test_at_a_limit_the_last_result_is_the_answer():
    graph = build_graph(ScriptedModel(["1. Gravity"]), steps=STEPS, budget=Budget(model_calls=1))
    result = graph.invoke(TASK)

    assert (result["reason"], result["answer"]) == ("model_call_limit", "1. Gravity")


@pytest.mark.parametrize(
    ("check", "reason"),
    [(str.isdigit, "check_failed"), (str.isalpha, None), (int, "function_failed")],
)
def test_a_check_may_say_yes_or_no_or_break(check, reason):
    result = build_graph(ScriptedModel(["Text"]), steps={"a": Step("Go.", check)}).invoke(TASK)

    assert (result["reason"], result["answer"]) == (reason, "Text")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"steps": {}}, "at least one step"),
        ({"steps": {"a": Step("Use {b}."), "b": Step("Go.")}}, "uses {b}"),
        ({"steps": {"task": Step("Go.")}}, "is taken"),
        ({"steps": {"a": Step("Go.", "short")}}, "must be a function"),
        ({"steps": STEPS, "retries": -1}, "whole number"),
    ],
)
def test_a_chain_that_cannot_run_is_refused(arguments, words):
    with pytest.raises(SetupError, match=words):
        build_graph(ScriptedModel([]), **arguments)
