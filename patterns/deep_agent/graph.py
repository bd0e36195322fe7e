"""A deep agent does work that is too long for its window, by keeping little of it there.

It is the ReAct loop with four aids. A to-do list keeps the goal in sight. Files hold its notes and
every large result. A helper does a part in a context of its own, and only its report comes back.
A skill's instructions are read only when they are needed.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from langgraph.channels import DeltaChannel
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
    Tools,
    Update,
    new_turn,
    open_calls,
)
from ..react_agent.graph import ReAct
from ..react_agent.graph import State as AgentState
from .helpers import ask_helper, retries
from .prompts import FOR_A_HELPER, FOR_THE_AGENT, PROMPT
from .skills import Skills
from .todos import Todo, with_reminders, write_todos
from .workspace import Workspace


def merged(files: dict[str, str], changes: Sequence[dict[str, str]]) -> dict[str, str]:
    return files | {path: text for change in changes for path, text in change.items()}


class State(AgentState):
    """`todos` and `files` outlast a turn, so that the next one can go on with the work."""

    todos: Annotated[list[Todo], lambda old, new: new]  # of two writes in one reply, the last holds
    # What the agent wrote, by path. A checkpoint holds only the files that changed.
    files: Annotated[dict[str, str], DeltaChannel(merged, snapshot_frequency=10**6)]
    waiting: dict[str, str]  # the tasks that no helper has done yet, by their call's id


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    prompt: str = PROMPT,
    workspace: Path | str | None = None,
    skills: Path | str | None = None,
    longest_result: int = 8_000,
    helper_model: Model | None = None,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """The agent's files are in the folder `workspace` or, without one, only in the state.

    `skills` is a folder of skills. A result of over `longest_result` characters goes to a file.
    """
    known = Skills(Path(skills) if skills else None)
    files = Workspace(Path(workspace) if workspace else None, known, longest_result, tools)
    shared = [*files.tools(), *known.tools()]
    tools_of = {"helper": shared, "agent": [*shared, write_todos, ask_helper]}
    # Each role gets the approval rules that name its own tools.
    gates = approval.under(checkpointer).among(tools_of) if approval else {}

    def react(role: str, model: Model, briefing: str, **review: Any) -> ReAct:
        return ReAct(
            model,
            tools_of[role],
            f"{prompt}\n\n{briefing}\n\n{known.listing()}".strip(),
            budget=budget,
            context=context,
            tool_timeout=tool_timeout,
            approval=gates.get(role),
            **review,
        )

    helper = wired(react("helper", helper_model or model, FOR_A_HELPER), None, budget).compile()
    agent = react("agent", model, FOR_THE_AGENT, check=check, response_format=response_format)
    return wired(agent, helper, budget).compile(checkpointer, name="deep-agent")


def wired(agent: ReAct, helper: Graph | None, budget: Budget) -> MeteredGraph:
    """The loop. A helper has the same one, but no helper of its own."""

    async def begin(state: State) -> Update:
        return new_turn(state, waiting={})

    async def think(state: State) -> Update:
        """The model is reminded of its to-do list. The reminders are not stored."""
        reminded = state.copy()
        reminded["messages"] = with_reminders(state["messages"], agent.toolbox)
        return await agent.think(reminded)

    async def act(state: State) -> Update:
        """Run the calls. One that asks a helper stays open until the helper has reported."""
        update = await agent.act(state)
        asked = (one for one in update["messages"] if one.name == ask_helper.name)
        waiting = {one.tool_call_id: one.artifact for one in asked if one.artifact}
        results = [one for one in update["messages"] if one.tool_call_id not in waiting]
        return update | {"messages": results, "waiting": waiting}

    async def delegate(state: State) -> Update:
        """A helper does the next task. Its report and its files come back, but not its steps."""
        assert helper
        messages, call = state["messages"], open_calls(state["messages"])[0]
        task = state["waiting"][str(call["id"])]
        report = await agent.caller.run(
            helper, task, attempt=retries(messages, task), with_earlier_turns=False
        )
        text, stop = report.text, report.stop
        if stop:
            text = f"Error: the helper did not finish. {stop.detail}\n{text}".strip()
        result = agent.toolbox.result(call, messages, text, ok=not stop)
        # Without `inner_results`, which would store the helper's files a second time.
        update = {
            "messages": [result],
            "files": report.results.get("files", {}),
            "inner_results": {},
        }
        # If nobody knows whether a helper's call took effect, stop: a retry could repeat it.
        return update | (stop.as_update() if stop and stop.reason == "outcome_unknown" else {})

    def after_acting(state: State) -> Literal["delegate", "think", "wrap_up"]:
        if state["reason"]:
            return "wrap_up"
        return "delegate" if open_calls(state["messages"]) else "think"

    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    for node in (begin, think, act, agent.finish, agent.wrap_up):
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
    if helper:
        graph.add_node(delegate)
        graph.add_conditional_edges("act", after_acting, ["delegate", "think"])
        graph.add_conditional_edges("delegate", after_acting)
    else:
        graph.add_edge("act", "think")
    graph.add_conditional_edges("finish", agent.after_finishing)
    graph.add_edge("wrap_up", END)
    return graph
