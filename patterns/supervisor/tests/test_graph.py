import asyncio
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ...kit import Approval, Budget, ScriptedModel, SetupError, as_tool, calling, history_fault
from ..graph import build_graph
from ..run import build
from ..team import Specialist

TASK = {"messages": [("user", "Settle invoice 7, dear team.")]}
THREAD = {"configurable": {"thread_id": "t"}}
FIND = ("ask_clerk", {"task": "Find invoice 7."})
PAY = ("ask_payer", {"task": "Pay 40."})


def look_up(number: int) -> str:
    """Find an invoice."""
    return f"Ledger row {number}: 40 euros."


def team(model, paid=None, delay=0, **options):
    def pay(amount: int) -> str:
        """Pay money."""
        paid.append(amount)
        time.sleep(delay)
        return "Paid."

    specialists = {
        "clerk": Specialist("Finds invoices.", tools=[look_up]),
        "payer": Specialist("Pays.", tools=[pay]),
    }
    return build_graph(model, specialists=specialists, **options)


def approve(graph, paused):
    (call,) = paused["__interrupt__"][0].value["pending"]
    return graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)


def test_a_specialist_has_its_own_tools_and_context():
    model = ScriptedModel([calling(FIND), calling(("look_up", {"number": 7})), "It is 40.", "40."])
    result = asyncio.run(team(model).ainvoke(TASK))

    _, clerk, _, supervisor = model.requests
    assert clerk.tools == ["look_up"] and "dear team" not in clerk.text
    assert supervisor.tools == ["ask_clerk", "ask_payer"]
    assert "It is 40." in supervisor.text and "Ledger row" not in supervisor.text
    assert (result["answer"], result["usage"]["model_calls"]) == ("40.", 4)


def test_the_tasks_of_one_reply_run_in_order_and_the_next_turn_starts_afresh():
    model = ScriptedModel([calling(FIND, PAY), "Found.", "Paid.", "Settled.", "You're welcome."])
    graph = team(model, checkpointer=InMemorySaver())

    assert [d["specialist"] for d in graph.invoke(TASK, THREAD)["delegations"]] == [
        "clerk",
        "payer",
    ]
    assert graph.invoke({"messages": [("user", "Thanks.")]}, THREAD)["delegations"] == []
    assert "Found." in model.requests[-1].text


def test_the_supervisor_is_told_of_a_specialist_that_does_not_exist():
    model = ScriptedModel([calling(("ask_lawyer", {"task": "Sue."}), FIND), "Found.", "Done."])
    result = team(model).invoke(TASK)

    assert "no tool named ask_lawyer" in model.requests[-1].text
    assert (result["answer"], len(result["delegations"])) == ("Done.", 1)


def test_the_supervisor_goes_on_after_a_specialist_fails():
    model = ScriptedModel([calling(FIND), "The invoice could not be looked up."])
    broken = Specialist("Finds invoices.", model=ScriptedModel([ValueError("It is gone.")]))
    result = build_graph(model, specialists={"clerk": broken}).invoke(TASK)

    assert "clerk did not finish" in model.requests[-1].text
    assert (result["status"], result["delegations"][0]["reason"]) == ("answered", "model_error")


def test_giving_the_same_task_again_and_again_is_stopped():
    model = ScriptedModel([lambda asked: calling(FIND) if "ask_clerk" in asked.tools else "No."])
    result = team(model).invoke(TASK)

    assert (result["reason"], len(result["delegations"])) == ("repeated_call", 2)


def never_done(asked):
    if "ask_clerk" in asked.tools:
        return calling(FIND, PAY)
    return calling(("look_up", {"number": len(asked.messages)})) if asked.tools else "So far, 40."


