"""Guardrails: check what goes into another graph, and what comes out of it."""

from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.pregel import Pregel
from langgraph.types import Checkpointer

from ..kit import (
    Budget,
    Caller,
    Graph,
    Growing,
    MeteredGraph,
    Result,
    SetupError,
    Stop,
    Update,
    finished,
    gave_up,
    held_messages,
    new_turn,
    tell,
)
from .conversation import fingerprint, said_in, unchecked, with_text
from .inner import consult
from .rules import Rule, redact
from .screening import Checks, Judge, Screened, screen

__all__ = ["Judge", "Rule", "build_graph", "redact"]

WITHHELD = "[This message was withheld.]"
LOST = "The run was interrupted before the message was checked. Please send it again."


class State(Result):
    findings: list[dict[str, str]]  # which checks acted in this turn, and how
    passed: Growing[str]  # fingerprints of the messages that need no second check


def ending(answer: str, stop: Stop | None) -> Update:
    update = gave_up(stop, answer) if stop else finished(answer)
    return update | {"passed": [fingerprint("ai", update["answer"])]}


def reported(screened: Screened) -> list[dict[str, str]]:
    for finding in screened.findings:
        tell("Check '{check}' on the {side}: {action}.".format_map(finding))
    return screened.findings


def build_graph(
    model: BaseChatModel,
    *,
    inner: Graph,
    before: Checks = (),
    after: Checks = (),
    refusal: str = "Sorry, I can't help with that.",
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`inner` is any compiled graph over `messages`. `model` is used only by a `Judge`."""
    if not isinstance(inner, Pregel):
        raise SetupError("The inner graph must be a compiled graph.")
    if not all(isinstance(check, Rule | Judge) for check in (*before, *after)):
        raise SetupError("A check is a Rule or a Judge.")
    caller = Caller(model, budget)

    async def begin(state: State) -> Update:
        return new_turn(state, findings=[])

    async def check_input(state: State) -> Update:
        """The new messages join the conversation only here, and only as far as they may pass."""
        if not (new := unchecked([*state["messages"], *held_messages()], state["passed"])):
            return ending(LOST, Stop("blocked", LOST))
        screened = await screen("input", [message.text for message in new], before, caller)
        texts = [WITHHELD] * len(new) if screened.stop else screened.texts
        messages = list(map(with_text, new, texts))
        passed = [fingerprint(message.type, message.text) for message in messages]
        end = ending(refusal, screened.stop) if screened.stop else {}
        return end | {
            "messages": messages + end.get("messages", []),
            "passed": passed + end.get("passed", []),
            "findings": reported(screened),
        }

    async def answer_and_check(state: State) -> Update:
        """One node, since whatever passes between two nodes can be streamed."""
        answer, reason = await consult(inner, said_in(state["messages"]))
        screened = await screen("output", [answer], after, caller)
        update = {"findings": state["findings"] + reported(screened)}
        if stop := screened.stop:  # the inner reason wins: it may be `outcome_unknown`
            return update | ending(refusal, Stop(reason or stop.reason, stop.particulars))
        return update | ending(screened.texts[0], Stop(reason) if reason else None)

    def after_checking(state: State) -> Literal["answer_and_check", "__end__"]:
        return "__end__" if state["status"] else "answer_and_check"

    has_judge = any(isinstance(check, Judge) for check in after)  # it gets the call kept back
    graph = MeteredGraph(
        State, budget, wrap_up=has_judge, context_schema=inner.context_schema, holds_input=True
    )
    for step in (begin, check_input, answer_and_check):
        graph.add_node(step.__name__, step)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "check_input")
    graph.add_conditional_edges("check_input", after_checking)
    graph.add_edge("answer_and_check", END)

    return graph.compile(checkpointer, name="guardrails")
