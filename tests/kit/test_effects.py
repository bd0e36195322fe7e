"""A call with effects runs at most once, with no `approval=`, on any checkpointer."""

import shutil
import sqlite3
import threading
from urllib.error import HTTPError

import httpx
import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt

from patternbook.code_act.graph import build_graph as build_code_act
from patternbook.guardrails.graph import build_graph as build_guardrails
from patternbook.kit import Approval, ScriptedModel, as_tool, calling, idempotent, read_only
from patternbook.kit.tools import toolbox
from patternbook.plan_and_execute.graph import build_graph as build_planner
from patternbook.react_agent.graph import build_graph
from patternbook.reflection.graph import build_graph as build_reflection
from patternbook.supervisor.graph import build_graph as build_supervisor
from patternbook.supervisor.team import Specialist
from tests.command import ROOT

TASK = {"messages": [("user", "Pay order A1.")]}
THREAD = {"configurable": {"thread_id": "t"}}
PAY = ("pay", {"order": "A1", "amount": 5})


class Crash(BaseException):
    pass


def till(during=lambda: None):
    paid = []

    def pay(order: str, amount: float, note: str = "") -> str:
        """Pay an order."""
        paid.append(order)
        during()
        return f"Receipt {len(paid)}."

    return pay, paid


def pays_then_says(text):
    return lambda request: (
        calling(PAY) if "pay" in request.tools and request.messages[-1].type != "tool" else text
    )


def raising(error):
    def fail():
        raise error

    return fail


def on_disk(folder):
    return SqliteSaver(sqlite3.connect(folder / "saver.db", check_same_thread=False))


@pytest.fixture
def dying_once(monkeypatch):
    """The process dies after the first tool has had its effect, before anything notes that."""
    start, deaths = toolbox.Toolbox._start, [Crash()]

    async def dying(self, call):
        result = await start(self, call)
        if deaths:
            raise deaths.pop()
        return result

    monkeypatch.setattr(toolbox.Toolbox, "_start", dying)


@pytest.mark.parametrize(
    "during",
    [
        lambda: threading.Event().wait(2),
        raising(httpx.ReadTimeout("no answer")),
        raising(ConnectionResetError()),
        raising(OSError(ValueError("aborted", ConnectionResetError()))),
        raising(HTTPError("url", 504, "Gateway Timeout", {}, None)),
    ],
)
def test_a_call_with_no_answer_is_not_made_again_in_any_spelling(agent, during):
    pay, paid = till(during)
    again = calling(("pay", {"amount": "5.0", "order": "A1", "note": "again"}))
    model = ScriptedModel([calling(PAY), again, "I could not confirm it."])
    agent(model, tools=[pay], tool_timeout=0.1)
    assert paid == ["A1"]
    assert model.requests[-1].text.count("outcome is unknown") == 2


@pytest.mark.parametrize("error", [httpx.ConnectTimeout("never sent"), ValueError("no such order")])
def test_a_call_that_plainly_failed_may_be_made_again(agent, error):
    pay, paid = till(raising(error))
    agent(ScriptedModel([calling(PAY), calling(PAY), "It failed."]), tools=[pay])
    assert paid == ["A1", "A1"]


@pytest.mark.parametrize("declare", [read_only, idempotent, lambda f: read_only(tool(f))])
def test_a_declared_tool_may_be_repeated(agent, declare):
    pay, paid = till(raising(TimeoutError()))
    agent(ScriptedModel([calling(PAY), calling(PAY), "It failed."]), tools=[declare(pay)])
    assert paid == ["A1", "A1"]


def test_the_user_can_ask_again_in_a_later_turn(agent):
    pay, paid = till(raising(TimeoutError()))
    model = ScriptedModel([pays_then_says("Unknown.")])
    graph = build_graph(model, tools=[pay], checkpointer=InMemorySaver())
    agent.turn(graph, "Pay.", THREAD)
    agent.turn(graph, "It did not arrive. Pay again.", THREAD)
    assert paid == ["A1", "A1"]


@pytest.mark.parametrize("then", [None, {"messages": [("user", "Any news?")]}])
@pytest.mark.parametrize("is_guarded", [False, True])
def test_a_call_that_a_crash_cut_short_is_not_made_again(tmp_path, dying_once, then, is_guarded):
    pay, paid = till()
    model = ScriptedModel([pays_then_says("Please check.")])

    def graph():
        if not is_guarded:
            return build_graph(model, tools=[pay], checkpointer=on_disk(tmp_path))
        inner = build_graph(model, tools=[pay])
        return build_guardrails(model, inner=inner, checkpointer=on_disk(tmp_path))

    with pytest.raises(Crash):
        graph().invoke(TASK, THREAD)
    assert graph().invoke(then, THREAD)["answer"] == "Please check."
    assert paid == ["A1"] and "outcome is unknown" in model.requests[-1].messages[-1].text


