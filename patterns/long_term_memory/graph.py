"""Long-term memory: recall before answering, and save afterwards, across a user's threads."""

from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.messages import AnyMessage, SystemMessage
from langgraph.graph import END, START
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..kit import (
    Approver,
    Budget,
    Caller,
    Check,
    Context,
    Graph,
    MeteredGraph,
    Model,
    Result,
    Reviewer,
    SetupError,
    Stop,
    Tools,
    Update,
    new_turn,
    or_stop,
    run_function,
    task_of,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .memories import Facts, Memories, listed
from .noting import learn
from .tools import memory_tools
from .users import User, whose_call

PROMPT = """\
You are a helpful assistant with a memory. What the user tells you about themselves is saved for \
you. Use what you remember where it helps, and say so when you don't know. Answer briefly."""
RECALLED = "What the user told you in the past, by topic. What they say now overrides it:\n{facts}"


class State(Result):
    user: str  # whose thread this is
    recalled: Facts
    saved: Facts


def build_graph(
    model: Model,
    *,
    store: BaseStore | None = None,
    embeddings: Embeddings | None = None,
    most_recalled: int = 10,
    default_user: str | None = None,
    tools: Tools = (),
    prompt: str = PROMPT,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """Call it with `context=User(id)`. A call without one is `default_user`'s, or is refused.

    Without a `store`, it uses that of the graph or server around it.
    """
    if most_recalled < 1:
        raise SetupError("most_recalled must be at least 1.")

    def memories_of(user: str) -> Memories:
        if not (found := store or get_runtime().store):
            raise SetupError(
                "Memory needs a store: pass store=threads.store, or a LangGraph store."
            )
        return Memories(found, user)

    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)
    agent = build_agent(
        model,
        tools=[*tools, *memory_tools(lambda: memories_of(get_runtime(User).context.id))],
        prompt=prompt,
        approval=approval and approval.under(checkpointer),
        tool_timeout=tool_timeout,
        context=context,
        budget=budget,
    )

    async def begin(state: State) -> Update:
        return new_turn(state, user=whose_call(default_user), recalled={}, saved={})

    async def recall(state: State) -> Update:
        """Read the user's facts that best match the message. This takes no model call."""
        memories, task = memories_of(state["user"]), task_of(state["messages"])
        facts = or_stop(await run_function(memories.recall, task, most_recalled, embeddings))
        tell(f"Recalled: {', '.join(facts) or 'nothing'}")
        return {"recalled": facts}

    async def respond(state: State) -> Update:
        """An agent answers with those facts in its prompt. It can also list and forget them.

        If the agent is stopped, the turn ends here, and nothing is saved.
        """
        facts = RECALLED.format(facts=listed(state["recalled"]) or "(nothing)")
        given: list[AnyMessage] = [SystemMessage(facts), *state["messages"]]
        user = get_runtime(User).context or User(state["user"])
        reply = await caller.run(agent, given, facts, context=user, stream=reviewer.may_stream)
        return await reviewer.finish(reply, with_its_work=True)

    async def save(state: State) -> Update:
        """One more model call picks new facts out of the user's message, and they are stored."""
        memories, task = memories_of(state["user"]), task_of(state["messages"])
        saved = await learn(caller, memories, task, state["recalled"])
        if isinstance(saved, Stop):  # the answer stands, and only the status tells of the stop
            stop = Stop(saved.reason, f"{saved.particulars} This message was not remembered.")
            return stop.as_update() | {"status": stop.kind.status}
        for topic, fact in saved.items():
            tell(f"Saved under {topic}: {fact}")
        return {"saved": saved, "status": "answered"}

    # A StateGraph whose nodes share the budget. `or_stop` ends the turn from any node.
    graph = MeteredGraph(
        State,
        budget,
        context_schema=User,
        owner_field="user",  # it refuses a thread to any other user
        default_owner=default_user,
    )
    graph.add_sequence([begin, recall, respond, save])
    graph.add_edge(START, "begin")
    graph.add_edge("save", END)
    return graph.compile(checkpointer, store=store, name="long-term-memory")
