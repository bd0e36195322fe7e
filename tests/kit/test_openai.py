"""What OpenAI, and the services that speak its API, are known to refuse."""

import json
import threading

import pytest
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from patternbook.kit import Budget, load_model
from patternbook.react_agent.graph import build_graph
from tests.server import Response, call, chunk, error, events, reply

THREAD = {"configurable": {"thread_id": "t"}}
DONE = reply("Done.")
NOT_ON_CHAT = error(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    param="reasoning_effort",
)


def gpt_5_6(request):
    """It calls `note` once and then answers, but only on the Responses API."""
    if "messages" in request:
        return NOT_ON_CHAT
    place = {"output_index": 0, "item_id": "item_1"}
    if "function_call_output" in json.dumps(request["input"]):
        item = {"type": "message", "role": "assistant", "content": []}
        whole = {"content": [{"type": "output_text", "text": "Done.", "annotations": []}]}
        delta = {"type": "response.output_text.delta", "delta": "Done.", "content_index": 0}
    else:
        item = {"type": "function_call", "call_id": "call_1", "name": "note", "arguments": ""}
        whole = {"arguments": '{"text": "a"}'}
        delta = {"type": "response.function_call_arguments.delta", "delta": whole["arguments"]}
    item["id"] = place["item_id"]
    response = {"id": f"resp_{len(request['input'])}", "object": "response", "model": "gpt-5.6"}
    response |= {"status": "completed", "output": [item | whole]}
    stream = events(
        {"type": "response.output_item.added", "item": item, **place},
        delta | place,
        {"type": "response.completed", "response": response},
        named=True,
    )
    return stream if request.get("stream") else Response(response)


def loaded(server, *script, **options):
    return load_model("openai:m", base_url=server.play(*script).address, **options)


def own(server, *script):
    return ChatOpenAI(model="gpt-5.6-luna", base_url=server.play(*script).address, api_key="key")


@pytest.mark.parametrize("model", [loaded, own])
def test_tools_move_to_the_responses_api_when_the_server_says_so(any_way, server, model):
    assert (any_way(model(server, gpt_5_6))["answer"], any_way.notes) == ("Done.", ["a"])
    assert server.paths == ["/chat/completions", "/responses", "/responses"]


@pytest.mark.parametrize("name", ["gpt-5.6", "gpt-5.6-terra", "gpt-5.6-luna"])
def test_openais_own_gpt_5_6_starts_on_the_responses_api(name):
    assert load_model(f"openai:{name}", api_key="key").use_responses_api


def test_runs_that_are_refused_at_the_same_time_all_go_on(agent, server):
    both = threading.Barrier(2, timeout=10)

    def together(request):
        if "messages" in request:
            both.wait()
        return gpt_5_6(request)

    graph = build_graph(loaded(server, together), tools=[agent.note])
    results = graph.batch([{"messages": [("user", "Go.")]}] * 2)
    assert [result["answer"] for result in results] == ["Done.", "Done."]


def test_a_model_that_the_project_may_not_use_is_not_the_keys_fault(agent, server):
    denied = error(403, "Project `p` does not have access to model `m`", code="model_not_found")
    assert agent(loaded(server, denied))["reason"] == "model_not_found"


@pytest.mark.parametrize("refused", [None, "max_tokens"])
def test_the_limit_on_a_reply_has_the_name_that_the_server_heeds(agent, server, refused):
    words = (
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead."
    )
    model = loaded(server, lambda request: error(400, words) if refused in request else DONE)
    assert agent(model, budget=Budget(tokens=900))["answer"] == "Done."
    assert server.requests[-1]["max_completion_tokens" if refused else "max_tokens"] < 900


def deepseek(request):
    replies = [message for message in request["messages"] if message["role"] == "assistant"]
    if request.get("tools") and not all(message.get("reasoning_content") for message in replies):
        words = "The `reasoning_content` in the thinking mode must be passed back to the API."
        return error(400, words)
    return reply("Done.", reasoning_content="Hm.")


def test_deepseek_gets_its_reasoning_back_with_a_plain_answer_too(any_way, server):
    model = loaded(server, deepseek)
    graph = build_graph(model, tools=[any_way.note], checkpointer=InMemorySaver())
    assert [any_way.turn(graph, task, THREAD)["answer"] for task in "ab"] == ["Done.", "Done."]
    assert server.requests[1]["messages"][-2]["reasoning_content"] == "Hm."


def test_deepseek_goes_on_after_a_reply_that_it_did_not_write(agent, server):
    graph = build_graph(loaded(server, deepseek), tools=[agent.note])
    said = [("user", "Hi."), ("assistant", "Hello."), ("user", "Go.")]
    assert getattr(agent, agent.way)(graph, {"messages": said}, None)["answer"] == "Done."


def test_openrouters_pieces_of_reasoning_go_back_as_whole_blocks(streamed, server):
    first, second = ({"type": "reasoning.text", "index": index} for index in (0, 1))
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "xy"]
    pieces = [
        first | {"text": "Let", "signature": ""},
        first | {"text": " me see."},
        second | {"text": "So."},
        first | {"text": None, "signature": "c2ln"},
        *sealed,
    ]
    stream = events(
        *(chunk(reasoning_details=[piece]) for piece in pieces),
        chunk("tool_calls", tool_calls=[call("note", {"text": "a"}, index=0)]),
    )
    streamed(loaded(server, stream, DONE))
    assert server.requests[1]["messages"][-2]["reasoning_details"] == [
        first | {"text": "Let me see.", "signature": "c2ln"},
        second | {"text": "So."},
        *sealed,
    ]


def test_thinking_that_claude_refuses_behind_a_router_is_left_out(agent, server):
    void = error(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    details = [{"type": "reasoning.text", "text": "Hm.", "signature": "c2ln", "index": 0}]
    thought = reply(None, call("note", {"text": "a"}), reasoning_details=details)
    model = loaded(server, thought, lambda request: void if "c2ln" in str(request) else DONE)
    assert agent(model)["answer"] == "Done."
