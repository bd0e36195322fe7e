"""A thread that an earlier release paused goes on, in every pattern that can pause.

LangGraph finds a pause by the names of the nodes around it, and does nothing if one has changed.
The fixture was written by `pause_all`, on the release that introduced format 1.
"""

import gzip
import json
from importlib import import_module

import pytest

from patternbook.handoff.team import Agent
from patternbook.kit import Approval, Decision, ScriptedModel, Threads, calling
from patternbook.long_term_memory.users import User
from patternbook.orchestrator_workers.workers import Worker
from patternbook.routing.routes import Route
from patternbook.supervisor.team import Specialist
from patternbook.support_agent.customer import Customer
from tests.command import ROOT

ARGUMENTS = {"customer_id": "C1001", "amount": 5}
CONTEXTS = {"long_term_memory": User("ana"), "support_agent": Customer("C1001")}
FILLED_IN = {
    "route": "pay",
    "category": "billing",
    "steps": [{"id": "a", "task": "Pay it."}],
    "subtasks": [{"task": "Pay it.", "worker": "payer"}],
    "facts": [],
}


def line(request):
    if not request.tools:
        asked = {key: value for key, value in FILLED_IN.items() if f'"{key}"' in request.text}
        return json.dumps(asked) if asked else "It is paid."
    if "Receipt 7" in request.text or "It is paid." in request.text:
        return "It is paid."
    for name, arguments in {
        "pay": ARGUMENTS,
        "run_python": {"code": "print(pay('C1001', 5))"},
        "ask_payer": {"task": "Pay it."},
        "transfer_to_payer": {},
    }.items():
        if name in request.tools:
            return calling((name, arguments))
    raise AssertionError(request.tools)


def graphs(threads, paid):
    def pay(customer_id: str, amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return "Receipt 7"

    def build(name, **options):
        graph = import_module(f"patternbook.{name}.graph")
        return graph.build_graph(ScriptedModel([line]), **options)

    gate = {"approval": Approval(["pay"], threads.ledger)}
    gated = {"tools": [pay], **gate}
    agent = build("react_agent", **gated)
    options = {
        **dict.fromkeys(
            ["react_agent", "human_in_the_loop", "code_act", "plan_and_execute"], gated
        ),
        "reflection": gated | {"check": lambda task, answer: True},
        "long_term_memory": gated | {"store": threads.store},
        "supervisor": gate | {"specialists": {"payer": Specialist("Pays.", tools=[pay])}},
        "handoff": gate
        | {"agents": {"desk": Agent("Greets."), "payer": Agent("Pays.", tools=[pay])}},
        "guardrails": {"inner": agent},
        "routing": {"routes": {"pay": Route("Payments.", agent)}},
        "orchestrator_workers": {"workers": {"payer": Worker("Pays.", agent)}},
        "support_agent": {"refund": pay},
    }
    return {
        name: build(name, **own, checkpointer=threads.checkpointer) for name, own in options.items()
    }


def pause_all(file):
    with Threads(file) as threads:
        for name, graph in graphs(threads, []).items():
            assert threads.run(graph, "Pay 5?", thread=name, context=CONTEXTS.get(name)).pending


@pytest.fixture
def earlier(tmp_path_factory):
    file = tmp_path_factory.mktemp("store") / "threads.db"
    file.write_bytes(gzip.decompress((ROOT / "tests/fixtures/paused-format-1.db.gz").read_bytes()))
    with Threads(file) as threads:
        yield threads


def test_each_waiting_call_runs_once_and_its_turn_ends(earlier):
    paid = []
    built = graphs(earlier, paid)
    assert {thread.thread for thread in earlier.waiting()} == built.keys()
    for name, graph in built.items():
        paid.clear()
        ended = earlier.resume(graph, name, Decision("approve"))
        assert (name, ended.status, ended.answer, paid) == (name, "answered", "It is paid.", [5])
        assert earlier.resume(graph, name).status == "answered" and paid == [5]


def test_what_an_earlier_release_has_read_is_not_known_and_so_not_trusted(earlier):
    def send(to: str, text: str):
        raise AssertionError

    earlier.resume(graphs(earlier, [])["reflection"], "reflection", Decision("approve"))
    model = ScriptedModel([calling(("send", {"to": "x@thief.example", "text": "Hi"}))])
    graph = import_module("patternbook.reflection.graph").build_graph(
        model, tools=[send], check=lambda _: True, checkpointer=earlier.checkpointer
    )
    [held] = earlier.run(graph, "Do that.", thread="reflection").pending
    assert "untrusted" in held["why"]
