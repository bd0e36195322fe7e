"""Search, grade what came back, search again in other words, and answer with citations."""

from typing import Any, Literal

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
    SetupError,
    Update,
    ask_for,
    finished,
    new_turn,
    or_stop,
    run_function,
    task_of,
    tell,
)
from .citing import cited
from .leads import with_leads
from .passages import numbered, picked, unseen
from .prompts import ANSWER, GRADE, QUERY_FORMAT, REWORD, grade_format

PROMPT = "You answer questions from the user's documents, and from nothing else. Be brief."
NOT_FOUND = "I found no answer to this in the documents."


class State(Result):
    queries: list[str]  # every search of this turn, in order
    query: str  # the next search, if there is one to make
    ungraded: list[Passage]  # what the last search found that no earlier one had
    rejected: list[Passage]
    relevant: list[Passage]
    is_enough: bool
    citations: list[Passage]  # what the answer rests on: none if the documents don't hold it


def build_graph(
    model: Model,
    *,
    docs: BaseRetriever,
    max_searches: int = 3,
    follow_leads: bool = True,
    prompt: str = PROMPT,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`docs` is searched with the task first, and then with the model's own queries.

    With `follow_leads`, each search also looks up the names that its best hits bring up.
    """
    if not isinstance(max_searches, int) or max_searches < 1:
        raise SetupError(
            f"`max_searches` must be a whole number of at least 1, not {max_searches!r}."
        )
    documents, caller = Search(docs), Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)

    def retriever(state: State) -> list[Passage]:
        """One search. It blocks, so `retrieve` runs it on a thread, under the time limit."""
        query, is_first = state["query"], not state["queries"]
        hits = documents.for_task(state["messages"]) if is_first else documents.find(query)
        return with_leads(documents.find, query, hits) if follow_leads else hits

    async def begin(state: State) -> Update:
        empty: Update = {"ungraded": [], "rejected": [], "relevant": [], "citations": []}
        task = task_of(state["messages"])
        return new_turn(state, query=task, queries=[], is_enough=False, **empty)

    async def retrieve(state: State) -> Update:
        """Search, and keep the passages that were not seen before."""
        hits = or_stop(await run_function(retriever, state), found_so_far(state))
        new = unseen(hits, state["relevant"] + state["rejected"])
        tell(f"New passages for {state['query']!r}: {len(new)}")
        return {"queries": [*state["queries"], state["query"]], "ungraded": new}

    async def grade(state: State) -> Update:
        """The model says which passages help, and whether they are enough."""
        if not state["ungraded"]:
            return {}
        shown = state["relevant"] + state["ungraded"]  # together, since each may hold one half
        reply = await ask_for(caller, grade_format(shown), filled(GRADE, state, shown), PROMPT)
        verdict = or_stop(reply, found_so_far(state)).value
        relevant = state["relevant"] + unseen(picked(shown, verdict["passages"]), state["relevant"])
        rejected = state["rejected"] + unseen(shown, relevant)
        is_enough = bool(relevant) and verdict["enough"]
        return {"ungraded": [], "relevant": relevant, "rejected": rejected, "is_enough": is_enough}

    async def reword(state: State) -> Update:
        """The model writes a new query for what is missing. One that was tried ends the search."""
        reply = await ask_for(caller, QUERY_FORMAT, filled(REWORD, state, state["relevant"]))
        query = or_stop(reply, found_so_far(state)).value["query"].strip()
        is_repeat = query.casefold() in map(str.casefold, state["queries"])
        return {"query": "" if is_repeat else query}

    async def respond(state: State) -> Update:
        """Answer from the relevant passages. The code adds the source of each claim."""
        if not (shown := state["relevant"]):
            return finished(NOT_FOUND)  # no model call, so nothing can be made up
        reply = await caller.write(filled(ANSWER, state, shown), prompt)
        text = or_stop(reply, found_so_far(state)).text
        answer, citations = cited(text, shown, task_of(state["messages"]))
        ending = await reviewer.finish(answer) if answer else finished(NOT_FOUND)
        return ending | {"citations": citations}

    def after_grading(state: State) -> Literal["reword", "respond"]:
        is_last = len(state["queries"]) >= max_searches
        return "respond" if state["is_enough"] or is_last else "reword"

    def after_rewording(state: State) -> Literal["retrieve", "respond"]:
        return "retrieve" if state["query"] else "respond"

    # A StateGraph whose nodes share the budget. `or_stop` ends the turn from any node.
    graph = MeteredGraph(State, budget)
    for node in (begin, retrieve, grade, reword, respond):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "retrieve")
    graph.add_edge("retrieve", "grade")
    graph.add_conditional_edges("grade", after_grading)
    graph.add_conditional_edges("reword", after_rewording)
    graph.add_edge("respond", END)
    return graph.compile(checkpointer, name="corrective-rag")


def filled(template: str, state: State, passages: list[Passage]) -> str:
    request, queries = task_of(state["messages"]), "\n".join(state["queries"])
    return template.format(request=request, queries=queries, passages=numbered(passages))


def found_so_far(state: State) -> str:
    """If the turn stops before an answer is written, the passages themselves stand for it."""
    return Search.quoted(state["relevant"] + state["ungraded"])
