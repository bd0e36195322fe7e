"""CodeAct: the model writes a Python program that calls the tools, and reads what it prints.

It is the ReAct loop with one tool, `run_python`. The program is frozen at each of its own tool
calls, and the call becomes a step of the graph. So it is counted, can wait for a person, and
survives a crash.
"""

from typing import Any, Literal

from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approver,
    Budget,
    Check,
    Context,
    Graph,
    MeteredGraph,
    Model,
    Stop,
    Toolbox,
    Tools,
    Update,
    as_attempt,
    going_nowhere,
    new_turn,
    remember_sources,
    run_function,
)
from ..react_agent.graph import ReAct
from ..react_agent.graph import State as AgentState
from .functions import Functions
from .programs import Report, as_reply, failed_programs, keeps_asking, program_in, with_result
from .prompts import PROMPT, SANDBOX, run_python
from .sandbox import Limits, Program, Sandbox

__all__ = ["Limits", "build_graph"]


class State(AgentState):
    """`messages` holds the programs and what they printed, but not the calls that they made."""

    program: Program  # the one that is running, or empty


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    prompt: str = PROMPT,
    limits: Limits = Limits(),
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """A program can call `tools` as functions, within the sandbox's `limits`."""
    toolbox = Toolbox(tools, tool_timeout, prompt)
    gate = approval.gate(toolbox, checkpointer) if approval else None
    functions = Functions(toolbox)
    sandbox = Sandbox(functions, limits)
    briefing = f"{prompt}\n\n{SANDBOX.format(functions=functions.listing())}"
    agent = ReAct(
        model,
        [run_python(functions.names)],
        briefing,
        budget=budget,
        context=context,
        check=check,
        response_format=response_format,
    )

    async def begin(state: State) -> Update:
        return new_turn(state, program={})

    async def run_code(state: State) -> Update:
        """Start the model's program, or go on with it, until it ends or calls a tool."""
        if not (program := state["program"] or program_in(state["messages"], agent.toolbox)):
            return {}  # the reply held no valid program, and `observe` says why
        advanced = await run_function(sandbox.advance, program)
        if isinstance(advanced, Stop):  # the time ran out, or the sandbox itself failed
            return {"program": program} | advanced.as_update()
        return {"program": advanced}

    async def approve(state: State) -> Update:
        """Pause if the program's call needs a person, unless a failed program has made it."""
        call = as_reply(state["messages"], state["program"])
        with as_attempt(failed_programs(state["messages"])):
            return await gate.wait_for_decisions({"messages": [call]}) if gate else {}

    async def call_tool(state: State) -> Update:
        """Run the program's call. One that a failed program had made already is not run again."""
        call = as_reply(state["messages"], state["program"])
        with as_attempt(failed_programs(state["messages"])):
            (result,) = await toolbox.run([call], gate)
        remember_sources([call, result])  # what a program has read can steer its next call
        program = with_result(state["program"], call, result)
        # A program can catch a tool's error, so a limit or a guard stops it from outside.
        stop = going_nowhere([call, result]) or keeps_asking(program)
        return {"program": program} | (stop.as_update() if stop else {})

    async def observe(state: State) -> Update:
        """Show the model what the program printed, or how it failed."""
        report = Report(state["program"], Stop.of(state))
        # Nothing runs here: the toolbox takes the report as the result of the `run_python` call.
        results = await agent.toolbox.run(state["messages"], report)
        facts = context.facts_in([state["messages"][-1], *results])
        return {"messages": results, "facts": facts, "program": {}}

    def after_running(state: State) -> Literal["call_tool", "observe"]:
        return "call_tool" if not state["reason"] and state["program"].get("call") else "observe"

    def after_calling(state: State) -> Literal["run_code", "observe"]:
        return "observe" if state["reason"] else "run_code"

    def after_observing(state: State) -> Literal["think", "wrap_up"]:
        return "wrap_up" if state["reason"] else "think"

    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    graph.add_node("begin", begin)
    graph.add_node("think", agent.think)  # the model writes a program, or answers
    graph.add_node("run_code", run_code)
    graph.add_node("call_tool", call_tool)
    graph.add_node("observe", observe)
    graph.add_node("finish", agent.finish)  # the answer stands, unless `check` sends it back
    graph.add_node("wrap_up", agent.wrap_up)  # after a limit: answer from the work so far
    if gate:
        graph.add_node("approve", approve)
        graph.add_edge("approve", "call_tool")

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "think")
    graph.add_conditional_edges(
        "think", agent.after_thinking, {"act": "run_code", "finish": "finish", "wrap_up": "wrap_up"}
    )
    graph.add_conditional_edges(
        "run_code",
        after_running,
        {"call_tool": "approve" if gate else "call_tool", "observe": "observe"},
    )
    graph.add_conditional_edges("call_tool", after_calling)
    graph.add_conditional_edges("observe", after_observing)
    graph.add_conditional_edges("finish", agent.after_finishing)
    graph.add_edge("wrap_up", END)
    return graph.compile(checkpointer, name="code-act")
