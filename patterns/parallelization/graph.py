"""Parallelization: ask several things at once and merge them, or one thing often and vote."""

import operator
from collections.abc import Callable, Mapping
from typing import Annotated

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite, Send
from typing_extensions import TypedDict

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
    run_function,
)
from .voting import elect, final_answer, sample_instructions

MOST_BRANCHES = 1_000
PROMPT = "You are a helpful assistant."


class Branch(TypedDict):
    """All that one branch sees."""

    name: str
    request: str


class State(Result):
    # Branches write these at the same time, so each needs a reducer.
    replies: Annotated[dict[str, str], operator.or_]
    failures: Annotated[dict[str, dict[str, str]], operator.or_]
    votes: dict[str, int]
    tie: bool


def build_graph(
    model: BaseChatModel,
    *,
    sections: Mapping[str, str] | None = None,
    samples: int | None = None,
    ballot: Callable[[str], str] = final_answer,
    prompt: str = PROMPT,
    concurrency: int = 8,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """Give `sections` (heading: instruction) to merge, or a number of `samples` to vote.

    `ballot` turns a sample into what it votes for. At most `concurrency` branches run at once.
    """
    instructions = _instructions(sections, samples)
    if concurrency < 1:
        raise SetupError("concurrency must be at least 1.")
    caller = Caller(model, budget)

    async def begin(state: State) -> Update:
        return new_turn(state, replies=Overwrite({}), failures=Overwrite({}), votes={}, tie=False)

    async def branch(state: Branch) -> Update:
        """A failure is recorded, not raised, so that the other branches keep their work."""
        name = state["name"]
        reply = await caller.write(f"{state['request']}\n\n{instructions[name]}", prompt)
        if reply.stop:
            return {"failures": {name: vars(reply.stop)}}
        return {"replies": {name: reply.text}}

    async def merge(state: State) -> Update:
        parts = [f"## {name}\n\n{text}" for name, text in in_order(state).items()]
        return ending(state, "\n\n".join(parts))

    async def vote(state: State) -> Update:
        if not (replies := list(in_order(state).values())):
            return ending(state, "")
        outcome = await run_function(elect, replies, ballot)
        if isinstance(outcome, Stop):
            return gave_up(outcome, replies[0])
        detail = "The vote was tied, so the earliest sample won." if outcome.tie else None
        count = {"votes": outcome.votes, "tie": outcome.tie, "detail": detail}
        return count | ending(state, outcome.winner)

    def in_order(state: State) -> dict[str, str]:
        """As they were declared, whichever ended first."""
        return {name: state["replies"][name] for name in instructions if name in state["replies"]}

    def ending(state: State, answer: str) -> Update:
        if not (failed := [name for name in instructions if name in state["failures"]]):
            return finished(answer)
        first, missing = Stop(**state["failures"][failed[0]]), f"Missing: {', '.join(failed)}."
        stop = Stop(first.reason, f"{first.particulars} {missing}".strip())
        return gave_up(stop, f"{answer}\n\n{missing}" if answer else "")

    def fan_out(state: State) -> list[Send]:
        request = request_of(state["messages"])
        return [Send("branch", Branch(name=name, request=request)) for name in instructions]

    join = merge if sections else vote
    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("branch", branch)
    graph.add_node(join.__name__, join)

    graph.add_edge(START, "begin")
    graph.add_conditional_edges("begin", fan_out, ["branch"])
    graph.add_edge("branch", join.__name__)
    graph.add_edge(join.__name__, END)

    compiled = graph.compile(checkpointer, name="parallelization")
    return compiled.with_config(max_concurrency=concurrency)


def _instructions(sections: Mapping[str, str] | None, samples: int | None) -> dict[str, str]:
    if (sections is None) == (samples is None):
        raise SetupError("Give either sections to merge or a number of samples to vote.")
    if not 1 <= (samples or len(sections or ())) <= MOST_BRANCHES:
        raise SetupError(f"There must be from 1 to {MOST_BRANCHES:,} sections or samples.")
    if not all(name.strip() and text.strip() for name, text in (sections or {}).items()):
        raise SetupError("Each section needs a heading and a prompt.")
    return sample_instructions(samples) if samples else dict(sections or {})
