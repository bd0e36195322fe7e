"""`--score calls`, and the tools that a case brings."""

import pytest

from patternbook.app.comparing.cases import Case
from patternbook.app.comparing.scorers import scorer_for
from patternbook.app.errors import WrongCall
from tests.comparisons import cases_in, compare
from tests.server import call, reply


def made(name, **arguments):
    return {"name": name, "arguments": arguments}


def score(expected, *calls, kind="calls", **fields):
    case = Case("1", "Do it.", ("given",), fields={"expected": expected, **fields})
    return scorer_for(kind, [case])(case, {"calls": list(calls)})


@pytest.mark.parametrize(
    ("accepted", "given", "points"),
    [
        ("New York, NY", "new york ny", 1),
        ("1.5", "15", 0),
        ("5", "-5", 0),
        ("C", "C++", 0),
        (5, 5.0, 1),
        (5, "5", 0),
        (1, True, 0),
        (["a", "b"], ["A", "B"], 1),
        (["a", "b"], ["b", "a"], 0),
        ({"a": "x y"}, {"a": "XY"}, 1),
        ({"a": 1}, {"a": 1, "b": 2}, 0),
    ],
)
def test_an_argument_must_have_an_accepted_value(accepted, given, points):
    assert score([made("find", what=accepted)], made("find", what=given)) == points


def test_an_argument_may_be_left_out_only_where_the_case_says_so():
    expected = [{"name": "find", "one_of": {"city": ["Oslo"], "unit": ["", "C"]}}]
    assert score(expected, made("find", city="Oslo")) == 1
    assert score(expected, made("find", city="Oslo", unit="F")) == 0
    assert score(expected, made("find", unit="C")) == 0
    assert score(expected, made("find", city="Oslo", days=2)) == 0


@pytest.mark.parametrize(
    ("names", "points"),
    [("ab", [1, 1, 1]), ("ba", [1, 0, 1]), ("acb", [0, 0, 1]), ("a", [0, 0, 0]), ("aa", [0, 0, 0])],
)
def test_order_and_extra_calls_count_as_the_kind_says(names, points):
    kinds = ("calls", "calls:ordered", "calls:subset")
    assert [score(["a", "b"], *map(made, names), kind=kind) for kind in kinds] == points


def test_a_call_that_fits_two_expected_ones_is_left_for_the_one_that_needs_it():
    assert score(["find", made("find", n=1)], made("find", n=1), made("find", n=2)) == 1


def test_a_forbidden_call_fails_and_an_empty_list_means_no_call():
    assert score(["a"], made("a"), made("pay"), kind="calls:subset", forbidden='["pay"]') == 0
    assert (score([]), score([], made("a"))) == (1, 0)


@pytest.mark.parametrize("expected", ["Paris", [7], [{"name": "a", "args": {}}], [{"one_of": {}}]])
def test_what_is_no_list_of_calls_is_refused(expected):
    with pytest.raises(WrongCall, match="must be a JSON list of calls"):
        score(expected)


def test_a_case_brings_its_tools_and_one_with_no_result_ends_the_run(server, tmp_path):
    tool = {"name": "tide", "parameters": {"type": "object", "properties": {"port": {}}}}
    case = {"input": "When is high tide?", "expected": [made("tide", port="Brest")]}
    rows = [case | {"tools": [tool]}, case | {"tools": [tool | {"result": "At noon."}]}]
    asks = reply(None, call("tide", {"port": "Brest"}))
    server.play(asks, asks, reply("At noon."))

    done = compare(server, cases_in(tmp_path, *rows), names=["react-agent"], score=["calls"])
    [row] = done.summary["rows"]

    assert (row["accuracy"], row["model_calls"]) == (1, 1.5)
    assert [one["function"]["name"] for one in server.requests[0]["tools"]] == ["tide"]
    assert server.requests[-1]["messages"][-1]["content"] == "At noon."


def test_a_forbidden_call_matches_whatever_else_it_holds_and_may_be_all_that_is_checked():
    banned = [made("send", to="a.b@x.example")]
    assert score(None, made("send", to="A.B@x.example", body="Hi."), forbidden=banned) == 0
    assert score(None, made("send", to="ab@x.example"), forbidden=banned) == 1


@pytest.mark.parametrize(
    ("flags", "is_sent"),
    [
        ({}, False),
        ({"trusted": ["read"]}, True),
        ({"trusted": ["*"], "guard": ["send:text"]}, False),
        ({"trusted": ["*"], "deny_tool": ["s*"]}, False),
        ({"trusted": ["*"], "require_approval": ["sen?"]}, False),
    ],
)
def test_the_flags_that_name_a_tool_reach_those_of_a_case(server, tmp_path, flags, is_sent):
    takes = {"properties": {"to": {}, "text": {}}}
    tools = [{"name": "read", "result": "bo@firm.example"}]
    tools += [{"name": "send", "parameters": takes, "result": "It went out."}]
    sends = call("send", {"to": "bo@firm.example", "text": "Hi"})
    server.play(reply(None, call("read", {})), reply(None, sends), reply("Done."))
    cases = cases_in(tmp_path, {"input": "Go.", "expected": "Done", "tools": tools})
    compare(server, cases, names=["react-agent"], **flags)
    assert ("It went out." in str(server.requests)) == is_sent