@pytest.mark.parametrize("limit", [1, 2, 3, 6])
def test_all_share_one_budget_whose_last_call_answers(limit):
    model = ScriptedModel([never_done])
    result = team(model, budget=Budget(model_calls=limit)).invoke(TASK)

    assert (result["reason"], len(model.requests)) == ("model_call_limit", limit)
    assert (result["answer"] == "So far, 40.") == (limit > 1)
    assert history_fault(result["messages"]) is None


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_giving_a_task_counts_as_a_tool_call(limit):
    result = team(ScriptedModel([never_done]), budget=Budget(tool_calls=limit)).invoke(TASK)

    assert (result["reason"], result["usage"]["tool_calls"]) == ("tool_call_limit", limit)
    assert history_fault(result["messages"]) is None


def test_a_gated_tool_waits_and_finished_tasks_are_not_done_again():
    script = [calling(FIND, PAY), "Found.", calling(("pay", {"amount": 40})), "Paid.", "Settled."]
    paid = []
    graph = team(
        ScriptedModel(script), paid, approval=Approval(["pay"]), checkpointer=InMemorySaver()
    )
    paused = graph.invoke(TASK, THREAD)
    assert paid == []

    result = approve(graph, paused)
    assert (paid, result["answer"], result["usage"]["model_calls"]) == ([40], "Settled.", 5)


def test_a_new_message_is_refused_while_a_specialists_call_waits():
    paid, model = [], ScriptedModel([calling(PAY), calling(("pay", {"amount": 40})), "All right."])
    graph = team(model, paid, approval=Approval(["pay"]), checkpointer=InMemorySaver())
    graph.invoke(TASK, THREAD)
    with pytest.raises(SetupError, match="waiting for approval of: pay"):
        graph.invoke({"messages": [("user", "Any news?")]}, THREAD)

    assert paid == [] and graph.get_state(THREAD).interrupts


def test_an_unknown_outcome_ends_the_whole_turn():
    paid, model = [], ScriptedModel([calling(PAY, FIND), calling(("pay", {"amount": 40}))])
    gate = {"approval": Approval(["pay"]), "checkpointer": InMemorySaver()}
    graph = team(model, paid, delay=1, tool_timeout=0.2, **gate)
    result = approve(graph, graph.invoke(TASK, THREAD))

    assert (result["reason"], paid, len(model.requests)) == ("outcome_unknown", [40], 2)
    assert "pay(amount=40)" in result["answer"] and history_fault(result["messages"]) is None


def test_a_gate_holds_for_a_tool_that_was_renamed():
    renamed = as_tool(look_up)
    renamed.name, renamed.metadata = "old_look_up", {"also_named": "look_up"}
    model = ScriptedModel([calling(PAY), calling(("old_look_up", {"number": 7}))])
    gate = {"approval": Approval(["look_up"]), "checkpointer": InMemorySaver()}

    assert "__interrupt__" in team(model, tools=[renamed], **gate).invoke(TASK, THREAD)


def test_mistakes_are_refused_when_the_graph_is_built():
    model = ScriptedModel([])
    with pytest.raises(SetupError, match="at least one"):
        build_graph(model, specialists={})
    with pytest.raises(SetupError, match="can't be a name"):
        build_graph(model, specialists={"a b": Specialist("Works.")})
    with pytest.raises(SetupError, match="no such tool"):
        team(model, approval=Approval(["pya"]), checkpointer=InMemorySaver())


def test_in_a_file_a_tool_that_nobody_names_goes_to_all(tmp_path):
    file = tmp_path / "team.toml"
    file.write_text('[clerk]\ndescription = "Finds."\n[payer]\ndescription = "Pays."\n')
    model = ScriptedModel([calling(FIND, PAY), "Done."])
    build(model, specialists=file, tools=[look_up]).invoke(TASK)
    assert model.requests[1].tools == model.requests[2].tools == ["look_up"]

    file.write_text('[clerk]\ndescription = "Finds."\ntools = ["lookup"]\n')
    with pytest.raises(SetupError, match="no tool 'lookup'"):
        build(model, specialists=file, tools=[look_up])
