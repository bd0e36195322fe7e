"""Evaluator and optimizer: draft, grade, and revise for as long as that helps."""

from collections.abc import Sequence
from typing import Any, Literal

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
    Result,
    Reviewer,
    SetupError,
    Step,
    Stop,
    Update,
    checked_step,
    gave_up,
    new_turn,
    or_stop,
    task_of,
)
from .grading import Criterion, grade_draft

PROMPT = "You are a helpful assistant."
REVISE = """\
Task: {task}

Draft:
{draft}

What is wrong with it:
{feedback}

Rewrite the draft to fix that. Reply with the new text only."""
NO_BETTER = "\n\nYour last rewrite was no better. Change more this time."


class State(Result):
    draft: str  # the latest
    best: str
    feedback: str  # on the best
    score: float | None  # of the best, from 0 to 1
    scores: list[float]  # of every draft in turn


def build_graph(
    model: Model,
    *,
    criteria: Sequence[Criterion],
    writer: Step = "",
    judge: Model | None = None,
    prompt: str = PROMPT,
    max_drafts: int = 4,
    patience: int = 2,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """A criterion is a sentence for `judge`, or a function from the task and draft to a `Grade`.

    `model` writes the drafts. `writer` adds to its prompt, or is a function or a graph that writes
    in its place. The loop gives up after `max_drafts`, or after `patience` revisions in a row
    that are no better.
    """
    if isinstance(criteria, str) or callable(criteria) or not criteria or not all(criteria):
        raise SetupError("Give a list of one or more criteria.")
    if min(max_drafts, patience) < 1:
        raise SetupError("max_drafts and patience must be at least 1.")
    checked_step(writer, "The writer")
    briefing = "\n".join([prompt, *(one for one in criteria if isinstance(one, str))])
    caller = Caller(model, budget, context=context)
    evaluator = Caller(judge or model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)

    async def begin(state: State) -> Update:
        return new_turn(state, draft="", best="", feedback="", score=None, scores=[])

    async def write(state: State) -> Update:
        """The first draft."""
        reply = await caller.run(writer, prompt=briefing, name="writer")
        return {"draft": or_stop(reply).text}

    async def evaluate(state: State) -> Update:
        """Grade the latest draft, and keep it if it is the best so far."""
        draft, scores = state["draft"], state["scores"]
        if draft == state["best"]:  # judged again, the same text might pass by luck
            return {"scores": [*scores, max(scores)]}
        grading = grade_draft(task_of(state["messages"]), draft, criteria, evaluator)
        grade = or_stop(await grading, state["best"] or draft)
        best = {"best": draft, "score": grade.score, "feedback": grade.feedback}
        is_better = not scores or grade.score > max(scores)
        return {"scores": [*scores, grade.score], **(best if is_better else {})}

    async def revise(state: State) -> Update:
        """Rewrite the best draft by its feedback, so that a bad revision is not built on."""
        task = task_of(state["messages"])
        text = REVISE.format(task=task, draft=state["best"], feedback=state["feedback"])
        text += NO_BETTER if since_best(state) else ""
        reply = await caller.run(
            writer, text, briefing, name="writer", attempt=len(state["scores"])
        )
        return {"draft": or_stop(reply, state["best"]).text}

    async def finish(state: State) -> Update:
        """Answer with the best draft, and say so if it did not pass."""
        if state["score"] == 1:
            return await reviewer.finish(state["best"])
        reason = "no_progress" if since_best(state) >= patience else "check_failed"
        return gave_up(Stop(reason, state["feedback"]), state["best"])

    def after_evaluating(state: State) -> Literal["revise", "finish"]:
        may_go_on = len(state["scores"]) < max_drafts and since_best(state) < patience
        return "revise" if may_go_on and state["score"] != 1 else "finish"

    # A StateGraph whose nodes share the budget. `or_stop` and `gave_up` end the turn, by no edge.
    graph = MeteredGraph(State, budget)
    for node in (begin, write, evaluate, revise, finish):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "write")
    graph.add_edge("write", "evaluate")
    graph.add_conditional_edges("evaluate", after_evaluating)
    graph.add_edge("revise", "evaluate")
    graph.add_edge("finish", END)
    return graph.compile(checkpointer, name="evaluator-optimizer")


def since_best(state: State) -> int:
    """How many revisions in a row have been no better."""
    scores = state["scores"]
    return len(scores) - 1 - scores.index(max(scores))
