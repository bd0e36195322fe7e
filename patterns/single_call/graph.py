"""One model call or, with documents, one search and then one call. The baseline to beat."""

from typing import Any

from langchain_core.retrievers import BaseRetriever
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
    Passage,
    Result,
    Reviewer,
    Search,
    Update,
    new_turn,
    or_stop,
    run_function,
    task_of,
)

PROMPT = (
    "You are a helpful assistant. Be brief. If a task takes several steps, "
    "work through them step by step, and end with the answer."
)
FROM_PASSAGES = """\
Passages:
{passages}

Answer the question from the passages, in a full sentence, and then name the source in brackets. \
If they don't hold the answer, say so.

Question: {task}"""


class State(Result):
    passages: list[Passage]  # what the search found: each one's source, title and text


def build_graph(
    model: Model,
    *,
    docs: BaseRetriever | None = None,
    prompt: str = PROMPT,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`docs` is searched with the task as the query."""
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)
    documents = None if docs is None else Search(docs)

    async def begin(state: State) -> Update:
        return new_turn(state, passages=[])

    async def search(state: State) -> Update:
        """Find passages for the task. A follow-up is also searched with the question before it."""
        if documents is None:
            return {}
        return {"passages": or_stop(await run_function(documents.for_task, state["messages"]))}

    async def respond(state: State) -> Update:
        """The one model call. If it fails, the passages are the best answer that there is."""
        task, passages = task_of(state["messages"]), Search.quoted(state["passages"])
        if documents:
            task = FROM_PASSAGES.format(passages=passages or "None were found.", task=task)
        reply = await caller.write(
            task, reviewer.briefed(prompt), schema=reviewer.schema, stream=reviewer.may_stream
        )
        return await reviewer.finish(or_stop(reply, passages))

    # A StateGraph whose nodes share the budget. `or_stop` ends the turn from any node.
    graph = MeteredGraph(State, budget)
    graph.add_sequence([begin, search, respond])
    graph.add_edge(START, "begin")
    graph.add_edge("respond", END)
    return graph.compile(checkpointer, name="single-call")
