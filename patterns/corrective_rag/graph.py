"""Search, grade what came back, search again in other words, and answer with citations."""

from typing import Literal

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
    ask_for,
    finished,
    gave_up,
    new_turn,
    request_of,
    run_function,
    task_of,
    tell,
)
from .citing import cited
from .leads import with_leads
from .passages import Passage, numbered, passage_of, picked, quoted, unseen
from .prompts import ANSWER, GRADE, QUERY_FORMAT, REWORD, grade_format


class State(Result):
    queries: list[str]  # every search of this turn, in order
    query: str  # the next search, if there is one to make
    ungraded: list[Passage]  # what the last search found that no earlier one had
    rejected: list[Passage]
    relevant: list[Passage]
    is_enough: bool
    citations: list[Passage]  # what the answer rests on: none if the documents don't hold it


PROMPT = "You answer questions from the user's documents, and from nothing else. Be brief."
NOT_FOUND = "I found no answer to this in the documents."


def filled(template: str, state: State, passages: list[Passage]) -> str:
    request, queries = request_of(state["messages"]), "\n".join(state["queries"])
    return template.format(request=request, queries=queries, passages=numbered(passages))


def cut_short(stop: Stop, state: State) -> Update:
    """With no answer written, the best that there is are the passages themselves."""
    return gave_up(stop, "\n\n".join(map(quoted, state["relevant"] + state["ungraded"])))


def build_graph(
    model: BaseChatModel,
    *,
    docs: BaseRetriever,
    max_searches: int = 3,
    follow_leads: bool = True,
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`docs` is searched with the task first, and then with the model's own queries."""
    if not hasattr(docs, "invoke"):
        raise SetupError(f"`docs` takes a LangChain retriever, not a {type(docs).__name__}.")
    if not isinstance(max_searches, int) or max_searches < 1:
        raise SetupError(f"`max_searches` is a whole number from 1 up, not {max_searches!r}.")
    caller = Caller(model, budget)

    def search(query: str) -> list[Passage]:
        return [passage_of(hit) for hit in docs.invoke(query)]

    def retriever(query: str) -> list[Passage]:
        return with_leads(search, query) if follow_leads else search(query)

    async def begin(state: State) -> Update:
        lists: Update = {"queries": [], "ungraded": [], "rejected": [], "relevant": []}
        query = task_of(state["messages"])
        return new_turn(state, query=query, is_enough=False, citations=[], **lists)

    async def retrieve(state: State) -> Update:
        hits = await run_function(retriever, state["query"])
        if isinstance(hits, Stop):
            return cut_short(hits, state)
        new = unseen(hits, state["relevant"] + state["rejected"])
        tell(f"New passages for {state['query']!r}: {len(new)}")
        return {"queries": [*state["queries"], state["query"]], "ungraded": new}

    async def grade(state: State) -> Update:
        if not state["ungraded"]:
            return {}
        shown = state["relevant"] + state["ungraded"]  # together, since each may hold one half
        reply = await ask_for(caller, grade_format(shown), filled(GRADE, state, shown), PROMPT)
        if reply.stop:
            return cut_short(reply.stop, state)
        passed = picked(shown, reply.value["passages"])
        relevant = state["relevant"] + unseen(passed, state["relevant"])
        rejected = state["rejected"] + unseen(shown, relevant)
        is_enough = bool(relevant) and reply.value["enough"]
        return {"ungraded": [], "relevant": relevant, "rejected": rejected, "is_enough": is_enough}

    async def reword(state: State) -> Update:
        reply = await ask_for(caller, QUERY_FORMAT, filled(REWORD, state, state["relevant"]))
        if reply.stop:
            return cut_short(reply.stop, state)
        query = reply.value["query"].strip()
        is_repeat = query.casefold() in map(str.casefold, state["queries"])
        return {"query": "" if is_repeat else query}

    async def respond(state: State) -> Update:
        if not (shown := state["relevant"]):
            return finished(NOT_FOUND)  # no model call, so nothing can be made up
        reply = await caller.write(filled(ANSWER, state, shown), prompt)
        if reply.stop:
            return cut_short(reply.stop, state)
        answer, citations = cited(reply.text, shown, task_of(state["messages"]))
        return finished(answer or NOT_FOUND) | {"citations": citations}

    def after_retrieving(state: State) -> Literal["grade", "__end__"]:
        return "__end__" if state["status"] else "grade"

    def after_grading(state: State) -> Literal["reword", "respond", "__end__"]:
        if state["status"]:
            return "__end__"
        is_last = len(state["queries"]) >= max_searches
        return "respond" if state["is_enough"] or is_last else "reword"

    def after_rewording(state: State) -> Literal["retrieve", "respond", "__end__"]:
        if state["status"]:
            return "__end__"
        return "retrieve" if state["query"] else "respond"

    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("retrieve", retrieve)
    graph.add_node("grade", grade)
    graph.add_node("reword", reword)
    graph.add_node("respond", respond)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "retrieve")
    graph.add_conditional_edges("retrieve", after_retrieving)
    graph.add_conditional_edges("grade", after_grading)
    graph.add_conditional_edges("reword", after_rewording)
    graph.add_edge("respond", END)

    return graph.compile(checkpointer, name="corrective-rag")
