"""Faults on the wire, against the client that `load_model` returns."""

import time

import pytest

from patternbook.kit import Budget, ScriptedModel, load_model
from tests.server import USAGE, Response, call, chunk, error, events, reply

DONE = reply("Done.")
NOTE = reply(None, call("note", {"text": "a"}))


@pytest.fixture
def model(server):
    return lambda *script, **options: load_model(
        "openai:m", base_url=server.play(*script).address, api_key="sk-very-secret", **options
    )


def piece(arguments, name=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def cut_short(request):
    return (
        events(chunk(content="Do"), drops=True) if request["stream"] else Response("{", drops=True)
    )


def error_inside(request):
    body = {"error": {"message": "Upstream is overloaded", "code": 502}}
    return events(chunk(content="Do"), body) if request["stream"] else Response(body)


PASSING = {
    "500": error(500),
    "529": error(529, "Overloaded"),
    "unparsed call": error(400, code="tool_use_failed", failed_generation="no credit balance"),
    "408": error(408),
    "429": error(429, "Rate limit reached: too many tokens per minute"),
    "gateway page": Response("<html>Bad gateway</html>", 502, "text/html"),
    "page with 200": Response("<html>Please wait</html>", 200, "text/html"),
    "no choices": Response({"choices": []}),
    "dropped": cut_short,
    "error inside 200": error_inside,
    "finish reason error": reply("Do", finish="error"),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_costs_no_call(any_way, model, fault):
    result = any_way(model(NOTE, PASSING[fault], DONE))
    assert (result["answer"], result["usage"]["model_calls"], any_way.notes) == ("Done.", 2, ["a"])


def test_a_stream_with_no_finish_is_retried(streamed, model):
    unfinished = events(piece('{"text": "b"}', "note", index=0, id="1"), "[DONE]")
    assert streamed(model(unfinished, DONE))["answer"] == "Done."
    assert streamed.notes == []


def test_a_server_that_stays_down_gets_four_attempts(any_way, model, server):
    result = any_way(model(NOTE, error(503)))
    assert (result["status"], result["reason"], len(server.requests)) == (
        "failed",
        "server_error",
        5,
    )
    assert "noted a" in result["answer"]


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (error(401, "Incorrect API key provided: sk-very-secret"), "key_refused"),
        (error(403), "key_refused"),
        (error(400, "API key not valid. Please pass a valid API key."), "key_refused"),
        (error(429, code="insufficient_quota"), "no_quota"),
        (error(402), "no_quota"),
        (error(400, "Your credit balance is too low"), "no_quota"),
        (error(404), "model_not_found"),
        (error(400, code="content_filter"), "filtered"),
        (error(400, "Bad request"), "model_error"),
        (error(429, headers={"Retry-After": "3600"}), "rate_limited"),
        (error(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "rate_limited"),
        (reply(None, refusal="I can't help with that."), "filtered"),
    ],
)
def test_what_cannot_pass_is_not_retried(any_way, model, server, response, reason):
    result = any_way(model(response, DONE))
    assert (result["reason"], len(server.requests)) == (reason, 1)
    assert "sk-very-secret" not in str(result)


def test_retry_after_is_waited_for(agent, model):
    asked = []
    limited = error(429, headers={"Retry-After": "0.3"})
    script = [
        lambda _, line=line: asked.append(time.monotonic()) or line for line in (limited, DONE)
    ]
    assert agent(model(*script))["answer"] == "Done."
    assert asked[1] - asked[0] >= 0.3


def test_network_errors_of_any_model_are_retried(agent):
    assert agent(ScriptedModel([ConnectionResetError(), TimeoutError(), "Done."]))["reason"] is None
    assert agent(ScriptedModel([KeyError("bug"), "Done."]))["reason"] == "model_error"


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "Too long.", code="context_length_exceeded"),
        error(
            400, "This model's maximum context length is 4096 tokens. However, you requested 9000"
        ),
        error(400, "prompt is too long: 9000 tokens > 4096 maximum"),
        error(
            400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)"
        ),
        error(500, "the request exceeds the available context size, try increasing it"),
        error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"),
        error(400, "Input is too long for requested model."),
        error(413, "Request Entity Too Large"),
    ],
)
def test_overflow_in_each_servers_words(agent, model, server, overflow):
    def page(number: int) -> str:
        return f"Page {number}. " + "word " * 1000

    pages = iter([*(reply(None, call("page", {"number": n}, f"c{n}")) for n in range(8)), DONE])
    windowed = model(lambda request: overflow if len(str(request)) > 16_000 else next(pages))
    assert agent(windowed, "Read it all.", tools=[page])["answer"] == "Done."
    assert "Read it all." in server.last_text and len(server.requests) <= 12


