"""Any graph or function is a step, any node is a node, and every option means the same."""

import asyncio
import inspect
import json
from importlib import import_module

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send
from pydantic import BaseModel

from patternbook.app import catalogue
from patternbook.app.conformance.models import Plausible
from patternbook.handoff.team import Agent
from patternbook.kit import (
    Budget,
    Caller,
    Input,
    MeteredGraph,
    Result,
    ScriptedModel,
    SetupError,
    Stop,
    calling,
    finished,
    gave_up,
    metered,
    new_turn,
    or_stop,
)
from patternbook.orchestrator_workers.workers import Worker
from patternbook.prompt_chaining.steps import Step
from patternbook.react_agent.graph import build_graph as build_agent
from patternbook.routing.routes import Route
from patternbook.supervisor.team import Specialist

TASK = {"messages": [("user", "Count the crates.")]}
THREAD = {"configurable": {"thread_id": "t"}}
TAKES_A_STEP = {
    "routing": lambda step: {"routes": {"count": Route("Counts.", step)}},
    "prompt_chaining": lambda step: {"steps": {"count": Step(step)}},
    "parallelization": lambda step: {"sections": {"Count": step}},
    "orchestrator_workers": lambda step: {
        "workers": {"counter": Worker("Counts.", step)},
        "max_subtasks": 1,
    },
    "evaluator_optimizer": lambda step: {"writer": step, "criteria": ["It counts."]},
    "reflection": lambda step: {"agent": step},
    "plan_and_execute": lambda step: {"agent": step, "max_steps": 1},
    "supervisor": lambda step: {"specialists": {"counter": Specialist("Counts.", step)}},
    "handoff": lambda step: {
        "agents": {"counter": Agent("Counts.", step), "desk": Agent("Greets.")}
    },
    "guardrails": lambda step: {"inner": step},
}
around_a_step = pytest.mark.parametrize("name", TAKES_A_STEP)


def around(name, step, **options):
    plausible = Plausible()

    def line(request):
        if "ask_counter" in request.tools and request.messages[-1].type != "tool":
            return calling(("ask_counter", {"task": "Count."}))
        return (
            "817 crates."
            if "817" in request.text and "Schema" not in request.text
            else plausible(request)
        )

    model = ScriptedModel([line])
    build = import_module(f"patternbook.{name}.graph").build_graph
    return build(model, **TAKES_A_STEP[name](step), **options), model


async def count_later(task):
    return "817 crates."


@around_a_step
@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda task: "817 crates.",
        lambda: count_later,
        lambda: build_agent(ScriptedModel(["817 crates."])),
        lambda: create_agent(ScriptedModel(["817 crates."])),
    ],
    ids=["function", "async", "ours", "create_agent"],
)
def test_a_step_is_a_function_or_any_graph_and_its_text_is_streamed_once(agent, name, make):
    graph, _ = around(name, make())
    result = agent.turn(graph, "Count the crates.")
    assert result["status"] == "answered" and "817 crates." in result["answer"]
    parts = graph.stream(TASK, stream_mode="messages", subgraphs=True)
    text = "".join(piece.text for _, (piece, _) in parts if isinstance(piece, AIMessage))
    assert text == result["answer"]


@around_a_step
def test_a_foreign_graph_spends_from_the_budget(agent, name):
    inner = ScriptedModel([lambda request: calling(("note", {"text": str(len(request.messages))}))])
    graph, outer = around(name, create_agent(inner, [agent.note]), budget=Budget(model_calls=5))
    result = agent.turn(graph, "Count the crates.")
    assert result["reason"] == "model_call_limit" and result["usage"]["cost"] is None
    assert result["usage"]["model_calls"] == len(inner.requests) + len(outer.requests) <= 5
    assert result["usage"]["tool_calls"] >= len(agent.notes) > 0


@around_a_step
def test_the_runtime_context_and_the_inner_results_travel_at_any_depth(name):
    def whose(runtime: ToolRuntime) -> str:
        """Say whose depot it is."""
        return f"817 crates of {runtime.context['depot']}"

    agent = build_agent(
        ScriptedModel([calling(("whose", {})), lambda r: r.messages[-1].text]), tools=[whose]
    )
    router, _ = around("routing", agent)
    graph, _ = around(name, router)
    parts = list(
        graph.stream(
            TASK, context={"depot": "Cadiz"}, stream_mode=["custom", "values"], subgraphs=True
        )
    )
    (results,) = parts[-1][2]["inner_results"].values()
    assert results["route"] == "count"
    assert name == "guardrails" or any("Cadiz" in str(data.get("text")) for _, _, data in parts)


