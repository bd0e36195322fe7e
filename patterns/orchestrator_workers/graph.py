"""Orchestrator and workers: the model splits the task, workers run at once, the model joins."""

import operator
from collections.abc import Mapping
from typing import Annotated, Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite, Send

from ..kit import (
    Budget,
    Caller,
    Graph,
    MeteredGraph,
    Result,
    SetupError,
    Stop,
    Update,
    ask_for,
    finished,
    gave_up,
    new_turn,
    request_of,
)
from .plans import Subtask, distinct, plan_format
from .workers import GENERALIST, Assignment, Report, Worker, carry_out

PROMPT = "You are a helpful assistant."
PLAN = """\
Split the task into at most {most} subtasks that can be done at the same time, as few as it needs. \
Write each as a full instruction that names its subject. Leave out comparing and summing up: \
that comes later. If the task is simple, give no subtasks.

Workers:
{roster}

Task: {request}"""
WORK = "Background: {request}\n\nDo only this part: {task}"
JOIN = "Notes:\n\n{notes}\n\nUse these notes to write one answer to the task.\n\nTask: {request}"
NO_PLAN = ("invalid_format", "cut_off", "empty_reply")


class State(Result):
    subtasks: list[Subtask]
    reports: Annotated[list[Report], operator.add]  # workers write it at the same time


def build_graph(
    model: BaseChatModel,
    *,
    workers: Mapping[str, Worker] = GENERALIST,
    prompt: str = PROMPT,
    max_subtasks: int = 5,
    concurrency: int = 8,
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`prompt` is the orchestrator's. The first of `workers` takes a task that is not split."""
    if not workers or min(max_subtasks, concurrency) < 1:
        raise SetupError("It takes a worker, and max_subtasks and concurrency of at least 1.")
    caller, form = Caller(model, budget), plan_format(workers, max_subtasks)
    roster = "\n".join(f"- {name}: {worker.description}" for name, worker in workers.items())

    async def begin(state: State) -> Update:
        return new_turn(state, subtasks=[], reports=Overwrite([]))

    async def plan(state: State) -> Update:
        """A plan that is too long goes back. Cutting it short would drop a part of the task."""
        if budget.model_calls is not None and budget.model_calls < 3:
            return {}  # no room for a plan, a worker and a join, so one worker does it all
        request = request_of(state["messages"])
        text = PLAN.format(most=max_subtasks, roster=roster, request=request)
        reply = await ask_for(caller, form, text, prompt)
        if reply.stop and reply.stop.reason not in NO_PLAN:
            return gave_up(reply.stop)
        if reply.stop:
            return {"detail": "There was no usable plan, so one worker had the whole task."}
        return {"subtasks": distinct(reply.value["subtasks"])}

    async def work(state: Assignment) -> Update:
        """A failure is reported, not raised, so that the other workers keep their work."""
        return {"reports": [await carry_out(state, workers[state["worker"]], caller)]}

    async def join(state: State) -> Update:
        """Runs once, when the slowest worker is done. The budget keeps a call back for it."""
        reports = sorted(state["reports"], key=lambda report: report["number"])
        notes = "\n\n".join(f"## {one['task']}\n\n{one['text']}" for one in reports if one["text"])
        if not (notes and state["subtasks"]):  # nothing to join
            return _ending(reports[0]["text"], reports)
        text = JOIN.format(notes=notes, request=request_of(state["messages"]))
        reply = await caller.write(text, prompt, wrapping_up=True)
        return _ending(notes if reply.stop else reply.text, reports, reply.stop)

    def assign(state: State) -> list[Send] | Literal["__end__"]:
        if state["status"]:
            return "__end__"
        request = request_of(state["messages"])
        briefs = [(one, WORK.format(request=request, **one)) for one in state["subtasks"]]
        whole = Subtask(task="The whole task", worker=next(iter(workers)))
        as_asked = request if prompt == PROMPT else f"{prompt}\n\n{request}"  # no join will add it
        return [
            Send("work", Assignment(**subtask, number=number, brief=brief))
            for number, (subtask, brief) in enumerate(briefs or [(whole, as_asked)], 1)
        ]

    graph = MeteredGraph(State, budget, wrap_up=True)
    graph.add_node("begin", begin)
    graph.add_node("plan", plan)
    graph.add_node("work", work)
    graph.add_node("join", join)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "plan")
    graph.add_conditional_edges("plan", assign, ["work", END])
    graph.add_edge("work", "join")
    graph.add_edge("join", END)

    compiled = graph.compile(checkpointer, name="orchestrator-workers")
    return compiled.with_config(max_concurrency=concurrency)


def _ending(answer: str, reports: list[Report], stop: Stop | None = None) -> Update:
    """The code names what failed: a model that joins would smooth it over."""
    failed = [(one, Stop(**one["stop"])) for one in reports if one["stop"]]
    if not failed:
        return gave_up(stop, answer) if stop else finished(answer)
    lines = [f"- {one['task']} ({one['worker']}): {why.for_users}" for one, why in failed]
    return gave_up(failed[0][1], "\n".join([answer, "", "Not finished:", *lines]))
