"""Plan and execute: plan steps, run those that are ready at once, and replan when one fails."""

from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START
from langgraph.types import Checkpointer, Overwrite, Send

from ..kit import (
    Approval,
    Budget,
    Caller,
    Context,
    Graph,
    MeteredGraph,
    SetupError,
    Stop,
    Tools,
    Update,
    as_tool,
    ask_for,
    finished,
    for_users,
    gave_up,
    new_turn,
    run_nested,
    stopping,
)
from ..react_agent.graph import build_graph as build_agent
from .plans import PlanFormat
from .progress import Assignment, State, done, notes, ready, report_on, setbacks, waiting
from .prompts import PROMPT, WHOLE_TASK, to_answer, to_execute, to_plan

NO_PLAN = ("invalid_format", "cut_off", "empty_reply")
# Another plan may get round these. Any other reason, such as a limit, ends the turn.
DEAD_ENDS = (*NO_PLAN, "step_failed", "failing_tool", "repeated_call", "oscillation")


def build_graph(
    model: BaseChatModel,
    *,
    tools: Tools = (),
    prompt: str = PROMPT,
    max_steps: int = 6,
    max_replans: int = 2,
    concurrency: int = 8,
    budget: Budget = Budget(),
    context: Context = Context(),
    tool_timeout: float | None = 60,
    approval: Approval | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """Each step is a fresh ReAct agent with all the `tools`. They share one `budget`."""
    if min(max_steps, concurrency) < 1 or max_replans < 0:
        raise SetupError("max_steps and concurrency must be at least 1, max_replans at least 0.")
    caller, toolset = Caller(model, budget), [as_tool(tool) for tool in tools]
    agent = build_agent(
        model,
        tools=toolset,
        prompt=prompt,
        budget=budget,
        context=context,
        tool_timeout=tool_timeout,
        approval=approval.under(checkpointer) if approval else None,
    )

    async def begin(state: State) -> Update:
        return new_turn(state, steps=[], plans=0, reports=Overwrite([]))

    async def plan(state: State) -> Update:
        """Plan what is left. A plan with a cycle goes back, and none of it runs."""
        if budget.model_calls is not None and budget.model_calls < 3:  # no room for a plan too
            return {"steps": [WHOLE_TASK], "plans": max_replans + 1}
        form = PlanFormat(max_steps, [report["step"] for report in done(state)])
        reply = await ask_for(caller, form, to_plan(state, toolset, max_steps), prompt)
        if reply.stop and reply.stop.reason not in NO_PLAN:
            return stopping(reply.stop)
        if not reply.stop and reply.value:
            return {"steps": reply.value, "plans": state["plans"] + 1}
        if failed := setbacks(state):  # it knows no other way
            return {"reason": failed[0]["reason"], "detail": failed[0]["detail"]}
        why = reply.stop and f"One agent had the whole task, with no plan. {reply.stop.detail}"
        return {"steps": [WHOLE_TASK], "plans": 1, "detail": why}

    async def execute(state: Assignment) -> Update:
        given = {"messages": [("user", state["brief"])]}
        result = await run_nested(agent, given, attempt=state["plan"] - 1)
        return {"reports": [report_on(state, result)]}

    async def review(state: State) -> Update:
        """Runs once after each wave of steps, and decides whether a failure ends the turn."""
        failed = setbacks(state)
        can_go_on = state["plans"] <= max_replans or ready(state)
        final = [one for one in failed if one["reason"] not in DEAD_ENDS or not can_go_on]
        final.sort(key=lambda one: (one["reason"] != "outcome_unknown", one["reason"] in DEAD_ENDS))
        return {"reason": final[0]["reason"], "detail": final[0]["detail"]} if final else {}

    async def answer(state: State) -> Update:
        """The budget keeps a call back for this."""
        if state["steps"] == [WHOLE_TASK]:
            return _ending(state, state["reports"][0]["text"])
        if not done(state) or state["reason"] == "outcome_unknown":
            return _ending(state, "\n\n".join(report["text"] for report in state["reports"]))
        reply = await caller.write(to_answer(state), prompt, wrapping_up=True)
        return _ending(state, notes(done(state)) if reply.stop else reply.text, reply.stop)

    def dispatch(state: State) -> list[Send] | Literal["answer"]:
        if state["reason"] or not (steps := ready(state)):
            return "answer"
        jobs = [Assignment(step=s, plan=state["plans"], brief=to_execute(state, s)) for s in steps]
        return [Send("execute", job) for job in jobs]

    def after_reviewing(state: State) -> list[Send] | Literal["plan", "answer"]:
        may_replan = not state["reason"] and state["plans"] <= max_replans
        return "plan" if setbacks(state) and may_replan else dispatch(state)

    graph = MeteredGraph(State, budget, wrap_up=True)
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


def _ending(state: State, text: str, stop: Stop | None = None) -> Update:
    """The code names what is left undone: a model would smooth it over."""
    if not state["reason"]:
        return gave_up(stop, text) if stop else finished(text)
    left = [report["step"] for report in setbacks(state)] + waiting(state)
    why = for_users(state["reason"], state["detail"] or "")
    lines = [text, "", why, *(f"Not done: {step['task']}" for step in left)]
    return gave_up(Stop(state["reason"]), "\n".join(lines)) | {"detail": state["detail"]}
