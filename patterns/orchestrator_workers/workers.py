"""Workers: a prompt or a whole graph, which takes an assignment and gives a report."""

from dataclasses import dataclass

from ..kit import Caller, Graph, Stop, run_function, run_nested
from .plans import Subtask


@dataclass(frozen=True)
class Worker:
    description: str  # the orchestrator chooses by it
    does: str | Graph  # a system prompt, or a graph that keeps the patterns' contract


GENERALIST = {"generalist": Worker("Does any subtask.", "Do what is asked, briefly.")}


class Assignment(Subtask):
    number: int
    brief: str  # all that the worker sees


class Report(Subtask):
    number: int
    text: str
    stop: dict[str, str] | None  # the fields of a `Stop`, if the worker did not finish


async def carry_out(assignment: Assignment, worker: Worker, caller: Caller) -> Report:
    if isinstance(worker.does, str):
        reply = await caller.write(assignment["brief"], worker.does)
        text, stop = "" if reply.stop else reply.text, reply.stop
    else:
        outcome = await run_function(worker_graph, worker.does, assignment["brief"])
        text, stop = ("", outcome) if isinstance(outcome, Stop) else outcome
    return Report(
        number=assignment["number"],
        task=assignment["task"],
        worker=assignment["worker"],
        text=text,
        stop=vars(stop) if stop else None,
    )


async def worker_graph(graph: Graph, brief: str) -> tuple[str, Stop | None]:
    result = await run_nested(graph, {"messages": [("user", brief)]})
    if not result.get("reason"):
        return result["answer"], None
    stop, detail = Stop(result["reason"]), result.get("detail") or ""
    work_so_far = "" if result["answer"] in (detail, stop.detail) else result["answer"]
    return work_so_far, Stop(stop.reason, detail.removeprefix(stop.detail).strip())
