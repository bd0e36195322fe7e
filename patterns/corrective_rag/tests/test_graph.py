import json

import pytest
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from ...kit import Budget, ScriptedModel, SetupError
from ..graph import NOT_FOUND, build_graph

PAGES = {
    "leave": Document("Staff get 27 days [gross].", metadata={"source": "leave.md"}),
    "carry": Document("Five days carry over.", metadata={"source": "carry.md"}),
    "holiday": Document("The holiday party is in May.", metadata={"source": "party.md"}),
}


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        if "broken" in query:
            raise OSError("the index is gone")
        return [page for word, page in PAGES.items() if word in query]


def grade(*passages, enough=False):
    return json.dumps({"passages": passages, "enough": enough})


def query(text):
    return json.dumps({"query": text})


def answer(text, *passages):
    return text + "".join(f" [{number}]" for number in passages)


def ask(question, script, **options):
    model = ScriptedModel(script)
    graph = build_graph(model, docs=Handbook(), **options)
    return graph.invoke({"messages": [("user", question)]}), [one.text for one in model.requests]


def test_a_good_first_search_is_graded_and_cited():
    result, asked = ask("leave?", [grade(1, enough=True), answer("27 days.", 1)], prompt="Be kind.")

    assert (result["status"], result["answer"]) == ("answered", "27 days. [leave.md]")
    assert [passage["source"] for passage in result["citations"]] == ["leave.md"]
    assert len(asked) == 2 and asked[1].startswith("Be kind.")


def test_a_bad_search_is_reworded_and_its_hits_never_reach_the_answer():
    script = [grade(), query("holiday leave"), grade(1, enough=True), answer("27 days.", 1)]
    result, asked = ask("holiday?", script)

    assert result["queries"] == ["holiday?", "holiday leave"]
    assert result["answer"] == "27 days. [leave.md]"
    assert ["party" in text for text in asked] == [True, False, False, False]


def test_half_an_answer_is_kept_while_the_rest_is_searched_for():
    script = [grade(1), query("carry"), grade(2, enough=True), answer("32 at most.", 1, 2)]
    result, asked = ask("leave?", script)

    assert "27 days" in asked[1]
    assert result["answer"] == "32 at most. [leave.md] [carry.md]"


def test_without_a_relevant_passage_it_says_so_and_the_model_cannot_guess():
    result, asked = ask("holiday?", [grade(enough=True), query("pets"), query("dogs"), "A guess."])

    assert (result["status"], result["answer"], result["citations"]) == ("answered", NOT_FOUND, [])
    assert len(result["queries"]) == len(asked) == 3


@pytest.mark.parametrize("again", ["PETS? ", ""])
def test_a_repeated_or_empty_query_ends_the_search(again):
    result, asked = ask("pets?", [query(again)], max_searches=9)

    assert (result["answer"], result["queries"], len(asked)) == (NOT_FOUND, ["pets?"], 1)


@pytest.mark.parametrize("reply", ["NO ANSWER", "No answer.", answer("[leave.md]", 1)])
def test_a_reply_without_an_answer_cites_nothing(reply):
    result, _ = ask("leave?", [grade(1, enough=True), reply])

    assert (result["answer"], result["citations"]) == (NOT_FOUND, [])


def test_a_passage_that_was_not_retrieved_cannot_be_cited():
    result, _ = ask("leave?", [grade(1, enough=True), answer("40 days.", 7)])

    assert result["answer"] == "40 days. [leave.md]"


def test_the_models_own_citations_go_while_code_and_quotations_stay():
    text = "27 days [gross] [law.pdf][2], in `days[0]` [here](http://law.example)."
    result, _ = ask("leave?", [grade(1, enough=True), answer(text, 1)])

    assert (
        result["answer"] == "27 days [gross], in `days[0]` [here](http://law.example). [leave.md]"
    )


def test_a_passage_that_passed_but_was_not_used_is_not_cited():
    result, _ = ask("leave, carry?", [grade(1, 2, enough=True), "Five carry over."])

    assert result["answer"] == "Five carry over. [carry.md]"
    assert [passage["source"] for passage in result["citations"]] == ["carry.md"]


def test_a_limit_is_not_passed_off_as_documents_without_the_answer():
    result, _ = ask("holiday?", [grade(), query("leave")], budget=Budget(model_calls=1))

    assert (result["status"], result["reason"]) == ("stopped", "model_call_limit")
    assert result["answer"] != NOT_FOUND


def test_a_search_that_breaks_leaves_what_was_found():
    result, _ = ask("leave?", [grade(1), query("broken")])

    assert result["reason"] == "function_failed" and "27 days" in result["answer"]


def test_every_search_fits_the_recursion_limit():
    result, _ = ask("pets?", [query(f"pets {number}") for number in range(19)], max_searches=20)

    assert (result["answer"], len(result["queries"])) == (NOT_FOUND, 20)


@pytest.mark.parametrize("wrong", [{"docs": "handbook/"}, {"max_searches": 0}])
def test_a_wrong_argument_is_refused_at_once(wrong):
    with pytest.raises(SetupError, match=next(iter(wrong))):
        build_graph(ScriptedModel([]), **{"docs": Handbook()} | wrong)
