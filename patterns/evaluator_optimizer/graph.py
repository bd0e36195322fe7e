"""Evaluator and optimizer: draft, grade, and revise for as long as that helps."""

from collections.abc import Sequence
from typing import Literal

from langchain_core.language_models import BaseChatModel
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
    finished,
    gave_up,
    new_turn,
    request_of,
)
from .grading import Criterion, grade_draft

PROMPT = "You are a helpful assistant."
REVISE = """\
Task: {request}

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
    model: BaseChatModel,
    *,
    criteria: Sequence[Criterion],
    judge: BaseChatModel | None = None,
    prompt: str = PROMPT,
    max_drafts: int = 4,
    patience: int = 2,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """A criterion is a sentence for `judge`, or a function from the task and draft to a `Grade`.

    It gives up after `max_drafts`, or after `patience` revisions in a row that are no better.
    """
    if isinstance(criteria, str) or callable(criteria) or not criteria or not all(criteria):
        raise SetupError("Give a list of one or more criteria.")
    if min(max_drafts, patience) < 1:
        raise SetupError("max_drafts and patience must be at least 1.")
    writer, evaluator = Caller(model, budget), Caller(judge or model, budget)
    briefed = "\n".join([prompt, *(one for one in criteria if isinstance(one, str))])

    async def begin(state: State) -> Update:
        return new_turn(state, draft="", best="", feedback="", score=None, scores=[])

    async def write(state: State) -> Update:
        reply = await writer.write(request_of(state["messages"]), briefed)
        return gave_up(reply.stop) if reply.stop else {"draft": reply.text}

    async def evaluate(state: State) -> Update:
        draft, scores = state["draft"], state["scores"]
        if draft == state["best"]:  # judged again, the same text might pass by luck
            return {"scores": [*scores, max(scores)]}
        grade = await grade_draft(request_of(state["messages"]), draft, criteria, evaluator)
        if isinstance(grade, Stop):
            return gave_up(grade, state["best"] or draft)
        best = {"best": draft, "score": grade.score, "feedback": grade.feedback}
        is_better = not scores or grade.score > max(scores)
        return {"scores": [*scores, grade.score], **(best if is_better else {})}

    async def revise(state: State) -> Update:
        """From the best draft, so that a bad revision is not built on."""
        request = request_of(state["messages"])
        text = REVISE.format(request=request, draft=state["best"], feedback=state["feedback"])
        reply = await writer.write(text + (NO_BETTER if _since_best(state) else ""), briefed)
        return gave_up(reply.stop, state["best"]) if reply.stop else {"draft": reply.text}

    async def finish(state: State) -> Update:
        if state["score"] == 1:
            return finished(state["best"])
        reason = "no_progress" if _since_best(state) >= patience else "check_failed"
        return gave_up(Stop(reason, state["feedback"]), state["best"])

    def after_writing(state: State) -> Literal["evaluate", "__end__"]:
        return "__end__" if state["status"] else "evaluate"

    def after_evaluating(state: State) -> Literal["revise", "finish", "__end__"]:
        if state["status"]:
            return "__end__"
        may_go_on = len(state["scores"]) < max_drafts and _since_best(state) < patience
        return "revise" if may_go_on and state["score"] != 1 else "finish"

    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("write", write)
    graph.add_node("evaluate", evaluate)
    graph.add_node("revise", revise)
    graph.add_node("finish", finish)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "write")
    graph.add_conditional_edges("write", after_writing)
    graph.add_conditional_edges("evaluate", after_evaluating)
    graph.add_conditional_edges("revise", after_writing)
    graph.add_edge("finish", END)

    return graph.compile(checkpointer, name="evaluator-optimizer")


def _since_best(state: State) -> int:
    """How many revisions in a row have been no better."""
    scores = state["scores"]
    return len(scores) - 1 - scores.index(max(scores))
