import pytest
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from ...kit import ScriptedModel, SetupError
from ..graph import build_graph

TASK = {"messages": [("user", "How much leave do I get?")]}


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        if "broken" in query:
            raise OSError("the index is gone")
        hit = Document("Staff get\n27 days.", metadata={"source": "staff.md", "title": "Leave"})
        return [hit] if "leave" in query else []


def test_one_call_under_the_prompt_gives_the_answer():
    model = ScriptedModel(["Ask your manager."])
    result = build_graph(model, prompt="Be kind.").invoke(TASK)

    assert (result["status"], result["answer"]) == ("answered", "Ask your manager.")
    assert [request.text for request in model.requests] == ["Be kind.\nHow much leave do I get?"]


def test_the_model_reads_each_hit_with_its_source():
    model = ScriptedModel(["27 days [staff.md]."])
    result = build_graph(model, docs=Handbook()).invoke(TASK)

    assert "[staff.md] Leave: Staff get 27 days." in model.requests[0].text
    assert [passage["source"] for passage in result["passages"]] == ["staff.md"]
    assert result["usage"]["model_calls"] == 1


def test_the_model_is_told_when_nothing_matches():
    model = ScriptedModel(["The documents don't say."])
    build_graph(model, docs=Handbook()).invoke({"messages": [("user", "Who is the CEO?")]})

    assert "None were found" in model.requests[0].text


def test_a_search_that_breaks_stops_the_run_before_the_model_can_guess():
    model = ScriptedModel(["A guess."])
    result = build_graph(model, docs=Handbook()).invoke({"messages": [("user", "broken")]})

    assert (result["status"], result["reason"]) == ("stopped", "function_failed")
    assert "the index is gone" in result["detail"] and not model.requests


def test_without_a_model_the_hits_are_the_answer():
    result = build_graph(ScriptedModel([ValueError("Gone.")]), docs=Handbook()).invoke(TASK)

    assert result["status"] == "failed"
    assert result["answer"] == "[staff.md] Leave: Staff get 27 days."


def test_a_path_is_no_retriever():
    with pytest.raises(SetupError, match="retriever"):
        build_graph(ScriptedModel([]), docs="handbook/")
