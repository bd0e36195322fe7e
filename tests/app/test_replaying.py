"""`--replay`, `--baseline`, scoring again and adding a row."""

import json
import shutil
import sys

import pytest

from patternbook.app import catalogue
from patternbook.app.errors import WrongCall
from tests.command import ROOT
from tests.comparisons import cases_in, compare
from tests.e2e.manual.stand_ins import AnyModel
from tests.kit.test_providers import PROVIDERS, model_of
from tests.server import call, error, reply

LOOK = {"name": "look", "description": "Look it up.", "result": "It is 2."}
LOOK["parameters"] = {"properties": {"key": {"type": "string"}}}
CASE = {"input": "Double 1", "expected": 2, "tools": [LOOK]}
LOOKS_UP = (reply(None, call("look", {"key": "1"})), reply("It is 2."))
AGENT, ONE_CALL = {"names": ["react-agent"]}, {"names": ["single-call"]}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def assert_replays(server, cases, names, live={}, **flags):  # noqa: B006
    recorded = compare(server, cases, names=names, out="out", **live, **flags)
    server.play()
    replayed = compare(None, cases, names=names, replay="out", **flags)
    assert not server.requests
    for column in ("detail", "answer", "status", "score"):
        assert replayed.column(column) == recorded.column(column)
    for now, then in zip(replayed.column("calls"), recorded.column("calls"), strict=True):
        assert sorted(map(str, now)) == sorted(map(str, then))  # branches end in any order
    for name in ("tokens", "cost", "model_calls"):
        assert [r[name] for r in replayed.summary["rows"]] == [
            r[name] for r in recorded.summary["rows"]
        ]
    return replayed


@pytest.mark.slow
def test_every_pattern_replays(server, tmp_path):
    server.play(AnyModel())
    cases = cases_in(tmp_path, {"input": "I live in Oslo. Use the calculator."})
    assert "failed" not in assert_replays(server, cases, catalogue.names()).column("status")


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["anthropic", "google", "ollama"])
def test_each_providers_recording_replays(server, tmp_path, provider):
    says = PROVIDERS[provider]
    model_of(provider, server, says(arguments={"key": "1"}), says("It is 2."))
    cases = cases_in(tmp_path, CASE | {"tools": [LOOK | {"name": "note"}]})
    live = {"model": [f"{provider}:m"], "base_url": [server.address]}
    (line,) = assert_replays(server, cases, ["react-agent"], live).lines
    assert (line["score"], len(line["ran"])) == (1, 1)


@pytest.mark.parametrize("tool_calling", ["text", "auto"])
def test_text_tool_calling_replays_also_where_the_server_forced_it(server, tmp_path, tool_calling):
    refusal = [error(400, "This model does not support tools.")] * (tool_calling == "auto")
    action = reply('Action: look\nAction Input: {"key": "1"}')
    server.play(*refusal, action, reply("Final Answer: It is 2."))
    live = {"tool_calling": tool_calling}
    (line,) = assert_replays(server, cases_in(tmp_path, CASE), ["react-agent"], live).lines
    assert (line["score"], len(line["ran"])) == (1, 1)


TYPED = """
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel
from patternbook.kit import ScriptedModel

class Sum(BaseModel):
    "A sum."
    total: int

def look(key: str, page: int = 1) -> str:
    "Look it up."

def one_node(node):
    return StateGraph(MessagesState).add_node("only", node).add_edge(START, "only")

def typed(model):
    asking = model.with_structured_output(Sum)
    return one_node(lambda s: {"messages": [("ai", str(asking.invoke(s["messages"]).total))]})

def agent(model):
    return create_agent(model, [look], response_format=ProviderStrategy(Sum))

def streaming(model):
    return one_node(lambda s: {"messages": [("ai", "".join(c.text for c in model.stream("Go.")))]})

def stubborn(model):
    return one_node(lambda state: {"messages": [ScriptedModel(["2"]).invoke("Go.")]})
"""


