"""Plan and execute: plan steps, run those that are ready at once, and replan when one fails."""

import operator
from typing import Annotated, Any, Literal

from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite, Send
from typing_extensions import TypedDict

from ..kit import (
    Approver,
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
    Tools,
    Update,
    ask_for,
    checked_step,
    gave_up,
    new_turn,
    or_stop,
    task_of,
)
from ..react_agent.graph import build_graph as build_agent
from .plans import WHOLE_TASK, PlanFormat, PlanStep
from .prompts import PROMPT, to_answer, to_execute, to_plan
from .reports import Report, notes, report_on

# The reasons for which a reply is no usable plan, though the model itself works.
UNREADABLE = ("invalid_format", "cut_off", "empty_reply")
# Another plan may get round these. Any other reason, such as a limit, ends the turn.
DEAD_ENDS = (*UNREADABLE, "step_failed", "failing_tool", "repeated_call", "oscillation")


class Assignment(TypedDict):
    """What `Send` gives one step's agent."""

    step: PlanStep
    plan: int  # which plan it belongs to, from 1
    brief: str


class State(Result):
    steps: list[PlanStep]  # of the latest plan: each has an `id`, a `task`, and the ids it `needs`
    plans: int  # how many there have been
    reports: Annotated[list[Report], operator.add]  # steps write it at the same time


def done(state: State) -> list[Report]:
    """From every plan: a new plan never takes a result away."""
    return [report for report in state["reports"] if not report["reason"]]


def setbacks(state: State) -> list[Report]:
    """The failures that no new plan has worked around."""
    return [one for one in state["reports"] if one["reason"] and one["plan"] == state["plans"]]


def waiting(state: State) -> list[PlanStep]:
    """The steps of the latest plan that have not been tried."""
    tried = {report["step"]["id"] for report in done(state) + setbacks(state)}
    return [step for step in state["steps"] if step["id"] not in tried]


def ready(state: State) -> list[PlanStep]:
    """The waiting steps that have every result that they need."""
    have = {report["step"]["id"] for report in done(state)}
    return [step for step in waiting(state) if have.issuperset(step["needs"])]


