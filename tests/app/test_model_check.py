import json
import re

import pytest

from patternbook.app.probing.checking import findings
from patternbook.app.running.options import Options
from patternbook.app.running.wiring import model_for
from patternbook.kit import Budget
from tests.server import Response, call, error, reply

pytestmark = pytest.mark.usefixtures("no_pauses")
CHECKS = ["reply", "tool call", "second round", "structured output", "streaming"]
CHECKS += ["streamed tool call"]
KEY = "fictional-0123456789"
TEXT_CALLS = ["--tool-calling", "text"]
NO_STREAM = ["--model-option", "disable_streaming=true"]


def able(request):
    """A server that can do everything, with native calls or with calls in text."""
    last = json.dumps(request["messages"][-1])
    if result := re.search(r"The code of locker \d+ is \d+", last):
        return reply(result[0] if "tools" in request else f"Final Answer: {result[0]}")
    if "locker" in last and "tools" in request:
        return reply(None, call("locker_code", {"locker": 12}))
    if "locker" in last:
        return reply('Thought: I look.\nAction: locker_code\nAction Input: {"locker": 12}')
    return reply('{"item": "lamp", "count": 3}' if "JSON Schema" in last else "Monday, and so on.")


def but(lacks, response):
    return lambda request: response if lacks(request) else able


def has_tools(request):
    return "tools" in request


def has_a_result(request):
    return request["messages"][-1]["role"] == "tool"


def streams(request):
    return request.get("stream")


@pytest.fixture
def check(server):
    def checked(*script, seconds=60, **given):
        server.play(*script)
        options = Options("openai:scripted", f"{server.address}/v1", **given)
        found = findings(model_for(options), options, Budget(seconds=seconds))
        return {one.check: one for one in found if one.status != "ok"}

    return checked


def statuses(found):
    return {name: one.status for name, one in found.items()}


@pytest.mark.parametrize("tool_calling", ["auto", "text"])
def test_an_able_server_passes_in_seven_requests(check, server, tool_calling):
    assert check(able, tool_calling=tool_calling) == {}
    assert [bool(streams(request)) for request in server.requests] == [False] * 5 + [True] * 2


@pytest.mark.parametrize(
    ("response", "reason", "advice"),
    [
        (error(401), "key_refused", "api_key"),
        (error(404), "model_not_found", "/v1"),
        (error(500), "server_error", "--base-url"),
        (Response("<html>", kind="text/html"), "server_error", "--base-url"),
        (reply("Mon", finish="length"), "cut_off", "max_tokens"),
    ],
)
def test_without_a_reply_nothing_else_is_tried(check, response, reason, advice):
    found = check(response)
    assert statuses(found) == dict.fromkeys(CHECKS, "skip") | {"reply": "fail"}
    assert found["reply"].reason == reason and advice in found["reply"].advice


def test_a_server_that_hangs_is_given_up(check):
    assert "--timeout" in check(Response(hangs=True), seconds=0.3)["reply"].advice


@pytest.mark.parametrize(
    "response",
    [reply("I can't."), reply(None, call("locker_code", {})), error(400, "Bad request.")],
)
def test_native_calls_that_fail_get_the_flag_for_text(check, response):
    found = check(but(has_tools, response))
    skipped = {"second round": "skip", "streamed tool call": "skip"}
    assert statuses(found) == {"tool call": "fail"} | skipped
    assert found["tool call"].flags == TEXT_CALLS
    assert check(but(has_tools, response), tool_calling="text") == {}


def test_a_refusal_that_the_kit_works_round_is_a_warning(check):
    found = check(but(has_tools, error(400, "This model does not support tools.")))
    assert set(statuses(found).values()) == {"warn"} and found["tool call"].flags == TEXT_CALLS


def test_a_passing_fault_is_a_warning_with_no_flag(check):
    (found,) = check(able, error(503), able).values()
    assert (found.check, found.status, found.flags) == ("tool call", "warn", [])


def test_a_flag_that_does_not_help_is_not_advised(check):
    found = check(but(lambda request: "locker" in str(request), reply("I can't.")))["tool call"]
    assert (found.status, found.flags) == ("fail", []) and "another model" in found.advice


@pytest.mark.parametrize(
    "response",
    [error(400, "Bad role."), reply("It is 1."), reply(None, call("locker_code", {"locker": 12}))],
)
def test_a_result_that_does_not_reach_the_model_fails_the_second_round(check, response):
    found = check(but(has_a_result, response))
    assert statuses(found) == {"second round": "fail"} and found["second round"].flags == TEXT_CALLS


def test_a_model_that_needs_its_server_to_hold_it_to_a_schema(check):
    loose = but(lambda one: "Schema" in str(one) and "response_format" not in one, reply("Lamps."))
    (found,) = check(loose).values()
    assert (found.check, found.reason) == ("structured output", "invalid_format")
    assert check(loose, model_option=found.flags[1:]) == {}


@pytest.mark.parametrize(
    ("lacks", "expected"),
    [
        (streams, {"streaming": "fail", "streamed tool call": "skip"}),
        (lambda one: streams(one) and has_tools(one), {"streamed tool call": "fail"}),
    ],
)
def test_a_broken_stream_gets_the_flag_that_turns_it_off(check, lacks, expected):
    script = but(lacks, error(400, "Bad request."))
    found = check(script)
    assert statuses(found) == expected and next(iter(found.values())).flags == NO_STREAM
    assert set(statuses(check(script, model_option=NO_STREAM[1:])).values()) == {"skip"}


def test_a_reply_that_comes_whole_is_not_called_streaming(check):
    found = check(but(streams, error(400, "Unsupported value: 'stream'.")))["streaming"]
    assert found.status == "warn" and "one piece" in found.detail


def test_the_command_prints_json_and_exits_with_0(cli, server):
    done = cli("model", "check", *server.play(able).flags, "--json")
    assert done.returncode == 0 and "openai:scripted" in done.stderr
    assert [(one["check"], one["status"]) for one in done.json] == [(c, "ok") for c in CHECKS]


def test_the_command_names_the_flag_but_no_key_and_exits_with_1(cli, server):
    server.play(but(has_tools, error(400, f"Bad \x1b[2J request from {KEY}.")))
    done = cli("model", "check", *server.flags, "--model-option", f"api_key={KEY}")
    first, failed, advice, *_ = done.stdout.splitlines()
    assert (done.returncode, first) == (1, "ok   reply") and failed.startswith("FAIL tool call: ")
    assert advice == "     It works with --tool-calling text"
    assert KEY not in done.stdout + done.stderr and "\x1b" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [("--model", "nonsense"), ("--timeout", "-1"), ("--timeout", "nan")]
)
def test_a_wrong_call_sends_nothing(cli, server, flags):
    assert cli.refuses("model", "check", *server.flags, *flags) and not server.requests
