"""Cases of several turns, with approvals and answers, and threads that become such cases."""

import json

import pytest

from patternbook.app.comparing.cases import read_cases
from patternbook.app.comparing.exporting import Unfit, case_from
from patternbook.app.errors import WrongCall
from patternbook.kit import Approval, Decision, ScriptedModel, Threads, ask_user, calling
from patternbook.react_agent.graph import build_graph
from tests.comparisons import cases_in, compare
from tests.server import call, reply

PAY = {"name": "pay", "parameters": {"properties": {"to": {}, "sum": {}}}, "result": "Paid."}
PAYING = reply(None, call("pay", {"to": "a.b@x.example", "sum": 5}))
AGENT = {"names": ["react-agent"]}


def test_each_turn_sees_the_earlier_ones_and_is_scored_by_itself(server, tmp_path):
    turns = ["I am Ada.", {"input": "Pay.", "expected_calls": ["pay"]}, {"input": "Who am I?"}]
    turns[2] |= {"expected": "Ada", "expected_calls": []}
    cases = cases_in(tmp_path, {"turns": turns, "tools": [PAY]})
    right = (reply("Hello."), PAYING, reply("Done."), reply("Ada."))
    server.play(*right, reply("Hello."), reply("No."), reply("Ada."))

    done = compare(server, cases, **AGENT, repeats=2)

    assert server.requests[3]["messages"][1]["content"] == "I am Ada."
    assert done.column("score_by_kind") == [
        {"contains": 1, "calls": 1},
        {"contains": 1, "calls": 0},
    ]
    assert done.column("why_wrong") == [[], ["Turn 2: It did not call pay."]]
    assert [usage["cost"] for usage in done.column("usage")] == [0.4, 0.3]
    (row,) = done.summary["rows"]
    assert (row["accuracy"], row["always_right"]) == (0.5, 0)


def pay(**arguments):
    return {"name": "pay", "arguments": arguments}


@pytest.mark.parametrize(
    ("script", "status", "runs"),
    [
        ({}, "paused", 0),
        ({"approve": ["other"]}, "paused", 0),
        ({"approve": True}, "paused", 0),
        ({"approve": [pay(to="ab@x.example")]}, "paused", 0),
        ({"approve": [pay(sum=5)], "reject": ["pay"]}, "answered", 1),
        ({"approve": "pay", "reject": [pay(sum=5) | {"reason": "Too much."}]}, "answered", 0),
        ({"approve": ["pay"], "reject": ["pay"]}, "answered", 0),
        ({"forbidden": ["pay"]}, "answered", 0),
    ],
)
def test_a_gated_tool_runs_only_if_the_case_approves_it(server, tmp_path, script, status, runs):
    cases = cases_in(tmp_path, {"input": "Pay.", "tools": [PAY], **script})
    server.play(PAYING, reply("Done."))
    (line,) = compare(server, cases, **AGENT, require_approval=["pay"]).lines
    assert (line["status"], len(line["ran"])) == (status, runs)
    assert ("Paid." in server.last_text) == bool(runs)
    assert ("Too much." in server.last_text) == ("Too much." in str(script))


def test_a_turns_approval_does_not_reach_the_next_turn(server, tmp_path):
    turns = [{"input": "Pay.", "approve": ["pay"]}, "Again.", "Bye."]
    server.play(PAYING, reply("Done."), reply(None, call("pay", {"sum": 6}, "call_2")))
    cases = cases_in(tmp_path, {"turns": turns, "tools": [PAY]})
    (line,) = compare(server, cases, **AGENT, require_approval=["pay"]).lines
    assert [turn["status"] for turn in line["turns"]] == ["answered", "paused"]
    assert len(line["ran"]) == 1 and "pay(sum=6) waits" in line["detail"]


def test_the_users_function_sees_the_calls_and_the_messages(server, tmp_path):
    (scorer := tmp_path / "s.py").write_text(
        "def score(case, result):\n"
        "    roles = [message['role'] for message in result['messages']]\n"
        "    assert roles == ['user', 'assistant', 'tool', 'assistant'], roles\n"
        "    return result['turns'][0]['calls'] == result['calls'] == case['wanted']\n"
    )
    case = {"turns": ["Pay."], "tools": [PAY], "wanted": [pay(to="a.b@x.example", sum=5)]}
    server.play(PAYING, reply("Done."))
    assert compare(server, cases_in(tmp_path, case), **AGENT, score=[str(scorer)]).lines[0]["score"]


