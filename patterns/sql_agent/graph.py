"""A SQL agent: look at the schema, write a query, repair it from the error, and answer.

It is the ReAct loop with a query as its tool. Nothing here reads the SQL to decide whether it is
safe: the database refuses whatever is not a read.
"""

from typing import Any

from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Check,
    Context,
    Graph,
    MeteredGraph,
    Model,
    Update,
    new_turn,
    or_stop,
    remember_sources,
    request_of,
    run_function,
    task_of,
)
from ..react_agent.graph import ReAct
from ..react_agent.graph import State as AgentState
from .database import Database
from .prompts import PROMPT
from .schema import Schema
from .tools import sql_tools


class State(AgentState):
    """`sql` is the turn's last query that worked. It and its result are None until one has."""

    schema: str  # what the model is shown of the database in this turn
    sql: str | None
    columns: list[str] | None
    rows: list[list[Any]] | None
    rows_cut: bool  # whether the query had more to give than the limits allow


def build_graph(
    model: Model,
    *,
    database: Database,
    examples: int = 3,
    prompt: str = PROMPT,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`database` comes from `open_database`, and holds the limits and the tables that may be read.

    The model is shown up to `examples` values of each text column.
    """
    schema = Schema(database, examples)
    agent = ReAct(
        model,
        sql_tools(database, schema),
        prompt,
        tool_timeout=None,  # the database has its own deadline, which also cancels the query
        budget=budget,
        context=context,
        check=check,
        response_format=response_format,
    )

    async def begin(state: State) -> Update:
        return new_turn(state, schema="", sql=None, columns=None, rows=None, rows_cut=False)

    async def read_schema(state: State) -> Update:
        """Describe the tables or, if they are many, those that match. This takes no model call."""
        # A follow-up such as "and in May?" needs the tables of the turns before it.
        words = f"{task_of(state['messages'])}\n{request_of(state['messages'])}"
        described = or_stop(await run_function(schema.briefing, words))
        # Anyone may have written the example values, so they count as a tool's result would.
        remember_sources([ToolMessage(described, name="the database", tool_call_id="schema")])
        return {"schema": described}

    async def think(state: State) -> Update:
        """The model writes a query, repairs the one that failed, or answers from the rows."""
        briefed = state.copy()
        briefed["messages"] = [SystemMessage(state["schema"]), *state["messages"]]
        return await agent.think(briefed)

    async def run_query(state: State) -> Update:
        """The model reads the first rows, or the error. The caller gets the rows as data."""
        update = await agent.act(state)
        for result in update["messages"]:
            update |= result.artifact or {}  # `sql`, `columns`, `rows` and `rows_cut`
            result.artifact = None  # or the conversation would keep every query's rows
        return update

    # A StateGraph whose nodes share the budget. It keeps one model call back for `wrap_up`.
    graph = MeteredGraph(State, budget, wrap_up=True)
    for node in (begin, read_schema, think, run_query, agent.finish, agent.wrap_up):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "read_schema")
    graph.add_edge("read_schema", "think")
    graph.add_conditional_edges(
        "think",
        agent.after_thinking,
        {"act": "run_query", "finish": "finish", "wrap_up": "wrap_up"},
    )
    graph.add_edge("run_query", "think")  # an error goes back too, which is the repair
    graph.add_conditional_edges("finish", agent.after_finishing)
    graph.add_edge("wrap_up", END)
    return graph.compile(checkpointer, name="sql-agent")
