"""Tool search: an agent with hundreds of tools is offered a few, and can look for the others.

It is the ReAct loop with one step before it. A provider caches a request from its start, where the
tools stand, so the list stays the same for a whole turn. A tool that is found later comes as the
result of `find_tools`, and the model runs it through `call_tool`.
"""

from collections.abc import Collection
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approver,
    Budget,
    Check,
    Context,
    Dispatcher,
    Graph,
    MeteredGraph,
    Model,
    SetupError,
    Tools,
    Update,
    as_tool,
    dispatch_tool,
    or_stop,
    run_function,
    task_of,
    tell,
)
from ..react_agent.graph import ReAct
from ..react_agent.graph import State as AgentState
from .finding import FIND_TOOLS, ToolIndex

PROMPT = """\
You are a careful assistant. Use a tool when the task needs one, and base your answer on what the \
tools return."""


class State(AgentState):
    offered: list[str]  # the tools that were chosen for the task, the best match first


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    prompt: str = PROMPT,
    matches: int = 5,
    always: Collection[str] = (),
    embeddings: Embeddings | None = None,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """The model is offered the tools named in `always`, and at most `matches` of the others.

    A search gives as many. With `embeddings`, tools are matched by meaning as well as by words.
    """
    every = list(map(as_tool, tools))
    if matches < 1:
        raise SetupError(f"`matches` must be at least 1, not {matches}.")
    for name in set(always) - {tool.name for tool in every}:
        raise SetupError(f"`always` names {name!r}, but there is no such tool.")
    hidden = [tool for tool in every if tool.name not in always]
    are_few = len(hidden) <= matches  # then a search could save nothing
    index = ToolIndex(hidden, matches, embeddings)
    names = [tool.name for tool in hidden]
    own = [] if are_few else [index.as_a_tool(), dispatch_tool(names, FIND_TOOLS)]

    # The toolbox holds every tool, so approval and guards cover those that are found later.
    agent = ReAct(
        model,
        [*every, *own],
        prompt,
        choose_tools=lambda state: [*state["offered"], *always, *(tool.name for tool in own)],
        budget=budget,
        context=context,
        tool_timeout=tool_timeout,
        check=check,
        response_format=response_format,
        approval=approval,
        checkpointer=checkpointer,
    )
    # It turns call_tool(name, arguments) into a call of that tool, before anything checks the call.
    agent.caller = Dispatcher(model, budget, tools=agent.toolbox.tools, context=context)

    async def select(state: State) -> Update:
        """Choose the tools for this turn, without a model call."""
        if are_few:
            return {"offered": names}
        found = or_stop(await run_function(index.matching, task_of(state["messages"])))
        earlier = [name for name in state.get("offered", ()) if name in names]
        # Keep the last turn's list if it has the best match: a new one would lose the cache.
        offered = earlier if not found or found[0] in earlier else found
        tell(f"Offering {len(offered)} of {len(names)} tools: {', '.join(offered) or 'none'}")
        return {"offered": offered}

    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    for node in (agent.begin, select, agent.think, agent.act, agent.finish, agent.wrap_up):
        graph.add_node(node, input_schema=State)
    if agent.gate:
        graph.add_node("approve", agent.gate.wait_for_decisions)
        graph.add_edge("approve", "act")

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "select")
    graph.add_edge("select", "think")
    graph.add_conditional_edges(
        "think",
        agent.after_thinking,
        {"act": "approve" if agent.gate else "act", "finish": "finish", "wrap_up": "wrap_up"},
    )
    graph.add_edge("act", "think")  # a search is a tool call like any other
    graph.add_conditional_edges("finish", agent.after_finishing)
    graph.add_edge("wrap_up", END)
    return graph.compile(checkpointer, name="tool-search")
