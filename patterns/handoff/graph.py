"""Peers pass the conversation on, and whoever holds it talks to the user, in later turns too.

Each agent has a tool `transfer_to_NAME` for each of its peers. Calling one ends that agent's loop.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approver,
    Budget,
    Caller,
    Check,
    Context,
    Graph,
    MeteredGraph,
    Model,
    Result,
    Reviewer,
    SetupError,
    Stop,
    Tools,
    Update,
    best_answer,
    in_own_words,
    new_turn,
    open_calls,
    task_of,
    team_of,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .team import TRANSFER, Agent, transfer_tool

PROMPT = "You are one of a team. If a request is a colleague's field, transfer it to them."
TAKE_OVER = "You are now {agent}, and the request is yours. Deal with it:\n{task}"
PING_PONG = "you already passed this request to {agent}. Answer it yourself."


class State(Result):
    """All agents read and write the same `messages`."""

    agent: str  # who holds the conversation. It outlives the turn.
    path: list[str]  # who held it in this turn, in order
    was_warned: bool  # whether a transfer was refused in this turn


def build_graph(
    model: Model,
    *,
    agents: Mapping[str, Agent],
    tools: Tools = (),
    prompt: str = PROMPT,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """The first of `agents` opens a conversation. All get `prompt` and `tools`, beside their own.

    `approval` holds for each agent that has a tool of that name.
    """
    if len(agents) < 2:
        raise SetupError("A handoff needs at least two agents.")

    def as_an_agent(name: str, agent: Any, its_tools: Tools, its_approval: Any) -> Graph:
        transfers = [transfer_tool(peer, one) for peer, one in agents.items() if peer != name]
        return build_agent(
            agent.model or model,
            tools=[*transfers, *its_tools],
            prompt=f"{prompt}\n\nYou are {name}. {agent.prompt or agent.description}".strip(),
            approval=its_approval,
            tool_timeout=tool_timeout,
            context=context,
            budget=budget,
        )

    team = team_of(agents, tools, approval and approval.under(checkpointer), as_an_agent)
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)
    transfer_names = {f"{TRANSFER}{name}" for name in agents}

    async def begin(state: State) -> Update:
        """Stay with the last turn's agent, if it could pass the conversation on again."""
        last = agents.get(state.get("agent", ""))
        can_transfer = last and isinstance(last.prompt, str)  # a function or a graph of yours can't
        agent = state["agent"] if can_transfer else next(iter(agents))
        return new_turn(state, agent=agent, path=[agent], was_warned=False)

    async def respond(state: State) -> Update:
        """The agent that holds the conversation works until it answers, or asks for a transfer."""
        name = state["agent"]
        reply = await caller.run(team[name], name=name, stream=reviewer.may_stream)
        transfers = [message for message in reply.work if is_transfer(message, transfer_names)]
        if reply.stop or not transfers:
            return await reviewer.finish(reply, with_its_work=True)
        # Leave the transfers' results out. The calls are then open, and `transfer` answers them.
        return {"messages": [message for message in reply.work if message not in transfers]}

    async def transfer(state: State) -> Update:
        """Pass the conversation on. It may come back, but not go the same way twice in a turn."""
        call, *others = open_calls(state["messages"])
        extra = [refused(one, "only the first transfer of a reply counts.") for one in others]
        agent, wanted = state["agent"], call["name"].removeprefix(TRANSFER)
        if (agent, wanted) not in pairwise(state["path"]):
            tell(f"{agent} hands over to {wanted}.")
            note = TAKE_OVER.format(agent=wanted, task=task_of(state["messages"]))
            results = [*extra, in_own_words(ToolMessage(note, tool_call_id=call["id"]))]
            return {"messages": results, "agent": wanted, "path": [*state["path"], wanted]}
        tell(f"{agent} can't hand over to {wanted} again.")
        update = {"messages": [*extra, refused(call, PING_PONG.format(agent=wanted))]}
        stop = Stop("oscillation", f"{agent} kept handing over to {wanted}.")
        return update | (stop.as_update() if state["was_warned"] else {"was_warned": True})

    async def wrap_up(state: State) -> Update:
        """Nobody would take the request: answer from what was found so far."""
        return await best_answer(caller, state)

    def after_responding(state: State) -> Literal["transfer", "__end__"]:
        return "transfer" if open_calls(state["messages"]) else "__end__"

    def after_transferring(state: State) -> Literal["respond", "wrap_up"]:
        return "wrap_up" if state["reason"] else "respond"

    # A StateGraph whose nodes share the budget. An agent's stop ends the turn in `respond`.
    graph = MeteredGraph(State, budget)
    for node in (begin, respond, transfer, wrap_up):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "respond")
    graph.add_conditional_edges("respond", after_responding)
    graph.add_conditional_edges("transfer", after_transferring)
    graph.add_edge("wrap_up", END)
    return graph.compile(checkpointer, name="handoff")


def is_transfer(message: AnyMessage, names: set[str]) -> bool:
    """Whether it is the result of a transfer tool."""
    return message.type == "tool" and message.name in names and message.status == "success"


def refused(call: ToolCall, why: str) -> ToolMessage:
    text = f"Not transferred: {why}"
    return in_own_words(ToolMessage(text, tool_call_id=call["id"], status="error"))
