"""Classify the task once, then give it to one branch: a prompt, a function or another graph."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Caller,
    Check,
    Context,
    Graph,
    MeteredGraph,
    Model,
    Result,
    Reviewer,
    Update,
    new_turn,
    or_stop,
    task_of,
)
from .routes import OTHER, Route, choice_of, label_in, menu, named, with_fallback

__all__ = ["Route", "build_graph"]

PROMPT = "You are a helpful assistant. Be brief."
CLASSIFY = """\
Choose the one route that fits the user's message. Do not answer the message.
Reply with {form}

The routes:
{menu}"""


class State(Result):
    label: str | None  # what the model chose, which may be no route at all
    route: str | None  # the branch that was taken


def build_graph(
    model: Model,
    *,
    routes: Mapping[str, Route],
    must_choose: bool = False,
    prompt: str = PROMPT,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """The route `other` takes what fits nowhere else. `prompt` goes before each route's own.

    With `must_choose` the model is offered only your routes, and `other` takes any other reply.
    """
    own_routes, routes = routes, with_fallback(routes)
    offered = own_routes if must_choose else routes
    choice = choice_of(offered)
    instructions = CLASSIFY.format(form=choice.instruction, menu=menu(offered))
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)

    async def begin(state: State) -> Update:
        return new_turn(state, label=None, route=None)

    async def classify(state: State) -> Update:
        """One model call picks the route."""
        message = f"Message: {task_of(state['messages'])}"
        reply = or_stop(await caller.write(message, instructions, schema=choice.json_schema))
        label = label_in(reply.text)
        return {"label": label, "route": named(label, routes) or named(OTHER, routes)}

    async def handle(state: State) -> Update:
        """The route's handler answers. Each route has a node of its own that runs this."""
        name = str(state["route"])
        handler, stream = routes[name].handler, reviewer.may_stream
        reply = await caller.run(handler, prompt=prompt, name=name, stream=stream)
        return await reviewer.finish(reply)

    # A StateGraph whose nodes share the budget. `or_stop` ends the turn from any node.
    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("classify", classify)
    for name in routes:
        graph.add_node(f"to_{name}", handle)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "classify")
    graph.add_conditional_edges(
        "classify", lambda state: f"to_{state['route']}", [f"to_{name}" for name in routes]
    )
    for name in routes:
        graph.add_edge(f"to_{name}", END)
    return graph.compile(checkpointer, name="routing")
