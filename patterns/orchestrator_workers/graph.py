"""Orchestrator and workers: the model splits the task, workers run at once, the model joins."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any

from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite, Send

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
    ask_for,
    gave_up,
    new_turn,
    or_stop,
    task_of,
)
from .plans import Subtask, distinct, plan_format
from .workers import GENERALIST, Worker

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
# The reasons for which a reply is no usable plan, though the model itself works.
UNREADABLE = ("invalid_format", "cut_off", "empty_reply")


class Assignment(Subtask):
    """What `Send` gives one worker."""

    number: int
    brief: str


class Report(Subtask):
    number: int
    text: str
    stop: dict[str, str] | None  # the fields of a `Stop`, if the worker did not finish


class State(Result):
    subtasks: list[Subtask]  # each with its `task` and its `worker`
    reports: Annotated[list[Report], operator.add]  # workers write it at the same time


def build_graph(
    model: Model,
    *,
    workers: Mapping[str, Worker] = GENERALIST,
    prompt: str = PROMPT,
    max_subtasks: int = 5,
    concurrency: int = 8,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """`prompt` is the orchestrator's. The first of `workers` takes a task that is not split."""
    if not workers or min(max_subtasks, concurrency) < 1:
        raise SetupError(
            "Give one or more workers. max_subtasks and concurrency must be at least 1."
        )
    roster = "\n".join(f"- {name}: {worker.description}" for name, worker in workers.items())
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)

    async def begin(state: State) -> Update:
        return new_turn(state, subtasks=[], reports=Overwrite([]))

    async def plan(state: State) -> Update:
        """The orchestrator splits the task, and picks a worker for each part."""
        if budget.model_calls is not None and budget.model_calls < 3:
            return {}  # no room for a plan, a worker and a join, so one worker does it all
        text = PLAN.format(most=max_subtasks, roster=roster, request=task_of(state["messages"]))
        reply = await ask_for(caller, plan_format(workers, max_subtasks), text, prompt)
        if reply.stop and reply.stop.reason in UNREADABLE:
            return {"detail": "There was no usable plan, so one worker had the whole task."}
        return {"subtasks": distinct(or_stop(reply).value["subtasks"])}

    async def work(state: Assignment) -> Update:
        """One worker does one part. A failure is reported, so that the others keep their work."""
        name, number = state["worker"], state["number"]
        reply = await caller.run(workers[name].does, state["brief"], name=f"{number}. {name}")
        stop = vars(reply.stop) if reply.stop else None
        report = Report(number=number, task=state["task"], worker=name, text=reply.text, stop=stop)
        return {"reports": [report]}

    async def join(state: State) -> Update:
        """When the slowest worker is done, the orchestrator writes one answer from the reports."""
        reports = sorted(state["reports"], key=lambda report: report["number"])
        failed = [(one, Stop(**one["stop"])) for one in reports if one["stop"]]
        notes = "\n\n".join(f"## {one['task']}\n\n{one['text']}" for one in reports if one["text"])
        if not (state["subtasks"] and notes):  # the task was not split, or no worker gave any text
            answer = reports[0]["text"]
            return partly_done(answer, failed) if failed else await reviewer.finish(answer)
        text = JOIN.format(notes=notes, request=task_of(state["messages"]))
        stream = reviewer.may_stream and not failed
        reply = await caller.write(text, prompt, wrapping_up=True, stream=stream)
        if failed:
            return partly_done(reply.text or notes, failed)
        return await reviewer.finish(or_stop(reply, notes))

    def assign(state: State) -> list[Send]:
        """Start a worker for each subtask or, if there is none, one for the whole task."""
        request = task_of(state["messages"])
        briefs = [(one, WORK.format(request=request, **one)) for one in state["subtasks"]]
        if not briefs:  # its reply will be the answer, so it gets the orchestrator's prompt too
            whole = Subtask(task="The whole task", worker=next(iter(workers)))
            briefs = [(whole, request if prompt == PROMPT else f"{prompt}\n\n{request}")]
        return [
            Send("work", Assignment(**subtask, number=number, brief=brief))
            for number, (subtask, brief) in enumerate(briefs, 1)
        ]

    # A StateGraph whose nodes share the budget. `or_stop` and `gave_up` end the turn, by no edge.
    graph = MeteredGraph(State, budget, wrap_up=True)  # keep a model call back for `join`
    graph.add_node("begin", begin)
    graph.add_node("plan", plan)
    graph.add_node("work", work)
    graph.add_node("join", join)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "plan")
    graph.add_conditional_edges("plan", assign, ["work"])
    graph.add_edge("work", "join")
    graph.add_edge("join", END)
    compiled = graph.compile(checkpointer, name="orchestrator-workers")
    return compiled.with_config(max_concurrency=concurrency)


def partly_done(answer: str, failed: list[tuple[Report, Stop]]) -> Update:
    """The code names what failed, since a model would smooth it over."""
    lines = [f"- {one['task']} ({one['worker']}): {stop.for_users}" for one, stop in failed]
    return gave_up(failed[0][1], "\n".join([answer, "", "Not finished:", *lines]))
