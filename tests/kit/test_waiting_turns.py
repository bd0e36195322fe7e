"""What goes on around a pause in each pattern: side turns, questions and crashes."""

import asyncio
import time
from contextlib import suppress

import pytest
from langgraph.types import interrupt

from patternbook.code_act.graph import build_graph as code_act
from patternbook.guardrails.graph import Rule
from patternbook.guardrails.graph import build_graph as guardrails
from patternbook.handoff.graph import build_graph as handoff
from patternbook.handoff.team import Agent
from patternbook.kit import (
    Approval,
    ScriptedModel,
    SetupError,
    Threads,
    ask_user,
    calling,
    read_only,
)
from patternbook.react_agent.graph import build_graph as react
from patternbook.supervisor.graph import build_graph as supervisor
from patternbook.supervisor.team import Specialist
from patternbook.support_agent.customer import Desk
from patternbook.support_agent.graph import build_graph as support_agent
from tests.kit.test_service_turns import ASK, agent, paying
from tests.kit.test_threads import APPROVE, PAY

TRANSFER = calling(("transfer_to_till", {}))


@pytest.fixture
def threads(tmp_path):
    with Threads(tmp_path / "threads.db") as store:
        yield store


def crash(event):
    raise KeyboardInterrupt


def said(threads, graph):
    return [one.text for one in threads.messages(graph, "t")]


def team(threads, model, *tools, **options):
    agents = {"door": Agent("Greets."), "till": Agent("Pays.", tools=tools)}
    return handoff(model, agents=agents, checkpointer=threads.checkpointer, **options)


def test_a_side_turn_is_answered_by_the_agent_that_has_the_conversation(threads):
    model = ScriptedModel([TRANSFER, PAY, "It waits."])
    graph = team(threads, model, paying([]), approval=Approval(["pay"]))
    threads.run(graph, "Pay.", thread="t")
    threads.run(graph, "Any news?", thread="t")
    assert "You are till." in model.requests[-1].text


def test_a_side_turn_knows_the_customer_and_gives_back_its_briefing(threads):
    def refund(customer_id: str) -> str:
        """Refund."""

    billing, fraud = '{"category": "billing"}', '{"category": "fraud"}'
    asks = calling(("refund", {"customer_id": "C1001"}))
    model, desk = (
        ScriptedModel([billing, asks, billing, "Soon.", fraud]),
        Desk(trust_typed_ids=True),
    )
    graph = support_agent(model, refund=refund, desk=desk, checkpointer=threads.checkpointer)
    threads.run(graph, "I am C1001. Refund me.", thread="t")
    assert threads.run(graph, "Any news?", thread="t").answer == "Soon."
    side = threads.run(graph, "My card was stolen.", thread="t")
    assert side.outputs["briefing"]["request"] == "My card was stolen." and side.pending


def test_a_side_turn_keeps_its_message_if_it_pauses_too(threads):
    @read_only
    def look():
        """Look."""

    script = [PAY, calling(("look", {}))]
    graph = agent(threads, script, paying([]), look, approval=Approval(["pay", "look"]))
    threads.run(graph, "Pay.", thread="t")
    side = threads.run(graph, "Any news?", thread="t")
    assert said(threads, graph)[-2:] == ["Any news?", side.answer]


@pytest.mark.parametrize("pattern", ["supervisor", "code-act"])
def test_a_side_turn_can_look_things_up_through_a_specialist_or_a_program(threads, pattern):
    done = []

    @read_only
    def look():
        """Look."""
        done.append("look")

    def note():
        """Note."""
        done.append("note")

    options = {"tools": [paying(done), look, note], "approval": Approval(["pay"])}
    if pattern == "supervisor":
        ask = calling(("ask_till", {"task": "Go."}))
        script = [ask, PAY, ask, calling(("look", {}), ("note", {})), "Soon."]
        build, options["specialists"] = supervisor, {"till": Specialist("Pays.")}
    else:
        programs = ("pay(amount=5)", "look()\nnote()")
        build, script = (
            code_act,
            [*(calling(("run_python", {"code": c})) for c in programs), "Soon."],
        )
    graph = build(ScriptedModel(script), checkpointer=threads.checkpointer, **options)
    threads.run(graph, "Pay.", thread="t")
    assert (threads.run(graph, "Any news?", thread="t").answer, done) == ("Soon.", ["look"])
    assert (threads.resume(graph, "t", APPROVE).status, done) == ("answered", ["look", 5])


def guarded(threads, model, *tools, **options):
    inner = react(model, tools=tools, **options)
    before = [Rule("ticket", r"T-\d+", "redact"), Rule("word", "bluebird")]
    return guardrails(model, inner=inner, before=before, checkpointer=threads.checkpointer)


