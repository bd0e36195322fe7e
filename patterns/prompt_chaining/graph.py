"""Steps in order, each built on the last. A text that fails its check is written again."""

from collections.abc import Mapping
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import START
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
    run_function,
)
from .steps import Step, validate

__all__ = ["Step", "build_graph"]


class State(Result):
    results: dict[str, str]  # the text of each step that has passed, in order
    draft: str  # the current step's text, until it passes
    faults: list[str]  # why each of the current step's attempts was refused


PROMPT = "Do what is asked, and reply with the result only."
RETRY = """\
{request}

Your last attempt:
{draft}

It was refused. {fault}
Write it again, and fix that."""


async def fault_in(draft: str, step: Step) -> str | Stop | None:
    """What is wrong with `draft`, if anything, or a `Stop` if the check itself breaks."""
    finding = await run_function(step.check, draft) if step.check else None
    if isinstance(finding, str | Stop):
        return finding
    return None if finding is None or finding else "It does not pass the check."


def work_so_far(state: State) -> str:
    """The last text that passed or, before any has, the draft."""
    return [state["draft"], *state["results"].values()][-1]


def build_graph(
    model: BaseChatModel,
    *,
    steps: Mapping[str, Step],
    retries: int = 2,
    prompt: str = PROMPT,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """Each step may be written again `retries` times. The last step's text is the answer."""
    validate(steps)
    if not isinstance(retries, int) or retries < 0:
        raise SetupError(f"`retries` is a whole number from 0, not {retries!r}.")
    caller, chain = Caller(model, budget), list(steps.items())

    async def begin(state: State) -> Update:
        return new_turn(state, results={}, draft="", faults=[])

    async def write(state: State) -> Update:
        _, step = chain[len(state["results"])]
        request = step.request(request_of(state["messages"]), state["results"])
        if state["faults"]:
            request = RETRY.format(request=request, draft=state["draft"], fault=state["faults"][-1])
        reply = await caller.write(request, prompt)
        return gave_up(reply.stop, work_so_far(state)) if reply.stop else {"draft": reply.text}

    async def check(state: State) -> Update:
        name, step = chain[len(state["results"])]
        fault = await fault_in(state["draft"], step)
        if isinstance(fault, Stop):
            return gave_up(fault, work_so_far(state))
        return refuse(state, name, fault) if fault else accept(state, name)

    def accept(state: State, name: str) -> Update:
        results = state["results"] | {name: state["draft"]}
        ending = finished(state["draft"]) if len(results) == len(chain) else {}
        return {"results": results, "draft": "", "faults": [], **ending}

    def refuse(state: State, name: str, fault: str) -> Update:
        faults = [*state["faults"], fault]
        stop = Stop("check_failed", f"Step {name!r}: {fault}")
        ending = gave_up(stop, work_so_far(state)) if len(faults) > retries else {}
        return {"faults": faults, **ending}

    def after_writing(state: State) -> Literal["check", "__end__"]:
        return "__end__" if state["status"] else "check"

    def after_checking(state: State) -> Literal["write", "__end__"]:
        return "__end__" if state["status"] else "write"  # the next step, or this one again

    graph = MeteredGraph(State, budget)
    graph.add_node("begin", begin)
    graph.add_node("write", write)
    graph.add_node("check", check)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "write")
    graph.add_conditional_edges("write", after_writing)
    graph.add_conditional_edges("check", after_checking)

    return graph.compile(checkpointer, name="prompt-chaining")