@around_a_step
def test_what_is_no_step_is_refused(name):
    with pytest.raises(SetupError, match=r"compile\(\)"):
        around(name, StateGraph(Result))


class Total(BaseModel):
    amount: int


def demo(name, line, **options):
    pattern = catalogue.find(name)
    options |= {"tools": []} if "tools" in pattern.accepts else {}
    build = pattern.load().build
    if name == "reflection":  # its demo takes a file
        build = import_module("patternbook.reflection.graph").build_graph
    graph = build(ScriptedModel([line]), checkpointer=InMemorySaver(), **options)
    return graph.invoke({"messages": [("user", pattern.examples[0]["input"])]}, THREAD)


@pytest.mark.parametrize("name", catalogue.names())
def test_every_pattern_takes_a_response_format_and_a_check(name):
    assert demo(name, Plausible(), response_format=Total)["structured_response"] == Total(amount=1)
    seen = []
    result = demo(name, Plausible(), check=lambda answer: seen.append(answer) or "Say more.")
    assert (result["status"], result["reason"]) == ("stopped", "check_failed") and len(seen) > 2


@pytest.mark.parametrize("name", catalogue.names())
def test_a_pattern_that_takes_tools_takes_their_options(name):
    build = import_module(f"{catalogue.find(name).package}.graph").build_graph
    taken = inspect.signature(build).parameters.keys()
    assert "tools" not in taken or taken >= {"approval", "tool_timeout", "context"}


def in_a_row(*nodes, budget=Budget()):
    graph = MeteredGraph(Result, budget).add_sequence([("start", new_turn), *nodes])
    return graph.add_edge(START, "start").compile(InMemorySaver())


async def with_the_runtime(state, runtime):
    return Command(update=finished(runtime.context or "Done."))


@pytest.mark.parametrize(
    "node",
    [
        lambda state: finished("Done."),
        lambda state, config: finished(config["configurable"]["thread_id"] and "Done."),
        with_the_runtime,
        lambda state: [Command(update=finished("Done."))],
    ],
)
def test_an_ordinary_node_runs_and_its_own_model_calls_count(agent, node):
    model = ScriptedModel(["Hm."])

    def nothing(state):
        model.invoke(state["messages"])

    graph = in_a_row(nothing, ("work", node), budget=Budget(model_calls=1))
    for _ in range(2):
        result = agent.turn(graph, "Go.", THREAD)
        assert (result["answer"], result["usage"]["model_calls"]) == ("Done.", 1)


def test_the_first_node_of_a_plain_graph_may_have_any_name():
    node, caller = metered(Budget(model_calls=1)), Caller(ScriptedModel(["Done."]), Budget())

    async def work(state):
        return finished(or_stop(await caller.write("Go.")).text)

    graph = StateGraph(Result, input_schema=Input)
    graph.add_sequence([("start", node(lambda state: new_turn(state))), ("work", node(work))])
    compiled = graph.add_edge(START, "start").compile(InMemorySaver())
    assert [compiled.invoke(TASK, THREAD)["status"] for _ in range(2)] == ["answered"] * 2


@pytest.mark.parametrize(
    "stops",
    [
        lambda _: {"summary": None} | gave_up(Stop("shut", "It is shut.")),
        lambda _: or_stop(Stop("shut", "It is shut.")),
    ],
)
def test_a_stop_of_the_users_own_takes_no_edge(agent, stops):
    graph = MeteredGraph(Result).add_sequence(
        [("start", new_turn), ("stops", stops), ("next", lambda _: 1 / 0)]
    )
    graph.add_conditional_edges("stops", lambda _: 1 / 0, ["next", END])
    result = agent.turn(graph.add_edge(START, "start").compile(), "Go.")
    assert (result["status"], result["reason"], result["answer"]) == (
        "stopped",
        "shut",
        "It is shut.",
    )


def test_a_stop_in_parallel_branches_ends_the_turn_once(agent):
    async def branch(number):
        await asyncio.sleep(0.01 * number)
        return or_stop(Stop("shut") if number < 2 else None)

    graph = MeteredGraph(Result).add_node("start", new_turn)
    graph.add_sequence([branch, ("join", lambda _: 1 / 0)])
    graph.add_conditional_edges(
        "start", lambda _: [Send("branch", n) for n in range(3)], ["branch"]
    )
    result = agent.turn(graph.add_edge(START, "start").compile(), "Go.")
    assert result["reason"] == "shut" and len(result["messages"]) == 2
    assert json.dumps(result["usage"])
