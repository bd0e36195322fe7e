import asyncio
import json

import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from ...kit import ScriptedModel, SetupError, calling, history_fault
from ..graph import build_graph

THREAD = {"configurable": {"thread_id": "t"}}
OWN = ["find_tools", "call_tool"]
FIND = calling(("find_tools", {"query": "send money"}))


def ask(text="Is it raining in Oslo?"):
    return {"messages": [("user", text)]}


def through(name, arguments):
    return calling(("call_tool", {"name": name, "arguments": arguments}))


def tool(name, description, **fields):
    schema = {"type": "object", "properties": {}}
    return StructuredTool(
        name=name, description=description, args_schema=schema, func=lambda: f"{name} ran", **fields
    )


def test_only_the_matches_are_offered_and_a_search_leaves_the_prefix_alone(tools, paid):
    model = ScriptedModel([FIND, through("pay", {"account": "A", "amount": "5"}), "Done."])
    result = asyncio.run(build_graph(model, tools=tools).ainvoke(ask()))

    first, second, third = model.requests
    assert first.tools == second.tools == third.tools == ["getForecast", *OWN]
    assert third.messages[: len(second.messages)] == second.messages
    assert json.loads(second.messages[-1].text.split("\n")[0])["parameters"]["required"]
    assert paid == [("A", 5)] and result["offered"] == ["getForecast"]
    assert history_fault(result["messages"]) is None


def test_a_call_is_stored_and_reported_under_its_tool_and_replayed_as_written(tools):
    model = ScriptedModel([written := through("inbox", {}), "Done."])
    graph = build_graph(model, tools=tools, checkpointer=InMemorySaver())
    events = list(graph.stream(ask(), THREAD, stream_mode="custom"))

    _, call, result, _ = graph.get_state(THREAD).values["messages"]
    assert call.tool_calls[0]["name"] == result.name == "inbox"
    assert next(one for one in events if one["event"] == "reply")["calls"] == call.tool_calls
    *_, call, result = model.requests[1].messages
    assert (call.tool_calls, result.name) == (written.tool_calls, "call_tool")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (through("pays", {}), "Did you mean pay?"),
        (calling(("teleport", {})), "Use find_tools"),
        (through("call_tool", {"name": "pay", "arguments": {}}), "no such tool"),
        (through("pay", {"account": "A"}), "do not fit pay"),
        (through("pay", "five"), "do not fit call_tool"),
        (calling(("call_tool", {"name": "inbox", "folder": "old"})), "do not fit call_tool"),
        (calling(("call_tool", {"name": None})), "do not fit call_tool"),
        (calling(("find_tools", {"query": '"* ('})), "No tool matches"),
    ],
)
def test_a_wrong_call_gets_advice_that_does_not_list_every_tool(tools, paid, line, words):
    result = build_graph(ScriptedModel([line, "Done."]), tools=tools).invoke(ask())
    told = result["messages"][2].text
    assert words in told and "gauge" not in told
    assert (result["status"], paid) == ("answered", [])


def test_the_list_changes_only_for_a_task_whose_best_match_it_lacks(tools):
    graph = build_graph(ScriptedModel(["Done."]), tools=tools, checkpointer=InMemorySaver())
    tasks = ["Mail me the forecast.", "And tomorrow?", "Will it rain?", "Send money to Ann."]
    offered = [sorted(graph.invoke(ask(task), THREAD)["offered"]) for task in tasks]
    assert offered == [["getForecast", "inbox"]] * 3 + [["pay"]]


def test_a_tool_that_the_task_names_comes_first(tools):
    graph = build_graph(ScriptedModel(["Done."]), tools=tools, matches=1)
    assert graph.invoke(ask("Send money: pay if getForecast is dry."))["offered"] == ["getForecast"]


def test_a_found_tool_can_give_the_answer_directly(tools):
    graph = build_graph(
        ScriptedModel([through("bell", {})]), tools=[*tools, tool("bell", "", return_direct=True)]
    )
    assert graph.invoke(ask())["answer"] == "bell ran"


def test_a_search_never_cuts_a_schema():
    model = ScriptedModel([FIND, "Done."])
    long = [tool(f"bank{number}", "Send money. " * 500) for number in range(6)]
    *lines, _ = build_graph(model, tools=long).invoke(ask())["messages"][2].text.split("\n")
    assert [json.loads(line)["name"] for line in lines] == ["bank0", "bank1"]


def test_embeddings_match_a_tool_that_shares_no_word(tools):
    class Wetness(Embeddings):
        def embed_query(self, text):
            return [1, 0] if "rains" in text or "umbrella" in text else [0, 1]

        def embed_documents(self, texts):
            return list(map(self.embed_query, texts))

    for embeddings, offered in ((None, []), (Wetness(), ["getForecast"])):
        graph = build_graph(ScriptedModel(["Done."]), tools=tools, embeddings=embeddings)
        assert graph.invoke(ask("Do I need an umbrella?"))["offered"] == offered


@pytest.mark.parametrize("wrong", [{"matches": 0}, {"always": ["nothing"]}])
def test_a_wrong_setting_is_refused(tools, wrong):
    with pytest.raises(SetupError, match=next(iter(wrong))):
        build_graph(ScriptedModel([]), tools=tools, **wrong)
