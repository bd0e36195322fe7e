"""The gate under a plain `invoke`, with LangGraph's own checkpointers."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from patternbook.kit import (
    Approval,
    ApprovalWaiting,
    Budget,
    Ledger,
    ScriptedModel,
    SetupError,
    calling,
    idempotency_key,
)
from patternbook.react_agent.graph import build_graph
from tests.savers import langgraphs_async_saver, langgraphs_saver

THREAD = {"configurable": {"thread_id": "t"}}
TASK = {"messages": [("user", "Go")]}
APPROVE = {"action": "approve"}


def paying(*amounts):
    return calling(*[("pay", {"amount": amount}) for amount in amounts])


class Bank:
    def __init__(self, *script, gate=("pay",), saver=None, during=lambda: None, **options):
        self.paid, self.keys, self.model = [], [], ScriptedModel([*script, "Done."])

        def pay(amount: int = 500) -> str:
            self.paid.append(amount)
            self.keys.append(idempotency_key())
            during()
            return f"paid {amount}"

        options = {"approval": Approval(gate), "checkpointer": saver or InMemorySaver()} | options
        self.graph = build_graph(self.model, tools=[pay], **options)

    def send(self, given=TASK):
        self.result = self.graph.invoke(given, THREAD)
        return self

    def answer(self, value):
        return self.send(Command(resume=value))

    @property
    def waiting(self):
        return waiting_in(self.result)


def waiting_in(result):
    return [
        call["id"] for pause in result.get("__interrupt__", []) for call in pause.value["pending"]
    ]


def over_100(arguments):
    return arguments["amount"] > 100


@pytest.mark.parametrize("value", [True, "approve", "yes", APPROVE, {"other": APPROVE}, [APPROVE]])
def test_only_a_decision_on_that_call_approves(value):
    bank = Bank(paying(5)).send()
    (call,) = bank.waiting
    assert (bank.answer(value).waiting, bank.paid) == ([call], [])
    assert (bank.answer({call: {"action": "ok"}}).waiting, bank.send(None).paid) == ([call], [])
    assert bank.answer({call: APPROVE}).paid == [5]


def test_call_by_call_and_the_ungated_one_runs_once(new_saver):
    bank = Bank(paying(200, 300, 7), saver=new_saver(), gate={"pay": over_100}).send()
    first, second = bank.waiting
    assert bank.answer({first: {"action": "reject"}}).waiting == [second]
    assert sorted(bank.answer({second: APPROVE, first: APPROVE}).paid) == [7, 300]


def test_one_approval_never_settles_a_later_gate(new_saver):
    same = paying(5)
    bank = Bank(same, same, saver=new_saver()).send()
    decision = {bank.waiting[0]: APPROVE}
    with pytest.raises(ApprovalWaiting):
        bank.send(Command(update={"messages": [("user", "Any news?")]}))
    assert bank.answer(decision).answer(decision).waiting and bank.paid == [5]
    bank.answer({bank.waiting[0]: APPROVE})
    assert len(set(bank.keys)) == 2


@pytest.mark.parametrize(
    "reply",
    [
        paying("900"),
        calling(("pay", {})),
        calling(("functions.Pay", {"amount": 900})),
        '<tool_call>{"name": "pay", "arguments": {"amount": 900}}</tool_call>',
    ],
)
def test_the_gate_holds_however_the_call_was_written(reply):
    bank = Bank(reply, gate={"pay": over_100}).send()
    assert bank.waiting and bank.paid == []


@pytest.mark.parametrize("rule", [lambda _: 1 / 0, lambda _: None])
def test_a_broken_rule_lets_nothing_through(rule):
    assert Bank(paying(5), gate={"pay": rule}).send().waiting


def test_the_person_sees_the_defaults_too():
    (pause,) = Bank(calling(("pay", {}))).send().result["__interrupt__"]
    assert pause.value["pending"][0]["args"] == {"amount": 500}


def test_not_a_number_is_gated():
    def send(amount: float) -> None:
        raise AssertionError("It ran.")

    options = {"approval": Approval({"send": over_100}), "checkpointer": InMemorySaver()}
    graph = build_graph(
        ScriptedModel([calling(("send", {"amount": "NaN"}))]), tools=[send], **options
    )
    assert waiting_in(graph.invoke(TASK, THREAD))


def test_a_gated_tool_that_pauses_is_not_started_again(new_saver):
    bank = Bank(paying(5), saver=new_saver(), during=lambda: interrupt("Sure?")).send()
    assert bank.answer({bank.waiting[0]: APPROVE}).result["reason"] == "outcome_unknown"
    assert bank.send(None).paid == [5]


def test_nobody_is_asked_about_a_call_that_could_not_run():
    assert Bank(paying("lots")).send().result["answer"] == "Done."
    assert Bank(paying(5), budget=Budget(tool_calls=0)).send().result["reason"] == "tool_call_limit"


def test_a_new_message_is_refused_and_the_call_goes_on_waiting(new_saver):
    bank = Bank(paying(5), saver=new_saver()).send()
    decision = {bank.waiting[0]: APPROVE}
    with pytest.raises(ApprovalWaiting, match=r'pay \{"amount": 5\}'):
        bank.send({"messages": [("user", "Any news?")]})
    assert bank.answer(decision).paid == [5]
    assert "Any news?" not in bank.model.requests[-1].text


def test_waiting_for_a_person_takes_none_of_the_budgets_time():
    bank = Bank(paying(5), budget=Budget(seconds=1)).send()
    time.sleep(1)
    assert bank.answer({bank.waiting[0]: APPROVE}).result["status"] == "answered"


def test_an_approved_call_that_times_out_has_an_unknown_outcome():
    bank = Bank(paying(5), during=lambda: threading.Event().wait(5), tool_timeout=0.2).send()
    result = bank.answer({bank.waiting[0]: APPROVE}).result
    assert result["reason"] == "outcome_unknown" and "pay(amount=5)" in result["answer"]


def test_replaying_an_old_checkpoint_does_not_pay_again(new_saver):
    bank = Bank(paying(5), saver=new_saver()).send()
    bank.answer({bank.waiting[0]: APPROVE})
    before = next(s for s in bank.graph.get_state_history(THREAD) if s.next == ("act",))
    assert bank.graph.invoke(None, before.config)["messages"][2].text == "paid 5"
    assert bank.paid == [5]


@pytest.fixture
def new_saver(db):
    with ExitStack() as savers:
        yield lambda: savers.enter_context(langgraphs_saver(db))


def test_four_approvals_at_once(new_saver):
    def bank(*script):
        saver = new_saver()
        return Bank(*script, saver=saver, gate={"pay": over_100}, during=lambda: time.sleep(0.1))

    (call,) = bank(paying(200, 7)).send().waiting
    racers = [bank() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda racer: racer.answer({call: APPROVE}).result, racers))
    assert sorted(amount for racer in racers for amount in racer.paid) == [7, 200]
    assert {result["status"] for result in results} == {"answered"}


def test_two_approvals_at_once_on_an_async_saver(db):
    async def race():
        async with langgraphs_async_saver(db) as saver:
            bank = Bank(paying(5), saver=saver)
            (call,) = waiting_in(await bank.graph.ainvoke(TASK, THREAD))
            resume = Command(resume={call: APPROVE})
            await asyncio.gather(*(bank.graph.ainvoke(resume, THREAD) for _ in range(2)))
            return bank.paid

    assert asyncio.run(race()) == [5]


def test_the_gate_holds_inside_the_users_own_graph(db):
    bank = Bank(paying(5), checkpointer=None, approval=Approval(["pay"], Ledger(db)))
    outer = StateGraph(MessagesState).add_node("agent", bank.graph).add_edge(START, "agent")
    bank.graph = outer.compile(InMemorySaver())
    assert bank.send().paid == []
    assert bank.answer({bank.waiting[0]: APPROVE}).paid == [5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gate": ["pya"]}, "no such tool"),
        ({"saver": BaseCheckpointSaver()}, "ledger.*postgresql://"),
    ],
)
def test_a_gate_that_could_not_hold_is_refused(options, cause):
    with pytest.raises(SetupError, match=cause):
        Bank(**options)
