"""CodeAct: the model writes a Python program that calls the tools, and reads what it prints."""

from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approval,
    Budget,
    Caller,
    Gate,
    Graph,
    MeteredGraph,
    Result,
    Stop,
    Toolbox,
    Tools,
    Update,
    answered,
    as_attempt,
    best_answer,
    calls_of,
    going_nowhere,
    new_turn,
    run_function,
    stopping,
)
from .functions import Functions
from .programs import Report, as_reply, failed_programs, keeps_asking, program_in, with_result
from .prompts import PROMPT, RUN_PYTHON, SANDBOX
from .sandbox import Limits, Program, Sandbox

__all__ = ["Limits", "build_graph"]


class State(Result):
    """`messages` holds the programs and what they printed, but not the calls that they made."""

    program: Program  # the one that is running, or empty


def build_graph(
    model: BaseChatModel,
    *,
    tools: Tools = (),
    prompt: str = PROMPT,
    limits: Limits = Limits(),
    budget: Budget = Budget(),
    tool_timeout: float | None = 60,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """Each tool call from code is a step of the graph, so it is counted, gated and checkpointed."""
    toolbox, python = Toolbox(tools, tool_timeout), Toolbox([RUN_PYTHON])
    gate = Gate(approval, toolbox, checkpointer) if approval else None
    functions = Functions(toolbox)
    sandbox = Sandbox(functions, limits)
    caller = Caller(model, budget, tools=python.tools)
    briefing = f"{prompt}\n\n{SANDBOX.format(functions=functions.listing())}"

    async def begin(state: State) -> Update:
        return new_turn(state, program={})

    async def think(state: State) -> Update:
        """The model writes a program, or answers."""
        if stop := going_nowhere(state["messages"]):
            return stopping(stop)
        reply = await caller.ask(state["messages"], briefing)
        if reply.stop:
            return stopping(reply.stop)
        if not calls_of(reply.message):
            return {"messages": [reply.message], **answered(reply.text)}
        program = program_in([*state["messages"], reply.message], python)
        return {"messages": [reply.message], "program": program}

    async def run_code(state: State) -> Update:
        """Run the program to its end, or freeze it at its next tool call."""
        program = await run_function(sandbox.advance, state["program"])
        return stopping(program) if isinstance(program, Stop) else {"program": program}

    async def approve(state: State) -> Update:
        reply = as_reply(state["messages"], state["program"])
        with as_attempt(failed_programs(state["messages"])):
            return await gate.wait_for_decisions({"messages": [reply]}) if gate else {}

    async def call_tool(state: State) -> Update:
        """The result is stored before the program goes on, so a restart never asks for it again."""
        reply = as_reply(state["messages"], state["program"])
        with as_attempt(failed_programs(state["messages"])):
            (result,) = await toolbox.run([reply], gate)
        program = with_result(state["program"], reply, result)
        # No `except` in the program can catch these.
        stop = going_nowhere([reply, result]) or keeps_asking(program)
        return {"program": program} | (stopping(stop) if stop else {})

    async def observe(state: State) -> Update:
        """Show the model what the program printed, or how it failed."""
        report = Report(state["program"], cut_short=state["detail"])
        return {"messages": await python.run(state["messages"], report), "program": {}}

    async def wrap_up(state: State) -> Update:
        return await best_answer(caller, state, prompt)

    def after_thinking(state: State) -> Literal["run_code", "observe", "wrap_up", "__end__"]:
        if state["reason"]:
            return "wrap_up"
        if state["status"]:
            return "__end__"
        return "run_code" if state["program"] else "observe"

    def after_running(state: State) -> Literal["call_tool", "observe"]:
        return "call_tool" if not state["reason"] and state["program"]["call"] else "observe"

    def after_calling(state: State) -> Literal["run_code", "observe"]:
        return "observe" if state["reason"] else "run_code"

    def after_observing(state: State) -> Literal["think", "wrap_up"]:
        return "wrap_up" if state["reason"] else "think"

    graph = MeteredGraph(State, budget, wrap_up=True)
    for step in (begin, think, run_code, call_tool, observe, wrap_up):
        graph.add_node(step.__name__, step)
    if gate:
        graph.add_node("approve", approve)
        graph.add_edge("approve", "call_tool")

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "think")
    graph.add_conditional_edges("think", after_thinking)
    graph.add_conditional_edges(
        "run_code",
        after_running,
        {"call_tool": "approve" if gate else "call_tool", "observe": "observe"},
    )
    graph.add_conditional_edges("call_tool", after_calling)
    graph.add_conditional_edges("observe", after_observing)
    graph.add_edge("wrap_up", END)

    return graph.compile(checkpointer, name="code-act")
