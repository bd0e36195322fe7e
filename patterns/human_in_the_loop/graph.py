"""Human in the loop: between deciding on a tool call and running it, the agent waits for a person.

The decision may come days later, from another process:

    paused = graph.invoke({"messages": [("user", "Refund order A2")]}, thread)
    (call,) = paused["__interrupt__"][0].value["pending"]
    graph.invoke(Command(resume={call["id"]: {"action": "approve"}}), thread)
"""

from typing import Any

from langgraph.graph import END, START
from langgraph.types import Checkpointer, interrupt

from ..kit import (
    Approval,
    Budget,
    Check,
    Context,
    Graph,
    MeteredGraph,
    Model,
    Tools,
    Update,
    as_tool,
)
from ..react_agent.graph import ReAct, State

PROMPT = """\
You act for the user with your tools. A person reviews some calls before they run. If one is \
rejected, don't make it again: tell the user why. Never say that something was done unless a tool \
said so."""


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    approval: Approval | None = None,
    prompt: str = PROMPT,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`approval` says which calls wait for a person. Without it, all of them do."""
    if approval is None and tools:
        approval = Approval([as_tool(tool).name for tool in tools])
    agent = ReAct(
        model,
        tools,
        prompt,
        budget=budget,
        context=context,
        tool_timeout=tool_timeout,
        check=check,
        response_format=response_format,
        approval=approval,
        checkpointer=checkpointer,
    )

    async def approve(state: State) -> Update:
        """Pause until a person has approved, edited or rejected each call that needs one.

        LangGraph runs an interrupted node again from its start, so no tool runs in this one.
        """
        decisions = None
        while agent.gate and (question := await agent.gate.undecided(state["messages"], decisions)):
            decisions = interrupt(question)
        return {}

    async def act(state: State) -> Update:
        """Run the approved calls, and tell the model of the rejected ones.

        A checkpoint is written only after a node ends, so a crash could make a call run twice.
        The gate prevents that: it claims each call in a ledger first.
        """
        return await agent.act(state)

    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    graph.add_node("begin", agent.begin)
    graph.add_node("think", agent.think)  # the model calls tools, or answers
    graph.add_node("approve", approve)
    graph.add_node("act", act)
    graph.add_node("finish", agent.finish)  # the answer stands, unless `check` sends it back
    graph.add_node("wrap_up", agent.wrap_up)  # after a limit: answer from the work so far

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "think")
    graph.add_conditional_edges(
        "think", agent.after_thinking, {"act": "approve", "finish": "finish", "wrap_up": "wrap_up"}
    )
    graph.add_edge("approve", "act")
    graph.add_edge("act", "think")
    graph.add_conditional_edges("finish", agent.after_finishing)
    graph.add_edge("wrap_up", END)
    # These are the nodes of react-agent, so either graph can go on with the other's threads.
    return graph.compile(checkpointer, name="react-agent")
