"""Reflection: attempt with tools, check, write down the lesson, and try again."""

from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer

from ..kit import (
    Approval,
    Budget,
    Caller,
    Context,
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
    request_of,
    run_nested,
    task_of,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .attempts import Attempt, account_of, attempt_in, best_of, briefing, earlier_twin
from .checking import Checker, by_function, by_model

PROMPT = "You are a careful assistant. Use a tool when the task needs one."
CRITERIA = "Does the answer do all that the task asks, and agree with the tool calls?"
REFLECT = """\
Task: {request}

{attempt}

That failed: {feedback}

In one or two sentences, say what caused the failure and what to do differently. Write no code."""
# An agent that got stuck has something to learn. Any other reason, such as a limit, ends the turn.
STUCK = ("failing_tool", "repeated_call", "oscillation", "empty_reply", "cut_off")


class State(Result):
    attempts: list[Attempt]
    lessons: list[str]
    is_stuck: bool  # the latest attempt has no answer to check


def build_graph(
    model: BaseChatModel,
    *,
    tools: Tools = (),
    check: Checker | None = None,
    criteria: str = CRITERIA,
    prompt: str = PROMPT,
    max_attempts: int = 3,
    budget: Budget = Budget(),
    context: Context = Context(),
    tool_timeout: float | None = 60,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """`check(task, answer)` returns True, False or `(score from 0 to 1, feedback)`.

    Without it, or where it returns None, the model judges the attempt by `criteria`.
    """
    if max_attempts < 1:
        raise SetupError("max_attempts must be at least 1.")
    if not (check is None or callable(check)):
        raise SetupError("check must be a function. Give criteria in words as `criteria`.")
    caller = Caller(model, budget)
    agent = build_agent(
        model,
        tools=tools,
        prompt=prompt,
        budget=budget,
        context=context,
        tool_timeout=tool_timeout,
        approval=approval.under(checkpointer) if approval else None,
    )

    async def begin(state: State) -> Update:
        return new_turn(state, attempts=[], lessons=[], is_stuck=False)

    async def attempt(state: State) -> Update:
        """A fresh agent: it gets the lessons, not the scratchpad that led it astray."""
        brief = briefing(request_of(state["messages"]), state["attempts"], state["lessons"])
        given = {"messages": [("user", brief)]}
        result = await run_nested(agent, given, attempt=len(state["attempts"]))
        attempts, reason = [*state["attempts"], attempt_in(result)], result["reason"]
        if not reason or (reason in STUCK and len(attempts) < max_attempts):
            return {"attempts": attempts, "is_stuck": bool(reason)}
        # After a call of unknown outcome, the answer must be the one that names it.
        shown = attempts[-1] if reason == "outcome_unknown" else best_of(attempts)
        ending = gave_up(Stop(reason), shown["answer"]) | {"detail": result["detail"]}
        return {"attempts": attempts, **ending}

    async def evaluate(state: State) -> Update:
        *earlier, last = state["attempts"]
        task, request = task_of(state["messages"]), request_of(state["messages"])
        outside = await by_function(check, task, last["answer"]) if check else None
        if not outside and (twin := earlier_twin(state["attempts"])):
            return {"attempts": [*earlier, twin]}  # judged again, it might pass by luck
        grade = outside or await by_model(caller, criteria, request, account_of(last))
        if isinstance(grade, Stop):
            return gave_up(grade, best_of(state["attempts"])["answer"])
        tell(f"Attempt {len(earlier) + 1} scores {grade.score:.0%}. {grade.feedback}".strip())
        checked = {**last, **grade._asdict(), "checked_by": "function" if outside else "model"}
        return {"attempts": [*earlier, checked]}

    async def reflect(state: State) -> Update:
        last, request = state["attempts"][-1], request_of(state["messages"])
        text = REFLECT.format(request=request, attempt=account_of(last), feedback=last["feedback"])
        reply = await caller.write(text)
        if reply.stop:
            return gave_up(reply.stop, best_of(state["attempts"])["answer"])
        return {"lessons": [*state["lessons"], reply.text]}

    async def finish(state: State) -> Update:
        best = best_of(state["attempts"])
        if best["score"] == 1:
            return finished(best["answer"])
        return gave_up(Stop("check_failed", best["feedback"]), best["answer"])

    def after_attempting(state: State) -> Literal["evaluate", "reflect", "__end__"]:
        if state["status"]:
            return "__end__"
        return "reflect" if state["is_stuck"] else "evaluate"

    def after_evaluating(state: State) -> Literal["reflect", "finish", "__end__"]:
        if state["status"]:
            return "__end__"
        has_passed = state["attempts"][-1]["score"] == 1
        return "finish" if has_passed or len(state["attempts"]) >= max_attempts else "reflect"

    def after_reflecting(state: State) -> Literal["attempt", "__end__"]:
        return "__end__" if state["status"] else "attempt"

    graph = MeteredGraph(State, budget)
    for step in (begin, attempt, evaluate, reflect, finish):
        graph.add_node(step.__name__, step)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "attempt")
    graph.add_conditional_edges("attempt", after_attempting)
    graph.add_conditional_edges("evaluate", after_evaluating)
    graph.add_conditional_edges("reflect", after_reflecting)
    graph.add_edge("finish", END)

    return graph.compile(checkpointer, name="reflection")
