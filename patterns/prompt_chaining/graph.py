"""Steps in order, each built on the last. A text that fails its step's check is written again."""

from collections.abc import Mapping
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
    Stop,
    Update,
    gave_up,
    new_turn,
    or_stop,
    task_of,
)
from .steps import Step, validate

__all__ = ["Step", "build_graph"]

PROMPT = "Do what is asked, and reply with the result only."
RETRY = """\
{request}

Your last attempt:
{draft}

It was refused. {fault}
Write it again, and fix that."""


class State(Result):
    results: dict[str, str]  # the text of each step that has passed, in order
    draft: str  # the current step's text, until it passes
    faults: list[str]  # why each of the current step's attempts was refused


def build_graph(
    model: Model,
    *,
    steps: Mapping[str, Step],
    retries: int = 2,
    prompt: str = PROMPT,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """Each step may be written again `retries` times. The last step's text is the answer."""
    validate(steps)
    if not isinstance(retries, int) or retries < 0:
        raise SetupError(f"`retries` must be a whole number of at least 0, not {retries!r}.")
    caller, chain = Caller(model, budget, context=context), list(steps.items())
    reviewer = Reviewer(caller, check, response_format)

    async def begin(state: State) -> Update:
        return new_turn(state, results={}, draft="", faults=[])

    async def write(state: State) -> Update:
        """Do the first step that has not passed yet, on the texts of those before it."""
        name, step = chain[len(state["results"])]
        request = step.request(task_of(state["messages"]), state["results"])
        if state["faults"] and not step.is_function:  # a function can't read what was wrong
            request = RETRY.format(request=request, draft=state["draft"], fault=state["faults"][-1])
        reply = await caller.run(
            step.worker, request, prompt, name=name, attempt=len(state["faults"])
        )
        return {"draft": or_stop(reply, work_so_far(state)).text}

    async def check_step(state: State) -> Update:
        """Code decides whether the chain goes on, or the step is written again."""
        name, step = chain[len(state["results"])]
        fault = or_stop(await step.fault_in(state["draft"]), work_so_far(state))
        if not fault:
            return {"results": state["results"] | {name: state["draft"]}, "draft": "", "faults": []}
        return {"faults": [*state["faults"], fault]}

    async def finish(state: State) -> Update:
        """Answer with the last step's text or, if a step kept failing, with the work before it."""
        if not state["faults"]:
            return await reviewer.finish(work_so_far(state))
        name, _ = chain[len(state["results"])]
        stop = Stop("check_failed", f"Step {name!r}: {state['faults'][-1]}")
        return gave_up(stop, work_so_far(state))

    def after_checking(state: State) -> Literal["write", "finish"]:
        is_over = len(state["results"]) == len(chain) or len(state["faults"]) > retries
        return "finish" if is_over else "write"  # the next step, or this one again

    # A StateGraph whose nodes share the budget. `or_stop` and `gave_up` end the turn, by no edge.
    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("write", write)
    graph.add_node("check", check_step)
    graph.add_node("finish", finish)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "write")
    graph.add_edge("write", "check")
    graph.add_conditional_edges("check", after_checking)
    graph.add_edge("finish", END)
    return graph.compile(checkpointer, name="prompt-chaining")


def work_so_far(state: State) -> str:
    """The last text that passed or, before any has, the draft."""
    return [state["draft"], *state["results"].values()][-1]
