"""Classify the task once, then give it to one branch: a prompt, a function or another graph."""

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.pregel import Pregel
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Caller,
    Graph,
    MeteredGraph,
    Result,
    Stop,
    Update,
    finished,
    gave_up,
    new_turn,
    request_of,
    run_function,
    run_nested,
    task_of,
)
from .routes import OTHER, Handler, Route, choice_of, label_in, menu, named, with_fallback

__all__ = ["Route", "build_graph"]


class State(Result):
    label: str | None  # what the model chose, which may be no route at all
    route: str | None  # the branch that was taken


PROMPT = "You are a helpful assistant. Be brief."
CLASSIFY = """\
Choose the one route that fits the user's message. Do not answer the message.
Reply with {form}

The routes:
{menu}"""


def ending_with(answer: object) -> Update:
    """End the turn with what the user's function or graph gave."""
    if isinstance(answer, Stop):
        return gave_up(answer)
    if isinstance(answer, str) and answer.strip():
        return finished(answer)
    return gave_up(Stop("function_failed", "The route's handler gave no text."))


async def delegate(graph: Graph, state: State) -> Update:
    """Another pattern's ending becomes this one's. Of any other graph, take the last reply."""

    async def nested_graph() -> dict[str, Any]:
        return await run_nested(graph, {"messages": state["messages"]})

    result = await run_function(nested_graph)  # for the deadline, and in case it raises
    if isinstance(result, Stop):
        return gave_up(result)
    if result.keys() >= Result.__required_keys__:
        ending = {field: result[field] for field in ("status", "reason", "detail")}
        return finished(result["answer"]) | ending
    added = result.get("messages", [])[len(state["messages"]) :]
    return ending_with(str(added[-1].text) if added else None)


def build_graph(
    model: BaseChatModel,
    *,
    routes: Mapping[str, Route],
    must_choose: bool = False,
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """The route `other` takes what fits nowhere else. `prompt` goes before each route's own.

    With `must_choose` the model is offered only your routes, and `other` takes any other reply.
    """
    given, routes = routes, with_fallback(routes)
    offered = given if must_choose else routes
    caller, form, fallback = Caller(model, budget), choice_of(offered), named(OTHER, routes)
    instructions = CLASSIFY.format(form=form.instruction, menu=menu(offered))

    async def begin(state: State) -> Update:
        return new_turn(state, label=None, route=None)

    async def classify(state: State) -> Update:
        message = f"Message: {request_of(state['messages'])}"
        reply = await caller.write(message, instructions, schema=form.json_schema)
        if reply.stop:
            return gave_up(reply.stop)
        label = label_in(reply.text)
        return {"label": label, "route": named(label, routes) or fallback}

    def branch_for(handler: Handler) -> Any:
        async def branch(state: State) -> Update:
            if isinstance(handler, Pregel):
                return await delegate(handler, state)
            if callable(handler):
                return ending_with(await run_function(handler, task_of(state["messages"])))
            system = f"{prompt}\n\n{handler}".strip()
            reply = await caller.write(request_of(state["messages"]), system)
            return ending_with(reply.stop or reply.text)

        return branch

    def after_classifying(state: State) -> str:
        return END if state["status"] else f"to_{state['route']}"

    branches = {f"to_{name}": branch_for(route.handler) for name, route in routes.items()}
    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("classify", classify)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "classify")
    graph.add_conditional_edges("classify", after_classifying, [*branches, END])
    for name, branch in branches.items():
        graph.add_node(name, branch)
        graph.add_edge(name, END)

    return graph.compile(checkpointer, name="routing")
