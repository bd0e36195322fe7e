"""The contract, one check to a function."""

import asyncio
import contextlib
import inspect
import json
import tempfile
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from langchain_core.documents import Document
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ...kit import (
    Approval,
    Budget,
    Context,
    KeywordIndex,
    Result,
    Update,
    begin,
    metered,
    run_nested,
)
from ...kit.turn.text import one_line
from ...kit.turn.waiting import OutOfTime, on_thread, run_to_end, within
from ..catalogue import Pattern
from . import openness
from .models import GARBAGE, TOOL, Plausible
from .trial import THREAD, Broken, Trial, require

CHECK_SECONDS = 60
HANG_SECONDS = 10
CHECKS: dict[str, Callable[[Pattern], None]] = {}


def run_check(name: str, pattern: Pattern) -> str | None:
    """What is wrong, or None. Files that the demo writes go to a temporary folder."""

    async def bounded() -> None:
        await within(CHECK_SECONDS, on_thread(CHECKS[name], pattern))

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        contextlib.chdir(folder),
    ):
        try:
            run_to_end(bounded())
        except Broken as error:
            return str(error)
        except OutOfTime:
            return f"it was still running after {CHECK_SECONDS} seconds"
        except (Exception, SystemExit) as error:
            return f"it raised {one_line(error)}"
    return None


def check(function: Callable[[Pattern], None]) -> Callable[[Pattern], None]:
    CHECKS[function.__name__.replace("_", " ")] = function
    return function


@check
def its_files_and_signature(pattern: Pattern) -> None:
    for name in ("graph.py", "run.py", "README.md", "tests"):
        require((pattern.folder / name).exists(), f"{name} is missing")
    require(pattern.examples, "pattern.toml has no example")
    parameters = inspect.signature(import_module(f"{pattern.package}.graph").build_graph).parameters
    require(
        {"model", "budget", "checkpointer"} <= parameters.keys(),
        "build_graph must take model, budget and checkpointer",
    )
    graph = Trial(pattern).graph
    require(isinstance(graph, CompiledStateGraph), "it is not a compiled StateGraph")
    require("recursion_limit" in (graph.config or {}), "it has no recursion_limit of its own")
    require(isinstance(graph.channels["messages"], DeltaChannel), "messages is not a DeltaChannel")
    require(
        set(pattern.outputs) <= set(graph.output_channels),
        "a name in `outputs` is not in the state",
    )


@check
def it_honours_the_flags_that_it_accepts(pattern: Pattern) -> None:
    given: dict[str, Any] = {"context": Context(tokens=50_000), "prompt": "Follow rule 7731."}
    if "tools" not in pattern.accepts:
        given["docs"] = KeywordIndex.from_documents([Document("A passage.")])
    for name in given.keys() & set(pattern.accepts):
        trial = Trial(pattern, **{name: given[name]})
        trial.run()
        was_sent = any(given["prompt"] in request.text for request in trial.model.requests)
        require(name != "prompt" or was_sent, "the prompt never reaches the model")
    if "require-approval" in pattern.accepts:
        trial = Trial(pattern, approval=Approval([TOOL]))
        trial.graph.invoke(trial.input, THREAD)
        require(trial.probes == 0, "a tool that requires approval ran without it")


@check
def invoke_and_stream(pattern: Pattern) -> None:
    for way in ("invoke", "stream"):
        with SqliteSaver.from_conn_string(f"{way}.db") as saver:
            trial = Trial(pattern, saver=saver)
            trial.answered(trial.run(way))


@check
def ainvoke_and_astream(pattern: Pattern) -> None:
    async def both() -> None:
        for way in ("ainvoke", "astream"):
            async with AsyncSqliteSaver.from_conn_string(f"{way}.db") as saver:
                trial = Trial(pattern, saver=saver)
                trial.answered(await trial.arun(way))

    asyncio.run(both())


@check
def state_is_plain_data(pattern: Pattern) -> None:
    trial = Trial(pattern)
    trial.run()
    json.dumps(trial.graph.get_state(THREAD).values | {"messages": []})


@check
def a_second_turn(pattern: Pattern) -> None:
    trial = Trial(pattern)
    first = trial.run()
    trial.model.requests.clear()
    second = trial.run()
    trial.answered(second)
    require(
        second["messages"][: len(first["messages"])] == first["messages"], "the first turn is lost"
    )
    for name, value in second.items():
        has_grown = isinstance(value, list) and len(value) > len(first.get(name) or [])
        may_grow = isinstance(trial.graph.channels[name], DeltaChannel) or name in pattern.lasting
        require(
            may_grow or not has_grown, f"{name} grows from turn to turn, but is not a DeltaChannel"
        )
    trial.model.script[:] = [ValueError("The model is gone.")]
    third, fresh = trial.run(), Trial(pattern, trial.model.script).run()
    for name in {"status", "reason", *pattern.outputs} - set(pattern.lasting):
        is_left = third.get(name) == second.get(name) != fresh.get(name)
        require(not is_left, f"{name} leaks from one turn into the next")