def test_typed_and_streamed_calls_of_the_users_graph_replay(server, tmp_path):
    (tmp_path / "own.py").write_text(TYPED)
    server.play(reply('{"total": 2}'))
    names, cases = (
        [f"own.py:{n}" for n in ("typed", "agent", "streaming")],
        cases_in(tmp_path, CASE),
    )
    assert assert_replays(server, cases, names).column("score") == [1, 1, 1]


def test_a_replay_lets_no_other_model_be_called(server, tmp_path):
    (tmp_path / "own.py").write_text(TYPED)
    flags = {"cases": cases_in(tmp_path, CASE), "names": ["own.py:stubborn"]}
    compare(server, **flags, out="out")
    assert "a model of its own" in compare(None, **flags, replay="out").lines[0]["detail"]


@pytest.mark.parametrize(
    ("case", "flags", "change"),
    [
        (
            {"input": "Double 2"},
            {},
            """1: The user's message changed from "Double 1" to "Double 2".""",
        ),
        (
            {"tools": [LOOK | {"result": "3"}]},
            {},
            '2: The result of look changed from "It is 2." to',
        ),
        ({"tools": [LOOK | {"parameters": {}}]}, {}, "1: The parameters of look changed"),
        ({"tools": [LOOK | {"name": "see"}]}, {}, "1: The tool look is gone. The tool see is new."),
        ({}, {"prompt": ["Be rude."]}, "1: The system prompt changed"),
        ({"id": "new", "input": "Other"}, {}, "This run was not recorded."),
    ],
)
def test_a_replay_says_which_request_changed(server, tmp_path, case, flags, change):
    compare(server.play(*LOOKS_UP), cases_in(tmp_path, CASE), **AGENT, out="out")
    done = compare(None, cases_in(tmp_path, CASE | case), **AGENT, **flags, replay="out")
    assert (done.code, done.column("reason")) == (1, ["request_changed"])
    assert change in done.lines[0]["detail"]


def test_the_judges_verdicts_are_replayed(server, tmp_path):
    def answer(request):
        marked = request["messages"][-1]["content"].partition("Answer to mark")[2]
        verdict = json.dumps({"reason": "", "verdict": "right" if "2" in marked else "wrong"})
        return reply(verdict if marked else "It is 2.")

    server.play(answer)
    cases = cases_in(tmp_path, CASE)
    done = assert_replays(server, cases, ["single-call"], score=["judge"])
    assert done.column("score") == [1] and done.summary["judge"]["is_reliable"]


def doubles(folder, numbers):
    return cases_in(folder, *({"input": f"Double {n}", "expected": 2 * n} for n in numbers))


def right_for(*numbers):
    def answer(request):
        number = int(request["messages"][-1]["content"].split()[-1])
        return reply(f"It is {2 * number if number in numbers else -1}.")

    return answer


@pytest.mark.parametrize(
    ("right_now", "broke", "mended", "code"),
    [([1], 5, 0, 1), ([1, 7], 5, 1, 0)],
)
def test_only_a_clear_regression_fails(server, tmp_path, right_now, broke, mended, code):
    compare(
        server.play(right_for(*range(7))), doubles(tmp_path, range(1, 8)), **ONE_CALL, out="old"
    )
    before = {file: file.read_bytes() for file in tmp_path.glob("old/*.*")}
    # A new first case gives each of the others another id.
    done = compare(
        server.play(right_for(*right_now)), doubles(tmp_path, range(8)), **ONE_CALL, baseline="old"
    )
    (row,) = done.summary["baseline"]["rows"]
    assert (row["cases"], len(row["broke"]), len(row["mended"]), done.code) == (
        7,
        broke,
        mended,
        code,
    )
    assert before == {file: file.read_bytes() for file in tmp_path.glob("old/*.*")}


