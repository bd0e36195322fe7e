"""Tools behave as they do in LangChain, and a result keeps its data."""

import asyncio
import functools
import itertools
import sqlite3
import time
from dataclasses import dataclass
from typing import Annotated

import numpy
import pytest
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState
from langgraph.types import Command
from pydantic import BaseModel, Field

from patternbook.kit import Approval, ScriptedModel, calling
from patternbook.react_agent.graph import build_graph

TASK = {"messages": [("user", "Go.")]}
THREAD = {"configurable": {"thread_id": "t"}}
IMAGE = {"type": "image", "base64": "aGVsbG8=", "mime_type": "image/png"}


def once(name, **arguments):
    return ScriptedModel([calling((name, arguments)), "Done."])


def rows():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    return database.execute("SELECT 'Cadiz' AS city")


async def later():
    return "Cadiz"


async def one_by_one():
    yield "Cadiz"


class Depot:
    def __init__(self):
        self.city, self._password = "Cadiz", "hidden"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (later, "Cadiz"),
        (one_by_one, '["Cadiz"]'),
        (lambda: (city for city in ["Cadiz"]), '["Cadiz"]'),
        (lambda: {"depots": map(str.title, ["cadiz"])}, '{"depots": ["Cadiz"]}'),
        (rows, '[{"city": "Cadiz"}]'),
        (lambda: numpy.arange(2_000).reshape(2, -1), "998, 999], [1000, 1001"),
        (lambda: {"mean": numpy.float32(1.5)}, '{"mean": 1.5}'),
        (Depot, '{"city": "Cadiz"}'),
        (lambda: [{"type": "text", "text": "a", "page": 4}], '"page": 4'),
        (lambda: [{"type": "file", "url": "a.txt", "size": 4}], '"size": 4'),
        (itertools.count, "too long"),
        (lambda: [], "[]"),
        (lambda: 0, "0"),
    ],
)
def test_the_model_reads_the_values_of_any_result(agent, make, expected, is_async):
    def give(state: Annotated[dict, InjectedState]):
        return make()

    async def give_later():
        return make()

    model = once("give_later" if is_async else "give")
    agent(model, tools=[give, give_later])
    assert expected in model.requests[-1].messages[-1].text


def test_an_async_tool_behind_a_sync_decorator_is_awaited(agent):
    @functools.wraps(later)
    def logged():
        return later()

    assert agent(once("later"), tools=[logged])["messages"][2].text == "Cadiz"


@pytest.mark.parametrize("is_gated", [False, True])
def test_an_image_and_an_artifact_are_kept_also_through_the_ledger(is_gated):
    @tool(response_format="content_and_artifact")
    def chart():
        """Draw."""
        return ["Sales.", IMAGE], [Document("Source.", metadata={"page": 4})]

    model, approval = once("chart"), Approval({"chart": is_gated})
    graph = build_graph(model, tools=[chart], approval=approval, checkpointer=InMemorySaver())
    result = graph.invoke(TASK, THREAD)
    if is_gated:
        paused_at = graph.get_state(THREAD).config
        (call,) = result["__interrupt__"][0].value["pending"]
        graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), THREAD)
        result = graph.invoke(None, paused_at)  # the second time, it comes from the ledger
    message = result["messages"][2]
    assert IMAGE in message.content and dict(message.artifact[0])["metadata"] == {"page": 4}
    *_, observed, attached = model.requests[1].messages
    assert (observed.content, attached.type, attached.content[-1]) == ("Sales.", "human", IMAGE)


def test_a_model_that_reads_no_images_is_told_of_a_tools_image(agent):
    model = once("chart")
    model.profile = {"image_inputs": False}
    agent(model, tools=[tool("chart", description="Draw.")(lambda: IMAGE)])
    assert "which you can't read" in model.requests[-1].text


def test_a_command_updates_the_state(agent):
    @tool
    def book(call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Book."""
        said = [ToolMessage("Booked.", tool_call_id=call_id)]
        return Command(update={"messages": said, "inner_results": {"room": 9}})

    result = agent(once("book"), tools=[book])
    assert (result["messages"][2].text, result["inner_results"]) == ("Booked.", {"room": 9})


def test_a_command_reaches_the_parent_graph():
    def leave() -> Command:
        return Command(goto="billing", graph=Command.PARENT)

    outer = StateGraph(MessagesState).add_node("agent", build_graph(once("leave"), tools=[leave]))
    outer.add_node("billing", lambda _: {"messages": [("ai", "Billing here.")]})
    result = outer.add_edge(START, "agent").compile().invoke(TASK)
    assert result["messages"][-1].text == "Billing here."


@pytest.mark.parametrize("name", ["from", "origin"])
def test_an_alias_and_an_injected_argument_work_together(agent, name):
    class Trip(BaseModel):
        origin: str = Field(alias="from")

    @dataclass
    class Who:
        name: str

    @tool(args_schema=Trip)
    def trains(origin: str, runtime: ToolRuntime) -> str:
        """Find a train."""
        return f"{runtime.context.name} leaves {origin}."

    graph = build_graph(once("trains", **{name: "Ghent"}), tools=[trains])
    assert graph.invoke(TASK, context=Who("Ana"))["messages"][2].text == "Ana leaves Ghent."


def test_a_direct_answer_holds_every_result(agent):
    ticket = tool("ticket", description="Issue.", return_direct=True)(lambda name: f"For {name}.")
    model = ScriptedModel([calling(("ticket", {"name": "Ines"}), ("ticket", {"name": "Olaf"}))])
    assert agent(model, tools=[ticket])["answer"] == "For Ines.\n\nFor Olaf."


def test_an_async_tool_that_blocks_is_held_to_its_deadline(agent):
    ended = []

    async def stuck():
        await asyncio.sleep(0)
        time.sleep(3)
        ended.append(True)

    result = agent(once("stuck"), tools=[stuck], tool_timeout=0.1)
    assert "timed out" in result["messages"][2].text and not ended


def test_an_async_tool_stays_on_its_callers_loop():
    async def main():
        jobs, loop = asyncio.Queue(), asyncio.get_running_loop()

        async def take():
            loop.call_later(0.01, jobs.put_nowait, "a job")
            async with asyncio.timeout(5), asyncio.TaskGroup() as group:
                taken = group.create_task(jobs.get())
            return f"{taken.result()} {asyncio.get_running_loop() is loop}"

        return await build_graph(once("take"), tools=[take]).ainvoke(TASK)

    assert asyncio.run(main())["messages"][2].text == "a job True"


def test_the_tools_are_chosen_for_each_round_and_no_other_runs(agent):
    def choose(state):
        return ["note"] if len(state["messages"]) > 1 else ["later"]

    note = calling(("note", {"text": "a"}))
    model = ScriptedModel([note, note, "Done."])
    agent(model, tools=[later], choose_tools=choose)
    assert [request.tools for request in model.requests] == [["later"], ["note"], ["note"]]
    assert agent.notes == ["a"] and "no tool named note in this round" in model.requests[1].text


def test_a_model_that_a_tool_calls_is_paid_for(agent):
    helper = ScriptedModel(["Short."], metadata={"price": (0, 10**6)})
    model = once("sum_up")
    model.metadata = {"price": (0, 0)}
    usage = agent(
        model, tools=[tool("sum_up", description="Sum up.")(lambda: helper.invoke("Go.").text)]
    )["usage"]
    assert (usage["model_calls"], usage["tool_calls"]) == (3, 1) and usage["cost"] > 0