@check
def nested_in_another_graph(pattern: Pattern) -> None:
    def as_a_node(trial: Trial) -> StateGraph[Any]:
        return StateGraph(Result).add_node("inner", trial.graph).add_edge(START, "inner")

    def inside_a_node(trial: Trial) -> StateGraph[Any]:
        async def inner(state: Result) -> Update:
            return dict(await run_nested(trial.graph, {"messages": state["messages"]}))

        node = metered(Budget())
        graph = StateGraph(Result).add_node("begin", node(begin)).add_node("inner", node(inner))
        return graph.add_edge(START, "begin").add_edge("begin", "inner")

    for outer in (as_a_node, inside_a_node):
        trial = Trial(pattern)
        trial.graph.checkpointer = None
        trial.answered(trial.run(graph=outer(trial).compile(InMemorySaver())))


for function in openness.CHECKS:
    check(function)


class Crash(BaseException):
    """Stands for the death of the process: nothing may catch it."""


@check
def resuming_after_a_crash(pattern: Pattern) -> None:
    whole = Trial(pattern)
    whole.run()
    for survived in sorted({0, whole.calls // 2, whole.calls - 1}) if whole.calls else ():
        with SqliteSaver.from_conn_string(f"{survived}.db") as saver:
            with contextlib.suppress(Crash):
                Trial(pattern, [*[Plausible()] * survived, Crash()], saver=saver).run()
                raise Broken("it swallowed the crash")
            after = Trial(pattern, saver=saver)
            result = after.run(resuming=True)
        require(result["status"] == "answered", f"once resumed, it ended with {result['reason']}")
        is_late = survived == whole.calls - 1 > 0
        require(
            not is_late or after.calls < whole.calls,
            "once resumed, it repeated all its model calls",
        )


@check
def limits_on_calls(pattern: Pattern) -> None:
    for limit in (1, 2, 3, 5):
        for is_greedy in (False, True):
            trial = Trial(pattern, [Plausible(is_greedy)], Budget(model_calls=limit))
            status = trial.run()["status"]
            require(
                trial.calls <= limit, f"it made {trial.calls} model calls on a budget of {limit}"
            )
            require(status != "failed", "a limit ended it as failed, not as stopped")
    trial = Trial(pattern, [Plausible(is_greedy=True)], Budget(tool_calls=2))
    trial.run()
    require(trial.probes <= 2, f"it made {trial.probes} tool calls on a budget of 2")
    require(trial.calls <= (Budget().model_calls or 0), "it exceeded the default budget")


@check
def limits_on_tokens_and_cost(pattern: Pattern) -> None:
    for tokens in (1, 400, 2_000):
        for budget in (Budget(tokens=tokens), Budget(cost=tokens / 1e6)):
            trial = Trial(pattern, [Plausible(is_greedy=True)], budget)
            usage = trial.run()["usage"]
            spent = usage["input_tokens"] + usage["output_tokens"]
            require(usage["model_calls"] == trial.calls, "usage does not count every model call")
            require(spent <= tokens * 1.1, f"it spent {spent} tokens where {tokens} were allowed")


@check
def the_limit_on_time(pattern: Pattern) -> None:
    released = threading.Event()
    try:
        hang = [lambda _: "Too late." if released.wait(HANG_SECONDS) else _give_up(released)]
        result = Trial(pattern, hang, Budget(seconds=0.3)).run()
        require(not released.is_set(), "it waited for a model that hangs")
        require(
            result["reason"] == "time_limit", f"it ended with {result['reason']}, not time_limit"
        )
    finally:
        released.set()


def _give_up(released: threading.Event) -> str:
    released.set()
    return "Too late."


@check
def a_model_that_sends_garbage_or_nothing(pattern: Pattern) -> None:
    for line in GARBAGE:
        for sensible in (0, 1):
            Trial(pattern, [*[Plausible()] * sensible, line]).run()


@check
def a_model_that_fails(pattern: Pattern) -> None:
    error = ValueError("The model is gone.")
    require(
        Trial(pattern, [error]).run()["status"] == "failed",
        "every model call failed, but the status is not failed",
    )
    for sensible in (1, 2, 3):
        Trial(pattern, [*[Plausible()] * sensible, error]).run()