def test_a_task_that_can_never_fit_fails_at_once(agent, model, server):
    result = agent(model(error(400, code="context_length_exceeded")))
    assert (result["reason"], len(server.requests)) == ("context_overflow", 1)


A, B = '{"text": "a"}', '{"text": "b"}'
NUMBERINGS = {
    "all zero": [piece(A, "note", index=0, id="1"), piece(B, "note", index=0, id="2")],
    "all zero, no ids": [piece(A, "note", index=0), piece(B, "note", index=0)],
    "none": [
        piece(A[:5], "note", id="1"),
        piece(A[5:]),
        piece(B[:5], "note", id="2"),
        piece(B[5:]),
    ],
    "one id": [piece(A, "note", index=0, id="x"), piece(B, "note", index=1, id="x")],
    "all zero, one id": [
        piece(part, name, index=0, id="x")
        for part, name in [("", "note"), (A, None), ("", "note"), (B, None)]
    ],
    "interleaved": [
        piece(A[:5], "note", index=1, id="1"),
        piece(B[:5], "note", index=2, id="2"),
        piece(A[5:], index=1),
        piece(B[5:], index=2),
    ],
    "name in every piece": [
        piece(part, "note", index=index, id=str(index))
        for index, whole in enumerate([A, B])
        for part in (whole[:5], whole[5:])
    ],
    "a new number for each piece": [
        piece(A[:5], "note", index=0, id="1"),
        piece(A[5:], index=1),
        piece(B, "note", index=2, id="2"),
    ],
    "restated": [piece(A[:5], "note", index=0), piece(A, index=0), piece(B, "note", index=1)],
    "objects": [piece({"text": "a"}, "note", index=0), piece({"text": "b"}, "note", index=1)],
}


@pytest.mark.parametrize("numbering", NUMBERINGS)
def test_odd_numbering_in_streams(streamed, model, numbering):
    result = streamed(model(events(*NUMBERINGS[numbering], chunk("tool_calls"), "[DONE]"), DONE))
    assert sorted(streamed.notes) == ["a", "b"] and result["usage"]["tool_calls"] == 2


@pytest.mark.parametrize("finish", ["length", "tool_calls"])
def test_cut_off_arguments_are_never_completed(any_way, model, finish):
    any_way(model(reply(None, call("note", '{"text": "pay 12'), finish=finish), DONE))
    assert any_way.notes == []


def test_usage_repeated_in_a_stream_counts_once(streamed, model):
    stream = events(chunk(usage=USAGE, content="Hi"), chunk("stop", USAGE), chunk("stop", USAGE))
    assert streamed(model(stream))["usage"]["input_tokens"] == 100


def test_content_as_parts(agent, model):
    parts = [{"type": "thinking", "thinking": [{"text": "Hm"}]}, {"type": "text", "text": "Done."}]
    assert agent(model(reply(parts)))["answer"] == "Done."


def test_signatures_and_reasoning_go_back(any_way, model, server):
    signature = {"google": {"thought_signature": "c2ln"}}
    signed = call("note", {"text": "a"}, id="", extra_content=signature)
    any_way(model(reply(None, signed, reasoning_content="Hm."), DONE))
    sent = server.requests[-1]["messages"][-2]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("Hm.", signature)


@pytest.mark.parametrize("field", ["stream_options", "temperature", "stream"])
def test_a_refused_option_is_left_out(streamed, model, field):
    def picky(request):
        return error(400, f"Unsupported parameter: '{field}'") if request.get(field) else DONE

    assert streamed(model(picky, temperature=1), budget=Budget(model_calls=1))["answer"] == "Done."


def test_a_model_without_native_tools_is_driven_by_text(any_way, model):
    steps = iter([reply("Action: note\nAction Input: a"), reply("Final Answer: Done.")])
    refusal = error(400, "gemma does not support tools")
    assert any_way(model(lambda r: refusal if "tools" in r else next(steps)))["answer"] == "Done."
    assert any_way.notes == ["a"]
    assert any_way(model(refusal, tool_calling="native"))["reason"] == "model_error"


def test_a_server_without_a_system_role(agent, model, server):
    refusal = error(400, "System role not supported")
    assert agent(model(refusal, DONE), "Go", prompt="Be brief.")["answer"] == "Done."
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nGo"}]


def test_a_cap_on_the_reply_that_the_server_finds_too_large(agent, model):
    refusal = error(400, "max_tokens is too large for this model's context length")
    capped = model(lambda request: refusal if "max_tokens" in request else DONE)
    assert agent(capped, budget=Budget(tokens=15_000))["answer"] == "Done."
