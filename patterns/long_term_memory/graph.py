"""Long-term memory: recall before answering, and save afterwards, across a user's threads."""

from typing import Literal

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, SystemMessage
from langgraph.graph import END, START
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..kit import (
    Approval,
    Budget,
    Caller,
    Graph,
    MeteredGraph,
    Result,
    SetupError,
    Stop,
    Tools,
    Update,
    finished,
    gave_up,
    new_turn,
    run_function,
    run_nested,
    task_of,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .memories import Facts, Memories, listed
from .noting import learn
from .tools import memory_tools
from .users import User, whose_call

RECENT_TURNS = 10
PROMPT = """\
You are a helpful assistant with a memory. What the user tells you about themselves is saved for \
you. Use what you remember where it helps, and say so when you don't know. Answer briefly."""
RECALLED = "What the user told you in the past, by topic. What they say now overrides it:\n{facts}"


class State(Result):
    user: str  # whose thread this is
    recalled: Facts
    saved: Facts


def briefing(state: State) -> list[AnyMessage]:
    """The recalled facts and the last turns. The facts never join the thread's own messages."""
    starts = [at for at, message in enumerate(state["messages"]) if message.type == "human"]
    facts = RECALLED.format(facts=listed(state["recalled"]) or "(nothing)")
    return [SystemMessage(facts), *state["messages"][min(starts[-RECENT_TURNS:], default=0) :]]


def build_graph(
    model: BaseChatModel,
    *,
    store: BaseStore | None = None,
    embeddings: Embeddings | None = None,
    most_recalled: int = 10,
    default_user: str | None = None,
    tools: Tools = (),
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    tool_timeout: float | None = 60,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """Call it with `context=User(id)`. A call without one is `default_user`'s, or is refused.

    Without a `store`, it uses that of the graph or server around it.
    """
    if most_recalled < 1:
        raise SetupError("most_recalled must be at least 1.")

    def memories_of(user: str) -> Memories:
        if not (found := store or get_runtime().store):
            raise SetupError("Memory needs a store: pass store=threads.store, or any of LangGraph.")
        return Memories(found, user)

    caller = Caller(model, budget)
    agent = build_agent(
        model,
        tools=[*tools, *memory_tools(lambda: memories_of(get_runtime(User).context.id))],
        prompt=prompt,
        budget=budget,
        tool_timeout=tool_timeout,
        approval=approval and approval.under(checkpointer),
    )

    async def begin(state: State) -> Update:
        return new_turn(state, user=whose_call(default_user), recalled={}, saved={})

    async def recall(state: State) -> Update:
        memories, task = memories_of(state["user"]), task_of(state["messages"])
        facts = await run_function(memories.recall, task, most_recalled, embeddings)
        if isinstance(facts, Stop):
            return gave_up(facts)
        tell(f"Recalled: {', '.join(facts) or 'nothing'}")
        return {"recalled": facts}

    async def respond(state: State) -> Update:
        user = User(state["user"])
        given = briefing(state)
        result = await run_nested(agent, {"messages": given}, context=user)
        work = result["messages"][len(given) :]
        if result["reason"]:
            ending = {key: result[key] for key in ("answer", "status", "reason", "detail")}
            return {"messages": work, **ending}
        return {"messages": work[:-1], "answer": result["answer"]}  # `save` ends the turn with it

    async def save(state: State) -> Update:
        memories, task = memories_of(state["user"]), task_of(state["messages"])
        saved = await learn(caller, memories, task, state["recalled"])
        if isinstance(saved, Stop):
            unsaved = Stop(saved.reason, f"{saved.particulars} This message was not remembered.")
            return gave_up(unsaved, state["answer"])
        for topic, fact in saved.items():
            tell(f"Saved under {topic}: {fact}")
        return {"saved": saved, **finished(state["answer"])}

    def after_recalling(state: State) -> Literal["respond", "__end__"]:
        return "__end__" if state["reason"] else "respond"

    def after_responding(state: State) -> Literal["save", "__end__"]:
        return "__end__" if state["reason"] else "save"

    graph = MeteredGraph(
        State, budget, context_schema=User, owner_field="user", default_owner=default_user
    )
    for step in (begin, recall, respond, save):
        graph.add_node(step.__name__, step)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "recall")
    graph.add_conditional_edges("recall", after_recalling)
    graph.add_conditional_edges("respond", after_responding)
    graph.add_edge("save", END)

    return graph.compile(checkpointer, store=store, name="long-term-memory")
