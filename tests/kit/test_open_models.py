"""A model inside LangChain's wrappers keeps its settings, and a stream is fit to show."""

import json

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage
from langchain_core.runnables import ConfigurableField, RunnableLambda
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from patternbook.kit import Budget, ScriptedModel, SetupError, calculator, load_model
from patternbook.react_agent.graph import build_graph
from patternbook.single_call.graph import build_graph as build_single_call
from tests.server import chunk, error, events, reply

TASK = {"messages": [("user", "Go.")]}
HEAT = {"configurable": {"temperature": 0.25}}
WRAPPERS = {
    "bind": lambda new: new().bind(temperature=0.25),
    "retry": lambda new: new(temperature=0.25).with_retry(),
    "both": lambda new: new().bind(temperature=0.25).with_retry().with_config(tags=["mine"]),
    "fallback": lambda new: ScriptedModel([OSError()]).with_fallbacks(
        [new().bind(temperature=0.25)]
    ),
    "field": lambda new: new(temperature=1).configurable_fields(
        temperature=ConfigurableField("temperature")
    ),
    "by name": lambda new: init_chat_model(
        "openai:m",
        base_url=new().openai_api_base,
        api_key="none",
        configurable_fields=["temperature"],
    ),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_model_keeps_its_settings_beside_tools_and_limits(agent, server, wrap):
    server.play(reply("Done."))
    model = wrap(
        lambda **more: ChatOpenAI(model="m", base_url=server.address, api_key="none", **more)
    )
    graph = build_graph(model, tools=[calculator], budget=Budget(tokens=5_000))
    assert agent.turn(graph, "Go.", HEAT)["answer"] == "Done."
    (sent,) = server.requests
    assert sent["temperature"] == 0.25 and sent["tools"] and sent["max_completion_tokens"] < 5_000


def test_tools_that_were_bound_before_stay(server):
    mine = {"type": "function", "function": {"name": "mine", "parameters": {"type": "object"}}}
    model = load_model("openai:m", base_url=server.play(reply("Done.")).address)
    build_graph(model.bind_tools([mine, calculator]), tools=[calculator]).invoke(TASK)
    assert [one["function"]["name"] for one in server.requests[0]["tools"]] == [
        "mine",
        "calculator",
    ]


def test_what_is_no_chat_model_is_refused():
    with pytest.raises(SetupError, match="chat model, not RunnableLambda"):
        build_graph(RunnableLambda(str))


class Total(BaseModel):
    amount: int


@pytest.mark.parametrize("build", [build_graph, build_single_call])
def test_the_providers_structured_output_is_used_until_it_refuses(server, build):
    profile = {"structured_output": True}
    server.play(error(400, "Invalid schema for response_format."), reply('{"amount": 4}'))
    model = load_model("openai:m", base_url=server.address, profile=profile)
    result = build(model, response_format=Total).invoke(TASK)
    first, second = server.requests
    assert first["response_format"]["json_schema"]["schema"] == Total.model_json_schema()
    assert "response_format" not in second and result["structured_response"] == Total(amount=4)


def shown(graph):
    """What a chat window shows if it drops each message that it is told to, and what it dropped."""
    texts, dropped = {}, []
    for mode, data in graph.stream(TASK, stream_mode=["messages", "custom"]):
        if mode == "custom" and data["event"] == "discard":
            dropped.append(texts.pop(data["id"]))
        elif mode == "messages" and isinstance(data[0], AIMessage):
            texts[data[0].id] = texts.get(data[0].id, "") + data[0].text
    return [text for text in texts.values() if text], dropped


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: m.with_fallbacks([m])])
@pytest.mark.parametrize(
    "first", [events(chunk(content="It is den"), drops=True), reply("It is den", finish="length")]
)
def test_a_reply_that_is_retried_is_taken_back(server, no_pauses, first, wrap):
    model = load_model("openai:m", base_url=server.play(first, reply("It is approved.")).address)
    assert shown(build_graph(wrap(model))) == (["It is approved."], ["It is den"])


def test_reasoning_that_was_streamed_is_replaced_by_the_answer():
    texts, dropped = shown(build_graph(ScriptedModel(["<think>Hm.</think>Yes."])))
    assert (texts, dropped) == (["Yes."], ["<think>Hm.</think>Yes."])


@pytest.mark.parametrize("build", [build_graph, build_single_call])
def test_no_draft_and_no_verdict_is_streamed(build):
    verdicts = [json.dumps({"reason": "Rude.", "passed": passed}) for passed in (False, True)]
    model = ScriptedModel(["Go away.", verdicts[0], "Welcome.", verdicts[1]])
    assert shown(build(model, check="It is polite.")) == (["Welcome."], [])
