"""Reflection: attempt with tools, check, write down the lesson, and try again."""

from typing import Any, Literal

from langgraph.graph import END, START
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
    Step,
    Stop,
    Tools,
    Update,
    checked_step,
    gave_up,
    new_turn,
    or_stop,
    task_of,
    tell,
)
from ..react_agent.graph import build_graph as build_agent
from .attempts import Attempt, account_of, attempt_in, best_of, briefing, earlier_twin
from .checking import by_function, by_model

PROMPT = "You are a careful assistant. Use a tool when the task needs one."
CRITERIA = "Does the answer do all that the task asks, and agree with the tool calls?"
REFLECT = """\
Task: {task}

{attempt}

That failed: {feedback}

In one or two sentences, say what caused the failure and what to do differently. Write no code."""
# An agent that got stuck has something to learn. Any other reason, such as a limit, ends the turn.
STUCK = ("failing_tool", "repeated_call", "oscillation", "empty_reply", "cut_off")


class State(Result):
    attempts: list[Attempt]  # each with its answer, tool calls, score and feedback
    lessons: list[str]
    is_stuck: bool  # the latest attempt has no answer to check


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    agent: Step | None = None,
    check: Check | None = None,
    criteria: str = CRITERIA,
    prompt: str = PROMPT,
    max_attempts: int = 3,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """A ReAct agent with `tools` makes each attempt, unless you give your own `agent`.

    `check(task, answer)` returns True, False or `(score from 0 to 1, feedback)`. Without it, or
    where it returns None, the model judges the attempt by `criteria`.
    """
    if max_attempts < 1:
        raise SetupError("max_attempts must be at least 1.")
    if not (check is None or callable(check) or isinstance(check, str)):
        raise SetupError("check must be a function, or a string of criteria.")
    criteria = check if isinstance(check, str) else criteria
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, response_format=response_format)
    worker = (
        checked_step(agent, "The agent", approval)
        if agent
        else build_agent(
            model,
            tools=tools,
            prompt=prompt,
            approval=approval and approval.under(checkpointer),
            tool_timeout=tool_timeout,
            context=context,
            budget=budget,
        )
    )

    async def begin(state: State) -> Update:
        return new_turn(state, attempts=[], lessons=[], is_stuck=False)

    async def attempt(state: State) -> Update:
        """A fresh agent gets the task and the lessons, but not the scratchpad that misled it."""
        brief = briefing(task_of(state["messages"]), state["attempts"], state["lessons"])
        reply = await caller.run(worker, brief, prompt, attempt=len(state["attempts"]))
        attempts, stop = [*state["attempts"], attempt_in(reply)], reply.stop
        if not stop or (stop.reason in STUCK and len(attempts) < max_attempts):
            return {"attempts": attempts, "is_stuck": bool(stop)}
        # The turn ends here. After a call of unknown outcome, the answer is the one that names it.
        shown = attempts[-1] if stop.reason == "outcome_unknown" else best_of(attempts)
        return {"attempts": attempts} | gave_up(stop, shown["answer"])

    async def evaluate(state: State) -> Update:
        """Score the latest attempt: by your check where it applies, and otherwise by the model."""
        *earlier, last = state["attempts"]
        task, best = task_of(state["messages"]), best_of(state["attempts"])["answer"]
        if grade := or_stop(await by_function(check, task, last["answer"]), best):
            checked_by = "function"
        elif twin := earlier_twin(state["attempts"]):  # judged again, it might pass by luck
            return {"attempts": [*earlier, twin]}
        else:
            grade = or_stop(await by_model(caller, criteria, task, account_of(last)), best)
            checked_by = "model"
        tell(f"Attempt {len(earlier) + 1} scores {grade.score:.0%}. {grade.feedback}".strip())
        return {"attempts": [*earlier, {**last, **grade._asdict(), "checked_by": checked_by}]}

    async def reflect(state: State) -> Update:
        """The model writes down what went wrong, for the next attempt to read."""
        last, task = state["attempts"][-1], task_of(state["messages"])
        text = REFLECT.format(task=task, attempt=account_of(last), feedback=last["feedback"])
        lesson = or_stop(await caller.write(text), best_of(state["attempts"])["answer"])
        return {"lessons": [*state["lessons"], lesson.text]}

    async def finish(state: State) -> Update:
        """Answer with the best attempt, and say so if it did not pass."""
        best = best_of(state["attempts"])
        if best["score"] == 1:
            return await reviewer.finish(best["answer"])
        return gave_up(Stop("check_failed", best["feedback"]), best["answer"])

    def after_attempting(state: State) -> Literal["evaluate", "reflect"]:
        return "reflect" if state["is_stuck"] else "evaluate"

    def after_evaluating(state: State) -> Literal["reflect", "finish"]:
        has_passed = state["attempts"][-1]["score"] == 1
        return "finish" if has_passed or len(state["attempts"]) >= max_attempts else "reflect"

    # A StateGraph whose nodes share the budget. `or_stop` and `gave_up` end the turn, by no edge.
    graph = MeteredGraph(State, budget)
    for node in (begin, attempt, evaluate, reflect, finish):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "attempt")
    graph.add_conditional_edges("attempt", after_attempting)
    graph.add_conditional_edges("evaluate", after_evaluating)
    graph.add_edge("reflect", "attempt")
    graph.add_edge("finish", END)
    return graph.compile(checkpointer, name="reflection")