def test_guardrails_check_a_side_turns_message_and_no_earlier_answer(threads):
    model = ScriptedModel(["I am Bluebird.", PAY, "Bluebird waits.", "Still.", "Paid.", "Bye."])
    graph = guarded(threads, model, paying([]), approval=Approval(["pay"], threads.ledger))
    for text in ("Hello.", "Pay.", "News of T-1?"):
        threads.run(graph, text, thread="t")
    assert threads.run(graph, "And now?", thread="t").answer == "Still."
    threads.resume(graph, "t", APPROVE)
    assert threads.run(graph, "Thanks.", thread="t").answer == "Bye."
    assert said(threads, graph)[-6:-4] == ["News of [ticket]?", "Bluebird waits."]


def test_under_guardrails_a_question_and_its_answer_go_through_the_checks(threads):
    model = ScriptedModel([ASK, "Which one?"])
    done = threads.run(guarded(threads, model, ask_user), "Go.")
    assert (done.status, done.answer) == ("answered", "Which one?")


def test_a_message_in_place_of_an_answer_follows_a_nested_agents_question(threads):
    model = ScriptedModel([TRANSFER, ASK, "Done."])
    graph = team(threads, model, ask_user)
    threads.run(graph, "Go.", thread="t")
    threads.run(graph, "Red.", thread="t")
    assert "Which?" in model.requests[-1].text


def test_each_answer_reaches_its_own_question_however_slow_the_tools_are(threads):
    def ask(text: str, seconds: float) -> str:
        time.sleep(seconds)
        return f"{text} {interrupt(text)}"

    both = calling(
        ("ask", {"text": "Who?", "seconds": 0.05}), ("ask", {"text": "How?", "seconds": 0})
    )
    graph = agent(threads, [both], ask)
    [first] = threads.run(graph, "Go.", thread="t").questions
    threads.resume(graph, "t", answer="Me", question=first["id"])
    with pytest.raises(SetupError):  # a second click
        threads.resume(graph, "t", answer="Me", question=first["id"])
    threads.resume(graph, "t", answer="So")
    assert said(threads, graph)[-3:] == ["Who? Me", "How? So", "Done."]


def test_a_question_beside_an_approval_survives_a_crash_after_each(threads):
    paid, both = [], calling(("ask_user", {"question": "Which?"}), ("pay", {"amount": 5}))
    model = ScriptedModel([TRANSFER, both, "Done."])
    graph = team(threads, model, ask_user, paying(paid), approval=Approval(["pay"]))
    [call] = threads.run(graph, "Go.", thread="t").pending
    threads.ledger.decide("t", call, APPROVE)  # and then the process died
    assert threads.get("t").status == "interrupted"
    [question] = threads.resume(graph, "t").questions
    with suppress(KeyboardInterrupt):
        threads.resume(graph, "t", answer="Red", on_event=crash)
    assert (threads.get("t").status, threads.get("t").questions) == ("interrupted", [question])
    done = threads.resume(graph, "t", answer="Red", question=question["id"])
    assert (done.answer, paid) == ("Done.", [5]) and "Red" in said(threads, graph)


def test_an_answered_question_is_not_listed_after_a_crash(threads):
    graph = agent(threads, [ASK, KeyboardInterrupt()], ask_user)
    threads.run(graph, "Go.", thread="t")
    with suppress(KeyboardInterrupt):
        threads.resume(graph, "t", answer="Red")
    assert (threads.get("t").status, threads.waiting()) == ("interrupted", [])


@pytest.mark.parametrize("price", [None, (0, 10_000)])
def test_a_daily_limit_allows_for_the_price_of_a_fallback(tmp_path, price):
    first = ScriptedModel([ValueError("Down.")], metadata={"price": (0, 1)})
    spare = ScriptedModel(["word " * 100], metadata={"price": price} if price else {})
    with Threads(tmp_path / "threads.db", daily_limit=0.6) as threads:
        graph = react(first.with_fallbacks([spare]), checkpointer=threads.checkpointer)
        assert (threads.run(graph, "Go.").reason, spare.requests) == ("daily_limit", [])


def test_a_call_that_is_cancelled_stays_counted(tmp_path):
    async def hang_up(threads):
        def line(request):
            loop.call_soon_threadsafe(turn.cancel)
            time.sleep(0.1)
            return "Late."

        graph = agent(threads, ScriptedModel([line], metadata={"price": (0, 100)}))
        loop, turn = asyncio.get_running_loop(), asyncio.create_task(threads.arun(graph, "Go."))
        await asyncio.wait([turn])

    with Threads(tmp_path / "threads.db", daily_limit=0.6) as threads:
        asyncio.run(hang_up(threads))
        assert 0 < threads.spent_today(None) <= 0.15
