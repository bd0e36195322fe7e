"""A support agent: classify the ticket, investigate it, and hand it to a person when it must."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Caller,
    Check,
    Context,
    Graph,
    Ledger,
    MeteredGraph,
    Model,
    Reviewer,
    Tools,
    Update,
    discard,
    finished,
    new_turn,
)
from ..react_agent.graph import build_graph as build_agent
from .customer import Customer, Desk, State, customer_of
from .escalation import Briefing, hand_over
from .prompts import ASK_FOR_ID, ASK_TO_SIGN_IN, CATEGORIES, PROMPT, classify_ticket, what_is_known
from .tools import FACTS, FIELDS, Lookup, account_in, refund_approval, refunds_so_far, support_tools


def build_graph(
    model: Model,
    *,
    lookup: Lookup | None = None,
    retriever: BaseRetriever | None = None,
    refund: BaseTool | Callable[..., Any] | None = None,
    on_escalate: Callable[[Briefing], Any] | None = None,
    more_tools: Tools = (),
    categories: Mapping[str, str] = CATEGORIES,
    follow_up: str = "within one business day",
    fields: tuple[str, ...] = FIELDS,
    desk: Desk = Desk(),
    prompt: str = PROMPT,
    ledger: Ledger | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context("facts", fields=FACTS),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """Call it with `context=Customer(id)`: the tools then reach that customer's record alone.

    `lookup(id)` returns a record or None, and the model sees only its `fields`. `refund` takes a
    `customer_id`, and always waits for a person. `on_escalate` gets each briefing.
    `more_tools` are given to the agent as they are, so they must find the customer themselves.
    """
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)
    own = support_tools(desk, lookup, fields, retriever, refund)
    # The last of these tools is the refund, if there is one.
    approval = refund_approval(own[-1], desk, ledger).under(checkpointer) if refund else None
    investigator = build_agent(
        model,
        tools=[*own, *more_tools],
        prompt=prompt,
        approval=approval,
        tool_timeout=tool_timeout,
        context=context,
        budget=budget,
    )

    async def begin(state: State) -> Update:
        """Settle whose ticket this is. No model has a say in that."""
        return new_turn(state, category=None, escalated=False, briefing=None) | desk.identify(state)

    async def classify(state: State) -> Update:
        """One model call puts the ticket into a category."""
        reply = await classify_ticket(caller, categories, state["messages"])
        return reply.stop.as_update() if reply.stop else {"category": reply.value["category"]}

    async def ask_for_id(state: State) -> Update:
        """A billing question needs a known customer."""
        return finished(ASK_FOR_ID if desk.trust_typed_ids else ASK_TO_SIGN_IN)

    async def investigate(state: State) -> Update:
        """An agent reads the account and the help articles. A refund pauses it for a person."""
        given = what_is_known(state, await refunds_so_far(approval))
        own_id = state["customer_id"] or ""  # trusted, so that an id may be an email address
        reply = await caller.run(
            investigator, given, own_id, context=customer_of(state), stream=reviewer.may_stream
        )
        update = {"account": state["account"] | account_in(reply.work)}
        if not reply.stop:
            return update | await reviewer.finish(reply, with_its_work=True)
        # The customer gets the escalation, so take the agent's last words back from the stream.
        discard(reply.message.id)
        return update | {"messages": list(reply.work)} | reply.stop.as_update()

    async def escalate(state: State) -> Update:
        """Brief a person, and tell the customer in a fixed text. No model writes either."""
        return await hand_over(state, await refunds_so_far(approval), follow_up, on_escalate)

    def after_classifying(state: State) -> Literal["ask_for_id", "investigate", "escalate"]:
        if state["reason"] or state["category"] == "fraud":
            return "escalate"
        needs_an_id = state["category"] == "billing" and not state["customer_id"]
        return "ask_for_id" if needs_an_id else "investigate"

    def after_investigating(state: State) -> Literal["escalate", "__end__"]:
        return "escalate" if state["reason"] else "__end__"

    # A StateGraph whose nodes share the budget. It keeps each thread to its `owner`.
    graph = MeteredGraph(State, budget, context_schema=Customer, owner_field="owner")
    for node in (begin, classify, ask_for_id, investigate, escalate):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "classify")
    graph.add_conditional_edges("classify", after_classifying)
    graph.add_edge("ask_for_id", END)
    graph.add_conditional_edges("investigate", after_investigating)
    graph.add_edge("escalate", END)
    return graph.compile(checkpointer, name="support-agent")
