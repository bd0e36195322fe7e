"""ReAct: the model thinks, acts with tools, reads what came back, and goes round again."""

from typing import Annotated, Any, Literal

from langchain_core.language_models import BaseChatModel
from langgraph.channels import UntrackedValue
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approval,
    Budget,
    Caller,
    Check,
    Context,
    Gate,
    Graph,
    Memory,
    MeteredGraph,
    Result,
    Reviewer,
    Toolbox,
    Tools,
    Update,
    begin,
    best_answer,
    calls_of,
    going_nowhere,
    new_facts,
    stopping,
)
from .prompts import DEFAULT


class State(Result, Memory):
    """`messages` is the scratchpad: the task, then every thought, call and observation."""

    # Returned but never stored, so that a later turn can't return an earlier turn's object.
    structured_response: Annotated[Any, UntrackedValue]


def build_graph(
    model: BaseChatModel,
    *,
    tools: Tools = (),
    prompt: str = DEFAULT,
    budget: Budget = Budget(),
    context: Context = Context(),
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """An agent that always ends with an `answer`, a `status` and a valid history.

    `check` (a function, or criteria in words) sends a premature answer back to the model.
    With `response_format`, the result's `structured_response` is an object of that schema.
    With `approval`, the calls that it names wait for a person.
    """
    toolbox = Toolbox(tools, tool_timeout)
    caller = Caller(model, budget, tools=toolbox.tools, context=context)
    reviewer = Reviewer(caller, check, response_format)
    gate = Gate(approval, toolbox, checkpointer) if approval else None

    async def think(state: State) -> Update:
        """Reason: the model reads the scratchpad, and calls tools or answers."""
        if stop := going_nowhere(state["messages"]):
            return stopping(stop)
        if answer := toolbox.direct_answer(state["messages"]):
            return {"messages": [answer]}
        reply = await caller.ask(state["messages"], reviewer.briefed(prompt))
        return stopping(reply.stop) if reply.stop else {"messages": [reply.message]}

    async def act(state: State) -> Update:
        """Act and observe: the calls run at once, and each gets a result, even if it fails."""
        results = await toolbox.run(state["messages"], gate)
        return {"messages": results, **new_facts([state["messages"][-1], *results], context)}

    async def finish(state: State) -> Update:
        """Take the model's reply as the answer, unless the check sends it back."""
        return await reviewer.review(state["messages"])

    async def wrap_up(state: State) -> Update:
        """A limit or a guard ended the work: answer from what was found so far."""
        return await best_answer(caller, state, prompt)

    def after_thinking(state: State) -> Literal["act", "finish", "wrap_up"]:
        if state["reason"]:
            return "wrap_up"
        return "act" if calls_of(state["messages"][-1]) else "finish"

    def after_finishing(state: State) -> Literal["think", "wrap_up", "__end__"]:
        if state["reason"]:
            return "wrap_up"
        return "__end__" if state["status"] else "think"

    graph = MeteredGraph(State, budget, wrap_up=True)
    graph.add_node("begin", begin)
    graph.add_node("think", think)
    graph.add_node("act", act)
    graph.add_node("finish", finish)
    graph.add_node("wrap_up", wrap_up)
    if gate:
        graph.add_node("approve", gate.wait_for_decisions)
        graph.add_edge("approve", "act")

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "think")
    graph.add_conditional_edges(
        "think",
        after_thinking,
        {"act": "approve" if gate else "act", "finish": "finish", "wrap_up": "wrap_up"},
    )
    graph.add_edge("act", "think")
    graph.add_conditional_edges("finish", after_finishing)
    graph.add_edge("wrap_up", END)

    return graph.compile(checkpointer, name="react-agent")