def build_graph(
    model: Model,
    *,
    tools: Tools = (),
    agent: Step | None = None,
    prompt: str = PROMPT,
    max_steps: int = 6,
    max_replans: int = 2,
    concurrency: int = 8,
    approval: Approver | None = None,
    tool_timeout: float | None = 60,
    check: Check | None = None,
    response_format: Any = None,
    context: Context = Context(),
    budget: Budget = Budget(),
    checkpointer: Checkpointer = None,
) -> Graph:
    """A fresh ReAct agent with all the `tools` does each step, unless you give your own `agent`."""
    if min(max_steps, concurrency) < 1 or max_replans < 0:
        raise SetupError("max_steps and concurrency must be at least 1, max_replans at least 0.")
    caller = Caller(model, budget, context=context)
    reviewer = Reviewer(caller, check, response_format)
    worker = (
        checked_step(agent, "The agent", approval)
        if agent
        else build_agent(
            model,
            tools=tools,
            prompt=prompt,
            approval=approval and approval.under(checkpointer),
            tool_timeout=tool_timeout,
            context=context,
            budget=budget,
        )
    )

    async def begin(state: State) -> Update:
        return new_turn(state, steps=[], plans=0, reports=Overwrite([]))

    async def plan(state: State) -> Update:
        """The model plans all that is left. With no plan, one agent gets the whole task."""
        if budget.model_calls is not None and budget.model_calls < 3:
            # There is no room for a plan, now or later, so all plans count as used up.
            return {"steps": [WHOLE_TASK], "plans": max_replans + 1}
        form = PlanFormat(max_steps, [report["step"] for report in done(state)])
        text = to_plan(
            task_of(state["messages"]), state["reports"], waiting(state), tools, max_steps
        )
        reply = await ask_for(caller, form, text, prompt)
        if reply.value:
            return {"steps": reply.value, "plans": state["plans"] + 1}
        if reply.stop and reply.stop.reason not in UNREADABLE:  # a limit, or the model failed
            return reply.stop.as_update()
        if failed := setbacks(state):  # an empty new plan: the model knows no other way
            return {"reason": failed[0]["reason"], "detail": failed[0]["detail"]}
        why = reply.stop and f"One agent had the whole task, with no plan. {reply.stop.detail}"
        return {"steps": [WHOLE_TASK], "plans": 1, "detail": why}

    async def execute(state: Assignment) -> Update:
        """An agent does one step. All the steps that are ready run at the same time."""
        step, number = state["step"], state["plan"]
        reply = await caller.run(
            worker, state["brief"], prompt, name=step["id"], attempt=number - 1
        )
        return {"reports": [report_on(step, number, reply)]}

    async def review(state: State) -> Update:
        """After each wave of steps: a failure ends the turn, unless other work may get round it."""
        can_go_on = state["plans"] <= max_replans or ready(state)
        final = [one for one in setbacks(state) if one["reason"] not in DEAD_ENDS or not can_go_on]
        # Of several, name a call of unknown outcome first, and then a limit or a failed model.
        final.sort(key=lambda one: (one["reason"] != "outcome_unknown", one["reason"] in DEAD_ENDS))
        return {"reason": final[0]["reason"], "detail": final[0]["detail"]} if final else {}

    async def answer(state: State) -> Update:
        """The model answers from the steps' results. The code names what is left undone."""
        stop = Stop.of(state)
        has_results_to_join = done(state) and state["steps"] != [WHOLE_TASK]
        # A call of unknown outcome is named in its agent's own words, which no model may rewrite.
        if not has_results_to_join or state["reason"] == "outcome_unknown":
            text = "\n\n".join(report["text"] for report in state["reports"])
            return partly_done(state, stop, text) if stop else await reviewer.finish(text)
        asked = to_answer(task_of(state["messages"]), state["reports"])
        stream = reviewer.may_stream and not stop
        reply = await caller.write(asked, prompt, wrapping_up=True, stream=stream)
        if stop:
            return partly_done(state, stop, reply.text or notes(done(state)))
        return await reviewer.finish(or_stop(reply, notes(done(state))))

    def dispatch(state: State) -> list[Send] | Literal["answer"]:
        """Start every step that is ready. With none, or after a stop, go on to the answer."""
        if state["reason"] or not (steps := ready(state)):
            return "answer"
        task, reports, number = task_of(state["messages"]), state["reports"], state["plans"]
        jobs = [Assignment(step=s, plan=number, brief=to_execute(task, reports, s)) for s in steps]
        return [Send("execute", job) for job in jobs]

    def after_reviewing(state: State) -> list[Send] | Literal["plan", "answer"]:
        may_replan = not state["reason"] and state["plans"] <= max_replans
        return "plan" if setbacks(state) and may_replan else dispatch(state)

    # A StateGraph whose nodes share the budget. `or_stop` and `gave_up` end the turn, by no edge.
    graph = MeteredGraph(State, budget, wrap_up=True)  # keep a model call back for `answer`
    graph.add_node("begin", begin)
    graph.add_node("plan", plan)
    graph.add_node("execute", execute)
    graph.add_node("review", review)
    graph.add_node("answer", answer)

    graph.add_edge(START, "begin")
    graph.add_edge("begin", "plan")
    graph.add_conditional_edges("plan", dispatch, ["execute", "answer"])
    graph.add_edge("execute", "review")
    graph.add_conditional_edges("review", after_reviewing, ["execute", "plan", "answer"])
    graph.add_edge("answer", END)
    compiled = graph.compile(checkpointer, name="plan-and-execute")
    return compiled.with_config(max_concurrency=concurrency)


def partly_done(state: State, stop: Stop, answer: str) -> Update:
    left = [report["step"] for report in setbacks(state)] + waiting(state)
    lines = [answer, "", stop.for_users, *(f"Not done: {step['task']}" for step in left)]
    return gave_up(stop, "\n".join(lines))
