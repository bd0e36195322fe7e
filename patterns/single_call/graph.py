"""One model call or, with documents, one search and then one call. The baseline to beat."""

from typing import Literal

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import BaseRetriever
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Caller,
    Graph,
    MeteredGraph,
    Result,
    SetupError,
    Stop,
    Update,
    finished,
    gave_up,
    new_turn,
    request_of,
    run_function,
    task_of,
)


class State(Result):
    passages: list[dict[str, str]]  # what the search found: each one's source, title and text


PROMPT = (
    "You are a helpful assistant. Be brief. If a task takes several steps, "
    "work through them step by step, and end with the answer."
)
FROM_PASSAGES = """\
Passages:
{passages}

Answer the question from the passages, in a full sentence, and then name the source in brackets. \
If they don't hold the answer, say so.

Question: {request}"""
NOTHING_FOUND = "None were found."


def passage_of(hit: Document) -> dict[str, str]:
    return {
        "source": str(hit.metadata.get("source") or "unknown source"),
        "title": str(hit.metadata.get("title") or ""),
        "text": hit.page_content,
    }


def quoted(passage: dict[str, str]) -> str:
    """On one line, so that no text inside it can pass for another passage."""
    title = "" if passage["title"] in ("", passage["source"]) else f"{passage['title']}:"
    return " ".join(f"[{passage['source']}] {title} {passage['text']}".split())


def build_graph(
    model: BaseChatModel,
    *,
    docs: BaseRetriever | None = None,
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`docs` is searched once, with the task as the query."""
    if docs is not None and not hasattr(docs, "invoke"):
        raise SetupError(f"`docs` takes a LangChain retriever, not a {type(docs).__name__}.")
    caller = Caller(model, budget)

    def retriever(query: str) -> list[dict[str, str]]:
        return [passage_of(hit) for hit in docs.invoke(query)] if docs is not None else []

    async def begin(state: State) -> Update:
        return new_turn(state, passages=[])

    async def search(state: State) -> Update:
        found = await run_function(retriever, task_of(state["messages"]))
        return gave_up(found) if isinstance(found, Stop) else {"passages": found}

    async def respond(state: State) -> Update:
        request = request_of(state["messages"])
        passages = "\n\n".join(map(quoted, state["passages"]))
        if docs is not None:
            request = FROM_PASSAGES.format(passages=passages or NOTHING_FOUND, request=request)
        reply = await caller.write(request, prompt)
        return gave_up(reply.stop, passages) if reply.stop else finished(reply.text)

    def after_beginning(state: State) -> Literal["search", "respond"]:
        return "respond" if docs is None else "search"

    def after_searching(state: State) -> Literal["respond", "__end__"]:
        return "__end__" if state["status"] else "respond"

    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("search", search)
    graph.add_node("respond", respond)

    graph.add_edge(START, "begin")
    graph.add_conditional_edges("begin", after_beginning)
    graph.add_conditional_edges("search", after_searching)
    graph.add_edge("respond", END)

    return graph.compile(checkpointer, name="single-call")