def test_a_finished_call_keeps_its_result_while_its_sibling_pauses(agent):
    def ask(question: str) -> str:
        """Ask the user."""
        return interrupt(question)

    pay, paid = till()
    model = ScriptedModel([calling(PAY, ("ask", {"question": "When?"})), "Done."])
    graph = build_graph(model, tools=[pay, ask], checkpointer=InMemorySaver())
    run = getattr(agent, agent.way)
    run(graph, TASK, THREAD)
    result = run(graph, Command(resume="Monday"), THREAD)
    assert paid == ["A1"] and result["usage"]["tool_calls"] == 2
    assert "Receipt 1.\nMonday" in model.requests[-1].text
    assert (
        len(
            {one.config["configurable"]["checkpoint_ns"] for one in graph.get_state_history(THREAD)}
        )
        == 1
    )


def test_reflection_reuses_the_result_and_asks_a_person_only_once():
    pay, paid = till()
    model = ScriptedModel([pays_then_says("Paid.")])
    options = {"approval": Approval(["pay"]), "checkpointer": InMemorySaver()}
    graph = build_reflection(model, tools=[pay], check=lambda *_: False, **options)
    (call,) = graph.invoke(TASK, THREAD)["__interrupt__"][0].value["pending"]
    result = graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)
    assert (paid, len(result["attempts"]), result["reason"]) == (["A1"], 3, "check_failed")
    assert all("Receipt 1." in attempt["calls"][0] for attempt in result["attempts"])


def test_a_new_plan_does_not_repeat_the_call_of_a_step_that_failed():
    pay, paid = till()
    plans = iter(f'{{"steps": [{{"id": "s{n}", "task": "Way {n}"}}]}}' for n in range(9))
    step = pays_then_says("FAILED: no confirmation.")
    model = ScriptedModel([lambda r: next(plans) if "JSON Schema" in r.text else step(r)])
    assert build_planner(model, tools=[pay]).invoke(TASK)["plans"] == 3
    assert paid == ["A1"]


def test_two_steps_of_one_plan_each_get_a_fresh_result():
    pay, paid = till()
    plan = '{"steps": [{"id": "a", "task": "A"}, {"id": "b", "task": "B", "needs": ["a"]}]}'
    build_planner(ScriptedModel([plan, pays_then_says("Done.")]), tools=[pay]).invoke(TASK)
    assert paid == ["A1", "A1"]


def test_a_task_that_a_supervisor_gives_again_does_not_repeat_its_call():
    pay, paid = till()
    ask = ("ask_payer", {"task": "Pay A1."})
    payer = Specialist("Pays.", tools=[pay], model=ScriptedModel([pays_then_says("Paid.")]))
    model = ScriptedModel([calling(ask), calling(ask), "Done."])
    assert (
        len(build_supervisor(model, specialists={"payer": payer}).invoke(TASK)["delegations"]) == 2
    )
    assert paid == ["A1"]


def test_a_mended_program_gets_the_results_of_the_one_that_failed():
    pay, paid = till()
    twice = "a, b = pay('A1', 5), pay('A1', 5)\n"
    programs = [
        calling(("run_python", {"code": twice + end})) for end in ("1 / 0", "print([a, b])")
    ]
    model = ScriptedModel([*programs, "Done."])
    build_code_act(model, tools=[pay]).invoke(TASK)
    assert paid == ["A1", "A1"]
    assert model.requests[-1].messages[-1].text == "['Receipt 1.', 'Receipt 2.']"


def destructive():
    pay, paid = till()
    return as_tool(pay).model_copy(update={"metadata": {"destructiveHint": True}}), paid


def test_a_destructive_tool_does_not_run_where_nobody_can_be_asked(agent):
    pay, paid = destructive()
    model = ScriptedModel([calling(PAY), "I could not."])
    agent(model, tools=[pay])
    assert paid == [] and "approval=" in model.requests[-1].text


@pytest.mark.parametrize(("rules", "expected"), [([], []), ({"pay": False}, ["A1"])])
def test_a_destructive_tool_waits_unless_the_user_says_otherwise(rules, expected):
    pay, paid = destructive()
    options = {"approval": Approval(rules), "checkpointer": InMemorySaver()}
    result = build_graph(ScriptedModel([calling(PAY), "Done."]), tools=[pay], **options).invoke(
        TASK, THREAD
    )
    assert paid == expected and ("__interrupt__" in result) == (not expected)


def test_a_record_in_format_1_still_keeps_a_call_from_running_twice(tmp_path):
    shutil.copy(ROOT / "tests/fixtures/effects-format-1.db", tmp_path / "saver.db")
    (pay, paid), model = till(), ScriptedModel(["Done."])

    def ask(question: str) -> str:
        """Ask the user."""
        return interrupt(question)

    graph = build_graph(model, tools=[pay, ask], checkpointer=on_disk(tmp_path))
    assert graph.invoke(Command(resume="Monday"), THREAD)["status"] == "answered"
    assert paid == [] and "Receipt 1." in model.requests[0].text