def test_a_baseline_that_can_not_judge_is_refused(server, tmp_path):
    compare(server.play(right_for(1)), doubles(tmp_path, [1]), **ONE_CALL, out="old")
    server.play()
    for number, flags, words in [
        (2, {}, "none of these rows on these cases"),
        (1, {"out": "old"}, "would replace"),
        (1, {"score": ["judge"]}, "Score it first"),
        (1, {"baseline": "."}, "holds no results"),
    ]:
        with pytest.raises(WrongCall, match=words):
            compare(server, doubles(tmp_path, [number]), **ONE_CALL, **{"baseline": "old"} | flags)


def test_scoring_again_runs_nothing_and_keeps_the_earlier_scores(server, tmp_path):
    cases = doubles(tmp_path, [1, 2])
    compare(server.play(right_for(1)), cases, **ONE_CALL, score=["exact"], out="out")
    server.play()
    assert compare(None, score=["number"], out="out").column("score") == [1, 0]
    assert compare(None, out="out").summary["score"] == "number"
    assert compare(None, out="out/earlier/1").column("score") == [0, 0]
    corrected = cases_in(tmp_path, *({"input": f"Double {n}", "expected": -1} for n in (1, 2)))
    assert compare(None, corrected, score=["number"], out="out").column("score") == [0, 1]
    assert compare(server, cases, **ONE_CALL, score=["number"], out="out").column("score") == [1, 0]
    assert not server.requests


def test_a_row_is_added_to_a_finished_comparison(server, tmp_path):
    cases = doubles(tmp_path, [1, 2])
    compare(server.play(right_for(1)), cases, **ONE_CALL, out="out")
    done = compare(server.play(right_for(1, 2)), cases, **ONE_CALL, model=["openai:b"], out="out")
    assert [(row["name"], row["accuracy"]) for row in done.summary["rows"]] == [
        ("single-call / openai:scripted", 0.5),
        ("single-call / openai:b", 1),
    ]
    assert len(compare(server, cases, **ONE_CALL, out="out").lines) == 4
    assert len(server.requests) == 2
    with pytest.raises(WrongCall, match="its case '1' is not in the task file"):
        compare(server, doubles(tmp_path, [3]), **AGENT, out="out")
    with pytest.raises(WrongCall, match="what differs: max-tokens"):
        compare(server, cases, **ONE_CALL, max_tokens=9_000, out="out")


def stored(name):
    return str(shutil.copytree(ROOT / "tests/fixtures" / name, name))


def test_version_1_opens_whole_is_scored_again_and_is_a_baseline(server, tmp_path):
    old = stored("comparison-format-1-agents")
    before = list(map(json.loads, (tmp_path / old / "results.jsonl").read_text().splitlines()))
    assert compare(None, out=old).lines == before

    rows = [{"id": f"c{n}", "input": f"Double {n}", "expected": 2 * n} for n in range(1, 7)]
    flags = {"score": ["number"], "baseline": old}
    done = compare(server.play(right_for()), cases_in(tmp_path, *rows), **AGENT, **flags)
    assert (done.code, len(done.summary["baseline"]["rows"][0]["broke"])) == (1, 6)

    cases = cases_in(tmp_path, *(row | {"expected_calls": ["calculator"]} for row in rows))
    done = compare(None, cases, score=["calls", "number"], out=old)
    assert [row["accuracy_by_kind"] for row in done.summary["rows"]] == [
        {"calls": 0, "number": 0.5},
        {"calls": 1, "number": 1},
    ]
    assert done.column("trace") == [line["trace"] for line in before]
    with pytest.raises(WrongCall, match="holds no recorded replies"):
        compare(None, cases, **AGENT, replay=old)


def test_version_2_replays(tmp_path):
    cases = cases_in(tmp_path, {"id": "c1", "input": "Double 1", "expected": 2})
    folder = stored("comparison-format-2")
    done = compare(None, cases, **ONE_CALL, prompt=["Be exact."], replay=folder, baseline=folder)
    assert (done.code, done.column("answer")) == (0, ["It is 2."])
