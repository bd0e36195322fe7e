"""Parallelization: ask several things at once and merge them, or one thing often and vote."""

import operator
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite, Send
from typing_extensions import TypedDict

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
    run_function,
    task_of,
)
from .voting import elect, final_answer, sample_instructions

MOST_BRANCHES = 1_000
PROMPT = "You are a helpful assistant."


class Branch(TypedDict):
    """What `Send` gives one branch."""

    name: str
    request: str


class State(Result):
    # Branches write these at the same time, so each needs a reducer.
    replies: Annotated[dict[str, str], operator.or_]
    failures: Annotated[dict[str, dict[str, str]], operator.or_]
    votes: dict[str, int]
    tie: bool


def build_graph(
    model: Model,
    *,
    sections: Mapping[str, Step] | None = None,
    samples: int | None = None,
    ballot: Callable[[str], str] = final_answer,
    prompt: str = PROMPT,
    concurrency: int = 8,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """Give `sections` to merge, or a number of `samples` to vote.

    A section has a heading, and an instruction, a function or a graph. `ballot` turns a sample into
    what it votes for. At most `concurrency` branches run at once.
    """
    branches = branches_for(sections, samples)
    if concurrency < 1:
        raise SetupError("concurrency must be at least 1.")
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)

    async def begin(state: State) -> Update:
        return new_turn(state, replies=Overwrite({}), failures=Overwrite({}), votes={}, tie=False)

    async def branch(state: Branch) -> Update:
        """One section or sample. A failure is recorded, so that the others keep their work."""
        name, step = state["name"], branches[state["name"]]
        if isinstance(step, str):
            reply = await caller.write(f"{state['request']}\n\n{step}", prompt)
        else:
            reply = await caller.run(step, name=name)
        if reply.stop:
            return {"failures": {name: vars(reply.stop)}}
        return {"replies": {name: reply.text}}

    async def merge(state: State) -> Update:
        """Put the sections under their headings. This takes no model call."""
        parts = [f"## {name}\n\n{text}" for name, text in in_order(state).items()]
        return await ending(state, "\n\n".join(parts))

    async def vote(state: State) -> Update:
        """The most common final answer wins. This takes no model call."""
        if not (replies := list(in_order(state).values())):
            return await ending(state, "")
        outcome = or_stop(await run_function(elect, replies, ballot), replies[0])
        detail = "The vote was tied, so the earliest sample won." if outcome.tie else None
        count = {"votes": outcome.votes, "tie": outcome.tie, "detail": detail}
        return count | await ending(state, outcome.winner)

    def in_order(state: State) -> dict[str, str]:
        """The replies, in the order in which their branches were declared."""
        return {name: state["replies"][name] for name in branches if name in state["replies"]}

    async def ending(state: State, answer: str) -> Update:
        """End the turn with `answer`. If a branch failed, the answer says which."""
        if not (failed := [name for name in branches if name in state["failures"]]):
            return await reviewer.finish(answer)
        first, missing = Stop(**state["failures"][failed[0]]), f"Missing: {', '.join(failed)}."
        stop = Stop(first.reason, f"{first.particulars} {missing}".strip())
        return gave_up(stop, f"{answer}\n\n{missing}" if answer else "")

    def fan_out(state: State) -> list[Send]:
        request = task_of(state["messages"])
        return [Send("branch", Branch(name=name, request=request)) for name in branches]

    join = merge if sections else vote
    # A StateGraph whose nodes share the budget. `or_stop` and `gave_up` end the turn, by no edge.
    graph = MeteredGraph(State, budget)
    for node in (begin, branch, join):
        graph.add_node(node)

    graph.add_edge(START, "begin")
    graph.add_conditional_edges("begin", fan_out, ["branch"])
    graph.add_edge("branch", join.__name__)
    graph.add_edge(join.__name__, END)
    compiled = graph.compile(checkpointer, name="parallelization")
    return compiled.with_config(max_concurrency=concurrency)


def branches_for(sections: Mapping[str, Step] | None, samples: int | None) -> Mapping[str, Step]:
    """What each branch does, by its name. Samples get the same question in different words."""
    if (sections is None) == (samples is None):
        raise SetupError("Give either sections to merge or samples to vote on, but not both.")
    if not 1 <= (samples or len(sections or ())) <= MOST_BRANCHES:
        raise SetupError(f"There must be from 1 to {MOST_BRANCHES:,} sections or samples.")
    for heading, step in (sections or {}).items():
        if not heading.strip() or not str(checked_step(step, f"Section {heading!r}")).strip():
            raise SetupError("Each section needs a heading and a prompt.")
    return sample_instructions(samples) if samples else sections or {}
