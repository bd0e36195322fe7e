"""What the user's own tools, functions and nodes can't do to a pattern."""

import enum

import pytest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel

from patternbook.kit import (
    Approval,
    Budget,
    MeteredGraph,
    Result,
    ScriptedModel,
    SetupError,
    begin,
    calling,
)
from patternbook.long_term_memory.graph import build_graph as with_memory
from patternbook.long_term_memory.users import User
from patternbook.plan_and_execute.graph import build_graph as planning
from patternbook.react_agent.graph import build_graph as react
from patternbook.reflection.graph import build_graph as reflection

TASK = {"messages": [("user", "Go")]}


@pytest.mark.parametrize("build", [reflection, planning])
def test_approval_that_could_not_guard_the_users_agent_is_refused(build):
    model = ScriptedModel([])
    with pytest.raises(SetupError, match="can't guard its tools"):
        build(model, agent=react(model), approval=Approval(["pay"]), checkpointer=InMemorySaver())


def test_a_model_is_refused_as_a_step():
    with pytest.raises(SetupError, match="can't be a model or a tool"):
        reflection(ScriptedModel([]), agent=ScriptedModel([]))


def test_a_model_inside_a_tool_or_a_check_is_not_streamed_as_the_answer():
    aside = ScriptedModel(["aside", "aside"])

    def ask() -> int:
        """Ask."""
        return len(aside.invoke("Hm?").text)

    def check(task, answer):
        return bool(aside.invoke("Good?").text)

    graph = react(ScriptedModel([calling(("ask", {})), "Done."]), tools=[ask], check=check)
    stream = graph.stream(TASK, stream_mode="messages")
    assert "".join(m.text for m, _ in stream if isinstance(m, AIMessage)) == "Done."


def test_a_command_for_the_parent_graph_fails_the_step():
    def leave() -> Command:
        """Leave."""
        return Command(update={"mine": 1}, graph=Command.PARENT)

    agent = react(ScriptedModel([calling(("leave", {}))]), tools=[leave])
    assert reflection(ScriptedModel([]), agent=agent).invoke(TASK)["reason"] == "function_failed"


def test_a_loop_that_calls_no_model_ends_at_the_time_limit():
    graph = MeteredGraph(Result, Budget(seconds=0.05))
    graph.add_sequence([begin, ("spin", lambda _: {})])
    graph.add_edge(START, "begin")
    graph.add_edge("spin", "spin")
    assert graph.compile().invoke(TASK)["reason"] == "time_limit"


def test_a_system_message_that_comes_with_every_turn_is_read_once():
    model = ScriptedModel(["Oui.", "Ja.", "Oui."])
    graph = react(model, prompt="", checkpointer=InMemorySaver())
    for language in ("French.", "German.", "French."):
        messages = [("system", language), ("user", "Yes?")]
        graph.invoke({"messages": messages}, {"configurable": {"thread_id": "t"}})
    assert model.requests[-1].messages[0].text == "German.\n\nFrench."


def test_staff_can_finish_a_turn_that_has_its_answer_but_not_its_last_step():
    model, config = ScriptedModel(["Hello.", '{"facts": []}']), {"configurable": {"thread_id": "t"}}
    graph = with_memory(model, store=InMemoryStore(), checkpointer=InMemorySaver())
    graph.invoke(TASK, config, context=User("ann"), interrupt_before=["save"])
    assert graph.invoke(None, config)["answer"] == "Hello."


@pytest.mark.parametrize(
    ("value", "text"),
    [([enum.Enum("Size", {"L": "large"}).L], '["large"]'), (AIMessage("Hi"), "Hi")],
)
def test_an_enum_or_a_message_from_a_tool_is_read_by_its_value(value, text):
    def get():
        """Get."""
        return value

    result = react(ScriptedModel([calling(("get", {})), "Done."]), tools=[get]).invoke(TASK)
    assert result["messages"][2].text == text


def test_a_response_format_may_come_as_create_agent_takes_it():
    class Count(BaseModel):
        n: int

    graph = react(ScriptedModel(['{"n": 3}']), response_format=ToolStrategy(Count))
    assert graph.invoke(TASK)["structured_response"] == Count(n=3)
