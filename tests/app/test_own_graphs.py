"""`compare FILE.py:NAME`."""

import sys

import pytest

from patternbook.app.errors import WrongCall
from patternbook.kit import SetupError
from tests.comparisons import cases_in, compare
from tests.server import call, reply

GRAPHS = """
import asyncio, os
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

@tool
async def look(key: str) -> str:
    "Look it up."
    return "It is 2."

def agent(model, tools=(look,), prompt=None):
    return create_agent(model, tools, system_prompt=prompt)

def reviewed(model, mode="batched"):
    review = HumanInTheLoopMiddleware({"look": True}, interrupt_mode=mode)
    return create_agent(model, [look], middleware=[review])

def with_a_breakpoint(llm):
    return create_agent(llm, [look], interrupt_before=["tools"])

class State(MessagesState):
    rows: list

def one_node(node):
    return StateGraph(State).add_node("only", node).add_edge(START, "only")

def asking(times=1):
    async def ask(state):
        key = interrupt("Which key?")
        return {"messages": [("ai", await look.ainvoke({"key": key}))], "rows": [[key * times]]}
    return one_node(ask)

async def sleep(state):
    await asyncio.sleep(60)

hanging, leaving = one_node(sleep), one_node(lambda state: exit(1))
own_model = ChatOpenAI(
    model="m", base_url=os.environ["AT"], api_key="k", metadata={"price": (2000, 0)}
)
compiled = create_agent(own_model, [look], checkpointer=InMemorySaver())
number = 7
def broken(model): raise ValueError("no such file")
def nothing(model): pass
"""
# LangChain leaves its other callbacks unstarted when ours ends a run.
pytestmark = pytest.mark.filterwarnings("ignore:coroutine 'ahandle_event'")
LOOKING = reply(None, call("look", {"key": "1"}))
CASE = {"input": "Double 1", "expected": 2, "expected_calls": ["look"]}


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AT", f"{server.address}/v1")
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "mine.py").write_text(GRAPHS)

    def compared(name, case=CASE, on=server, **flags):
        return compare(on, cases_in(tmp_path, case), names=[f"mine.py:{name}"], **flags)

    return compared


def test_it_is_metered_and_traced_like_a_pattern(run, server):
    server.play(LOOKING, reply("It is 2."))
    (line,) = run("agent", prompt=["Be brief."]).lines
    assert (line["score"], server.requests[0]["messages"][0]["content"]) == (1, "Be brief.")
    counts = [line["usage"][name] for name in ("model_calls", "tool_calls", "input_tokens", "cost")]
    assert counts == [2, 1, 200, 0.2]
    assert [one["event"] for one in line["trace"]] == ["task", "reply", "result", "reply", "end"]


@pytest.mark.parametrize(
    ("limit", "reason", "calls"),
    [
        ({"max_model_calls": 3}, "model_call_limit", 3),
        ({"max_tool_calls": 1}, "tool_call_limit", 2),
        ({"max_cost": 0.15}, "cost_limit", 2),
    ],
)
def test_the_limits_end_its_loop(run, server, limit, reason, calls):
    server.play(lambda request: reply(None, call("look", {"key": "1"}, str(len(server.requests)))))
    (line,) = run("agent", **limit).lines
    assert (line["status"], line["reason"], len(server.requests)) == ("stopped", reason, calls)


@pytest.mark.parametrize(
    ("name", "reason"), [("hanging", "time_limit"), ("leaving", "pattern_error")]
)
def test_a_node_that_hangs_or_exits_ends_only_its_run(run, name, reason):
    assert run(name, on=None, timeout=0.3 if name == "hanging" else 60).column("reason") == [reason]


def test_a_compiled_graph_keeps_its_model_and_the_flags_say_so(run, server):
    server.play(LOOKING, reply("It is 2."), LOOKING, reply("It is 2."))
    done = run("compiled", on=None, repeats=2)
    assert [(one["model"], one["score"], one["usage"]["cost"]) for one in done.lines] == [
        (None, 1, 0.4)
    ] * 2
    assert len(server.requests[2]["messages"]) == 1
    with pytest.raises(WrongCall, match="keeps its own model, so --model"):
        run("compiled")
    run("agent", out="out")
    with pytest.raises(WrongCall, match="keeps its own model, so --replay"):
        run("compiled", on=None, replay="out")


def test_a_case_answers_an_interrupt_and_the_states_fields_are_scored(run):
    case = CASE | {"answers": ["k"], "expected_rows": [["kk"]], "settings": {"times": 2}}
    (line,) = run("asking", case, on=None).lines
    assert line["score_by_kind"] == {"contains": 1, "calls": 1, "rows": 1}
    (line,) = run("asking", on=None).lines
    assert (line["status"], line["reason"], line["ran"]) == ("paused", "needs_input", [])


@pytest.mark.parametrize(
    ("script", "runs"), [({}, 0), ({"reject": "look"}, 0), ({"approve": "look"}, 1)]
)
def test_a_breakpoint_is_passed_only_with_approval(run, server, script, runs):
    server.play(LOOKING, reply("It is 2."))
    (line,) = run("with_a_breakpoint", CASE | script).lines
    assert (line["score"], len(line["ran"])) == (runs, runs)


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("agnet", {}, "Did you mean agent"),
        ("", {}, "as in mine.py:agent"),
        ("number", {}, "must be a graph"),
        ("broken", {}, "can't be built: ValueError: no such file"),
        ("nothing", {}, "returned NoneType"),
        ("agent", {"require_approval": ["look"]}, "--require-approval"),
        ("agent", {"tools": ["calculator"], "guard": ["calculator"]}, "--guard"),
        ("broken", {"tools": ["calculator"]}, "None of these patterns takes --tools"),
    ],
)
def test_a_wrong_call_runs_nothing(run, server, name, flags, words):
    with pytest.raises((WrongCall, SetupError), match=words):
        run(name, **flags)
    assert not server.requests


def test_a_gate_for_a_pattern_is_not_left_off_the_graph_beside_it(run, server, tmp_path):
    flags = {"tools": ["calculator"], "require_approval": ["calculator"]}
    with pytest.raises(WrongCall, match=r"can't hold back a call of mine\.py:agent"):
        compare(server, cases_in(tmp_path, CASE), names=["react-agent", "mine.py:agent"], **flags)


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(
    ("script", "status", "runs"),
    [
        ({"approve": "look"}, "answered", 1),
        ({"reject": "look"}, "answered", 0),
        ({"answers": [{"type": "approve"}]}, "paused", 0),
    ],
)
def test_langchains_review_is_decided_by_the_case(run, server, mode, script, status, runs):
    server.play(LOOKING, reply("It is 2."))
    (line,) = run("reviewed", CASE | script | {"settings": {"mode": mode}}).lines
    assert (line["status"], len(line["ran"])) == (status, runs)
