"""Guardrails: check what goes into another graph, and what comes out of it."""

import time

from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Caller,
    Graph,
    Growing,
    MeteredGraph,
    Model,
    Result,
    SetupError,
    Step,
    Stop,
    Update,
    checked_step,
    finished,
    gave_up,
    held_messages,
    new_turn,
    side_turn_messages,
    unstreamed,
)
from .conversation import fingerprints, said_in, texts_in, unchecked, with_texts, withheld
from .rules import Rule, redact
from .screening import Checks, Judge, results_that_pass, screen

__all__ = ["Judge", "Rule", "build_graph", "redact"]

LOST = "The run was interrupted before the message was checked. Please send it again."


class State(Result):
    findings: list[dict[str, str]]  # which checks acted in this turn, and how
    passed: Growing[str]  # fingerprints of the messages that need no second check


def build_graph(
    model: Model,
    *,
    inner: Step,
    before: Checks = (),
    after: Checks = (),
    refusal: str = "Sorry, I can't help with that.",
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`inner` is a compiled graph over `messages`, a function, or a prompt for `model`.

    Each check blocks or redacts: a `Rule` by code, and a `Judge` by asking `model`.
    """
    checked_step(inner, "`inner`")
    if not all(isinstance(check, Rule | Judge) for check in (*before, *after)):
        raise SetupError("Each check in `before` and `after` must be a Rule or a Judge.")
    caller = Caller(model, budget)

    async def begin(state: State) -> Update:
        return new_turn(state, findings=[])

    async def check_input(state: State) -> Update:
        """New messages join the stored conversation only here, and only as far as they pass.

        A blocked message ends the turn, so the inner graph does not run.
        """
        checked = side_turn_messages()  # they were exchanged while a call waited for approval
        passed = [*state["passed"], *fingerprints(checked)]
        new = unchecked([*state["messages"], *held_messages()], passed)
        if not new:  # they were held only in memory, and a crash lost them
            return gave_up(Stop("blocked", LOST))
        screened = await screen("input", texts_in(new), before, caller)
        new = checked + (withheld(new) if screened.stop else with_texts(new, screened.texts))
        update = {"messages": new, "passed": fingerprints(new), "findings": screened.findings}
        return ending(refusal, screened.stop, update) if screened.stop else update

    async def answer_and_check(state: State) -> Update:
        """The inner graph answers, unseen and unstored. Only what passes the checks leaves here."""
        with unstreamed(unstored=True):
            # After a crash it starts afresh. As a later `attempt`, it repeats no tool's effect.
            reply = await caller.run(inner, said_in(state["messages"]), attempt=time.time_ns())
        # A stop's particulars may quote the inner graph's work, and nothing checks them.
        inner_stop = Stop(reply.stop.reason) if reply.stop and after else reply.stop
        screened = await screen("output", [reply.text], after, caller)
        update: Update = {"findings": state["findings"] + screened.findings}
        if screened.stop:  # the inner reason wins, since it may be `outcome_unknown`
            stop = Stop((inner_stop or screened.stop).reason, screened.stop.particulars)
            return ending(refusal, stop, update)
        update |= await results_that_pass(reply, after)
        return ending(screened.texts[0], inner_stop, update)

    # A StateGraph whose nodes share the budget. `gave_up` ends the turn from any node.
    graph = MeteredGraph(
        State,
        budget,
        wrap_up=any(isinstance(check, Judge) for check in after),  # keep a model call back for it
        context_schema=getattr(inner, "context_schema", None),
        holds_input=True,  # new messages wait in `held_messages()`, and are not stored unchecked
    )
    graph.add_sequence([begin, check_input, answer_and_check])
    graph.add_edge(START, "begin")
    graph.add_edge("answer_and_check", END)
    return graph.compile(checkpointer, name="guardrails")


def ending(answer: str, stop: Stop | None, update: Update) -> Update:
    """End the turn. Our own answer needs no check when it comes back as history."""
    end = gave_up(stop, answer) if stop else finished(answer)
    messages = [*update.get("messages", []), *end["messages"]]
    return update | end | {"messages": messages, "passed": fingerprints(messages)}
