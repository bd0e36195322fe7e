"""Anthropic's real client, against a mock that refuses and bills as the docs say."""

import pytest
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.memory import InMemorySaver

from patternbook.handoff.graph import build_graph as build_handoff
from patternbook.handoff.team import Agent
from patternbook.kit import Context, SetupError, load_model
from patternbook.react_agent.graph import build_graph
from patternbook.single_call.graph import build_graph as build_single_call
from patternbook.tool_search.graph import build_graph as build_tool_search
from tests.benchmarks import caching
from tests.benchmarks.caching import page
from tests.claude import MODEL, THINKING, Claude, blocks_of, refusal, text, use
from tests.server import error, events, reply

DONE = [THINKING, text("Done.")]
THREAD = {"configurable": {"thread_id": "t"}}
LONG_PROMPT = "Be exact. " * 2_000
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"q": "a"}}


@pytest.fixture
def loaded(server):
    return lambda *script, **options: load_model(
        f"anthropic:{MODEL}", base_url=server.play(*script).address, **options
    )


@pytest.fixture
def own(server):
    return lambda *script, **options: ChatAnthropic(
        model=MODEL, base_url=server.play(*script).address, api_key="key", **options
    )


def noting(*texts):
    return [[THINKING, use("note", text=one)] for one in texts]


def kinds(request, role="assistant"):
    return [block["type"] for whose, block in blocks_of(request) if whose == role]


def test_a_thread_goes_on_after_a_handoff_has_voided_its_thinking(any_way, own):
    claude = Claude([THINKING, use("transfer_to_billing")], *noting("a"), DONE)
    model, saver = own(claude), InMemorySaver()
    agents = {"desk": Agent("Greets."), "billing": Agent("Bills.", tools=[any_way.note])}
    for task in ("Bill me.", "And again."):  # a new graph knows only what the thread has stored
        graph = build_handoff(model, agents=agents, checkpointer=saver)
        assert any_way.turn(graph, task, THREAD)["answer"] == "Done."
    assert len(claude.refused) == 1
    assert kinds(claude.answered[-1]) == ["tool_use", "thinking", "tool_use", "thinking", "text"]


def test_a_run_goes_on_after_trimming_has_voided_its_thinking(agent, loaded):
    claude = Claude(*([THINKING, use("page", number=n)] for n in range(10)), DONE)
    result = agent(loaded(claude), tools=[page], context=Context(tokens=4_000))
    assert (result["answer"], result["usage"]["model_calls"]) == ("Done.", 11)
    assert 0 < len(claude.refused) <= 3


def test_a_tool_that_is_found_later_changes_no_earlier_request(any_way, loaded):
    found = use("call_tool") | {"input": {"name": "page", "arguments": {"number": 1}}}
    claude = Claude([THINKING, use("find_tools", query="page")], [THINKING, found], DONE)
    graph = build_tool_search(loaded(claude), tools=[page, any_way.note], matches=1)
    result = any_way.turn(graph, "Hello.", THREAD)

    assert (result["messages"][-2].name, result["messages"][-2].status) == ("page", "success")
    assert claude.refused == []  # it refuses thinking once anything before it has changed
    assert claude.answered[-1]["messages"][-2]["content"][-1]["input"] == found["input"]


def test_a_run_goes_on_after_a_second_chance(agent, loaded):
    assert agent(loaded(Claude([], *noting("a", "b"), DONE)))["answer"] == "Done."


def test_thinking_that_is_refused_even_when_left_out_ends_the_run(agent, loaded, server):
    result = agent(loaded(refusal("Invalid `signature` in `thinking` block")))
    assert (result["reason"], len(server.requests)) == ("model_error", 2)


def test_a_reply_goes_back_in_its_own_order(any_way, loaded):
    claude = Claude([*noting("a")[0], *noting("b")[0]], DONE)
    assert (any_way(loaded(claude))["answer"], claude.refused) == ("Done.", [])
    assert kinds(claude.answered[-1]) == ["thinking", "tool_use", "thinking", "tool_use"]


def test_a_repaired_reply_keeps_its_order_too(any_way, loaded):
    claude = Claude([text("<think>Hm.</think>First a."), use("Note", text=5)], DONE)
    any_way(loaded(claude))
    words, repaired = claude.answered[-1]["messages"][1]["content"]
    assert words == text("First a.") and repaired == use("note", text="5") | {"id": "toolu_1_1"}


def test_a_paused_turn_is_sent_back_and_finished(any_way, loaded):
    claude = Claude([THINKING, text("Searching. "), SEARCH, "pause_turn"], *noting("a"), DONE)
    result = any_way(loaded(claude))
    assert (result["answer"], result["usage"]["model_calls"], claude.refused) == ("Done.", 3, [])
    assert claude.answered[1]["messages"][-1]["content"][-1] == SEARCH
    assert kinds(claude.answered[2])[2:] == ["server_tool_use", "thinking", "tool_use"]


def test_a_paused_answer_is_streamed_whole_and_once(loaded):
    graph = build_graph(loaded(Claude([text("One, "), SEARCH, "pause_turn"], [text("two.")])))
    shown = {}
    for message, _ in graph.stream({"messages": [("user", "Count.")]}, stream_mode="messages"):
        shown[message.id] = (
            "" if message.type == "remove" else shown.get(message.id, "") + message.text
        )
    assert "".join(shown.values()) == "One, two."


