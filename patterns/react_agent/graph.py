"""ReAct: the model thinks, acts with tools, reads what came back, and goes round again."""

from collections.abc import Callable, Collection
from typing import Any, Literal

from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approver,
    Budget,
    Caller,
    Check,
    Context,
    Graph,
    Growing,
    MeteredGraph,
    Model,
    Result,
    Reviewer,
    Toolbox,
    Tools,
    Update,
    best_answer,
    going_nowhere,
    instant,
    new_turn,
    open_calls,
)
from .prompts import DEFAULT


class State(Result):
    """`messages` is the scratchpad: the task, then every thought, tool call and observation."""

    facts: Growing[dict[str, str]]  # the fields of observations that Context("facts") keeps


class ReAct:
    """The nodes of the loop. Other patterns wire them up with nodes of their own."""

    def __init__(
        self,
        model: Model,
        tools: Tools,
        prompt: str,
        *,
        budget: Budget,
        context: Context = Context(),
        tool_timeout: float | None = 60,
        check: Check | None = None,
        response_format: Any = None,
        choose_tools: Callable[[Any], Collection[str]] | None = None,
        approval: Approver | None = None,
        checkpointer: Checkpointer = None,
    ) -> None:
        self.prompt, self.context, self.choose_tools = prompt, context, choose_tools
        self.toolbox = Toolbox(tools, tool_timeout, prompt)
        self.caller = Caller(model, budget, tools=self.toolbox.tools, context=context)
        self.reviewer = Reviewer(self.caller, check, response_format)
        self.gate = approval.gate(self.toolbox, checkpointer) if approval else None

    async def begin(self, state: State) -> Update:
        """Clear the last turn's result."""
        return new_turn(state)

    async def think(self, state: State) -> Update:
        """Reason: the model reads the scratchpad, and calls tools or answers."""
        if stop := going_nowhere(state["messages"]):  # it repeats itself, or a tool keeps failing
            return stop.as_update()
        if answer := self.toolbox.direct_answer(state["messages"]):  # from a `return_direct` tool
            return self.reviewer.drafted(answer)
        reply = await self.caller.ask(
            state["messages"],
            self.reviewer.briefed(self.prompt),
            tools=self.choose_tools(state) if self.choose_tools else None,
            schema=self.reviewer.schema,
            stream=self.reviewer.may_stream,
        )
        return reply.stop.as_update() if reply.stop else self.reviewer.drafted(reply.message)

    async def act(self, state: State) -> Update:
        """Act and observe: the calls run at once, and each gets a result, even if it fails."""
        results = await self.toolbox.run(state["messages"], self.gate)
        facts = self.context.facts_in([state["messages"][-1], *results])
        return {"messages": results} | ({"facts": facts} if facts else {})

    async def finish(self, state: State) -> Update:
        """Take the model's reply as the answer, unless the check sends it back."""
        return await self.reviewer.review(state["messages"])

    async def wrap_up(self, state: State) -> Update:
        """A limit or a guard ended the work: answer from what was found so far."""
        return await best_answer(self.caller, state, self.prompt)

    @instant  # it runs in every round
    @staticmethod
    def after_thinking(state: State) -> Literal["act", "finish", "wrap_up"]:
        if state["reason"]:
            return "wrap_up"
        return "act" if open_calls(state["messages"]) else "finish"

    @staticmethod
    def after_finishing(state: State) -> Literal["think", "wrap_up", "__end__"]:
        if state["reason"]:
            return "wrap_up"
        return "__end__" if state["status"] else "think"


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    prompt: str = DEFAULT,
    choose_tools: Callable[[State], Collection[str]] | None = None,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """An agent that always ends with an `answer`, a `status` and a valid history.

    `choose_tools` gets the state, and names the tools that the model may call in this round.
    With `approval`, the calls that it names wait for a person.
    `check` (a function, or criteria in words) sends a premature answer back to the model.
    With `response_format`, the result's `structured_response` is an object of that schema.
    """
    agent = ReAct(
        model,
        tools,
        prompt,
        budget=budget,
        context=context,
        tool_timeout=tool_timeout,
        check=check,
        response_format=response_format,
        choose_tools=choose_tools,
        approval=approval,
        checkpointer=checkpointer,
    )
    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    for node in (agent.begin, agent.think, agent.act, agent.finish, agent.wrap_up):
        graph.add_node(node)
    if agent.gate:
        graph.add_node("approve", agent.gate.wait_for_decisions)
        graph.add_edge("approve", "act")

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "think")
    graph.add_conditional_edges(
        "think",
        agent.after_thinking,
        {"act": "approve" if agent.gate else "act", "finish": "finish", "wrap_up": "wrap_up"},
    )
    graph.add_edge("act", "think")
    graph.add_conditional_edges("finish", agent.after_finishing)
    graph.add_edge("wrap_up", END)
    return graph.compile(checkpointer, name="react-agent")
