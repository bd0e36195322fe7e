"""What a service needs of `Threads`: questions, side turns, limits and events."""

import asyncio
import time
from dataclasses import dataclass
from typing import get_args, get_type_hints

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langgraph.config import get_stream_writer
from langgraph.types import Command, interrupt

from patternbook.kit import (
    Approval,
    ApprovalWaiting,
    Budget,
    Decision,
    ScriptedModel,
    SetupError,
    Threads,
    TurnEvent,
    ask_user,
    calling,
    read_only,
)
from patternbook.react_agent.graph import build_graph
from patternbook.reflection.graph import build_graph as reflection
from tests.kit.test_threads import APPROVE, PAY, payer

THREAD = {"configurable": {"thread_id": "t"}}
ASK = calling(("ask_user", {"question": "Which?", "choices": ["Red", "Blue"]}))
TWO = calling(("pay", {"amount": 5}), ("pay", {"amount": 6}))


@pytest.fixture
def threads(db):
    with Threads(db) as store:
        yield store


def agent(threads, script, *tools, **options):
    model = script if isinstance(script, ScriptedModel) else ScriptedModel([*script, "Done."])
    return build_graph(model, tools=tools, checkpointer=threads.checkpointer, **options)


def paying(paid):
    def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return "Paid."

    return pay


def test_the_agent_asks_and_gets_its_answer(threads):
    graph = agent(threads, [ASK], ask_user)
    [question] = threads.run(graph, "Go.", thread="t").questions
    assert (question["text"], question["choices"]) == ("Which?", ["Red", "Blue"])
    assert threads.resume(graph, "t").status == "paused" and threads.waiting()
    for wrong in ({"answer": 5}, {"answer": "Red", "question": "other"}, {"decision": APPROVE}):
        with pytest.raises(SetupError):
            threads.resume(graph, "t", **wrong)
    assert threads.resume(graph, "t", answer="Green").status == "answered"
    assert threads.messages(graph, "t")[-2].text == "Green" and not threads.waiting()


def test_two_questions_at_once_get_their_own_answers(threads):
    def count() -> int:
        time.sleep(0.05)  # the second call would get to its question first
        return interrupt("How many?", response_schema={"type": "integer"})

    graph = agent(
        threads, [calling(("count", {}), ("ask_user", {"question": "Who?"}))], ask_user, count
    )
    now, answers = threads.run(graph, "Go.", thread="t"), {"Who?": "Me", "How many?": 0}
    while now.questions:
        now = threads.resume(graph, "t", answer=answers.pop(now.questions[0]["text"]))
    assert [one.text for one in threads.messages(graph, "t")[-3:]] == ["0", "Me", "Done."]


def test_questions_beside_an_approved_call_get_their_own_answers(threads):
    asking = [("ask_user", {"question": one}) for one in "abc"]
    reply, paid = calling(*asking, ("pay", {"amount": 1})), []
    graph = agent(threads, [reply], ask_user, paying(paid), approval=Approval(["pay"]))
    threads.run(graph, "Go.", thread="t")
    now = threads.resume(graph, "t", APPROVE)
    while now.questions:
        now = threads.resume(graph, "t", answer=now.questions[0]["text"].upper())
    results = threads.messages(graph, "t")[-5:-2]
    assert [(one.text, one.additional_kwargs) for one in results] == [(x, {}) for x in "ABC"]
    assert paid == [1]


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_create_agents_approval_is_listed_and_decided(threads, mode, is_nested):
    paid, saver = [], {"checkpointer": threads.checkpointer}
    allowed = {"pay": {"allowed_decisions": ["edit", "reject"]}}
    review = HumanInTheLoopMiddleware(allowed, interrupt_mode=mode)
    model, own = ScriptedModel([TWO, "Done."]), {} if is_nested else saver
    graph = create_agent(model, [paying(paid)], middleware=[review], **own)
    if is_nested:
        graph = reflection(model, agent=graph, check=lambda _: True, **saver)
    pending = threads.run(graph, "Go.", thread="t").pending
    first, second = (
        call["id"] for call in sorted(pending, key=lambda call: call["args"]["amount"])
    )
    with pytest.raises(SetupError):
        threads.resume(graph, "t", APPROVE)
    if not is_nested:
        with pytest.raises(ApprovalWaiting):
            threads.run(graph, "Any news?", thread="t")
    assert len(threads.resume(graph, "t", Decision("reject"), calls=[first]).pending) == 1
    done = threads.resume(graph, "t", Decision("edit", args={"amount": 1}), calls=[second])
    assert (done.answer, paid, threads.waiting()) == ("Done.", [1], [])


def test_a_thread_that_was_resumed_on_the_graph_is_not_listed_as_paused(threads):
    graph = agent(threads, [ASK, PAY], ask_user, paying([]), approval=Approval(["pay"]))
    threads.run(graph, "Go.", thread="t")
    graph.invoke(Command(resume="Red"), THREAD)
    assert (threads.get("t").questions, len(threads.get("t").pending)) == ([], 1)
    graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert (threads.get("t").status, threads.get("t").answer) == ("answered", "Done.")


def test_langchains_decisions_count_only_if_each_call_has_a_valid_one(threads):
    graph, paid = payer(threads, TWO)
    [pause] = graph.invoke({"messages": [("user", "Go.")]}, THREAD)["__interrupt__"]
    assert [one["args"] for one in pause.value["action_requests"]] == [{"amount": 5}, {"amount": 6}]
    approve, reject = {"type": "approve"}, {"type": "reject", "message": "Too much."}
    edit = lambda amount, name="pay": {  # noqa: E731
        "type": "edit",
        "edited_action": {"name": name, "args": {"amount": amount}},
    }
    for unclear in ([approve], [approve, edit("x")], [approve, edit(1, "other")], "approve"):
        [pause] = graph.invoke(Command(resume={"decisions": unclear}), THREAD)["__interrupt__"]
        assert len(pause.value["pending"]) == 2 and pause.value["fault"] and not paid
    result = graph.invoke(Command(resume={"decisions": [reject, edit(1)]}), THREAD)
    assert paid == [1] and "Too much." in result["messages"][2].text


