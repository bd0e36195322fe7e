"""Tests of `run.py`."""

from ...kit import ScriptedModel, calling
from ..run import build
from .test_graph import asking, counting_for_ever, divide


def test_the_demo_searches_the_primer_and_names_the_source():
    model = ScriptedModel([calling(("search", {"query": "What is a reducer?"})), "Done."])
    build(model).invoke(asking("Go"))

    assert model.requests[-1].messages[-1].text.startswith("[langgraph.md] LangGraph > Reducers:")


def test_the_production_preset_allows_three_rounds():
    graph = build(ScriptedModel([counting_for_ever]), tools=[divide], prompt="production")
    result = graph.invoke(asking("Count"))

    assert result["usage"]["tool_calls"] == 3
