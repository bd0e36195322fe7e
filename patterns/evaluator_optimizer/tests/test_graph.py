import json

import pytest

from ...kit import Budget, ScriptedModel, SetupError
from ..grading import Grade
from ..graph import build_graph

TASK = {"messages": [("user", "Write a slogan.")]}


def by_its_number(task, draft):
    """The draft "0.4" scores 0.4."""
    return Grade(float(draft), f"Only {draft}.")


def run(*drafts, **options):
    model = ScriptedModel(drafts)
    return build_graph(model, criteria=[by_its_number], **options).invoke(TASK), model


def verdicts(*met):
    return json.dumps({n: {"reason": f"Reason {n}.", "met": one} for n, one in enumerate(met, 1)})


def test_a_draft_that_passes_is_not_revised():
    result, model = run("1")

    assert (result["status"], result["answer"], len(model.requests)) == ("answered", "1", 1)


def test_the_writer_hears_what_the_judge_found_wanting():
    writer = ScriptedModel(["Tea is good.", "Tea for me."])
    judge = ScriptedModel([verdicts(True, False), verdicts(True, True)])
    result = build_graph(writer, criteria=["It is short.", "It rhymes."], judge=judge).invoke(TASK)

    assert (result["answer"], result["scores"]) == ("Tea for me.", [0.5, 1])
    assert "Not met: It rhymes. Reason 2." in writer.requests[1].text
    assert "Reason 1." not in writer.requests[1].text


def test_it_stops_when_nothing_improves_and_returns_the_best_draft():
    result, model = run("0.2", "0.7", "0.3", "0.5", "1", max_drafts=9)

    assert (result["reason"], result["answer"], result["score"]) == ("no_progress", "0.7", 0.7)
    assert "Only 0.7." in model.requests[-1].text


def test_it_stops_at_the_last_draft_allowed():
    drafts = [str(number / 100) for number in range(40)]
    result, _ = run(*drafts, max_drafts=30, budget=Budget(model_calls=None))

    assert (result["reason"], result["answer"]) == ("check_failed", "0.29")


def test_an_unchanged_draft_gets_no_second_hearing():
    judge = ScriptedModel([verdicts(False), verdicts(True)])
    graph = build_graph(ScriptedModel(["Tea."]), criteria=["It rhymes."], judge=judge)

    assert (graph.invoke(TASK)["reason"], len(judge.requests)) == ("no_progress", 1)


def test_at_a_limit_the_best_draft_is_the_answer():
    result, _ = run("0.6", "0.1", budget=Budget(model_calls=2))

    assert (result["reason"], result["answer"]) == ("model_call_limit", "0.6")


@pytest.mark.parametrize("draft", ["no number", "7", "nan"])
def test_a_function_that_raises_or_scores_out_of_range_loses_no_draft(draft):
    result, _ = run("0.6", draft)

    assert (result["reason"], result["answer"]) == ("function_failed", "0.6")


def test_a_judge_that_makes_no_sense_passes_nothing():
    model = ScriptedModel(["Tea.", "Looks great!"])
    result = build_graph(model, criteria=["It rhymes."]).invoke(TASK)

    assert (result["reason"], result["answer"], result["score"]) == ("invalid_format", "Tea.", None)


@pytest.mark.parametrize(
    "options", [{"criteria": []}, {"criteria": "It rhymes."}, {"max_drafts": 0}, {"patience": 0}]
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(SetupError):
        build_graph(ScriptedModel([]), **{"criteria": ["It rhymes."], **options})
