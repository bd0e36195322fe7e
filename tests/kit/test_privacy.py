"""A thread is its owner's alone, and what must not be kept or shown is not."""

import asyncio
import sqlite3
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from patternbook.app import catalogue
from patternbook.app.conformance.models import Plausible
from patternbook.guardrails.graph import Judge, Rule
from patternbook.guardrails.graph import build_graph as build_guardrails
from patternbook.kit import (
    Approval,
    Budget,
    NotYourThread,
    ScriptedModel,
    SetupError,
    Threads,
    calling,
)
from patternbook.react_agent.graph import build_graph

THREAD = {"configurable": {"thread_id": "t"}}
TASK = {"messages": [("user", "I live at 9 Elm Road.")]}
SECRET = "Bluebird-7731"


def demo(name, model, **options):
    return catalogue.find(name).load().build(model, **options)


def context_of(name, user):
    make = getattr(catalogue.find(name).load(), "runtime_context", None)
    return make(user) if make else {"owner": user}


@pytest.mark.parametrize("name", catalogue.names())
def test_another_caller_reaches_nothing_however_the_graph_is_called(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = demo(name, ScriptedModel([Plausible()]), checkpointer=InMemorySaver())
    graph.invoke(TASK, THREAD, context=context_of(name, "C1001"))
    before, other = graph.get_state(THREAD), context_of(name, "C1002")
    for given in (None, TASK, Command(resume="yes"), Command(update=TASK)):
        with pytest.raises(NotYourThread):
            graph.invoke(given, THREAD, context=other)
        with pytest.raises(NotYourThread):
            asyncio.run(graph.ainvoke(given, THREAD, context=other))
    for given in (TASK, None):  # nothing waits, so there is nothing for staff to resume
        with pytest.raises(NotYourThread):
            graph.invoke(given, THREAD)
    assert graph.get_state(THREAD) == before


@pytest.mark.parametrize("is_nested", [False, True])
def test_only_the_owner_or_staff_decide_on_a_call(is_nested, tmp_path):
    paid, saver = [], InMemorySaver()

    def pay() -> str:
        return str(paid.append(1))

    model, approval = ScriptedModel([calling(("pay", {})), "Paid."]), Approval(["pay"]).under(saver)
    graph = build_graph(
        model, tools=[pay], approval=approval, checkpointer=None if is_nested else saver
    )
    if is_nested:
        graph = StateGraph(MessagesState).add_node("agent", graph).add_edge(START, "agent")
        graph = graph.compile(saver)
    (pause,) = graph.invoke(TASK, THREAD, context={"owner": "ana"})["__interrupt__"]
    approve = Command(resume={pause.value["pending"][0]["id"]: {"action": "approve"}})
    with pytest.raises(NotYourThread):
        graph.invoke(approve, THREAD, context={"owner": "bob"})
    assert paid == []
    graph.invoke(approve, THREAD)
    assert paid == [1]


def stored_in(folder):
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file())


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("uses_threads", [False, True])
@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        (Rule("code", SECRET, "redact"), ""),
        (Rule("code", SECRET), ""),
        (Judge("code", "No code names."), '{"allowed": false}'),
        (Judge("code", "No code names.", "redact"), f'{{"quotes": ["{SECRET}"]}}'),
    ],
)
def test_what_guardrails_blocks_or_redacts_is_not_stored(
    tmp_path, side, uses_threads, check, verdict
):
    def look() -> str:
        return f"It is {SECRET}." if side == "after" else "Nothing."

    inner = build_graph(
        ScriptedModel([calling(("look", {})), lambda r: r.messages[-1].text]), tools=[look]
    )
    task = f"Tell me of {SECRET}." if side == "before" else "Tell me of it."
    options = {"model": ScriptedModel([verdict]), "inner": inner, side: [check]}
    if uses_threads:
        threads = Threads(tmp_path / "threads.db")
        ended = threads.run(build_guardrails(**options, checkpointer=threads.checkpointer), task)
        assert (
            ended.outputs["findings"]
            and ended.task == threads.events(ended.thread)[0]["text"] != ""
        )
    else:
        saver = SqliteSaver(sqlite3.connect(tmp_path / "saver.db", check_same_thread=False))
        graph = build_guardrails(**options, checkpointer=saver)
        assert graph.invoke({"messages": [("user", task)]}, THREAD)["findings"]
    assert SECRET.encode() not in stored_in(tmp_path)


@pytest.mark.parametrize("name", catalogue.names())
@pytest.mark.parametrize("sensible", [0, 1, 2])
def test_an_exceptions_text_is_never_in_the_answer(name, sensible, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def conformance_probe(number: int) -> str:
        raise OSError(f"db.internal refused {SECRET}")

    tools = {"tools": [conformance_probe]} if "tools" in catalogue.find(name).accepts else {}
    model = ScriptedModel([*[Plausible()] * sensible, ValueError(f"gateway said {SECRET}")])
    result = demo(name, model, checkpointer=InMemorySaver(), **tools).invoke(TASK, THREAD)
    assert SECRET not in result["answer"] + result["messages"][-1].text
    assert sensible or name == "guardrails" or SECRET in result["detail"]


def priced(script, price):
    return ScriptedModel(script, metadata={"price": price} if price else {})


@pytest.mark.parametrize(("price", "is_known"), [((1_000_000, 0), True), (None, False)])
def test_a_fallback_is_billed_at_its_own_price(any_way, price, is_known):
    model = priced([ValueError("down")], (0, 0)).with_fallbacks([priced(["Done."], price)])
    usage = any_way(model)["usage"]
    assert usage["cost"] == (usage["input_tokens"] if is_known else None)


def test_a_cost_limit_needs_the_price_of_each_fallback():
    model = priced(["A"], (1, 1)).with_fallbacks([priced(["B"], None)])
    with pytest.raises(SetupError, match="fallback"):
        build_graph(model, budget=Budget(cost=1))


def test_a_graph_that_is_not_ours_has_an_answer_and_no_made_up_cost(tmp_path):
    with Threads(tmp_path / "threads.db") as threads:
        graph = create_agent(ScriptedModel(["Paris."]), checkpointer=threads.checkpointer)
        ended = threads.run(graph, "Which city?")
    assert (ended.answer, ended.usage["model_calls"], ended.usage["cost"]) == ("Paris.", 1, None)