def test_langchains_decisions_never_cover_a_call_that_was_not_shown(threads):
    paid, model = [], ScriptedModel([PAY, calling(("pay", {"amount": 9})), "Done."])
    options = {"approval": Approval(["pay"]), "checkpointer": threads.checkpointer}
    graph = reflection(model, tools=[paying(paid)], check=lambda _: True, **options)
    [call] = threads.run(graph, "Go.", thread="t").pending
    threads.ledger.decide("t", call, APPROVE)  # someone else was quicker
    result = graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert paid == [5] and result["__interrupt__"]


def test_a_side_turn_only_reads_and_joins_the_history_later(threads):
    paid, noted = [], []

    @read_only
    def look():
        return "In the queue."

    def note():
        noted.append(1)

    tries = calling(("look", {}), ("note", {}), ("pay", {"amount": 5}))
    model = ScriptedModel([PAY, tries, "It waits.", "Still.", "Paid.", "Bye."])
    graph = agent(threads, model, paying(paid), look, note, approval=Approval(["pay"]))
    paused = threads.run(graph, "Pay.", thread="t")
    side = threads.run(graph, "Any news?", thread="t")
    assert (side.status, side.answer, side.pending) == ("paused", "It waits.", paused.pending)
    assert "In the queue." in model.requests[-1].text and not paid and not noted
    assert asyncio.run(threads.arun(graph, "And now?", thread="t")).answer == "Still."
    assert "It waits." in model.requests[-1].text and threads.get("t") == paused
    assert (threads.resume(graph, "t", APPROVE).answer, paid) == ("Paid.", [5])
    threads.run(graph, "Thanks.", thread="t")
    said = [one.text for one in threads.messages(graph, "t") if one.type == "human"]
    assert said == ["Pay.", "Any news?", "And now?", "Thanks."]


def test_a_requests_budget_lasts_through_a_pause_and_no_longer(threads):
    graph, paid = payer(threads, PAY, calling(("pay", {"amount": 6})))
    threads.run(graph, "Pay.", thread="t", budget=Budget(tool_calls=1))
    assert (threads.resume(graph, "t", APPROVE).reason, paid) == ("tool_call_limit", [5])
    assert threads.run(graph, "Again.", thread="t").limits == {}


def test_a_limit_on_cost_is_never_ignored(db):
    with Threads(db) as free, Threads(db, daily_limit=1) as limited:
        assert free.run(agent(free, []), "Go.", budget=Budget(cost=1)).reason == "cost_limit"
        assert limited.run(agent(limited, []), "Go.").reason == "daily_limit"
        foreign = create_agent(ScriptedModel(["Hi."]), checkpointer=limited.checkpointer)
        with pytest.raises(SetupError, match="MeteredGraph"):
            limited.run(foreign, "Go.")


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_daily_limit_is_each_owners_own_and_ends_at_midnight(db, monkeypatch, is_nested):
    with Threads(db, daily_limit=0.6) as threads:
        model = ScriptedModel(["word " * 100], metadata={"price": (0, 1000)})
        graph = agent(threads, model)
        if is_nested:
            options = {"agent": create_agent(model), "checkpointer": threads.checkpointer}
            graph = reflection(model, check=lambda _: True, **options)

        def run(owner):
            return threads.run(graph, "Go.", context={"owner": owner})

        first = run("ann")
        assert threads.spent_today("ann") == pytest.approx(first.usage["cost"]) != 0
        assert (run("ann").reason, run("bo").reason) == ("daily_limit", None)
        monkeypatch.setattr("patternbook.kit.threads.spending._today", lambda: "2999-01-01")
        assert run("ann").status == "answered"


def test_an_approved_tool_gets_the_owner_and_its_dependencies(db):
    @dataclass
    class Caller:
        owner: str
        books: list

    @tool
    def pay(amount: int, runtime: ToolRuntime) -> str:
        """Pay."""
        runtime.context.books.append((runtime.context.owner, amount))

    books = []
    with Threads(db, context_for=lambda owner: Caller(owner, books)) as threads:
        graph = agent(threads, [PAY], pay, approval=Approval(["pay"]))
        assert threads.run(graph, "Pay.", thread="t", context=Caller("ann", [])).owner == "ann"
        threads.resume(graph, "t", APPROVE)
    assert books == [("ann", 5)]


def test_events_come_typed_and_the_turn_outlives_its_reader(threads):
    def pay(amount: int):
        get_stream_writer()({"event": "result", "done": 0.5})

    graph = agent(threads, [PAY], pay, approval=Approval(["pay"]))

    async def watch():
        events = [one async for one in threads.astream(graph, "Pay.", thread="t")]
        events += [one async for one in threads.astream_resume(graph, "t", APPROVE)]
        leaving = threads.astream(graph, "More.", thread="t")
        await anext(leaving)
        await leaving.aclose()
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
        return events

    events = asyncio.run(watch())
    kinds = "task reply pause end resume start progress result token reply end"
    assert [one["event"] for one in events] == kinds.split()
    types = {
        name: one for one in get_args(TurnEvent) for name in get_args(get_type_hints(one)["event"])
    }
    assert all(types[one["event"]].__required_keys__ <= one.keys() for one in events)
    assert (threads.get("t").task, threads.get("t").status) == ("More.", "answered")