def test_a_turn_that_is_paused_for_ever_stops(agent, loaded):
    assert agent(loaded(Claude([SEARCH, "pause_turn"])))["reason"] == "cut_off"


def test_a_reply_that_failed_its_schema_is_discarded(any_way, loaded):
    failed = [text("Bad."), use("note", text="a"), "schema_enforcement_failed"]
    result = any_way(loaded(Claude(failed, [text("Done.")])))
    assert (result["answer"], len(result["messages"])) == ("Done.", 2)
    assert (any_way(loaded(Claude(failed)))["reason"], any_way.notes) == ("invalid_format", [])


@pytest.mark.parametrize(
    ("kind", "reason", "attempts"),
    [
        ("api_error", "server_error", 4),
        ("timeout_error", "server_error", 4),
        ("overloaded_error", "server_error", 4),
        ("rate_limit_error", "rate_limited", 4),
        ("invalid_request_error", "model_error", 1),
    ],
)
def test_an_error_inside_a_stream(streamed, loaded, server, kind, reason, attempts):
    stream = events({"type": "error", "error": {"type": kind, "message": "No."}}, named=True)
    assert (streamed(loaded(stream))["reason"], len(server.requests)) == (reason, attempts)


def test_caching_cuts_the_bill_of_a_long_loop():
    row = caching.row_for("claude-sonnet-4-5")
    assert row.is_met, row


WAYS_TO_PASS = {
    "alone": lambda model: model,
    "bound": lambda model: model.bind(max_tokens=99),
    "with a fallback": lambda model: model.with_fallbacks([model]),
    "with a price": lambda model: model.model_copy(update={"metadata": {"price": (1, 5)}}),
}


@pytest.mark.parametrize("wrap", WAYS_TO_PASS.values(), ids=WAYS_TO_PASS)
def test_the_users_own_model_caches_and_is_priced_as_it_is_billed(any_way, own, wrap):
    claude = Claude(*noting("a", "b"), DONE)
    usage = any_way(wrap(own(claude)), prompt=LONG_PROMPT)["usage"]
    assert usage["cost"] == pytest.approx(claude.dollars)
    assert 0.6 < usage["cached_tokens"] / usage["input_tokens"] < 2 / 3


@pytest.mark.parametrize("metadata", [{}, {"price": (1, 5)}])
def test_the_users_own_lifetime_stays_and_has_its_own_price(agent, own, metadata):
    hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    for wrap, options in [(lambda m: m.bind(**hour), {}), (lambda m: m, {"model_kwargs": hour})]:
        claude = Claude(*noting("a"), DONE)
        usage = agent(wrap(own(claude, metadata=metadata, **options)), prompt=LONG_PROMPT)["usage"]
        assert claude.answered[-1]["cache_control"]["ttl"] == "1h"
        assert usage["cost"] == pytest.approx(claude.dollars)


def test_caching_can_be_turned_off(agent, loaded, own, server):
    agent(loaded(Claude(DONE), prompt_caching=False))
    assert "cache_control" not in server.last_text
    agent(own(Claude(DONE), metadata={"prompt_caching": False}))
    assert "cache_control" not in server.last_text
    with pytest.raises(SetupError, match="true or false"):
        loaded(prompt_caching="off")


def test_a_call_that_is_never_sent_again_pays_for_no_write(agent, loaded, server):
    agent.turn(build_single_call(loaded(Claude(DONE))), "Hello.")
    assert "cache_control" not in server.last_text


def test_a_model_that_calls_tools_in_text_caches_too(agent, loaded, server):
    agent(loaded(Claude([text("Final Answer: Done.")]), tool_calling="text"))
    assert "cache_control" in server.requests[0]


def test_caching_gives_way_where_it_is_refused(agent, loaded):
    marked = [text(letter) | {"cache_control": {"type": "ephemeral"}} for letter in "abcd"]
    claude = Claude(*noting("a"), DONE)
    assert (agent(loaded(claude), marked)["answer"], len(claude.refused)) == ("Done.", 1)


def test_the_prefix_stays_the_same_whatever_the_order_of_the_chosen_tools(agent, loaded):
    def choose(state):
        return ["note", "page"] if len(state["messages"]) % 4 == 1 else ["page", "note"]

    claude = Claude(*noting("a", "b"), DONE)
    agent(loaded(claude), tools=[page], choose_tools=choose)
    first, second, third = map(blocks_of, claude.answered)
    assert third[: len(second)] == second and second[: len(first)] == first


@pytest.mark.parametrize(("name", "is_asked"), [("anthropic/claude-x", True), ("gpt-x", False)])
def test_claude_behind_a_router_is_asked_to_cache(agent, server, name, is_asked):
    usage = {
        "prompt_tokens": 90,
        "completion_tokens": 1,
        "prompt_tokens_details": {"cached_tokens": 60},
    }
    server.play(reply("Done.", usage=usage))
    result = agent(load_model(f"openai:{name}", base_url=server.address, top_k=5))
    assert ("cache_control" in server.requests[0], server.requests[0]["top_k"]) == (is_asked, 5)
    assert result["usage"]["cached_tokens"] == 60


def test_another_providers_fallback_is_not_asked_to_cache(agent, loaded, server):
    claude = loaded(error(500), reply("Done."))
    spare = load_model("openai:m", base_url=server.address)
    assert agent(claude.with_fallbacks([spare]))["answer"] == "Done."
    assert ["cache_control" in request for request in server.requests] == [True, False]