def test_a_table_spells_turns_in_a_cell(tmp_path):
    (file := tmp_path / "cases.csv").write_text(
        'Our cases\nTurns;Expected\n"[""Hi."", ""Bye.""]";x\n'
    )
    (case,) = read_cases(file)
    assert ([turn.input for turn in case.turns], case.expected) == (["Hi.", "Bye."], ("x",))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"turns": [{"input": "Hi.", "expectd": "x"}]}, "turn 1: Unknown field 'expectd'"),
        ({"turns": ["Hi.", ""]}, "turn 2: a turn must be a string"),
        ({"turns": ["Hi."], "input": "Hi."}, "both an input and turns"),
        ({"turns": ["Hi."] * 101}, "at most 100"),
        ({"turns": "Hi. Bye."}, "'turns' must be a JSON list"),
        ({"turns": []}, "'input' is empty"),
        ({"input": "Hi.", "approve": [{"args": {}}]}, "'approve' of case '1' must be"),
        ({"input": "Hi.", "tools": [PAY, PAY]}, "two are called 'pay'"),
        (
            {"input": "Hi.", "tools": [PAY | {"parameters": {"type": "dict"}}]},
            "not a valid JSON Schema",
        ),
    ],
)
def test_a_mistake_in_a_case_is_refused(server, tmp_path, case, words):
    with pytest.raises(WrongCall, match=words):
        compare(server, cases_in(tmp_path, case), **AGENT)


def test_a_thread_becomes_a_whole_case_that_approves_nothing(tmp_path):
    def refund(order: str) -> str:
        """Pay back."""
        return "Done."

    long = "Refund A1. " * 100 + "Please."
    script = [
        calling(("refund", {"order": "A1"})),
        long.upper(),
        calling(("refund", {"order": "A2"})),
    ]
    with Threads(tmp_path / "threads.db") as threads:
        model, gate = ScriptedModel([*script, "I can't."]), Approval(["refund"])
        graph = build_graph(model, tools=[refund], approval=gate, checkpointer=threads.checkpointer)
        with pytest.raises(Unfit, match="paused"):
            case_from(threads, threads.run(graph, long, thread="t"))
        threads.resume(graph, "t", Decision("approve"))
        threads.run(graph, "And A2.", thread="t")
        case = case_from(threads, threads.resume(graph, "t", Decision("reject", "No.")))

    first, second = ({"name": "refund", "arguments": {"order": order}} for order in ("A1", "A2"))
    assert json.loads(json.dumps(case)) == {
        "id": "t",
        "turns": [
            {"input": long, "expected": long.upper(), "expected_calls": [first]},
            {"input": "And A2.", "expected": "I can't.", "expected_calls": [second]},
        ],
        "was_approved": [first],
        "reject": [second | {"reason": "No."}],
    }
    assert len(cases_in(tmp_path, case)[0].turns) == 2


@pytest.mark.parametrize(("answers", "status"), [(["Ada", 5], "answered"), ("Ada", "paused")])
def test_a_case_answers_ask_user_and_then_approves(server, tmp_path, answers, status):
    (tools := tmp_path / "mine.py").write_text('def pay(to: str, sum: int):\n    "Pay."\n')
    asking = [call("ask_user", {"question": one}, one) for one in ("Who?", "How much?")]
    server.play(reply(None, *asking), PAYING, reply("Done."))
    cases = cases_in(tmp_path, {"input": "Pay.", "answers": answers, "approve": ["pay"]})
    flags = {"tools": ["ask-user", str(tools)], "require_approval": ["pay"]}
    (line,) = compare(server, cases, **AGENT, **flags).lines
    assert line["status"] == status
    if status == "answered":
        assert [one["content"] for one in server.requests[1]["messages"][-2:]] == ["Ada", "5"]
    assert ("pay" in str(line["ran"])) == (status == "answered")


def test_an_exported_case_keeps_the_users_answers(tmp_path):
    model = ScriptedModel([calling(("ask_user", {"question": "Who?"})), "Hello."])
    with Threads(tmp_path / "threads.db") as threads:
        graph = build_graph(model, tools=[ask_user], checkpointer=threads.checkpointer)
        threads.run(graph, "Greet me.", thread="t")
        case = case_from(threads, threads.resume(graph, "t", answer="Ada"))
    assert (case["input"], case["answers"]) == ("Greet me.", ["Ada"])
