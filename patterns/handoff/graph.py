"""Peers pass the conversation on, and whoever holds it talks to the user, in later turns too."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approval,
    Budget,
    Caller,
    Graph,
    MeteredGraph,
    Result,
    Stop,
    Tools,
    Update,
    best_answer,
    new_turn,
    run_nested,
    stopping,
    task_of,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .team import Agent, Team
from .transfers import Transfer, granted, refused, take_transfer

PROMPT = "You are one of a team. If a request is a colleague's field, transfer it to them."
TAKE_OVER = "You are now {agent}, and the request is yours. Deal with it:\n{task}"
PING_PONG = "you already passed this request to {agent}. Answer it yourself."


class State(Result):
    """All agents read and write the same `messages`."""

    agent: str  # who holds the conversation. It outlives the turn.
    path: list[str]  # who held it in this turn, in order
    asked: Transfer | None  # the last transfer that an agent asked for
    was_warned: bool


def build_graph(
    model: BaseChatModel,
    *,
    agents: Mapping[str, Agent],
    tools: Tools = (),
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    tool_timeout: float | None = 60,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """The first of `agents` opens a conversation. All get `prompt` and `tools`, beside their own.

    `approval` holds for each agent that has a tool of that name.
    """
    team = Team(agents, tools, approval.under(checkpointer) if approval else None)
    caller = Caller(model, budget)
    graphs = {
        name: build_agent(
            agent.model or model,
            tools=[*team.transfers_for(name), *team.tools[name]],
            prompt=f"{prompt}\n\nYou are {name}. {agent.prompt or agent.description}".strip(),
            budget=budget,
            tool_timeout=tool_timeout,
            approval=team.approvals.get(name),
        )
        for name, agent in agents.items()
    }

    async def begin(state: State) -> Update:
        """Stay with the last turn's agent, if the team still has it."""
        agent = state["agent"] if state.get("agent") in agents else next(iter(agents))
        return new_turn(state, agent=agent, path=[agent], asked=None, was_warned=False)

    async def respond(state: State) -> Update:
        """The agent's loop runs until it answers, or has done a round with a transfer in it."""
        result = await run_nested(graphs[state["agent"]], {"messages": state["messages"]})
        *work, last_words = result["messages"][len(state["messages"]) :]
        asked, work = take_transfer(work)
        if asked and not result["reason"]:
            return {"messages": work, "asked": asked}
        too_late = [refused(asked, "the turn ended first.")] if asked else []
        ending = {key: result[key] for key in ("answer", "status", "reason", "detail")}
        return ending | {"messages": [*work, *too_late, last_words]}

    async def transfer(state: State) -> Update:
        """The conversation may come back to an agent, but not go the same way twice in a turn."""
        agent, asked = state["agent"], state["asked"]
        assert asked  # only a transfer leads here
        wanted = asked["to"]
        if (agent, wanted) not in pairwise(state["path"]):
            tell(f"{agent} hands over to {wanted}.")
            note = granted(asked, TAKE_OVER.format(agent=wanted, task=task_of(state["messages"])))
            return {"messages": [note], "agent": wanted, "path": [*state["path"], wanted]}
        tell(f"{agent} can't hand over to {wanted} again.")
        update = {"messages": [refused(asked, PING_PONG.format(agent=wanted))]}
        if state["was_warned"]:
            return update | stopping(Stop("oscillation", f"{agent} kept handing over to {wanted}."))
        return update | {"was_warned": True}

    async def wrap_up(state: State) -> Update:
        """Nobody would take the request: answer from what was found so far."""
        return await best_answer(caller, state)

    def after_responding(state: State) -> Literal["transfer", "__end__"]:
        return "__end__" if state["status"] else "transfer"

    def after_transferring(state: State) -> Literal["respond", "wrap_up"]:
        return "wrap_up" if state["reason"] else "respond"

    graph = MeteredGraph(State, budget)
    for step in (begin, respond, transfer, wrap_up):
        graph.add_node(step.__name__, step)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "respond")
    graph.add_conditional_edges("respond", after_responding)
    graph.add_conditional_edges("transfer", after_transferring)
    graph.add_edge("wrap_up", END)

    return graph.compile(checkpointer, name="handoff")
